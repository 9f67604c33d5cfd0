//! `dagdeck run`.

use super::{Common, Exit, Outcome, selection, watch};
use crate::engine::session::Session;
use crate::process::Signals;
use crate::report;

/// Run the selected nodes: in the TUI on a terminal, else headless
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: selection::Args,
}

pub async fn run(args: Args, common: &Common) -> Outcome {
    let engine = common.engine()?;
    let request = args.selection.request(common, engine.project())?;
    let plan = engine.plan(&request).await?;
    if plan.selection.is_empty() {
        report::say(common.json, "nothing has changed, so nothing is run");
        return Ok(Exit::OK);
    }
    if common.wants_tui() {
        engine.check_branch()?;
        return watch::in_tui(&engine, Session::open(engine.clone(), request, Some(plan), common.yes), true).await;
    }
    common.allow_write(&engine)?;
    let mut signals = Signals::new()?;
    let run = engine.start(plan, Some(report::observer(&engine, common.json))).await?;
    watch::headless(&run, &mut signals).await
}
