//! A `dagdeck.yaml` in the making, with notes on what could not be carried over.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::allowance::Allowance;
use super::{marked, script};
use crate::config::faults::printable;
use crate::config::{self, names, yaml};
use crate::model::Vars;

pub const PROD: &str = "prod";

/// A var that only prod sets. `environment` would not do, since an imported file may set that name itself.
const CLOUD_TOOLS: &str = "run_cloud_tools";

/// What an import is told besides its files.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The folder that the config is for. Absolute.
    pub root: PathBuf,
    /// Each area follows the one before it.
    pub chain: bool,
    /// The Google Cloud project and BigQuery location of prod, over what the files say.
    pub project: Option<String>,
    pub location: Option<String>,
    /// Values for substitutions and parameters, over what the files say.
    pub vars: Vars,
}

pub struct Imported {
    pub yaml: String,
    /// Each starts with `file:line:` where it is about one.
    pub notes: Vec<String>,
}

#[derive(Default)]
pub struct Draft {
    pub root: PathBuf,
    pub timezone: Option<String>,
    pub vars: Vars,
    pub dev: Environment,
    /// `None` where there is no production to speak of.
    pub prod: Option<Environment>,
    pub dataform_dir: Option<String>,
    pub dbt_dir: Option<String>,
    pub secrets: IndexSet<String>,
    pub areas: IndexMap<String, Area>,
    pub notes: IndexSet<String>,
    /// The vars that the area in the making uses, and to which no file gives a value.
    pub unset: IndexSet<String>,
    /// The vars that hold prod's project, which the last file may be the first to name.
    pub project_vars: IndexSet<String>,
    pub allowance: Allowance,
    /// The cloud tool that each script file calls.
    pub scripts: HashMap<PathBuf, Option<&'static str>>,
}

#[derive(Default)]
pub struct Environment {
    pub defer_to: Option<&'static str>,
    pub project: Option<String>,
    pub location: Option<String>,
    pub max_bytes_billed: Option<&'static str>,
    pub topic: Option<String>,
    pub topic_project: Option<String>,
    pub schema_suffix: Option<String>,
    pub dbt_target: Option<String>,
    pub branch: Option<String>,
    pub vars: Vars,
}

#[derive(Default)]
pub struct Area {
    pub after: IndexSet<String>,
    /// Its keys other than `after` and `steps`.
    pub keys: Map<String, Value>,
    pub steps: IndexMap<String, Step>,
    /// For each name that was asked for, the last number that made it unique.
    suffixes: HashMap<String, usize>,
}

/// `dir`, `env` and `vars` hold marked text.
#[derive(Clone, Default)]
pub struct Step {
    pub needs: Vec<String>,
    pub keys: Map<String, Value>,
    pub dir: Option<String>,
    pub env: Vars,
    pub vars: Vars,
}

/// The nearest name that an area or a step can have.
pub fn node_name(text: &str) -> String {
    let name: String = text.chars().take(48).map(|c| if names::is_reserved(c) { '-' } else { c }).collect();
    match name.trim_start_matches(['.', '-', ' ']).trim_end() {
        "" | config::HANDLER => "step".to_owned(),
        name => name.to_owned(),
    }
}

/// Without the keys whose values are null or empty.
fn filled(value: Value) -> Value {
    let Value::Object(keys) = value else { return value };
    let is_empty = |value: &Value| value.is_null() || *value == json!({}) || *value == json!([]);
    keys.into_iter().filter(|(_, value)| !is_empty(value)).collect()
}

/// The emitter speaks YAML 1.1, where three more characters end a line. Text with one is written as JSON instead.
fn section(key: &str, value: &Value) -> String {
    let json = value.to_string();
    if !json.contains(['\u{85}', '\u{2028}', '\u{2029}']) {
        return serde_yaml::to_string(&json!({key: value})).unwrap_or_default();
    }
    format!("{key}: {json}\n")
}

fn templates(marked: &Vars) -> Value {
    marked.iter().map(|(name, value)| (name, marked::template(value))).collect()
}

impl Step {
    pub fn new(kind: &str, value: impl Into<Value>) -> Self {
        Self { keys: [(kind.to_owned(), value.into())].into_iter().collect(), ..Self::default() }
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.keys.insert(key.to_owned(), value.into());
    }

    pub fn to_value(&self) -> Value {
        let dir = self.dir.as_deref().map(marked::template);
        let rest = filled(json!({"dir": dir, "env": templates(&self.env), "vars": templates(&self.vars)}));
        self.keys.clone().into_iter().chain(rest.as_object().cloned().unwrap_or_default()).collect()
    }
}

impl Area {
    pub fn external() -> Self {
        Self { keys: Step::new("external", true).keys, ..Self::default() }
    }

    /// Adds the step under the nearest free id, and returns that.
    pub fn add(&mut self, name: &str, step: Step) -> String {
        let name = node_name(name);
        let mut id = name.clone();
        while self.steps.contains_key(&id) {
            let number = self.suffixes.entry(name.clone()).and_modify(|number| *number += 1).or_insert(2);
            id = format!("{name}-{number}");
        }
        self.steps.insert(id.clone(), step);
        id
    }

    fn to_value(&self) -> Value {
        let mut area = self.keys.clone();
        if !self.after.is_empty() {
            area.shift_insert(0, "after".to_owned(), json!(self.after));
        }
        let mut before: Option<&String> = None;
        let steps = self.steps.iter().map(|(id, step)| {
            let mut keys = Step::new("id", id.as_str()).keys;
            if !step.needs.iter().eq(before.replace(id)) {
                keys.insert("needs".to_owned(), json!(step.needs));
            }
            keys.extend(step.to_value().as_object().cloned().unwrap_or_default());
            keys
        });
        if !self.steps.is_empty() {
            area.insert("steps".to_owned(), steps.collect());
        }
        area.into()
    }
}

impl Environment {
    fn to_value(&self, protected: bool) -> Value {
        let bigquery = self.project.as_ref().map(|project| {
            filled(json!({"project": project, "location": self.location, "max_bytes_billed": self.max_bytes_billed}))
        });
        let project = self.topic_project.as_ref().or(self.project.as_ref());
        filled(json!({
            "bigquery": bigquery,
            "pubsub": self.topic.as_ref().map(|topic| json!({"project": project, "topic": topic})),
            "schema_suffix": self.schema_suffix,
            "dbt_target": self.dbt_target,
            "defer_to": self.defer_to,
            "protected": protected.then_some(true),
            "branch": self.branch,
            "vars": self.vars,
        }))
    }
}

impl Draft {
    pub fn for_import(settings: &Settings) -> Self {
        let prod = Environment {
            project: settings.project.clone(),
            location: settings.location.clone(),
            ..Default::default()
        };
        Self { root: settings.root.clone(), prod: Some(prod), ..Self::default() }
    }

    pub fn prod(&mut self) -> &mut Environment {
        self.prod.get_or_insert_default()
    }

    pub fn note(&mut self, place: &str, text: impl Display) {
        self.notes.insert(printable(format!("{place}: {text}").chars()));
    }

    /// Sets something that prod has only one of, and notes a value that disagrees with an earlier one.
    pub fn settle(&mut self, place: &str, what: &str, field: fn(&mut Environment) -> &mut Option<String>, value: &str) {
        if value.is_empty() || !marked::is_fixed(value) {
            return self.note(place, format_args!("the {what} has no fixed value here; set it under `environments`"));
        }
        let kept = field(self.prod()).get_or_insert_with(|| value.to_owned()).clone();
        if kept != value {
            self.note(place, format_args!("the {what} `{value}` is not carried over: {PROD} has only one, `{kept}`"));
        }
    }

    /// The path as the config spells it; `None` for the config's own folder.
    pub fn relative(&self, path: &Path) -> Option<String> {
        let path: PathBuf = path.strip_prefix(&self.root).unwrap_or(path).components().collect();
        Some(path.to_string_lossy().into_owned()).filter(|path| !path.is_empty() && path != ".")
    }

    /// A step that fails, so that its area never announces a success with work left out.
    pub fn placeholder(&mut self, place: &str, why: impl Display) -> Step {
        let why = printable(marked::resolve(&why.to_string(), |name| Some(format!("${{{name}}}"))).chars());
        self.note(place, format_args!("{why}; its step fails until you rewrite it"));
        Step::new("run", format!("echo {} >&2; exit 1", shell_words::quote(&format!("not imported: {place}: {why}"))))
    }

    /// A `run` step for a marked script that was written for a shell which goes on after an error.
    pub fn shell(&mut self, place: &str, script: &str, dir: &Path) -> Step {
        let mut env = Vars::new();
        let mut text = marked::script(script.trim_end(), &mut env);
        if script.contains("<<") && !marked::is_fixed(script) {
            self.note(place, "variables now arrive through the environment; check those in the here-document");
        }
        if text.contains(['\n', ';', '|']) {
            text.insert_str(0, "set +e +o pipefail\n");
        }
        if let Some(tool) = self.cloud_tool(script, dir) {
            self.note(place, format_args!("`{tool}` would reach the real cloud, so this step runs only in {PROD}"));
            self.prod().vars.insert(CLOUD_TOOLS.to_owned(), "true".to_owned());
            let guard = format!("[ \"${CLOUD_TOOLS}\" = true ] || {{ echo \"skipped outside {PROD}\"; exit 0; }}\n");
            text.insert_str(0, &guard);
        }
        Step { env, ..Step::new("run", text) }
    }

    /// A cloud tool that the script calls, itself or through a script file that it names.
    pub fn cloud_tool(&mut self, script: &str, dir: &Path) -> Option<&'static str> {
        let in_file = |file: &PathBuf| {
            let text = yaml::read(file).ok()?;
            (text.starts_with("#!") || file.extension().is_some_and(|it| it == "sh"))
                .then(|| script::cloud_tool(&text))?
        };
        script::cloud_tool(script).or_else(|| {
            let words = script::commands(script).into_iter().flat_map(|command| command.words.into_iter().take(3));
            let mut files = words.map(|word| dir.join(word)).filter(|file| file.is_file());
            files.find_map(|file| *self.scripts.entry(file).or_insert_with_key(in_file))
        })
    }

    /// The marked text with the values of the project's vars.
    pub fn resolve(&self, marked: &str) -> String {
        self.allowance.resolve(marked, &self.vars)
    }

    /// Gives a var that no file sets a place under `vars`.
    pub fn leave_empty(&mut self, place: &str, name: &str) {
        self.vars.entry(name.to_owned()).or_default();
        self.note(place, format_args!("no file gives `{name}` a value; set it under `vars` or with --var"));
    }

    /// Starts the area with a check of its unset vars, so that an empty value never reaches a path or a filter.
    pub fn require_values(&mut self, area: &mut Area) {
        let names = std::mem::take(&mut self.unset).into_iter().filter(|name| name.is_ascii());
        let checks: Vec<_> = names.map(|name| format!(": \"${{{name}:?set it under vars or with --var}}\"")).collect();
        if !checks.is_empty() {
            let id = area.add("vars-are-set", Step::new("run", checks.join("\n")));
            area.steps.move_index(area.steps.len() - 1, 0);
            area.steps.values_mut().skip(1).filter(|it| it.needs.is_empty()).for_each(|it| it.needs.push(id.clone()));
        }
    }

    pub fn chain(&mut self, names: &[String]) {
        for pair in names.windows(2) {
            self.areas[&pair[1]].after.insert(pair[0].clone());
        }
    }

    /// Fills in what the imported files left open.
    pub fn finish(mut self, origin: &str) -> Imported {
        let dataform = self.root.join(self.dataform_dir.as_deref().unwrap_or_default());
        let settings = crate::dataform::settings(&dataform).unwrap_or_default();
        let uses_dbt =
            self.areas.values().flat_map(|area| area.steps.values()).any(|step| step.keys.contains_key("dbt"));
        let prod = self.prod();
        prod.project = prod.project.take().or(settings.default_database).or(prod.topic_project.clone());
        prod.location = prod.location.take().or(settings.default_location);
        if prod.project.is_none() {
            prod.project = Some("your-project".to_owned());
            self.note(config::FILE_NAME, "no file names the Google Cloud project; replace `your-project`");
        }
        let project = self.prod().project.clone().unwrap_or_default();
        for name in std::mem::take(&mut self.project_vars) {
            self.prod().vars.insert(name, project.clone());
        }
        if uses_dbt {
            let target = self.prod().dbt_target.get_or_insert_with(|| PROD.to_owned()).clone();
            let dev = if target == "dev" { "local" } else { "dev" };
            self.dev.dbt_target = Some(dev.to_owned());
            self.note(config::FILE_NAME, format_args!("dbt's profile needs the targets `{dev}` and `{target}`"));
        }
        self.checked(&format!("Imported from {origin}. `dev` runs on the embedded warehouse."))
    }

    /// The config's text, with a note if it would not load.
    pub fn checked(mut self, heading: &str) -> Imported {
        let yaml = self.to_yaml(heading);
        if let Err(error) = config::parse(&yaml, &self.root.join(config::FILE_NAME), Some(&Vars::new())) {
            self.notes.insert(format!("the config needs mending before it runs:\n{error}"));
        }
        Imported { yaml, notes: self.notes.into_iter().collect() }
    }

    fn to_yaml(&self, heading: &str) -> String {
        let areas: Value = self.areas.iter().map(|(name, area)| (name, area.to_value())).collect();
        let mut vars = self.vars.clone();
        if areas.to_string().contains(&format!("${{{}}}", marked::DOLLAR)) {
            vars.insert(marked::DOLLAR.to_owned(), "$".to_owned());
        }
        let mut environments = json!({"dev": self.dev.to_value(false)});
        if let Some(prod) = &self.prod {
            environments[PROD] = prod.to_value(true);
        }
        let folder = |dir: &Option<String>| dir.as_ref().filter(|dir| !dir.is_empty()).map(|dir| json!({"dir": dir}));
        let sections = filled(json!({
            "timezone": self.timezone,
            "vars": vars,
            "secrets": self.secrets,
            "environments": environments,
            "dataform": folder(&self.dataform_dir),
            "dbt": folder(&self.dbt_dir),
            "areas": areas,
        }));
        let mut text: String = heading.lines().map(|line| format!("# {}\n", printable(line.chars()))).collect();
        for (key, value) in sections.as_object().into_iter().flatten() {
            text += &format!("\n{}", section(key, value));
        }
        text
    }
}
