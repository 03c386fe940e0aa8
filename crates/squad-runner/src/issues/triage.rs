//! The backlog, and giving each issue an owner.

use std::collections::HashSet;

use serde::Serialize;
use squad_core::Result;
use squad_core::roster::{Kind, Member};
use squad_core::routing::{Confidence, Route, Routing};
use squad_net::tracker::{Changed, Issue, Pull};

use super::labels::label_of;
use super::{Board, filing, work};

/// Labels that keep an issue from being started.
const HOLDS: [&str; 15] = [
    "blocked",
    "status:blocked",
    "status:wontfix",
    "status:on-hold",
    "status:waiting-external",
    "status:postponed",
    "status:scheduled",
    "status:needs-action",
    "status:needs-decision",
    "status:needs-review",
    "pending-user",
    "do-not-merge",
    "go:no",
    "go:needs-research",
    "type:epic",
];

/// An issue on the board, as far as listings tell.
#[derive(Clone, Debug, Serialize)]
pub struct Item {
    #[serde(flatten)]
    pub issue: Issue,
    /// A member's id.
    pub owner: Option<String>,
    /// Why no agent of the team should start it.
    pub hold: Option<String>,
    /// The id of its open pull request.
    pub pull: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Triaged {
    Labelled(Route),
    /// A person has removed the label that routing chooses.
    LeftOff(String),
}

pub(super) fn marker(label: &str) -> String {
    format!("triage:{}", label.to_lowercase())
}

impl Board<'_> {
    /// Returns the open issues of the active subsquad, or of the whole team.
    pub fn backlog(&self, pulls: &[Pull]) -> Result<Vec<Item>> {
        // An issue may wait for another subsquad's, so the holds are settled first.
        let mut items = self.whole_backlog(pulls)?;
        if let Some(label) = self.subsquad_label()? {
            items.retain(|item| item.issue.has_label(&label));
        }
        Ok(items)
    }

    /// Returns the label that the active subsquad's issues carry.
    pub fn subsquad_label(&self) -> Result<Option<String>> {
        Ok(squad_core::subsquads::active(self.team)?.and_then(|it| it.label))
    }

    /// Returns the team's open issues, the most urgent first and then the oldest.
    pub fn whole_backlog(&self, pulls: &[Pull]) -> Result<Vec<Item>> {
        let issues = self.tracker.issues(&self.board_labels())?.into_iter();
        let mut items: Vec<_> = issues.map(|issue| self.item(issue, pulls)).collect();
        let open: HashSet<_> = items.iter().map(|it| it.issue.id.clone()).collect();
        for Item { issue, hold, .. } in items.iter_mut().filter(|it| it.hold.is_none()) {
            let first = filing::dependencies(issue).find(|id| open.contains(*id));
            *hold = first.map(|id| format!("waits for issue {id}"));
        }
        let urgent = ["priority:p0", "priority:p1"];
        items.sort_by_key(|item| urgent.map(|label| !item.issue.has_label(label)));
        Ok(items)
    }

    pub fn item(&self, issue: Issue, pulls: &[Pull]) -> Item {
        let owner = self.owner_of(&issue);
        let label = HOLDS.iter().find(|label| issue.has_label(label));
        let hold = match (label, &issue.assignees[..], owner) {
            (Some(label), ..) => Some(format!("labelled {label}")),
            (_, [assignee, ..], _) => Some(format!("assigned to {assignee}")),
            (.., Some(owner)) if owner.kind != Kind::Agent => Some(format!("{}'s", owner.name)),
            _ => None,
        };
        Item {
            pull: work::pull_of(&issue.id, pulls).map(|pull| pull.id.clone()),
            owner: owner.map(|member| member.id.to_string()),
            hold,
            issue,
        }
    }

    pub fn owner_of(&self, issue: &Issue) -> Option<&Member> {
        issue.labels.iter().find_map(|label| self.owner_by(label))
    }

    pub(super) fn route(&self, routing: &Routing, issue: &Issue) -> Result<Route> {
        routing.route(&format!("{}\n{}", issue.title, issue.body), &self.roster)
    }

    /// Labels an issue that has no owner as `squad route` would, and says why once.
    pub fn triage(&self, routing: &Routing, issue: &Issue, dry_run: bool) -> Result<Triaged> {
        self.label(self.route(routing, issue)?, issue, dry_run)
    }

    /// As [`Self::triage`], for an issue that @copilot's profile calls a good fit.
    pub fn triage_to_copilot(
        &self,
        copilot: &Member,
        issue: &Issue,
        dry_run: bool,
    ) -> Result<Triaged> {
        let route = Route {
            upstream: None,
            member: copilot.id.clone(),
            rule: "capabilities".to_owned(),
            confidence: Confidence::Medium,
            reason: "its profile calls this a good fit".to_owned(),
        };
        self.label(route, issue, dry_run)
    }

    fn label(&self, route: Route, issue: &Issue, dry_run: bool) -> Result<Triaged> {
        let member = self.roster.find(&route.member)?;
        let label = label_of(member);
        let is_removal = |what: &Changed| matches!(what, Changed::Unlabelled(it) if it.eq_ignore_ascii_case(&label));
        if self
            .tracker
            .history(&issue.id)?
            .iter()
            .any(|it| is_removal(&it.what))
        {
            return Ok(Triaged::LeftOff(label));
        }
        if !dry_run {
            let words = format!(
                "Squad gave this to {} ({}), with {} confidence: {}\n\nTo choose someone else, replace the `{label}` label.",
                code(&member.name),
                code(&member.role),
                route.confidence.name(),
                code(&route.reason),
            );
            // The comment comes first: it is what marks the label as Squad's, and so as no consent.
            self.tracker.comment(&issue.id, &words, &marker(&label))?;
            self.give(&issue.id, member)?;
        }
        Ok(Triaged::Labelled(route))
    }
}

/// Returns `words` as a code span, which mentions nobody and links to nothing.
pub(super) fn code(words: &str) -> String {
    format!("`{}`", squad_core::text::one_line(&words.replace('`', "")))
}
