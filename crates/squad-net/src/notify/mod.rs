//! Telling people what needs them, wherever they are.

mod channel;
mod format;
pub mod graph;
mod ledger;
mod program;
mod setup;

pub use channel::{Channel, Target};
pub use format::quoted;
pub use ledger::Ledger;
pub use setup::Setup;
pub use squad_core::mailbox::NoticeKind as Kind;

use serde::Serialize;
use squad_core::questions::Question;
use squad_core::{Env, Error, Result, Team, secrets, text};
use xxhash_rust::xxh3::xxh3_64;

/// Starts the key of what was said through `squad notify`.
const SAID: &str = "said:";
const MOST_SAID_AN_HOUR: usize = 20;
const LONGEST_TITLE: usize = 150;
const LONGEST_TEXT: usize = 2800;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Notice {
    pub kind: Kind,
    /// Public channels get this too, so it never holds an agent's words.
    pub title: String,
    /// Only private channels get this.
    pub text: String,
    pub link: Option<String>,
    /// Each channel gets one notice with this key.
    pub key: String,
}

/// What became of a notice on one channel.
#[derive(Debug)]
pub struct Delivery {
    pub channel: String,
    /// False if the channel had it already.
    pub sent: Result<bool>,
}

impl Notice {
    /// Returns what `who` has to say. `occasion` tells a repeat from the same words said anew.
    pub fn said(kind: Kind, who: &str, words: &str, occasion: &str) -> Self {
        let what = match kind {
            Kind::Blocked => "is blocked",
            Kind::Decision => "needs a decision",
            Kind::Failed => "reports a failure",
            Kind::Done => "has finished",
            Kind::Stale => "is still waiting",
        };
        let digest = xxh3_64(format!("{who}\n{words}\n{occasion}").as_bytes());
        Self {
            kind,
            title: format!("{who} {what}"),
            text: words.to_owned(),
            link: None,
            key: format!("{SAID}{kind}:{digest:016x}"),
        }
    }

    pub fn of_question(question: &Question) -> Self {
        let Question { id, from, to, .. } = question;
        let (kind, verb) = match question.stale {
            true => (Kind::Stale, "still waits"),
            false => (Kind::Decision, "waits"),
        };
        Self {
            kind,
            title: format!("Question {id} from {from} {verb} for {to}"),
            text: format!("Answer with: squad answer {id} <text>\n\n{}", question.text),
            link: None,
            key: format!("question:{id}:{kind}"),
        }
    }
}

/// Sends `notice` to each channel that wants it and has not had it. Returns what went wrong.
pub fn send(team: &Team, notice: &Notice) -> Vec<Error> {
    let attempt = || Setup::read(team, &Env::from_process()?)?.deliver(team, notice);
    match attempt() {
        Ok(all) => all.iter().filter_map(Delivery::failure).collect(),
        Err(error) => vec![Error {
            message: format!("no notice was sent: {error}"),
            ..error
        }],
    }
}

impl Delivery {
    pub fn failure(&self) -> Option<Error> {
        self.sent.as_ref().err().map(|error| Error {
            message: format!("{} got no notice: {error}", self.channel),
            hint: error.hint.clone(),
        })
    }
}

impl Setup {
    /// Sends `notice`. One channel's failure does not hold up the others.
    pub fn deliver(&self, team: &Team, notice: &Notice) -> Result<Vec<Delivery>> {
        let channels = Vec::from_iter(self.channels.iter().filter(|it| it.wants(notice.kind)));
        if channels.is_empty() {
            return Ok(Vec::new());
        }
        let mut ledger = Ledger::open(team, "notices")?;
        if notice.key.starts_with(SAID) && ledger.in_last_hour(SAID) >= MOST_SAID_AN_HOUR {
            let message = format!("the limit of {MOST_SAID_AN_HOUR} messages an hour is reached");
            return Err(Error::new(message).hint("put the rest in your report"));
        }
        let mut deliver = |channel: &Channel| {
            let place = channel.id();
            if ledger.has(&notice.key, &place) {
                return Ok(false);
            }
            channel.post(team, self, &self.as_seen_by(channel, team, notice)?)?;
            ledger.add(&notice.key, &place).map(|()| true)
        };
        let deliveries = channels.into_iter().map(|channel| Delivery {
            channel: channel.name(),
            sent: deliver(channel),
        });
        Ok(deliveries.collect())
    }

    /// Returns what `channel` may learn of `notice`, cut to size.
    pub fn as_seen_by(&self, channel: &Channel, team: &Team, notice: &Notice) -> Result<Notice> {
        let safe = |words: &str| -> Result<String> {
            // Masking comes before the last cut, which could leave half a secret unrecognised.
            let mut words = text::printable(&text::shorten(words, LONGEST_TEXT * 10));
            for address in self.channels.iter().filter_map(Channel::address) {
                words = words.replace(address, secrets::MASK);
            }
            Ok(secrets::mask(&words)?.trim().to_owned())
        };
        let title = text::one_line(&safe(&notice.title)?);
        let (title, words) = match channel.is_public() {
            true => (format::without_paths(&title, team), String::new()),
            false => {
                let project = team.project.file_name().unwrap_or_default().display();
                let title = text::one_line(&format!("{project}: {title}"));
                (title, safe(&notice.text)?)
            }
        };
        let link = notice.link.as_deref().map(safe).transpose()?;
        Ok(Notice {
            title: text::shorten(&title, LONGEST_TITLE).into_owned(),
            text: text::shorten(&words, LONGEST_TEXT).into_owned(),
            link: link.as_deref().and_then(format::link),
            ..notice.clone()
        })
    }
}
