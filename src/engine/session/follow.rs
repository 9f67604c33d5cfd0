//! Following a run through the journal, which works alike for this process's runs, another's and past ones.

use super::{Keeper, Owner, Update};
use crate::engine::EngineError;
use crate::journal::Journal;
use crate::model::{Marks, Phase, RunId};

#[derive(Default)]
pub(super) struct Follower {
    /// A connection of its own, so that `Journal::version` moves with this process's commits too.
    journal: Option<Journal>,
    version: Option<i64>,
    pub shown: Option<RunId>,
    pub owner: Option<Owner>,
    /// The user chose the run, so a newer one does not replace it.
    pinned: bool,
    /// The newest run that has been shown or passed over.
    newest: Option<RunId>,
    records_sent: usize,
    marks: Option<Marks>,
}

impl Follower {
    /// The shown run, while it has not ended.
    pub fn open_run(&self) -> Option<RunId> {
        self.shown.filter(|_| self.owner.is_some_and(|owner| owner != Owner::Nobody))
    }
}

impl Keeper {
    /// Sends what has changed in the journal; with `afresh`, all of it.
    pub(super) fn follow(&mut self, afresh: bool) -> Result<(), EngineError> {
        if self.follower.journal.is_none() {
            self.follower.journal = Journal::open_existing(&self.engine.services.state)?;
        }
        let Some(journal) = self.follower.journal.clone() else {
            if afresh {
                self.tell(Update::Showing { run: None, owner: Owner::Nobody });
            }
            return Ok(());
        };
        // An owner that dies commits nothing, and this connection's own commits do not move the version.
        let orphaned = self.follower.open_run().is_some_and(|run| self.owned.open(run).is_none());
        if orphaned {
            journal.recover()?;
        }
        let version = Some(journal.version()?);
        if std::mem::replace(&mut self.follower.version, version) == version && !afresh && !orphaned {
            return Ok(());
        }
        let environment = self.engine.environment().to_owned();
        let marks = journal.marks(&environment)?;
        if self.follower.marks.as_ref() != Some(&marks) {
            self.follower.marks = Some(marks.clone());
            self.tell(Update::Marks(marks));
        }
        self.send_news(&journal)?;
        if !self.follower.pinned && self.follower.open_run().is_none() {
            let newest = journal.newest_run(&environment)?;
            let next = journal.open_runs(&environment)?.pop().or(newest.filter(|_| newest > self.follower.newest));
            self.follower.newest = newest;
            if afresh || (next.is_some() && next != self.follower.shown) {
                self.show(&journal, next)?;
            }
        }
        Ok(())
    }

    fn owner(&self, journal: &Journal, run: Option<RunId>) -> Result<Owner, EngineError> {
        let summary = run.map(|run| journal.run(run)).transpose()?.flatten();
        Ok(match summary.filter(|summary| summary.phase == Phase::Started) {
            None => Owner::Nobody,
            Some(summary) if journal.owner_pid(summary.id)? == std::process::id() => Owner::ThisSession,
            Some(_) => Owner::Other,
        })
    }

    fn send_news(&mut self, journal: &Journal) -> Result<(), EngineError> {
        let Some(run) = self.follower.shown else { return Ok(()) };
        // The owner is read first, so that a run is never seen as ended before its last records are.
        let owner = self.owner(journal, Some(run))?;
        let records = journal.records(run, self.follower.records_sent)?;
        self.follower.records_sent += records.len();
        if !records.is_empty() {
            self.tell(Update::Records(records));
        }
        if self.follower.owner.replace(owner) != Some(owner) {
            self.tell(Update::Owner(owner));
            if owner == Owner::Nobody {
                self.load_origins();
            }
        }
        Ok(())
    }

    fn show(&mut self, journal: &Journal, run: Option<RunId>) -> Result<(), EngineError> {
        let owner = self.owner(journal, run)?;
        (self.follower.shown, self.follower.owner, self.follower.records_sent) = (run, Some(owner), 0);
        self.tell(Update::Showing { run, owner });
        self.send_news(journal)?;
        self.tell(Update::Latest(journal.latest(self.engine.environment())?));
        Ok(())
    }

    /// Shows one run until told otherwise, or (`None`) follows the latest again.
    pub(super) fn pin(&mut self, run: Option<RunId>) -> Result<(), EngineError> {
        self.follower =
            Follower { journal: self.follower.journal.take(), pinned: run.is_some(), ..Follower::default() };
        match (run, self.follower.journal.clone()) {
            (Some(_), Some(journal)) => self.show(&journal, run),
            _ => self.follow(true),
        }
    }

    /// Turns to a run that the session has just started or reopened.
    pub(super) fn turn_to(&mut self, run: RunId) -> Result<(), EngineError> {
        if self.follower.shown == Some(run) {
            return Ok(());
        }
        let journal = match self.follower.journal.clone() {
            Some(journal) => journal,
            None => self.follower.journal.insert(Journal::open(&self.engine.services.state)?).clone(),
        };
        self.follower.pinned = false;
        self.follower.newest = journal.newest_run(self.engine.environment())?;
        self.show(&journal, Some(run))
    }
}
