//! Jobs across a crash or a cancel.

use nix::sys::signal::Signal;
use serde_json::json;

use super::mock::{BILLED, Call, Course, Fault, error, table};
use super::rig::{INSERT, Rig, Running, STAGE};
use super::server::Reply;
use crate::sandbox::eventually;

/// Starts a command and returns once it has made such a call.
fn reaching(rig: &Rig, args: &[&str], call: Call) -> Running {
    let before = rig.mock.calls(call).len();
    let run = rig.start(args);
    eventually(&format!("a call {call:?} is made"), || rig.mock.calls(call).len() > before);
    run
}

fn crash_in_a_job(rig: &Rig) {
    rig.mock.next_job(Course::running());
    reaching(rig, &["run"], Call::GetJob).signal(Signal::SIGKILL);
}

#[test]
fn after_a_crash_a_retry_attaches_to_the_running_job() {
    let rig = Rig::sql(INSERT, "");
    crash_in_a_job(&rig);
    reaching(&rig, &["retry"], Call::Await).signal(Signal::SIGKILL);
    let retry = reaching(&rig, &["retry", "--json"], Call::Await);
    rig.mock.finish_jobs();
    let output = retry.end().exits(0);
    assert_eq!(rig.mock.calls(Call::Insert).len(), 1);
    assert_eq!(output.events("run").last().unwrap()["bytes_billed"], BILLED);
}

#[test]
fn the_id_is_in_the_journal_before_the_job_is_sent() {
    for environment in [STAGE, "stage: {bigquery: {project: acme-stage}}"] {
        for fault in [Fault::Before(Reply::Hang), Fault::After(Reply::Hang)] {
            let rig = Rig::new(environment, &format!("{{id: s, sql: '{INSERT}'}}"));
            rig.mock.fault(Call::Insert, fault);
            reaching(&rig, &["run"], Call::Insert).signal(Signal::SIGKILL);
            rig.run(&["retry"]).exits(0);
            assert_eq!((rig.mock.ran(), rig.mock.ids_sent().len()), (vec![INSERT.to_owned()], 1));
        }
    }
}

#[test]
fn a_job_that_was_never_sent_and_then_fails_is_sent_once() {
    let rig = Rig::sql(INSERT, "");
    rig.mock.fault(Call::Insert, Fault::Before(Reply::Hang));
    reaching(&rig, &["run"], Call::Insert).signal(Signal::SIGKILL);
    rig.mock.next_job(Course::failing("invalidQuery", "no such column"));
    rig.run(&["retry"]).exits(1).says("no such column");
    assert_eq!(rig.mock.jobs().len(), 1);
}

#[test]
fn a_job_that_failed_during_the_crash_does_not_block_the_retry() {
    let rig = Rig::sql(INSERT, "");
    crash_in_a_job(&rig);
    rig.mock.state().jobs[0].course = Course::failing("invalidQuery", "no such table");
    rig.run(&["retry"]).exits(0);
    assert_eq!(rig.mock.jobs().len(), 2);
}

#[test]
fn once_a_result_has_expired_a_read_is_made_again_and_a_write_is_not() {
    for (sql, jobs) in [("SELECT 1", 2), ("INSERT INTO raw.orders VALUES (1); SELECT 1", 1)] {
        let rig = Rig::sql(sql, "");
        crash_in_a_job(&rig);
        rig.mock.finish_jobs();
        rig.mock.fault(Call::Results, Fault::Before(error(404, "notFound", "Not found: Table anon")));
        rig.run(&["retry"]).exits(0);
        assert_eq!(rig.mock.jobs().len(), jobs, "{sql}");
    }
}

#[test]
fn sql_that_was_edited_after_a_crash_waits_for_the_old_job() {
    let rig = Rig::sql(INSERT, "");
    crash_in_a_job(&rig);
    rig.sandbox.write("dagdeck.yaml", rig.sandbox.read("dagdeck.yaml").replace("(1)", "(2)"));
    let mut retry = rig.start(&["retry"]);
    retry.until_it_says("of the interrupted attempt is still running");
    assert_eq!(rig.mock.jobs().len(), 1);
    rig.mock.finish_jobs();
    retry.end().exits(0);
    assert_eq!(rig.mock.ran(), [INSERT, "INSERT INTO raw.orders VALUES (2)"]);
}

#[test]
fn a_new_run_waits_for_the_job_that_a_dead_run_left_and_then_sends_its_own() {
    let rig = Rig::sql(INSERT, "");
    crash_in_a_job(&rig);
    let mut run = rig.start(&["run"]);
    run.until_it_says("of the interrupted attempt is still running");
    assert_eq!(rig.mock.jobs().len(), 1);
    rig.mock.finish_jobs();
    run.end().exits(0);
    assert_eq!(rig.mock.ran(), [INSERT, INSERT]);
    rig.run(&["retry", "--run", "1"]).exits(0);
    assert_eq!(rig.mock.jobs().len(), 2);
}

#[test]
fn an_incremental_table_that_a_crashed_attempt_created_gets_its_rows_once() {
    let rig = Rig::dataform(STAGE, &[("events", r#"config {type: "incremental"} SELECT 1 AS id"#)]);
    crash_in_a_job(&rig);
    rig.mock.finish_jobs();
    rig.mock.set_table("acme-stage.shop.events", table(1, "2027-01-01T00:00:00Z"));
    rig.run(&["retry"]).exits(0);
    assert_eq!(rig.mock.jobs().len(), 1, "{:?}", rig.mock.ran());
}

#[test]
fn a_signal_cancels_the_job_and_a_retry_sends_a_new_one() {
    let rig = Rig::sql(INSERT, "");
    rig.mock.next_job(Course::running());
    let output = reaching(&rig, &["run", "--json"], Call::GetJob).signal(Signal::SIGINT).exits(130);
    assert_eq!(output.state("a/s"), "cancelled");
    assert_eq!(rig.mock.jobs()[0].course.error.unwrap().0, "stopped");
    rig.run(&["retry"]).exits(0);
    assert_eq!(rig.mock.jobs().len(), 2);
}

#[test]
fn a_signal_cancels_the_job_of_a_query() {
    let rig = Rig::sql(INSERT, "");
    rig.mock.next_job(Course::running());
    reaching(&rig, &["query", "SELECT 1"], Call::GetJob).signal(Signal::SIGINT).exits(130);
    assert_eq!(rig.mock.jobs()[0].course.error.unwrap().0, "stopped");
}

#[test]
fn a_job_whose_reply_is_still_awaited_is_cancelled_too() {
    let rig = Rig::sql(INSERT, "");
    rig.mock.next_job(Course::running());
    rig.mock.fault(Call::Insert, Fault::After(Reply::Hang));
    reaching(&rig, &["run"], Call::Insert).signal(Signal::SIGTERM).exits(143);
    assert_eq!(rig.mock.jobs()[0].course.error.unwrap().0, "stopped");
}

#[test]
fn a_write_that_finishes_before_its_cancel_has_succeeded() {
    let rig = Rig::sql(INSERT, ", timeout: 2s, retries: 1, retry_delay: 1ms");
    rig.mock.next_job(Course::running());
    rig.mock.fault(Call::Cancel, Fault::Before(Reply::Json(200, json!({}))));
    let run = reaching(&rig, &["run", "--json"], Call::Cancel);
    rig.mock.finish_jobs();
    assert_eq!(run.end().exits(0).state("a/s"), "succeeded");
    assert_eq!(rig.mock.ran(), [INSERT]);
}
