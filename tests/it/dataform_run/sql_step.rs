//! The `sql` step.

use serde_json::json;

use super::{dagdeck, exists, rows};
use crate::sandbox::Sandbox;

fn with_step(step: &str) -> Sandbox {
    Sandbox::with_config(&format!(
        "vars: {{name: t, text: plain}}\nareas:\n  main:\n    steps:\n      - id: it\n        {step}\n"
    ))
}

#[test]
fn a_parameter_stays_a_value_and_a_template_makes_a_name() {
    let sandbox = with_step("sql: CREATE TABLE d.${name}_${session_date_compact} AS SELECT @text AS v");
    let text = "it's'; DROP TABLE x; -- ${name} @name";
    sandbox.run(&["run", "--session", "2027-01-04", "--var", &format!("text={text}")]).exits(0);
    assert_eq!(rows(&sandbox, "dev", "SELECT v FROM d.t_20270104"), json!([[text]]));
}

#[test]
fn a_template_takes_only_what_a_name_can_hold() {
    let sandbox = with_step("sql: CREATE TABLE d.${name} AS SELECT 1 AS v");
    let run = sandbox.run(&["run", "--var", "name=t AS SELECT 2 AS v --"]).says("letters");
    assert_ne!(run.code, Some(0));
    assert!(!exists(&sandbox, "dev", "d.t"));
}

#[test]
fn a_file_gives_the_same_result_however_it_was_saved() {
    let sandbox = with_step("sql_file: make.sql");
    sandbox.write(
        "make.sql",
        "\u{feff}-- first\r\nCREATE TABLE d.${name} AS\r\nSELECT '''a\r\nb''' AS v, @text AS w;\r\n",
    );
    dagdeck(&sandbox, "run").exits(0);
    assert_eq!(rows(&sandbox, "dev", "SELECT * FROM d.t"), json!([["a\nb", "plain"]]));
}

#[test]
fn the_log_has_the_first_rows_or_the_error() {
    let sandbox = with_step("sql: SELECT n * 1001 AS big FROM UNNEST(GENERATE_ARRAY(1, 50)) AS n ORDER BY n");
    dagdeck(&sandbox, "run").exits(0);
    let log = sandbox.run(&["logs", "main/it"]).exits(0).says("the first 10 of 50 rows").says("10010");
    assert!(!log.stdout.contains("11011"));

    let sandbox = with_step("sql: SELECT * FROM d.absent");
    dagdeck(&sandbox, "run").exits(1);
    sandbox.run(&["logs", "main/it"]).exits(0).says("absent");
}
