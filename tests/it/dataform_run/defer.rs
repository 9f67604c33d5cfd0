//! Reading upstream tables from the environment that dev defers to.

use serde_json::{Value, json};

use super::{actions, dagdeck, define, exists, project, rows};
use crate::sandbox::Sandbox;

pub const CONFIG: &str = "
environments:
  dev: {defer_to: prod, vars: {place: dev}}
  prod: {vars: {place: prod}}
areas:
  up:
    steps: [{id: build, dataform: {tags: up}}]
  down:
    after: up
    steps: [{id: build, dataform: {tags: down}}]
";
const PLACE: &str = "SELECT '${dataform.projectConfig.vars.place}' AS place";
const READ_A: &str = r#"SELECT place FROM ${ref("a")}"#;

/// The table `a` says where it was built, and the view `b` reads it. Only prod has them.
fn built_in_prod(config: &str, a: &str) -> Sandbox {
    let a = format!(r#"type: "table", tags: ["up"], {a}"#);
    let sandbox = project(config, &[("a", &a, PLACE), ("b", r#"type: "view", tags: ["down"]"#, READ_A)]);
    dagdeck(&sandbox, "run -e prod").exits(0);
    sandbox
}

#[track_caller]
fn b_after(sandbox: &Sandbox, command: &str) -> Value {
    dagdeck(sandbox, command).exits(0);
    rows(sandbox, "dev", "SELECT place FROM d.b")[0][0].clone()
}

#[test]
fn a_missing_upstream_is_read_from_there_and_the_view_over_it_keeps_working() {
    let sandbox = built_in_prod(CONFIG, "");
    sandbox.run(&["plan", "down"]).exits(0).says("d.a from prod").says(" old)");
    assert!(!exists(&sandbox, "dev", "d.b"));
    assert_eq!(b_after(&sandbox, "run down"), "prod");
    sandbox.run(&["logs", "down/build/d.b"]).exits(0).says("d.a from prod").says(" old)");
    assert!(!exists(&sandbox, "dev", "d.a"));
    dagdeck(&sandbox, "run down --no-defer").exits(1);
}

#[test]
fn a_table_that_is_here_wins_unless_state_is_favoured_and_the_run_did_not_build_it() {
    let sandbox = built_in_prod(CONFIG, "");
    assert!(!sandbox.run(&["plan"]).exits(0).stdout.contains("d.a from prod"));
    assert_eq!(b_after(&sandbox, "run"), "dev");
    assert_eq!(b_after(&sandbox, "run down"), "dev");
    assert_eq!(b_after(&sandbox, "run down --favor-state"), "prod");
    assert_eq!(b_after(&sandbox, "run --favor-state"), "dev");
}

#[test]
fn a_deferred_action_step_or_area_is_read_from_there_although_it_is_here() {
    let sandbox = built_in_prod(CONFIG, "");
    for node in ["a", "up/build", "up"] {
        assert_eq!(b_after(&sandbox, "run"), "dev");
        assert_eq!(b_after(&sandbox, &format!("run --defer-node {node}")), "prod", "{node}");
        assert_eq!(b_after(&sandbox, "run"), "dev");
        assert_eq!(b_after(&sandbox, &format!("run down --defer-node {node}")), "prod", "{node}");
    }
}

#[test]
fn a_deferred_table_that_is_not_there_is_never_read_from_here_instead() {
    let sandbox = built_in_prod(CONFIG, "");
    dagdeck(&sandbox, "run").exits(0);
    sandbox.query("prod", "DROP TABLE d.a");
    let run = dagdeck(&sandbox, "run --defer-node a").exits(1).says("prod does not have it");
    assert_eq!(actions(&run, "failed"), ["d.b"]);
}

#[test]
fn the_other_environment_has_its_own_suffix_and_vars() {
    let config = CONFIG.replace("prod: {vars", "prod: {schema_suffix: live, vars");
    for naming in [r#"schema: "raw_" + dataform.projectConfig.vars.place"#, r#"schema: "raw""#] {
        let sandbox = built_in_prod(&config, naming);
        dagdeck(&sandbox, "run down --schema-suffix pr7 --var place=mine").exits(0).says("_live.a from prod");
        assert_eq!(rows(&sandbox, "dev", "SELECT place FROM d_pr7.b"), json!([["prod"]]));
    }
}

#[test]
fn declared_and_disabled_tables_are_borrowed_too() {
    for a in [r#"type: "declaration""#, r#"type: "table", tags: ["up"], disabled: true"#] {
        let sandbox = built_in_prod(CONFIG, "");
        define(&sandbox, "a", a, if a.contains("table") { PLACE } else { "" });
        define(&sandbox, "other", r#"type: "view", tags: ["up"]"#, PLACE);
        assert_eq!(b_after(&sandbox, "run"), "prod", "{a}");
    }
}

#[test]
fn nothing_is_written_through_a_borrowed_reference() {
    let sandbox = built_in_prod(CONFIG, "");
    for (config, body) in [
        ("operations", r#"DELETE FROM ${ref("a")} WHERE TRUE"#),
        ("operations", r#"DROP TABLE ${ref("a")}"#),
        ("operations", r#"EXECUTE IMMEDIATE "TRUNCATE TABLE ${ref("a")}""#),
        ("table", r#"SELECT 1 AS n post_operations { UPDATE ${ref("a")} SET place = 'x' WHERE TRUE }"#),
    ] {
        define(&sandbox, "writer", &format!(r#"type: "{config}", tags: ["down"]"#), &body.replace(" post_", "\npost_"));
        assert_eq!(actions(&dagdeck(&sandbox, "run writer").exits(1), "failed"), ["d.writer"]);
        assert_eq!(rows(&sandbox, "prod", "SELECT place FROM d.a"), json!([["prod"]]), "{body}");
    }
}

#[test]
fn an_incremental_that_is_only_there_starts_afresh_here() {
    let sandbox = built_in_prod(CONFIG, "");
    let body = format!("{READ_A} ${{when(incremental(), `WHERE place NOT IN (SELECT place FROM ${{self()}})`)}}");
    define(&sandbox, "log", r#"type: "incremental", tags: ["down"]"#, &body);
    for command in ["run log -e prod", "run log", "run log --favor-state"] {
        dagdeck(&sandbox, command).exits(0);
    }
    assert_eq!(rows(&sandbox, "dev", "SELECT place FROM d.log"), json!([["prod"]]));
}

#[test]
fn a_function_is_borrowed_like_a_table() {
    let sandbox = built_in_prod(CONFIG, "");
    let create = "CREATE OR REPLACE FUNCTION ${self()}(s STRING) AS (s || '${dataform.projectConfig.vars.place}')";
    define(&sandbox, "tag", r#"type: "operations", hasOutput: true, tags: ["up"]"#, create);
    define(&sandbox, "b", r#"type: "view", tags: ["down"]"#, r#"SELECT ${ref("tag")}('in ') AS place"#);
    dagdeck(&sandbox, "run -e prod").exits(0);
    sandbox.run(&["plan", "down"]).exits(0).says("d.tag() from prod");
    assert_eq!(b_after(&sandbox, "run down"), "in prod");
    dagdeck(&sandbox, "run tag").exits(0);
    assert_eq!(b_after(&sandbox, "run down"), "in dev");
}

#[test]
fn a_wildcard_is_borrowed_while_no_table_here_matches_it() {
    let sandbox = built_in_prod(CONFIG, "");
    define(&sandbox, "events", r#"type: "declaration", schema: "raw", name: "events_*""#, "");
    define(
        &sandbox,
        "b",
        r#"type: "view", tags: ["down"]"#,
        r#"SELECT _TABLE_SUFFIX AS place FROM ${ref("events_*")}"#,
    );
    for place in ["prod", "dev"] {
        sandbox.query(place, &format!("CREATE TABLE raw.events_{place} AS SELECT 1 AS n"));
        assert_eq!(b_after(&sandbox, "run down"), place);
    }
}
