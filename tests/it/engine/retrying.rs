//! `retry`, `mark` and `runs`.

use std::fs;

use super::{chain, take_trace};
use crate::sandbox::{Output, Sandbox};

fn failed_at_clean() -> Sandbox {
    let project = chain();
    project.write("break-clean", "").run(&["run"]).exits(1);
    take_trace(&project);
    project
}

#[test]
fn a_retry_runs_only_what_is_missing_in_the_same_run() {
    let project = failed_at_clean();
    fs::remove_file(project.path("break-clean")).unwrap();
    let retry = project.run(&["retry", "--json"]).exits(0);
    assert_eq!(take_trace(&project), ["clean", "join", "report"]);
    assert_eq!(retry.announced(), ["ACCOUNT", "CUSTOMER", "SALES"]);
    assert!(retry.events("node").iter().all(|event| event["run"] == 1));
    project.run(&["retry"]).exits(0).says("nothing to retry");
    assert!(take_trace(&project).is_empty());
}

#[test]
fn a_retry_keeps_the_session_time_and_vars_and_reads_the_config_again() {
    let config = |last: &str| {
        format!(r#"areas: {{a: {{steps: [{{id: s, run: 'echo "$session_date $who" >>trace; {last}'}}]}}}}"#)
    };
    let project = Sandbox::with_config(&config("false"));
    project.run(&["run", "--session", "2026-02-03", "--var", "who=me"]).exits(1);
    project.write("dagdeck.yaml", config("true"));
    project.run(&["retry", "--var", "who=you"]).exits(2).says("start a new run");
    project.run(&["retry"]).exits(0);
    assert_eq!(take_trace(&project), ["2026-02-03 me", "2026-02-03 me"]);
}

#[test]
fn a_retry_with_a_selector_finds_the_last_run_that_has_it() {
    let project = failed_at_clean();
    project.run(&["run", "stock"]).exits(0);
    fs::remove_file(project.path("break-clean")).unwrap();
    let retry = project.run(&["retry", "--json", "account"]).exits(0);
    assert_eq!(retry.events("run")[0]["run"], 1);
    assert_eq!(take_trace(&project), ["count", "clean", "join", "report"]);
}

#[test]
fn a_retry_takes_in_a_step_that_the_config_has_gained_and_drops_one_that_it_has_lost() {
    let config = |steps: &str| format!("areas: {{a: {{steps: [{{id: first, run: echo first >>trace}}, {steps}]}}}}");
    let project = Sandbox::with_config(&config("{id: old, run: 'false'}"));
    project.run(&["run"]).exits(1);
    project.write("dagdeck.yaml", config("{id: new, run: echo new >>trace}"));
    assert_eq!(project.run(&["retry", "--json"]).exits(0).announced(), ["A"]);
    assert_eq!(take_trace(&project), ["first", "new"]);
}

#[test]
fn a_marked_node_is_passed_by_the_retry() {
    let project = failed_at_clean();
    project.run(&["mark", "clean", "--reason", "mended by hand"]).exits(0).says("mended by hand");
    assert!(take_trace(&project).is_empty());
    assert_eq!(project.run(&["retry", "--json"]).exits(0).announced(), ["ACCOUNT", "CUSTOMER", "SALES"]);
    assert_eq!(take_trace(&project), ["join", "report"]);
    project.run(&["mark", "clean", "--reason", "again"]).exits(2).says("has already succeeded");
}

#[test]
fn there_is_nothing_to_retry_or_mark_before_the_first_run() {
    let project = chain();
    project.run(&["retry"]).exits(2).says("has no run yet");
    project.run(&["mark", "load", "--reason", "why"]).exits(2).says("has no run yet");
    assert!(!project.path(".dagdeck").exists());
}

#[test]
fn runs_are_listed_newest_first() {
    let project = failed_at_clean();
    project.run(&["run", "stock"]).exits(0);
    let runs = project.run(&["runs", "--json"]).exits(0).json();
    let brief = |run: &serde_json::Value| format!("{} {}", run["run"], run["state"]);
    assert_eq!(runs.as_array().unwrap().iter().map(brief).collect::<Vec<_>>(), [r#"2 "succeeded""#, r#"1 "failed""#]);
    project.run(&["runs"]).exits(0).says("everything");
}

#[test]
fn a_secret_in_a_var_is_journalled_by_name_and_read_again_by_the_retry() {
    let project = Sandbox::with_config("secrets: KEY\nareas: {a: {steps: {run: 'echo $url >>trace; test -e go'}}}");
    let with_key = |key: &str, args: &[&str]| Output::of(project.command(args).env("KEY", key));
    project.run(&["run", "--var", "KEY=first-key"]).exits(2).says("as an environment variable");
    with_key("first-key", &["run", "--var", "url=db?first-key"]).exits(1);
    let journal = fs::read(project.path(".dagdeck/journal.sqlite")).unwrap();
    assert!(!String::from_utf8_lossy(&journal).contains("first-key"));
    project.write("go", "").run(&["retry"]).exits(2).says("KEY, which is not set now");
    with_key("second-key", &["retry"]).exits(0);
    assert_eq!(take_trace(&project), ["db?first-key", "db?second-key"]);
}
