//! Forgetting old runs.

use jiff::{SignedDuration, Timestamp};
use rusqlite::params;

use super::{Journal, Result, lease, logs};
use crate::config::Retention;

/// So that no one run pays for a long backlog.
const MOST_AT_ONCE: u32 = 50;

impl Journal {
    /// Deletes the environment's finished runs, with their logs, that are both older than `keep_days` and not among
    /// its latest `keep_runs`. A run that is open or interrupted, or that has a claim or an unsent announcement, stays.
    ///
    /// Says whether more are due than it deleted.
    pub fn prune(&self, environment: &str, retention: Retention, now: Timestamp) -> Result<bool> {
        let age = SignedDuration::from_hours(i64::from(retention.keep_days) * 24);
        let cutoff = now.checked_sub(age).unwrap_or(Timestamp::MIN).as_microsecond();
        let old = "WHERE environment = ?1 AND ended < ?2 AND phase NOT IN ('started', 'interrupted')
                     AND id <= (SELECT id FROM runs WHERE environment = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?3)
                     AND id NOT IN (SELECT run FROM outbox UNION SELECT run FROM claims)
                   ORDER BY id LIMIT ?4";
        let values = params![environment, cutoff, retention.keep_runs.max(1), MOST_AT_ONCE];
        let old = self.run_ids(old, values)?;
        let more = old.len() == MOST_AT_ONCE as usize;
        for run in old {
            let Some(_lease) = self.lease(run, environment)? else { continue };
            // Files first: after a crash here, the run is still listed and is pruned again.
            let _ = std::fs::remove_dir_all(logs::run_dir(&self.state, run));
            self.write(|transaction| {
                let unshared = "DELETE FROM shapes WHERE id IN (SELECT shape FROM events WHERE run = ?1)
                                AND NOT EXISTS (SELECT 1 FROM events WHERE shape = shapes.id AND run != ?1)";
                transaction.execute(unshared, [run.0])?;
                for table in ["events", "latest", "commands"] {
                    transaction.execute(&format!("DELETE FROM {table} WHERE run = ?"), [run.0])?;
                }
                transaction.execute("DELETE FROM runs WHERE id = ?", [run.0])
            })?;
            let _ = std::fs::remove_file(lease::path(&self.state, run));
        }
        self.prune_inbox(environment, retention, now).map(|()| more)
    }
}
