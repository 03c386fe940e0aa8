//! Blocking HTTP requests.

mod api;
mod cache;
pub mod durable;
mod failure;
mod limits;
mod pages;
mod token;

pub(crate) use api::locked;
pub use api::{Api, Request, encode, once};
pub(crate) use failure::unreachable;
pub use failure::{Answer, Failure};
pub use limits::Quota;
pub use pages::Kept;
pub use reqwest::{Method, Url};
pub use token::Token;

use std::io::Read;
use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::redirect::Policy;
use squad_core::{Error, Result};

/// An `http` or `https` address. Messages name only its host: a webhook's path is its secret.
#[derive(Clone)]
pub struct Address(reqwest::Url);

impl Address {
    pub fn parse(typed: &str) -> Result<Self> {
        let url = reqwest::Url::parse(typed.trim()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self)
            .ok_or_else(|| Error::new("the address must be an http:// or https:// URL"))
    }

    pub fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }
}

/// Posts `body`, and fails unless the answer is 2xx.
pub fn post_json(address: &Address, body: &serde_json::Value, timeout: Duration) -> Result<()> {
    // A redirect would turn the post into a GET, whose success means nothing.
    let request = |client: &Client| client.post(address.0.clone()).json(body);
    send(address, Policy::none(), timeout, request).map(drop)
}

/// Returns a file of at most `limit` bytes. The token does not follow a redirect to another host.
pub fn get(address: &Address, token: Option<&str>, limit: u64) -> Result<Vec<u8>> {
    let request = |client: &Client| {
        let request = client.get(address.0.clone());
        token.into_iter().fold(request, RequestBuilder::bearer_auth)
    };
    let mut bytes = Vec::new();
    let response = send(address, Policy::default(), Duration::from_secs(60), request)?;
    response.take(limit + 1).read_to_end(&mut bytes)?;
    match bytes.len() as u64 > limit {
        true => Err(Error::new(format!(
            "{} sent over {} KB",
            address.host(),
            limit >> 10
        ))),
        false => Ok(bytes),
    }
}

fn send(
    address: &Address,
    redirects: Policy,
    timeout: Duration,
    request: impl FnOnce(&Client) -> RequestBuilder,
) -> Result<Response> {
    let host = address.host();
    let failed = |error| failure::unreachable(host, error);
    let client = Client::builder().user_agent(format!("squad/{}", squad_core::VERSION));
    let client = client.http1_only().redirect(redirects);
    let client = client.timeout(timeout).build();
    match request(&client.map_err(failed)?).send().map_err(failed)? {
        response if response.status().is_success() => Ok(response),
        response => Err(Error::new(format!("{host} answered {}", response.status()))),
    }
}
