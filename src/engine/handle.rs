//! The link to a run that this process owns, and all that can reach its loop.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot, watch};

use super::EngineError;
use super::announce::Sent;
use crate::model::{Command, NodeId, RunId, RunState};
use crate::scheduler::AttemptId;
use crate::steps::{Actions, Failure, Report, Services};

pub(super) type Reply = oneshot::Sender<Result<(), String>>;

#[expect(clippy::large_enum_variant, reason = "one is passed on and dropped, never stored")]
pub(super) enum Input {
    Command(Command, Reply),
    Report(AttemptId, NodeId, Report),
    /// Answered once all inputs before it are committed.
    Barrier(Reply),
    /// A compile ends with its actions.
    Finished(AttemptId, Result<Option<Arc<dyn Actions>>, Failure>),
    Sent(Sent),
    Note(String),
    /// The config has been read again.
    Reconfigure(Arc<Services>),
}

pub(super) type Ending = Option<Result<Arc<RunState>, EngineError>>;

/// A run that this process owns. Clones steer the same run.
#[derive(Clone)]
pub struct RunHandle {
    pub id: RunId,
    pub(super) inputs: mpsc::UnboundedSender<Input>,
    pub(super) ending: watch::Receiver<Ending>,
}

/// Sends an input that takes a reply, and waits for that.
pub(super) async fn ask(
    inputs: &mpsc::UnboundedSender<Input>,
    input: impl FnOnce(Reply) -> Input,
) -> Result<(), String> {
    let (reply, answer) = oneshot::channel();
    let _ = inputs.send(input(reply));
    answer.await.unwrap_or_else(|_| Err("the run has ended".to_owned()))
}

impl RunHandle {
    /// The error says why the command does not apply.
    pub async fn send(&self, command: Command) -> Result<(), String> {
        ask(&self.inputs, |reply| Input::Command(command, reply)).await
    }

    /// Cancels the run without waiting for an answer. A second call skips the grace.
    pub fn stop(&self) {
        let _ = self.inputs.send(Input::Command(Command::Stop, oneshot::channel().0));
    }

    pub fn has_ended(&self) -> bool {
        self.inputs.is_closed()
    }

    /// The run's final state, once all of its work has stopped.
    pub async fn ended(&self) -> Result<Arc<RunState>, EngineError> {
        let mut ending = self.ending.clone();
        let ended = ending.wait_for(Option::is_some).await.ok().and_then(|ending| ending.clone());
        ended.unwrap_or_else(|| Err(EngineError::Broken(format!("run {} stopped on an internal error", self.id))))
    }
}
