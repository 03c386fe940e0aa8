//! The labels that the team works by.

use serde::Serialize;
use squad_core::roster::{Kind, Member};
use squad_core::{Result, text};
use squad_net::tracker::Label;

use super::{Board, GO, INBOX};

const MEMBER_COLOUR: &str = "9b8fcc";
/// How the description of a member's label starts, by which a leftover is known to be one.
const ASSIGNED: &str = "Assigned to ";
const FIXED: [(&str, &str, &str); 17] = [
    (INBOX, MEMBER_COLOUR, "For the Squad team to triage"),
    (
        GO,
        "0e8a16",
        "Read by a maintainer, and ready to be worked on",
    ),
    ("go:no", "b60205", "Will not be worked on"),
    (
        "go:needs-research",
        "fbca04",
        "Needs research before work starts",
    ),
    ("status:blocked", "b60205", "Waits for a person"),
    ("priority:p0", "b60205", "Before everything else"),
    ("priority:p1", "d93f0b", "Soon"),
    ("priority:p2", "fbca04", "When there is time"),
    ("type:feature", "ddd1f2", "New behaviour"),
    ("type:bug", "ff0422", "Wrong behaviour"),
    ("type:spike", "f2ddd4", "A question to answer"),
    ("type:docs", "d4e5f7", "Documentation"),
    ("type:chore", "d4e5f7", "Upkeep"),
    ("type:epic", "cc4455", "Holds smaller issues"),
    ("release:backlog", "d4e5f7", "Not planned for a release"),
    ("bug", "d73a4a", "Something does not work"),
    ("feedback", "00e5ff", "From a user"),
];

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "change", content = "label", rename_all = "lowercase")]
pub enum LabelChange {
    Created(String),
    Updated(String),
    Deleted(String),
    /// Its member has left. Deleting it would also take it off that member's old issues.
    Stale(String),
}

/// Returns the label that gives an issue to `member`.
pub fn label_of(member: &Member) -> String {
    // Upstream's labels are made from the name.
    let slug = text::slug(&member.name, 44);
    format!(
        "squad:{}",
        if slug.is_empty() { &*member.id } else { &slug }
    )
}

impl Board<'_> {
    fn owners(&self) -> impl Iterator<Item = &Member> {
        self.roster.on_duty().filter(|it| it.kind != Kind::Support)
    }

    /// Returns the labels that put an issue on the board.
    pub fn board_labels(&self) -> Vec<String> {
        let members = self.owners().map(label_of);
        [INBOX.to_owned()].into_iter().chain(members).collect()
    }

    /// Returns the member to whom `label` gives an issue.
    pub fn owner_by(&self, label: &str) -> Option<&Member> {
        self.owners()
            .find(|it| label_of(it).eq_ignore_ascii_case(label))
    }

    /// Creates what is missing, and keeps members' descriptions true. Colours are the user's.
    pub fn sync_labels(&self, prunes: bool, dry_run: bool) -> Result<Vec<LabelChange>> {
        let existing = self.tracker.labels()?;
        let fixed = FIXED.map(|(name, colour, description)| Label {
            name: name.to_owned(),
            colour: colour.to_owned(),
            description: description.to_owned(),
        });
        let mut changes = Vec::new();
        let wanted = fixed.into_iter().chain(self.owners().map(member_label));
        for mut label in wanted.filter(|_| self.tracker.defines_labels()) {
            match existing
                .iter()
                .find(|it| it.name.eq_ignore_ascii_case(&label.name))
            {
                None => changes.push(LabelChange::Created(label.name.clone())),
                Some(old) if is_members(old) && old.description != label.description => {
                    label.colour.clone_from(&old.colour);
                    changes.push(LabelChange::Updated(label.name.clone()));
                }
                Some(_) => continue,
            }
            if !dry_run {
                self.tracker.define_label(&label)?;
            }
        }
        for old in existing.iter().filter(|it| is_members(it)) {
            if self.owner_by(&old.name).is_some() {
                continue;
            }
            if prunes && !dry_run {
                self.tracker.delete_label(&old.name)?;
            }
            let change = if prunes {
                LabelChange::Deleted
            } else {
                LabelChange::Stale
            };
            changes.push(change(old.name.clone()));
        }
        Ok(changes)
    }

    /// Adds a member's label to an issue. Some trackers ignore a label that is not defined.
    pub(super) fn give(&self, issue: &str, member: &Member) -> Result<()> {
        let (label, existing) = (member_label(member), self.tracker.labels()?);
        if !existing
            .iter()
            .any(|it| it.name.eq_ignore_ascii_case(&label.name))
        {
            self.tracker.define_label(&label)?;
        }
        self.tracker.add_label(issue, &label.name)
    }
}

fn member_label(member: &Member) -> Label {
    let description = text::one_line(&format!("{ASSIGNED}{} ({})", member.name, member.role));
    let colour = if member.kind == Kind::Copilot {
        "10b981"
    } else {
        MEMBER_COLOUR
    };
    Label {
        name: label_of(member),
        colour: colour.to_owned(),
        description: text::shorten(&description, 100).into_owned(),
    }
}

fn is_members(label: &Label) -> bool {
    label.name.starts_with("squad:") && label.description.starts_with(ASSIGNED)
}
