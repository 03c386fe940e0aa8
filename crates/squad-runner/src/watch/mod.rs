//! `squad watch`: the board, round after round.
//!
//! One thread holds the rounds and keeps the books. Each run has a thread of its own, so a slow
//! one holds up nothing but its place.

mod books;
mod breaker;
mod cards;
mod dispatch;
mod machine;
mod memo;
mod report;
mod round;
mod settings;
mod settle;
mod start;
mod task;
mod upkeep;
mod ways;

pub use report::{Counts, Entry, Health, Process, Report, What, clock, health, report};
pub use settings::{Level, STEPS, Settings};

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, mpsc};
use std::thread::Scope;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value};
use squad_core::{Env, Error, Result, Team};
use squad_net::tracker::{self, Connect, Tracker};
use squad_os::{Durability, interrupt};

use crate::issues::Board;
use crate::{Listener, Notice, Request, chores};
use books::Keeper;
use breaker::Samples;
use memo::Memo;
use task::{Done, Task};

const STOP_FILE: &str = "ralph-stop";
const POLL: Duration = Duration::from_millis(200);

/// What the command line asks.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    /// The agent, limits and checks of every run.
    pub request: Request,
    pub executes: bool,
    pub merges: bool,
    /// One round that only tells what it would do.
    pub dry_run: bool,
    /// Over the keys of `watch` in `config.json`.
    pub flags: Map<String, Value>,
    /// Which of [`STEPS`] are turned on or off.
    pub steps: BTreeMap<&'static str, bool>,
}

/// The last line of `--json`.
#[derive(Debug, Default, Serialize)]
pub struct Ending {
    pub reason: String,
    pub rounds: usize,
    /// How often each thing happened.
    pub totals: BTreeMap<What, usize>,
    /// Whether the last round could not be held.
    pub is_failing: bool,
}

struct Watcher<'a> {
    watch: &'a Watch,
    env: &'a Env,
    listener: &'a dyn Listener,
    keeper: &'a Keeper,
    /// As the newest round read them.
    team: Team,
    settings: Settings,
    tracker: Arc<dyn Tracker>,
    started: Instant,
    ending: Ending,
    /// What could start, the most urgent first.
    queue: VecDeque<Task>,
    working: Vec<Task>,
    open_pulls: usize,
    memo: Memo,
    samples: Samples,
    failed_rounds: u32,
    /// The board's labels when they were last put on the tracker.
    labels: Vec<String>,
    /// The round in which each warning last held.
    warned: HashMap<String, usize>,
    counts: Option<Counts>,
}

impl Watch {
    /// Holds rounds until a limit, a stop file or a signal ends them, and lets started work end.
    pub fn run(&self, team: Team, env: &Env, listener: &dyn Listener) -> Result<Ending> {
        crate::spec::refuse_inside_run(env)?;
        let settings = Settings::of(&team, self)?;
        let keeper = match self.dry_run {
            true => Keeper::read(&team)?,
            false => Keeper::take(&team)?,
        };
        let mut watcher = Watcher {
            tracker: connect(&team, settings.auth_user.clone())?,
            watch: self,
            keeper: &keeper,
            started: Instant::now(),
            ending: Ending::default(),
            queue: VecDeque::new(),
            working: Vec::new(),
            open_pulls: 0,
            memo: Memo::default(),
            samples: Samples::default(),
            failed_rounds: 0,
            labels: Vec::new(),
            warned: HashMap::new(),
            counts: None,
            env,
            listener,
            team,
            settings,
        };
        let sentinel = watcher.start()?;
        watcher.ending.reason = std::thread::scope(|scope| watcher.hold_rounds(scope, &sentinel));
        keeper.open().process = None;
        keeper.save()?;
        Ok(watcher.ending)
    }
}

/// Returns the team's tracker, signed in as `user` if one is given.
pub fn connect(team: &Team, user: Option<String>) -> Result<Arc<dyn Tracker>> {
    let options = Connect {
        user,
        ..Connect::default()
    };
    Ok(tracker::connect(team, &options)?.into())
}

impl<'a> Watcher<'a> {
    /// Returns why they ended.
    fn hold_rounds<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        sentinel: &start::Sentinel,
    ) -> String
    where
        'a: 'scope,
    {
        let (sender, receiver) = mpsc::channel::<Done>();
        let (mut next, mut stop, mut last) = (Instant::now(), None, None);
        loop {
            stop = stop.or_else(|| self.reason_to_stop(sentinel));
            if stop.is_none() && last.is_none() && Instant::now() >= next {
                self.round();
                next = Instant::now() + self.settings.interval.0;
                last = self.reason_for_no_more(next);
            }
            while let Some(task) = stop.is_none().then(|| self.next_task()).flatten() {
                let (worker, sender) = (self.worker(task), sender.clone());
                // The receiver outlives every worker.
                scope.spawn(move || sender.send(worker.work()).ok());
            }
            self.save();
            let reason = stop.as_ref().or(last.as_ref());
            if let Some(reason) = reason.filter(|_| self.working.is_empty()) {
                return reason.clone();
            }
            let wait = match reason {
                Some(_) => POLL,
                None => next.saturating_duration_since(Instant::now()).min(POLL),
            };
            if let Ok(done) = receiver.recv_timeout(wait) {
                self.settle(done);
            }
        }
    }

    fn reason_to_stop(&self, sentinel: &start::Sentinel) -> Option<String> {
        let file = self.team.path(STOP_FILE);
        let most = self
            .settings
            .max_duration
            .filter(|_| self.ending.rounds > 0);
        let reason = if interrupt::requested() {
            return Some("it was interrupted".to_owned());
        } else if file.exists() {
            format!("{} was created", self.team.display(&file))
        } else if sentinel.is_gone() {
            "its sentinel file was deleted".to_owned()
        } else if most.is_some_and(|most| self.started.elapsed() >= most.0) {
            "--max-duration was reached".to_owned()
        } else {
            return None;
        };
        if !self.working.is_empty() {
            self.note(format!("Stopping once the started runs end: {reason}."));
        }
        Some(reason)
    }

    fn reason_for_no_more(&self, next: Instant) -> Option<String> {
        let (rounds, duration) = (self.settings.max_rounds, self.settings.max_duration);
        let reason = if self.watch.dry_run {
            "it was a dry run, and nothing was changed"
        } else if rounds.is_some_and(|most| self.ending.rounds >= most.get()) {
            "--max-rounds was reached"
        } else if duration.is_some_and(|most| next >= self.started + most.0) {
            "the next round would start after --max-duration"
        } else {
            return None;
        };
        Some(reason.to_owned())
    }

    fn round(&mut self) {
        self.ending.rounds += 1;
        let round = self.ending.rounds;
        self.warned.retain(|_, held| *held + 1 >= round);
        self.queue.clear();
        if !self.watch.dry_run {
            let now = Timestamp::now().to_string();
            let beat =
                squad_os::write_atomic(&self.keeper.pulse(), now.as_bytes(), Durability::Lazy);
            self.attempt("the books", beat.map_err(Error::from));
        }
        if let Some(why) = self.pause() {
            return self.warn(why);
        }
        if self.settings.has("self-pull") && !self.watch.dry_run {
            self.chore("self-pull", chores::self_pull(&self.team));
        }
        match self.read_team().and_then(|()| self.scan()) {
            Ok(counts) => {
                (self.failed_rounds, self.ending.is_failing) = (0, false);
                let is_news = self.counts.as_ref() != Some(&counts);
                self.counts = Some(counts.clone());
                self.listener.notice(&Notice::Board {
                    round,
                    is_news,
                    counts,
                });
                self.keep_house();
            }
            Err(error) => self.recover(&error),
        }
        self.mind_quota();
    }

    /// The user steers a running watcher by editing the team.
    fn read_team(&mut self) -> Result<()> {
        let team = Team::find(self.env)?;
        self.settings = Settings::of(&team, self.watch)?;
        self.team = team;
        Ok(())
    }

    /// Returns why nothing is to start now.
    fn pause(&self) -> Option<String> {
        if let Some(end) = self
            .settings
            .paused_until(jiff::ZonedDateTime::now().time())
        {
            return Some(format!(
                "paused for the night, until {}",
                end.strftime("%H:%M")
            ));
        }
        let until = self.keeper.open().breaker.until;
        (until > Timestamp::now())
            .then(|| format!("paused until {}, to spare the tracker", clock(until)))
    }

    fn mind_quota(&mut self) {
        let (quota, now) = (self.tracker.quota(), Timestamp::now());
        let ends = quota.is_some_and(|quota| self.samples.foresee_end(quota, now));
        if ends || breaker::is_red(quota) {
            self.keeper.open().breaker.trip(now);
            let until = clock(self.keeper.open().breaker.until);
            let words = format!("the tracker's quota is nearly used up; no round before {until}");
            return self.record("watcher", What::Paused, words);
        }
        if self.failed_rounds == 0 {
            self.keeper.open().breaker.pass();
        }
        if breaker::is_below(quota, 20) {
            self.warn("under a fifth of the tracker's quota is left".to_owned());
        }
    }

    /// Each failed round in a row tries a stronger remedy.
    fn recover(&mut self, error: &Error) {
        (self.failed_rounds, self.ending.is_failing) = (self.failed_rounds + 1, true);
        self.queue.clear();
        let (remedy, outcome) = match self.failed_rounds {
            1 => {
                self.keeper.open().breaker = Default::default();
                ("Resetting the breaker", Ok(()))
            }
            2 => ("Signing in again", self.sign_in_again()),
            3 => ("Fetching the base branch", self.fetch_base()),
            _ => {
                self.keeper.open().breaker.until = Timestamp::now() + breaker::LONGEST_PAUSE;
                self.tell_of_outage(error);
                ("Pausing for 30 minutes", self.sign_in_again())
            }
        };
        let words = format!("{}. {remedy}.", error.in_one_line().trim_end_matches('.'));
        self.record(
            &format!("round:{}", self.ending.rounds),
            What::Failed,
            words,
        );
        self.attempt(remedy, outcome);
    }

    fn sign_in_again(&mut self) -> Result<()> {
        let tracker = connect(&self.team, self.settings.auth_user.clone())?;
        tracker.check_access()?;
        let before = self
            .keeper
            .open()
            .process
            .as_ref()
            .map(|it| it.user.clone());
        match (before, tracker.me()?) {
            (Some(before), now) if before != now => {
                return Err(Error::new(format!("the login is now {now}, not {before}"))
                    .hint(format!("sign in as {before} again, or restart the watcher")));
            }
            _ => self.tracker = tracker,
        }
        Ok(())
    }

    /// The user's checkout moves only with `--self-pull`, which every round does.
    fn fetch_base(&self) -> Result<()> {
        let board = Board::open(&self.team, self.env, &*self.tracker)?;
        board.fetch(&board.base_branch()?).map(drop)
    }

    fn save(&mut self) {
        let saved = self.keeper.save();
        self.attempt("the books", saved);
    }

    fn record(&mut self, subject: &str, what: What, text: String) {
        let entry = Entry {
            at: Timestamp::now(),
            subject: subject.to_owned(),
            what,
            text,
        };
        *self.ending.totals.entry(what).or_default() += 1;
        self.listener.notice(&Notice::Entry(entry.clone()));
        // Every restart finds these again.
        if what != What::Skipped {
            self.keeper.open().entries.push(entry);
        }
    }

    fn note(&self, text: String) {
        self.listener.notice(&Notice::Note { text });
    }

    /// Warns once of what holds round after round.
    fn warn(&mut self, text: String) {
        if self
            .warned
            .insert(text.clone(), self.ending.rounds)
            .is_none()
        {
            self.listener.notice(&Notice::Warning { text });
        }
    }

    /// What fails on the side is no reason to leave the rest undone.
    fn attempt<T>(&mut self, what: &str, outcome: Result<T>) -> Option<T> {
        let warn = |error: Error| self.warn(format!("{what}: {}", error.in_one_line()));
        outcome.map_err(warn).ok()
    }

    fn chore(&mut self, name: &str, outcome: Result<Option<String>>) {
        if let Some(Some(text)) = self.attempt(name, outcome)
            && self
                .warned
                .insert(text.clone(), self.ending.rounds)
                .is_none()
        {
            self.note(text);
        }
    }
}
