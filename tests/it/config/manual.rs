//! The examples and tables of `docs/configuration.md`.

use serde_json::Value;

use super::project;
use crate::sandbox::{Output, Sandbox, repository};

fn page() -> String {
    std::fs::read_to_string(repository("docs/configuration.md")).unwrap()
}

/// The text's fenced blocks, each with its language.
pub fn blocks(text: &str) -> Vec<(&str, &str)> {
    text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect()
}

/// Runs a line of the manual as a reader would paste it.
pub fn paste(sandbox: &Sandbox, line: &str) -> Output {
    let script = format!("dagdeck() {{ \"$0\" \"$@\"; }}\n{line}");
    Output::of(sandbox.program("bash").args(["-ec", &script, crate::sandbox::DAGDECK]))
}

#[test]
fn every_config_loads_and_every_command_works() {
    let page = page();
    let blocks = blocks(&page);
    let sandbox = Sandbox::with_config(blocks[0].1);
    assert_eq!(sandbox.run(&["run", "--json"]).exits(0).announced(), ["ORDERS", "REPORTS"]);
    for (language, text) in blocks {
        match language {
            "yaml" => drop(project(text)),
            _ => drop(paste(&sandbox, text).exits(0)),
        }
    }
}

#[test]
fn the_session_variables_have_the_values_shown() {
    let page = page();
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.strip_suffix("` |")?.split_once("` | `"));
    let rows: Vec<_> = rows.filter(|(name, _)| name.contains("session_")).collect();
    assert_eq!(rows.len(), 8);
    let sandbox = Sandbox::with_config("timezone: Europe/Berlin\nareas: {a: {steps: {run: env > seen}}}");
    sandbox.run(&["run", "--session", "2027-03-28T06:00"]).exits(0);
    let seen = sandbox.read("seen");
    for (name, value) in rows {
        assert!(seen.lines().any(|line| line == format!("{name}={value}")), "{name} is not {value}");
    }
}

#[test]
fn every_key_is_in_the_manual() {
    let (page, mut pending) = (page(), vec![dagdeck::config::schema()]);
    while let Some(schema) = pending.pop() {
        for key in schema["properties"].as_object().into_iter().flat_map(|keys| keys.keys()) {
            assert!(page.contains(&format!("`{key}`")) || page.contains(&format!("`{key}:")), "{key}");
        }
        match schema {
            Value::Object(parts) => pending.extend(parts.into_values()),
            Value::Array(parts) => pending.extend(parts),
            _ => {}
        }
    }
}
