//! Becoming the owner of a run: a new one, or one that has ended.

use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::runner::Runner;
use super::{Engine, EngineError, Observer, Plan, RunHandle, masking};
use crate::journal::{Journal, Lease};
use crate::model::{Command, Event, Phase, Record, RunId, RunState};
use crate::scheduler::Scheduler;
use crate::{git, process};

/// Pruning reads all of history, which a process that starts many runs need not do for each.
const PRUNE_EVERY: Duration = Duration::from_secs(60);

impl Engine {
    /// Checks the environment's `branch`, journals the run and starts it. Asking about `protected` is the caller's job.
    pub async fn start(&self, plan: Plan, observer: Option<Arc<dyn Observer>>) -> Result<RunHandle, EngineError> {
        self.check_branch()?;
        let Plan { mut options, selection, mut notes, key } = plan;
        options.commit = git::head_commit(&self.project().root);
        let journal = self.journal()?;
        let marks = self.marks_for(&options)?;
        let now = Timestamp::now();
        self.prune(&journal, now)?;
        notes.extend(stop_orphans(&journal, self.environment()).await?);
        let stored = masking::conceal_options(self.project(), &options);
        let mut events = vec![
            Event::Started(Box::new(stored.clone())),
            Event::Outline(self.services.outline().clone()),
            Event::Marks(marks),
            Event::Selected(selection),
        ];
        events.extend(notes.into_iter().map(Event::Note));
        let taken = || EngineError::Refused(format!("another process has started this run of {}", self.environment()));
        let lease = journal.create_run(now, &stored, key.as_deref(), &events)?.ok_or_else(taken)?;
        let mut state = RunState::narrow();
        events.iter().for_each(|event| state.apply(now, event));
        if let Some(observer) = &observer {
            let records: Vec<Record> =
                events.into_iter().map(|event| Record { time: now, run: lease.run, event }).collect();
            observer.events(&records, &state);
        }
        Runner::spawn(self.services.clone(), journal, lease, Scheduler::new(state), options, observer)
    }

    fn prune(&self, journal: &Journal, now: Timestamp) -> Result<(), EngineError> {
        let mut pruned = self.pruned.lock().unwrap_or_else(PoisonError::into_inner);
        if pruned.is_none_or(|last| last.elapsed() > PRUNE_EVERY) {
            let more = journal.prune(self.environment(), self.project().history, now)?;
            *pruned = (!more).then(Instant::now);
        }
        Ok(())
    }

    /// Reopens a run that no process owns, and gives it a command, usually `Command::Retry`.
    pub async fn reopen(
        &self,
        run: RunId,
        command: Command,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<RunHandle, EngineError> {
        self.check_branch()?;
        let journal = self.journal()?;
        let (lease, state) = self.take_over(&journal, run).await?;
        let mut stored =
            state.options.clone().ok_or_else(|| EngineError::Broken(format!("run {run} has no events")))?;
        stored.jobs = self.jobs.unwrap_or(stored.jobs);
        let options = masking::reveal_options(&stored).map_err(EngineError::Refused)?;
        // A run can be unfinished with no node to retry: it could not announce, was marked, or died just before its end.
        let only_closes = state.phase != Some(Phase::Succeeded) && matches!(command, Command::Retry { .. });
        let all_well = state.leaves().all(|ix| state.clears(ix));
        let note = stop_orphans(&journal, self.environment()).await?;
        let now = Timestamp::now();
        let mut scheduler = Scheduler::new(state);
        scheduler.record(Event::Started(Box::new(stored)), now);
        scheduler.record(Event::Outline(self.services.outline().clone()), now);
        scheduler.record(Event::Marks(self.marks_for(&options)?), now);
        if let Some(note) = note {
            scheduler.record(Event::Note(note), now);
        }
        match scheduler.command(&masking::command(&self.services.secrets, command), now) {
            Err(why) if !(only_closes && all_well) => return Err(EngineError::Refused(why)),
            _ => journal.commit(&lease, |writer| writer.clear_commands())?,
        }
        Runner::spawn(self.services.clone(), journal, lease, scheduler, options, observer)
    }

    /// Leases one of this environment's runs, or says who has it.
    pub(super) async fn take_over(&self, journal: &Journal, run: RunId) -> Result<(Lease, RunState), EngineError> {
        let refuse = EngineError::Refused;
        let summary = super::require_run(journal, run)?;
        let environment = &summary.options.environment;
        if environment != self.environment() {
            return Err(refuse(format!("run {run} belongs to environment {environment}; add `-e {environment}`")));
        }
        // An owner lets go just after its last commit, and other processes hold the lock for a moment to test it.
        for _ in 0..40 {
            if let Some(lease) = journal.lease(run, environment)? {
                let state = journal.load_recovered(&lease)?;
                return Ok((lease, state));
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        let pid = journal.owner_pid(run)?;
        Err(refuse(format!("run {run} is still running in process {pid}; open `dagdeck` to watch and steer it")))
    }

    /// Refuses unless the checkout is as the environment's `branch` asks.
    pub fn check_branch(&self) -> Result<(), EngineError> {
        let Some(branch) = &self.services.environment.branch else { return Ok(()) };
        git::require_clean_branch(&self.project().root, branch).map_err(|error| {
            let name = self.environment();
            EngineError::Refused(format!("environment {name} runs only from a clean checkout of {branch}: {error}"))
        })
    }
}

/// Stops what dead processes left running in the environment, frees their claims, and says so if there was any.
pub(super) async fn stop_orphans(journal: &Journal, environment: &str) -> Result<Option<String>, EngineError> {
    // A listener resumes all its runs at once, and the first to come here does the work for all.
    static TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = TURN.lock().await;
    let tokens = journal.orphaned_tokens(environment)?;
    if tokens.is_empty() {
        return Ok(None);
    }
    let wanted = tokens.clone();
    let stopped = tokio::task::spawn_blocking(move || process::stop_leftovers(&wanted)).await;
    let stopped = stopped.map_err(|error| EngineError::Broken(format!("cannot stop leftover processes: {error}")))?;
    journal.drop_claims(&tokens)?;
    Ok((stopped > 0).then(|| "stopped the processes that an interrupted run had left running".to_owned()))
}
