//! Reading a BigQuery environment's tables from another one, or from the embedded warehouse.

use serde_json::json;

use super::mock::{Call, list, row, table};
use super::rig::{Rig, last_event};

const PROD: &str = "prod: {bigquery: {project: acme-prod, location: europe-west3}, protected: true}";
const ON_BIGQUERY: &str = "bigquery: {project: acme-dev, location: europe-west3}";
const ORDERS: &str = r#"config {type: "table"} SELECT 1 AS id"#;
const REPORT: &str = r#"config {type: "table"} SELECT * FROM ${ref("orders")}"#;

/// `dev` has these keys and defers to `prod`, which has `orders`.
fn rig(dev: &str, more: &[(&str, &str)]) -> Rig {
    let definitions = [&[("orders", ORDERS), ("report", REPORT)], more].concat();
    let rig = Rig::dataform(&format!("dev: {{defer_to: prod, {dev}}}, {PROD}"), &definitions);
    rig.mock.set_table("acme-prod.shop.orders", table(5, "2027-01-01T00:00:00Z"));
    rig.mock
        .state()
        .data
        .insert("acme-prod.shop.orders".into(), (1..=5).map(|n| row([json!(n.to_string())])).collect());
    rig
}

#[test]
fn bigquery_reads_a_missing_upstream_from_the_other_project() {
    let rig = rig(ON_BIGQUERY, &[]);
    rig.run(&["plan", "report"]).exits(0).says("reads acme-prod.shop.orders from prod");
    rig.run(&["run", "report"]).exits(0);
    rig.mock.set_table("acme-dev.shop.orders", table(1, "2027-01-01T00:00:00Z"));
    rig.run(&["run", "report"]).exits(0);
    let ran = rig.mock.ran();
    assert!(ran[0].contains("`acme-dev.shop.report`") && ran[0].contains("`acme-prod.shop.orders`"), "{ran:?}");
    assert!(!ran[1].contains("acme-prod"), "{ran:?}");
}

#[test]
fn bigquery_reads_a_missing_upstream_from_the_other_dataset() {
    let rig = rig("bigquery: {project: acme-prod, location: europe-west3}, schema_suffix: dev", &[]);
    rig.run(&["run", "report"]).exits(0);
    let ran = rig.mock.ran();
    assert!(ran[0].contains("`acme-prod.shop_dev.report`") && ran[0].contains("`acme-prod.shop.orders`"), "{ran:?}");
}

#[test]
fn routines_and_wildcards_are_deferred_too() {
    let twice = r#"config {type: "operations", hasOutput: true} CREATE FUNCTION ${self()}(n INT64) AS (2 * n)"#;
    let events = r#"config {type: "declaration", name: "events_*"}"#;
    let reader = r#"config {type: "table"} SELECT ${ref("twice")}(id) AS n FROM ${ref("events_*")}"#;
    let rig = rig(ON_BIGQUERY, &[("twice", twice), ("events", events), ("reader", reader)]);
    for project in ["acme-prod", "acme-dev"] {
        for name in ["a", "b", "events_20270104", "twice()"] {
            rig.mock.set_table(&format!("{project}.shop.{name}"), json!({}));
        }
        rig.run(&["run", "reader"]).exits(0);
        let sql = rig.mock.ran().pop().unwrap();
        assert!(sql.contains(&format!("`{project}.shop.twice`(id) AS n FROM `{project}.shop.events_*`")), "{sql}");
    }
}

#[test]
fn a_deferred_table_is_never_written_or_handed_to_unknown_code() {
    let direct = r#"config {type: "operations"} DELETE FROM ${ref("orders")} WHERE TRUE"#;
    let dynamic = r#"config {type: "operations"} CALL tools.empty('${ref("orders")}')"#;
    let rig = rig(ON_BIGQUERY, &[("direct", direct), ("dynamic", dynamic)]);
    rig.run(&["run", "direct", "dynamic"])
        .exits(1)
        .says("a deferred table that is only read")
        .says("cannot tell what CALL");
    assert!(rig.mock.calls(Call::Insert).is_empty());
}

#[test]
fn with_no_sample_rows_nothing_is_copied_and_the_error_says_so() {
    let rig = rig("", &[]);
    rig.run(&["run", "report"]).exits(1).says("nothing is copied").says("sample_rows");
    assert!(rig.mock.server.requests().is_empty());
}

#[test]
fn a_sample_has_that_many_rows_and_costs_no_query() {
    let rig = rig("sample_rows: 3", &[]);
    rig.run(&["plan", "report"]).exits(0).says("sampled: 3 rows");
    assert!(rig.mock.calls(Call::TableData).is_empty());
    rig.run(&["run", "report"]).exits(0).says("on sampled data");
    assert_eq!(
        rig.sandbox.query("dev", "SELECT id FROM shop.report ORDER BY id"),
        json!([{"id": 1}, {"id": 2}, {"id": 3}])
    );
    assert!(rig.mock.server.requests().iter().all(|request| request.method == "GET"));
}

#[test]
fn a_sample_keeps_nested_and_repeated_columns_and_their_types() {
    let rig = rig("sample_rows: 10", &[]);
    let item = json!([{"name": "tags", "type": "STRING", "mode": "REPEATED"}, {"name": "price", "type": "NUMERIC"}]);
    let fields = json!([
        {"name": "items", "type": "RECORD", "mode": "REPEATED", "fields": item},
        {"name": "ship", "type": "RECORD", "fields": [{"name": "order", "type": "DATE"}]},
        {"name": "seen", "type": "TIMESTAMP"},
        {"name": "raw", "type": "BYTES"},
        {"name": "doc", "type": "JSON"},
        {"name": "ratio", "type": "FLOAT"},
        {"name": "note", "type": "STRING"},
    ]);
    let items = list([row([list([json!("a"), json!("b")]), json!("12345678901234567890.123456789")])]);
    let scalars = ["1799042400000001", "AP8=", r#"{"k":[1]}"#, "-Infinity", "it's \\ é"].map(|text| json!(text));
    let full = row([items, row([json!("2027-01-04")])].into_iter().chain(scalars));
    let empty = row([list([])].into_iter().chain(vec![json!(null); 6]));
    rig.mock.set_table("acme-prod.shop.orders", json!({"schema": {"fields": fields}}));
    rig.mock.state().data.insert("acme-prod.shop.orders".into(), vec![full, empty]);
    rig.run(&["run", "report"]).exits(0);
    let expected = json!([
        {"items": [], "ship": null, "seen": null, "raw": null, "doc": null, "ratio": null, "note": null},
        {
            "items": [{"tags": ["a", "b"], "price": "12345678901234567890.123456789"}],
            "ship": {"order": "2027-01-04"}, "seen": "2027-01-04T06:00:00.000001Z", "raw": "AP8=",
            "doc": {"k": [1]}, "ratio": "-Infinity", "note": "it's \\ é",
        },
    ]);
    assert_eq!(rig.sandbox.query("dev", "SELECT * FROM shop.report ORDER BY seen"), expected);
}

#[test]
fn a_column_of_a_type_that_only_bigquery_has_does_not_stop_a_sample() {
    let rig = rig("sample_rows: 10", &[]);
    let values = json!({
        "GEOGRAPHY": "POINT(1 2)",
        "BIGNUMERIC": "123456789012345678901234567890123456.1234567890123456789",
        "INTERVAL": "1-2 3 4:5:6",
    });
    let columns = values.as_object().unwrap();
    let fields: Vec<_> = columns.keys().map(|kind| json!({"name": kind, "type": kind})).collect();
    rig.mock.set_table("acme-prod.shop.orders", json!({"schema": {"fields": fields}}));
    rig.mock.state().data.insert("acme-prod.shop.orders".into(), vec![row(columns.values().cloned())]);
    rig.run(&["run", "report"]).exits(0);
    assert_eq!(rig.sandbox.query("dev", "SELECT * FROM shop.report"), json!([values]));
}

#[test]
fn whatever_rests_on_a_sampled_source_is_marked_and_announces_nothing() {
    let rig = rig(
        "sample_rows: 3",
        &[
            ("orders", r#"config {type: "declaration"}"#),
            ("twin", REPORT),
            ("small", r#"config {type: "assertion"} SELECT * FROM ${ref("report")} WHERE id > 3"#),
        ],
    );
    let output = rig.run(&["run", "--json"]).exits(0).says("passed in sampled data");
    assert_eq!(last_event(&output, "a/s/checks.small")["sampled"], true);
    assert_eq!(output.events("run").last().unwrap()["sampled"], true);
    assert_eq!(output.announced(), [""; 0]);
    assert_eq!(rig.mock.calls(Call::TableData).len(), 2, "two pages, copied once for both readers");

    rig.run(&["run", "small"]).exits(0).says("passed in sampled data");
    rig.run(&["query", "SELECT COUNT(*) FROM shop.report"]).exits(0).says("sampled");
}

#[test]
fn a_view_is_not_sampled_since_that_would_be_billed() {
    let rig = rig("sample_rows: 3", &[]);
    rig.mock.set_table("acme-prod.shop.orders", json!({"type": "VIEW"}));
    rig.run(&["run", "report"]).exits(1).says("not a view").says("build it here instead");
    assert!(rig.mock.server.requests().iter().all(|request| request.method == "GET"));
}
