//! Who is working on which node or table of an environment, across processes.

use rusqlite::{OptionalExtension, params};

use super::{Journal, Result, Writer};
use crate::model::{NodeId, RunId};

/// The attempt that has a claim.
#[derive(Clone, Debug)]
pub struct Holder {
    pub run: RunId,
    pub node: NodeId,
    pub pid: u32,
}

impl Writer<'_> {
    /// Claims every key for the attempt with this token, or none of them and says who has one.
    pub fn claim(&self, token: &str, keys: &[(String, NodeId)]) -> rusqlite::Result<Option<(String, Holder)>> {
        let sql = "SELECT run, node, pid FROM claims JOIN runs ON runs.id = run
                   WHERE claims.environment = ? AND claims.key = ?";
        let mut find = self.connection.prepare_cached(sql)?;
        for (key, _) in keys {
            let holder = find.query_row([self.environment, key], |row| {
                Ok(Holder { run: RunId(row.get(0)?), node: NodeId::new(&row.get::<_, String>(1)?), pid: row.get(2)? })
            });
            if let Some(holder) = holder.optional()? {
                return Ok(Some((key.clone(), holder)));
            }
        }
        for (key, node) in keys {
            let values = params![self.environment, key, self.run.0, node.as_str(), token];
            self.execute("INSERT OR REPLACE INTO claims VALUES (?, ?, ?, ?, ?)", values)?;
        }
        Ok(None)
    }

    pub fn release(&self, keys: &[(String, NodeId)]) -> rusqlite::Result<()> {
        let sql = "DELETE FROM claims WHERE environment = ? AND key = ?";
        keys.iter().try_for_each(|(key, _)| self.execute(sql, [self.environment, key]).map(drop))
    }
}

impl Journal {
    /// The tokens of the environment's attempts that outlived their run. Their processes may still be running.
    pub fn orphaned_tokens(&self, environment: &str) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT token FROM claims JOIN runs ON runs.id = run
                   WHERE claims.environment = ? AND phase != 'started'";
        self.read(|connection| connection.prepare_cached(sql)?.query_map([environment], |row| row.get(0))?.collect())
    }

    /// Drops the claims of attempts whose processes are known to be gone.
    pub fn drop_claims(&self, tokens: &[String]) -> Result<()> {
        self.write(|transaction| {
            tokens
                .iter()
                .try_for_each(|token| transaction.execute("DELETE FROM claims WHERE token = ?", [token]).map(drop))
        })
    }
}
