//! The signals that ask dagdeck to stop.

use tokio::signal::unix::{Signal, SignalKind, signal};

/// From its creation on, SIGINT, SIGTERM and SIGHUP no longer end the process by themselves.
pub struct Signals([Signal; 3]);

const KINDS: [SignalKind; 3] = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];

impl Signals {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self([signal(KINDS[0])?, signal(KINDS[1])?, signal(KINDS[2])?]))
    }

    /// The next signal's number. Safe to cancel.
    pub async fn next(&mut self) -> i32 {
        let [interrupt, terminate, hangup] = &mut self.0;
        let kind = tokio::select! {
            _ = interrupt.recv() => KINDS[0],
            _ = terminate.recv() => KINDS[1],
            _ = hangup.recv() => KINDS[2],
        };
        kind.as_raw_value()
    }
}
