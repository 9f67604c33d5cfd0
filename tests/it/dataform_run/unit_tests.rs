//! Dataform's unit tests.

use super::{actions, dagdeck, define, exists, project};

const CONFIG: &str =
    "areas:\n  main:\n    steps:\n      - {id: tests, dataform: {test: true}}\n      - {id: build, dataform: {}}\n";

#[test]
fn results_are_compared_by_name_type_and_value_and_in_order_only_under_order_by() {
    let (from, two) = (r#"FROM ${ref("source")}"#, "SELECT 2 AS n UNION ALL SELECT 1");
    let cases = [
        (format!("SELECT n {from}"), two, None),
        (format!("SELECT n, 'x' AS s {from} WHERE n = 1"), "SELECT 'x' AS S, 1.0 AS N", None),
        (format!("SELECT ROW_NUMBER() OVER (ORDER BY n) AS n {from}"), two, None),
        (format!("SELECT n {from} ORDER BY n DESC"), two, None),
        (format!("SELECT n {from} ORDER BY n"), two, Some("another order")),
        (format!("SELECT n {from}"), "SELECT 1 AS n UNION ALL SELECT 4711", Some("1 row missing and 1 row unexpected")),
        (format!("SELECT 1 AS n {from}"), "SELECT 1 AS n", Some("1 row unexpected")),
        (format!("SELECT n {from} WHERE FALSE"), "SELECT 1 AS n", Some("1 row missing")),
        (format!("SELECT n {from} WHERE FALSE"), "SELECT 1 AS other LIMIT 0", None),
        (format!("SELECT n AS m {from}"), two, Some("lacks n and also has m")),
        ("SELECT DATE '2027-01-01' AS d".into(), "SELECT '2027-01-01' AS d", Some("d to be STRING, but it is DATE")),
        (
            "SELECT [STRUCT(DATE '2027-01-01' AS d)] AS a".into(),
            "SELECT [STRUCT('2027-01-01' AS d)] AS a",
            Some("to be"),
        ),
        ("SELECT CAST(NULL AS STRING) AS s".into(), "SELECT NULL AS s", None),
        ("SELECT CAST(NULL AS STRING) AS s".into(), "SELECT 'NULL' AS s", Some("1 row missing")),
        ("SELECT [STRUCT(1 AS a, 2 AS b)] AS s".into(), "SELECT [STRUCT(2.0 AS B, 1 AS a)] AS s", None),
        ("SELECT [1, 2] AS a".into(), "SELECT [2, 1] AS a", Some("1 row missing")),
        ("SELECT 9007199254740993 AS n".into(), "SELECT 9007199254740992 AS n", Some("1 row missing")),
    ];
    let sandbox = project(CONFIG, &[("source", r#"type: "declaration""#, "")]);
    for (number, (query, expected, _)) in cases.iter().enumerate() {
        define(&sandbox, &format!("v{number}"), r#"type: "view""#, query);
        let body = format!("input \"source\" {{ SELECT 1 AS n UNION ALL SELECT 2 }}\n{expected}");
        define(&sandbox, &format!("t{number}"), &format!(r#"type: "test", dataset: "v{number}""#), &body);
    }
    let run = dagdeck(&sandbox, "run").exits(1).says("- missing     4711").says("+ unexpected  2");
    let events = run.events("node");
    for (number, (query, _, fault)) in cases.iter().enumerate() {
        let last = events.iter().rfind(|event| event["node"] == format!("main/tests/t{number}")).unwrap();
        assert_eq!(last["state"], if fault.is_some() { "failed" } else { "succeeded" }, "{query}: {last}");
        assert!(last["reason"].as_str().unwrap_or_default().contains(fault.unwrap_or_default()), "{query}: {last}");
    }
    assert_eq!(run.state("main/build"), "skipped");
    assert!(run.announced().is_empty());
}

#[test]
fn an_incremental_is_tested_with_its_variables_and_writes_nothing() {
    let body = r#"pre_operations { DECLARE floor INT64 DEFAULT 1; CREATE TABLE d.side AS SELECT 1 AS n }
        SELECT n FROM ${ref("source")} WHERE n > floor"#;
    let sandbox = project(
        CONFIG,
        &[
            ("source", r#"type: "declaration""#, ""),
            ("t", r#"type: "incremental""#, body),
            (
                "check",
                r#"type: "test", dataset: "t""#,
                "input \"source\" { SELECT 1 AS n UNION ALL SELECT 2 }\nSELECT 2 AS n",
            ),
        ],
    );
    assert_eq!(actions(&dagdeck(&sandbox, "run main/tests").exits(0), "succeeded"), ["check"]);
    assert!(!exists(&sandbox, "dev", "d.side") && !exists(&sandbox, "dev", "d.t"));
}

#[test]
fn with_no_config_a_failing_test_keeps_its_table_from_being_built_until_it_is_mended() {
    let sandbox = project(
        "",
        &[
            ("t", r#"type: "table""#, "SELECT 2 AS n"),
            ("apart", r#"type: "table""#, "SELECT 2 AS n"),
            ("check", r#"type: "test", dataset: "t""#, "SELECT 1 AS n"),
        ],
    );
    std::fs::remove_file(sandbox.path("dagdeck.yaml")).unwrap();
    assert_eq!(actions(&dagdeck(&sandbox, "run").exits(1), "skipped"), ["d.t"]);
    define(&sandbox, "t", r#"type: "table""#, "SELECT 1 AS n");
    let retry = dagdeck(&sandbox, "retry").exits(0);
    assert_eq!(actions(&retry, "running"), ["check", "d.t"]);
    assert_eq!(retry.announced(), ["MAIN"]);
}
