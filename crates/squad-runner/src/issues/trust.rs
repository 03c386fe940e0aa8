//! Whether a person with write access has asked for an issue as it now reads.

use jiff::Timestamp;
use squad_core::Result;
use squad_net::tracker::{Changed, Comment, Issue};

use super::{Board, FILED, GO, INBOX};

impl Board<'_> {
    /// Returns when a writer last asked for the issue, or why it must not be executed.
    ///
    /// `comments` are the writers'. The history is read after `issue`, so it has every edit in it.
    pub fn authorised(
        &self,
        issue: &Issue,
        comments: &[Comment],
    ) -> Result<Result<Timestamp, String>> {
        let history = self.tracker.history(&issue.id)?;
        let is_writers = !is_filed(issue) && self.is_writer(&issue.author)?;
        let mut asked = is_writers.then_some(issue.created);
        let mut edited = None;
        for change in &history {
            match &change.what {
                Changed::Edited if !self.is_writer(&change.by)? => {
                    edited = edited.max(Some(change.at));
                }
                Changed::Labelled(label)
                    if self.is_request(issue, label, comments) && self.is_writer(&change.by)? =>
                {
                    asked = asked.max(Some(change.at));
                }
                _ => {}
            }
        }
        let again = format!("someone with write access can read it and add the label `{GO}`");
        Ok(match asked {
            // Trackers count in seconds, so a tie may be an edit after the label.
            Some(at) if edited >= Some(at) => Err(format!(
                "someone without write access edited it after it was approved; {again} anew"
            )),
            Some(at) => Ok(at),
            None if is_filed(issue) => Err(format!("Squad filed it itself; {again}")),
            None => Err(format!(
                "nobody with write access wrote or labelled it; {again}"
            )),
        })
    }

    /// Squad acts under a writer's token, so its own labels are known by their comment or issue.
    ///
    /// A template's labels are recorded as the author's, and count only as the author does.
    fn is_request(&self, issue: &Issue, label: &str, comments: &[Comment]) -> bool {
        if !issue.has_label(label) {
            return false;
        }
        if label.eq_ignore_ascii_case(GO) {
            return true;
        }
        let marker = super::triage::marker(label);
        let is_triage = comments
            .iter()
            .any(|it| it.marker.as_ref() == Some(&marker));
        let is_squads = label.eq_ignore_ascii_case(INBOX) || self.owner_by(label).is_some();
        is_squads && !is_triage && !is_filed(issue)
    }
}

fn is_filed(issue: &Issue) -> bool {
    let marker = issue.marker.as_deref().unwrap_or_default();
    // Text that someone adds below the marker makes it part of the body.
    marker.starts_with(FILED) || issue.body.contains(&format!("squad:{FILED}"))
}
