//! Other teams' routing rules, given to this team's members.

use super::{Rule, parse_routing};
use crate::roles;
use crate::roster::{Kind, MemberId, Roster, parse_roster};
use crate::text::{name_key, shorten};
use crate::upstreams::Content;

/// Returns the rules of a source that some agent of `roster` can take.
///
/// Teams have different names for one job, so an owner is matched by role first.
pub fn rules(content: &Content, roster: &Roster) -> Vec<Rule> {
    let text = content.routing.as_deref().unwrap_or_default();
    let theirs = parse_roster(content.roster.as_deref().unwrap_or_default(), &[]);
    let kind_of = |role: &str| roles::find(role).map_or(name_key(role), |it| name_key(it.title));
    let counterpart = |id: &MemberId| {
        let owner = theirs.get(id).filter(|owner| owner.kind == Kind::Agent)?;
        let mut agents = roster.agents();
        let same_role = agents.find(|member| kind_of(&member.role) == kind_of(&owner.role));
        Some(same_role?.id.clone())
    };
    let mut rules = parse_routing(text, &theirs).rules;
    for rule in &mut rules {
        rule.owners = rule.owners.iter().filter_map(counterpart).collect();
    }
    rules.retain(|rule| !rule.owners.is_empty());
    for mut rule in parse_routing(text, roster).rules {
        rule.owners
            .retain(|id| roster.agents().any(|agent| agent.id == *id));
        let is_same = |known: &Rule| (&known.work, &known.paths) == (&rule.work, &rule.paths);
        if !rule.owners.is_empty() && !rules.iter().any(is_same) {
            rules.push(rule);
        }
    }
    // A rule's name is quoted outside any fence.
    for rule in &mut rules {
        rule.work = shorten(&rule.work, 80).into();
    }
    rules
}
