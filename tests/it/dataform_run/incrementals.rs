//! Incremental tables.

use serde_json::{Value, json};

use super::{ONE_STEP, dagdeck, define, project, rows};
use crate::sandbox::{Output, Sandbox};

/// An incremental table, first built from this query.
fn built(config: &str, body: &str) -> Sandbox {
    let sandbox = project(ONE_STEP, &[]);
    again(&sandbox, config, body, "run").exits(0);
    sandbox
}

fn again(sandbox: &Sandbox, config: &str, body: &str, command: &str) -> Output {
    define(sandbox, "t", &format!(r#"type: "incremental", {config}"#), body);
    dagdeck(sandbox, command)
}

fn contents(sandbox: &Sandbox) -> Value {
    rows(sandbox, "dev", "SELECT * FROM d.t ORDER BY 1, 2")
}

#[test]
fn later_runs_insert_and_a_full_refresh_starts_over() {
    let body = r#"SELECT ${when(incremental(), `(SELECT MAX(id) + 1 FROM ${self()})`, "1")} AS id, 'x' AS `order`"#;
    let sandbox = built("", body);
    dagdeck(&sandbox, "run").exits(0).says("inserted into acme.d.t: 1 row");
    assert_eq!(contents(&sandbox), json!([[1, "x"], [2, "x"]]));
    dagdeck(&sandbox, "run --full-refresh").exits(0);
    assert_eq!(contents(&sandbox), json!([[1, "x"]]));
    dagdeck(&sandbox, "run").exits(0);
    sandbox.write("dagdeck.yaml", ONE_STEP.replace("{}", "{full_refresh: true}"));
    dagdeck(&sandbox, "run").exits(0);
    assert_eq!(contents(&sandbox), json!([[1, "x"]]));
}

#[test]
fn a_protected_table_keeps_its_rows_through_a_full_refresh() {
    let sandbox = built("protected: true", "SELECT 1 AS id, 'old' AS v");
    again(&sandbox, "protected: true", "SELECT 2 AS id, 'new' AS v", "run --full-refresh").exits(0).says("protected");
    assert_eq!(contents(&sandbox), json!([[1, "old"], [2, "new"]]));
}

#[test]
fn a_unique_key_merges_whatever_the_order_of_columns() {
    let config = r#"uniqueKey: ["id"]"#;
    let sandbox = built(config, "SELECT 1 AS id, 'a' AS v UNION ALL SELECT 2, 'b'");
    again(&sandbox, config, "SELECT 'B' AS v, 2 AS id UNION ALL SELECT 'C', 3 -- end", "run")
        .exits(0)
        .says("merged into");
    assert_eq!(contents(&sandbox), json!([[1, "a"], [2, "B"], [3, "C"]]));
}

#[test]
fn a_partition_filter_limits_the_rows_that_a_merge_can_match() {
    let config =
        r#"uniqueKey: ["id"], bigquery: {partitionBy: "day", updatePartitionFilter: "day >= '2027-01-02' OR FALSE"}"#;
    let sandbox = built(config, "SELECT 1 AS id, DATE '2027-01-01' AS day UNION ALL SELECT 2, DATE '2027-01-02'");
    again(&sandbox, config, "SELECT id, DATE '2027-01-03' AS day FROM UNNEST([1, 2]) AS id", "run").exits(0);
    assert_eq!(contents(&sandbox), json!([[1, "2027-01-01"], [1, "2027-01-03"], [2, "2027-01-03"]]));
}

#[test]
fn insert_overwrite_replaces_just_the_partitions_that_have_new_rows() {
    let config = r#"incrementalStrategy: "INSERT_OVERWRITE", bigquery: {partitionBy: "day"}"#;
    let sandbox = built(config, "SELECT 1 AS id, DATE '2027-01-01' AS day UNION ALL SELECT 2, DATE '2027-01-02'");
    again(&sandbox, config, "SELECT 3 AS id, DATE '2027-01-02' AS day", "run").exits(0);
    assert_eq!(contents(&sandbox), json!([[1, "2027-01-01"], [3, "2027-01-02"]]));
    for id in [4, 5] {
        again(&sandbox, config, &format!("SELECT {id} AS id, CAST(NULL AS DATE) AS day"), "run").exits(0);
    }
    again(&sandbox, config, "SELECT 6 AS id, DATE '2027-01-01' AS day", "run").exits(0);
    assert_eq!(contents(&sandbox), json!([[3, "2027-01-02"], [5, null], [6, "2027-01-01"]]));
}

#[test]
fn a_declared_checkpoint_reaches_the_incremental_query() {
    let body = r#"pre_operations {
          DECLARE checkpoint DEFAULT (${when(incremental(), `SELECT MAX(id) FROM ${self()}`, "SELECT 0")})
        }
        SELECT checkpoint + 1 AS id, 'x' AS v"#;
    let sandbox = built("", body);
    dagdeck(&sandbox, "run").exits(0);
    assert_eq!(contents(&sandbox), json!([[1, "x"], [2, "x"]]));
}

#[test]
fn each_rule_for_schema_changes_does_what_it_says() {
    let (wider, other) = ("SELECT 2 AS ID, 'b' AS v, [1.5] AS w", "SELECT 2 AS id, STRUCT(3 AS x) AS w");
    let untouched = json!([{"id": 1, "v": "a"}]);
    for (rule, query, refusal, after) in [
        ("IGNORE", wider, None, json!([{"id": 1, "v": "a"}, {"id": 2, "v": "b"}])),
        ("FAIL", "SELECT 'b' AS V, 2 AS id", None, json!([{"id": 1, "v": "a"}, {"id": 2, "v": "b"}])),
        ("FAIL", other, Some("adds w and lacks v"), untouched.clone()),
        ("EXTEND", wider, None, json!([{"id": 1, "v": "a", "w": []}, {"id": 2, "v": "b", "w": [1.5]}])),
        ("EXTEND", other, Some("lacks v"), untouched.clone()),
        ("SYNCHRONIZE", other, None, json!([{"id": 1, "w": null}, {"id": 2, "w": {"x": 3}}])),
        ("SYNCHRONIZE", "SELECT 'b' AS v", Some("part of the uniqueKey"), untouched.clone()),
        ("SYNCHRONIZE", "SELECT IF(n = 2, ERROR('no'), n) AS id FROM UNNEST([2]) AS n", Some("no"), untouched.clone()),
    ] {
        let config = format!(r#"uniqueKey: ["id"], onSchemaChange: "{rule}""#);
        let sandbox = built(&config, "SELECT 1 AS id, 'a' AS v");
        again(&sandbox, &config, query, "run").exits(i32::from(refusal.is_some())).says(refusal.unwrap_or("merged"));
        assert_eq!(sandbox.query("dev", "SELECT * FROM d.t ORDER BY id"), after, "{rule}: {query}");
    }
}

#[test]
fn looking_for_new_columns_runs_no_pre_operation_that_writes() {
    let config = r#"onSchemaChange: "EXTEND""#;
    let sandbox = built(config, "SELECT 1 AS id, 'a' AS v");
    let body = "pre_operations { DECLARE n INT64 DEFAULT 5; UPDATE ${self()} SET id = id * 2 WHERE TRUE }\n\
                SELECT 3 AS id, 'b' AS v, n AS w";
    again(&sandbox, config, body, "run").exits(0);
    assert_eq!(contents(&sandbox), json!([[2, "a", null], [3, "b", 5]]));
}
