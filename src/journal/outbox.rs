//! Announcements between their commit and the bus.

use rusqlite::params;

use super::database::{json_at, to_json};
use super::{Journal, Result, Writer};
use crate::model::{Message, RunId};

#[derive(Clone, Debug)]
pub struct Unsent {
    pub id: i64,
    pub run: RunId,
    pub message: Message,
}

impl Writer<'_> {
    pub fn enqueue(&self, message: Message) -> rusqlite::Result<Unsent> {
        let values = params![self.environment, self.run.0, to_json(&message)?];
        self.execute("INSERT INTO outbox (environment, run, message) VALUES (?, ?, ?)", values)?;
        Ok(Unsent { id: self.connection.last_insert_rowid(), run: self.run, message })
    }

    /// The bus has the message.
    pub fn dequeue(&self, id: i64) -> rusqlite::Result<()> {
        self.execute("DELETE FROM outbox WHERE id = ?", [id]).map(drop)
    }
}

impl Journal {
    /// The announcements that are not yet on the bus, oldest first: those of the environment's ended runs, and of `run`.
    pub fn unsent(&self, environment: &str, run: Option<RunId>) -> Result<Vec<Unsent>> {
        let sql = "SELECT outbox.id, run, message FROM outbox JOIN runs ON runs.id = run
                   WHERE outbox.environment = ? AND (phase != 'started' OR run = ?) ORDER BY outbox.id";
        let unsent =
            |row: &rusqlite::Row| Ok(Unsent { id: row.get(0)?, run: RunId(row.get(1)?), message: json_at(row, 2)? });
        self.read(|connection| {
            connection.prepare_cached(sql)?.query_map(params![environment, run.map(|run| run.0)], unsent)?.collect()
        })
    }
}
