//! A JSON API behind one address and one token. No request of it goes to another origin.

use std::io::Read;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::blocking::Client;
use reqwest::header::{HeaderMap, HeaderValue, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Method, StatusCode, Url};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use squad_core::{Error, Result};

use super::cache::Cache;
use super::limits::{self, Limits};
use super::{Answer, Failure, Quota, Token, failure};

const MOST_TRIES: u32 = 4;
const MOST_REPLY_BYTES: u64 = 64 << 20;

/// Shared, as each client has a thread and its own copy of the certificates.
static CLIENT: LazyLock<Result<Client>> = LazyLock::new(|| {
    let client = Client::builder()
        .user_agent(format!("squad/{}", squad_core::VERSION))
        .redirect(Policy::none())
        .http1_only()
        .connect_timeout(Duration::from_secs(10))
        .timeout(Duration::from_secs(60));
    client
        .build()
        .map_err(|error| failure::unreachable("any server", error))
});

pub struct Api {
    base: Url,
    token: Arc<Token>,
    headers: HeaderMap,
    limits: Mutex<Limits>,
    pub(super) cache: Mutex<Cache>,
}

/// A request in the making. A POST is not repeated once it may have arrived; see [`once`].
#[must_use]
pub struct Request<'a> {
    api: &'a Api,
    method: Method,
    path: &'a str,
    pub(super) headers: HeaderMap,
    body: Option<String>,
    is_repeatable: bool,
}

pub(super) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Api {
    pub fn new(base: &str, token: Arc<Token>) -> Result<Self> {
        let api = Self {
            base: super::Address::parse(base)?.0,
            token,
            headers: HeaderMap::new(),
            limits: Mutex::default(),
            cache: Mutex::default(),
        };
        Ok(api
            .header("accept", "application/json")
            .header("content-type", "application/json"))
    }

    /// Sends this header, whose name is in lower case, with every request.
    #[must_use]
    pub fn header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.insert(name, HeaderValue::from_static(value));
        self
    }

    /// Keeps to a limit that the server has but does not announce.
    #[must_use]
    pub fn writes_a_minute(self, most: Option<usize>) -> Self {
        locked(&self.limits).writes_a_minute = most;
        self
    }

    pub fn host(&self) -> &str {
        self.base.host_str().unwrap_or_default()
    }

    pub fn quota(&self) -> Option<Quota> {
        locked(&self.limits).quota
    }

    /// Returns a server's words, fit for a message.
    pub fn quote(&self, words: &str) -> String {
        failure::quotable(words, &self.token)
    }

    /// Starts a request for `path`: what follows the base, or a whole address of the same origin.
    pub fn request<'a>(&'a self, method: Method, path: &'a str) -> Request<'a> {
        Request {
            api: self,
            is_repeatable: method != Method::POST,
            method,
            path,
            headers: self.headers.clone(),
            body: None,
        }
    }

    pub fn post<'a>(&'a self, path: &'a str, body: &Value) -> Request<'a> {
        self.request(Method::POST, path).json(body)
    }

    pub fn put<'a>(&'a self, path: &'a str, body: &Value) -> Request<'a> {
        self.request(Method::PUT, path).json(body)
    }

    pub fn patch<'a>(&'a self, path: &'a str, body: &Value) -> Request<'a> {
        self.request(Method::PATCH, path).json(body)
    }

    /// Deletes what may be gone already.
    pub fn delete(&self, path: &str) -> Answer<()> {
        self.request(Method::DELETE, path)
            .send()
            .or_else(|failure| failure.unless(&[404]))
    }

    pub(super) fn url(&self, path: &str) -> Result<Url> {
        let whole = match path.is_empty() || path.starts_with(['/', '?']) {
            true => format!("{}{path}", self.base.as_str().trim_end_matches('/')),
            false => path.to_owned(),
        };
        // A name that is all dots would lead to another resource, however it is encoded.
        let mut segments = path.split('?').next().unwrap_or_default().split('/');
        if segments.any(|it| matches!(it, "." | "..")) {
            return Err(Error::new("`.` and `..` are no names on a tracker"));
        }
        self.own(Url::parse(&whole).ok())
    }

    fn own(&self, url: Option<Url>) -> Result<Url> {
        let host = self.host();
        match url {
            Some(url) if url.origin() == self.base.origin() => Ok(url),
            Some(url) => Err(Error::new(format!(
                "{host} points to {}, where its token is not sent",
                self.quote(&url.origin().ascii_serialization())
            ))
            .hint("if the project has moved, run `squad issues connect` with its new address; if that is a sign-in page, renew the token")),
            None => Err(Error::new(format!("{host} points to something that is no address"))),
        }
    }
}

impl Request<'_> {
    pub fn json(mut self, body: &Value) -> Self {
        self.body = Some(body.to_string());
        self
    }

    /// Sets a header, whose name is in lower case. Bytes that no header may hold are left out.
    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        let value = value.replace(|it: char| it.is_control(), "");
        self.headers.extend(
            value
                .parse()
                .ok()
                .map(|value| (reqwest::header::HeaderName::from_static(name), value)),
        );
        self
    }

    /// Says whether doing this twice is as good as doing it once.
    pub fn repeatable(mut self, is_repeatable: bool) -> Self {
        self.is_repeatable = is_repeatable;
        self
    }

    pub fn send(self) -> Answer<()> {
        self.read::<IgnoredAny>().map(drop)
    }

    /// Sends it and returns the reply, in which no body counts as `null`.
    pub fn read<T: DeserializeOwned>(self) -> Answer<T> {
        self.parse(&self.exchange()?)
    }

    /// Returns the reply, and the value of one of its headers.
    pub fn read_with<T: DeserializeOwned>(self, header: &str) -> Answer<(T, Option<String>)> {
        let reply = self.exchange()?;
        let value = reply.headers.get(header).and_then(|it| it.to_str().ok());
        Ok((self.parse(&reply)?, value.map(str::to_owned)))
    }

    /// Returns a reply that is not JSON, such as a job's log.
    pub fn text(self) -> Answer<String> {
        Ok(String::from_utf8_lossy(&self.exchange()?.body).into_owned())
    }

    pub(super) fn parse<T: DeserializeOwned>(&self, reply: &Reply) -> Answer<T> {
        let body = if reply.body.is_empty() {
            b"null".as_slice()
        } else {
            &reply.body
        };
        serde_json::from_slice(body).map_err(|error| {
            let (what, error) = (self.describe(), self.api.quote(&error.to_string()));
            let error = Error::new(format!(
                "{what} gave an answer that Squad cannot read: {error}"
            ));
            error
                .hint("check the tracker's kind and address, which `squad issues connect` sets")
                .into()
        })
    }

    fn describe(&self) -> String {
        let path = self.path.split('?').next().unwrap_or_default();
        format!(
            "{} ({})",
            self.api.host(),
            self.api.quote(&format!("{} {path}", self.method))
        )
    }

    /// Returns a success or a 304.
    pub(super) fn exchange(&self) -> Answer<Reply> {
        let (api, is_read) = (self.api, self.method == Method::GET);
        let (mut url, mut tries) = (api.url(self.path)?, 0);
        loop {
            tries += 1;
            let may_retry = tries < MOST_TRIES;
            let turn = locked(&api.limits).book(!is_read);
            limits::wait_for_turn(api.host(), turn)?;
            let failure = match self.transmit(&url) {
                Err(failure) => failure,
                Ok(reply) => {
                    // Azure DevOps answers a bad token with its sign-in page, as a 203.
                    let status = match reply.status.as_u16() {
                        203 => StatusCode::UNAUTHORIZED,
                        _ => reply.status,
                    };
                    let is_good = status.is_success() || status == StatusCode::NOT_MODIFIED;
                    let reason = if is_good {
                        String::new()
                    } else {
                        failure::reason(&reply.body, &api.token)
                    };
                    let is_limited =
                        locked(&api.limits).note(status.as_u16(), &reply.headers, &reason);
                    match status.as_u16() {
                        _ if is_good => return Ok(reply),
                        _ if is_limited && may_retry => continue,
                        _ if is_limited => {
                            return Err(
                                limits::limited(api.host(), locked(&api.limits).resume).into()
                            );
                        }
                        401 if may_retry && api.token.renew() => continue,
                        // After the others a write would go on as a read.
                        code @ (301..=303 | 307 | 308) if may_retry && (is_read || code >= 307) => {
                            let target =
                                reply.headers.get(LOCATION).and_then(|it| it.to_str().ok());
                            url = api.own(target.and_then(|it| url.join(it).ok()))?;
                            continue;
                        }
                        _ => failure::refused(
                            &self.describe(),
                            status,
                            &reply.headers,
                            &reason,
                            &api.token,
                        ),
                    }
                }
            };
            if !(failure.is_uncertain && self.is_repeatable && may_retry) {
                return Err(failure);
            }
            limits::back_off(tries)?;
        }
    }

    fn transmit(&self, url: &Url) -> Answer<Reply> {
        let (host, token) = (self.api.host(), &self.api.token);
        let mut authorization = HeaderValue::try_from(token.authorization()).map_err(|_| {
            Error::new(format!(
                "the token from {} has a line break in it",
                token.from
            ))
            .hint(&token.fix)
        })?;
        authorization.set_sensitive(true);
        let mut request = CLIENT.clone()?.request(self.method.clone(), url.clone());
        request = request
            .headers(self.headers.clone())
            .header("authorization", authorization);
        if self.method != Method::GET {
            request = request.body(self.body.clone().unwrap_or_default());
        }
        let lost = |error: Error, is_uncertain| Failure {
            status: 0,
            is_uncertain,
            error: error.hint("check the network and the tracker's address, then try again"),
        };
        let mut response = request.send().map_err(|error| {
            let is_uncertain = !error.is_connect();
            lost(failure::unreachable(host, error), is_uncertain)
        })?;
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let mut body = Vec::new();
        match response.take(MOST_REPLY_BYTES + 1).read_to_end(&mut body) {
            Ok(length) if length as u64 > MOST_REPLY_BYTES => Err(Error::new(format!(
                "{host} sent more than {} MB at once",
                MOST_REPLY_BYTES >> 20
            ))
            .into()),
            Ok(_) => Ok(Reply {
                status,
                headers,
                body,
            }),
            Err(_) => Err(lost(
                Error::new(format!("the reply from {host} broke off")),
                true,
            )),
        }
    }
}

/// Makes something unless `find` finds it, and looks again whenever the outcome is unknown.
pub fn once<T>(find: impl Fn() -> Result<Option<T>>, create: impl Fn() -> Answer<T>) -> Result<T> {
    let mut tries = 0;
    loop {
        if let Some(found) = find()? {
            return Ok(found);
        }
        tries += 1;
        match create() {
            // The wait also lets listings catch up with the write.
            Err(failure) if failure.is_uncertain && tries < MOST_TRIES => {
                limits::back_off(tries + 2)?
            }
            outcome => return Ok(outcome?),
        }
    }
}

/// Returns `text` as one segment of a path, or one value in a query.
pub fn encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'_')
        .remove(b'.')
        .remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Nothing that is locked in this crate can be left half changed by a panic.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
