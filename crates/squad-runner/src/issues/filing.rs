//! A plan's items as issues, and the order among them.

use std::collections::BTreeMap;

use squad_core::plan::{self, State};
use squad_core::{Error, Result, secrets, text};
use squad_net::tracker::{Issue, NewIssue};

use super::labels::label_of;
use super::{Board, FILED, INBOX};

const DEPENDS: &str = "Depends on ";

impl Board<'_> {
    /// Files the unstarted items of an approved plan, each once, after those that it depends on.
    pub fn file_plan(&self, name: Option<&str>, dry_run: bool) -> Result<Vec<Issue>> {
        let plan = plan::find(self.team, name)?;
        if plan.approved.is_none() {
            return Err(
                Error::new(format!("the plan {} is not approved", plan.name))
                    .hint("read it with `squad plan show`, then run `squad plan approve`"),
            );
        }
        let mut waiting =
            Vec::from_iter(plan.items.iter().filter(|it| it.state == State::Unstarted));
        let (mut filed, mut numbers) = (Vec::new(), BTreeMap::new());
        while let Some(place) = waiting.iter().position(|item| {
            waiting
                .iter()
                .all(|other| !item.dependencies.contains(&other.id))
        }) {
            let item = waiting.remove(place);
            let before = item.dependencies.iter().filter_map(|id| numbers.get(id));
            let before: String = before
                .map(|number| format!("\n\n{DEPENDS}#{number}"))
                .collect();
            let priority = format!("priority:{:?}", item.priority).to_lowercase();
            let mut new = NewIssue {
                title: text::one_line(&item.title),
                body: secrets::mask(&format!("{}{before}", item.description))?.into_owned(),
                labels: vec![
                    INBOX.to_owned(),
                    label_of(self.roster.find(&item.owner)?),
                    priority,
                ],
                marker: format!(
                    "{FILED}{}/{}",
                    text::slug(&plan.name, 80),
                    text::slug(&item.id, 40)
                ),
            };
            new.labels.extend(self.subsquad_label()?);
            let issue = match dry_run {
                true => Issue {
                    id: item.id.clone(),
                    title: new.title,
                    ..Issue::default()
                },
                false => self.tracker.create_issue(&new)?,
            };
            numbers.insert(item.id.clone(), issue.id.clone());
            filed.push(issue);
        }
        Ok(filed)
    }
}

/// Returns the issues that lines such as `Depends on #4, #5` name.
pub(super) fn dependencies(issue: &Issue) -> impl Iterator<Item = &str> {
    let lists = issue.body.lines().filter_map(|line| {
        let (start, rest) = line.trim().split_at_checked(DEPENDS.len() - 1)?;
        start
            .eq_ignore_ascii_case(DEPENDS.trim_end())
            .then_some(rest)
    });
    let words = lists.flat_map(|list| list.split([' ', ',', '.', ':']));
    words.filter_map(|word| word.strip_prefix('#'))
}
