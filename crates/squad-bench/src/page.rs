//! How soon the dashboard can be used on the largest real team.

use std::path::Path;

use squad_testkit::Serving;
use squad_testkit::browser::Browser;

use crate::teams::Size;

pub const NAME: &str = "dashboard";

const MOST_MS: f64 = 300.0;

pub fn run(squad: &Path, runs: usize) -> bool {
    let Some(repo) = Size::Largest.build() else {
        return true;
    };
    let browser = Browser::open("about:blank");
    println!(
        "\n| `{NAME}`, largest real team | From navigation to usable | Target | |\n|---|--:|---|---|"
    );
    let rows = [("team", false), ("team", true), ("memory", false)];
    let met = rows.map(|(view, is_cold)| {
        let once = |_| {
            if is_cold {
                std::fs::remove_dir_all(repo.path(".squad/.cache")).unwrap();
            }
            let server = Serving::start(repo.command(squad).args(["dashboard", "--port", "0"]));
            browser.go(&format!("{}#{view}", server.url));
            let usable = "document.querySelector('main li') && performance.getEntriesByName('usable')[0]?.startTime";
            browser.until(|| browser.evaluate(usable).as_f64().ok_or("no content".to_owned()))
        };
        let mut times: Vec<_> = (0..=runs).map(once).skip(1).collect();
        times.sort_by(f64::total_cmp);
        let (median, cache) = (times[times.len() / 2], if is_cold { ", no cache" } else { "" });
        let verdict = if median <= MOST_MS { "met" } else { "MISSED" };
        println!("| {view}{cache} | {median:.0} ms | {MOST_MS} ms | {verdict} |");
        median <= MOST_MS
    });
    met.into_iter().all(|is_met| is_met)
}
