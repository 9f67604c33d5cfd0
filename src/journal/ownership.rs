//! A run has one owner, which holds its lease. A run that is open and has none has lost its process.

use std::io;

use jiff::Timestamp;
use rusqlite::{OptionalExtension, params};

use super::database::{file_error, to_json};
use super::{Journal, Lease, Result, lease};
use crate::model::{Event, NodeEvent, Phase, RunId, RunOptions, RunState, State};

impl Journal {
    /// `None` while the run has an owner.
    pub fn lease(&self, run: RunId, environment: &str) -> Result<Option<Lease>> {
        Lease::take(&self.state, run, environment).map_err(file_error(&lease::path(&self.state, run)))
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
            let busy = || file_error(&lease::path(&self.state, run))(io::ErrorKind::WouldBlock.into());
            let lease = self.lease(run, environment).and_then(|lease| lease.ok_or_else(busy));
            let lease = lease.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
            self.writer(connection, &lease).append(now, events)?;
            Ok(Some(lease))
        })
    }

    /// The process id of the run's latest owner.
    pub fn owner_pid(&self, run: RunId) -> Result<u32> {
        self.read(|connection| connection.query_row("SELECT pid FROM runs WHERE id = ?", [run.0], |row| row.get(0)))
    }

    /// Marks each run whose process has died as interrupted.
    pub fn recover(&self) -> Result<()> {
        let mut open = self.run_ids("WHERE phase = 'started'", [])?;
        lease::retain_foreign(&self.state, &mut open);
        open.into_iter().try_for_each(|run| self.recover_run(run))
    }

    /// Marks the run as interrupted if its process has died.
    pub fn recover_run(&self, run: RunId) -> Result<()> {
        let sql = "SELECT environment FROM runs WHERE id = ? AND phase = 'started'";
        let open: Option<String> =
            self.read(|connection| connection.prepare_cached(sql)?.query_row([run.0], |row| row.get(0)).optional())?;
        if let Some(lease) = open.map(|environment| self.lease(run, &environment)).transpose()?.flatten() {
            self.load_recovered(&lease)?;
        }
        Ok(())
    }

    /// Loads a run that was just leased, as `RunState::narrow`, first marking it as interrupted if its last owner died.
    pub fn load_recovered(&self, lease: &Lease) -> Result<RunState> {
        let mut state = self.load_narrow(lease.run)?;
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
