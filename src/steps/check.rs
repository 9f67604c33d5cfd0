//! The `check` step: every model and table against the naming rules, from the files alone.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Attempt, Context, Failure, Services};
use crate::config::StepKind;
use crate::dataform::{self, Sources};
use crate::dbt::models::Models;
use crate::dbt::{Arguments, DbtError, ProjectFile, Scope};
use crate::model::Vars;

pub async fn run(context: &Context, attempt: &Attempt) -> Result<(), Failure> {
    let (services, vars, env) = (context.services.clone(), context.user_vars.clone(), context.env()?);
    let survey = tokio::task::spawn_blocking(move || naming(&services, &vars, env)).await.map_err(Failure::new)?;
    survey.findings.iter().for_each(|finding| attempt.log.line(&finding.to_string()));
    let errors: Vec<&Finding> = survey.findings.iter().filter(|finding| !finding.warning).collect();
    match errors.as_slice() {
        [] => attempt.log.line(&format!("names checked: {}", survey.checked)),
        [only] => return Err(Failure::last(only.located())),
        [first, more @ ..] => return Err(Failure::last(format!("{} (and {} more)", first.located(), more.len()))),
    }
    Ok(())
}

/// A problem in the project's models.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Finding {
    /// A warning does not fail the check.
    pub warning: bool,
    /// Relative to the project's root.
    pub file: Option<PathBuf>,
    pub line: Option<u32>,
    pub message: String,
}

impl Finding {
    pub fn level(&self) -> &'static str {
        if self.warning { "warning" } else { "error" }
    }

    /// `file:line: message`, with what is known of the place.
    pub fn located(&self) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = self.file.as_ref().map(|file| format!("{}{line}: ", file.display())).unwrap_or_default();
        place + &self.message
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.level(), self.located())
    }
}

#[derive(Default)]
pub struct Survey {
    pub findings: Vec<Finding>,
    /// How many names were looked at.
    pub checked: usize,
    /// The folders that a rule could cover, each relative to its dbt or Dataform project.
    folders: Vec<PathBuf>,
}

/// Every misnamed model and every rule that covers no folder. `env` adds to what dbt's `env_var` sees. Blocks.
pub fn naming(services: &Arc<Services>, vars: &Vars, env: Vars) -> Survey {
    let project = &services.project;
    let mut survey = Survey::default();
    if project.naming.0.is_empty() {
        return survey;
    }
    if dataform::is_project(&project.dataform.dir) {
        survey.add_dataform(services, vars);
    }

    let steps = project.areas.values().flat_map(|area| area.steps.values());
    let dirs = steps.filter(|step| matches!(step.kind, StepKind::Dbt(_))).filter_map(|step| step.dir.as_ref());
    let dirs = dirs.map(|dir| project.root.join(dir)).chain([project.dbt.dir.clone()]);
    let dirs: std::collections::BTreeSet<PathBuf> = dirs.filter(|dir| crate::config::holds_dbt(dir)).collect();
    let mut is_complete = true;
    for dir in dirs {
        if let Err(error) = survey.add_dbt(services, &dir, Scope::new(vars, env.clone(), &dir)) {
            survey.findings.push(Finding { warning: false, file: None, line: None, message: error.to_string() });
            is_complete = false;
        }
    }

    let unused = project.naming.unused(survey.folders.iter().map(PathBuf::as_path));
    let config = project.file.as_deref().map(|file| from_root(services, file));
    survey.findings.extend(unused.into_iter().filter(|_| is_complete).map(|rule| {
        let message = format!("the naming rule for {} matches no folder", rule.folder);
        Finding { warning: true, file: config.clone(), line: None, message }
    }));
    survey
}

impl Survey {
    fn add_error(&mut self, services: &Services, file: &Path, line: Option<u32>, message: String) {
        self.findings.push(Finding { warning: false, file: Some(from_root(services, file)), line, message });
    }

    fn add_dbt(&mut self, services: &Services, dir: &Path, scope: Scope) -> Result<(), DbtError> {
        let mut arguments = Arguments::default();
        services.environment.dbt_target.as_ref().map(|target| arguments.set("--target", [target]));
        let project = ProjectFile::read(dir, &arguments, scope)?;
        let models = Models::find(&project)?;
        for model in &models.files {
            match services.project.naming.check(&model.path, &model.name) {
                Err(offence) if models.is_enabled(model) => {
                    self.add_error(services, &project.dir.join(&model.path), None, offence.fault);
                }
                _ => {}
            }
        }
        self.checked += models.files.len();
        self.folders.extend(models.folders);
        Ok(())
    }

    fn add_dataform(&mut self, services: &Services, vars: &Vars) {
        let project = &services.project;
        let dir = &project.dataform.dir;
        let entries = walkdir::WalkDir::new(dir.join("definitions")).follow_links(true).into_iter().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_dir());
        self.folders.extend(folders.filter_map(|entry| entry.path().strip_prefix(dir).ok().map(Path::to_owned)));

        let options = dataform::Options::new(project, &services.environment, vars, None);
        match dataform::compile(&Sources::Folder(dir.clone()), &options) {
            Ok(graph) => {
                for header in graph.tables.iter().map(|table| &table.header).filter(|header| !header.disabled) {
                    self.checked += 1;
                    if let Err(offence) =
                        project.naming.check(Path::new(&header.file_name), &header.canonical_target.name)
                    {
                        self.add_error(services, &dir.join(&header.file_name), None, offence.fault);
                    }
                }
            }
            Err(error) => {
                for problem in error.0 {
                    let line = problem.line.and_then(|line| line.try_into().ok());
                    self.add_error(services, &dir.join(&problem.file_name), line, problem.message);
                }
            }
        }
    }
}

fn from_root(services: &Services, file: &Path) -> PathBuf {
    file.strip_prefix(&services.project.root).unwrap_or(file).to_owned()
}
