//! `dagdeck export cloudbuild`.

use serde_json::json;

use super::{import, yaml};
use crate::sandbox::{Output, Sandbox};

const ENVIRONMENTS: &str =
    "environments:\n  dev: {}\n  prod: {bigquery: {project: p, location: EU}, pubsub: {topic: t}, protected: true}\n";
const CHAIN: &str = "areas: {a: {steps: {run: x}}, b: {after: a, steps: {run: x}}}";

fn export(config: &str, args: &[&str]) -> (Sandbox, Output) {
    let sandbox = Sandbox::with_config(config);
    let output = sandbox.run(&[&["export", "cloudbuild", "-o", "out"], args].concat());
    (sandbox, output)
}

#[test]
fn a_root_gets_a_manual_trigger_and_a_follower_one_that_filters_on_its_upstream() {
    let args = ["--branch", "release", "--repository", "https://github.com/o/r"];
    let (sandbox, output) = export(&format!("{ENVIRONMENTS}{CHAIN}"), &args);
    output.exits(0);
    let root = yaml(&sandbox, "out/trigger_a.yaml");
    assert!(root["pubsubConfig"].is_null() && root["filter"].is_null());
    assert_eq!(
        yaml(&sandbox, "out/trigger_b.yaml"),
        json!({
            "name": "prod-b",
            "description": "Runs b in prod with dagdeck",
            "filename": "out/cloudbuild_b.yaml",
            "sourceToBuild": {"ref": "refs/heads/release", "uri": "https://github.com/o/r", "repoType": "GITHUB"},
            "substitutions": {
                "_PROJECT_ID": "p",
                "_BQ_LOCATION": "EU",
                "_SUBJECT_AREA": "$(body.message.attributes.subjectArea)",
                "_SESSION_TIME": "$(body.message.attributes.sessionTime)",
                "_COVERS": "$(body.message.attributes.covers)",
            },
            "pubsubConfig": {"topic": "projects/p/topics/t"},
            "filter": "_SUBJECT_AREA == \"A\" && _COVERS == \"\"",
        })
    );
    let args = &yaml(&sandbox, "out/cloudbuild_b.yaml")["steps"][0]["args"];
    assert_eq!(*args, json!(["run", "b", "--env", "prod", "--yes", "--no-tui", "--session=${_SESSION_TIME}"]));
    assert!(sandbox.read("out/Dockerfile").contains("cargo install --locked"));
}

#[test]
fn the_builds_timeout_is_above_its_longest_chain_of_waits() {
    let steps = "[{id: x, bq_wait: d.t, timeout: 2h, retries: 1, retry_delay: 1m}, {id: y, bq_wait: d.u, timeout: 3h}, \
        {id: z, needs: [], bq_wait: d.v, timeout: 5h}]";
    let (sandbox, _) = export(&format!("{ENVIRONMENTS}areas: {{a: {{steps: {steps}}}}}"), &[]);
    assert_eq!(yaml(&sandbox, "out/cloudbuild_a.yaml")["timeout"], format!("{}s", 7 * 3600 + 60 + 600));
}

#[test]
fn what_triggers_cannot_express_is_refused_and_names_listen() {
    for (areas, cause) in [
        ("a: {external: true}, b: {external: true}, c: {after: [a, b], steps: {run: x}}", "several upstreams (a, b)"),
        ("a: {announce: false, steps: {run: x}}, b: {after: a, steps: {run: x}}", "announces nothing"),
        ("a: {steps: {bq_wait: d.t, timeout: 24h}}", "24 hours"),
    ] {
        let (sandbox, output) = export(&format!("{ENVIRONMENTS}areas: {{{areas}}}"), &[]);
        output.exits(2).says(cause).says("dagdeck listen");
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn an_environment_that_cannot_work_on_cloud_build_is_refused() {
    for (environments, args, cause) in [
        ("{dev: {}}", &[][..], "neither `bigquery` nor `pubsub`"),
        ("{a: {bigquery: {project: a}}}", &[], "no trigger would ever fire"),
        ("{a: {pubsub: {project: a}}, b: {pubsub: {project: b}}}", &[], "--env: a, b"),
        ("{a: {pubsub: {project: a}, branch: main}}", &["--branch", "x"], "only from branch main"),
    ] {
        export(&format!("environments: {environments}\n{CHAIN}"), args).1.exits(2).says(cause);
    }
}

#[test]
fn an_edited_file_is_not_overwritten_unasked() {
    let (sandbox, _) = export(&format!("{ENVIRONMENTS}{CHAIN}"), &[]);
    let again = ["export", "cloudbuild", "-o", "out"];
    sandbox.run(&again).exits(0);
    sandbox.write("out/trigger_b.yaml", "mine");
    sandbox.run(&again).exits(2).says("out/trigger_b.yaml already exists");
    assert_eq!(sandbox.read("out/trigger_b.yaml"), "mine");
}

#[test]
fn names_and_values_stay_text_and_the_remotes_password_stays_out() {
    let areas = "areas: {a_b: {steps: {run: x}}, a-b: {steps: {run: x}}, 注文$_X: {steps: {run: x}}}";
    let sandbox = Sandbox::with_config(&format!("{ENVIRONMENTS}{areas}"));
    git2::Repository::init(sandbox.root()).unwrap().remote("origin", "https://me:s3cret@github.com/o/r.git").unwrap();
    let output = sandbox.run(&["export", "cloudbuild", "-o", "out", "--var", "v=$PROJECT_ID"]).exits(0);
    assert_eq!(output.stdout.lines().collect::<std::collections::HashSet<_>>().len(), 7);
    let args = &yaml(&sandbox, "out/cloudbuild_x.yaml")["steps"][0]["args"];
    assert_eq!([&args[1], &args[6]], ["注文$$_X", "--var=v=$$PROJECT_ID"]);
    assert_eq!(yaml(&sandbox, "out/trigger_x.yaml")["sourceToBuild"]["uri"], "https://github.com/o/r");
}

#[test]
fn an_exported_build_does_not_import_as_a_step_that_runs_prod_from_dev() {
    let (sandbox, _) = export(&format!("{ENVIRONMENTS}{CHAIN}"), &[]);
    let (_, notes) = import(&sandbox, &["cloudbuild", "out/cloudbuild_a.yaml"]);
    assert!(notes.contains("`dagdeck` would reach the real cloud"), "{notes}");
}
