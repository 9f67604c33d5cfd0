//! Where SQL runs: one trait, with an embedded and a BigQuery implementation.

pub mod bigquery;
mod defer;
pub mod embedded;
mod guard;
mod rows;
mod script;
pub mod syntax;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use jiff::Timestamp;
use sha2::{Digest, Sha256};
use sqlparser::tokenizer::Token;
use tokio_util::sync::CancellationToken;

pub use defer::{Loan, Warehouses};
pub use guard::Guard;
pub use rows::{Column, Rows};
pub use script::{Script, Target};

use crate::model::{Job, TableName, Vars};

/// One BigQuery statement or script.
#[derive(Clone, Default)]
pub struct Request {
    pub sql: String,
    /// Values for `@name`. All are strings, coerced as BigQuery coerces a string parameter; unused ones are ignored.
    pub parameters: Vars,
    /// How many rows of the last statement's result to return. `None` means all.
    pub max_rows: Option<usize>,
    pub labels: BTreeMap<String, String>,
    /// The names (`Loan::name`) in `sql` that are another environment's tables, and so may not be written.
    pub borrowed: Vec<TableName>,
    pub deadline: Option<Timestamp>,
    pub cancel: CancellationToken,
    pub watcher: Option<Arc<dyn Watcher>>,
    /// The ids of the interrupted jobs that this request and its clones have attached to.
    pub attached: Arc<Mutex<HashSet<String>>>,
}

impl Request {
    /// The parameters that the SQL names.
    pub fn used_parameters(&self) -> impl Iterator<Item = (&String, &String)> {
        let tokens = syntax::tokens(&self.sql).unwrap_or_default();
        let names = tokens.iter().filter_map(|spanned| match &spanned.token {
            Token::Placeholder(name) => name.strip_prefix('@'),
            _ => None,
        });
        let names: HashSet<&str> = names.collect();
        let folded: HashSet<String> = names.iter().map(|name| name.to_ascii_lowercase()).collect();
        // BigQuery ignores case and refuses two names that differ only in it, so the exact spelling wins.
        let mut used = BTreeMap::new();
        for (name, value) in &self.parameters {
            let key = name.to_ascii_lowercase();
            if names.contains(name.as_str()) || (folded.contains(&key) && !used.contains_key(&key)) {
                used.insert(key, (name, value));
            }
        }
        used.into_values()
    }

    /// The same for two requests that do the same thing; see `Job::digest`.
    pub fn digest(&self) -> String {
        let parameters: Vec<_> = self.used_parameters().collect();
        let digest = Sha256::digest(serde_json::to_vec(&(&self.sql, parameters)).unwrap_or_default());
        digest.iter().take(16).map(|byte| format!("{byte:02x}")).collect()
    }
}

/// Hears what a request is doing.
#[async_trait]
pub trait Watcher: Send + Sync {
    /// The jobs of an attempt that a crash cut off. A request with the same digest attaches instead of sending.
    fn interrupted_jobs(&self) -> Vec<Job>;
    /// Returns once the job is in the journal. On an error the job must not be sent.
    async fn job(&self, job: Job) -> std::result::Result<(), String>;
    /// The request is held up for this reason, or (`None`) goes on again.
    fn waiting(&self, reason: Option<String>);
}

#[derive(Clone, Debug, Default)]
pub struct Response {
    pub rows: Rows,
    /// Of the whole result, which `max_rows` may have cut.
    pub total_rows: u64,
    pub affected_rows: Option<u64>,
    /// The request read a sampled table, or one made from such a table.
    pub sampled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableKind {
    Table,
    View,
    MaterializedView,
    External,
}

/// A table, or one partition of it.
#[derive(Clone, Debug)]
pub struct TableInfo {
    /// With its project filled in.
    pub name: TableName,
    pub kind: TableKind,
    pub columns: Vec<Column>,
    /// Zero for a partition that does not exist.
    pub rows: Option<u64>,
    pub streaming_rows: Option<u64>,
    pub modified: Option<Timestamp>,
    pub partitioned: bool,
}

/// Descriptions and labels, set after a build.
#[derive(Clone, Debug, Default)]
pub struct Annotations {
    pub description: Option<String>,
    /// By path, such as `["address", "city"]`.
    pub columns: Vec<(Vec<String>, String)>,
    pub policy_tags: Vec<(Vec<String>, Vec<String>)>,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The statement is wrong, or was refused.
    Query,
    /// Credentials are missing or lack a permission.
    Denied,
    /// The same call may work later.
    Passing,
    /// Part of a script took effect, or the job's end is unknown, so it must not be run again unasked.
    PartlyCommitted,
    Cancelled,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct WarehouseError {
    pub fault: Fault,
    pub message: String,
}

impl WarehouseError {
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self { fault, message: message.into() }
    }
}

pub type Result<T> = std::result::Result<T, WarehouseError>;

/// Making one opens and creates nothing, and neither does any call that only reads.
#[async_trait]
pub trait Warehouse: Send + Sync {
    async fn execute(&self, request: Request) -> Result<Response>;
    /// `None` if there is no such table. Runs no billed query. `name()` asks for a routine and `prefix*` for the tables
    /// of a wildcard; either is described as a view with no columns.
    async fn describe(&self, table: &TableName, partition: Option<&str>) -> Result<Option<TableInfo>>;
    async fn ensure_dataset(&self, project: Option<&str>, dataset: &str) -> Result<()>;
    async fn annotate(&self, table: &TableName, annotations: &Annotations) -> Result<()>;
    /// The first rows of a table, with no billed query.
    async fn preview(&self, table: &TableName, rows: usize) -> Result<Rows>;
    /// The bytes that the request would be billed for, by dry run.
    async fn estimate(&self, request: Request) -> Result<u64>;
    /// Tests the connection, and says in a line what it reached.
    async fn probe(&self) -> Result<String>;
}
