//! The signals that ask dagdeck to stop.

use std::fs::File;
use std::io::IsTerminal;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use nix::libc;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::Stop;

/// From its creation on, SIGINT, SIGTERM and SIGHUP no longer end the process by themselves.
pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
    hangup: Option<Signal>,
}

/// `nohup` ignores SIGHUP and takes the output off the terminal, so that a command outlives that terminal.
static UNDER_NOHUP: LazyLock<bool> = LazyLock::new(|| {
    let mut action = MaybeUninit::<libc::sigaction>::uninit();
    // SAFETY: with no new action the call only writes the present one, which is read only if that succeeded.
    let ignored = unsafe {
        libc::sigaction(libc::SIGHUP, std::ptr::null(), action.as_mut_ptr()) == 0
            && action.assume_init().sa_sigaction == libc::SIG_IGN
    };
    ignored && !std::io::stdout().is_terminal() && File::open("/dev/tty").is_ok()
});

/// Set by the handler itself, so that a thread which holds up the runtime can still see it.
static ARRIVED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub(super) fn any_arrived() -> bool {
    ARRIVED.load(Ordering::Relaxed)
}

fn catch(number: i32) -> std::io::Result<Signal> {
    signal_hook::flag::register(number, ARRIVED.clone())?;
    signal(SignalKind::from_raw(number))
}

impl Signals {
    pub fn new() -> std::io::Result<Self> {
        let hangup = (!*UNDER_NOHUP).then(|| catch(libc::SIGHUP)).transpose()?;
        Ok(Self { interrupt: catch(libc::SIGINT)?, terminate: catch(libc::SIGTERM)?, hangup })
    }

    /// The next signal's number. Safe to cancel.
    pub async fn next(&mut self) -> i32 {
        let Self { interrupt, terminate, hangup } = self;
        tokio::select! {
            _ = interrupt.recv() => libc::SIGINT,
            _ = terminate.recv() => libc::SIGTERM,
            Some(()) = async { hangup.as_mut()?.recv().await } => libc::SIGHUP,
        }
    }

    /// Waits for `work`, taking `stop` one stage further with each signal. Also gives the first signal.
    pub async fn relay<T>(&mut self, stop: &Stop, work: impl Future<Output = T>) -> (T, Option<i32>) {
        let mut work = std::pin::pin!(work);
        let mut first = None;
        loop {
            tokio::select! {
                result = &mut work => return (result, first),
                number = self.next() => {
                    first.get_or_insert(number);
                    if stop.requested.is_cancelled() { stop.forced.cancel() } else { stop.requested.cancel() }
                }
            }
        }
    }
}
