//! Who may ask: whoever has this start's token, under a name of ours, from no other site.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use squad_core::{Error, Result};
use subtle::ConstantTimeEq;

use super::refusal;

const LONGEST_REQUEST: Duration = Duration::from_secs(60);

pub struct Guard {
    pub token: String,
    /// The name of a tunnel that leads here.
    pub tunnel: OnceLock<String>,
    address: SocketAddr,
}

impl Guard {
    pub(super) fn new(address: SocketAddr) -> Result<Self> {
        let mut random = [0; 16];
        getrandom::fill(&mut random)
            .map_err(|error| Error::new(format!("cannot make a token: {error}")))?;
        Ok(Self {
            token: format!("{:032x}", u128::from_le_bytes(random)),
            tunnel: OnceLock::new(),
            address,
        })
    }

    /// Any other name could be a foreign site's, pointed at this machine.
    fn is_ours(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else {
            return false;
        };
        let name = authority.host();
        let number = name.trim_matches(['[', ']']).parse::<IpAddr>();
        name.eq_ignore_ascii_case("localhost")
            || number.is_ok_and(|it| it.is_loopback() || !self.address.ip().is_loopback())
            || self.tunnel.get().is_some_and(|tunnel| tunnel == host)
    }

    fn refusal(&self, request: &Request) -> Option<(StatusCode, &'static str)> {
        let text = |name| {
            request
                .headers()
                .get(name)
                .map(|it| it.to_str().unwrap_or("?"))
        };
        let host = text(header::HOST).unwrap_or_default();
        let is_same_site = |origin: &str| {
            origin.strip_prefix("http://") == Some(host)
                || self
                    .tunnel
                    .get()
                    .is_some_and(|it| origin.strip_prefix("https://") == Some(it))
        };
        if !self.is_ours(host) || text(header::ORIGIN).is_some_and(|it| !is_same_site(it)) {
            return Some((
                StatusCode::FORBIDDEN,
                "requests from other sites are refused",
            ));
        }
        // Only the page itself takes the token in its address; a cookie would reach every local port.
        let query = request
            .uri()
            .query()
            .filter(|_| request.uri().path() == "/");
        let in_query =
            query.and_then(|query| query.split('&').find_map(|it| it.strip_prefix("token=")));
        let bearer = text(header::AUTHORIZATION).and_then(|it| it.strip_prefix("Bearer "));
        let given = bearer.or(in_query).unwrap_or_default();
        let is_right = bool::from(given.as_bytes().ct_eq(self.token.as_bytes()));
        let wrong =
            "the token is missing or from an earlier start; open the address that squad printed";
        (!is_right).then_some((StatusCode::UNAUTHORIZED, wrong))
    }
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let refused = guard.refusal(&request);
    let mut response = match refused {
        Some((status, message)) => refusal(status, message),
        None => match tokio::time::timeout(LONGEST_REQUEST, next.run(request)).await {
            Ok(response) => response,
            Err(_) => refusal(
                StatusCode::REQUEST_TIMEOUT,
                "the request took over a minute",
            ),
        },
    };
    let closing = refused.map(|_| (header::CONNECTION, "close"));
    let always = [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    for (name, value) in always.into_iter().chain(closing) {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}
