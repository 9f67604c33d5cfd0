//! Finding the run that `retry` and `mark` mean, and steering a run from outside its process.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use jiff::Timestamp;

use super::{Engine, EngineError, masking};
use crate::journal::{Journal, RunSummary};
use crate::model::selector::{self, Selection, SelectorError};
use crate::model::{Command, Graph, Level, NodeId, Phase, Record, RunId, RunOptions, RunState};
use crate::scheduler;

/// How long an owner may take to answer a command.
const REPLY_LIMIT: Duration = Duration::from_secs(10);

/// What `Engine::mark` did. There are no records where the run's owner took the mark.
pub struct Marked {
    pub run: RunId,
    pub records: Vec<Record>,
    pub state: RunState,
}

impl Engine {
    /// The given run, else the environment's last one in which `pick` finds nodes, with those nodes.
    fn last_run_with(
        &self,
        run: Option<RunId>,
        selectors: &[String],
        pick: impl Fn(&RunState) -> Result<Option<Vec<NodeId>>, SelectorError>,
    ) -> Result<(RunId, RunState, Vec<NodeId>), EngineError> {
        let none = || EngineError::Refused(format!("environment {} has no run yet", self.environment()));
        let journal = self.existing_journal()?.ok_or_else(none)?;
        let first = match run {
            Some(run) => require_run(&journal, run)?.id,
            None => journal.newest_run(self.environment())?.ok_or_else(none)?,
        };
        let mut candidates = vec![first];
        let mut first_error = None;
        let mut known = false;
        while let Some(id) = candidates.pop() {
            let state = journal.load(id)?;
            match pick(&state) {
                Ok(Some(nodes)) => return Ok((id, state, nodes)),
                Ok(None) => known = true,
                Err(error @ SelectorError::NoMatch { .. }) => first_error = first_error.or(Some(error)),
                Err(error) => return Err(error.into()),
            }
            if run.is_none() && id == first {
                candidates.extend(self.likely_runs(&journal, selectors)?.range(..first));
            }
        }
        let what = selectors.join(" ");
        Err(match (first_error.filter(|_| !known), run) {
            (Some(error), _) => error.into(),
            (None, Some(run)) => EngineError::Refused(format!("run {run} does not have {what}")),
            (None, None) => EngineError::Refused(format!("no run of {} has {what}", self.environment())),
        })
    }

    /// The runs that may be the last to have the selected nodes, found without reading any run.
    fn likely_runs(&self, journal: &Journal, selectors: &[String]) -> Result<BTreeSet<RunId>, EngineError> {
        let mut ended = journal.latest(self.environment())?;
        let graph = Graph::of_names(ended.iter().map(|seen| &seen.node));
        let names: Vec<String> = selectors.iter().map(|selector| selector.replace('+', "")).collect();
        match Selection::resolve(&graph, &names) {
            Ok(selection) => {
                let named: HashSet<NodeId> = selection.ids(&graph).into_iter().collect();
                ended.retain(|seen| seen.node.lineage().any(|outer| named.contains(&outer)));
            }
            // Tags are known only to the runs that compiled their actions.
            Err(_) => ended.retain(|seen| seen.node.level() == Level::Action),
        }
        Ok(ended.iter().map(|seen| seen.run).chain(journal.open_runs(self.environment())?).collect())
    }

    /// The run that `retry` continues, its options, and the command for it: `None` if there is nothing to retry.
    pub fn find_retry(
        &self,
        selectors: &[String],
        run: Option<RunId>,
    ) -> Result<(RunId, RunOptions, Option<Command>), EngineError> {
        let (run, state, mut nodes) = self.last_run_with(run, selectors, |state| {
            let mut nodes = Selection::resolve(&state.graph, selectors)?.ids(&state.graph);
            nodes.retain(|node| state.status_of(node).is_some());
            Ok((selectors.is_empty() || !nodes.is_empty()).then_some(nodes))
        })?;
        nodes.retain(|node| state.status_of(node).is_some_and(|status| !status.state.ended_well()));
        let unsent = self.journal()?.unsent(self.environment(), Some(run))?.iter().any(|unsent| unsent.run == run);
        let done = if selectors.is_empty() { state.phase == Some(Phase::Succeeded) } else { nodes.is_empty() };
        let announces_only = done && unsent && state.leaves().all(|ix| state.clears(ix));
        let options =
            masking::reveal_options(&state.options.clone().unwrap_or_default()).map_err(EngineError::Refused)?;
        Ok((run, options, (!done || announces_only).then_some(Command::Retry { nodes })))
    }

    /// Records a node as succeeded in the last run that has it. If that run has ended, nothing runs until a retry.
    pub async fn mark(&self, name: &str, reason: &str, run: Option<RunId>) -> Result<Marked, EngineError> {
        let (run, state, nodes) = self.last_run_with(run, &[name.to_owned()], |state| {
            let ix = selector::find(&state.graph, name)?;
            Ok(state.status(ix).selected.then(|| vec![state.graph.id(ix).clone()]))
        })?;
        let node = nodes.into_iter().next().ok_or_else(|| EngineError::Refused(format!("no run has {name}")))?;
        let reason = self.services.secrets.mask(reason).into_owned();
        let journal = self.journal()?;
        if state.phase == Some(Phase::Started) {
            send_to_owner(&journal, run, &Command::Mark { node, reason }).await?.map_err(EngineError::Refused)?;
            return Ok(Marked { run, records: Vec::new(), state });
        }
        let (lease, mut state) = self.take_over(&journal, run).await?;
        let (time, events) =
            (Timestamp::now(), scheduler::mark_events(&state, &node, &reason).map_err(EngineError::Refused)?);
        journal.commit(&lease, |writer| writer.append(time, &events))?;
        journal.flush().await?;
        events.iter().for_each(|event| state.apply(time, event));
        Ok(Marked { run, records: events.into_iter().map(|event| Record { time, run, event }).collect(), state })
    }
}

pub fn require_run(journal: &Journal, run: RunId) -> Result<RunSummary, EngineError> {
    journal.run(run)?.ok_or_else(|| EngineError::Refused(format!("there is no run {run}; `dagdeck runs` lists them")))
}

/// Leaves a command for the process that owns a run, and waits for its answer.
pub(super) async fn send_to_owner(
    journal: &Journal,
    run: RunId,
    command: &Command,
) -> Result<Result<(), String>, EngineError> {
    let id = journal.post(run, command)?;
    let limit = tokio::time::Instant::now() + REPLY_LIMIT;
    loop {
        tokio::time::sleep(Duration::from_millis(25)).await;
        journal.recover_run(run)?;
        let ended = journal.run(run)?.is_none_or(|summary| summary.phase != Phase::Started);
        let give_up = ended || tokio::time::Instant::now() > limit;
        match journal.collect_reply(id, give_up)? {
            Some(reply) => return Ok(reply),
            None if ended => return Ok(Err(format!("run {run} ended before it could be told"))),
            None if give_up => {
                return Ok(Err(format!("process {} has run {run} and does not answer", journal.owner_pid(run)?)));
            }
            None => {}
        }
    }
}
