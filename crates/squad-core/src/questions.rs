//! Questions that wait for a person.
//!
//! A question is one new file and its answer another, so branches that ask or answer merge cleanly.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::lockout::{self, Lockout, Move, State};
use crate::memory::record::{Decision, Recorder};
use crate::memory::{Author, EntryId};
use crate::review::{self, Actor, Desk, Outcome, Request, Settings, USER, Verdict, words};
use crate::roster::Kind;
use crate::{Env, Error, Problem, Result, Team, json, text};

const FOLDER: &str = "governance/questions";
const STALE_AFTER_HOURS: f64 = 24.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    pub id: String,
    pub text: String,
    pub from: String,
    /// A human member's id, or `user`. Any person may answer.
    pub to: String,
    pub asked: Timestamp,
    /// The work that a verdict in the answer is about.
    pub subject: Option<String>,
    pub author: Option<String>,
    pub paths: Vec<String>,
    /// The run that waits for the answer, and applies its verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// Whether the question is a deadlock's. It has no file, and lasts as long as the deadlock.
    #[serde(skip_deserializing)]
    pub deadlock: bool,
    #[serde(skip_deserializing)]
    pub stale: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub question: Question,
    pub text: String,
    pub by: String,
    pub at: Timestamp,
    pub verdict: Option<Verdict>,
}

/// What came of an answer.
#[derive(Debug, Serialize)]
pub struct Answered {
    #[serde(flatten)]
    pub answer: Answer,
    pub review: Option<Outcome>,
    pub remarks: Vec<String>,
}

/// Returns the question that stands while `lockout` is deadlocked.
pub fn of_deadlock(lockout: &Lockout) -> Question {
    let Lockout { subject, .. } = lockout;
    let digest =
        xxhash_rust::xxh3::xxh3_64(format!("{subject}\n{}", lockout.updated_at).as_bytes());
    Question {
        id: format!("{:08x}", digest >> 32),
        text: format!(
            "{} rejected {subject} and nobody is eligible to revise it (locked out: {}). Hire someone, override a lockout, or approve the work as it is? The reason: {}",
            lockout.reviewer,
            lockout.locked().join(", "),
            lockout.reason,
        ),
        from: lockout.reviewer.clone(),
        to: USER.to_owned(),
        asked: lockout.updated_at.parse().unwrap_or_default(),
        subject: Some(subject.clone()),
        deadlock: true,
        ..Question::default()
    }
}

/// Returns the unanswered questions, oldest first, and the files that could not be read.
pub fn open(team: &Team, lockouts: &[Lockout]) -> Result<(Vec<Question>, Vec<Problem>)> {
    let names = file_names(team)?;
    let answered: Vec<_> = names.iter().filter_map(|name| answered_id(name)).collect();
    let deadlocks = lockouts.iter().filter(|it| it.state == State::Deadlocked);
    let mut questions: Vec<_> = deadlocks.map(of_deadlock).collect();
    questions.retain(|question| !answered.contains(&&*question.id));
    let mut problems = Vec::new();
    for name in names.iter().filter(|name| answered_id(name).is_none()) {
        let id = name.trim_end_matches(".json").to_owned();
        if !answered.contains(&&*id) {
            let question = read(team, name, &mut problems);
            questions.extend(question.map(|question| Question { id, ..question }));
        }
    }
    let patience = Settings::of(team)?.stale_after_hours;
    for question in &mut questions {
        let hours = Timestamp::now()
            .duration_since(question.asked)
            .as_secs_f64()
            / 3600.0;
        question.stale = hours >= patience.unwrap_or(STALE_AFTER_HOURS);
    }
    questions.sort_by_key(|question| question.asked);
    Ok((questions, problems))
}

/// Returns every answer, oldest first, and the files that could not be read.
pub fn answers(team: &Team) -> Result<(Vec<Answer>, Vec<Problem>)> {
    let (names, mut problems) = (file_names(team)?, Vec::new());
    let names = names.iter().filter(|name| answered_id(name).is_some());
    let mut answers: Vec<Answer> = names
        .filter_map(|it| read(team, it, &mut problems))
        .collect();
    answers.sort_by_key(|answer| answer.at);
    Ok((answers, problems))
}

/// Stages `question`, whose text, names and paths are as typed. One that waits already is reused.
pub fn ask(team: &mut Team, actor: &Actor, typed: Question) -> Result<(Question, Vec<String>)> {
    let (roster, mut remarks) = (team.roster()?, Vec::new());
    let to = match typed.to.as_str() {
        "" | USER => USER.to_owned(),
        name => {
            let member = roster.find(name)?;
            if member.kind != Kind::Human {
                return Err(Error::new(format!("{} is not a person", member.name))
                    .hint("ask the user, or someone added with `squad cast --human`"));
            }
            member.id.to_string()
        }
    };
    let author = typed.author.map(|name| roster.find(&name)).transpose()?;
    let question = Question {
        id: EntryId::random().to_string(),
        text: words("question", &typed.text, &mut remarks)?,
        from: actor.id.clone(),
        to,
        asked: Timestamp::now(),
        subject: typed
            .subject
            .as_deref()
            .map(review::subject_of)
            .transpose()?,
        author: author.map(|member| member.id.to_string()),
        paths: lockout::scope::parse(team.root(), &typed.paths)?,
        run: typed.run,
        ..Question::default()
    };
    let gist = |it: &Question| {
        (
            it.text.clone(),
            it.to.clone(),
            it.subject.clone(),
            it.author.clone(),
        )
    };
    let mut waiting = open(team, &[])?.0.into_iter();
    if let Some(same) = waiting.find(|other| gist(other) == gist(&question)) {
        remarks.push("This question was already waiting.".to_owned());
        return Ok((same, remarks));
    }
    let mut file = serde_json::to_value(&question)?;
    if let Some(file) = file.as_object_mut() {
        file.retain(|key, _| !matches!(&**key, "stale" | "deadlock"));
    }
    team.write_text(
        &format!("{FOLDER}/{}.json", question.id),
        &json::pretty(&file)?,
    )?;
    Ok((question, remarks))
}

/// Removes a question that no longer needs an answer. One that has an answer stays with it.
pub fn withdraw(team: &Team, id: &str) -> Result<()> {
    if !file_names(team)?
        .iter()
        .any(|it| answered_id(it) == Some(id))
    {
        let path = team
            .files
            .resolve(&team.path(&format!("{FOLDER}/{id}.json")))?;
        squad_os::if_present(squad_os::fs::remove_file(path))?;
    }
    Ok(())
}

/// A person's reply to a question.
pub struct Reply<'a> {
    pub id: &'a str,
    pub text: &'a str,
    /// Approve or reject.
    pub verdict: Option<Verdict>,
    pub dry_run: bool,
}

/// Records an answer, its verdict as that person's review, and a decision that briefs will find.
pub fn answer(team: &Team, env: &Env, actor: Actor, reply: &Reply) -> Result<Answered> {
    if !actor.is_person {
        return Err(Error::new("only a person answers a question")
            .hint("go on with other work; `squad ask --list` shows the answer when it comes"));
    }
    let question = find(team, reply.id)?;
    let mut remarks = Vec::new();
    let answer = Answer {
        text: words("answer", reply.text, &mut remarks)?,
        by: actor.id.clone(),
        at: Timestamp::now(),
        verdict: reply.verdict,
        question,
    };
    let (question, roster) = (&answer.question, &team.roster()?);
    let recorder = Recorder {
        team,
        roster,
        author: Author::of_command(team, roster, env, Some(&actor.id))?,
    };
    let verdict = reply
        .verdict
        .map(|it| format!(" ({it})"))
        .unwrap_or_default();
    let decision = recorder.decide(&Decision {
        summary: format!("Answer{verdict}: {}", answer.text),
        body: format!("{} asked: {}", question.from, question.text),
        ..Decision::default()
    })?;
    let judge = |verdict| {
        judge(
            Desk::open(team, env, actor, reply.dry_run)?,
            &answer,
            verdict,
        )
    };
    let own_verdict = reply.verdict.filter(|_| question.run.is_none());
    let review = own_verdict.map(judge).transpose()?;
    if let Some(run) = &question.run {
        remarks.push(format!("The run goes on with `squad runs resume {run}`."));
    }
    if question.deadlock && review.is_none() {
        let remark = "The deadlock stands until you hire someone, assign a person or override.";
        remarks.push(remark.to_owned());
    }
    if !reply.dry_run {
        let (mut team, unique) = (team.clone(), EntryId::random());
        let key = format!("{FOLDER}/{}.answer-{unique}.json", question.id);
        team.write_text(&key, &json::pretty(&answer)?)?;
        team.apply()?;
        recorder.save(&decision)?;
    }
    Ok(Answered {
        answer,
        review,
        remarks,
    })
}

fn judge(desk: Desk, answer: &Answer, verdict: Verdict) -> Result<Outcome> {
    let (question, reason) = (&answer.question, answer.text.clone());
    match (&question.subject, &question.author) {
        (Some(subject), _) if question.deadlock && verdict == Verdict::Approve => {
            let by = answer.by.clone();
            desk.transition(subject, Move::Accept { by, reason })
        }
        (None, None) => Err(
            Error::new("the question names no work to give a verdict on")
                .hint("answer without one, and use `squad review`"),
        ),
        (subject, author) => desk.review(&Request {
            verdict,
            subject: subject.clone(),
            author: author.clone(),
            reason,
            paths: question.paths.clone(),
        }),
    }
}

fn find(team: &Team, typed: &str) -> Result<Question> {
    let (questions, problems) = open(team, &lockout::open(team)?)?;
    let id = typed.trim().to_lowercase();
    let found = questions.into_iter().find(|question| question.id == id);
    found.ok_or_else(|| match problems.iter().find(|it| it.file.contains(&id)) {
        Some(problem) => Error::new(&problem.message).hint("correct the file and try again"),
        None => Error::new(format!(
            "no open question has the id `{}`",
            text::one_line(&id)
        ))
        .hint("`squad ask --list` shows the questions and their answers"),
    })
}

fn file_names(team: &Team) -> Result<Vec<String>> {
    let names = team.files.list(&team.path(FOLDER))?.into_iter();
    let names = names.map(|listed| listed.name);
    Ok(names
        .filter(|name| name.ends_with(".json") && !name.starts_with('.'))
        .collect())
}

fn answered_id(name: &str) -> Option<&str> {
    Some(name.split_once(".answer-")?.0)
}

fn read<T: serde::de::DeserializeOwned>(
    team: &Team,
    name: &str,
    problems: &mut Vec<Problem>,
) -> Option<T> {
    let key = format!("{FOLDER}/{name}");
    let parsed = team
        .text(&key)
        .and_then(|text| json::parse(&key, &text.unwrap_or_default()));
    let report = |error: Error| problems.push(Problem::new(&key, 1, error.message));
    parsed.map_err(report).ok()
}

impl fmt::Display for Question {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, from, to, .. } = self;
        let (asked, stale) = (self.asked, if self.stale { ", stale" } else { "" });
        let line = format!(
            "Question {id} from {from} to {to} ({}{stale}): {}",
            asked.strftime("%Y-%m-%d %H:%M UTC"),
            self.text
        );
        formatter.write_str(&text::one_line(&line))
    }
}
