//! Running and stopping a process group.

mod signals;

pub use signals::Signals;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitStatus;

use tokio_util::sync::CancellationToken;

/// Two stages of asking work to end.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    /// End now, tidily.
    pub requested: CancellationToken,
    /// End now, with no grace. Only ever set after `requested`.
    pub forced: CancellationToken,
}

#[derive(Clone, Debug, Default)]
pub struct Spec {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub dir: PathBuf,
    /// Added to dagdeck's own environment.
    pub env: Vec<(String, String)>,
    /// Goes into the child's environment, where `stop_leftovers` finds it.
    pub token: Option<String>,
    /// Stop with SIGINT, not SIGTERM.
    pub interrupt: bool,
}

/// Names the program and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ProcessError(String);

/// Runs a process in its own group, with no standard input or terminal, giving both outputs to `sink` in order.
pub async fn run(_spec: Spec, _stop: &Stop, _sink: impl FnMut(&[u8]) + Send) -> Result<ExitStatus, ProcessError> {
    todo!()
}

/// `exit status 7` or `killed by SIGKILL`.
pub fn describe(_status: ExitStatus) -> String {
    todo!()
}

/// Stops the processes that carry one of these tokens, with their groups, and returns when they are gone. Blocks.
pub fn stop_leftovers(_tokens: &[String]) -> usize {
    todo!()
}
