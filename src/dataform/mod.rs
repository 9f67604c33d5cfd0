//! Compiling and materialising Dataform projects.

mod graph;
pub mod materialise;

use std::fmt;
use std::path::{Path, PathBuf};

pub use graph::*;

use crate::config::{Compiler, Environment, Project};
use crate::model::Vars;

/// Where a project's files are.
#[derive(Clone, Debug)]
pub enum Sources {
    Folder(PathBuf),
    /// Files with paths relative to `dir`, from which only `node_modules` is read.
    Files {
        dir: PathBuf,
        files: Vec<(PathBuf, Vec<u8>)>,
    },
}

/// What overrides the settings file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Merged into the file's by key.
    pub vars: Vars,
    pub schema_suffix: Option<String>,
    pub default_project: Option<String>,
    pub default_location: Option<String>,
    pub compiler: Compiler,
}

/// Every fault of a compile; never empty. `Display` gives each as `file:line: cause` on a line of its own.
#[derive(Clone, Debug, thiserror::Error)]
pub struct CompileError(pub Vec<Problem>);

/// Equal for two states of a folder only if no file that a compile can read has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp(u64);

impl Options {
    /// `vars` (those of `--var`, or of a step) and `schema_suffix` override the environment's and the project's.
    pub fn new(project: &Project, environment: &Environment, vars: &Vars, schema_suffix: Option<&str>) -> Self {
        let bigquery = environment.bigquery.as_ref();
        let layers = project.vars.iter().chain(&environment.vars).chain(vars);
        Self {
            vars: layers.map(|(name, value)| (name.clone(), value.clone())).collect(),
            schema_suffix: schema_suffix.map(str::to_owned).or_else(|| environment.schema_suffix.clone()),
            default_project: bigquery.map(|bigquery| bigquery.project.clone()),
            default_location: bigquery.and_then(|bigquery| bigquery.location.clone()),
            compiler: project.dataform.compiler,
        }
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

/// Compiles a project. The graph has no errors and no cycle, and every dependency is in it. Blocks.
pub fn compile(_sources: &Sources, _options: &Options) -> Result<Graph, CompileError> {
    todo!()
}

/// Whether `dir` has a settings file.
pub fn is_project(dir: &Path) -> bool {
    ["workflow_settings.yaml", "dataform.json"].iter().any(|name| dir.join(name).is_file())
}

/// The settings file's contents, without compiling.
pub fn settings(_dir: &Path) -> Result<Settings, CompileError> {
    todo!()
}

/// Whether `Sources::Files` needs the file at this relative path.
pub fn is_source(_path: &Path) -> bool {
    todo!()
}

/// Reads only names, sizes and times.
pub fn stamp(_dir: &Path) -> Stamp {
    todo!()
}
