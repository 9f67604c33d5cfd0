//! The native step that does what a call of `dataform`, `dbt` or `gcloud pubsub topics publish` does.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::marked;
use super::script::Command;

/// Dataform's options that take no value and are keys of a step.
pub const SWITCHES: [&str; 3] = ["--include-deps", "--include-dependents", "--full-refresh"];

pub enum Call {
    Dataform(Dataform),
    Dbt(Dbt),
    Publish(Publish),
}

#[derive(Default)]
pub struct Dataform {
    pub dir: String,
    pub test: bool,
    pub tags: Vec<String>,
    pub actions: Vec<String>,
    pub switches: Vec<String>,
    pub vars: IndexMap<String, String>,
    pub project: Option<String>,
    pub location: Option<String>,
    pub schema_suffix: Option<String>,
    /// The options that have no counterpart.
    pub ignored: Vec<String>,
}

pub struct Dbt {
    pub arguments: Vec<String>,
    pub target: Option<String>,
}

#[derive(Clone, Default)]
pub struct Publish {
    pub topic: String,
    pub project: Option<String>,
    pub message: String,
    pub attributes: IndexMap<String, String>,
    /// Some value had quotes that no shell took off.
    pub had_quotes: bool,
    pub ignored: Vec<String>,
}

/// `None` for any other command, and for one that a native step would do differently.
pub fn recognise(command: &Command) -> Option<Call> {
    match command.program() {
        ("dataform", arguments) => dataform(arguments).map(Call::Dataform),
        ("dbt", arguments) => dbt(arguments).map(Call::Dbt),
        ("gcloud", arguments) => publish(arguments).map(Call::Publish),
        _ => None,
    }
}

/// The plain words, and each `--name` with its values. `takes` says how many an option may have at most.
fn options(arguments: &[String], takes: impl Fn(&str) -> usize) -> (Vec<&str>, Vec<(&str, Vec<&str>)>) {
    let (mut plain, mut options) = (Vec::new(), Vec::new());
    let mut arguments = arguments.iter().map(String::as_str).peekable();
    while let Some(argument) = arguments.next() {
        match argument.split_once('=') {
            _ if !argument.starts_with('-') => plain.push(argument),
            Some((name, value)) => options.push((name, vec![value])),
            None => {
                let values = std::iter::from_fn(|| arguments.next_if(|next| !next.starts_with('-')));
                options.push((argument, values.take(takes(argument)).collect()));
            }
        }
    }
    (plain, options)
}

pub fn comma_list(text: &str) -> impl Iterator<Item = String> {
    text.split([',', ' ']).filter(|item| !item.is_empty()).map(str::to_owned)
}

fn dataform(arguments: &[String]) -> Option<Dataform> {
    let (plain, options) = options(arguments, |name| match name {
        "--tags" | "--actions" => usize::MAX,
        "--run-tests" | "--json" | "--dry-run" => 0,
        _ => usize::from(!SWITCHES.contains(&name)),
    });
    let verb = plain.first().filter(|verb| matches!(**verb, "run" | "test"))?;
    let dir = plain.get(1).unwrap_or(&"").to_string();
    let mut call = Dataform { test: *verb == "test", dir, ..Dataform::default() };
    for (name, values) in options {
        let value = values.first().map(|value| value.to_string());
        match name {
            "--tags" => call.tags.extend(values.into_iter().flat_map(comma_list)),
            "--actions" => call.actions.extend(values.into_iter().flat_map(comma_list)),
            "--vars" => call.vars.extend(pairs(values.first()?)),
            "--default-database" => call.project = value,
            "--default-location" => call.location = value,
            "--schema-suffix" => call.schema_suffix = value,
            _ if value.as_deref() == Some("false") => {}
            _ if SWITCHES.contains(&name) || name == "--run-tests" => call.switches.push(name[2..].replace('-', "_")),
            // Without these the step would write, or write elsewhere.
            "--dry-run" | "--table-prefix" | "--database-suffix" | "--default-schema" | "--assertion-schema" => {
                return None;
            }
            _ => call.ignored.push(name.to_owned()),
        }
    }
    Some(call)
}

impl Dataform {
    /// The value of the step's `dataform` key.
    pub fn selection(&self) -> Value {
        let mut selection = Map::new();
        for (key, names) in [("tags", &self.tags), ("actions", &self.actions)] {
            if !names.is_empty() {
                selection.insert(key.to_owned(), names.iter().map(|name| marked::template(name)).collect());
            }
        }
        let switches = self.switches.iter().map(String::as_str).filter(|switch| *switch != "run_tests");
        selection.extend(switches.chain(self.test.then_some("test")).map(|switch| (switch.to_owned(), json!(true))));
        selection.into()
    }
}

fn dbt(arguments: &[String]) -> Option<Dbt> {
    let mut call = Dbt { arguments: Vec::new(), target: None };
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        match argument.strip_prefix("--target=") {
            Some(target) => call.target = Some(target.to_owned()),
            None if argument == "--target" || argument == "-t" => call.target = arguments.next().cloned(),
            None => call.arguments.push(argument.clone()),
        }
    }
    (!call.arguments.is_empty()).then_some(call)
}

fn pairs(text: &str) -> impl Iterator<Item = (String, String)> {
    text.split(',').filter_map(|pair| pair.split_once('=')).map(|(name, value)| (name.to_owned(), value.to_owned()))
}

fn unquoted(text: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

fn publish(arguments: &[String]) -> Option<Publish> {
    let (plain, options) = options(arguments, |name| usize::from(!matches!(name, "--quiet" | "-q")));
    let plain = plain.strip_prefix(&["beta"]).or(plain.strip_prefix(&["alpha"])).unwrap_or(&plain);
    let ["pubsub", "topics", "publish", topic, rest @ ..] = plain else { return None };
    let (project, topic) = crate::config::split_topic(unquoted(topic));
    let mut call = Publish { topic: topic.to_owned(), project: project.map(str::to_owned), ..Publish::default() };
    call.message = rest.first().map_or("", |message| unquoted(message)).to_owned();
    for (name, values) in options {
        let value = unquoted(values.first().unwrap_or(&""));
        match name {
            "--message" => call.message = value.to_owned(),
            "--project" => call.project = Some(value.to_owned()),
            "--attribute" | "--attributes" => {
                for (name, value) in pairs(value) {
                    call.had_quotes |= unquoted(&value) != value;
                    call.attributes.insert(name, unquoted(&value).to_owned());
                }
            }
            "--quiet" | "-q" => {}
            _ => call.ignored.push(name.to_owned()),
        }
    }
    Some(call)
}
