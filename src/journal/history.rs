//! Reading runs back.

use jiff::Timestamp;
use rusqlite::{Params, Row, params};

use super::database::{json_at, time_at, word_at};
use super::{Journal, Result};
use crate::model::{NodeId, Phase, Record, RunId, RunOptions, RunState, State};

/// One line of history.
#[derive(Clone, Debug)]
pub struct RunSummary {
    pub id: RunId,
    pub options: RunOptions,
    pub phase: Phase,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub bytes_billed: Option<u64>,
}

/// How a node last ended in an environment.
#[derive(Clone, Debug)]
pub struct LastSeen {
    pub node: NodeId,
    pub run: RunId,
    pub state: State,
    pub attempt: u32,
    pub time: Timestamp,
}

fn summary(row: &Row) -> rusqlite::Result<RunSummary> {
    Ok(RunSummary {
        id: RunId(row.get(0)?),
        options: json_at(row, 1)?,
        phase: word_at(row, 2)?,
        started: time_at(row, 3)?,
        ended: row.get::<_, Option<i64>>(4)?.map(|_| time_at(row, 4)).transpose()?,
        bytes_billed: row.get::<_, Option<i64>>(5)?.map(i64::unsigned_abs),
    })
}

impl Journal {
    fn summaries(&self, clauses: &str, params: impl Params) -> Result<Vec<RunSummary>> {
        let sql = format!("SELECT id, options, phase, started, ended, bytes_billed FROM runs {clauses}");
        self.read(|connection| connection.prepare_cached(&sql)?.query_map(params, summary)?.collect())
    }

    /// The latest runs of one environment or of all, newest first.
    pub fn runs(&self, environment: Option<&str>, limit: u32) -> Result<Vec<RunSummary>> {
        match environment {
            Some(name) => self.summaries("WHERE environment = ? ORDER BY id DESC LIMIT ?", params![name, limit]),
            None => self.summaries("ORDER BY id DESC LIMIT ?", [limit]),
        }
    }

    pub(super) fn run_ids(&self, clauses: &str, params: impl Params) -> Result<Vec<RunId>> {
        let sql = format!("SELECT id FROM runs {clauses}");
        self.read(|connection| {
            connection.prepare_cached(&sql)?.query_map(params, |row| row.get(0).map(RunId))?.collect()
        })
    }

    /// The environment's runs that have not ended, oldest first.
    pub fn open_runs(&self, environment: &str) -> Result<Vec<RunId>> {
        self.run_ids("INDEXED BY open_runs WHERE phase = 'started' AND environment = ? ORDER BY id", [environment])
    }

    pub fn run(&self, id: RunId) -> Result<Option<RunSummary>> {
        Ok(self.summaries("WHERE id = ?", [id.0])?.pop())
    }

    pub fn run_with_key(&self, environment: &str, key: &str) -> Result<Option<RunSummary>> {
        Ok(self.summaries("WHERE environment = ? AND key = ?", [environment, key])?.pop())
    }

    pub fn newest_run(&self, environment: &str) -> Result<Option<RunId>> {
        Ok(self.run_ids("WHERE environment = ? ORDER BY id DESC LIMIT 1", [environment])?.pop())
    }

    /// A run's records, leaving out the first `skip`.
    pub fn records(&self, run: RunId, skip: usize) -> Result<Vec<Record>> {
        let sql = "SELECT time, events.event, digest FROM events LEFT JOIN shapes ON shapes.id = shape
                   WHERE run = ? AND seq >= ? ORDER BY seq";
        self.read(|connection| {
            let record = |row: &Row| {
                let shared = row.get::<_, Option<_>>(2)?.map(|digest| self.shapes.load(connection, digest));
                Ok(Record { time: time_at(row, 0)?, run, event: shared.unwrap_or_else(|| json_at(row, 1))? })
            };
            connection.prepare_cached(sql)?.query_map([run.0, skip as i64], record)?.collect()
        })
    }

    /// Adds the run's later records to a state that has the first `read`, and counts them.
    pub fn catch_up(&self, run: RunId, state: &mut RunState, read: &mut usize) -> Result<()> {
        let records = self.records(run, *read)?;
        *read += records.len();
        records.iter().for_each(|record| state.apply(record.time, &record.event));
        Ok(())
    }

    /// A run as it stands now.
    pub fn load(&self, run: RunId) -> Result<RunState> {
        let mut state = RunState::default();
        self.catch_up(run, &mut state, &mut 0).map(|()| state)
    }

    /// As `load`, folded as `RunState::narrow`.
    pub fn load_narrow(&self, run: RunId) -> Result<RunState> {
        let mut state = RunState::narrow();
        self.catch_up(run, &mut state, &mut 0).map(|()| state)
    }

    /// The run in which the node last ended, if it failed or was cancelled there.
    pub fn last_cut_short(&self, environment: &str, node: &NodeId) -> Result<Option<RunId>> {
        let clauses = "WHERE id = (SELECT run FROM latest
                       WHERE environment = ? AND node = ? AND state IN ('failed', 'cancelled'))";
        Ok(self.run_ids(clauses, [environment, node.as_str()])?.pop())
    }

    pub fn latest(&self, environment: &str) -> Result<Vec<LastSeen>> {
        let sql = "SELECT node, run, state, attempt, time FROM latest WHERE environment = ?";
        let seen = |row: &Row| {
            Ok(LastSeen {
                node: NodeId::new(&row.get::<_, String>(0)?),
                run: RunId(row.get(1)?),
                state: word_at(row, 2)?,
                attempt: row.get(3)?,
                time: time_at(row, 4)?,
            })
        };
        self.read(|connection| connection.prepare_cached(sql)?.query_map([environment], seen)?.collect())
    }
}
