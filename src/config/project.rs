//! The validated project. Paths are absolute; strings that take `${name}` are still templates.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use jiff::tz::TimeZone;

use crate::model::{NodeId, NodeSpec, Policy, RunId, RunOptions, Schedule, Variables, Vars};
use crate::naming;

#[derive(Clone, Debug)]
pub struct Project {
    pub root: PathBuf,
    /// `None` for a Dataform or dbt project with no `dagdeck.yaml`.
    pub file: Option<PathBuf>,
    pub name: String,
    pub timezone: TimeZone,
    pub vars: Vars,
    pub environments: IndexMap<String, Environment>,
    pub dataform: DataformConfig,
    pub dbt: DbtConfig,
    pub naming: naming::Rules,
    pub areas: IndexMap<String, Area>,
    /// Names of environment variables whose values are masked.
    pub secrets: Vec<String>,
    pub history: Retention,
}

#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub name: String,
    pub vars: Vars,
    pub defer_to: Option<String>,
    pub sample_rows: Option<u64>,
    pub bigquery: Option<BigQueryConfig>,
    pub pubsub: Option<PubSubConfig>,
    pub schema_suffix: Option<String>,
    pub dbt_target: Option<String>,
    pub protected: bool,
    pub branch: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct BigQueryConfig {
    pub project: String,
    pub location: Option<String>,
    pub credentials: Option<PathBuf>,
    pub max_bytes_billed: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct PubSubConfig {
    pub project: String,
    pub topic: String,
    /// Its own, else that of the environment's `bigquery`.
    pub credentials: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct DataformConfig {
    pub dir: PathBuf,
    pub compiler: Compiler,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compiler {
    #[default]
    Native,
    Cli,
}

#[derive(Clone, Debug)]
pub struct DbtConfig {
    pub dir: PathBuf,
    /// `None` leaves it to `.dbt-auto-defer.json`.
    pub manifest: Option<ManifestSource>,
}

#[derive(Clone, Debug)]
pub enum ManifestSource {
    /// What is left out takes the wrapper's default.
    Branch {
        branch: Option<String>,
        repo: Option<PathBuf>,
        files: Vec<String>,
    },
    Path(PathBuf),
    /// Prints the manifest.
    Command(CommandLine),
}

/// A finished run is pruned only when it is both older than `keep_days` and not among the latest `keep_runs`.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub keep_runs: u32,
    pub keep_days: u32,
}

#[derive(Clone, Debug)]
pub struct Area {
    pub name: String,
    pub after: Vec<String>,
    pub external: bool,
    pub schedule: Option<Schedule>,
    /// Attributes that override the announcement's; `None` announces nothing.
    pub announce: Option<Vars>,
    pub steps: IndexMap<String, Step>,
    /// Its id is `on_failure`.
    pub on_failure: Option<Step>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub id: NodeId,
    /// With the default, the step before, filled in.
    pub needs: Vec<NodeId>,
    pub kind: StepKind,
    pub policy: Policy,
    /// Relative to the project's root.
    pub dir: Option<String>,
    pub env: Vars,
    pub vars: Vars,
}

#[derive(Clone, Debug)]
pub enum StepKind {
    Run(CommandLine),
    Sql(SqlSource),
    Publish(Publish),
    Dataform(DataformStep),
    /// The arguments after `dbt`, already split.
    Dbt(Vec<String>),
    Wait(Wait),
    CheckNaming,
}

#[derive(Clone, Debug)]
pub enum CommandLine {
    Shell(String),
    Arguments(Vec<String>),
}

#[derive(Clone, Debug)]
pub enum SqlSource {
    Text(String),
    File(PathBuf),
}

#[derive(Clone, Debug)]
pub struct Publish {
    /// `None` means the environment's.
    pub topic: Option<String>,
    pub message: String,
    pub attributes: Vars,
}

#[derive(Clone, Debug, Default)]
pub struct DataformStep {
    /// Run unit tests instead of actions.
    pub test: bool,
    pub tags: Vec<String>,
    pub actions: Vec<String>,
    pub include_deps: bool,
    pub include_dependents: bool,
    pub full_refresh: bool,
}

/// Its deadline is the step's `policy.timeout`, which is always set.
#[derive(Clone, Debug)]
pub struct Wait {
    pub target: String,
    pub updated_after: Option<jiff::Span>,
    pub poll: Option<Duration>,
    pub credentials: Option<PathBuf>,
}

impl Project {
    /// The named environment, else the first that is not protected.
    pub fn environment(&self, _name: Option<&str>) -> Result<&Environment, String> {
        todo!()
    }

    /// The step, `on_failure` included, that is or holds this node.
    pub fn step(&self, _node: &NodeId) -> Option<&Step> {
        todo!()
    }

    /// The area's own schedule, else the nearest upstream area's.
    pub fn schedule_of(&self, _area: &str) -> Option<&Schedule> {
        todo!()
    }

    /// The areas and steps, each area just before its steps, with `source` and `code` set.
    pub fn outline(&self) -> Vec<NodeSpec> {
        todo!()
    }

    /// The project's `vars` under the environment's under those of `--var`.
    pub fn user_vars(&self, _options: &RunOptions) -> Vars {
        todo!()
    }

    /// `user_vars` with `environment`, `run_id` and the session variables, as the area sees them.
    pub fn variables(&self, _options: &RunOptions, _run: Option<RunId>, _area: Option<&str>) -> Variables {
        todo!()
    }
}

impl Environment {
    /// The topic of its announcements.
    pub fn topic(&self) -> &str {
        self.pubsub.as_ref().map_or("dataform-deployments", |pubsub| &pubsub.topic)
    }
}

impl Area {
    /// The `subjectArea` attribute that the area announces, and that listeners know it by.
    pub fn subject(&self) -> String {
        todo!()
    }
}
