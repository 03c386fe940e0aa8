//! Who labelled and edited an issue. REST has labels and titles; only GraphQL has the text's edits.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;
use squad_core::Result;

use super::{GitHub, wire};
use crate::http::locked;
use crate::tracker::{Change, Changed};

const MOST_REMEMBERED: usize = 5_000;
const EDITS: &str = "query Edits($id: ID!, $after: String) { node(id: $id) { ... on Issue {
    editedAt: lastEditedAt editor { __typename login }
    userContentEdits(first: 100, after: $after) {
        nodes { editedAt editor { __typename login } } pageInfo { hasNextPage endCursor }
    }
} } }";

/// The edits that led to one version of an issue. GraphQL has no conditional requests.
pub(super) struct Edits {
    version: u64,
    changes: Vec<Change>,
}

fn version(issue: &wire::Issue) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&issue.body, issue.updated_at).hash(&mut hasher);
    hasher.finish()
}

impl GitHub {
    pub(super) fn changes(&self, id: &str) -> Result<Vec<Change>> {
        let mut changes = self.text_edits(&self.raw_issue(id)?)?;
        for event in self.list::<wire::Event>(&self.item("issues", id, "/events")?)? {
            let what = match (event.event.as_str(), event.label) {
                ("labeled", Some(label)) => Changed::Labelled(label.into()),
                ("unlabeled", Some(label)) => Changed::Unlabelled(label.into()),
                ("renamed", _) => Changed::Edited,
                _ => continue,
            };
            changes.push(Change {
                by: wire::login(event.actor),
                at: event.created_at,
                what,
            });
        }
        changes.sort_by_key(|change| change.at);
        Ok(changes)
    }

    /// Called for every version that is handed out, so an edit shows even if it is undone at once.
    pub(super) fn forget_outdated_edits(&self, issue: &wire::Issue) {
        let mut known = locked(&self.edits);
        if known
            .get(&issue.node_id)
            .is_some_and(|it| it.version != version(issue))
        {
            known.remove(&issue.node_id);
        }
    }

    fn text_edits(&self, issue: &wire::Issue) -> Result<Vec<Change>> {
        self.forget_outdated_edits(issue);
        if let Some(known) = locked(&self.edits).get(&issue.node_id) {
            return Ok(known.changes.clone());
        }
        let mut changes = Vec::new();
        self.walk(EDITS, &issue.node_id, "userContentEdits", |node, edits| {
            // The issue itself names the newest edit, should the list lack it.
            for change in edits.iter().chain([node]).filter_map(edit) {
                if !changes.contains(&change) {
                    changes.push(change);
                }
            }
            None::<()>
        })?;
        // The first version is listed among the edits.
        if changes.len() > 1 {
            changes
                .retain(|it| it.at != issue.created_at || it.by != wire::login(issue.user.clone()));
        }
        let mut known = locked(&self.edits);
        if known.len() >= MOST_REMEMBERED {
            known.clear();
        }
        known.insert(
            issue.node_id.clone(),
            Edits {
                version: version(issue),
                changes: changes.clone(),
            },
        );
        Ok(changes)
    }
}

fn edit(node: &Value) -> Option<Change> {
    let name = node["editor"]["login"].as_str().unwrap_or_default();
    // Here an app's name lacks its suffix, and may be that of a person with write access.
    let by = match node["editor"]["__typename"].as_str() {
        Some("User") => name.to_owned(),
        Some("Bot") => format!("{name}[bot]"),
        _ => String::new(),
    };
    // A time that cannot be read must not hide an edit.
    let at = node["editedAt"]
        .as_str()?
        .parse()
        .unwrap_or(jiff::Timestamp::MAX);
    Some(Change {
        by,
        at,
        what: Changed::Edited,
    })
}
