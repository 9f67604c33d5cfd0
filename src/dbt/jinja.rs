//! The little Jinja that decides which files are models: paths, `enabled` and the default target.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use minijinja::value::{Kwargs, Object, Rest, from_args};
use minijinja::{Environment, Error, ErrorKind, State, UndefinedBehavior, Value};

use super::vars::scalar;
use crate::model::Vars;

/// What `var`, `env_var` and `target` give.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    vars: Arc<BTreeMap<String, Value>>,
    /// Over the process's own environment.
    pub(super) env: Arc<Vars>,
    target: Value,
}

/// Stands for a macro or value that only dbt knows: it can be called and looked into, and gives itself.
#[derive(Debug)]
struct Unknown;

impl Object for Unknown {
    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        Some(Value::from_object(Self))
    }

    fn call(self: &Arc<Self>, _: &State, _: &[Value]) -> Result<Value, Error> {
        Ok(Value::from_object(Self))
    }
}

impl Scope {
    /// For a dbt that starts in `dir`, with `env` added to its environment.
    pub fn new(vars: &Vars, mut env: Vars, dir: &Path) -> Self {
        for (name, value) in dotenv(dir).into_iter().filter(|(name, _)| std::env::var_os(name).is_none()) {
            env.entry(name).or_insert(value);
        }
        let vars = vars.iter().map(|(name, text)| (name.clone(), Value::from_serialize(scalar(text))));
        Self { vars: Arc::new(vars.collect()), env: Arc::new(env), target: Value::UNDEFINED }
    }

    pub fn env(&self, name: &str) -> Option<String> {
        self.env.get(name).cloned().or_else(|| Some(std::env::var_os(name)?.to_string_lossy().into_owned()))
    }

    /// Adds the vars of a YAML mapping that are not set yet.
    pub(super) fn add_defaults(&mut self, vars: &serde_yaml::Value) {
        for (name, value) in vars.as_mapping().into_iter().flatten() {
            let Some(name) = name.as_str().filter(|name| !self.vars.contains_key(*name)) else { continue };
            let rendered = value.as_str().and_then(|text| self.render(text).ok());
            let value = rendered.map_or_else(|| Value::from_serialize(value), Value::from);
            Arc::make_mut(&mut self.vars).insert(name.to_owned(), value);
        }
    }

    pub(super) fn set_target(&mut self, fields: BTreeMap<String, String>) {
        self.target = Value::from_serialize(fields);
    }

    fn environment(&self) -> Environment<'static> {
        let missing =
            |what: &str, name: &str| Error::new(ErrorKind::UndefinedError, format!("{what} {name} is not set"));
        let fallback = |rest: &[Value]| {
            let (given, named): (&[Value], Kwargs) = from_args(rest).ok()?;
            given.first().cloned().or_else(|| named.get("default").ok())
        };
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Chainable);
        environment.add_global("target", self.target.clone());
        environment.add_global("execute", false);
        let scope = self.clone();
        environment.add_function("var", move |name: &str, rest: Rest<Value>| {
            scope.vars.get(name).cloned().or_else(|| fallback(&rest)).ok_or_else(|| missing("the var", name))
        });
        let scope = self.clone();
        environment.add_function("env_var", move |name: &str, rest: Rest<Value>| {
            let value = scope.env(name).map(Value::from).or_else(|| fallback(&rest));
            value.ok_or_else(|| missing("the environment variable", name))
        });
        // dbt's own markers: they change how the rendered text is read, not the value.
        for marker in ["as_bool", "as_text", "as_number", "as_native"] {
            environment.add_filter(marker, |value: Value| value);
        }
        environment
    }

    pub(super) fn render(&self, template: &str) -> Result<String, String> {
        if !template.contains("{{") && !template.contains("{%") {
            return Ok(template.to_owned());
        }
        let rendered = self.environment().render_str(template, ());
        rendered.map_err(|error| error.detail().map_or_else(|| error.kind().to_string(), str::to_owned))
    }

    /// A YAML setting that is true or false, or a template for one.
    pub(super) fn truth(&self, setting: &serde_yaml::Value) -> Option<bool> {
        setting.as_bool().or_else(|| truth_of(&self.render(setting.as_str()?).ok()?))
    }

    /// What a SQL model's own `config(enabled=…)` says.
    pub(super) fn enabled_in(&self, code: &str) -> Option<bool> {
        self.run_config(code).or_else(|| {
            // Syntax that only dbt reads stops the whole file, so each block that mentions it is tried alone.
            let blocks = code.split_inclusive("}}").filter_map(|piece| piece.get(piece.rfind("{{")?..));
            let unreadable = self.environment().template_from_str(code).is_err();
            blocks.filter(|block| unreadable && block.contains("enabled")).filter_map(|b| self.run_config(b)).last()
        })
    }

    fn run_config(&self, code: &str) -> Option<bool> {
        let said = Arc::new(Mutex::new(None));
        let mut environment = self.environment();
        // Loops and Python's methods build SQL, which is not wanted here and can be slow to build.
        environment.remove_global("range");
        environment.set_unknown_method_callback(|_, _, _, _| Ok(Value::from_object(Unknown)));
        let heard = said.clone();
        environment.add_function("config", move |arguments: Rest<Value>| {
            let enabled = arguments.iter().filter_map(|settings| settings.get_attr("enabled").ok());
            if let Some(enabled) = enabled.filter_map(|value| truth_of(&value.to_string())).next_back() {
                *heard.lock().unwrap_or_else(PoisonError::into_inner) = Some(enabled);
            }
        });
        let template = environment.template_from_str(code).ok()?;
        let mut unknown = template.undeclared_variables(false);
        environment.globals().for_each(|(name, _)| _ = unknown.remove(name));
        let context: Value = unknown.into_iter().map(|name| (name, Value::from_object(Unknown))).collect();
        // `config` comes first in a model, so what fails further down does not matter.
        let _ = template.render(context);
        *said.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// dbt loads the nearest `.env` file, and passes over the lines that it cannot read.
fn dotenv(dir: &Path) -> Vars {
    let file = dir.ancestors().map(|folder| folder.join(".env")).find(|file| file.is_file());
    let text = file.and_then(|file| super::text::read(&file).ok()).unwrap_or_default();
    text.lines().flat_map(|line| dotenvy::from_read_iter(line.as_bytes()).flatten()).collect()
}

/// With the spellings of YAML 1.1, which dbt reads.
fn truth_of(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}
