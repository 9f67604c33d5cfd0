//! What a step reports about its work, beside its state.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::TableName;

/// A report sets only the fields that it has news of; a new attempt starts with none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// Values for later steps, which read them by dotted path: `${bq_wait.last_object.num_rows}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<serde_json::Map<String, serde_json::Value>>,
    /// Warehouse jobs, in order. A report replaces the job with the same id.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<Job>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<WaitStatus>,
    /// The tables that were read from the `defer_to` environment.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub borrows: Vec<Borrow>,
    /// The result rests on a sample of rows, so the run announces nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sampled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dbt_target: Option<String>,
}

impl Details {
    pub fn merge(&mut self, news: &Self) {
        let news = news.clone();
        for job in news.jobs {
            match self.jobs.iter_mut().find(|known| known.id == job.id) {
                Some(known) => *known = job,
                None => self.jobs.push(job),
            }
        }
        if !news.borrows.is_empty() {
            self.borrows = news.borrows;
        }
        self.sampled |= news.sampled;
        self.outputs = news.outputs.or(self.outputs.take());
        self.wait = news.wait.or(self.wait.take());
        self.evidence = news.evidence.or(self.evidence.take());
        self.dbt_target = news.dbt_target.or(self.dbt_target.take());
    }

    pub fn bytes_billed(&self) -> Option<u64> {
        self.jobs.iter().filter_map(|job| job.bytes_billed).reduce(u64::saturating_add)
    }
}

/// A BigQuery job. It is journalled before it is sent, and again when it has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub id: String,
    pub project: String,
    pub location: Option<String>,
    /// A digest of the request, by which an attempt after a crash knows which job to attach to.
    pub digest: String,
    pub bytes_billed: Option<u64>,
    pub link: String,
}

/// Why a `bq_wait` has not passed. It is reported only when it changes, so the next poll comes from the clock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitStatus {
    pub target: String,
    /// Such as "the partition is empty".
    pub missing: String,
    pub newer_than: Option<Timestamp>,
    /// The table's change time when it was last seen.
    pub last_seen: Option<Timestamp>,
    pub polled_at: Timestamp,
    pub interval_ms: u64,
}

impl WaitStatus {
    pub fn next_poll(&self, now: Timestamp) -> Timestamp {
        let interval = i64::try_from(self.interval_ms).unwrap_or(i64::MAX).max(1);
        let since = (now.as_millisecond() - self.polled_at.as_millisecond()).max(0);
        let left = jiff::SignedDuration::from_millis(interval - since % interval);
        now.checked_add(left).unwrap_or(Timestamp::MAX)
    }
}

/// A table that is read from another environment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Borrow {
    /// The table's name in that environment.
    pub table: TableName,
    pub environment: String,
    pub modified: Option<Timestamp>,
    /// How many rows are copied, where only a sample is read.
    pub sampled_rows: Option<u64>,
}

impl Borrow {
    /// The one sentence that `plan`, the log and the TUI use.
    pub fn describe(&self, now: Timestamp) -> String {
        let age = match self.modified {
            Some(time) => format!("{} old", super::duration::between(time, now)),
            None => "age unknown".to_owned(),
        };
        let sample = self.sampled_rows.map(|rows| format!(", sampled: {rows} rows")).unwrap_or_default();
        format!("reads {} from {} ({age}{sample})", self.table, self.environment)
    }
}

/// A few rows for a person to read: those that failed an assertion, a unit test's difference, a preview.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

/// Where an action's table comes from, as seen from an environment that defers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    BuiltHere,
    /// Missing here, so it is read from the `defer_to` environment.
    Borrowed,
    /// Its definition differs from production's.
    Modified,
}

impl Origin {
    pub fn words(self) -> &'static str {
        match self {
            Self::BuiltHere => "built here",
            Self::Borrowed => "read from production",
            Self::Modified => "modified",
        }
    }
}

/// The production manifest that dbt defers to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ManifestState {
    /// The branch, path or command that it came from.
    pub source: String,
    pub commit: Option<String>,
    pub generated_at: Option<Timestamp>,
    pub fetched_at: Option<Timestamp>,
    pub dbt_version: Option<String>,
}

impl ManifestState {
    /// Such as `origin/gh-pages, commit 3f2a9c1, 2h10m old, dbt 1.12.6`.
    pub fn describe(&self, now: Timestamp) -> String {
        let facts = [
            Some(self.source.clone()),
            self.commit.as_ref().map(|commit| format!("commit {}", commit.chars().take(7).collect::<String>())),
            self.generated_at.or(self.fetched_at).map(|time| format!("{} old", super::duration::between(time, now))),
            self.dbt_version.as_ref().map(|version| format!("dbt {version}")),
        ];
        facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
