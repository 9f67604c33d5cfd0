//! Tables, views, operations and assertions.

use serde_json::json;

use super::{ONE_STEP, SETTINGS, actions, dagdeck, define, exists, project, rows};
use crate::sandbox::Sandbox;

const TABLE: &str = r#"type: "table""#;
const VIEW: &str = r#"type: "view""#;

#[test]
fn a_project_with_no_config_runs_its_actions_and_unit_tests() {
    let sandbox = Sandbox::empty();
    sandbox.write("workflow_settings.yaml", SETTINGS);
    define(&sandbox, "a", TABLE, "SELECT 1 AS n");
    define(&sandbox, "b", VIEW, r#"SELECT n + 1 AS n FROM ${ref("a")}"#);
    define(&sandbox, "b_test", r#"type: "test", dataset: "b""#, "input \"a\" { SELECT 5 AS n }\nSELECT 6 AS n");
    let run = dagdeck(&sandbox, "run").exits(0).says("created view acme.d.b");
    assert_eq!(actions(&run, "succeeded"), ["b_test", "d.a", "d.b"]);
    assert_eq!(run.state("main/build/d.b"), "succeeded");
    assert_eq!(rows(&sandbox, "dev", "SELECT n FROM d.b"), json!([[2]]));
}

#[test]
fn an_action_can_change_its_kind() {
    let sandbox = project(ONE_STEP, &[]);
    let kinds = [TABLE, VIEW, r#"type: "incremental""#, r#"type: "view", materialized: true"#, TABLE];
    for (n, kind) in kinds.into_iter().enumerate() {
        define(&sandbox, "t", kind, &format!("SELECT {n} AS n -- no more"));
        dagdeck(&sandbox, "run").exits(0);
        assert_eq!(rows(&sandbox, "dev", "SELECT n FROM d.t"), json!([[n]]), "{kind}");
    }
}

#[test]
fn a_failed_build_leaves_the_old_table_whole() {
    for (old, new, broken) in [
        (TABLE, TABLE, "SELECT ERROR('no') AS n"),
        (TABLE, VIEW, "SELECT n FROM d.absent"),
        (VIEW, TABLE, "SELECT ERROR('no') AS n"),
    ] {
        let sandbox = project(ONE_STEP, &[("t", old, "SELECT 1 AS n")]);
        dagdeck(&sandbox, "run").exits(0);
        define(&sandbox, "t", new, broken);
        dagdeck(&sandbox, "run").exits(1);
        assert_eq!(rows(&sandbox, "dev", "SELECT n FROM d.t"), json!([[1]]), "{old} to {new}");
    }
}

#[test]
fn pre_and_post_operations_share_a_script_with_the_query() {
    let body = "pre_operations {\n DECLARE n INT64 DEFAULT 2; -- two\n---\n -- nothing\n---\n \
                CREATE TEMP FUNCTION twice(x INT64) AS (x * 2) }\n\
                SELECT twice(n) AS v, ';' AS s\n\
                post_operations { INSERT INTO ${self()} (v, s) VALUES (n, 'post'); }";
    let sandbox = project(ONE_STEP, &[("t", TABLE, body)]);
    dagdeck(&sandbox, "run").exits(0);
    assert_eq!(rows(&sandbox, "dev", "SELECT * FROM d.t ORDER BY v"), json!([[2, "post"], [4, ";"]]));
}

#[test]
fn a_table_takes_partitioning_clustering_options_and_descriptions() {
    let config = r#"type: "table", description: "It's \"quoted\"", columns: {n: "a number"},
        bigquery: {partitionBy: "day", clusterBy: ["n"], partitionExpirationDays: 36500, labels: {team: "x"},
                   additionalOptions: {friendly_name: "'T'"}}"#;
    let sandbox = project(ONE_STEP, &[("t", config, "SELECT DATE '2027-01-02' AS day, 1 AS n")]);
    dagdeck(&sandbox, "run").exits(0);
    sandbox.run(&["wait", "d.t$20270102", "--timeout", "30s"]).exits(0);
    sandbox.run(&["wait", "d.t$20270103", "--timeout", "200ms"]).exits(1);
}

#[test]
fn an_operation_that_failed_part_way_is_not_retried_unasked() {
    let config = "areas:\n  main:\n    steps: [{id: build, dataform: {}, retries: 2, retry_delay: 1ms}]\n";
    let body = "CREATE TABLE IF NOT EXISTS d.log (n INT64)\n---\nINSERT INTO d.log (n) VALUES (1)\n---\nSELECT * FROM d.absent";
    let sandbox = project(config, &[("load", r#"type: "operations""#, body)]);
    dagdeck(&sandbox, "run").exits(1).says("2 of 3 parts took effect");
    assert_eq!(rows(&sandbox, "dev", "SELECT n FROM d.log"), json!([[1]]));
}

#[test]
fn a_disabled_action_succeeds_and_builds_nothing() {
    let files = [
        ("off", r#"type: "table", disabled: true"#, "SELECT 1 AS n"),
        ("on", r#"type: "table", dependencies: ["off"]"#, "SELECT 2 AS n"),
    ];
    let sandbox = project(ONE_STEP, &files);
    assert_eq!(actions(&dagdeck(&sandbox, "run").exits(0), "succeeded"), ["d.off", "d.on"]);
    assert!(!exists(&sandbox, "dev", "d.off"));
}

#[test]
fn a_failed_assertion_shows_its_rows_and_blocks_only_what_depends_on_it() {
    let checked = r#"type: "table", assertions: {uniqueKey: ["id"], rowConditions: ["v > 0"]}"#;
    let sandbox = project(
        ONE_STEP,
        &[
            ("t", checked, "SELECT 7734 AS id, 1 AS v UNION ALL SELECT 7734, NULL"),
            ("free", VIEW, r#"SELECT * FROM ${ref("t")}"#),
            ("strict", r#"type: "view", dependOnDependencyAssertions: true"#, r#"SELECT * FROM ${ref("t")}"#),
            ("below", VIEW, r#"SELECT * FROM ${ref("strict")}"#),
        ],
    );
    let run = dagdeck(&sandbox, "run").exits(1).says("found 1 row");
    assert_eq!(actions(&run, "failed"), ["checks.d_t_assertions_uniqueKey_0"]);
    assert_eq!(actions(&run, "skipped"), ["d.below", "d.strict"]);
    assert_eq!(actions(&run, "succeeded"), ["checks.d_t_assertions_rowConditions", "d.free", "d.t"]);
    sandbox.run(&["logs", "main/build/checks.d_t_assertions_uniqueKey_0"]).exits(0).says("7734");
}

#[test]
fn a_retry_compiles_the_mended_file_and_runs_only_what_is_missing() {
    let check = r#"type: "assertion""#;
    let sandbox = project(
        ONE_STEP,
        &[
            ("a", TABLE, "SELECT 1 AS n"),
            ("sane", check, r#"SELECT * FROM ${ref("a")} WHERE n > 0"#),
            ("b", r#"type: "table", dependencies: ["sane"]"#, r#"SELECT * FROM ${ref("a")}"#),
        ],
    );
    assert!(dagdeck(&sandbox, "run").exits(1).announced().is_empty());
    define(&sandbox, "sane", check, r#"SELECT * FROM ${ref("a")} WHERE n < 0"#);
    let retry = dagdeck(&sandbox, "retry").exits(0);
    assert_eq!(actions(&retry, "running"), ["checks.sane", "d.b"]);
    assert_eq!(retry.announced(), ["MAIN"]);
}

#[test]
fn a_step_sees_the_files_that_the_step_before_it_wrote() {
    let config = "areas:\n  main:\n    steps:\n      - {id: first, dataform: {}}\n      \
                  - {id: edit, run: cp next definitions/t.sqlx}\n      - {id: second, dataform: {}}\n";
    let sandbox = project(config, &[("t", TABLE, "SELECT 1 AS n")]);
    sandbox.write("next", "config { type: \"table\" }\nSELECT 2 AS n\n");
    dagdeck(&sandbox, "run").exits(0);
    assert_eq!(rows(&sandbox, "dev", "SELECT n FROM d.t"), json!([[2]]));
}

#[test]
fn a_compile_error_fails_the_step_and_names_the_file_from_the_root() {
    let sandbox = Sandbox::with_config(&format!("dataform: {{dir: models}}\n{ONE_STEP}"));
    sandbox.write("models/workflow_settings.yaml", SETTINGS);
    sandbox.write("models/definitions/t.sqlx", "config { type: \"table\" }\n\nSELECT ${nothing}\n");
    let run = dagdeck(&sandbox, "run").exits(1).says("models/definitions/t.sqlx:3");
    assert_eq!(run.state("main/build"), "failed");
}

#[test]
fn only_the_misnamed_model_fails_and_before_it_is_built() {
    let sandbox = project(
        &format!("naming: {{dimensions: dim_, staging: stg_}}\n{ONE_STEP}"),
        &[
            ("dimensions/dim_users", TABLE, "SELECT 1 AS n"),
            ("staging/stg_users", VIEW, "SELECT 1 AS n"),
            ("fct_users", TABLE, "SELECT 1 AS n"),
            ("dimensions/customers", TABLE, "SELECT 1 AS n"),
            ("dimensions/is_free", r#"type: "assertion""#, "SELECT 1 AS n FROM UNNEST([1]) WHERE FALSE"),
            ("report", VIEW, r#"SELECT * FROM ${ref("customers")}"#),
        ],
    );
    let run = dagdeck(&sandbox, "run --schema-suffix pr").exits(1).says("dimensions/customers.sqlx").says("dim_");
    assert_eq!(actions(&run, "succeeded"), ["checks.is_free", "d.dim_users", "d.fct_users", "d.stg_users"]);
    assert_eq!(
        (actions(&run, "failed"), actions(&run, "skipped")),
        (vec!["d.customers".into()], vec!["d.report".into()])
    );
    assert!(exists(&sandbox, "dev", "d_pr.dim_users") && !exists(&sandbox, "dev", "d_pr.customers"));
}

#[test]
fn an_old_style_project_with_names_written_out_runs_area_by_area() {
    let sandbox = Sandbox::with_config(
        "areas:\n  stock:\n    steps:\n      - {id: make, dataform: {tags: make}}\n      - {id: show, dataform: {tags: show}}\n",
    );
    sandbox
        .write("dataform.json", r#"{"warehouse": "bigquery", "defaultSchema": "old", "defaultDatabase": "a-b-123"}"#);
    let script = "create table if not exists old.items as select 1 as id\n;\ncreate table if not exists old.bins as select 2 as id\n;";
    define(&sandbox, "make", r#"type: "operations", tags: "make""#, script);
    define(&sandbox, "items", r#"type: "declaration""#, "");
    define(
        &sandbox,
        "both",
        r#"type: "view", tags: ["show"]"#,
        r#"select * from ${ref("items")} union all select * from old.bins"#,
    );
    dagdeck(&sandbox, "run").exits(0);
    assert_eq!(rows(&sandbox, "dev", "SELECT id FROM old.both ORDER BY id"), json!([[1], [2]]));
}

#[test]
fn a_retry_builds_again_the_table_that_was_mended_for_its_assertion() {
    let checked = r#"type: "table", assertions: {nonNull: ["n"]}"#;
    let sandbox = project(ONE_STEP, &[("t", checked, "SELECT NULL AS n"), ("apart", TABLE, "SELECT 1 AS n")]);
    dagdeck(&sandbox, "run").exits(1);
    define(&sandbox, "t", checked, "SELECT 1 AS n");
    assert_eq!(
        actions(&dagdeck(&sandbox, "retry").exits(0), "running"),
        ["checks.d_t_assertions_rowConditions", "d.t"]
    );
}
