//! The validated project. Paths are absolute; strings that take `${name}` are still templates.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use jiff::tz::TimeZone;

use crate::model::{
    NodeId, NodeKind, NodeSpec, Policy, RunId, RunOptions, Schedule, Variables, Vars, attribute, session, suggest,
};
use crate::naming;

pub const DEFAULT_TOPIC: &str = "dataform-deployments";

/// The id of an area's `on_failure` step.
pub const HANDLER: &str = "on_failure";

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
    /// The config's faults that hold only here: steps that name a variable which only other environments set.
    pub unusable: Option<String>,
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
    /// The area whose schedule gives this one its session variables: itself, else the nearest upstream with one.
    pub schedule_from: Option<String>,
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
    /// A project with every default and no areas.
    pub fn empty(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            file: None,
            name: root.file_name().map_or_else(|| "dagdeck".to_owned(), |name| name.to_string_lossy().into_owned()),
            timezone: TimeZone::UTC,
            vars: Vars::new(),
            environments: super::environments::local(),
            dataform: DataformConfig { dir: root.to_owned(), compiler: Compiler::Native },
            dbt: DbtConfig { dir: root.to_owned(), manifest: None },
            naming: naming::Rules::default(),
            areas: IndexMap::new(),
            secrets: Vec::new(),
            history: Retention { keep_runs: 200, keep_days: 30 },
        }
    }

    /// The named environment, else the first that is not protected, if steps can run there.
    pub fn environment(&self, name: Option<&str>) -> Result<&Environment, String> {
        let all = || self.environments.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let environment = match name {
            Some(name) => self.environments.get(name).ok_or_else(|| {
                format!(
                    "unknown environment `{name}` (there are: {}){}",
                    all(),
                    suggest::hint(name, self.environments.keys())
                )
            })?,
            None => (self.environments.values().find(|environment| !environment.protected))
                .ok_or_else(|| format!("every environment is protected, so name one with --env: {}", all()))?,
        };
        environment.unusable.clone().map_or(Ok(environment), Err)
    }

    /// The step, `on_failure` included, that is or holds this node.
    pub fn step(&self, node: &NodeId) -> Option<&Step> {
        let area = self.areas.get(node.area())?;
        match node.step()? {
            HANDLER => area.on_failure.as_ref(),
            name => area.steps.get(name),
        }
    }

    /// Every step, `on_failure` included.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.areas.values().flat_map(|area| area.steps.values().chain(&area.on_failure))
    }

    /// The area's own schedule, else the nearest upstream area's.
    pub fn schedule_of(&self, area: &str) -> Option<&Schedule> {
        self.areas.get(self.areas.get(area)?.schedule_from.as_ref()?)?.schedule.as_ref()
    }

    /// The areas and steps, each area just before its steps, with `source` and `code` set.
    pub fn outline(&self) -> Vec<NodeSpec> {
        let relative = |path: &Path| path.strip_prefix(&self.root).unwrap_or(path).to_owned();
        let config = self.file.as_deref().map(relative);
        let mut specs = Vec::new();
        for area in self.areas.values() {
            let kind = if area.external { NodeKind::External } else { NodeKind::Area };
            specs.push(NodeSpec {
                needs: area.after.iter().map(|name| NodeId::new(name)).collect(),
                source: config.clone(),
                ..NodeSpec::new(NodeId::new(&area.name), kind)
            });
            specs.extend(area.steps.values().chain(&area.on_failure).map(|step| NodeSpec {
                needs: step.needs.clone(),
                policy: step.policy.clone(),
                handler: step.id.name() == HANDLER,
                source: match &step.kind {
                    StepKind::Sql(SqlSource::File(path)) => Some(relative(path)),
                    _ => config.clone(),
                },
                code: Some(step.kind.code().into()),
                ..NodeSpec::new(step.id.clone(), step.kind.node_kind())
            }));
        }
        specs
    }

    /// The project's `vars` under the environment's under those of `--var`.
    pub fn user_vars(&self, options: &RunOptions) -> Vars {
        let environment = self.environments.get(&options.environment).into_iter().flat_map(|found| &found.vars);
        let layers = self.vars.iter().chain(environment).chain(&options.vars);
        layers.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// `user_vars` with `environment`, `run_id` and the session variables, as the area sees them.
    pub fn variables(&self, options: &RunOptions, run: Option<RunId>, area: Option<&str>) -> Variables {
        let session_time = options.session_time.with_time_zone(self.timezone.clone());
        let mut vars = session::variables(&session_time, area.and_then(|area| self.schedule_of(area)));
        vars.insert("environment".to_owned(), options.environment.clone());
        vars.insert("run_id".to_owned(), run.map_or(0, |run| run.0).to_string());
        vars.extend(self.user_vars(options));
        Variables(vars)
    }
}

impl Environment {
    /// The topic of its announcements.
    pub fn topic(&self) -> &str {
        self.pubsub.as_ref().map_or(DEFAULT_TOPIC, |pubsub| &pubsub.topic)
    }
}

impl Area {
    /// The `subjectArea` attribute that the area announces, and that listeners know it by.
    pub fn subject(&self) -> String {
        let chosen = self.announce.as_ref().and_then(|attributes| attributes.get(attribute::SUBJECT_AREA));
        chosen.cloned().unwrap_or_else(|| self.name.to_uppercase())
    }
}

impl StepKind {
    pub fn node_kind(&self) -> NodeKind {
        match self {
            Self::Run(_) => NodeKind::Run,
            Self::Sql(_) => NodeKind::Sql,
            Self::Publish(_) => NodeKind::Publish,
            Self::Dataform(_) => NodeKind::Dataform,
            Self::Dbt(_) => NodeKind::Dbt,
            Self::Wait(_) => NodeKind::Wait,
            Self::CheckNaming => NodeKind::Check,
        }
    }

    /// What the step does, for display.
    fn code(&self) -> String {
        match self {
            Self::Run(CommandLine::Shell(text)) | Self::Sql(SqlSource::Text(text)) => text.clone(),
            Self::Run(CommandLine::Arguments(arguments)) => shell_words::join(arguments),
            Self::Sql(SqlSource::File(path)) => super::yaml::read(path).unwrap_or_default(),
            Self::Publish(Publish { topic, message, attributes }) => {
                let topic = topic.iter().map(|topic| format!(" to {topic}"));
                let attributes = attributes.iter().map(|(name, value)| format!(" {name}={value}"));
                format!("publish {message}{}", topic.chain(attributes).collect::<String>())
            }
            Self::Dataform(step) => {
                let mut words = vec!["dataform", if step.test { "test" } else { "run" }];
                words.extend(step.tags.iter().flat_map(|tag| ["--tags", tag]));
                words.extend(step.actions.iter().flat_map(|action| ["--actions", action]));
                words.extend(step.include_deps.then_some("--include-deps"));
                words.extend(step.include_dependents.then_some("--include-dependents"));
                words.extend(step.full_refresh.then_some("--full-refresh"));
                words.join(" ")
            }
            Self::Dbt(arguments) => format!("dbt {}", shell_words::join(arguments)),
            Self::Wait(Wait { target, updated_after: Some(span), .. }) => format!("{target} updated after {span}"),
            Self::Wait(wait) => wait.target.clone(),
            Self::CheckNaming => "check naming".to_owned(),
        }
    }
}
