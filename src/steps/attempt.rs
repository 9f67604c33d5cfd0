//! One try at a piece of work, and how it reports back.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

use super::Ledger;
use crate::journal::logs::Log;
use crate::model::{Details, Job, Message, NodeId, RunId};
use crate::process::Stop;
use crate::warehouse::{self, Fault, WarehouseError};

/// When `stop` is requested the work must end soon; whatever it returns then, the scheduler knows why it asked.
pub struct Attempt {
    pub run: RunId,
    /// The step or action; for a batch, the step.
    pub node: NodeId,
    /// The actions of a batch, in dependency order.
    pub members: Vec<Member>,
    /// Already in the journal. It goes into every child process (`process::Spec::token`).
    pub token: String,
    /// The scheduler stops the attempt then, except that a wait must time itself out.
    pub deadline: Option<Timestamp>,
    /// The jobs of the attempt before, if a crash cut it off, and those that another run left unfinished.
    pub interrupted_jobs: Vec<Job>,
    pub stop: Stop,
    pub log: Log,
    pub ledger: Ledger,
    pub progress: Arc<dyn Progress>,
}

pub struct Member {
    pub node: NodeId,
    pub log: Log,
}

/// News from work under way.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "one is passed on and dropped, never stored")]
pub enum Report {
    /// The node is working: a member of a batch has started, or a wait for something is over.
    Running,
    /// The node is idle, for this reason.
    Waiting(String),
    Details(Details),
    /// The node has put this message on the bus.
    Published(Message),
    /// A member of a batch has ended. One that never reports has not succeeded.
    Succeeded,
    Failed(String),
    Skipped(String),
}

#[async_trait]
pub trait Progress: Send + Sync {
    /// Reports are journalled in the order given.
    fn report(&self, node: &NodeId, report: Report);
    /// Returns once all earlier reports are committed.
    async fn committed(&self) -> Result<(), String>;
}

/// Why an attempt failed, in a line or a few. The engine adds it to no log.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Failure {
    pub reason: String,
    /// Whether the step's `retries` may run it again unasked.
    pub retryable: bool,
}

impl Failure {
    pub fn new(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), retryable: true }
    }

    pub fn last(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), retryable: false }
    }
}

impl From<WarehouseError> for Failure {
    fn from(error: WarehouseError) -> Self {
        Self { retryable: error.fault != Fault::PartlyCommitted, reason: error.message }
    }
}

impl From<crate::model::TemplateError> for Failure {
    fn from(error: crate::model::TemplateError) -> Self {
        Self::last(error)
    }
}

impl Attempt {
    pub fn report(&self, report: Report) {
        self.progress.report(&self.node, report);
    }

    /// A warehouse request that carries this attempt's labels, deadline and cancellation, and journals its jobs.
    /// It returns no rows unless `max_rows` is changed.
    pub fn request(&self, sql: String) -> warehouse::Request {
        let labels = [
            ("area", self.node.area().to_owned()),
            ("step", self.node.step().unwrap_or_default().to_owned()),
            ("run", self.run.to_string()),
        ];
        let watcher = JobWatcher {
            node: self.node.clone(),
            interrupted: self.interrupted_jobs.clone(),
            progress: self.progress.clone(),
        };
        warehouse::Request {
            sql,
            max_rows: Some(0),
            labels: BTreeMap::from(labels.map(|(key, value)| (key.to_owned(), value))),
            deadline: self.deadline,
            cancel: self.stop.requested.clone(),
            watcher: Some(Arc::new(watcher)),
            ..Default::default()
        }
    }
}

struct JobWatcher {
    node: NodeId,
    interrupted: Vec<Job>,
    progress: Arc<dyn Progress>,
}

#[async_trait]
impl warehouse::Watcher for JobWatcher {
    fn interrupted_jobs(&self) -> Vec<Job> {
        self.interrupted.clone()
    }

    async fn job(&self, job: Job) -> Result<(), String> {
        self.progress.report(&self.node, Report::Details(Details { jobs: vec![job], ..Details::default() }));
        self.progress.committed().await
    }

    fn waiting(&self, reason: Option<String>) {
        self.progress.report(&self.node, reason.map_or(Report::Running, Report::Waiting));
    }
}
