//! What the model says, and what it was told.

use serde_json::Value;

/// The model's replies in any conversation whose user text holds `marker`.
pub struct Script {
    marker: String,
    steps: Vec<Step>,
    limited_model: Option<String>,
}

impl Script {
    pub fn new(marker: &str, steps: impl IntoIterator<Item = Step>) -> Self {
        Self {
            marker: marker.to_owned(),
            steps: steps.into_iter().collect(),
            limited_model: None,
        }
    }

    /// Makes the service answer HTTP 429 whenever this script's conversation asks for `model`.
    pub fn rate_limited_on(self, model: &str) -> Self {
        Self {
            limited_model: Some(model.to_owned()),
            ..self
        }
    }
}

/// One reply.
#[derive(Clone, Debug)]
pub enum Step {
    Say(String),
    Call { tool: String, input: Value },
}

impl Step {
    pub fn say(text: &str) -> Self {
        Self::Say(text.to_owned())
    }

    pub fn call(tool: &str, input: Value) -> Self {
        Self::Call {
            tool: tool.to_owned(),
            input,
        }
    }
}

/// A request, the same on every wire.
#[derive(Clone, Debug)]
pub struct Request {
    pub model: String,
    pub effort: Option<String>,
    pub tools: Vec<String>,
    pub turns: Vec<Turn>,
}

#[derive(Clone, Debug)]
pub struct Turn {
    pub speaker: Speaker,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    System,
    User,
    Model,
    Tool,
}

impl Request {
    /// Returns everything that the model was shown.
    pub fn text(&self) -> String {
        let texts: Vec<&str> = self.turns.iter().map(|turn| turn.text.as_str()).collect();
        texts.join("\n")
    }

    /// Returns the texts of one speaker, in order.
    pub fn said_by(&self, speaker: Speaker) -> Vec<&str> {
        let turns = self.turns.iter().filter(|turn| turn.speaker == speaker);
        turns.map(|turn| turn.text.as_str()).collect()
    }

    /// Returns how often the model has replied since a user last wrote `marker`.
    pub(super) fn steps_since(&self, marker: &str) -> Option<usize> {
        // Hosts also quote the prompt in side requests, such as for a title; those offer no tools.
        if self.tools.is_empty() {
            return None;
        }
        let marked = |turn: &Turn| turn.speaker == Speaker::User && turn.text.contains(marker);
        let since = &self.turns[self.turns.iter().rposition(marked)?..];
        Some(
            since
                .iter()
                .filter(|turn| turn.speaker == Speaker::Model)
                .count(),
        )
    }
}

/// Picks the reply from the request alone, so that parallel conversations cannot disturb each other.
pub(super) fn next_step(scripts: &[Script], request: &Request) -> Step {
    scripts
        .iter()
        .filter_map(|script| Some((request.steps_since(&script.marker)?, script)))
        .min_by_key(|(taken, _)| *taken)
        .and_then(|(taken, script)| script.steps.get(taken).cloned())
        .unwrap_or_else(|| Step::say("ok"))
}

pub(super) fn is_rate_limited(scripts: &[Script], request: &Request) -> bool {
    scripts.iter().any(|script| {
        script.limited_model.as_ref() == Some(&request.model)
            && request.steps_since(&script.marker).is_some()
    })
}
