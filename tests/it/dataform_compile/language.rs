//! Where dagdeck reads more than the official CLI does. What the two share is in the fixtures.

use serde_json::json;

use super::{action, graph, project, words};
use crate::sandbox::Sandbox;

#[test]
fn a_block_with_no_space_before_its_brace_is_still_a_block() {
    let graph = graph(&project(&[(
        "a.sqlx",
        "config{type: 'table'}\njs{const n = 1}\nSELECT ${n}\npre_operations{ SELECT 0 }",
    )]));
    assert_eq!(words(&action(&graph, "a")["query"]), "SELECT 1");
    assert_eq!(words(&action(&graph, "a")["preOps"][0]), "SELECT 0");
}

#[test]
fn an_apostrophe_in_a_hash_comment_hides_nothing() {
    let graph = graph(&project(&[("a.sqlx", "# the shop's view\nconfig { type: 'view' }\nSELECT 1 -- ${inert}")]));
    assert_eq!(words(&action(&graph, "a")["query"]), "# the shop's view SELECT 1 -- ${inert}");
}

#[test]
fn a_brace_or_quote_in_a_regular_expression_ends_nothing() {
    let text =
        "config { type: 'view' }\njs { const tidy = (s) => s.replace(/['}]/g, ''); }\nSELECT ${tidy(\"4'2}\") / 2}";
    assert_eq!(words(&action(&graph(&project(&[("a.sqlx", text)])), "a")["query"]), "SELECT 21");
}

#[test]
fn a_backslash_in_a_comment_never_breaks_or_ends_the_comment() {
    let text = "config { type: 'view' }\n-- C:\\users\\new\nSELECT 1";
    assert_eq!(action(&graph(&project(&[("a.sqlx", text)])), "a")["query"], "\n-- C:\\users\\new\nSELECT 1");
}

#[test]
fn what_dataform_2_took_is_taken() {
    let project = Sandbox::empty();
    project
        .write("dataform.json", r#"{"gcloudProjectId": "old", "defaultSchema": "d", "useRunCache": false}"#)
        .write("definitions/a.sqlx", "config { type: 'table', tags: 'daily', uniqueKey: ['id'] } SELECT 1")
        .write(
            "definitions/b.sqlx",
            "config { type: 'assertion', bigquery: { labels: {} }, dependencies: 'a' } SELECT 1",
        )
        .write(
            "definitions/c.js",
            "publish('c').config({ schema: 'e' }).type('incremental').query(c => `${c.incremental()}`)",
        );
    let graph = graph(&project);
    assert_eq!(action(&graph, "a")["tags"], json!(["daily"]));
    assert_eq!(action(&graph, "b")["dependencyTargets"], json!([{"schema": "d", "name": "a", "database": "old"}]));
    assert_eq!(action(&graph, "c")["target"]["schema"], "e");
    assert_eq!(action(&graph, "c")["incrementalQuery"], "true");
}

#[test]
fn a_config_that_two_actions_share_is_whole_for_both() {
    let code = "const config = { type: 'table', bigquery: { partitionBy: 'day' }, assertions: { nonNull: ['id'] } };
                for (const name of ['a', 'b']) publish(name, config).query('SELECT 1');";
    let graph = graph(&project(&[("all.js", code)]));
    assert_eq!(action(&graph, "b")["bigquery"], json!({"partitionBy": "day"}));
    assert_eq!(words(&action(&graph, "d_b_assertions_rowConditions")["query"]).matches("SELECT").count(), 1);
}

#[test]
fn an_incremental_table_is_tested_as_new_or_with_its_rows_so_far() {
    let table = "config { type: 'incremental' } SELECT * FROM ${ref('raw')} ${when(incremental(), `EXCEPT DISTINCT SELECT * FROM ${self()}`)}";
    let graph = graph(&project(&[
        ("raw.sqlx", "config { type: 'declaration' }"),
        ("log.sqlx", table),
        ("first.sqlx", "config { type: 'test', dataset: 'log' } input \"raw\" {SELECT 1} SELECT 1"),
        (
            "later.sqlx",
            "config { type: 'test', dataset: 'log' } input \"raw\" {SELECT 1} input \"log\" {SELECT 2} SELECT 1",
        ),
    ]));
    assert_eq!(words(&action(&graph, "first")["testQuery"]), "SELECT * FROM (SELECT 1)");
    assert_eq!(
        words(&action(&graph, "later")["testQuery"]),
        "SELECT * FROM (SELECT 1) EXCEPT DISTINCT SELECT * FROM (SELECT 2)"
    );
}

#[test]
fn a_package_can_wrap_sqlx_actions_and_edit_the_list_of_actions() {
    let wrap = "const inner = dataform.sqlxAction;
                dataform.sqlxAction = function (options) {
                  inner.call(this, options);
                  const last = dataform.actions.at(-1);
                  if (last.proto.target.name === 'scratch') dataform.actions.pop();
                  else last.contextablePreOps = ['SET @@reservation = \"none\"', ...last.contextablePreOps];
                };";
    let table = "config { type: 'table' } SELECT 1";
    let graph = graph(&project(&[("_first.js", wrap), ("a.sqlx", table), ("scratch.sqlx", table)]));
    assert_eq!(graph["tables"].as_array().unwrap().len(), 1);
    assert_eq!(action(&graph, "a")["preOps"], json!(["SET @@reservation = \"none\""]));
}

#[test]
fn javascript_is_strict_unless_the_project_needs_it_not_to_be() {
    let project = project(&[("a.js", "operate('a', `${(function () { return this === undefined; })()}`);")]);
    assert_eq!(action(&graph(&project), "a")["queries"], json!(["true"]));
    project.write("definitions/b.js", "for (name of ['b']) operate(name, 'SELECT 1');");
    assert_eq!(action(&graph(&project), "b")["queries"], json!(["SELECT 1"]));
}

#[test]
fn a_chained_dataset_or_project_is_canonical_too() {
    let graph = graph(&project(&[("a.js", "assert('a', 'SELECT 1').schema('e').database('q');")]));
    assert_eq!(action(&graph, "a")["target"], json!({"schema": "e", "name": "a", "database": "q"}));
    assert_eq!(action(&graph, "a")["canonicalTarget"], action(&graph, "a")["target"]);
}

#[test]
fn logging_does_not_spoil_the_json() {
    assert!(graph(&project(&[("a.js", "console.log('noise'); operate('a', 'SELECT 1');")]))["operations"].is_array());
}
