//! Staying with a run until it ends, in the TUI or headless.

use std::io::{self, Write};

use tokio::sync::mpsc::UnboundedReceiver;

use super::{Common, Exit, Outcome};
use crate::engine::session::{Session, Update};
use crate::engine::{Engine, RunHandle};
use crate::listener::Status;
use crate::model::{Phase, RunState};
use crate::process::Signals;
use crate::report::{Paint, summary};
use crate::tui;

fn exit(state: &RunState) -> Exit {
    if state.phase == Some(Phase::Succeeded) { Exit::OK } else { Exit::FAILED }
}

/// Waits for the run; a signal stops it, and a second one skips the grace. `signals` is older than the run.
pub async fn headless(run: &RunHandle, signals: &mut Signals) -> Outcome {
    let mut signal = None;
    loop {
        tokio::select! {
            state = run.ended() => {
                let state = state?;
                return Ok(signal.map_or(exit(&state), Exit::signal));
            }
            number = signals.next() => {
                signal.get_or_insert(number);
                run.stop();
            }
        }
    }
}

/// Shows a session until the user quits, and leaves the summary of its last run in the scrollback.
/// With `must_run`, quitting before anything has run is a failure.
pub async fn in_tui(engine: &Engine, session: (Session, UnboundedReceiver<Update>), must_run: bool) -> Outcome {
    in_tui_with(engine, session, None, must_run).await
}

/// As `in_tui`, with a listener's panel.
pub async fn in_tui_with(
    engine: &Engine,
    (session, updates): (Session, UnboundedReceiver<Update>),
    listener: Option<tokio::sync::watch::Receiver<Status>>,
    must_run: bool,
) -> Outcome {
    let left = tui::run(&session, updates, listener).await;
    let mut status = if must_run { Exit::USAGE } else { Exit::OK };
    if let Some(run) = session.last_run() {
        // The TUI ends early only if the terminal fails.
        run.stop();
        let state = run.ended().await?;
        let environment = state.options.as_ref().map(|options| options.environment.as_str());
        let engine = Engine::new(engine.project().clone(), environment)?;
        let text = summary::of(&engine.services, run.id, &state, Paint::of(&io::stdout()));
        // After SIGHUP there is no terminal to write to.
        let _ = io::stdout().write_all(text.trim_start().as_bytes());
        status = if must_run { exit(&state) } else { Exit::OK };
    }
    Ok(left?.signal.map_or(status, Exit::signal))
}

/// `dagdeck` with no command.
pub async fn open(common: &Common) -> Outcome {
    let engine = common.engine()?;
    if !common.wants_tui() {
        return Err(super::Error::usage(
            "the TUI needs a terminal; `dagdeck run` runs headless, and `dagdeck --help` lists the rest",
        ));
    }
    let defaults = common.request(engine.project())?;
    in_tui(&engine, Session::open(engine.clone(), defaults, None, common.yes), false).await
}
