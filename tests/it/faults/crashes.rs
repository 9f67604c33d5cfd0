//! A run whose process is killed or signalled at a known point.

use nix::sys::signal::Signal;

use super::{phases, until};
use crate::engine::take_trace;
use crate::sandbox::Sandbox;

/// Its second step blocks the first time, and records being stopped.
fn project() -> Sandbox {
    Sandbox::with_config(
        "areas:
  a:
    steps:
      - {id: first, run: echo first >>trace}
      - id: second
        run: |
          echo second >>trace
          test -e blocked && exit
          touch blocked
          trap 'echo stopped >>trace; exit 1' TERM
          sleep 600 &
          echo blocking
          wait
      - {id: third, run: echo third >>trace}",
    )
}

#[test]
fn a_step_that_a_dead_process_left_running_is_stopped_before_its_retry() {
    let project = project();
    until(&project, &["run"], "blocking").stop(Signal::SIGKILL);
    let killed = jiff::Timestamp::now();
    assert_eq!(phases(&project), ["interrupted"]);
    assert!(super::journal(&project).load(dagdeck::model::RunId(1)).unwrap().ended.unwrap() <= killed);
    assert_eq!(project.run(&["retry", "--json"]).exits(0).says("left running").announced(), ["A"]);
    assert_eq!(take_trace(&project), ["first", "second", "stopped", "second", "third"]);
    assert_eq!(phases(&project), ["succeeded"]);
}

#[test]
fn a_new_run_also_stops_what_a_dead_process_left_running() {
    let project = project();
    until(&project, &["run"], "blocking").stop(Signal::SIGKILL);
    project.run(&["run", "second"]).exits(0);
    assert_eq!(take_trace(&project), ["first", "second", "stopped", "second"]);
}

#[test]
fn a_signal_cancels_the_run_and_a_retry_finishes_it() {
    for (signal, status) in [(Signal::SIGINT, 130), (Signal::SIGTERM, 143), (Signal::SIGHUP, 129)] {
        let project = project();
        until(&project, &["run"], "blocking").stop(signal).exits(status);
        assert_eq!(phases(&project), ["cancelled"]);
        project.run(&["retry"]).exits(0);
        assert_eq!(take_trace(&project), ["first", "second", "stopped", "second", "third"]);
    }
}
