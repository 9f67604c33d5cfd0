//! Running Dataform and SQL steps, end to end on the embedded warehouse.

mod areas;
mod changed;
mod defer;
mod errors;
mod faults;
mod incrementals;
mod kinds;
mod sample;
mod scripts;
mod selection;
mod sql_step;
mod unit_tests;

use serde_json::Value;

use crate::sandbox::{Output, Sandbox};

const SETTINGS: &str =
    "defaultProject: acme\ndefaultLocation: US\ndefaultDataset: d\ndefaultAssertionDataset: checks\n";
const ONE_STEP: &str = "areas:\n  main:\n    steps: [{id: build, dataform: {}}]\n";

/// A project with these `.sqlx` files, each given as name, config and body.
fn project(config: &str, files: &[(&str, &str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with_config(config);
    sandbox.write("workflow_settings.yaml", SETTINGS);
    for (name, config, body) in files {
        define(&sandbox, name, config, body);
    }
    sandbox
}

fn define(sandbox: &Sandbox, name: &str, config: &str, body: &str) {
    sandbox.write(format!("definitions/{name}.sqlx"), format!("config {{ {config} }}\n{body}\n"));
}

/// Runs a command, given as words, with `--json`.
fn dagdeck(sandbox: &Sandbox, words: &str) -> Output {
    sandbox.run(&words.split(' ').chain(["--json"]).collect::<Vec<_>>())
}

/// The own names of the actions that entered a state, sorted.
fn actions(output: &Output, state: &str) -> Vec<String> {
    let mut names: Vec<String> =
        output.nodes(state).iter().filter_map(|id| Some(id.splitn(3, '/').nth(2)?.into())).collect();
    names.sort();
    names.dedup();
    names
}

/// A query's rows as arrays of values.
#[track_caller]
fn rows(sandbox: &Sandbox, environment: &str, sql: &str) -> Value {
    let rows = sandbox.query(environment, sql);
    let values = |row: &Value| row.as_object().unwrap().values().cloned().collect::<Value>();
    rows.as_array().unwrap().iter().map(values).collect()
}

fn exists(sandbox: &Sandbox, environment: &str, table: &str) -> bool {
    sandbox.run(&["query", "-e", environment, &format!("SELECT * FROM {table}")]).code == Some(0)
}
