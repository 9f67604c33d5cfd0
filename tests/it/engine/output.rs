//! Headless output, plain and as JSON.

use std::io::Read;
use std::process::Stdio;

use super::chain;
use crate::sandbox::{Output, Sandbox};

#[test]
fn plain_output_is_prefixed_and_ends_with_the_failures_and_a_command_that_works() {
    let project = chain();
    let run = project.write("break-join", "").run(&["run"]).exits(1).says("account/load | at load\n");
    assert!(!run.stdout.contains('\x1b'));
    let summary = run.stdout.split_once("\n\n").unwrap().1;
    assert!(summary.starts_with("customer/join failed: exit status 1\n  | at join\n"), "{summary}");
    assert!(summary.contains("3 succeeded, 1 failed, 1 skipped"), "{summary}");
    let command = summary.trim_end().rsplit_once(": dagdeck ").unwrap().1;
    std::fs::remove_file(project.path("break-join")).unwrap();
    project.run(&command.split(' ').collect::<Vec<_>>()).exits(0).says("sales succeeded");
}

#[test]
fn json_output_is_events_alone_and_a_log_line_falls_inside_its_attempt() {
    let run = chain().run(&["run", "--json", "stock"]).exits(0);
    let brief = |line: &str| {
        let event: serde_json::Value = serde_json::from_str(line).unwrap();
        assert!(event["time"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok() && event["run"] == 1, "{line}");
        let fields = ["event", "node", "state", "line", "data"].map(|field| event[field].as_str());
        fields.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    let expected = [
        "run started",
        "node stock running",
        "node stock/count running",
        "log stock/count at count",
        "node stock/count succeeded",
        "node stock succeeded",
        "message SUCCESS",
        "run succeeded",
    ];
    assert_eq!(run.stdout.lines().map(brief).collect::<Vec<_>>(), expected);
}

#[test]
fn escape_sequences_in_a_log_do_not_reach_the_output() {
    let project =
        Sandbox::with_config(r"areas: {a: {steps: [{id: s, run: [printf, '\033]0;title\007\033[2Jhello']}]}}");
    assert!(!project.run(&["run"]).exits(0).says("a/s | hello\n").stdout.contains('\x1b'));
}

#[test]
fn a_closed_pipe_is_no_panic_and_does_not_stop_the_run() {
    let project = Sandbox::with_config("areas: {a: {steps: [{id: s, run: seq 100000}, {id: t, run: touch done}]}}");
    for args in [&["run"][..], &["run", "--json"], &["logs", "s"], &["plan"], &["runs"], &["schema"]] {
        let mut child = project.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        assert_eq!(Output::from(child.wait_with_output().unwrap()).exits(0).stderr, "", "{args:?}");
    }
    assert!(project.path("done").exists());
}
