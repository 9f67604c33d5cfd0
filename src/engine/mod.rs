//! The async loop that owns the scheduler, carries out its effects and writes the journal.

mod announce;
mod claims;
mod forecast;
mod handle;
mod masking;
mod outbox;
mod plan;
mod resume;
mod runner;
pub mod session;
mod start;
mod strays;
mod work;

use std::sync::{Arc, Mutex, PoisonError};

use jiff::ZonedDateTime;

pub use crate::journal::RunSummary;
pub use forecast::Forecast;
pub use handle::RunHandle;
pub use plan::{Plan, Preview};
pub use resume::{Marked, require_run};

use crate::config::Project;
use crate::journal::logs::Tap;
use crate::journal::{Journal, JournalError};
use crate::model::selector::SelectorError;
use crate::model::{Cause, Changed, NodeId, Record, RunId, RunState, Vars};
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

#[derive(Clone, Debug, thiserror::Error)]
pub enum EngineError {
    /// Wrong usage or config; nothing ran.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Broken(String),
}

impl From<JournalError> for EngineError {
    fn from(error: JournalError) -> Self {
        Self::Broken(error.to_string())
    }
}

impl From<SelectorError> for EngineError {
    fn from(error: SelectorError) -> Self {
        Self::Refused(error.to_string())
    }
}

/// One project in one environment. Cheap to clone; making it opens nothing.
#[derive(Clone)]
pub struct Engine {
    pub services: Arc<Services>,
    journal: Arc<Mutex<Option<Journal>>>,
    /// When history last had nothing more to prune.
    pruned: Arc<Mutex<Option<std::time::Instant>>>,
    jobs: Option<usize>,
}

impl Engine {
    pub fn new(project: Project, environment: Option<&str>) -> Result<Self, EngineError> {
        let environment = project.environment(environment).map_err(EngineError::Refused)?.clone();
        Ok(Self {
            services: Arc::new(Services::new(Arc::new(project), environment)),
            journal: Arc::default(),
            pruned: Arc::default(),
            jobs: None,
        })
    }

    /// Gives the runs that it reopens this number of jobs in place of their own.
    pub fn with_jobs(self, jobs: Option<usize>) -> Self {
        Self { jobs, ..self }
    }

    pub fn project(&self) -> &Project {
        &self.services.project
    }

    pub fn environment(&self) -> &str {
        &self.services.environment.name
    }

    /// The journal, created if need be, with the runs of dead processes marked as interrupted.
    pub fn journal(&self) -> Result<Journal, EngineError> {
        let opened = self.journal.lock().unwrap_or_else(PoisonError::into_inner).clone();
        match opened {
            Some(journal) => Ok(journal.recover().map(|()| journal)?),
            // Opening recovers.
            None => self.opened_journal(),
        }
    }

    /// For what does not depend on every open run having an owner.
    fn opened_journal(&self) -> Result<Journal, EngineError> {
        let mut opened = self.journal.lock().unwrap_or_else(PoisonError::into_inner);
        match &*opened {
            Some(journal) => Ok(journal.clone()),
            None => Ok(opened.insert(Journal::open(&self.services.state)?).clone()),
        }
    }

    /// As `journal`, but where there is none yet, nothing is created.
    pub fn existing_journal(&self) -> Result<Option<Journal>, EngineError> {
        self.services.state.journal().exists().then(|| self.journal()).transpose()
    }

    /// The run that was started with this `Request::key`. One whose process died shows as `Phase::Interrupted`.
    pub async fn run_with_key(&self, key: &str) -> Result<Option<RunSummary>, EngineError> {
        let journal = self.opened_journal()?;
        let Some(run) = journal.run_with_key(self.environment(), key)? else { return Ok(None) };
        journal.recover_run(run.id)?;
        Ok(journal.run(run.id)?)
    }
}
