//! Deciding whether a dbt call needs the production manifest, and rewriting it to use one.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_yaml::Value;

use super::{Arguments, find_project, text};

/// Looks up an environment variable as dbt will see it.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// What a call asks of dbt's state.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wishes {
    /// The user's own `--state`.
    pub state: Option<String>,
    pub defer_state: Option<String>,
    /// It cannot run without `--state`, whether or not it defers.
    pub compares: bool,
    /// Its selection depends on state, and so may rightly be empty.
    pub selects_by_state: bool,
    /// `Some(false)` after `--no-defer`.
    pub defer: Option<bool>,
    pub favor_state: bool,
}

/// An option's value from `DBT_ENGINE_NAME` or `DBT_NAME`.
pub fn from_environment(lookup: Lookup, name: &str) -> Option<String> {
    ["DBT_ENGINE_", "DBT_"].iter().find_map(|prefix| lookup(&format!("{prefix}{name}")).filter(|set| !set.is_empty()))
}

/// An option's value from the command line, else from the environment.
pub fn option(arguments: &Arguments, lookup: Lookup, name: &str) -> Option<String> {
    let variable = || from_environment(lookup, &name.trim_start_matches('-').replace('-', "_").to_uppercase());
    arguments.value(name).map(str::to_owned).or_else(variable)
}

/// The folder from which dbt finds its project, when started in `dir`.
pub fn project_dir(arguments: &Arguments, lookup: Lookup, dir: &Path) -> PathBuf {
    match option(arguments, lookup, "--project-dir") {
        Some(project) => dir.join(project),
        None => find_project(dir).unwrap_or(dir).to_owned(),
    }
}

impl Wishes {
    /// `dir` is where dbt starts.
    pub fn of(arguments: &Arguments, lookup: Lookup, dir: &Path) -> Self {
        let command = arguments.command();
        // For `retry`, `--state` is where the last results are.
        if command == "retry" || arguments.has("--help") || arguments.has("--version") {
            return Self::default();
        }
        let reads_models = !["", "clean", "debug", "deps", "init"].contains(&command);
        let switched_on = |name| {
            let value = from_environment(lookup, name).unwrap_or_default().trim().to_lowercase();
            reads_models && ["1", "true", "t", "yes", "y", "on"].contains(&value.as_str())
        };
        let favored = arguments.flag("--favor-state");
        let implied = (favored == Some(true) || switched_on("DEFER")).then_some(true);
        let defer = arguments.flag("--defer").or(implied);
        let defer_state = option(arguments, lookup, "--defer-state");
        let selects_by_state = arguments.criteria().any(needs_state)
            || (reads_models && named_selector_needs_state(arguments, &project_dir(arguments, lookup, dir)));
        Self {
            state: option(arguments, lookup, "--state").or_else(|| from_environment(lookup, "ARTIFACT_STATE_PATH")),
            compares: arguments.has("--state") || selects_by_state || (command == "clone" && defer_state.is_none()),
            favor_state: favored.unwrap_or_else(|| switched_on("FAVOR_STATE")),
            selects_by_state,
            defer_state,
            defer,
        }
    }

    /// Whether dagdeck must supply `--state`.
    pub fn need_manifest(&self) -> bool {
        self.state.is_none() && (self.compares || (self.defer == Some(true) && self.defer_state.is_none()))
    }
}

/// Puts `--state OUT` at the end, followed by the deferral flags that were typed or are implied.
pub fn add_state(arguments: &mut Arguments, out: &Path) {
    let typed = arguments.flag("--defer");
    let favored = arguments.flag("--favor-state") == Some(true) && typed != Some(false);
    arguments.set("--state", [out]);
    if favored {
        arguments.set_flag("--favor-state");
    }
    if favored || typed == Some(true) {
        arguments.set_flag("--defer");
    }
}

const STATE_METHODS: [&str; 3] = ["state", "result", "source_status"];

fn method_of(criterion: &str) -> Option<(&str, &str)> {
    criterion.trim_start_matches(|c: char| c == '@' || c == '+' || c.is_ascii_digit()).split_once(':')
}

fn needs_state(criterion: &str) -> bool {
    method_of(criterion).is_some_and(|(method, _)| STATE_METHODS.contains(&method))
}

/// Whether the selector of `selectors.yml` that applies, by name or by default, uses state.
fn named_selector_needs_state(arguments: &Arguments, project: &Path) -> bool {
    let methods = arguments.criteria().filter_map(method_of);
    let mut names: Vec<&str> = methods.filter(|(method, _)| *method == "selector").map(|(_, name)| name).collect();
    names.extend(arguments.value("--selector"));
    let selects = ["build", "clone", "compile", "docs", "list", "ls", "run", "seed", "snapshot", "source", "test"];
    let by_default =
        names.is_empty() && arguments.criteria().next().is_none() && selects.contains(&arguments.command());
    if names.is_empty() && !by_default {
        return false;
    }
    // dbt itself reports what is wrong with the file.
    let Ok(file) = text::read_yaml(&project.join("selectors.yml")) else { return false };
    let selectors = text::items(&file["selectors"]);
    let named = |name: &str| selectors.iter().find(|selector| selector["name"] == name);
    let default = selectors.iter().filter(|selector| by_default && selector["default"] == true);

    let roots = names.into_iter().filter_map(named).chain(default);
    let mut pending: Vec<&Value> = roots.map(|selector| &selector["definition"]).collect();
    let mut followed = HashSet::new();
    while let Some(part) = pending.pop() {
        let method = match part {
            Value::String(criterion) => method_of(criterion),
            Value::Sequence(parts) => {
                pending.extend(parts);
                None
            }
            Value::Mapping(keys) => {
                pending.extend(["union", "intersection", "exclude"].iter().filter_map(|key| keys.get(key)));
                let short = || keys.iter().find_map(|(method, value)| method.as_str().zip(value.as_str()));
                part["method"].as_str().zip(part["value"].as_str()).or_else(short)
            }
            _ => None,
        };
        match method {
            Some((method, _)) if STATE_METHODS.contains(&method) => return true,
            Some(("selector", name)) if followed.insert(name) => pending.extend(named(name).map(|s| &s["definition"])),
            _ => {}
        }
    }
    false
}
