//! Casting one recruit: settling who they are, then staging their files.

use super::naming::Naming;
use super::{Cast, Outcome, Recruit, Registry, add_support, alumni, context, names, seat, support};

use crate::roles::{self, Role};
use crate::roster::{Kind, Member, MemberId, Roster};
use crate::routing::{Rule, items};
use crate::text::name_key;
use crate::{Error, Result, Team};

pub fn cast_one(
    team: &mut Team,
    registry: &mut Registry,
    naming: &Naming,
    recruit: &Recruit,
    force: bool,
) -> Result<Cast> {
    let roster = team.roster()?;
    let title = title(recruit)?;
    if let Some(name) = support_meant(&roster, recruit, title.as_deref())? {
        return add_support(team, &name, force);
    }
    let (name, universe) = match (&recruit.name, &title) {
        (Some(name), _) => (name.clone(), naming.universe_of(name)),
        (None, Some(title)) if !recruit.human => (
            naming.next(team, &roster, registry, title, roles::find(title))?,
            &*naming.universe,
        ),
        _ => {
            return Err(Error::new("there is nobody to cast")
                .hint("give --role for an agent, or --name for a person"));
        }
    };
    let mut member = place(team, &roster, registry, &name, recruit.human, force)?;
    let listed = roster.get(&member.id);
    let routes = if listed.is_some() {
        None
    } else {
        seat::restore(team, &member)?
    };

    let charter = team.charter(&member)?;
    let keeps_charter = charter.is_some() && !force;
    let old_role = listed
        .map(|listed| listed.role.clone())
        .filter(|role| !role.is_empty())
        .or_else(|| Some(registry.get(&member.name)?.role.clone()))
        .or_else(|| charter?.role);
    member.role = settle_role(&member, title, old_role, keeps_charter)?;
    let built_in = roles::find(&member.role);
    seat::list(team, &roster, &member)?;

    let paths = check_paths(&recruit.paths)?;
    let mut rules = Vec::new();
    let mut backup = None;
    if member.kind == Kind::Agent {
        registry.activate(&member, universe);
        if !keeps_charter {
            backup = seat::write_charter(team, &member, built_in.map(|role| role.id))?;
        }
        let history = context::new_history(&member.name, &roster.project_context);
        team.start_memory(&member.key("history.md"), &history)?;
        let needs_rule = match listed {
            Some(listed) => !is_same_role(&listed.role, &member.role),
            None => force || routes.as_ref().is_none_or(String::is_empty),
        };
        rules.extend(needs_rule.then(|| role_rule(&member.role, built_in)));
    }
    rules.push(Rule {
        paths: paths.clone(),
        ..Rule::default()
    });
    seat::add_rules(team, &member, routes.as_deref().unwrap_or_default(), &rules)?;

    let outcome = match (listed, routes) {
        (Some(listed), _) if listed.on_duty => Outcome::Rechartered,
        (None, None) => Outcome::Added,
        _ => Outcome::Restored,
    };
    let is_general = member.kind == Kind::Agent && !keeps_charter && built_in.is_none();
    Ok(Cast {
        paths,
        backup,
        ..Cast::new(team, member, outcome, is_general)
    })
}

/// Returns the role as the user wrote it, except that an id such as `tester` becomes its title.
fn title(recruit: &Recruit) -> Result<Option<String>> {
    let typed = recruit.role.as_deref().map(names::check_role).transpose()?;
    Ok(typed.map(|typed| match roles::find(&typed) {
        Some(role) if !recruit.human && typed == typed.to_lowercase() => role.title.to_owned(),
        _ => typed,
    }))
}

/// `--name Rai` and `--role fact-checker` mean the support member, not a second one.
fn support_meant(
    roster: &Roster,
    recruit: &Recruit,
    title: Option<&str>,
) -> Result<Option<String>> {
    let name = recruit.name.as_deref().or(title).unwrap_or_default();
    let Some(support) = support::find(roster, name) else {
        return Ok(None);
    };
    let is_own_role =
        |title: &str| support.answers_to(title) || name_key(&support.role) == name_key(title);
    if recruit.human || !title.is_none_or(is_own_role) {
        return Err(
            Error::new(format!("`{name}` is the name of a built-in support member"))
                .hint("choose another with --name"),
        );
    }
    Ok(Some(name.to_owned()))
}

/// A charter that is kept decides the role, so that the roster never contradicts it.
fn settle_role(
    member: &Member,
    asked: Option<String>,
    old: Option<String>,
    keeps_charter: bool,
) -> Result<String> {
    let name = &member.name;
    match (asked, old) {
        (Some(asked), Some(old)) if keeps_charter && !is_same_role(&asked, &old) => {
            Err(Error::new(format!("{name} already has a charter, as {old}"))
                .hint("leave out --role to bring them back as they were, or add --force for a new charter"))
        }
        (_, Some(old)) if keeps_charter => Ok(old),
        (Some(role), _) | (None, Some(role)) => Ok(role),
        (None, None) if member.kind == Kind::Human => Ok("Teammate".to_owned()),
        (None, None) => Err(Error::new(format!("{name} needs a role")).hint("add --role; `squad roles` lists the built-in ones")),
    }
}

/// Returns the listed member called `name`, or a new one with no role yet.
fn place(
    team: &Team,
    roster: &Roster,
    registry: &Registry,
    name: &str,
    human: bool,
    force: bool,
) -> Result<Member> {
    let kind = if human { Kind::Human } else { Kind::Agent };
    let (name, id) = names::check_name(name)?;
    if let Some(listed) = roster.get(&name) {
        if listed.kind == kind && (force || !listed.on_duty) {
            return Ok(listed.clone());
        }
        let message = if listed.name.to_lowercase() == name.to_lowercase() {
            format!("{} is already on the team", listed.name)
        } else {
            format!(
                "{name} would have the same id, `{}`, as {}",
                listed.id, listed.name
            )
        };
        let hint = if listed.kind == kind && !human {
            "choose another name, or add --force to replace their charter"
        } else {
            "choose another name"
        };
        return Err(Error::new(message).hint(hint));
    }
    let record = registry.get(&name);
    // One who returns keeps the spelling that they had.
    let name = record.map_or(name, |record| record.name.clone());
    let recorded = record.map(|record| &*record.id);
    let existing = earlier_folder(team, &id)?.or(recorded
        .map(|id| earlier_folder(team, id))
        .transpose()?
        .flatten());
    let existing = existing.filter(|folder| roster.get(folder).is_none());
    let id = existing
        .as_deref()
        .and_then(MemberId::from_name)
        .unwrap_or(id);
    Ok(Member {
        folder: existing.unwrap_or_else(|| id.to_string()),
        id,
        name,
        role: String::new(),
        kind,
        on_duty: true,
        source: 0..0,
    })
}

/// Returns the name that the folder for `id` has, or had before its member retired.
pub(super) fn earlier_folder(team: &Team, id: &str) -> Result<Option<String>> {
    let mut present = team.member_folders()?;
    present.retain(|folder| name_key(folder) == name_key(id));
    let has_charter = |folder: &&String| {
        team.files
            .exists(&team.path(&format!("agents/{folder}/charter.md")))
    };
    let chartered = present.iter().find(has_charter).cloned();
    Ok(chartered
        .or(alumni::former_folder(team, id)?)
        .or(present.pop()))
}

fn is_same_role(left: &str, right: &str) -> bool {
    let key =
        |title: &str| roles::find(title).map_or_else(|| name_key(title), |role| role.id.to_owned());
    key(left) == key(right)
}

fn role_rule(title: &str, built_in: Option<&Role>) -> Rule {
    const TITLE_WORDS: &[&str] = &[
        "engineer",
        "developer",
        "dev",
        "specialist",
        "expert",
        "senior",
        "and",
        "of",
    ];
    let own_words = || {
        let words = title.split(|c: char| c.is_whitespace() || ",/&()".contains(c));
        words
            .filter(|word| !word.is_empty() && !crate::text::has_word(word, TITLE_WORDS))
            .collect()
    };
    let keywords: Vec<&str> = built_in.map_or_else(own_words, |role| role.keywords.clone());
    Rule {
        work: built_in.map_or(title, |role| role.work).to_owned(),
        examples: keywords.join(", "),
        ..Rule::default()
    }
}

pub fn check_paths(paths: &[String]) -> Result<Vec<String>> {
    let check = |path: &str| {
        let path = path.trim().replace('\\', "/");
        let fits_a_cell =
            !path.is_empty() && !path.contains(|c: char| c.is_control() || c == '`' || c == '|');
        if fits_a_cell && globset::Glob::new(&path).is_ok() {
            Ok(path)
        } else {
            Err(Error::new(format!("{path:?} is not a path pattern"))
                .hint("write it as in .gitignore, such as `src/api/**`"))
        }
    };
    paths
        .iter()
        .flat_map(|list| items(list))
        .map(check)
        .collect()
}
