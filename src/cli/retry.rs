//! `dagdeck retry`.

use super::{Common, Error, Exit, Outcome, watch};
use crate::engine::session::Session;
use crate::engine::{Engine, Request};
use crate::model::RunId;
use crate::process::Signals;
use crate::{config, report};

/// Continue a run: only what did not succeed, with the same session time and options
#[derive(clap::Args)]
pub struct Args {
    /// Retry only these nodes, in the last run that has them [default: all of the last run]
    #[arg(value_name = "SELECTOR")]
    selectors: Vec<String>,
    /// The run to continue
    #[arg(long, value_name = "N")]
    run: Option<RunId>,
}

pub async fn run(args: Args, common: &Common) -> Outcome {
    let engine = common.engine_of_run(args.run)?;
    let (run, options, command) = engine.find_retry(&args.selectors, args.run)?;
    let asked = common.request(engine.project())?;
    let other_vars = asked.vars.iter().any(|(name, value)| options.vars.get(name) != Some(value));
    let other_time = asked.session_time.is_some_and(|time| time.timestamp() != options.session_time.timestamp());
    if other_vars || other_time || asked.schema_suffix.is_some_and(|suffix| Some(suffix) != options.schema_suffix) {
        let kept = "its session time, vars and schema suffix; to change them, start a new run with `dagdeck run`";
        return Err(Error::usage(format!("a retry of run {run} keeps {kept}")));
    }
    let Some(command) = command else {
        engine.flush_outbox().await?;
        report::say(common.json, &format!("nothing to retry in run {run}"));
        return Ok(Exit::OK);
    };
    let engine =
        Engine::new(config::load(&common.dir(), &options.vars)?, Some(engine.environment()))?.with_jobs(asked.jobs);
    if common.wants_tui() {
        engine.check_branch()?;
        let defaults = Request {
            vars: options.vars,
            schema_suffix: options.schema_suffix,
            jobs: asked.jobs,
            ..Request::default()
        };
        return watch::in_tui(&engine, Session::reopen(engine.clone(), defaults, (run, command), common.yes), true)
            .await;
    }
    common.allow_write(&engine)?;
    let mut signals = Signals::new()?;
    let run = engine.reopen(run, command, Some(report::observer(&engine, common.json))).await?;
    watch::headless(&run, &mut signals).await
}
