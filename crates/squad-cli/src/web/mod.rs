//! The web view: one page, and the JSON behind it. Each route calls what its command twin calls.

mod actions;
pub mod conversations;
pub mod guard;
mod listener;
mod page;
pub mod tunnel;
mod views;

use std::net::{IpAddr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router, middleware};
use serde_json::{Value, json};
use squad_core::{Env, Error, Result, Team};

use guard::Guard;

const FIRST_PORT: u16 = 4280;
const LARGEST_BODY: usize = 1 << 20;

/// A bound port that is not served yet.
pub struct Server {
    listener: TcpListener,
    pub address: SocketAddr,
    pub guard: Arc<Guard>,
}

impl Server {
    /// Binds `port`, or else the first free one from 4280.
    pub fn bind(host: IpAddr, port: Option<u16>) -> Result<Self> {
        let ports = port.map_or(FIRST_PORT..=FIRST_PORT + 99, |port| port..=port);
        let addresses: Vec<_> = ports.map(|port| SocketAddr::new(host, port)).collect();
        let listener = TcpListener::bind(&addresses[..]).map_err(|error| {
            Error::new(format!("cannot listen on {}: {error}", addresses[0]))
                .hint("choose another --port")
        })?;
        let address = listener.local_addr()?;
        let guard = Arc::new(Guard::new(address)?);
        Ok(Self {
            listener,
            address,
            guard,
        })
    }

    /// Returns the page's address, with the token.
    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.address, self.guard.token)
    }

    /// Serves the page and `more` until the process is interrupted.
    pub fn serve(self, env: &Env, more: Router) -> Result<()> {
        let api = views::routes().merge(actions::routes());
        let app = Router::new()
            .route("/", get(page::page))
            .nest("/api", api.with_state(Site(Arc::new(env.clone()))))
            .merge(more)
            .layer(DefaultBodyLimit::max(LARGEST_BODY))
            .layer(middleware::from_fn_with_state(self.guard, guard::check));
        self.listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let served = runtime.block_on(async {
            tokio::spawn(listener::accept(
                tokio::net::TcpListener::from_std(self.listener)?,
                app,
            ));
            while !squad_os::interrupt::requested() {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            Ok(())
        });
        // A write that has begun may finish.
        runtime.shutdown_timeout(Duration::from_secs(5));
        served
    }
}

#[derive(Clone)]
struct Site(Arc<Env>);

impl Site {
    /// Answers with what `work` makes of the team as it is now.
    async fn answer(
        self,
        work: impl FnOnce(&Team, &Env) -> Result<Value> + Send + 'static,
    ) -> Response {
        let done = tokio::task::spawn_blocking(move || work(&Team::find(&self.0)?, &self.0)).await;
        match done {
            Ok(Ok(value)) => Json(value).into_response(),
            Ok(Err(error)) => refusal(StatusCode::UNPROCESSABLE_ENTITY, &error.in_one_line()),
            Err(_) => refusal(
                StatusCode::INTERNAL_SERVER_ERROR,
                "this failed on a bug in squad",
            ),
        }
    }
}

fn refusal(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"error": {"message": message}}))).into_response()
}
