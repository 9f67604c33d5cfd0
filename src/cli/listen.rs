//! `dagdeck listen`.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;

use super::{Common, Error, Exit, Outcome, consent, watch};
use crate::engine::session::{Intent, Session};
use crate::engine::{Engine, Observer, Request};
use crate::journal::logs::Tap;
use crate::listener::{Listener, Logger, Settings};
use crate::model::{Event, NodeId, Record, RunId, RunState};
use crate::process::{Signals, Stop};
use crate::report::{self, Paint, summary};

/// Stay up, and start areas on their schedule and on their upstreams' messages
#[derive(clap::Args)]
pub struct Args {
    /// The areas to start [default: all that have `after` or a `schedule`]
    #[arg(value_name = "AREA")]
    areas: Vec<String>,
}

pub async fn run(args: Args, common: &Common) -> Outcome {
    if common.session.is_some() {
        return Err(Error::usage("a listener takes session times from messages and schedules, not from --session"));
    }
    let engine = common.engine()?.with_jobs(common.jobs.map(usize::from));
    let defaults = common.request(engine.project())?;
    consent::require(common, &engine, "Start runs on messages and schedules")?;
    match common.wants_tui() {
        true => in_tui(engine, args.areas, defaults, common.yes).await,
        false => headless(engine, args.areas, defaults, common.json).await,
    }
}

async fn headless(engine: Engine, areas: Vec<String>, defaults: Request, json: bool) -> Outcome {
    let logger: Logger = Arc::new(move |line| report::say(json, line));
    let (stop, mut signals) = (Stop::default(), Signals::new()?);
    let ready = match json {
        true => r#"{"event":"listening"}"#.to_owned(),
        false => format!("listening in {}", engine.environment()),
    };
    let settings = Settings { areas, defaults, observer: report::observer(&engine, json), logger, stop: stop.clone() };
    let listen = async {
        let Some(opened) = stop.requested.run_until_cancelled(Listener::open(engine, settings)).await else {
            return Ok(());
        };
        let listener = opened?;
        report::say(false, &ready);
        listener.run().await
    };
    let (ended, signal) = signals.relay(&stop, listen).await;
    ended?;
    Ok(signal.map_or(Exit::OK, Exit::signal))
}

async fn in_tui(engine: Engine, areas: Vec<String>, defaults: Request, confirmed: bool) -> Outcome {
    let stop = Stop::default();
    let summaries = Arc::new(Summaries { engine: engine.clone(), latest: Mutex::default() });
    let logger: Logger = Arc::new(|_| {});
    let settings =
        Settings { areas, defaults: defaults.clone(), observer: summaries.clone(), logger, stop: stop.clone() };
    let listener = Listener::open(engine.clone(), settings).await?;
    let status = listener.status();
    let (session, updates) = Session::open(engine.clone(), defaults, None, confirmed);
    let listening = tokio::spawn({
        let session = session.clone();
        async move {
            let ended = listener.run().await;
            if ended.is_err() {
                session.send(Intent::Quit);
            }
            ended
        }
    });
    let left = watch::in_tui_with(&engine, (session, updates), Some(status), false).await;
    stop.requested.cancel();
    let (ended, _) = Signals::new()?.relay(&stop, listening).await;
    for text in summaries.latest.lock().unwrap_or_else(PoisonError::into_inner).values() {
        // After SIGHUP there is no terminal to write to.
        let _ = io::stdout().write_all(text.as_bytes());
    }
    ended.map_err(Error::failed)??;
    left
}

/// Keeps the summary of each area's latest run, for the scrollback.
struct Summaries {
    engine: Engine,
    latest: Mutex<IndexMap<String, String>>,
}

impl Observer for Summaries {
    fn events(&self, records: &[Record], state: &RunState) {
        for record in records.iter().filter(|record| matches!(record.event, Event::Ended { .. })) {
            let area = state.options.iter().flat_map(|options| options.selectors.clone()).collect::<String>();
            let text = summary::of(&self.engine.services, record.run, state, Paint::of(&io::stdout()));
            let text = format!("{area}: {}", text.trim_start());
            self.latest.lock().unwrap_or_else(PoisonError::into_inner).insert(area, text);
        }
    }

    fn tap(&self, _: RunId, _: &NodeId) -> Option<Tap> {
        None
    }
}
