//! Running and stopping a process group.

mod child;
mod family;
mod printing;
mod signals;
mod spawn;

pub use printing::print;
pub use signals::Signals;

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use family::Family;

/// The environment variable that carries `Spec::token`.
pub const TOKEN_VARIABLE: &str = "DAGDECK_ATTEMPT";

/// Set beside the token for `Spec::interrupt`, so that a leftover is stopped as it would have been.
const INTERRUPT_VARIABLE: (&str, &str) = ("DAGDECK_STOP_WITH", "SIGINT");

/// How long background children may outlive their process: enough for a `>(tee …)` to finish writing.
const LINGER: Duration = Duration::from_secs(1);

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
    /// Empty means dagdeck's own.
    pub dir: PathBuf,
    /// Added to dagdeck's own environment. Of two entries with one name, the later counts.
    pub env: Vec<(String, String)>,
    /// Goes into the child's environment, where `stop_leftovers` finds it.
    pub token: Option<String>,
    /// Stop with SIGINT, not SIGTERM.
    pub interrupt: bool,
}

/// Names the program and the cause.
#[derive(Debug, thiserror::Error)]
#[error("cannot run `{program}`: {cause}")]
pub struct ProcessError {
    program: String,
    cause: std::io::Error,
}

/// Runs a process in its own group, with no standard input or terminal, giving both outputs to `sink` in order.
///
/// When it returns, nothing is left of the group. Dropping the future kills the group.
pub async fn run(spec: Spec, stop: &Stop, sink: impl FnMut(&[u8]) + Send) -> Result<ExitStatus, ProcessError> {
    let result = supervise(&spec, stop, sink).await;
    result.map_err(|cause| ProcessError { program: spec.program.to_string_lossy().into_owned(), cause })
}

async fn supervise(spec: &Spec, stop: &Stop, sink: impl FnMut(&[u8]) + Send) -> std::io::Result<ExitStatus> {
    if stop.requested.is_cancelled() {
        return Err(std::io::Error::other("it was stopped before it started"));
    }
    let (mut child, mut output) = child::start(spec, sink)?;
    let exited = output.copy_during(stop.requested.run_until_cancelled(child.wait())).await.transpose()?;
    let mut family = Family::of_session(child.id());
    let mut patience = Instant::now();
    match exited {
        Some(status) => {
            patience += LINGER;
            let closed = output.drain() || {
                let rest = stop.requested.run_until_cancelled(output.copy_to_end());
                matches!(timeout_at(patience, rest).await, Ok(Some(())))
            };
            if closed && !child.has_group() {
                return Ok(status);
            }
        }
        None => family.add_tokens(&spec.token),
    }
    let signal = if spec.interrupt && exited.is_none() { Signal::SIGINT } else { Signal::SIGTERM };
    let stop = stop.clone();
    let stopping = tokio::task::spawn_blocking(move || {
        family.wait(patience.into_std(), &stop.requested);
        family.stop(signal, &stop.forced)
    });
    let stopped = output.copy_during(stopping).await?;
    output.drain();
    if exited.is_some() && stopped > 0 {
        output.note("dagdeck: stopped the processes that were left in the background\n");
    }
    timeout(LINGER, child.wait()).await.map_err(|_| std::io::Error::other("it does not end, even when killed"))?
}

/// Raises the limit on open files, of which each open run and each step holds a few. Systems start it as low as 256.
pub fn allow_many_files() {
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        // macOS refuses more than the last, whatever its hard limit says.
        let mut wanted = [65_536, 10_240].into_iter().map(|limit| hard.min(limit)).filter(|&limit| limit > soft);
        wanted.any(|limit| setrlimit(Resource::RLIMIT_NOFILE, limit, hard).is_ok());
    }
}

/// `exit status 7` or `killed by SIGKILL`.
pub fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (Some(code), _) => format!("exit status {code}"),
        (_, Some(number)) => match Signal::try_from(number) {
            Ok(signal) => format!("killed by {signal}"),
            Err(_) => format!("killed by signal {number}"),
        },
        _ => status.to_string(),
    }
}

/// Stops the processes that carry one of these tokens, with their groups, and returns when they are gone. Blocks.
///
/// The result is how many there were. A process id is never trusted: it may have been given to another since.
pub fn stop_leftovers(tokens: &[String]) -> usize {
    if tokens.is_empty() {
        return 0;
    }
    let mut family = Family::default();
    family.add_tokens(tokens);
    family.search();
    family.stop(Signal::SIGTERM, &CancellationToken::new())
}
