//! Conditional reads: one thing, or every page of a listing.

use std::any::TypeId;
use std::sync::Arc;

use reqwest::header::{ETAG, IF_NONE_MATCH, LINK};
use reqwest::{Method, StatusCode, Url};
use serde::de::DeserializeOwned;
use squad_core::Error;

use super::api::locked;
use super::cache::Entry;
use super::{Answer, Api};

const MOST_PAGES: usize = 1_000;

/// What a reply is read as. It is cached, so it should have only the fields that are used.
pub trait Kept: DeserializeOwned + Clone + Send + Sync + 'static {}

impl<T: DeserializeOwned + Clone + Send + Sync + 'static> Kept for T {}

struct Page<T> {
    value: T,
    next: Option<String>,
    is_cached: bool,
}

impl Api {
    pub fn get<T: Kept>(&self, path: &str) -> Answer<T> {
        Ok(self.page(path, 0, path)?.value)
    }

    /// Returns `None` for a 404.
    pub fn find<T: Kept>(&self, path: &str) -> Answer<Option<T>> {
        self.get(path)
            .map(Some)
            .or_else(|failure| failure.unless(&[404]).map(|()| None))
    }

    /// Returns a whole listing whose pages are arrays, joined by `Link`.
    pub fn list<T: Kept>(&self, path: &str) -> Answer<Vec<T>> {
        self.pages(path, |page: Vec<T>| (page, None))
    }

    /// Returns a whole listing. `open` gives a page's items, and the next page's path or address
    /// if there is no `Link` to it.
    pub fn pages<P: Kept, T>(
        &self,
        path: &str,
        mut open: impl FnMut(P) -> (Vec<T>, Option<String>),
    ) -> Answer<Vec<T>> {
        let size = page_size(&self.url(path)?);
        let (mut all, mut at) = (Vec::new(), path.to_owned());
        for number in 1..=MOST_PAGES {
            let page = self.page(path, number, &at)?;
            let (items, next) = open(page.value);
            // A full last page keeps its tag when another comes after it, and a 304 has no `Link`.
            let may_go_on = page.is_cached && Some(items.len()) == size;
            let after = may_go_on.then(|| format!("{path}&page={}", number + 1));
            all.extend(items);
            match next.or(page.next).or(after) {
                Some(next) if next == at => break,
                Some(next) => at = next,
                None => return Ok(all),
            }
        }
        let host = self.host();
        Err(Error::new(format!(
            "a listing on {host} does not end within {MOST_PAGES} pages"
        ))
        .into())
    }

    fn page<T: Kept>(&self, listing: &str, number: usize, path: &str) -> Answer<Page<T>> {
        let (key, url) = (
            (listing.to_owned(), number, TypeId::of::<T>()),
            self.url(path)?,
        );
        let known = locked(&self.cache).get(&key, &url);
        let mut request = self.request(Method::GET, path);
        if let Some(known) = &known {
            request.headers.insert(IF_NONE_MATCH, known.tag.clone());
        }
        let reply = request.exchange()?;
        if reply.status == StatusCode::NOT_MODIFIED
            && let Some(known) = known
            && let Some(value) = known.value.downcast_ref::<T>()
        {
            return Ok(Page {
                value: value.clone(),
                next: known.next,
                is_cached: true,
            });
        }
        let value: T = request.parse(&reply)?;
        let links = reply.headers.get_all(LINK).iter();
        let next = links.filter_map(|it| it.to_str().ok()).find_map(next_link);
        let tag = reply.headers.get(ETAG);
        // A copy, as the header shares the connection's whole read buffer.
        if let Some(tag) = tag.and_then(|it| it.as_bytes().try_into().ok()) {
            let (value, next, bytes) = (Arc::new(value.clone()), next.clone(), reply.body.len());
            locked(&self.cache).put(
                key,
                Entry {
                    url,
                    tag,
                    next,
                    value,
                    bytes,
                },
            );
        }
        Ok(Page {
            value,
            next,
            is_cached: tag.is_some(),
        })
    }
}

fn page_size(url: &Url) -> Option<usize> {
    url.query_pairs()
        .find(|(name, _)| name == "per_page")?
        .1
        .parse()
        .ok()
}

fn next_link(header: &str) -> Option<String> {
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    let (address, _) = links.find(|(_, rest)| rest.replace('"', "").contains("rel=next"))?;
    Some(address.to_owned())
}
