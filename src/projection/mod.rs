//! From a session's updates to what a person sees: the project as it is now, merged with the run that is shown.

mod logs;
mod look;
mod outline;
mod timeline;
mod timers;

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{Timestamp, ZonedDateTime};

pub use logs::LogPart;
pub use look::{Look, Progress};
pub use timeline::{Bar, Timeline};
pub use timers::{Timer, TimerKind};

use crate::config::{Environment, Project};
use crate::engine::RunSummary;
use crate::engine::session::{LastSeen, Owner, Update};
use crate::journal::StateDir;
use crate::model::{
    Event, Evidence, Graph, ManifestState, Marks, NodeId, NodeSpec, Origin, Phase, Record, RunId, RunState, State,
};

pub struct Projection {
    pub project: Arc<Project>,
    pub environment: String,
    pub state_dir: StateDir,
    next_session_time: ZonedDateTime,
    /// The nodes to show. A node keeps its `Ix` for the projection's whole life.
    pub graph: Graph,
    /// Changes whenever `graph` does.
    pub shape: u64,
    /// Changes with every update.
    pub version: u64,
    pub run_id: Option<RunId>,
    pub run: RunState,
    pub owner: Owner,
    pub config_error: Option<String>,
    /// Files have changed, and have not been read again.
    pub stale: bool,
    pub manifest: Result<Option<ManifestState>, String>,
    /// History, newest first; `None` until it has been asked for.
    pub runs: Option<Vec<RunSummary>>,
    /// The latest preview of a node's rows.
    pub rows: Option<(NodeId, Result<Evidence, String>)>,
    /// The earlier run that was asked for.
    pinned: Option<RunId>,
    previews: HashMap<NodeId, Vec<NodeSpec>>,
    compile_errors: HashMap<NodeId, String>,
    latest: HashMap<NodeId, LastSeen>,
    marks: Marks,
    origins: HashMap<NodeId, Origin>,
    /// Each scheduled area's next slot, soonest first.
    slots: Vec<(NodeId, Timestamp)>,
    slots_expire: Timestamp,
}

impl Projection {
    /// Starts from a session's first update, which is always the project.
    pub fn start(first: Update) -> Option<Self> {
        let Update::Project { project, environment, state, next_session_time } = first else { return None };
        let mut projection = Self {
            project,
            environment,
            state_dir: state,
            next_session_time,
            graph: Graph::default(),
            shape: 0,
            version: 0,
            run_id: None,
            run: RunState::default(),
            owner: Owner::Nobody,
            config_error: None,
            stale: false,
            manifest: Ok(None),
            runs: None,
            rows: None,
            pinned: None,
            previews: HashMap::new(),
            compile_errors: HashMap::new(),
            latest: HashMap::new(),
            marks: Marks::default(),
            origins: HashMap::new(),
            slots: Vec::new(),
            slots_expire: Timestamp::MIN,
        };
        projection.merge_all();
        Some(projection)
    }

    /// Questions and refusals are for the front end, and change nothing here.
    pub fn apply(&mut self, update: Update) {
        self.version += 1;
        match update {
            Update::Project { project, environment, state, next_session_time } => {
                if environment != self.environment {
                    self.forget_environment();
                }
                (self.project, self.environment, self.state_dir) = (project, environment, state);
                (self.next_session_time, self.stale, self.slots_expire) = (next_session_time, false, Timestamp::MIN);
                self.merge_all();
                let graph = &self.graph;
                let expands = |step: &NodeId| graph.find(step.as_str()).is_some_and(|ix| graph[ix].spec.kind.expands());
                self.compile_errors.retain(|step, _| expands(step));
            }
            Update::Preview { step, actions: Ok(actions) } => {
                self.compile_errors.remove(&step);
                self.previews.insert(step.clone(), actions);
                self.merge_step(&step);
            }
            Update::Preview { step, actions: Err(error) } => _ = self.compile_errors.insert(step, error),
            Update::ConfigError(error) => self.config_error = error,
            Update::Stale => self.stale = true,
            Update::Showing { run, owner } => {
                self.pinned = self.pinned.filter(|&pinned| Some(pinned) == run);
                (self.run_id, self.owner, self.run) = (run, owner, RunState::default());
                self.merge_all();
            }
            Update::Owner(owner) => self.owner = owner,
            Update::Records(records) => self.fold(&records),
            Update::Latest(nodes) => self.latest = nodes.into_iter().map(|seen| (seen.node.clone(), seen)).collect(),
            Update::Marks(marks) => self.marks = marks,
            Update::Manifest(manifest) => self.manifest = manifest,
            Update::Origins(origins) => self.origins = origins.into_iter().collect(),
            Update::Runs(mut runs) => {
                runs.sort_by_key(|run| std::cmp::Reverse(run.id));
                self.runs = Some(runs);
            }
            Update::Rows { node, rows } => self.rows = Some((node, rows)),
            _ => {}
        }
    }

    fn fold(&mut self, records: &[Record]) {
        let mut expanded = Vec::new();
        let mut all = false;
        for record in records {
            self.run.apply(record.time, &record.event);
            match &record.event {
                Event::Expanded { step, .. } => expanded.push(step),
                // Its table is being built here, and asking the warehouse again can take a while.
                Event::Node(change)
                    if change.state == State::Running
                        && self.owner != Owner::Nobody
                        && self.origins.get(&change.node) == Some(&Origin::Borrowed) =>
                {
                    self.origins.remove(&change.node);
                }
                Event::Outline(_) | Event::Ended { .. } => all = true,
                _ => {}
            }
        }
        if all {
            self.merge_all();
        } else {
            expanded.into_iter().for_each(|step| self.merge_step(step));
        }
    }

    fn forget_environment(&mut self) {
        (self.run_id, self.pinned, self.runs, self.rows) = (None, None, None, None);
        (self.run, self.owner, self.marks, self.manifest) =
            (RunState::default(), Owner::Nobody, Marks::default(), Ok(None));
        self.latest.clear();
        self.origins.clear();
        self.previews.clear();
        self.compile_errors.clear();
    }

    /// Notes that `Intent::Show` was sent, since the answer looks the same as a new latest run.
    pub fn pin(&mut self, run: Option<RunId>) {
        self.pinned = run;
    }

    /// Whether an earlier run is shown, as it was.
    pub fn is_history(&self) -> bool {
        self.pinned.is_some() && self.pinned == self.run_id
    }

    pub fn is_live(&self) -> bool {
        self.run.phase == Some(Phase::Started)
    }

    pub fn settings(&self) -> Option<&Environment> {
        self.project.environments.get(&self.environment)
    }

    pub fn is_protected(&self) -> bool {
        self.settings().is_some_and(|environment| environment.protected)
    }

    /// That of the shown run, else that which a trigger would get.
    pub fn session_time(&self) -> &ZonedDateTime {
        self.run.options.as_ref().map_or(&self.next_session_time, |options| &options.session_time)
    }

    /// The target that dbt reported, else the one that the environment names.
    pub fn dbt_target(&self) -> Option<&str> {
        let graph = &self.run.graph;
        let mut steps = graph.children(None).iter().flat_map(|&area| &graph[area].children);
        let reported = steps.find_map(|&step| self.run.status(step).details.dbt_target.as_deref());
        reported.or_else(|| self.settings()?.dbt_target.as_deref())
    }

    /// That of the first step, in the config's order, whose files do not compile.
    pub fn first_compile_error(&self) -> Option<&str> {
        let errors = self.compile_errors.iter().filter(|_| !self.is_history());
        errors.min_by_key(|(step, _)| self.graph.find(step.as_str())).map(|(_, error)| error.as_str())
    }
}
