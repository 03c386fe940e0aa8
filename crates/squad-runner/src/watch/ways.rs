//! The other ways to work an issue: as research, or in waves.

use squad_core::{Error, Result, text};
use squad_net::tracker::Issue;

use super::Settings;
use super::settings::DispatchMode;

const READS: [&str; 11] = [
    "research",
    "review",
    "analyze",
    "investigate",
    "audit",
    "check",
    "scan",
    "assess",
    "evaluate",
    "document",
    "report",
];
const WRITES: [&str; 10] = [
    "fix",
    "implement",
    "create",
    "build",
    "refactor",
    "add",
    "update",
    "migrate",
    "deploy",
    "feature",
];
/// Each wave is a run, and together they count as one against the daily cap.
const MOST_WAVES: usize = 8;
const DEPENDS: &str = "(depends_on:";

/// Returns the file for the findings, if the issue is to be answered and not built.
pub(super) fn report_of(settings: &Settings, issue: &Issue) -> Option<String> {
    let implied = settings
        .has("fleet-dispatch")
        .then_some(DispatchMode::Hybrid);
    let is_research = match settings.dispatch_mode.or(implied)? {
        DispatchMode::Task => false,
        DispatchMode::Fleet => true,
        DispatchMode::Hybrid => {
            text::has_word(&issue.title, &READS) && !text::has_word(&issue.title, &WRITES)
        }
    };
    is_research.then(|| format!("reports/issue-{}.md", text::slug(&issue.id, 40)))
}

pub(super) fn research(file: &str) -> String {
    format!(
        "This is research: write your findings, with their evidence, to `{file}`, and change no other file."
    )
}

/// Returns the instruction for each wave of a checklist, or none if it has no order.
///
/// Entries are named by their place, so that the issue's own words stay inside their fence.
pub(super) fn waves(body: &str) -> Result<Vec<String>> {
    let entries = body.lines().filter_map(|line| {
        let (mark, words) = line
            .trim()
            .strip_prefix(['-', '*'])?
            .trim_start()
            .split_at_checked(3)?;
        ["[ ]", "[x]", "[X]"]
            .contains(&mark)
            .then_some((mark == "[ ]", words))
    });
    let (mut waiting, mut done) = (Vec::new(), Vec::new());
    for (place, (is_open, words)) in entries.enumerate() {
        let list = words
            .split_once(DEPENDS)
            .and_then(|it| it.1.split(')').next());
        let needs = list
            .unwrap_or_default()
            .split([',', ' '])
            .filter(|it| !it.is_empty());
        match is_open {
            true => waiting.push((format!("task-{place}"), Vec::from_iter(needs))),
            false => done.push(format!("task-{place}")),
        }
    }
    let mut waves = Vec::new();
    while !waiting.is_empty() {
        let is_ready = |needs: &[&str]| needs.iter().all(|need| done.iter().any(|it| it == need));
        let ready: Vec<_> = waiting
            .extract_if(.., |it| is_ready(&it.1))
            .map(|it| it.0)
            .collect();
        if ready.is_empty() || waves.len() == MOST_WAVES {
            return Err(Error::new(format!(
                "the checklist's `depends_on` has a circle, an unknown task or over {MOST_WAVES} waves"
            ))
            .hint("correct the issue; its entries are task-0, task-1 and so on"));
        }
        waves.push(format!(
            "The entries of its checklist are task-0, task-1 and so on. This run is for {} alone: the earlier waves are done, and the later ones follow.",
            ready.join(", ")
        ));
        done.extend(ready);
    }
    Ok(if waves.len() > 1 { waves } else { Vec::new() })
}

#[cfg(test)]
mod tests {
    use super::waves;

    #[test]
    fn a_checklist_falls_into_waves() {
        let body = "- [x] a\r\n- [ ] b (depends_on: task-2, task-0)\r\n* [ ] c\r\n- [ ] d\r\n- é";
        let found = waves(body).unwrap();
        assert_eq!(found.len(), 2);
        assert!(
            found[0].contains("for task-2, task-3 alone") && found[1].contains("for task-1 alone")
        );
        assert!(waves("- [ ] a\n- [ ] b").unwrap().is_empty());
        assert!(waves("- [ ] a (depends_on: task-0)").is_err());
        assert!(waves("- [ ] a (depends_on: task-7)").is_err());
    }
}
