//! @copilot, GitHub's coding agent, as a member: what `team.md` says it may be given.

mod edit;

pub use edit::{INSTRUCTIONS, add, remove};

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;

use crate::markdown::{self, LineKind, Section};
use crate::roster::Kind;
use crate::routing::words;
use crate::text::has_word;
use crate::{Result, Team};

const FILE: &str = "team.md";
const SWITCH: &str = "copilot-auto-assign:";
const LIGHTS: [(char, &str, Fit); 3] = [
    ('🟢', "good fit", Fit::Good),
    ('🟡', "needs review", Fit::NeedsReview),
    ('🔴', "not suitable", Fit::Unsuitable),
];
/// Words of a profile that do not tell one kind of work from another.
const VAGUE: &str = "add addition change clear code critical cross existing file fix implement \
    implementation isolated issue logic medium missing multi need new path pattern require \
    requirement show single small spec step system team update use using well work write";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fit {
    Good,
    NeedsReview,
    Unsuitable,
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Profile {
    pub auto_assign: bool,
    /// Each kind of work that the team has rated.
    pub capabilities: Vec<(Fit, String)>,
}

impl Profile {
    /// Returns the profile, if @copilot is on the team and on duty.
    pub fn of(team: &Team) -> Result<Option<Self>> {
        if !team.roster()?.on_duty().any(|it| it.kind == Kind::Copilot) {
            return Ok(None);
        }
        Ok(team.text(FILE)?.map(|text| Self::parse(&text)))
    }

    /// Reads ratings given as lists under a label, on one line after it, or in a table.
    pub fn parse(text: &str) -> Self {
        let switches = switches(text);
        let is_on = |at: &Range<usize>| has_word(&text[at.clone()], &["true"]);
        let sections = own_sections(text);
        let (mut capabilities, mut list) = (Vec::new(), None);
        for line in markdown::lines(text) {
            let is_inside = |it: &Section| it.body.contains(&line.range.start);
            let is_prose = matches!(line.kind, LineKind::Text | LineKind::Heading { .. });
            if !is_prose || !sections.iter().any(is_inside) {
                continue;
            }
            let line = line.text.trim();
            let item = ["- ", "* ", "+ "]
                .iter()
                .find_map(|it| line.strip_prefix(it));
            let rated = if line.starts_with('|') {
                let mut cells = line.split('|').filter(|cell| !cell.trim().is_empty());
                let work = cells.clone().find(|cell| rating(cell).is_none());
                cells.find_map(rating).zip(work)
            } else if let Some(fit) = rating(line) {
                list = Some(fit);
                list.zip(line.split_once(':').map(|(_, work)| work))
            } else {
                list = list.filter(|_| item.is_some());
                list.zip(item)
            };
            let rated = rated.map(|(fit, work)| (fit, work.trim_matches([' ', '*']).to_owned()));
            capabilities.extend(rated.filter(|(_, work)| !work.is_empty()));
        }
        Self {
            // Where the file says both, nothing is handed over unasked.
            auto_assign: !switches.is_empty() && switches.iter().all(is_on),
            capabilities,
        }
    }

    /// Rates the text of an issue by the words that it shares with the profile. The worst wins.
    pub fn fit(&self, text: &str) -> Fit {
        let rated = |wanted: Fit| {
            let works = self.capabilities.iter().filter(|(fit, _)| *fit == wanted);
            BTreeSet::from_iter(works.flat_map(|(_, work)| topics(work)))
        };
        let (task, good) = (&topics(text) - &topics(VAGUE), rated(Fit::Good));
        let kinds = [
            (Fit::Unsuitable, rated(Fit::Unsuitable)),
            // "Refactoring with tests" does not make every test a matter for review.
            (Fit::NeedsReview, &rated(Fit::NeedsReview) - &good),
            (Fit::Good, good),
        ];
        let found = kinds.iter().find(|(_, words)| !words.is_disjoint(&task));
        found.map_or(Fit::Unknown, |(fit, _)| *fit)
    }
}

fn topics(text: &str) -> BTreeSet<String> {
    let is_auth = |word: &str| {
        ["authenticat", "authoriz", "authoris", "oauth"]
            .iter()
            .any(|it| word.starts_with(it))
    };
    let topic = |word: String| if is_auth(&word) { "auth".into() } else { word };
    words(text).into_iter().map(topic).collect()
}

fn rating(text: &str) -> Option<Fit> {
    let lower = text.to_lowercase();
    let label = lower.trim_start_matches(|c: char| !c.is_alphabetic());
    let mut lights = LIGHTS.iter().rev();
    let found = lights.find(|(light, name, _)| text.contains(*light) || label.starts_with(name));
    found.map(|(.., fit)| *fit)
}

/// Returns the lines that turn auto-assignment on or off.
fn switches(text: &str) -> Vec<Range<usize>> {
    let lines = markdown::lines(text).into_iter();
    let comments = lines.filter(|line| line.kind == LineKind::Comment);
    let switches = comments.filter(|line| {
        let inner = line.text.trim().strip_prefix("<!--");
        let inner = inner.and_then(|rest| rest.strip_suffix("-->"));
        inner.is_some_and(|it| it.trim_start().starts_with(SWITCH))
    });
    switches.map(|line| line.range).collect()
}

/// Returns the sections that are about @copilot.
fn own_sections(text: &str) -> Vec<Section<'_>> {
    let mut sections = markdown::sections(text);
    sections.retain(|section| {
        let key = crate::text::name_key(section.title);
        let is_named = key == "copilot" || key.starts_with("copilotcapabilit");
        section.level > 1 && (is_named || key.contains("codingagent"))
    });
    sections
}
