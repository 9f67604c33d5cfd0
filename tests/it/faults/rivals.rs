//! Several dagdeck processes on one project.

use nix::sys::signal::Signal;

use super::{phases, until};
use crate::background::Background;
use crate::engine::take_trace;
use crate::sandbox::Sandbox;

/// Its step blocks until `go` exists.
fn gated() -> Sandbox {
    Sandbox::with_config(
        "environments: {dev: {}, stage: {}}
areas:
  a:
    steps:
      - id: gate
        run: |
          echo in $run_id >>trace
          echo inside
          until test -e go; do sleep 0.01; done
          echo out $run_id >>trace
      - {id: last, run: echo last $run_id >>trace}",
    )
}

#[test]
fn a_second_run_of_a_node_says_who_has_it_and_waits_its_turn() {
    let project = gated();
    let first = until(&project, &["run", "gate"], "inside");
    let holder = format!("run 1 (process {}) has a/gate", first.id());
    let second = until(&project, &["run", "gate"], &holder);
    project.write("go", "");
    first.wait().exits(0);
    second.wait().exits(0);
    assert_eq!(take_trace(&project), ["in 1", "out 1", "in 2", "out 2"]);
}

#[test]
fn a_run_that_waits_for_a_node_takes_it_over_when_its_holder_dies() {
    let project = gated();
    let first = until(&project, &["run", "gate"], "inside");
    let mut second = until(&project, &["run", "gate"], "has a/gate");
    first.stop(Signal::SIGKILL);
    second.hears("inside");
    project.write("go", "");
    second.wait().exits(0);
    assert_eq!(take_trace(&project), ["in 1", "in 2", "out 2"]);
}

#[test]
fn environments_do_not_wait_for_each_other() {
    let project = gated();
    let runs = ["dev", "stage"].map(|name| until(&project, &["run", "-e", name], "inside"));
    project.write("go", "");
    runs.into_iter().for_each(|run| _ = run.wait().exits(0));
}

#[test]
fn a_live_run_cannot_be_retried_but_takes_a_mark_from_another_process() {
    let project = gated();
    let run = until(&project, &["run"], "inside");
    assert_eq!(phases(&project), ["running"]);
    project.run(&["retry"]).exits(2).says(&format!("still running in process {}", run.id()));
    project.run(&["mark", "last", "--reason", "done elsewhere"]).exits(0);
    project.write("go", "");
    run.wait().exits(0).says("done elsewhere");
    assert_eq!(take_trace(&project), ["in 1", "out 1"]);
}

#[test]
fn many_processes_can_start_on_an_empty_state_folder_at_once() {
    let project = Sandbox::with_config("areas: {a: {steps: [{id: s, run: 'mkdir busy; sleep 0.01; rmdir busy'}]}}");
    let runs: Vec<Background> = (0..8).map(|_| Background::start(&mut project.command(&["run"]))).collect();
    runs.into_iter().for_each(|run| _ = run.wait().exits(0));
    assert_eq!(phases(&project), ["succeeded"; 8]);
}
