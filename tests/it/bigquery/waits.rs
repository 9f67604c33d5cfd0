//! `bq_wait` and `dagdeck wait` on BigQuery.

use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::mock::{Call, Fault, error, table};
use super::rig::{Rig, STAGE, examples, last_event};
use super::server::Reply;
use crate::sandbox::{Output, Sandbox, eventually};

const ORDERS: &str = "acme.raw.orders";
const NOON: &str = "2027-01-04T12:00:00Z";

/// Outside any project.
fn anywhere() -> Rig {
    Rig::of(Sandbox::empty())
}

/// Looks once, with no time to wait.
fn look(rig: &Rig, target: &str, more: &[&str]) -> Output {
    Output::of(rig.command(&["wait", target, "--timeout", "0s"]).args(more))
}

#[test]
fn outside_a_project_a_wait_prints_what_it_found_and_leaves_nothing_behind() {
    let rig = anywhere();
    rig.mock.set_table(ORDERS, table(0, NOON));
    let expected = json!({
        "table": {"project": "acme", "dataset": "raw", "table": "orders"},
        "partition": null, "type": "TABLE", "last_modified_time": 1_799_064_000_000_u64, "num_rows": 0,
    });
    for target in [ORDERS, "acme:raw.orders", "`acme.raw.orders`", "`acme`.`raw`.`orders`", " acme.raw.orders\r"] {
        assert_eq!(look(&rig, target, &[]).exits(0).json(), expected);
    }
    look(&rig, "raw.orders", &[]).exits(2).says("name the table in full");
    assert_eq!(std::fs::read_dir(rig.sandbox.root()).unwrap().count(), 0);
    assert_eq!(rig.mock.server.requests().len(), rig.mock.calls(Call::GetTable).len());
}

#[test]
fn a_malformed_target_fails_at_once() {
    let rig = anywhere();
    let cases = [
        ("orders", "[project.]dataset.table"),
        ("a.b.c.d", "[project.]dataset.table"),
        ("acme.raw.orders_*", "wildcard"),
        ("acme.raw.orders$2027-01-04", "yyyymmdd"),
        ("acme.raw.orders$", "yyyymmdd"),
        ("acme..orders", "a dataset's name"),
        ("acme.raw.orders/data", "a table's name"),
        ("`acme.raw.orders", "backtick"),
        ("acme.raw.${nope}", "nope"),
    ];
    for (target, cause) in cases {
        rig.run(&["wait", target]).exits(2).says(cause);
    }
    rig.run(&["wait", ORDERS, "--updated-after", "soon"]).exits(2).says("PT1H");
    assert!(rig.mock.server.requests().is_empty());
}

#[test]
fn each_kind_of_partition_counts_only_with_rows_in_the_named_table() {
    let rig = anywhere();
    look(&rig, "acme.raw.orders$2027", &[]).exits(1).says("the table does not exist");
    rig.mock.set_table(ORDERS, table(100, NOON));
    for id in ["2027010412", "20270104", "202701", "2027", "-100"] {
        let target = format!("{ORDERS}${id}");
        rig.mock.set_table(&format!("{ORDERS}_v2${id}"), table(4, NOON));
        look(&rig, &target, &[]).exits(1).says("the partition is absent or empty");
        rig.mock.set_table(&target, table(4, NOON));
        assert_eq!(look(&rig, &target, &[]).exits(0).json()["partition"], id);
    }
}

#[test]
fn updated_after_counts_from_the_session_time_and_includes_its_bound() {
    let rig = anywhere();
    let cases = [
        ("PT1H", "2027-01-04T11:00:00Z", 0),
        ("PT1H", "2027-01-04T10:59:59.999Z", 1),
        ("-PT1H", "2027-01-04T09:00:00Z", 0),
        ("-PT1H", "2027-01-04T08:59:59.999Z", 1),
        ("-P1D", "2027-01-03T10:00:00Z", 0),
    ];
    for (after, changed, code) in cases {
        rig.mock.set_table(ORDERS, table(1, changed));
        let output = look(&rig, ORDERS, &["--session", "2027-01-04T10:00:00Z", "--updated-after", after]).exits(code);
        assert_eq!(output.stderr.contains("is stale"), code == 1, "{output:?}");
    }
}

#[test]
fn a_table_with_few_facts_is_there_but_never_fresh() {
    let rig = anywhere();
    let range = json!({"fields": [{"name": "r", "type": "RANGE", "rangeElementType": {"type": "DATE"}}]});
    for bare in [
        json!({}),
        json!({"schema": range}),
        json!({"type": "VIEW", "view": {}}),
        json!({"type": "EXTERNAL", "externalDataConfiguration": {}}),
    ] {
        rig.mock.set_table(ORDERS, bare);
        look(&rig, ORDERS, &[]).exits(0);
        look(&rig, ORDERS, &["--updated-after", "-P9Y"]).exits(1).says("change time is unknown");
    }
}

#[test]
fn streamed_rows_are_named_and_not_counted() {
    let rig = anywhere();
    let mut streaming = table(0, NOON);
    streaming["streamingBuffer"] = json!({"estimatedRows": "12"});
    rig.mock.set_table(ORDERS, streaming);
    look(&rig, "acme.raw.orders$20270104", &[]).exits(1).says("rows are in the streaming buffer");
}

#[test]
fn a_passing_fault_is_retried() {
    let rig = anywhere();
    for reply in
        [Reply::Drop, Reply::Html(503), error(403, "rateLimitExceeded", "slow down"), error(403, "quotaExceeded", "")]
    {
        rig.mock.fault(Call::GetTable, Fault::Before(reply));
    }
    rig.mock.set_table(ORDERS, table(1, NOON));
    rig.run(&["wait", ORDERS, "--poll", "10ms"]).exits(0).says("the last poll failed: slow down");
}

#[test]
fn a_denied_permission_or_a_wrong_partition_fails_at_once_despite_retries() {
    for (status, reason) in [(403, "accessDenied"), (401, "authError"), (400, "invalid")] {
        let rig = Rig::new(STAGE, "{id: w, bq_wait: raw.orders$2027, retries: 3}");
        rig.mock.state().outages.insert(Call::GetTable, error(status, reason, "BigQuery says no"));
        rig.run(&["run"]).exits(1).says("BigQuery says no");
        assert_eq!(rig.mock.server.requests().len(), 1);
    }
}

#[test]
fn a_server_that_never_answers_does_not_outlast_the_time_out() {
    let rig = anywhere();
    rig.mock.fault(Call::GetTable, Fault::Before(error(404, "notFound", "no table")));
    rig.mock.state().outages.insert(Call::GetTable, Reply::Hang);
    rig.run(&["wait", ORDERS, "--timeout", "1s"])
        .exits(1)
        .says("timed out waiting for acme.raw.orders: the table does not");
}

#[test]
fn a_signal_ends_a_wait() {
    let rig = anywhere();
    let mut wait = rig.start(&["wait", ORDERS]);
    wait.until_it_says("waiting for");
    wait.signal(Signal::SIGTERM).exits(143);
}

#[test]
fn a_wait_says_each_new_reason_takes_no_slot_and_hands_on_what_it_found() {
    let rig = Rig::new(
        STAGE,
        r#"{id: w, bq_wait: "raw.orders$${last_session_date_compact}", updated_after: PT0S, poll: 10ms}
           {id: beside, needs: [], run: echo ran beside it}
           {id: after, needs: [w], run: [echo, "changed at ${bq_wait.last_object.last_modified_time}"]}"#,
    );
    let mut run = rig.start(&["run", "--json", "-j", "1", "--session", "2027-01-04"]);
    run.until_it_says("ran beside it");
    run.until_it_says("the table does not exist");
    rig.mock.set_table("acme-stage.raw.orders", table(9, NOON));
    run.until_it_says("the partition is absent or empty");
    rig.mock.set_table("acme-stage.raw.orders$20270103", table(1, "2027-01-03T23:00:00Z"));
    run.until_it_says("the partition is stale: it last changed at 2027-01-03T23:00:00Z");
    rig.mock.set_table("acme-stage.raw.orders$20270103", table(2, NOON));
    let output = run.end().exits(0).says("changed at 1799064000000");
    assert_eq!(last_event(&output, "a/w")["outputs"]["bq_wait"]["last_object"]["num_rows"], 2);
    assert!(rig.mock.jobs().is_empty());
}

#[test]
fn a_wait_keeps_its_deadline_across_a_crash() {
    let rig = Rig::new(STAGE, "{id: w, bq_wait: raw.orders, timeout: 1h}");
    let deadline = |command| -> Value {
        let mut run = rig.start(&[command, "--json"]);
        run.until_it_says(r#""reason":"raw.orders: the table does not exist"#);
        last_event(&run.signal(Signal::SIGKILL), "a/w")["until"].clone()
    };
    let first = deadline("run");
    assert!(first.is_string());
    assert_eq!(deadline("retry"), first);
}

/// A wait that passes at once, and then 500 on the tables that `name` gives.
fn crowd(name: fn(usize) -> String) -> Rig {
    let waits = (0..500).map(|n| format!("{{id: w{n}, needs: [gate], bq_wait: {}}}\n", name(n)));
    let rig = Rig::new(STAGE, &format!("{{id: gate, bq_wait: raw.gate}}\n{}", waits.collect::<String>()));
    rig.mock.set_table("acme-stage.raw.gate", table(1, NOON));
    rig
}

#[test]
fn five_hundred_waits_stay_under_twenty_requests_a_second() {
    let rig = crowd(|n| format!("raw.t{n}"));
    let _run = rig.start(&["run"]);
    eventually("50 polls are made", || rig.mock.server.requests().len() > 50);
    // No poll is sent before the gate's has arrived, so a slow machine can only lower the rate.
    let mut times: Vec<_> = rig.mock.server.requests().iter().map(|request| request.arrived).collect();
    times.sort();
    for (n, time) in (0..).zip(&times[1..]) {
        assert!(*time - times[0] >= Duration::from_millis(50) * n, "poll {n}");
    }
}

#[test]
fn waits_on_one_target_share_their_polls() {
    let rig = crowd(|n| ["acme-stage.raw.orders", "raw.orders"][n % 2].to_owned());
    let mut run = rig.start(&["run", "--json"]);
    run.until_it_says(r#""node":"a/w499","state":"waiting","attempt":1,"reason":"raw.orders: the table"#);
    rig.mock.set_table("acme-stage.raw.orders", table(1, NOON));
    assert_eq!(run.end().exits(0).nodes("succeeded").len(), 502);
    let polls = rig.mock.server.requests().len();
    assert!(polls < 50, "{polls}");
}

#[test]
fn the_manuals_example_runs() {
    let rig =
        Rig::of(Sandbox::with_config(&format!("environments: {{{STAGE}}}\n{}", examples("docs/waits.md", "yaml")[0])));
    rig.mock.set_table("acme-stage.raw.orders$20270103", table(42, NOON));
    rig.run(&["run", "--session", "2027-01-04T06:00"]).exits(0).says("42 orders");
}
