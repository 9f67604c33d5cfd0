//! No environment writes to another's datasets.

use super::rig::Rig;

const APART: &str = "dev: {bigquery: {project: acme-dev}}, prod: {bigquery: {project: acme-prod}, protected: true}";
const BY_SUFFIX: &str =
    "dev: {bigquery: {project: acme-all}, schema_suffix: dev}, prod: {bigquery: {project: acme-all}, protected: true}";
const BY_VARS: &str = "dev: {bigquery: {project: acme-all}, vars: {raw: raw_test}}, \
                       prod: {bigquery: {project: acme-all}, vars: {raw: raw}, protected: true}";

/// Runs each statement as a step of its own, and asserts that just the allowed ones reach BigQuery.
#[track_caller]
fn sorts(environments: &str, args: &[&str], allowed: &[&str], refused: &[&str]) {
    let step = |(n, sql): (usize, &&str)| format!("{{id: s{n}, needs: [], sql: {}}}\n", serde_json::Value::from(*sql));
    let rig = Rig::new(environments, &allowed.iter().chain(refused).enumerate().map(step).collect::<String>());
    let output = rig.run(&[&["run", "--json", "--yes", "-j", "1"], args].concat()).exits(1);
    assert_eq!(rig.mock.ran(), allowed);
    let refusals = output.events("node").into_iter().filter(|event| event["node"] != "a" && event["state"] == "failed");
    let refusals = refusals.filter(|event| event["reason"].as_str().unwrap().starts_with("refused in environment"));
    assert_eq!(refusals.count(), refused.len(), "{output:?}");
}

#[test]
fn another_environments_project_can_be_read_but_not_written() {
    let allowed = [
        "INSERT INTO raw.orders SELECT * FROM `acme-prod.raw.orders`",
        "CREATE TABLE acme-dev.raw.copy CLONE acme-prod.raw.orders",
        "DELETE FROM `acme-production-notes.raw.orders` WHERE note = 'acme-prod.raw.orders'",
        "CALL tools.tidy()",
    ];
    let refused = [
        "DELETE FROM `acme-prod.raw.orders` WHERE TRUE",
        "SELECT 1; truncate table ACME-PROD.raw.orders",
        "DROP SCHEMA `acme-prod`.raw CASCADE",
        "CALL `acme-prod.tools.tidy`()",
        "EXECUTE IMMEDIATE FORMAT('DROP TABLE `acme-prod.raw.%s`', 'orders')",
        "SET @@dataset_project_id = 'acme-prod'; DROP TABLE raw.orders",
    ];
    sorts(APART, &[], &allowed, &refused);
}

#[test]
fn in_a_shared_project_the_suffix_decides() {
    let (ours, theirs) = ("DROP TABLE raw_dev.orders", "DROP TABLE raw.orders");
    let dynamic = "EXECUTE IMMEDIATE FORMAT('DELETE FROM raw.orders WHERE id = %d', 1)";
    let refused = [theirs, "DROP TABLE rawdev.orders", "CALL raw.tidy()", dynamic];
    sorts(BY_SUFFIX, &[], &[ours, "CALL raw_dev.tidy((SELECT o.id FROM raw_dev.orders o))"], &refused);
    sorts(BY_SUFFIX, &["-e", "prod"], &[theirs], &[ours]);
    sorts(BY_SUFFIX, &["--schema-suffix", "pr7"], &["DROP TABLE raw_pr7.orders"], &[theirs]);
}

#[test]
fn with_no_suffix_vars_decide_and_the_protected_environment_has_the_rest() {
    let ours = ["DROP TABLE raw_test.orders", "DROP TABLE marts_dev.orders"];
    let theirs = ["DROP TABLE raw.orders", "DROP TABLE marts_prod.orders", "DROP TABLE marts.orders"];
    sorts(BY_VARS, &[], &ours, &theirs);
    sorts(BY_VARS, &["-e", "prod"], &theirs, &ours);
}

#[test]
fn query_is_guarded_too() {
    let rig = Rig::new(APART, "{id: s, sql: SELECT 1}");
    let output = rig.run(&["query", "DELETE FROM `acme-prod.raw.orders` WHERE TRUE"]);
    output.exits(1).says("acme-prod.raw.orders, which belongs to environment prod");
    assert!(rig.mock.server.requests().is_empty());
}

#[test]
fn an_action_that_names_productions_project_creates_nothing_there() {
    let rig = Rig::dataform(APART, &[("orders", r#"config {type: "table", database: "acme-prod"} SELECT 1 AS id"#)]);
    rig.run(&["run"]).exits(1).says("belongs to environment prod");
    assert!(rig.mock.server.requests().iter().all(|request| request.method == "GET"));
}
