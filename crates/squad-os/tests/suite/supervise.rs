use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use squad_os::supervise::{End, Limits, Stream, TAGS, Watcher, end_tagged, shell, supervise};

const AMPLE: Limits = Limits {
    timeout: Duration::from_secs(60),
    stall: None,
    max_output: 64 << 20,
};

/// Keeps the lines, and stops the program when it says `stop`.
#[derive(Default)]
struct Lines {
    out: Vec<String>,
    err: Vec<String>,
}

impl Watcher for Lines {
    fn line(&mut self, stream: Stream, line: &str) {
        match stream {
            Stream::Out => self.out.push(line.to_owned()),
            Stream::Err => self.err.push(line.to_owned()),
        }
    }

    fn should_stop(&mut self) -> bool {
        self.out.last().is_some_and(|line| line == "stop")
    }
}

fn run(script: &str, input: &str, limits: Limits) -> (End, Lines) {
    let mut lines = Lines::default();
    // All tests share the tag and run side by side, as the items of a plan do.
    let end = supervise(shell(script), input, "suite", &limits, &mut lines).unwrap();
    (end, lines)
}

fn code(end: End) -> Option<i32> {
    match end {
        End::Exited(status) => status.code(),
        _ => None,
    }
}

fn is_alive(id: &str) -> bool {
    assert!(id.parse::<u32>().is_ok(), "`{id}` is no process id");
    std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn input_lines_and_status_pass_through() {
    let script = r"cat; printf 'bad \377\r\n' >&2; printf last; exit 3";
    let (end, lines) = run(script, &"line\n".repeat(50_000), AMPLE);
    assert_eq!(code(end), Some(3));
    assert_eq!((lines.out.len(), &*lines.out[50_000]), (50_001, "last"));
    assert_eq!(lines.err, ["bad \u{fffd}"]);
    assert_eq!(
        code(run("true", &"unread".repeat(50_000), AMPLE).0),
        Some(0)
    );
}

#[test]
fn a_missing_program_is_named() {
    let command = Command::new("no-such-program");
    let error = supervise(command, "", "suite", &AMPLE, &mut Lines::default()).unwrap_err();
    assert!(error.to_string().contains("`no-such-program`"), "{error}");
}

#[test]
fn what_a_finished_program_left_running_is_ended() {
    for start in ["", "setsid", "env -i", "setsid env"] {
        for _ in 0..10 {
            let (end, lines) = run(&format!("{start} sleep 300 & echo $!"), "", AMPLE);
            assert_eq!(code(end), Some(0));
            assert!(!is_alive(&lines.out[0]), "{start}");
        }
    }
}

#[test]
fn a_descendant_with_no_tag_or_session_that_ignores_the_request_is_killed() {
    let script = r#"env -i setsid sh -c 'trap "" TERM; echo $$; echo stop; exec sleep 300' & wait"#;
    let (end, lines) = run(script, "", AMPLE);
    assert_eq!(end, End::Stopped);
    assert!(!is_alive(&lines.out[0]));
}

#[test]
fn a_program_may_clean_up_when_it_is_stopped() {
    let script = "trap 'echo tidied; exit' TERM; echo stop; while :; do :; done";
    assert_eq!(run(script, "", AMPLE).1.out, ["stop", "tidied"]);
}

#[test]
fn each_limit_ends_the_program() {
    let short = Duration::from_millis(200);
    let (mut timed, mut stalling, mut small) = (AMPLE, AMPLE, AMPLE);
    (timed.timeout, stalling.stall, small.max_output) = (short, Some(short), 1000);
    assert_eq!(run("exec >&- 2>&-; sleep 300", "", timed).0, End::TimedOut);
    assert_eq!(run("echo one; sleep 300", "", stalling).0, End::Stalled);
    let (end, lines) = run("yes", "", small);
    assert_eq!((end, lines.out.len()), (End::Flooded, 500));
    assert_eq!(run("head -c 1001 /dev/zero", "", small).0, End::Flooded);
    assert_eq!(code(run("head -c 1000 /dev/zero", "", small).0), Some(0));
}

#[test]
fn an_endless_line_comes_in_pieces() {
    let mut limits = AMPLE;
    limits.max_output = 10 << 20;
    let (end, lines) = run("cat /dev/zero", "", limits);
    assert_eq!((end, lines.out.len()), (End::Flooded, 2));
}

#[test]
fn only_processes_with_the_very_tag_are_ended() {
    let tag = format!("run {}", std::process::id());
    let tags_under = |tag: &str, outer: &str| {
        let (mut command, mut lines) = (shell(&format!("echo ${TAGS}")), Lines::default());
        command.env(TAGS, outer);
        supervise(command, "", tag, &AMPLE, &mut lines).unwrap();
        lines.out.remove(0)
    };
    let sleeper = |tags| Command::new("sleep").arg("300").env(TAGS, tags).spawn();
    let mut nested = sleeper(tags_under("inner", &tags_under(&tag, ""))).unwrap();
    let mut other = sleeper(tags_under(&format!("{tag} 2"), "")).unwrap();

    assert_eq!(end_tagged(&tag).unwrap(), 1);
    assert_eq!(end_tagged("").unwrap(), 0);
    assert!(!nested.wait().unwrap().success());
    assert_eq!(other.try_wait().unwrap(), None);
    other.kill().unwrap();
    other.wait().unwrap();
}

#[test]
fn a_killed_supervisor_takes_its_programs_along() {
    struct Print;
    impl Watcher for Print {
        fn line(&mut self, _: Stream, line: &str) {
            eprintln!("{line}");
        }
        fn should_stop(&mut self) -> bool {
            false
        }
    }
    if std::env::var_os("AS_SUPERVISOR").is_some() {
        let command = shell("sleep 300 & echo $$ $!; wait");
        supervise(command, "", "suite", &AMPLE, &mut Print).unwrap();
        return;
    }
    let mut supervisor = Command::new(std::env::current_exe().unwrap())
        .args(["a_killed_supervisor", "--nocapture"])
        .env("AS_SUPERVISOR", "1")
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(supervisor.stderr.take().unwrap()).lines();
    let ids = lines.next().unwrap().unwrap();
    supervisor.kill().unwrap();
    supervisor.wait().unwrap();
    let have_gone = (0..1000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        !ids.split(' ').any(is_alive)
    });
    assert!(have_gone, "{ids}");
}
