//! Reading runs back.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Params, Row, params};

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

    /// The runs that have not ended, newest first.
    pub fn open_runs(&self) -> Result<Vec<RunSummary>> {
        self.summaries("WHERE phase = 'started' ORDER BY id DESC", [])
    }

    pub fn run(&self, id: RunId) -> Result<Option<RunSummary>> {
        Ok(self.summaries("WHERE id = ?", [id.0])?.pop())
    }

    pub fn run_with_key(&self, environment: &str, key: &str) -> Result<Option<RunSummary>> {
        Ok(self.summaries("WHERE environment = ? AND key = ?", [environment, key])?.pop())
    }

    pub fn newest_run(&self, environment: &str) -> Result<Option<RunId>> {
        let sql = "SELECT id FROM runs WHERE environment = ? ORDER BY id DESC LIMIT 1";
        self.read(|connection| {
            connection.prepare_cached(sql)?.query_row([environment], |row| row.get(0).map(RunId)).optional()
        })
    }

    /// A run's records, leaving out the first `skip`.
    pub fn records(&self, run: RunId, skip: usize) -> Result<Vec<Record>> {
        let sql = "SELECT time, coalesce(events.event, shapes.event) FROM events LEFT JOIN shapes ON shapes.id = shape
                   WHERE run = ? AND seq >= ? ORDER BY seq";
        let record = |row: &Row| Ok(Record { time: time_at(row, 0)?, run, event: json_at(row, 1)? });
        self.read(|connection| connection.prepare_cached(sql)?.query_map([run.0, skip as i64], record)?.collect())
    }

    /// A run as it stands now.
    pub fn load(&self, run: RunId) -> Result<RunState> {
        let mut state = RunState::default();
        self.records(run, 0)?.iter().for_each(|record| state.apply(record.time, &record.event));
        Ok(state)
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
