//! Appending to a run, which only the holder of its lease can do.

use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::database::to_json;
use super::shapes::Shapes;
use super::{Journal, Lease, Result};
use crate::model::{Event, RunId};

/// One transaction on one run.
pub struct Writer<'a> {
    pub(super) connection: &'a Connection,
    pub(super) run: RunId,
    pub(super) environment: &'a str,
    shapes: &'a Shapes,
}

impl Journal {
    /// Commits all that `change` writes, or none of it.
    pub fn commit<T>(&self, lease: &Lease, change: impl FnOnce(&Writer) -> rusqlite::Result<T>) -> Result<T> {
        self.write(|connection| change(&self.writer(connection, lease)))
    }

    pub(super) fn writer<'a>(&'a self, connection: &'a Connection, lease: &'a Lease) -> Writer<'a> {
        Writer { connection, run: lease.run, environment: &lease.environment, shapes: &self.shapes }
    }
}

impl Writer<'_> {
    pub fn append(&self, time: Timestamp, events: &[Event]) -> rusqlite::Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let (run, time) = (self.run.0, time.as_microsecond());
        let mut next = self.connection.prepare_cached("SELECT max(seq) FROM events WHERE run = ?")?;
        let first = next.query_row([run], |row| row.get::<_, Option<i64>>(0))?.map_or(0, |last| last + 1);
        let mut insert = self.connection.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?)")?;
        for (seq, event) in (first..).zip(events) {
            let (text, shape) = match event {
                Event::Outline(_) | Event::Expanded { .. } => (None, Some(self.shapes.store(self.connection, event)?)),
                _ => (Some(to_json(event)?), None),
            };
            insert.execute(params![run, seq, time, text, shape])?;
            self.index(time, event)?;
        }
        Ok(())
    }

    /// Keeps the tables that are derived from events in step with them.
    fn index(&self, time: i64, event: &Event) -> rusqlite::Result<usize> {
        let run = self.run.0;
        match event {
            Event::Node(change) if change.state.has_ended() => self.execute(
                "INSERT OR REPLACE INTO latest VALUES (?, ?, ?, ?, ?, ?)",
                params![self.environment, change.node.as_str(), run, change.state.word(), change.attempt, time],
            ),
            Event::Started(_) => self.execute(
                "UPDATE runs SET phase = 'started', ended = NULL, pid = ? WHERE id = ?",
                params![std::process::id(), run],
            ),
            Event::Ended { phase, .. } => {
                self.execute("UPDATE runs SET phase = ?, ended = ? WHERE id = ?", params![phase.word(), time, run])
            }
            _ => Ok(0),
        }
    }

    pub fn set_bytes_billed(&self, bytes: u64) -> rusqlite::Result<()> {
        let bytes = i64::try_from(bytes).unwrap_or(i64::MAX);
        self.execute("UPDATE runs SET bytes_billed = ? WHERE id = ?", [bytes, self.run.0]).map(drop)
    }

    pub(super) fn execute(&self, sql: &str, params: impl rusqlite::Params) -> rusqlite::Result<usize> {
        self.connection.prepare_cached(sql)?.execute(params)
    }
}
