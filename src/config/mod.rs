//! From `dagdeck.yaml` to a validated project.

mod areas;
mod discover;
mod environments;
pub mod faults;
mod keys;
pub mod names;
pub mod order;
mod project;
mod reader;
mod schema;
mod scope;
mod steps;
mod tools;
pub mod yaml;

use std::path::Path;

pub use discover::{config_in, holds_dataform, holds_dbt, load, load_without_vars, shown};
pub use environments::split_topic;
pub use faults::ConfigError;
use jiff::tz::TimeZone;
pub use project::*;
use reader::Reader;
pub use schema::{SCHEMA_FILE, editor_line, schema};
use scope::Scope;

use crate::model::{Vars, suggest};

pub const FILE_NAME: &str = "dagdeck.yaml";

/// Reads a config's text as if it stood in `file`. `given` are the vars of `--var`; `None` leaves variables unchecked.
pub fn parse(text: &str, file: &Path, given: Option<&Vars>) -> Result<Project, ConfigError> {
    let render = |faults| faults::render(&discover::shown(file), text, faults);
    let document = yaml::parse(text).map_err(|fault| ConfigError::new(render(vec![fault])))?;
    let root = &document.root;
    let mut project = Project::empty(file.parent().unwrap_or(file));
    let folder = project.root.clone();
    let mut reader = Reader { root: &folder, faults: document.faults };
    for (at, tag) in document.tags {
        reader.fault(at, format!("`{tag}` is a YAML tag, which means nothing here; put the value in quotes"));
    }
    if let Some(second) = document.further.first() {
        reader.fault(second.at, "a second YAML document starts here; the file may hold only one");
    }
    reader.fields(root, &keys::PROJECT);

    project.file = Some(file.to_owned());
    project.name = reader.text(root, "name").unwrap_or(project.name);
    project.timezone = reader.parsed(root, "timezone", time_zone).unwrap_or(project.timezone);
    project.vars = reader.vars(root, "vars");
    project.environments = environments::read(&mut reader, root);
    project.dataform = tools::dataform(&mut reader, root);
    project.dbt = tools::dbt(&mut reader, root);
    project.naming = tools::naming(&mut reader, root);
    for (name, at) in reader.spots(root, "secrets") {
        project.secrets.extend(reader.checked(at, names::secret(name)));
    }
    if let Some(node) = reader.section(root, "history", &keys::HISTORY) {
        let Retention { keep_runs, keep_days } = &mut project.history;
        *keep_runs = reader.count(node, "keep_runs", 1).unwrap_or(*keep_runs);
        *keep_days = reader.count(node, "keep_days", 0).unwrap_or(*keep_days);
    }
    let mut scope = Scope::new(&project.vars, &project.environments, given);
    project.areas = areas::read(&mut reader, &mut scope, root);
    environments::check(&mut reader, root, &project);

    if !reader.faults.is_empty() {
        return Err(ConfigError::new(render(reader.faults)));
    }
    for environment in project.environments.values_mut() {
        environment.unusable = scope.lacking.remove(&environment.name).map(render);
    }
    Ok(project)
}

pub fn time_zone(name: &str) -> Result<TimeZone, String> {
    TimeZone::get(name).map_err(|_| {
        let hint = suggest::hint(name, jiff::tz::db().available().map(|zone| zone.to_string()));
        let hint = if hint.is_empty() { "; use an IANA name, such as Europe/Berlin" } else { &hint };
        format!("unknown time zone `{name}`{hint}")
    })
}
