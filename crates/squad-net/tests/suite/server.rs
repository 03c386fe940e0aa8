//! What people do on a tracker, be it a fake or a real one.

use squad_testkit::TestRepo;
use squad_testkit::trackers::Fake;

pub trait Server {
    fn file(&self, by: &str, title: &str, body: &str, labels: &[&str]) -> u64;
    fn label(&self, by: &str, number: u64, name: &str);
    fn unlabel(&self, by: &str, number: u64, name: &str);
    fn retitle(&self, by: &str, number: u64, title: &str);
    fn rewrite(&self, by: &str, number: u64, body: &str);
    fn comment(&self, by: &str, number: u64, body: &str);
    fn review(&self, by: &str, number: u64, approves: bool, body: &str);
    fn check(&self, commit: &str, name: &str, passed: Option<bool>, output: &str);
    fn comment_on_line(&self, by: &str, number: u64, body: &str, file: &str);
    fn push(&self, repo: &TestRepo, branch: &str);
    fn resolve(&self, branch: &str) -> Option<String>;
    fn count_issues(&self) -> usize;
}

impl Server for Fake {
    fn file(&self, by: &str, title: &str, body: &str, labels: &[&str]) -> u64 {
        self.world().file(by, title, body, labels)
    }

    fn label(&self, by: &str, number: u64, name: &str) {
        self.world().label(by, number, name);
    }

    fn unlabel(&self, by: &str, number: u64, name: &str) {
        self.world().unlabel(by, number, name);
    }

    fn retitle(&self, by: &str, number: u64, title: &str) {
        self.world().retitle(by, number, title);
    }

    fn rewrite(&self, by: &str, number: u64, body: &str) {
        self.world().rewrite(by, number, body);
    }

    fn comment(&self, by: &str, number: u64, body: &str) {
        self.world().comment(by, number, body);
    }

    fn review(&self, by: &str, number: u64, approves: bool, body: &str) {
        self.world().review(by, number, approves, body);
    }

    fn check(&self, commit: &str, name: &str, passed: Option<bool>, output: &str) {
        self.world().check(commit, name, passed, output);
    }

    fn comment_on_line(&self, by: &str, number: u64, body: &str, file: &str) {
        self.world().comment(by, number, body).place = Some((file.to_owned(), 1));
    }

    fn push(&self, repo: &TestRepo, branch: &str) {
        repo.git(["push", "-q", "origin", &format!("HEAD:refs/heads/{branch}")]);
    }

    fn resolve(&self, branch: &str) -> Option<String> {
        self.world().resolve(branch)
    }

    fn count_issues(&self) -> usize {
        self.world().issues.len()
    }
}
