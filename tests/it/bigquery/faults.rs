//! Each way in which BigQuery or the network fails. No statement may run twice.

use serde_json::json;

use super::mock::{Call, Course, Fault, error};
use super::rig::{INSERT, Rig, last_event};
use super::server::{Reply, closed_port};
use crate::sandbox::{Output, eventually};

const RETRIES: &str = ", retries: 2, retry_delay: 1ms";
const SCRIPT: &str = "DELETE FROM raw.orders WHERE TRUE;\nINSERT INTO raw.orders SELECT 1 / 0";

fn passing_faults() -> Vec<Reply> {
    vec![
        Reply::Drop,
        Reply::Html(503),
        Reply::Html(200),
        Reply::Json(500, json!({"error": {"code": 500, "message": "no list of errors"}})),
        error(503, "backendError", "try again"),
        error(500, "internalError", "try again"),
        error(403, "rateLimitExceeded", "slow down"),
        error(502, "badGateway", "try again"),
        error(429, "", "slow down"),
    ]
}

#[test]
fn a_passing_fault_before_or_after_the_job_was_accepted_repeats_the_same_request() {
    for (reply, fault) in passing_faults()
        .into_iter()
        .flat_map(|reply| [(reply.clone(), Fault::Before(reply.clone())), (reply.clone(), Fault::After(reply))])
    {
        let rig = Rig::sql(INSERT, "");
        rig.mock.fault(Call::Insert, fault.clone());
        rig.mock.fault(Call::Insert, fault);
        rig.run(&["run"]).exits(0).says("3 rows changed");
        assert_eq!(rig.mock.ran(), [INSERT], "{reply:?}");
        let sent = rig.mock.calls(Call::Insert);
        assert!(sent.len() == 3 && sent.iter().all(|request| request.body == sent[0].body), "{sent:?}");
    }
}

#[test]
fn a_conflict_gives_the_location_of_a_job_whose_reply_was_lost() {
    let rig = Rig::new("stage: {bigquery: {project: acme-stage}}", &format!("{{id: s, sql: '{INSERT}'}}"));
    rig.mock.fault(Call::Insert, Fault::After(Reply::Drop));
    rig.run(&["run"]).exits(0);
    assert_eq!(rig.mock.ran(), [INSERT]);
}

#[test]
fn a_passing_fault_while_following_a_job_or_reading_its_rows_fails_nothing() {
    for reply in passing_faults() {
        let rig = Rig::sql("SELECT 1", "");
        rig.mock.fault(Call::Insert, Fault::After(Reply::Json(200, json!({"status": {"state": "PENDING"}}))));
        for call in [Call::Await, Call::GetJob, Call::Results] {
            rig.mock.fault(call, Fault::Before(reply.clone()));
        }
        rig.run(&["run"]).exits(0).says("still following job");
        assert_eq!(rig.mock.ids_sent().len(), 1, "{reply:?}");
    }
}

#[test]
fn done_is_not_success_and_a_retry_takes_a_new_id() {
    let rig = Rig::sql(INSERT, "");
    rig.mock.next_job(Course::failing("invalidQuery", "Unrecognized name: nope at [1:8]"));
    rig.run(&["run"]).exits(1).says("Unrecognized name: nope at [1:8]");
    assert_eq!(rig.mock.jobs().len(), 1);
    rig.run(&["retry"]).exits(0);
    assert_eq!(rig.mock.jobs().len(), 2);
}

#[test]
fn a_job_that_bigquery_itself_failed_gets_a_new_id() {
    for reason in ["jobBackendError", "jobInternalError", "jobRateLimitExceeded"] {
        let rig = Rig::sql(INSERT, "");
        rig.mock.next_job(Course::failing(reason, "try again"));
        rig.run(&["run"]).exits(0);
        assert_eq!(rig.mock.jobs().len(), 2, "{reason}");
    }
}

#[test]
fn new_ids_come_to_an_end() {
    let rig = Rig::sql(INSERT, "");
    rig.mock.state().outages.insert(Call::Insert, error(400, "jobBackendError", "the backend is down"));
    rig.run(&["run"]).exits(1).says("the backend is down");
    assert_eq!(rig.mock.ids_sent().len(), 3);
}

#[test]
fn a_lasting_refusal_is_not_repeated() {
    for (status, reason) in [(403, "accessDenied"), (400, "invalidQuery"), (404, "notFound"), (403, "quotaExceeded")] {
        let rig = Rig::sql(INSERT, "");
        rig.mock.state().outages.insert(Call::Insert, error(status, reason, "BigQuery says no"));
        rig.run(&["run"]).exits(1).says("BigQuery says no");
        assert_eq!(rig.mock.calls(Call::Insert).len(), 1, "{reason}");
    }
}

#[test]
fn a_query_over_the_limit_names_the_setting() {
    let rig = Rig::sql("SELECT 1", "");
    rig.mock.next_job(Course::failing("bytesBilledLimitExceeded", "Query exceeded limit for bytes billed: 1000."));
    rig.run(&["run"]).exits(1).says("exceeded limit").says("max_bytes_billed");
}

#[test]
fn a_server_that_cannot_be_reached_is_named() {
    let (rig, (_held, host)) = (Rig::sql(INSERT, ""), closed_port());
    let output = Output::of(rig.command(&["run"]).env("BIGQUERY_EMULATOR_HOST", &host));
    output.exits(1).says("cannot reach BigQuery").says(&host);
}

#[test]
fn a_write_that_may_still_arrive_keeps_its_id_in_the_next_attempt() {
    let rig = Rig::sql(INSERT, "");
    rig.mock.state().outages.insert(Call::Insert, Reply::Drop);
    rig.run(&["run"]).exits(1);
    rig.mock.state().outages.clear();
    rig.run(&["retry"]).exits(0);
    assert_eq!((rig.mock.ran(), rig.mock.ids_sent().len()), (vec![INSERT.to_owned()], 1));
}

#[test]
fn every_attempt_in_one_process_keeps_that_id() {
    let rig = Rig::sql(INSERT, RETRIES);
    for _ in 0..2 {
        rig.mock.fault(Call::Insert, Fault::Before(Reply::Drop));
        rig.mock.fault(Call::Insert, Fault::Before(error(400, "invalid", "not now")));
    }
    let output = rig.run(&["run", "--json"]).exits(0);
    assert_eq!(last_event(&output, "a/s")["attempt"], 3);
    assert_eq!(rig.mock.ids_sent().len(), 1);
}

#[test]
fn a_write_whose_end_is_unknown_is_not_retried_by_itself_and_a_retry_attaches() {
    let rig = Rig::sql(INSERT, RETRIES);
    rig.mock.next_job(Course::running());
    rig.mock.state().outages.insert(Call::GetJob, error(403, "accessDenied", "no access to jobs"));
    let output = rig.run(&["run", "--json"]).exits(1).says("It may have committed");
    assert_eq!(last_event(&output, "a/s")["attempt"], 1);
    rig.mock.state().outages.clear();
    rig.mock.finish_jobs();
    rig.run(&["retry"]).exits(0);
    assert_eq!(rig.mock.ran(), [INSERT]);
}

#[test]
fn a_script_whose_result_cannot_be_read_is_not_run_again() {
    let rig = Rig::sql("INSERT INTO raw.orders VALUES (1); SELECT 1", RETRIES);
    rig.mock.fault(Call::Results, Fault::Before(error(403, "accessDenied", "no access to results")));
    rig.run(&["run"]).exits(1).says("has committed, but its result was not read");
    rig.run(&["retry"]).exits(0);
    assert_eq!(rig.mock.jobs().len(), 1);
}

fn child(kind: &str, line: u32, text: &str, transaction: Option<&str>) -> serde_json::Value {
    json!({"status": {"state": "DONE"}, "statistics": {
        "query": {"statementType": kind, "numDmlAffectedRows": "7"},
        "scriptStatistics": {"stackFrames": [{"startLine": line, "text": text}]},
        "transactionInfo": {"transactionId": transaction},
    }})
}

fn fails_after(children: Vec<serde_json::Value>) -> Course {
    Course { children, ..Course::failing("jobBackendError", "Query error: it broke") }
}

#[test]
fn a_script_that_failed_after_a_commit_is_not_retried_and_says_what_committed() {
    let rig = Rig::sql(SCRIPT, RETRIES);
    let mut failed = child("INSERT", 2, "INSERT INTO raw.orders SELECT 1 / 0", None);
    failed["status"]["errorResult"] = json!({"reason": "invalidQuery"});
    rig.mock.next_job(fails_after(vec![child("DELETE", 1, "DELETE FROM raw.orders\n  WHERE TRUE", None), failed]));
    let output = rig.run(&["run", "--json"]).exits(1);
    let reason = last_event(&output, "a/s")["reason"].as_str().unwrap().to_owned();
    assert!(reason.ends_with("by itself:\n  line 1: DELETE FROM raw.orders WHERE TRUE (7 rows)"), "{reason}");
    assert_eq!(rig.mock.jobs().len(), 1);
    rig.run(&["retry"]).exits(0);
    assert_eq!(rig.mock.jobs().len(), 2);
}

#[test]
fn a_script_whose_parts_are_unknown_is_not_retried() {
    let rig = Rig::sql(SCRIPT, RETRIES);
    rig.mock.next_job(fails_after(Vec::new()));
    rig.mock.state().outages.insert(Call::ListJobs, error(403, "accessDenied", "no right to list jobs"));
    rig.run(&["run"]).exits(1).says("Part of the script may have committed");
    assert_eq!(rig.mock.jobs().len(), 1);
}

#[test]
fn a_script_that_left_nothing_behind_is_retried() {
    let rolled_back = child("DELETE", 2, "DELETE FROM raw.orders WHERE TRUE", Some("t1"));
    let temporary = child("CREATE_TABLE_AS_SELECT", 1, "CREATE TEMP TABLE t AS SELECT 1", None);
    for course in [fails_after(vec![temporary, rolled_back]), Course::failing("invalidQuery", "Syntax error: at [2:1]")]
    {
        let rig = Rig::sql(SCRIPT, RETRIES);
        rig.mock.next_job(course);
        rig.run(&["run"]).exits(0);
        assert_eq!(rig.mock.jobs().len(), 2);
    }
}

#[test]
fn a_committed_transaction_counts() {
    let rig = Rig::sql(SCRIPT, RETRIES);
    let parts = [("DELETE", "DELETE FROM raw.orders WHERE TRUE"), ("COMMIT_TRANSACTION", "COMMIT")];
    rig.mock.next_job(fails_after(parts.map(|(kind, text)| child(kind, 1, text, Some("t1"))).into()));
    rig.run(&["run"]).exits(1).says("DELETE FROM raw.orders WHERE TRUE (7 rows)");
    assert_eq!(rig.mock.jobs().len(), 1);
}

#[test]
fn a_script_that_times_out_after_a_commit_is_not_retried_and_says_what_committed() {
    let rig = Rig::sql(SCRIPT, &format!("{RETRIES}, timeout: 2s"));
    let children = vec![child("DELETE", 1, "DELETE FROM raw.orders WHERE TRUE", None)];
    rig.mock.next_job(Course { children, ..Course::running() });
    let run = rig.start(&["run"]);
    eventually("the job is cancelled", || !rig.mock.calls(Call::Cancel).is_empty());
    run.end().exits(1).says("timed out").says("line 1: DELETE FROM raw.orders");
    assert_eq!(rig.mock.jobs().len(), 1);
}
