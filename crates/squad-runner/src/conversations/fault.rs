//! A failure in the protocol's form.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use squad_core::Error;

/// `?` turns it into an [`Error`].
pub type Reply<T> = Result<T, Fault>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    InvalidRequest,
    UnsupportedProtocol,
    NotFound,
    Conflict,
    StaleEpoch,
    ApprovalHashMismatch,
    ApprovalNotPending,
    Unavailable,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub code: Code,
    pub message: String,
    pub status: u16,
    pub details: Option<Box<Value>>,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Fault {
        let status = match self {
            Self::InvalidRequest | Self::UnsupportedProtocol => 400,
            Self::NotFound => 404,
            Self::Unavailable => 503,
            _ => 409,
        };
        Fault {
            code: self,
            message: message.into(),
            status,
            details: None,
        }
    }
}

impl Fault {
    #[must_use]
    pub fn with(mut self, details: Value) -> Self {
        self.details = Some(Box::new(details));
        self
    }

    /// Returns the body of the answer to a request that had this `correlationId`.
    pub fn body(&self, correlation: Option<&Value>) -> Value {
        let mut error = json!({
            "code": self.code,
            "message": self.message,
            "retryable": self.code == Code::Unavailable,
            "status": self.status,
        });
        for (key, value) in [
            ("correlationId", correlation),
            ("details", self.details.as_deref()),
        ] {
            if let Some(value) = value {
                error[key] = value.clone();
            }
        }
        json!({ "error": error })
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::new(fault.message)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Code::Unavailable.because(error.in_one_line())
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Code::InvalidRequest.because(error.to_string())
    }
}
