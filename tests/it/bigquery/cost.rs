//! `plan --cost`.

use serde_json::Value;

use super::mock::{Call, Fault};
use super::rig::{Rig, STAGE};
use super::server::Reply;

fn node<'a>(plan: &'a Value, id: &str) -> &'a Value {
    plan["nodes"].as_array().unwrap().iter().find(|node| node["node"] == id).unwrap()
}

#[test]
fn cost_comes_from_dry_runs_and_names_what_it_cannot_estimate() {
    let rig = Rig::new(
        STAGE,
        "{id: read, sql: SELECT * FROM raw.orders}
         {id: write, sql: DELETE FROM raw.orders WHERE day = @session_date}
         {id: later, sql: SELECT * FROM raw.missing}
         {id: script, sql: DELETE FROM raw.a WHERE TRUE; DELETE FROM raw.b WHERE TRUE}
         {id: command, run: 'true'}
         {id: wait, bq_wait: raw.orders}",
    );
    rig.mock.fault(Call::DryRun, Fault::Before(Reply::Drop));
    let plan = rig.run(&["plan", "--cost", "--json"]).exits(0).json();
    assert_eq!([&node(&plan, "a/read")["bytes"], &plan["bytes"]], [1 << 20, 2 << 20]);
    for (id, why) in [("a/later", "Not found"), ("a/script", "first write"), ("a/command", "not known")] {
        assert!(node(&plan, id)["cannot_estimate"].as_str().unwrap().contains(why), "{plan}");
    }
    assert_eq!(node(&plan, "a/wait").get("cannot_estimate"), None);
    rig.run(&["plan", "--cost"]).exits(0).says("estimated cost: 2.0 MiB").says("3 nodes that cannot be estimated");
    assert_eq!(rig.mock.server.requests().len(), rig.mock.calls(Call::DryRun).len());
    assert!(!rig.sandbox.path(".dagdeck").exists());
}

#[test]
fn a_table_costs_its_query_and_a_view_nothing() {
    let definitions =
        [("t", r#"config {type: "table"} SELECT 1 AS id"#), ("v", r#"config {type: "view"} SELECT 1 AS id"#)];
    let rig = Rig::dataform(STAGE, &definitions);
    let plan = rig.run(&["plan", "--cost", "--json"]).exits(0).json();
    assert_eq!([&node(&plan, "a/s/shop.t")["bytes"], &node(&plan, "a/s/shop.v")["bytes"]], [1 << 20, 0]);
    assert_eq!(rig.mock.server.requests().len(), 1);
}

#[test]
fn a_plan_with_no_cost_calls_nothing() {
    let rig = Rig::sql("SELECT 1", "");
    rig.run(&["plan"]).exits(0);
    assert!(rig.mock.server.requests().is_empty());
}
