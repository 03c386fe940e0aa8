//! A credential, which has no way to be printed.

use std::sync::Mutex;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

type Renew = Box<dyn Fn() -> Option<String> + Send + Sync>;

pub struct Token {
    secret: Mutex<String>,
    /// Where it came from, such as `GH_TOKEN`.
    pub from: String,
    /// How to get a good one.
    pub fix: String,
    is_password: bool,
    renew: Option<Renew>,
}

impl Token {
    /// Returns a bearer token.
    pub fn new(secret: &str, from: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            secret: Mutex::new(secret.trim().to_owned()),
            from: from.into(),
            fix: fix.into(),
            is_password: false,
            renew: None,
        }
    }

    /// Has it sent as the password of basic authentication.
    #[must_use]
    pub fn as_password(mut self) -> Self {
        self.is_password = true;
        self
    }

    /// Has `renew` asked for another when this one is rejected. Some last only an hour.
    #[must_use]
    pub fn renewed_by(
        mut self,
        renew: impl Fn() -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.renew = Some(Box::new(renew));
        self
    }

    fn secret(&self) -> String {
        super::locked(&self.secret).clone()
    }

    /// Returns the value of an `Authorization` header.
    pub(crate) fn authorization(&self) -> String {
        match self.is_password {
            true => self.basic(""),
            false => format!("Bearer {}", self.secret()),
        }
    }

    pub(crate) fn basic(&self, user: &str) -> String {
        format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("{user}:{}", self.secret()))
        )
    }

    /// Returns whether there now is a different token to try.
    pub(super) fn renew(&self) -> bool {
        let Some(new) = self.renew.as_ref().and_then(|renew| renew()) else {
            return false;
        };
        let mut secret = super::locked(&self.secret);
        std::mem::replace(&mut *secret, new.clone()) != new
    }

    /// Returns a server's words without the token, which some echo.
    pub(super) fn scrub(&self, words: &str) -> String {
        words
            .replace(&self.authorization(), "[token]")
            .replace(&self.secret(), "[token]")
    }
}
