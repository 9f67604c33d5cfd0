//! Protected environments, their branch, and deferring steps and areas.

use super::take_trace;
use crate::sandbox::{Output, Sandbox};

fn project(prod: &str) -> Sandbox {
    Sandbox::with_config(&format!(
        "environments:
  prod: {prod}
  dev: {{defer_to: prod}}
areas:
  a: {{steps: [{{id: one, run: echo $environment one >>trace}}, {{id: two, run: echo $environment two >>trace}}]}}
  b: {{after: a, steps: [{{id: three, run: echo $environment three >>trace}}]}}"
    ))
}

#[test]
fn a_protected_environment_is_never_the_default_and_needs_yes() {
    let project = project("{protected: true}");
    project.run(&["run", "b"]).exits(0);
    project.run(&["run", "b", "-e", "prod"]).exits(2).says("--yes");
    project.run(&["plan", "b", "-e", "prod"]).exits(0);
    project.run(&["--yes", "-e", "prod", "run", "b"]).exits(0);
    project.run(&["mark", "b", "--reason", "why", "--run", "2"]).exits(2).says("--yes");
    assert_eq!(take_trace(&project), ["dev three", "prod three"]);
}

#[test]
fn an_area_with_deferred_steps_lets_its_downstream_go_on_and_announces_nothing() {
    let project = project("{}");
    let partly = project.run(&["run", "-e", "dev", "--json", "--defer-node", "one"]).exits(0);
    assert_eq!([partly.state("a/one"), partly.state("a")], ["deferred", "succeeded"]);
    let wholly = project.run(&["run", "-e", "dev", "--json", "--defer-node", "a"]).exits(0);
    assert_eq!(wholly.state("a"), "deferred");
    assert_eq!([partly.announced(), wholly.announced()], [["B"], ["B"]]);
    assert_eq!(take_trace(&project), ["dev two", "dev three", "dev three"]);
}

#[test]
fn an_environment_with_a_branch_runs_only_from_a_clean_checkout_of_it_and_records_the_commit() {
    let project = project("{branch: main}");
    let git = |args: &[&str]| {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        Output::of(project.program("git").args(identity).args(args)).exits(0).stdout
    };
    project.write(".gitignore", "trace\n").write("notes", "clean");
    for args in [&["init", "-b", "topic"][..], &["add", "."], &["commit", "-m", "First"]] {
        git(args);
    }
    project.run(&["run"]).exits(2).says("clean checkout of main");
    git(&["switch", "-c", "main"]);
    project.write("notes", "edited").run(&["run"]).exits(2).says("clean checkout of main");
    assert!(take_trace(&project).is_empty());
    project.write("notes", "clean").run(&["run"]).exits(0);
    assert_eq!(project.run(&["runs", "--json"]).json()[0]["commit"], git(&["rev-parse", "HEAD"]).trim());
}
