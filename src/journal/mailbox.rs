//! What other processes leave for runs: commands for a run's owner, and an environment's defer and hold marks.

use rusqlite::{Connection, OptionalExtension, params};

use super::database::{json_at, to_json};
use super::{Journal, Result, Writer};
use crate::model::{Command, Marks, RunId};

fn read_marks(connection: &Connection, environment: &str) -> rusqlite::Result<Marks> {
    let mut query = connection.prepare_cached("SELECT marks FROM marks WHERE environment = ?")?;
    Ok(query.query_row([environment], |row| json_at(row, 0)).optional()?.unwrap_or_default())
}

impl Journal {
    pub fn marks(&self, environment: &str) -> Result<Marks> {
        self.read(|connection| read_marks(connection, environment))
    }

    /// Keeps a defer or hold command for the environment's later runs.
    pub fn change_marks(&self, environment: &str, command: &Command) -> Result<Marks> {
        self.write(|transaction| {
            let mut marks = read_marks(transaction, environment)?;
            marks.apply(command);
            transaction.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", [environment, &to_json(&marks)?])?;
            Ok(marks)
        })
    }

    /// Leaves a command for the run's owner, and gives its number.
    pub fn post(&self, run: RunId, command: &Command) -> Result<i64> {
        self.write(|transaction| {
            transaction
                .execute("INSERT INTO commands (run, command) VALUES (?, ?)", params![run.0, to_json(command)?])?;
            Ok(transaction.last_insert_rowid())
        })
    }

    /// The commands for a run that have no reply yet.
    pub fn posted(&self, run: RunId) -> Result<Vec<(i64, Command)>> {
        let sql = "SELECT id, command FROM commands WHERE run = ? AND reply IS NULL ORDER BY id";
        let command = |row: &rusqlite::Row| Ok((row.get(0)?, json_at(row, 1)?));
        self.read(|connection| connection.prepare_cached(sql)?.query_map([run.0], command)?.collect())
    }

    /// Takes a command out of the table if it has a reply, or in any case with `withdraw`.
    pub fn collect_reply(&self, id: i64, withdraw: bool) -> Result<Option<std::result::Result<(), String>>> {
        let sql = "DELETE FROM commands WHERE id = ? AND (reply IS NOT NULL OR ?) RETURNING reply";
        let reply: Option<Option<String>> =
            self.write(|transaction| transaction.query_row(sql, params![id, withdraw], |row| row.get(0)).optional())?;
        Ok(reply.flatten().map(|refusal| if refusal.is_empty() { Ok(()) } else { Err(refusal) }))
    }
}

impl Writer<'_> {
    pub fn reply(&self, id: i64, reply: &std::result::Result<(), String>) -> rusqlite::Result<()> {
        let refusal = reply.as_ref().err().map_or("", String::as_str);
        self.execute("UPDATE commands SET reply = ? WHERE id = ?", params![refusal, id]).map(drop)
    }

    /// Drops the commands that were meant for an earlier owner.
    pub fn clear_commands(&self) -> rusqlite::Result<()> {
        self.execute("DELETE FROM commands WHERE run = ? AND reply IS NULL", [self.run.0]).map(drop)
    }
}
