//! What a person is told when the warehouse refuses an action's SQL.

use dagdeck::dataform::materialise::Position;

use super::{ONE_STEP, dagdeck, define, project};
use crate::sandbox::Sandbox;

const TABLE: &str = r#"type: "table""#;

#[test]
fn an_error_names_the_line_of_the_file_and_shows_the_compiled_sql() {
    let sandbox = project(ONE_STEP, &[("a", TABLE, "SELECT 1 AS n")]);
    sandbox.write(
        "includes/parts.js",
        r"module.exports = { three: '1 AS x,\n2 AS y,\n3 AS z', bad: 'typo', long: '1 AS x,\ntypo,\n3 AS z' };",
    );
    let cases = [
        ("plain", "pre_operations {\n DECLARE x INT64;\n}\nSELECT\n  typo\nFROM ${ref('a')}", ":6"),
        ("grown", "SELECT ${parts.three},\n  ${parts.bad} + 1 AS m\nFROM ${ref('a')}", ":3"),
        ("twice", "SELECT\n  n\nFROM ${ref('a')} UNION ALL\nSELECT\n  n\nFROM (SELECT 1 AS m)", ":6"),
        ("after", "SELECT 1 AS n\npost_operations { DELETE FROM ${self()} WHERE typo; }", ":3"),
        ("alone", "SELECT\n  ${parts.bad}\nFROM\n  ${ref('a')}", ":3"),
        ("included", "SELECT\n  ${parts.long}\nFROM ${ref('a')}", ""),
    ];
    cases.iter().for_each(|(name, body, _)| define(&sandbox, name, TABLE, body));
    let mut run = dagdeck(&sandbox, "run").exits(1);
    for (name, _, line) in cases {
        run = run.says(&format!("definitions/{name}.sqlx{line}: unrecognized name"));
    }
    sandbox.run(&["logs", "main/build/d.grown"]).exits(0).says("    3 AS z,\n      typo + 1 AS m\n      ^\n");
}

#[test]
fn a_missing_upstream_comes_with_the_reason_for_it() {
    let sandbox = project(ONE_STEP, &[("reader", TABLE, "SELECT * FROM ${ref('source')}")]);
    for (config, body, advice) in [
        (r#"type: "declaration""#, "", "d.source is only declared"),
        (r#"type: "table", disabled: true"#, "SELECT 1 AS n", "d.source is disabled"),
        (TABLE, "SELECT 1 AS n", "the selector +d.reader builds it first"),
    ] {
        define(&sandbox, "source", config, body);
        dagdeck(&sandbox, "run reader").exits(1).says("definitions/reader.sqlx:2").says(advice);
    }
    dagdeck(&sandbox, "run +d.reader").exits(0);
    define(&sandbox, "reader", TABLE, "SELECT source_id FROM ${ref('source')}");
    assert!(!dagdeck(&sandbox, "run reader").exits(1).stdout.contains("has not been built"));
}

#[test]
fn an_error_in_a_sql_file_names_its_line() {
    let sandbox = Sandbox::with_config("areas: {main: {steps: [{id: it, sql_file: sql/tidy.sql}]}}");
    sandbox.write("sql/tidy.sql", "SELECT 1;\r\n\r\nSELECT typo;\r\n");
    dagdeck(&sandbox, "run").exits(1).says("sql/tidy.sql:3: unrecognized name: typo");
}

#[test]
fn a_position_outside_the_sql_or_far_along_a_line_does_no_harm() {
    for error in ["no", "no at [0:1]", "no at [2:1]", "no at [1:x]", "no at [1:1"] {
        assert!(Position::find(error, "SELECT 1").is_none(), "{error}");
    }
    let sql = format!("{}typo{}", "é".repeat(5000), " ".repeat(5000));
    let excerpt = Position::find("no at [1:5001]", &sql).unwrap().excerpt();
    let place = |line: usize, wanted| excerpt.lines().nth(line).unwrap().chars().position(|found| found == wanted);
    assert_eq!((place(0, 't'), place(1, '^')), (Some(104), Some(104)));
}
