//! Choosing the member for a task.

use std::collections::BTreeMap;

use ignore::gitignore::GitignoreBuilder;
use serde::Serialize;

use super::{Routing, Rule, inherited, words};
use crate::roster::{Kind, Member, MemberId, Roster};
use crate::text::name_key;
use crate::upstreams::Inherited;
use crate::{Error, Result, roles};

/// Only the start of a task is read: a pasted log says little about whose work it is.
const LONGEST_TASK: usize = 4000;

/// Who should take a task, and why.
#[derive(Clone, Debug, Serialize)]
pub struct Route {
    pub member: MemberId,
    /// The work type or path pattern that matched; `named` or `fallback` when no rule did.
    pub rule: String,
    pub confidence: Confidence,
    pub reason: String,
    /// The provenance of the source whose rule it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    High,
    Medium,
    Low,
}

impl Confidence {
    pub fn name(self) -> &'static str {
        match self {
            Self::High => "high",
            Self::Medium => "medium",
            Self::Low => "low",
        }
    }
}

impl Route {
    fn new(member: &Member, rule: &str, confidence: Confidence, reason: String) -> Self {
        Self {
            member: member.id.clone(),
            rule: rule.to_owned(),
            confidence,
            reason,
            upstream: None,
        }
    }
}

impl Routing {
    /// Returns the member that `task` names, else a path's owner, a rule's owner, or the lead.
    pub fn route(&self, task: &str, roster: &Roster) -> Result<Route> {
        if task.trim().is_empty() {
            return Err(Error::new("the task is empty")
                .hint("describe it: squad route \"fix the login form\""));
        }
        let task = &task[..task.floor_char_boundary(LONGEST_TASK)];
        let on_duty = |id: &MemberId| roster.get(id).filter(|member| member.on_duty);
        let by_rules = |rules: &[Rule]| {
            let owned = rules
                .iter()
                .filter_map(|rule| Some((rule, rule.owners.iter().find_map(on_duty)?)));
            let owned: Vec<_> = owned.collect();
            by_path(task, &owned).or_else(|| by_words(task, &owned))
        };
        let by_inherited_rules = || {
            let sources = Inherited::load(self.heir.as_ref()?).contents;
            sources.iter().find_map(|source| {
                let mut route = by_rules(&inherited::rules(source, roster))?;
                // The rule was written for other people and another repository.
                if route.confidence == Confidence::High {
                    route.confidence = Confidence::Medium;
                }
                route.reason += &format!(" in {}", source.provenance);
                route.upstream = Some(source.provenance.clone());
                Some(route)
            })
        };
        let fallback = || {
            let member = self
                .default
                .as_ref()
                .and_then(on_duty)
                .or_else(|| roster.lead())?;
            Some(Route::new(
                member,
                "fallback",
                Confidence::Low,
                "no rule matches".to_owned(),
            ))
        };
        by_name(task, roster)
            .or_else(|| by_rules(&self.rules))
            .or_else(by_inherited_rules)
            .or_else(fallback)
            .ok_or_else(|| Error::new("the team has nobody to take this").hint("cast a team with `squad init --auto`, or one member with `squad cast --role lead`"))
    }
}

fn by_name(task: &str, roster: &Roster) -> Option<Route> {
    let tokens: Vec<_> = task.split_whitespace().collect();
    let keys: Vec<_> = tokens
        .iter()
        .map(|token| name_key(token.trim_start_matches("squad:")))
        .collect();
    let mut found = Vec::new();
    for member in roster.on_duty().chain(&roster.unlisted) {
        let (name, id) = (name_key(&member.name), name_key(&member.id));
        for length in [1, member.name.split(' ').count()] {
            for (at, run) in keys.windows(length).enumerate() {
                let key = run.concat();
                if (key == name || key == id)
                    && let Some(confidence) =
                        addressed(member, &tokens[..at], &tokens[at..at + length])
                {
                    found.push((confidence, at, member));
                }
            }
        }
    }
    let (confidence, _, member) = found
        .into_iter()
        .min_by_key(|(confidence, at, _)| (*confidence != Confidence::High, *at))?;
    Some(Route::new(
        member,
        "named",
        confidence,
        format!("the task names {}", member.name),
    ))
}

/// Returns how surely `name`, after the words `before`, calls on `member`.
fn addressed(member: &Member, before: &[&str], name: &[&str]) -> Option<Confidence> {
    let (first, last) = (name.first()?, name.last()?);
    let follows = |words: &[&str]| {
        let previous = before
            .iter()
            .rev()
            .find(|word| !word.eq_ignore_ascii_case("the"));
        previous
            .is_some_and(|previous| words.iter().any(|word| previous.eq_ignore_ascii_case(word)))
    };
    let opens = before.is_empty() || (before.len() == 1 && follows(&["hey", "hi", "ok"]));
    if first.starts_with('@')
        || first.starts_with("squad:")
        || (opens && last.ends_with([',', ':']))
        || follows(&["ask", "tell"])
    {
        return Some(Confidence::High);
    }
    let is_as_written = name
        .join(" ")
        .trim_end_matches([',', '.', '?', '!', ':', ';'])
        == member.name;
    if is_as_written && follows(&["have", "let", "get"]) {
        return Some(Confidence::High);
    }
    // Lead, Data and Docs are everyday words; "from Mira" and "Mira's" speak of her, not to her.
    let is_everyday = roles::find(&member.name).is_some()
        || name_key(&member.role).contains(&name_key(&member.name));
    let is_called = opens || follows(&["to", "for"]);
    (is_as_written && is_called && !is_everyday && member.kind != Kind::Copilot)
        .then_some(Confidence::Medium)
}

fn by_path(task: &str, rules: &[(&Rule, &Member)]) -> Option<Route> {
    let patterns = || {
        rules.iter().flat_map(|(rule, member)| {
            rule.paths
                .iter()
                .map(move |pattern| (pattern.as_str(), *member))
        })
    };
    let paths: Vec<_> = task
        .split_whitespace()
        .filter_map(|token| {
            let path = token.trim_start_matches(['`', '"', '\'', '(', '[', '<']);
            let path = path
                .split(['`', '"', '\'', ')', ']', '>', ':', '#', ',', ';'])
                .next()?;
            let path = path.trim_end_matches(['.', '?', '!']).replace('\\', "/");
            let path = path.trim_start_matches("./").trim_start_matches('/');
            if path.starts_with("..") {
                return None;
            }
            let is_product = !path.contains('/')
                && path.starts_with(char::is_uppercase)
                && path.ends_with(".js");
            let is_named_file = || {
                path.starts_with(char::is_uppercase)
                    && patterns().any(|(pattern, _)| pattern.rsplit('/').next() == Some(path))
            };
            ((path.contains(['/', '.']) && !is_product) || is_named_file()).then(|| path.to_owned())
        })
        .collect();
    if paths.is_empty() {
        return None;
    }
    // A pattern that does not compile was reported when it was read.
    let matchers: Vec<_> = patterns()
        .filter_map(|(pattern, member)| {
            let line = pattern
                .strip_prefix("./")
                .map_or(pattern.to_owned(), |rest| format!("/{rest}"));
            let matcher = GitignoreBuilder::new(".")
                .add_line(None, &line)
                .ok()?
                .build()
                .ok()?;
            Some((matcher, pattern, member))
        })
        .collect();
    let depth = |pattern: &str| {
        pattern
            .split(['*', '?', '{'])
            .next()
            .map_or(0, |fixed| fixed.trim_matches('/').len())
    };
    let owned: Vec<_> = paths
        .iter()
        .filter_map(|path| {
            // The path may be a folder, which `src/**` does not match by itself.
            let inside = format!("{}/-", path.trim_end_matches('/'));
            let matching = matchers.iter().filter(|(matcher, ..)| {
                matcher
                    .matched_path_or_any_parents(&inside, false)
                    .is_ignore()
            });
            let (_, pattern, member) = matching.reduce(|best, next| {
                let is_kind_of_file =
                    depth(next.1) == 0 && !next.1.trim_matches(['*', '/']).is_empty();
                if is_kind_of_file || depth(next.1) >= depth(best.1) {
                    next
                } else {
                    best
                }
            })?;
            Some((path, *pattern, *member))
        })
        .collect();
    let share = |member: &Member| {
        owned
            .iter()
            .filter(|(.., owner)| owner.id == member.id)
            .count()
    };
    let (path, pattern, member) = owned
        .iter()
        .rev()
        .max_by_key(|(.., member)| share(member))?;
    let confidence = if share(member) == owned.len() {
        Confidence::High
    } else {
        Confidence::Medium
    };
    Some(Route::new(
        member,
        pattern,
        confidence,
        format!("{path} is under `{pattern}`"),
    ))
}

fn by_words(task: &str, rules: &[(&Rule, &Member)]) -> Option<Route> {
    let task = words::words(task);
    // The stock "Session logging" row describes the Scribe; it must not attract work on logging.
    let rules = rules.iter().filter(|(_, member)| &*member.id != "scribe");
    let weighed: Vec<_> = rules
        .map(|(rule, member)| {
            (
                *rule,
                *member,
                words::weigh(&task, &rule.work, &rule.examples),
            )
        })
        .collect();
    let mut claimants = BTreeMap::<&str, Vec<&MemberId>>::new();
    for (_, member, weights) in &weighed {
        for word in weights.keys() {
            let members = claimants.entry(word).or_default();
            if !members.contains(&&member.id) {
                members.push(&member.id);
            }
        }
    }
    let mut scores: Vec<_> = weighed
        .iter()
        .filter_map(|(rule, member, weights)| {
            // A word in several members' rules says less about each.
            let score: f32 = weights
                .iter()
                .map(|(word, weight)| weight / claimants[word].len() as f32)
                .sum();
            let (score, least) = if member.kind == Kind::Agent {
                (score, 0.0)
            } else {
                (score / 2.0, 0.9)
            };
            (score > least).then_some((score, *rule, *member))
        })
        .collect();
    scores.sort_by(|left, right| right.0.total_cmp(&left.0));
    let (score, rule, member) = *scores.first()?;
    let rival = scores
        .iter()
        .find(|(.., other)| other.id != member.id)
        .map_or(0.0, |(score, ..)| *score);
    let confidence = match score - rival {
        3.0.. => Confidence::High,
        1.0.. => Confidence::Medium,
        _ => Confidence::Low,
    };
    Some(Route::new(
        member,
        &rule.work,
        confidence,
        format!("the task matches `{}`", rule.work),
    ))
}
