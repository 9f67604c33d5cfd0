//! `dagdeck query`.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::project;
use crate::sandbox::{Output, eventually};

#[test]
fn json_is_one_array_of_rows_with_every_column_named() {
    let sql = "SELECT 1 AS n, 2.5 AS n, 'x', NULL, STRUCT([1] AS a) AS s";
    assert_eq!(project().query("dev", sql), json!([{"n": 1, "n_1": 2.5, "f0_": "x", "f1_": null, "s": {"a": [1]}}]));
    assert_eq!(project().query("dev", "CREATE TABLE d.t (n INT64); SELECT * FROM d.t"), json!([]));
}

#[test]
fn a_table_says_what_it_leaves_out_and_keeps_control_characters_off_the_screen() {
    let sandbox = project();
    let shown =
        sandbox.run(&["query", "--max-rows", "1", "SELECT 'a\\x1b[2J' AS s, NULL AS n FROM UNNEST([1, 2])"]).exits(0);
    assert!(!shown.stdout.contains('\x1b'));
    shown.says("NULL").says("the first 1 of 2 rows");
    sandbox.run(&["query", "CREATE TABLE d.t (n INT64); INSERT d.t VALUES (1), (2)"]).exits(0).says("2 rows changed");
}

#[test]
fn variables_are_parameters_and_sql_may_come_from_standard_input_however_it_was_saved() {
    let sandbox = project();
    sandbox.write("q.sql", "\u{feff}-- first\r\nSELECT @who AS who, DATE_ADD(@session_date, INTERVAL 1 DAY) AS day, '''a\r\nb''' AS s;\r\n");
    let mut query = sandbox.command(&["query", "-", "--json", "--var", "who=o'x", "--session", "2027-01-04"]);
    let output = Output::of(query.stdin(std::fs::File::open(sandbox.path("q.sql")).unwrap())).exits(0);
    assert_eq!(output.json(), json!([{"who": "o'x", "day": "2027-01-05", "s": "a\nb"}]));
    sandbox.run(&["query", "-- a comment\nSELECT @absent"]).exits(1).says("@absent has no value");
}

#[test]
fn a_protected_environment_is_read_freely_and_written_only_with_yes() {
    let sandbox = project();
    for write in [
        "CREATE TABLE d.t (n INT64)",
        "IF TRUE THEN CREATE SCHEMA d; END IF",
        "EXECUTE IMMEDIATE 'CREATE ' || 'SCHEMA d'",
    ] {
        sandbox.run(&["query", "-e", "prod", write]).exits(2).says("--yes");
    }
    sandbox.run(&["query", "-e", "prod", "CREATE TEMP TABLE t AS SELECT 1 AS n; SELECT * FROM t"]).exits(0);
    assert!(!sandbox.path(".dagdeck").exists());
    sandbox.query("prod", "CREATE TABLE d.t (n INT64)");
    assert_eq!(sandbox.read(".dagdeck/.gitignore"), "*\n");
    sandbox.run(&["query", "SELECT * FROM d.t"]).exits(1).says("d.t was not found in environment dev");
}

#[test]
fn an_error_names_its_place() {
    let sandbox = project();
    sandbox
        .run(&["query", "SELECT 1,\n  SOUNDEX('a')"])
        .exits(1)
        .says("does not support the function SOUNDEX at [2:3]");
    sandbox.run(&["query", "SELECT 1;\nSELECT 1 / 0"]).exits(1).says("division by zero at [2:1]");
    sandbox.run(&["query", "SELECT (1"]).exits(1).says("syntax error");
    sandbox.run(&["query", " "]).exits(2);
}

#[test]
fn a_signal_ends_the_query() {
    let sandbox = project();
    let query = sandbox.command(&["query", "CREATE SCHEMA d; LOOP END LOOP"]).stdout(Stdio::piped()).spawn().unwrap();
    eventually("the query has started", || sandbox.path(".dagdeck/warehouse/dev.duckdb").exists());
    kill(Pid::from_raw(query.id().cast_signed()), Signal::SIGINT).unwrap();
    Output::from(query.wait_with_output().unwrap()).exits(130);
}
