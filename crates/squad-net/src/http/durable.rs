//! The transport of the durable-http protocol. Every request in it is safe to repeat.

use std::io::Read;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::redirect::Policy;
use serde_json::Value;
use squad_core::{Error, Result};

use super::{Address, failure};

/// The variable that names a backend for conversations.
pub const URL: &str = "SQUAD_BACKEND_URL";
/// The variable that holds its token. No agent or check gets it.
pub const TOKEN: &str = "SQUAD_BACKEND_TOKEN";

const PAUSES_IN_MILLISECONDS: [u64; 3] = [200, 400, 800];
const LARGEST_ANSWER: u64 = 64 << 20;

pub struct Endpoint {
    address: Address,
    token: Option<String>,
    client: Client,
}

impl Endpoint {
    pub fn new(url: &str, token: Option<&str>) -> Result<Self> {
        let refused = |why: &str| Error::new(format!("{URL}: {why}"));
        let address = Address::parse(url).map_err(|error| refused(&error.message))?;
        let (url, host) = (&address.0, address.host());
        let number = host.trim_matches(['[', ']']).parse::<IpAddr>();
        let is_local = host == "localhost" || number.is_ok_and(|it| it.is_loopback());
        if url.scheme() == "http" && !is_local {
            return Err(refused("plain http is only for this machine").hint("use https"));
        }
        if !url.username().is_empty()
            || url.password().is_some()
            || url.query().is_some()
            || url.fragment().is_some()
        {
            return Err(
                refused("the address may hold no credentials, query or fragment")
                    .hint(format!("put the token in {TOKEN}")),
            );
        }
        let client = Client::builder()
            .user_agent(format!("squad/{}", squad_core::VERSION))
            .redirect(Policy::none())
            .timeout(Duration::from_secs(15));
        // A proxy would read the token.
        let client = if is_local { client.no_proxy() } else { client };
        Ok(Self {
            client: client
                .build()
                .map_err(|error| failure::unreachable(host, error))?,
            token: token.map(|token| token.trim().to_owned()),
            address,
        })
    }

    /// Posts `body`, or else gets. Returns the last status, and the answer if it is JSON.
    pub fn send(
        &self,
        path: &str,
        query: &[(&str, String)],
        headers: &[(&str, String)],
        body: Option<&Value>,
    ) -> Result<(u16, Value)> {
        let url = format!("{}{path}", self.address.0.as_str().trim_end_matches('/'));
        let host = self.address.host();
        let attempt = || -> Result<(u16, Vec<u8>)> {
            let mut request = match body {
                Some(body) => self.client.post(&url).json(body),
                None => self.client.get(&url).query(query),
            };
            for (name, value) in headers {
                request = request.header(*name, value.as_bytes());
            }
            if let Some(token) = &self.token {
                request = request.bearer_auth(token);
            }
            let response = request
                .send()
                .map_err(|error| failure::unreachable(host, error))?;
            let (status, mut bytes) = (response.status().as_u16(), Vec::new());
            response.take(LARGEST_ANSWER + 1).read_to_end(&mut bytes)?;
            Ok((status, bytes))
        };
        let mut outcome = attempt();
        for pause in PAUSES_IN_MILLISECONDS {
            if !matches!(outcome, Err(_) | Ok((408 | 425 | 429 | 500 | 502..=504, _))) {
                break;
            }
            std::thread::sleep(Duration::from_millis(pause));
            outcome = attempt();
        }
        let (status, bytes) = outcome?;
        if bytes.len() as u64 > LARGEST_ANSWER {
            return Err(Error::new(format!(
                "{host} sent over {} MB",
                LARGEST_ANSWER >> 20
            )));
        }
        let mut answer = String::from_utf8_lossy(&bytes).into_owned();
        // An agent reads the error, and some servers repeat the token in it.
        if let Some(token) = self
            .token
            .as_ref()
            .filter(|it| status >= 300 && !it.is_empty())
        {
            answer = answer.replace(token, "[token]");
        }
        // A proxy's page of HTML adds nothing to its status.
        Ok((status, serde_json::from_str(&answer).unwrap_or_default()))
    }
}
