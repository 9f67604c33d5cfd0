//! The Dataform compiler, through `dagdeck compile`.

mod command;
mod faults;
mod graphs;
mod interop;
mod language;
mod limits;
mod parser;
mod saved_files;

use serde_json::Value;

use crate::sandbox::{Output, Sandbox};

const SETTINGS: &str = "defaultProject: p\ndefaultLocation: US\ndefaultDataset: d\n";

/// The projects under `tests/fixtures/dataform`. The official CLI compiles each of them.
const FIXTURES: [&str; 4] = ["sqlx", "javascript", "listed", "json"];

fn fixture(name: &str) -> Sandbox {
    Sandbox::copy_of(&format!("tests/fixtures/dataform/{name}"))
}

/// A project with plain settings and these files. A name with no folder and no `.json` or `.yaml` is a definition's.
fn project(files: &[(&str, &str)]) -> Sandbox {
    let project = Sandbox::empty();
    project.write("workflow_settings.yaml", SETTINGS);
    for (name, text) in files {
        let is_placed = name.contains('/') || name.ends_with(".json") || name.ends_with(".yaml");
        project.write(if is_placed { (*name).to_owned() } else { format!("definitions/{name}") }, text);
    }
    project
}

fn compile(project: &Sandbox) -> Output {
    project.run(&["compile", "--json"])
}

#[track_caller]
fn graph(project: &Sandbox) -> Value {
    compile(project).exits(0).json()
}

#[track_caller]
fn action<'a>(graph: &'a Value, name: &str) -> &'a Value {
    let lists = ["tables", "operations", "assertions", "declarations", "tests"].map(|kind| graph[kind].as_array());
    let mut all = lists.into_iter().flatten().flatten();
    all.find(|action| action["target"]["name"] == name || action["name"] == name).expect(name)
}

#[track_caller]
fn words(sql: &Value) -> String {
    sql.as_str().expect("SQL").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Each fault of a compile that fails, as `file:line: cause`.
#[track_caller]
fn faults(project: &Sandbox) -> Vec<String> {
    let graph = compile(project).exits(1).json();
    let text = |fault: &Value| serde_json::from_value::<dagdeck::dataform::Problem>(fault.clone()).unwrap().to_string();
    graph["graphErrors"]["compilationErrors"].as_array().unwrap().iter().map(text).collect()
}

/// Asserts that the compile has one fault, which starts with `place` and has `cause`.
#[track_caller]
fn fails(project: &Sandbox, place: &str, cause: &str) {
    let faults = faults(project);
    let is_right = matches!(&faults[..], [fault] if fault.starts_with(place) && fault.contains(cause));
    assert!(is_right, "expected `{place}…{cause}`, and found {faults:#?}");
}
