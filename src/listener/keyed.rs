//! Runs that happen once for each key, however often the process that wants them is restarted.

use std::sync::Arc;

use crate::engine::{Engine, EngineError, Observer, Request, RunHandle};
use crate::model::{Command, Phase, RunId};

pub enum Keyed {
    /// This process has started or reopened it.
    Ours(RunHandle),
    /// Another process is running it.
    Elsewhere(RunId),
    Ended,
}

/// Starts the request's run unless its key has one. One that ended in a phase of `resume` goes on where it stopped.
pub async fn start_or_resume(
    engine: &Engine,
    request: &Request,
    resume: &[Phase],
    observer: Option<Arc<dyn Observer>>,
) -> Result<Keyed, EngineError> {
    let earlier = match &request.key {
        Some(key) => engine.run_with_key(key).await?,
        None => None,
    };
    Ok(match earlier {
        None => Keyed::Ours(engine.start(engine.plan(request).await?, observer).await?),
        Some(run) if run.phase == Phase::Started => Keyed::Elsewhere(run.id),
        Some(run) if resume.contains(&run.phase) => {
            Keyed::Ours(engine.reopen(run.id, Command::Retry { nodes: Vec::new() }, observer).await?)
        }
        Some(_) => Keyed::Ended,
    })
}
