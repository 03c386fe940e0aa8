//! Blocking HTTP requests.

mod api;
mod cache;
mod failure;
mod limits;
mod pages;
mod token;

pub(crate) use api::locked;
pub use api::{Api, Request, encode, once};
pub use failure::{Answer, Failure};
pub use limits::Quota;
pub use pages::Kept;
pub use reqwest::{Method, Url};
pub use token::Token;

use std::time::Duration;

use reqwest::blocking::Client;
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

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }
}

/// Posts `body`, and fails unless the answer is 2xx.
pub fn post_json(address: &Address, body: &serde_json::Value, timeout: Duration) -> Result<()> {
    let host = address.host();
    let failed = |error| failure::unreachable(host, error);
    let client = Client::builder()
        .user_agent(format!("squad/{}", squad_core::VERSION))
        // A redirect would turn the post into a GET, whose success means nothing.
        .redirect(Policy::none())
        .timeout(timeout);
    let request = client.build().map_err(failed)?.post(address.0.clone());
    match request.json(body).send().map_err(failed)?.status() {
        status if status.is_success() => Ok(()),
        status => Err(Error::new(format!("{host} answered {status}"))),
    }
}
