//! A backend that is reached over the durable-http protocol.

use serde::Deserialize;
use serde_json::{Value, json};
use squad_core::{Result, text};
use squad_net::http::durable::{self, Endpoint};
use squad_net::http::encode;

use super::fault::{Code, Fault, Reply};
use super::operation::{Arguments, Backend, Operation, PROTOCOL};
use super::requests::{self, required};

pub struct Remote(Endpoint);

impl Remote {
    pub fn new(url: &str, token: Option<&str>) -> Result<Self> {
        Endpoint::new(url, token).map(Self)
    }

    /// Returns the backend that `SQUAD_BACKEND_URL` names, if it is set.
    pub fn configured() -> Result<Option<Self>> {
        let variable = |name| std::env::var(name).ok().filter(|it| !it.trim().is_empty());
        let token = variable(durable::TOKEN);
        variable(durable::URL)
            .map(|url| Self::new(&url, token.as_deref()))
            .transpose()
    }

    fn health(&self) -> Reply<Value> {
        let get = |path| self.0.send(path, &[], &[version()], None);
        let (mut live, mut ready) = (get("/health/live")?, get("/health/ready")?);
        if (live.0, ready.0) == (404, 404) {
            ready = get("/health")?;
            live = ready.clone();
        }
        let is_up = |(status, body): &(u16, Value), key| *status < 300 && body[key] != false;
        let (is_live, is_ready) = (
            is_up(&live, "live"),
            is_up(&ready, "ready") && is_up(&ready, "ok"),
        );
        let mut health = json!({"ok": is_live && is_ready, "live": is_live, "ready": is_ready, "backend": "durable-http"});
        for key in ["version", "detail"] {
            if let Some(value) = ready.1.get(key) {
                health[key] = value.clone();
            }
        }
        if ready.0 >= 300 && health.get("detail").is_none() {
            health["detail"] = refusal(ready.0, &ready.1).message.into();
        }
        Ok(health)
    }
}

impl Backend for Remote {
    fn call(&self, operation: Operation, arguments: &Arguments) -> Reply<Value> {
        let mut arguments = arguments.clone();
        arguments.retain(|_, value| !value.is_null());
        match operation {
            Operation::Health => return self.health(),
            // Named here, so that a retry does not create a second one.
            Operation::CreateConversation => {
                let id = requests::id_to_create(&arguments)?;
                requests::check_id(&id)?;
                arguments.insert("conversationId".into(), id.into());
            }
            _ => {}
        }
        let mut path = String::new();
        for segment in operation.path().split('/').skip(1) {
            path += "/";
            match segment
                .strip_prefix('{')
                .map(|name| name.trim_end_matches('}'))
            {
                Some(name) => {
                    let value = plain(&required(&arguments, name)?);
                    requests::check_segment(name, &value)?;
                    path += &encode(&value);
                }
                None => path += segment,
            }
        }
        let text = |name: &str| arguments.get(name).map(plain);
        let part = |name| text(name).unwrap_or_default();
        let key = match operation {
            Operation::CreateConversation => Some(format!("create:{}", part("conversationId"))),
            Operation::SendMessage => Some(format!("{}:{}", part("runId"), part("seq"))),
            Operation::CancelRun => Some(format!("cancel:{}", part("runId"))),
            Operation::RespondApproval => Some(format!("approval:{}", part("approvalId"))),
            _ => None,
        };
        let mut headers = vec![version()];
        for (name, value) in [
            ("idempotency-key", key),
            ("x-lease-epoch", text("epoch")),
            ("x-correlation-id", text("correlationId")),
        ] {
            if value
                .as_ref()
                .is_some_and(|it| it.contains(char::is_control))
            {
                return Err(Code::InvalidRequest.because("an id holds a control character"));
            }
            headers.extend(value.map(|value| (name, value)));
        }
        let query = ["after", "limit", "stream"].into_iter();
        let query = query.filter(|_| operation == Operation::ReadEvents);
        let query: Vec<_> = query.filter_map(|name| Some((name, text(name)?))).collect();
        let body = (!operation.is_get()).then(|| Value::Object(arguments.clone()));
        let (status, mut answer) = self.0.send(&path, &query, &headers, body.as_ref())?;
        if status >= 300 {
            return Err(refusal(status, &answer));
        }
        let wrapper = match operation {
            Operation::GetTranscript => Some("messages"),
            Operation::GetApprovals => Some("approvals"),
            _ => None,
        };
        if let Some(list) = wrapper.and_then(|key| answer.get_mut(key)) {
            answer = list.take();
        }
        match (wrapper, &answer) {
            (Some(_), Value::Array(_)) | (None, Value::Object(_)) => Ok(answer),
            _ => Err(Code::Unavailable.because(format!(
                "the answer is not this protocol's; check {}",
                durable::URL
            ))),
        }
    }
}

fn version() -> (&'static str, String) {
    ("x-squad-protocol", PROTOCOL.to_owned())
}

fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn refusal(status: u16, body: &Value) -> Fault {
    let error = body.get("error").unwrap_or(body);
    let code = Code::deserialize(&error["code"]).unwrap_or(match status {
        404 => Code::NotFound,
        409 => Code::Conflict,
        408 | 425 | 429 | 500.. => Code::Unavailable,
        _ => Code::InvalidRequest,
    });
    let message = match (status, error["message"].as_str()) {
        (300..=399, _) => format!(
            "the backend redirects; set {} to its final address",
            durable::URL
        ),
        (401, _) => format!(
            "the backend refused the token; set {} to its current one",
            durable::TOKEN
        ),
        (_, Some(words)) => text::shorten(&text::one_line(words), 512).into(),
        (_, None) => format!("the backend answered {status}"),
    };
    Fault {
        code,
        message,
        status,
        details: error.get("details").cloned().map(Box::new),
    }
}
