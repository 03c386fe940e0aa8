//! A team that is connected to a fake tracker.

use squad_core::{Env, Team};
use squad_net::tracker::{self, Connect, Forge, NewPull, Pull, Tracker};
use squad_testkit::TestRepo;
use squad_testkit::trackers::{Fake, Request};

pub use crate::server::Server;

/// Makes a test of each named function, which takes a [`Rig`], for each kind of tracker.
macro_rules! for_kinds {
    ([$($kind:ident),*] => $tests:tt) => {
        $(for_kinds!($kind => $tests);)*
    };
    ($kind:ident => [$($test:ident),* $(,)?]) => {
        mod $kind {
            $(#[test]
            fn $test() {
                super::$test(&crate::rig::Rig::new(stringify!($kind)));
            })*
        }
    };
}
pub(crate) use for_kinds;

pub struct Rig<S = Fake> {
    pub fake: S,
    pub repo: TestRepo,
    pub tracker: Box<dyn Tracker>,
}

pub fn team(repo: &TestRepo) -> Team {
    Team::find(&Env::at(&repo.root)).unwrap()
}

pub fn repo() -> TestRepo {
    TestRepo::with_team(&[("Mira", "Lead")])
}

/// Returns options with these variables and no others, so no real token or CLI is found.
pub fn with_variables(variables: &[(&str, &str)]) -> Connect {
    let variables = variables
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()));
    Connect {
        variables: Some(variables.collect()),
        ..Connect::default()
    }
}

/// Returns the message and the hint of what must be an error.
#[track_caller]
pub fn failure<T>(result: squad_core::Result<T>) -> String {
    result.err().expect("it fails").in_one_line()
}

pub fn any(_: &Request) -> bool {
    true
}

/// Returns whether a request is the write that carries `words`.
pub fn carries(words: &'static str) -> impl Fn(&Request) -> bool {
    move |request| request.body.to_string().contains(words) && !request.path().ends_with("wiql")
}

impl Rig {
    pub fn new(kind: &str) -> Self {
        let (fake, repo) = (Fake::start(kind), repo());
        repo.commit_all("Start");
        fake.connect(&repo);
        repo.commit_all("Connect");
        let options = Connect {
            variables: Some(fake.variables()),
            ..Connect::default()
        };
        let tracker = tracker::connect(&team(&repo), &options).unwrap();
        Self {
            fake,
            repo,
            tracker,
        }
    }
}

impl<S: Server> Rig<S> {
    pub fn forge(&self) -> &dyn Forge {
        self.tracker.forge().unwrap()
    }

    /// Files an issue, and returns its number and its id.
    pub fn file(&self, by: &str, title: &str, labels: &[&str]) -> (u64, String) {
        let number = self.fake.file(by, title, "The text.", labels);
        let issues = self.tracker.issues(&[]).unwrap();
        (
            number,
            issues.into_iter().find(|it| it.title == title).unwrap().id,
        )
    }

    /// Pushes one more commit to `branch`, and returns it.
    pub fn push(&self, branch: &str, file: &str, text: &str) -> String {
        let start = self.fake.resolve(branch).unwrap_or("main".to_owned());
        self.repo.git(["checkout", "-q", "--detach", &start]);
        self.repo.write(file, text);
        self.repo.commit_all(text);
        self.fake.push(&self.repo, branch);
        self.fake.resolve(branch).unwrap()
    }

    pub fn open_pull(&self, branch: &str, closes: Option<&str>) -> Pull {
        self.push(branch, "work.txt", branch);
        self.forge().open_pull(&new_pull(branch, closes)).unwrap()
    }
}

pub fn new_pull(branch: &str, closes: Option<&str>) -> NewPull {
    NewPull {
        title: "Mend the login".to_owned(),
        body: "By Mira.".to_owned(),
        branch: branch.to_owned(),
        base: "main".to_owned(),
        closes: closes.map(str::to_owned),
        marker: "work:mira".to_owned(),
    }
}
