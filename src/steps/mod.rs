//! The kinds of step. A step never sees the scheduler: it gets a context and an attempt, and returns an outcome.

mod attempt;
pub mod check;
mod context;
pub mod dataform;
pub mod dbt;
mod ledger;
mod publish;
mod run;
pub mod sql;
pub mod wait;

use std::sync::Arc;

use async_trait::async_trait;

pub use attempt::{Attempt, Failure, Member, Progress, Report};
pub use context::{Context, Services};
pub use ledger::{Ledger, Provenance};

use crate::config::StepKind;
use crate::journal::logs::Log;
use crate::model::{Borrow, Changed, NodeId, NodeSpec, Origin};
use crate::process::Stop;

/// The compiled actions of a `dataform` or `dbt` step.
#[async_trait]
pub trait Actions: Send + Sync {
    /// Order through actions that the step does not select is kept in `needs`.
    fn specs(&self) -> Vec<NodeSpec>;
    /// Runs `attempt.node`, or for a step that batches, `attempt.members`.
    async fn run(&self, attempt: &Attempt) -> Result<(), Failure>;
    /// What these actions would read from `defer_to` if the ledger's nodes were built first. Changes nothing.
    async fn borrows(&self, nodes: &[NodeId], ledger: &Ledger) -> Result<Vec<(NodeId, Borrow)>, Failure>;
    /// The bytes that the action would be billed for, or why that cannot be known.
    async fn estimate(&self, node: &NodeId, ledger: &Ledger) -> Result<u64, Failure>;
    /// The actions that differ from `base`, with their downstream.
    async fn changed(&self, base: &Changed) -> Result<Vec<NodeId>, Failure>;
    /// Where each action's table comes from, in an environment that defers. Changes nothing.
    async fn origins(&self) -> Result<Vec<(NodeId, Origin)>, Failure>;
}

/// Runs a step that has no actions.
pub async fn run(context: &Context, attempt: &Attempt) -> Result<(), Failure> {
    match &context.step.kind {
        StepKind::Run(command) => run::run(context, command, attempt).await,
        StepKind::Sql(source) => sql::run(context, source, attempt).await,
        StepKind::Publish(message) => publish::run(context, message, attempt).await,
        StepKind::Wait(target) => wait::run(context, target, attempt).await,
        StepKind::CheckNaming => check::run(context, attempt).await,
        StepKind::Dataform(_) | StepKind::Dbt(_) => Err(Failure::new("the step runs through its actions")),
    }
}

/// Compiles a step into its actions. With no `attempt` it is a preview, which builds nothing.
pub async fn expand(context: Context, attempt: Option<&Attempt>) -> Result<Arc<dyn Actions>, Failure> {
    match context.step.kind.clone() {
        StepKind::Dataform(selection) => dataform::expand(context, selection, attempt).await,
        StepKind::Dbt(arguments) => dbt::expand(context, arguments, attempt).await,
        _ => Err(Failure::new("the step has no actions")),
    }
}

/// The log and stop of an attempt, or for a preview ones that do nothing.
pub fn log_and_stop(attempt: Option<&Attempt>) -> (Log, Stop) {
    attempt.map(|attempt| (attempt.log.clone(), attempt.stop.clone())).unwrap_or_default()
}
