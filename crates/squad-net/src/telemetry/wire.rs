//! One OTLP request, over gRPC or HTTP.

use http_body_util::{BodyExt, Limited};
use reqwest::header::{CONTENT_TYPE, TE};
use reqwest::{Client, redirect};
use squad_core::{Error, Result};

use super::settings::{Destination, is_local};
use crate::http::unreachable;

const LONGEST_ANSWER_BYTES: usize = 64 << 10;

impl Destination {
    /// Blocks until the collector has answered.
    pub(super) fn send(&self, message: &impl prost::Message) -> Result<()> {
        // gRPC answers in trailers, which the blocking client does not show.
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        (runtime.enable_all().build()?).block_on(self.post(message.encode_to_vec()))
    }

    async fn post(&self, message: Vec<u8>) -> Result<()> {
        let collector = self.url.origin().ascii_serialization();
        let failed = |error| unreachable(&collector, error);
        let request = self.client().map_err(failed)?.post(self.url.clone());
        let request = request.headers(self.headers.clone());
        let request = if self.is_grpc {
            // Not compressed, and this long.
            let frame = [&[0], &(message.len() as u32).to_be_bytes()[..], &message].concat();
            let request = request.header(CONTENT_TYPE, "application/grpc");
            request.header(TE, "trailers").body(frame)
        } else {
            (request.header(CONTENT_TYPE, "application/x-protobuf")).body(message)
        };
        let (head, body) = http::Response::from(request.send().await.map_err(failed)?).into_parts();
        let refused = |how: String| Error::new(format!("{collector} answered {how}"));
        if !head.status.is_success() {
            return Err(refused(head.status.to_string()));
        } else if !self.is_grpc {
            return Ok(());
        }
        let body = Limited::new(body, LONGEST_ANSWER_BYTES).collect().await;
        let body = body.map_err(|error| refused(format!("in part: {error}")))?;
        let status = body.trailers().unwrap_or(&head.headers).get("grpc-status");
        match status.and_then(|status| status.to_str().ok()) {
            Some("0") => Ok(()),
            Some(code) => Err(refused(format!("gRPC status {code}"))),
            None => Err(refused("without a gRPC status".to_owned())),
        }
    }

    fn client(&self) -> reqwest::Result<Client> {
        // Neither a redirect nor a proxy may carry away what is meant for this machine.
        let mut client = Client::builder()
            .user_agent(format!("squad/{}", squad_core::VERSION))
            .redirect(redirect::Policy::none())
            .timeout(self.timeout);
        if is_local(&self.url) {
            client = client.no_proxy();
        }
        if self.url.scheme() == "http" {
            // Spares reading the system's certificates.
            client = client.tls_certs_only([]);
        }
        if self.is_grpc {
            client = client.http2_prior_knowledge();
        }
        client.build()
    }
}
