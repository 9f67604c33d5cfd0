//! `dagdeck doctor`.

use std::collections::HashMap;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::mock::{Call, error};
use super::rig::{Rig, STAGE, examples};
use super::server::{Reply, Server};
use crate::sandbox::{Output, Sandbox};

/// `environment check status` of each finding.
fn findings(output: &Output) -> Vec<String> {
    let words =
        |found: &Value| ["environment", "check", "status"].map(|key| found[key].as_str().unwrap_or("-")).join(" ");
    output.json().as_array().unwrap().iter().map(words).collect()
}

/// Pub/Sub's administration: what was put can be got.
fn pubsub() -> Server {
    let resources = Mutex::new(HashMap::new());
    Server::start(move |request| {
        let mut resources = resources.lock().unwrap();
        if request.method == "PUT" {
            resources.insert(request.path.clone(), request.body.clone());
        }
        resources.get(&request.path).map_or(error(404, "notFound", "not found"), |body| Reply::Json(200, body.clone()))
    })
}

#[test]
fn every_environment_is_tested_and_nothing_is_changed() {
    let rig = Rig::new(&format!("dev: {{}}, {STAGE}"), "{id: s, run: 'true'}");
    let expected =
        ["- journal ok", "- bash ok", "dev warehouse ok", "dev bus ok", "stage warehouse ok", "stage bus ok"];
    assert_eq!(findings(&rig.run(&["doctor", "--json"]).exits(0)), expected);
    rig.run(&["doctor"]).exits(0).says("acme-stage in europe-west3 takes jobs").says("no problems found");
    assert_eq!(rig.mock.server.requests().len(), rig.mock.calls(Call::DryRun).len());
    assert!(!rig.sandbox.path(".dagdeck").exists());
}

#[test]
fn one_environments_fault_hides_no_others_state() {
    let rig = Rig::new(&format!("{STAGE}, dev: {{}}"), "{id: s, sql: SELECT 1}");
    rig.mock.state().outages.insert(Call::DryRun, error(403, "accessDenied", "no bigquery.jobs.create permission"));
    rig.run(&["doctor"])
        .exits(1)
        .says("no bigquery.jobs.create permission")
        .says("environment dev")
        .says("1 problem found");
    rig.run(&["doctor", "-e", "dev"]).exits(0);
    rig.run(&["doctor", "-e", "deb"]).exits(2).says("dev");
}

#[test]
fn missing_credentials_are_found_for_environments_and_for_waits() {
    let rig = Rig::new(
        "stage: {bigquery: {project: acme-stage, credentials: env.json}}",
        "{id: w, bq_wait: raw.t, credentials: step.json}",
    );
    Output::of(&mut rig.signed(&["doctor"])).exits(1).says("env.json").says("step.json").says("2 problems found");
}

#[test]
fn fix_creates_topics_and_subscriptions_and_in_a_protected_environment_needs_yes() {
    let rig = Rig::of(Sandbox::with_config(
        "environments: {prod: {pubsub: {project: acme-prod}, protected: true}}
areas:
  first: {steps: {id: s, sql: SELECT 1}}
  second: {after: first, steps: {id: s, sql: SELECT 1}}",
    ));
    let pubsub = pubsub();
    let doctor =
        |more: &[&str]| Output::of(rig.command(&["doctor"]).args(more).env("PUBSUB_EMULATOR_HOST", pubsub.host()));
    let created = || pubsub.requests().iter().filter(|request| request.method == "PUT").count();
    doctor(&[]).exits(1).says("dataform-deployments").says("doctor --fix");
    doctor(&["--fix"]).exits(1).says("--fix needs --yes");
    assert_eq!(created(), 0);
    doctor(&["--fix", "--yes"]).exits(0);
    doctor(&["--fix", "--yes"]).exits(0);
    assert_eq!(created(), 2);
}

#[test]
fn dbt_and_its_manifest_are_looked_for() {
    let rig = Rig::of(Sandbox::with_config(
        "environments: {dev: {defer_to: prod, dbt_target: dev}, prod: {dbt_target: prod}}
dbt: {manifest: {path: state/manifest.json}}
areas: {a: {steps: {id: s, dbt: build}}}",
    ));
    rig.sandbox.write("dbt_project.yml", "name: shop");
    let doctor = || Output::of(rig.command(&["doctor"]).env("PATH", rig.sandbox.root()));
    doctor().exits(1).says("`dbt` is not on PATH").says("state/manifest.json").says("2 problems found");
    let schema = "https://schemas.getdbt.com/dbt/manifest/v12.json";
    let metadata = json!({"dbt_schema_version": schema, "dbt_version": "1.10.2", "generated_at": "2020-01-01T00:00:00Z", "project_name": "shop"});
    rig.sandbox.write("state/manifest.json", json!({"metadata": metadata, "nodes": {}}).to_string());
    doctor().exits(1).says("old, dbt 1.10.2").says("1 problem found");
}

#[test]
fn the_manuals_set_up_passes() {
    let config =
        format!("{}areas: {{a: {{steps: {{id: s, sql: SELECT 1}}}}}}", examples("docs/bigquery.md", "yaml")[0]);
    let rig = Rig::of(Sandbox::with_config(&config));
    rig.run(&["doctor"]).exits(0).says("acme-prod");
    rig.run(&["plan", "-e", "stage", "--cost"]).exits(0).says("estimated cost");
}
