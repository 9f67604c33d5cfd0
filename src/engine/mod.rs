//! The async loop that owns the scheduler, carries out its effects and writes the journal.

pub mod session;

use std::sync::Arc;

use jiff::ZonedDateTime;

pub use crate::journal::RunSummary;

use crate::config::Project;
use crate::journal::logs::Tap;
use crate::model::{Cause, Changed, Command, NodeId, Record, RunId, RunOptions, RunState, Vars};
use crate::steps::Services;

/// A run as it is asked for.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub selectors: Vec<String>,
    pub exclude: Vec<String>,
    pub defer_nodes: Vec<String>,
    pub changed: Option<Changed>,
    /// `None` means the latest slot of the selection's schedule.
    pub session_time: Option<ZonedDateTime>,
    pub vars: Vars,
    pub schema_suffix: Option<String>,
    /// `None` means on where there is a `defer_to`.
    pub defer: Option<bool>,
    pub favor_state: bool,
    pub full_refresh: bool,
    pub fail_fast: bool,
    pub no_announce: bool,
    pub jobs: Option<usize>,
    pub cause: Cause,
    /// At most one run of an environment ever has a given key; see `Engine::run_with_key`.
    pub key: Option<String>,
}

/// Sees a run as it happens.
pub trait Observer: Send + Sync {
    /// These records are committed, and `state` has them.
    fn events(&self, records: &[Record], state: &RunState);
    /// Where a node's log bytes should go, beside its file.
    fn tap(&self, run: RunId, node: &NodeId) -> Option<Tap>;
}

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    /// Wrong usage or config; nothing ran.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Broken(String),
}

/// One project in one environment. Cheap to clone; making it opens nothing.
#[derive(Clone)]
pub struct Engine {
    pub services: Arc<Services>,
}

/// What a request comes to.
pub struct Plan {
    pub options: RunOptions,
    /// The selected nodes; each stands for all inside it.
    pub selection: Vec<NodeId>,
}

/// A run that this process owns. Clones steer the same run.
#[derive(Clone)]
pub struct RunHandle {
    pub id: RunId,
}

impl Engine {
    pub fn new(_project: Project, _environment: Option<&str>) -> Result<Self, EngineError> {
        todo!()
    }

    /// The options of a request, with the session time of the whole project where none is given.
    pub fn options(&self, _request: &Request) -> RunOptions {
        todo!()
    }

    pub async fn plan(&self, _request: &Request) -> Result<Plan, EngineError> {
        todo!()
    }

    /// Checks the environment's `branch`, journals the run and starts it. Asking about `protected` is the caller's job.
    pub async fn start(&self, _plan: Plan, _observer: Option<Arc<dyn Observer>>) -> Result<RunHandle, EngineError> {
        todo!()
    }

    /// Reopens a run that no process owns, and gives it a command, usually `Command::Retry`.
    pub async fn reopen(
        &self,
        _run: RunId,
        _command: Command,
        _observer: Option<Arc<dyn Observer>>,
    ) -> Result<RunHandle, EngineError> {
        todo!()
    }

    /// The run that was started with this `Request::key`. One whose process died shows as `Phase::Interrupted`.
    pub async fn run_with_key(&self, _key: &str) -> Result<Option<RunSummary>, EngineError> {
        todo!()
    }

    /// Sends the environment's announcements that a crash or an outage left in the outbox.
    pub async fn flush_outbox(&self) -> Result<(), EngineError> {
        todo!()
    }
}

impl RunHandle {
    /// The error says why the command does not apply.
    pub async fn send(&self, _command: Command) -> Result<(), String> {
        todo!()
    }

    /// The run's final state, once all of its work has stopped.
    pub async fn ended(&self) -> Result<Arc<RunState>, EngineError> {
        todo!()
    }
}
