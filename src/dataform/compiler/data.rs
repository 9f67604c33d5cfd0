//! Reading the project's YAML and JSON files as values.

use saphyr_parser::ScalarStyle;
use serde_json::Value;

use super::report::{Place, Report};
use crate::config::faults::Fault;
use crate::config::yaml::{self, Node};

fn tree(file: &str, text: &str) -> Result<Node, Report> {
    let report = |fault: Fault| Report::new(Place::line(file, fault.at.line as usize), fault.message);
    let document = yaml::parse(text).map_err(report)?;
    document.faults.into_iter().next().map_or(Ok(document.root), |fault| Err(report(fault)))
}

/// With `as_written`, numbers stay text.
fn value(node: &Node, as_written: bool) -> Value {
    match &node.value {
        _ if node.is_null() => Value::Null,
        yaml::Value::List(items) => items.iter().map(|item| value(item, as_written)).collect(),
        yaml::Value::Map(entries) => {
            // These hold only text, so `True` keeps its spelling too.
            let is_text = |key: &str| as_written && matches!(key, "vars" | "labels" | "additionalOptions");
            let field = |entry: &yaml::Entry| match (&entry.node.value, is_text(&entry.key)) {
                (yaml::Value::Map(pairs), true) => pairs.iter().map(|pair| (&pair.key, text(&pair.node))).collect(),
                _ => value(&entry.node, as_written),
            };
            entries.iter().map(|entry| (&entry.key, field(entry))).collect()
        }
        yaml::Value::Text(text, ScalarStyle::Plain) => match text.as_str() {
            "true" | "True" | "TRUE" => true.into(),
            "false" | "False" | "FALSE" => false.into(),
            _ if !as_written && let Some(number) = number(text) => number,
            _ => text.as_str().into(),
        },
        yaml::Value::Text(text, _) => text.as_str().into(),
    }
}

fn number(text: &str) -> Option<Value> {
    let whole = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i64::from_str_radix(digits, 16));
    whole
        .map(Value::from)
        .ok()
        .or_else(|| text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from))
}

fn text(node: &Node) -> Value {
    node.text().filter(|_| !node.is_null()).map_or_else(|| value(node, true), Value::from)
}

/// A file that JavaScript requires.
pub fn yaml(file: &str, text: &str) -> Result<Value, Report> {
    Ok(value(&tree(file, text)?, false))
}

/// A file of settings, where numbers keep their spelling.
pub fn yaml_config(file: &str, text: &str) -> Result<Value, Report> {
    Ok(value(&tree(file, text)?, true))
}

/// As `yaml_config`, for a file that is one list under `key`. Each item comes with its line.
pub fn yaml_list(file: &str, text: &str, key: &str) -> Result<Vec<(usize, Value)>, Report> {
    let root = tree(file, text)?;
    let stray = root.entries().iter().find(|entry| entry.key != key).map(|entry| entry.at);
    if let Some(at) = stray.or((!root.is_map() && !root.is_null()).then_some(root.at)) {
        return Err(Report::new(Place::line(file, at.line as usize), format!("expected only a list under `{key}:`")));
    }
    let items = root.get(key).map(Node::items).unwrap_or_default();
    Ok(items.iter().map(|item| (item.at.line as usize, value(item, true))).collect())
}

pub fn json(file: &str, text: &str) -> Result<Value, Report> {
    serde_json::from_str(text)
        .map_err(|error| Report::new(Place::line(file, error.line()), format!("invalid JSON: {error}")))
}
