//! A run has one owner, which holds a file lock. A run that is open and unlocked has lost its process.

use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;

use jiff::Timestamp;
use rusqlite::{OptionalExtension, params};

use super::database::{file_error, to_json};
use super::{Journal, Result, Writer};
use crate::model::{Event, NodeEvent, Phase, RunId, RunOptions, RunState, State};

/// The right to write to a run. The operating system ends it when the process dies.
pub struct Lease {
    pub run: RunId,
    pub(super) environment: String,
    lock: File,
}

impl Drop for Lease {
    fn drop(&mut self) {
        // A child that is between fork and exec shares the handle, so closing it would not be enough.
        let _ = self.lock.unlock();
    }
}

impl Journal {
    pub(super) fn lock_path(&self, run: RunId) -> PathBuf {
        self.state.locks().join(format!("run-{run}.lock"))
    }

    fn try_lease(&self, run: RunId, environment: &str) -> io::Result<Option<Lease>> {
        let lock = crate::private::append(&self.lock_path(run))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Lease { run, environment: environment.to_owned(), lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// `None` while another process has the run.
    pub fn lease(&self, run: RunId, environment: &str) -> Result<Option<Lease>> {
        self.try_lease(run, environment).map_err(file_error(&self.lock_path(run)))
    }

    /// Journals a new run with its first events. `None` if the environment has a run with this key already.
    pub fn create_run(
        &self,
        now: Timestamp,
        options: &RunOptions,
        key: Option<&str>,
        events: &[Event],
    ) -> Result<Option<Lease>> {
        let environment = options.environment.as_str();
        let sql = "INSERT INTO runs (environment, key, options, phase, started, pid) VALUES (?, ?, ?, 'started', ?, 0)
                   ON CONFLICT DO NOTHING RETURNING id";
        // The lock is taken before the commit, so nobody sees the run without its owner.
        self.write(|connection| {
            let values = params![environment, key, to_json(options)?, now.as_microsecond()];
            let Some(run) = connection.query_row(sql, values, |row| row.get(0).map(RunId)).optional()? else {
                return Ok(None);
            };
            let lease =
                self.try_lease(run, environment).and_then(|lease| lease.ok_or(io::ErrorKind::WouldBlock.into()));
            let lease = lease.map_err(|error| {
                rusqlite::Error::ToSqlConversionFailure(file_error(&self.lock_path(run))(error).into())
            })?;
            Writer { connection, run, environment }.append(now, events)?;
            Ok(Some(lease))
        })
    }

    /// The process id of the run's latest owner.
    pub fn owner_pid(&self, run: RunId) -> Result<u32> {
        self.read(|connection| connection.query_row("SELECT pid FROM runs WHERE id = ?", [run.0], |row| row.get(0)))
    }

    /// Marks each run whose process has died as interrupted.
    pub fn recover(&self) -> Result<()> {
        for run in self.open_runs()? {
            if let Some(lease) = self.lease(run.id, &run.options.environment)? {
                self.load_recovered(&lease)?;
            }
        }
        Ok(())
    }

    /// Loads a run that was just leased, first marking it as interrupted if its last owner died.
    pub fn load_recovered(&self, lease: &Lease) -> Result<RunState> {
        let mut state = self.load(lease.run)?;
        if state.phase == Some(Phase::Started) {
            // It may have died days ago, so its end is dated by its last sign of life.
            let (time, events) = (state.last_heard, interruption(&state));
            self.commit(lease, |writer| writer.append(time, &events))?;
            events.iter().for_each(|event| state.apply(time, event));
        }
        Ok(state)
    }
}

/// The events that close a run whose process died.
fn interruption(state: &RunState) -> Vec<Event> {
    let open = state.graph.walk().into_iter().rev().filter_map(|ix| {
        let status = state.status(ix);
        let interrupted = status.interrupted || (status.state.is_active() && !status.backoff);
        (status.selected && !status.state.has_ended()).then(|| {
            Event::Node(NodeEvent {
                reason: Some("interrupted".to_owned()),
                until: status.until.filter(|_| interrupted),
                interrupted,
                ..NodeEvent::new(state.graph.id(ix).clone(), State::Cancelled, status.attempt)
            })
        })
    });
    let reason = Some("its process ended without finishing it".to_owned());
    open.chain([Event::Ended { phase: Phase::Interrupted, reason }]).collect()
}
