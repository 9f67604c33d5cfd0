//! Finding the project that a folder belongs to, with or without a `dagdeck.yaml`.

use std::path::{Path, PathBuf};

use super::{Area, ConfigError, DataformStep, FILE_NAME, Project, Step, StepKind, yaml};
use crate::model::{NodeId, Policy, Vars};

/// Loads the project in or above `dir`. `vars` are those of `--var`, which templates may name.
pub fn load(dir: &Path, vars: &Vars) -> Result<Project, ConfigError> {
    find(dir, Some(vars))
}

/// As `load`, but any variable may be named: for commands that run no step, or that learn the vars from the journal.
pub fn load_without_vars(dir: &Path) -> Result<Project, ConfigError> {
    find(dir, None)
}

pub fn holds_dataform(dir: &Path) -> bool {
    ["workflow_settings.yaml", "dataform.json"].iter().any(|name| dir.join(name).is_file())
}

pub fn holds_dbt(dir: &Path) -> bool {
    dir.join("dbt_project.yml").is_file()
}

fn find(dir: &Path, vars: Option<&Vars>) -> Result<Project, ConfigError> {
    let start = dir.canonicalize().map_err(|error| ConfigError::new(format!("{}: {error}", dir.display())))?;
    if !start.is_dir() {
        return Err(ConfigError::new(format!("{} is not a folder", dir.display())));
    }
    let mut bare = None;
    for folder in start.ancestors() {
        if let Some(file) = config_in(folder) {
            let text = yaml::read(&file).map_err(|error| ConfigError::new(format!("{}: {error}", shown(&file))))?;
            let project = super::parse(&text, &file, vars)?;
            // A config further up that does not know of the nearer project is another project's.
            if bare.is_none_or(|bare| project.dataform.dir == bare || project.dbt.dir == bare) {
                return Ok(project);
            }
            break;
        }
        bare = bare.or((holds_dataform(folder) || holds_dbt(folder)).then_some(folder));
        if folder.join(".git").exists() {
            break;
        }
    }
    bare.map(without_config).ok_or_else(|| {
        ConfigError::no_project(format!(
            "there is no {FILE_NAME}, Dataform project or dbt project in or above {}; `dagdeck init` starts one",
            start.display()
        ))
    })
}

pub fn config_in(folder: &Path) -> Option<PathBuf> {
    [FILE_NAME, "dagdeck.yml"].iter().map(|name| folder.join(name)).find(|file| file.symlink_metadata().is_ok())
}

/// The path as an editor or a terminal can follow it from the current folder.
pub fn shown(file: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    file.strip_prefix(here).unwrap_or(file).display().to_string()
}

fn without_config(root: &Path) -> Project {
    let kind = match holds_dataform(root) {
        true => StepKind::Dataform(DataformStep::default()),
        false => StepKind::Dbt(vec!["build".to_owned()]),
    };
    let step = Step {
        id: NodeId::new("main/build"),
        needs: Vec::new(),
        kind,
        policy: Policy::default(),
        dir: None,
        env: Vars::new(),
        vars: Vars::new(),
    };
    let area = Area {
        name: "main".to_owned(),
        after: Vec::new(),
        external: false,
        schedule: None,
        schedule_from: None,
        announce: Some(Vars::new()),
        steps: [("build".to_owned(), step)].into(),
        on_failure: None,
    };
    Project { areas: [(area.name.clone(), area)].into(), ..Project::empty(root) }
}
