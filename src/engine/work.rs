//! Starting the task for one attempt.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use tokio::sync::mpsc;

use super::Observer;
use super::handle::{Input, ask};
use super::strays::Strays;
use crate::journal::Journal;
use crate::journal::logs::{self, Log};
use crate::model::{Ix, NodeId, RunId, RunOptions, RunState, State, Variables};
use crate::process::Stop;
use crate::scheduler::{AttemptId, Work};
use crate::steps::{self, Actions, Attempt, Context, Failure, Ledger, Member, Progress, Report, Services};

/// What a run's attempts share.
pub(super) struct Workshop {
    pub services: Arc<Services>,
    pub journal: Journal,
    pub options: Arc<RunOptions>,
    pub run: RunId,
    pub ledger: Ledger,
    pub observer: Option<Arc<dyn Observer>>,
    pub inputs: mpsc::UnboundedSender<Input>,
    /// The latest compile of each step.
    pub actions: HashMap<NodeId, Arc<dyn Actions>>,
    /// The attempts under way.
    pub flights: HashMap<AttemptId, (NodeId, Stop)>,
    /// The nodes that have given outputs, oldest first.
    pub with_outputs: Vec<NodeId>,
    /// By area, because session variables take a while to work out.
    pub variables: HashMap<String, Variables>,
    pub strays: Strays,
}

enum Job {
    Step(Box<Context>),
    Expand(Box<Context>),
    Actions(Arc<dyn Actions>),
}

struct Reporter {
    attempt: AttemptId,
    journal: Journal,
    inputs: mpsc::UnboundedSender<Input>,
}

#[async_trait]
impl Progress for Reporter {
    fn report(&self, node: &NodeId, report: Report) {
        let _ = self.inputs.send(Input::Report(self.attempt, node.clone(), report));
    }

    async fn committed(&self) -> Result<(), String> {
        ask(&self.inputs, Input::Barrier).await?;
        self.journal.flush().await.map_err(|error| error.to_string())
    }
}

impl Workshop {
    pub fn start(&mut self, state: &RunState, id: AttemptId, token: String, node: NodeId, work: Work) {
        let status = state.status_of(&node).cloned().unwrap_or_default();
        let mut interrupted_jobs = status.details.jobs;
        let mut job = self.job(state, &node, &work);
        if self.services.environment.bigquery.is_some() {
            match self.strays.of(&self.journal, &self.options.environment, self.run, &node) {
                Ok(strays) => interrupted_jobs.extend(strays),
                Err(error) => job = Err(Failure::new(error)),
            }
        }
        let members = match work {
            Work::Batch(members) => members,
            _ => Vec::new(),
        };
        let attempt = Attempt {
            run: self.run,
            members: members.into_iter().map(|(node, number)| Member { log: self.log(&node, number), node }).collect(),
            token,
            deadline: status.until,
            interrupted_jobs,
            stop: Stop::default(),
            log: self.log(&node, status.attempt),
            ledger: self.ledger.clone(),
            progress: Arc::new(Reporter { attempt: id, journal: self.journal.clone(), inputs: self.inputs.clone() }),
            node: node.clone(),
        };
        self.flights.insert(id, (node, attempt.stop.clone()));
        let inputs = self.inputs.clone();
        tokio::spawn(async move {
            let result = AssertUnwindSafe(perform(job, &attempt)).catch_unwind().await;
            let mut result =
                result.unwrap_or_else(|_| Err(Failure::last("dagdeck met an internal error in this node")));
            for log in attempt.members.iter().map(|member| &member.log).chain([&attempt.log]) {
                // Work that is done stays done, whatever became of its log.
                match (log.close(), &mut result) {
                    (Err(error), Err(failure)) => failure.reason += &format!("; its log is incomplete: {error}"),
                    (Err(error), Ok(_)) => {
                        _ = inputs.send(Input::Note(format!("the log of {} is incomplete: {error}", attempt.node)))
                    }
                    (Ok(()), _) => {}
                }
            }
            // This lets the logs' readers print a last line that has no newline.
            drop(attempt);
            let _ = inputs.send(Input::Finished(id, result));
        });
    }

    fn log(&self, node: &NodeId, attempt: u32) -> Log {
        let tap = self.observer.as_ref().and_then(|observer| observer.tap(self.run, node));
        Log::new(logs::path(&self.services.state, self.run, node, attempt), self.services.secrets.clone(), tap)
    }

    fn job(&mut self, state: &RunState, node: &NodeId, work: &Work) -> Result<Job, Failure> {
        let step = match work {
            Work::Step => return Ok(Job::Step(self.context(state, node)?.into())),
            Work::Expand => return Ok(Job::Expand(self.context(state, node)?.into())),
            Work::Batch(_) => Some(node.clone()),
            Work::Action => node.parent(),
        };
        let actions = step.and_then(|step| self.actions.get(&step).cloned());
        actions.map(Job::Actions).ok_or_else(|| Failure::last("its step has not been compiled"))
    }

    fn context(&mut self, state: &RunState, node: &NodeId) -> Result<Context, Failure> {
        let project = &self.services.project;
        let gone = || Failure::last("the config no longer has this step");
        let (step, ix) = project.step(node).zip(state.graph.find(node.as_str())).ok_or_else(gone)?;
        let area = || project.variables(&self.options, Some(self.run), Some(node.area()));
        let mut variables = self.variables.entry(node.area().to_owned()).or_insert_with(area).clone();
        let handler = state.graph[ix].spec.handler;
        if !self.with_outputs.is_empty() {
            let before = state.graph.upstream(state.graph.lineage(ix));
            let area = state.graph[ix].parent;
            let visible = |earlier: Ix| {
                let outer = state.graph[earlier].parent;
                if outer == area {
                    handler || before.contains(&earlier)
                } else {
                    outer.is_some_and(|outer| before.contains(&outer))
                }
            };
            let earlier =
                self.with_outputs.iter().filter_map(|id| state.graph.find(id.as_str())).filter(|&ix| visible(ix));
            // Each name takes the value of the last step to give it.
            if let Some(outputs) = earlier.filter_map(|ix| state.status(ix).details.outputs.as_ref()).next_back() {
                variables.add_outputs(outputs);
            }
        }
        if handler {
            let (failed, reason) = first_failure(state, ix).unwrap_or_default();
            variables.0.extend([("failed_node".to_owned(), failed), ("reason".to_owned(), reason)]);
        }
        Context::new(self.services.clone(), self.options.clone(), Some(self.run), step.clone(), variables)
    }
}

/// The innermost node, with its reason, whose failure has called this `on_failure` step.
fn first_failure(state: &RunState, handler: Ix) -> Option<(String, String)> {
    let failed_in = |parent: Option<Ix>| {
        let children = state.graph.children(parent).iter().copied();
        let failed = children.filter(|&ix| state.status(ix).state == State::Failed && !state.clears(ix));
        failed.min_by_key(|&ix| state.status(ix).ended)
    };
    let step = failed_in(state.graph[handler].parent)?;
    let innermost = failed_in(Some(step)).unwrap_or(step);
    Some((state.graph.id(innermost).to_string(), state.why(innermost)))
}

async fn perform(job: Result<Job, Failure>, attempt: &Attempt) -> Result<Option<Arc<dyn Actions>>, Failure> {
    match job? {
        Job::Step(context) => steps::run(&context, attempt).await.map(|()| None),
        Job::Expand(context) => steps::expand(*context, Some(attempt)).await.map(Some),
        Job::Actions(actions) => actions.run(attempt).await.map(|()| None),
    }
}
