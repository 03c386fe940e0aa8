//! Requests and responses, as a dialect sees them.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    /// The path and the query, as sent.
    pub target: String,
    /// By name in lower case.
    pub headers: BTreeMap<String, String>,
    /// `null` if there is none.
    pub body: Value,
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl Request {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    /// Returns the path's parts, decoded.
    pub fn segments(&self) -> Vec<String> {
        self.path().split('/').skip(1).map(decode).collect()
    }

    fn raw_pairs(&self) -> impl Iterator<Item = &str> {
        let query = self.target.split_once('?').map_or("", |(_, query)| query);
        query.split_terminator('&')
    }

    pub fn pairs(&self) -> Vec<(String, String)> {
        let pairs = self
            .raw_pairs()
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        pairs
            .map(|(name, value)| (decode(name), decode(&value.replace('+', " "))))
            .collect()
    }

    pub fn query(&self, name: &str) -> Option<String> {
        self.pairs()
            .into_iter()
            .find(|(it, _)| it == name)
            .map(|(_, value)| value)
    }

    /// Returns a member of the body, which is empty if it is no string.
    pub fn text(&self, name: &str) -> &str {
        self.body[name].as_str().unwrap_or_default()
    }

    /// Returns the page that `page` and the parameter `size` ask for, with a `Link` to the next.
    pub fn page<T>(
        &self,
        all: impl IntoIterator<Item = T>,
        size: &str,
        most: usize,
        write: impl Fn(T) -> Value,
    ) -> Response {
        let number = |name| self.query(name).map(|it| it.parse::<usize>().unwrap());
        let (page, size) = (
            number("page").unwrap_or(1),
            number(size).unwrap_or(20).min(most),
        );
        let mut rest = all.into_iter().skip((page - 1) * size);
        let response = Response::ok(rest.by_ref().take(size).map(write).collect());
        if rest.next().is_none() {
            return response;
        }
        let kept: String = self
            .raw_pairs()
            .filter(|it| !it.starts_with("page="))
            .map(|it| format!("{it}&"))
            .collect();
        let address = format!("http://{}{}?{kept}page=", self.headers["host"], self.path());
        response.header(
            "link",
            &format!(
                r#"<{address}1>; rel="first", <{address}{}>; rel="next""#,
                page + 1
            ),
        )
    }
}

impl Response {
    pub fn json(status: u16, body: Value) -> Self {
        Self {
            body: body.to_string(),
            ..Self::empty(status)
        }
    }

    pub fn ok(body: Value) -> Self {
        Self::json(200, body)
    }

    pub fn empty(status: u16) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: String::new(),
        }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({"message": message}))
    }

    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }
}
