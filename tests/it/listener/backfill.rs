//! `dagdeck backfill`.

use nix::sys::signal::Signal;

use super::rig::lines;
use crate::background::Background;
use crate::sandbox::{Output, Sandbox, eventually};

/// The second step fails on a date that has a file `fail-DATE`, and waits while there is a `wait-DATE`.
fn project(top: &str, area: &str) -> Sandbox {
    Sandbox::with_config(&format!(
        r#"{top}
areas:
  account:
    {area}
    steps:
      - {{id: note, run: 'echo $session_time >> sessions'}}
      - id: work
        run: |
          while [ -e wait-$session_date ]; do touch waiting; sleep 0.01; done
          test ! -e fail-$session_date
          echo $session_date >> worked
"#
    ))
}

const MAY: [&str; 5] = ["backfill", "--from", "2026-05-01", "--to", "2026-05-03"];
const DAYS: [&str; 3] = ["2026-05-01", "2026-05-02", "2026-05-03"];

fn backfill(sandbox: &Sandbox, args: &[&str]) -> Output {
    sandbox.run(&[&MAY, args].concat())
}

#[test]
fn it_runs_each_slot_oldest_first_and_says_how_many() {
    let sandbox = project("", "schedule: 0 6 * * *");
    let output = backfill(&sandbox, &[]).exits(0).says("slot 2/3  2026-05-02T06:00:00+00:00").says("3 of 3 slots done");
    assert!(output.stdout.starts_with("backfill of 3 slots in dev, from 2026-05-01T06:00:00+00:00 to 2026-05-03T06"));
    assert_eq!(lines(&sandbox, "sessions"), DAYS.map(|day| format!("{day}T06:00:00+00:00")));
}

#[test]
fn its_slots_follow_the_schedule_and_the_time_zone() {
    for (area, from, to, expected) in [
        ("", "2026-03-29", "2026-03-30", &["03-29T00:00:00+01:00", "03-30T00:00:00+02:00"][..]),
        ("schedule: 30 2 * * *", "2026-10-25", "2026-10-25", &["10-25T02:30:00+02:00"]),
        (
            "schedule: 0 * * * *",
            "2026-10-25 01:30",
            "2026-10-25T02:00+01:00",
            &["10-25T02:00:00+02:00", "10-25T02:00:00+01:00"],
        ),
        (
            "schedule: 0 6,18 * * *\n    session: day",
            "2026-05-01T06:00",
            "2026-05-02T00:00",
            &["05-01T00:00:00+02:00", "05-02T00:00:00+02:00"],
        ),
        ("schedule: 0 0 L * *", "2026-01-31", "2026-03-30", &["01-31T00:00:00+01:00", "02-28T00:00:00+01:00"]),
    ] {
        let sandbox = project("timezone: Europe/Berlin", area);
        sandbox.run(&["backfill", "--from", from, "--to", to]).exits(0);
        assert_eq!(lines(&sandbox, "sessions"), expected.iter().map(|time| format!("2026-{time}")).collect::<Vec<_>>());
    }
}

#[test]
fn it_stops_at_a_failure_and_goes_on_from_the_step_that_failed() {
    // Even where the runs of the finished slots are pruned.
    let sandbox = project("history: {keep_runs: 1, keep_days: 0}", "");
    sandbox.write("fail-2026-05-02", "");
    backfill(&sandbox, &[]).exits(1).says("stopped at 2026-05-02T00:00:00+00:00, with 1 of 3 slots done");
    assert_eq!(lines(&sandbox, "worked"), DAYS[..1]);
    std::fs::remove_file(sandbox.path("fail-2026-05-02")).unwrap();
    backfill(&sandbox, &[]).exits(0).says("backfill of 2 slots").says("1 of 3 finished before");
    assert_eq!(lines(&sandbox, "worked"), DAYS);
    assert_eq!(lines(&sandbox, "sessions").len(), 3);
}

#[test]
fn it_goes_on_after_a_signal_or_a_kill_and_never_runs_twice_at_once() {
    for (signal, code) in [(Signal::SIGINT, Some(130)), (Signal::SIGKILL, None)] {
        let sandbox = project("", "");
        let first = Background::start(&mut sandbox.write("wait-2026-05-02", "").command(&MAY));
        eventually("the second slot runs", || sandbox.path("waiting").exists());
        backfill(&sandbox, &[]).exits(2).says(&format!("process {} is at work on this backfill", first.id()));
        assert_eq!(first.stop(signal).code, code);
        let mut second = Background::start(&mut sandbox.command(&MAY));
        second.hears("account/work running");
        std::fs::remove_file(sandbox.path("wait-2026-05-02")).unwrap();
        second.wait().exits(0);
        assert_eq!(lines(&sandbox, "worked"), DAYS);
    }
}

#[test]
fn a_finished_backfill_runs_again_only_when_asked_or_with_other_options() {
    let sandbox = project("", "");
    backfill(&sandbox, &[]).exits(0);
    backfill(&sandbox, &["account", "-j", "1"]).exits(0).says("--restart runs it again");
    assert_eq!(lines(&sandbox, "worked"), DAYS);
    for args in [&["--restart"][..], &["--var", "region=emea"], &["account/work"]] {
        backfill(&sandbox, args).exits(0);
    }
    assert_eq!(lines(&sandbox, "worked"), DAYS.repeat(4));
    sandbox.run(&["backfill", "--from", "2026-05-01", "--to", "2026-05-04"]).exits(0).says("backfill of 1 slot in");
}

#[test]
fn it_announces_only_when_asked() {
    let sandbox = project("", "");
    assert!(backfill(&sandbox, &["--json"]).exits(0).announced().is_empty());
    assert_eq!(backfill(&sandbox, &["--json", "--announce"]).exits(0).announced(), ["ACCOUNT"; 3]);
}

#[test]
fn wrong_usage_runs_nothing() {
    let sandbox = project("environments: {dev: {}, prod: {protected: true}}", "schedule: 0 * * * 1");
    for (from, to, more, cause) in [
        ("2026-05-03", "2026-05-01", &[][..], "is after --to"),
        ("May", "2026-05-01", &[], "--from: `May` is not a time"),
        ("2026-05-01", "2026-05-03", &[], "has no slot"),
        ("1900-01-01", "2999-01-01", &[], "more than 100000 slots"),
        ("2026-05-04", "2026-05-04", &["-e", "prod"], "add --yes"),
        ("2026-05-04", "2026-05-04", &["--session", "now"], "not from --session"),
        ("2026-05-04", "2026-05-04", &["acount"], "did you mean"),
    ] {
        sandbox.run(&[&["backfill", "--from", from, "--to", to], more].concat()).exits(2).says(cause);
    }
    assert!(!sandbox.path("sessions").exists());
}

#[test]
fn areas_with_different_session_times_are_backfilled_apart() {
    let area = |name: &str, rule: &str| format!("  {name}: {{{rule}, steps: [{{id: work, run: ['true']}}]}}\n");
    let areas = [
        ("early", "schedule: 0 6 * * *, session: day"),
        ("late", "schedule: 0 9 * * *, session: day"),
        ("often", "schedule: 0 * * * *"),
    ];
    let sandbox = Sandbox::with_config(&format!("areas:\n{}", areas.map(|(name, rule)| area(name, rule)).concat()));
    backfill(&sandbox, &[]).exits(2).says("early (0 6 * * *) and often (0 * * * *) have different session times");
    backfill(&sandbox, &["--exclude", "often"]).exits(0).says("backfill of 3 slots");
}
