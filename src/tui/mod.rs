//! The terminal interface.

use crate::engine::session::{Session, Update};

/// How the TUI was left.
pub struct Left {
    /// The signal that ended it, if one did.
    pub signal: Option<i32>,
}

/// Shows the session until the user quits or a signal arrives; the terminal is restored on every way out.
/// It returns after `Update::Closed`. The caller then prints the summary.
pub async fn run(
    _session: &Session,
    _updates: tokio::sync::mpsc::UnboundedReceiver<Update>,
    _listener: Option<tokio::sync::watch::Receiver<crate::listener::Status>>,
) -> std::io::Result<Left> {
    todo!()
}
