//! Compiling and materialising Dataform projects.

pub mod compiler;
mod graph;
pub mod materialise;
mod official;
mod stamp;

use std::fmt;
use std::path::{Path, PathBuf};

pub use graph::*;
pub use stamp::{Stamp, is_source, stamp};

pub use crate::config::holds_dataform as is_project;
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
pub fn compile(sources: &Sources, options: &Options) -> Result<Graph, CompileError> {
    let graph = compile_with_errors(sources, options);
    if graph.graph_errors.compilation_errors.is_empty() {
        Ok(graph)
    } else {
        Err(CompileError(graph.graph_errors.compilation_errors))
    }
}

/// As much of the graph as compiles, with the faults in `graph_errors`. Blocks.
pub fn compile_with_errors(sources: &Sources, options: &Options) -> Graph {
    let graph = match options.compiler {
        Compiler::Native => compiler::compile(sources, options),
        Compiler::Cli => {
            official::compile(sources, options).map_err(|message| vec![Problem { message, ..Problem::default() }])
        }
    };
    graph.unwrap_or_else(|compilation_errors| Graph {
        graph_errors: GraphErrors { compilation_errors },
        ..Graph::default()
    })
}

/// The settings file's contents, without compiling.
pub fn settings(dir: &Path) -> Result<Settings, CompileError> {
    compiler::settings(&Sources::Folder(dir.to_owned())).map_err(CompileError)
}
