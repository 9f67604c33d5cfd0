//! Which node of which run a name means, without reading old runs.

use std::collections::BTreeSet;

use crate::config::Project;
use crate::engine::{EngineError, require_run};
use crate::journal::Journal;
use crate::model::{Graph, Level, NodeId, RunId, RunState, selector};

pub fn in_run(journal: &Journal, run: RunId, name: &str) -> Result<NodeId, EngineError> {
    require_run(journal, run)?;
    let graph = journal.load(run)?.graph;
    Ok(graph.id(selector::find(&graph, name)?).clone())
}

/// An open run that has the node, else the one in which it last ended.
pub fn latest(
    journal: &Journal,
    project: &Project,
    environment: Option<&str>,
    name: &str,
) -> Result<(RunId, NodeId), EngineError> {
    let environment = &project.environment(environment).map_err(EngineError::Refused)?.name;
    let ended = journal.latest(environment)?;
    let mut open = Vec::new();
    for run in journal.open_runs(environment)?.into_iter().rev() {
        open.push((run, journal.load_narrow(run)?));
    }
    let running = open.iter().flat_map(|(_, state)| state.graph.walk().into_iter().map(|ix| state.graph.id(ix)));
    let known = running.chain(ended.iter().map(|seen| &seen.node)).cloned();
    let known: BTreeSet<NodeId> = known.chain(project.outline().into_iter().map(|spec| spec.id)).collect();

    // A name is first sought among the steps of today's config, so that one which has moved is not ambiguous.
    let current = |id: &&NodeId| id.level() == Level::Area || project.step(id).is_some();
    let find = |graph: Graph| selector::find(&graph, name).map(|ix| graph.id(ix).clone());
    let node = find(Graph::of_names(known.iter().filter(current)))
        .or_else(|error| find(Graph::of_names(&known)).or(Err(error)))?;

    let run = open.iter().find(|(_, state)| will_have(state, &node)).map(|(run, _)| *run);
    match run.or_else(|| ended.iter().find(|seen| seen.node == node).map(|seen| seen.run)) {
        Some(run) => Ok((run, node)),
        None => Err(EngineError::Refused(format!("{node} has not run in environment {environment}"))),
    }
}

/// An action is in a run's graph only once its step has been compiled.
fn will_have(state: &RunState, node: &NodeId) -> bool {
    let step = node.parent().filter(|_| node.level() == Level::Action && state.graph.find(node.as_str()).is_none());
    let step = step.and_then(|step| state.status_of(&step));
    state.status_of(node).is_some() || step.is_some_and(|step| step.whole && !step.state.has_ended())
}
