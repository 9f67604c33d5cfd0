//! Building compiled actions in a warehouse, with the same BigQuery SQL for every warehouse.
//!
//! No request holds a random name, so that one sent again after a crash has the same digest.

mod assertion;
mod difference;
mod incremental;
mod operation;
mod position;
mod redirects;
pub mod script;
mod statements;
mod table;
mod unit_test;

use std::sync::atomic::{AtomicBool, Ordering};

pub use operation::Product;
pub use position::Position;
pub use redirects::{Redirects, quoted_names};

use super::Header;
use crate::journal::logs::Log;
use crate::model::{Evidence, Vars};
use crate::warehouse::{Annotations, Fault, Request, Response, Warehouse, WarehouseError};

/// How many rows are shown of a failed assertion, or of a unit test's difference.
const SHOWN_ROWS: usize = 20;

/// Builds one action.
pub struct Builder<'a> {
    warehouse: &'a dyn Warehouse,
    /// Every request is this one with other SQL.
    template: Request,
    redirects: Redirects,
    log: Log,
    full_refresh: bool,
    sampled: AtomicBool,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct BuildError {
    pub reason: String,
    pub fault: Fault,
    /// What the warehouse was sent, if the error is its answer.
    pub sql: Option<String>,
    pub evidence: Option<Box<Evidence>>,
}

type Result<T> = std::result::Result<T, BuildError>;

impl BuildError {
    fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), fault: Fault::Query, sql: None, evidence: None }
    }

    fn after(self, done: &str) -> Self {
        Self { reason: format!("{done}, but then: {}", self.reason), fault: Fault::PartlyCommitted, ..self }
    }

    /// For work that can be run again whatever part of it took effect.
    fn repeatable(self) -> Self {
        Self { fault: if self.fault == Fault::PartlyCommitted { Fault::Query } else { self.fault }, ..self }
    }
}

impl From<WarehouseError> for BuildError {
    fn from(error: WarehouseError) -> Self {
        Self { fault: error.fault, ..Self::new(error.message) }
    }
}

impl<'a> Builder<'a> {
    pub fn new(
        warehouse: &'a dyn Warehouse,
        template: Request,
        redirects: Redirects,
        log: Log,
        full_refresh: bool,
    ) -> Self {
        Self { warehouse, template, redirects, log, full_refresh, sampled: AtomicBool::new(false) }
    }

    /// Whether anything that ran read sampled rows.
    pub fn sampled(&self) -> bool {
        self.sampled.load(Ordering::Relaxed)
    }

    /// What a query or a script would be billed for.
    pub async fn estimate(&self, sql: &str) -> Result<u64> {
        Ok(self.warehouse.estimate(self.request(sql, 0)).await?)
    }

    fn request(&self, sql: &str, max_rows: usize) -> Request {
        let (sql, borrowed) = self.redirects.apply(sql);
        Request { sql, borrowed, max_rows: Some(max_rows), ..self.template.clone() }
    }

    async fn execute(&self, sql: &str, max_rows: usize) -> Result<Response> {
        let response = self.warehouse.execute(self.request(sql, max_rows)).await;
        let response =
            response.map_err(|error| BuildError { sql: Some(self.redirects.apply(sql).0), ..error.into() })?;
        self.sampled.fetch_or(response.sampled, Ordering::Relaxed);
        Ok(response)
    }

    /// Sets the descriptions and labels of an action's output, if it has any.
    async fn annotate(&self, header: &Header, labels: &Vars) -> Result<()> {
        let descriptor = &header.action_descriptor;
        let described = descriptor.columns.iter().filter(|column| !column.description.is_empty());
        let tagged = descriptor.columns.iter().filter(|column| !column.bigquery_policy_tags.is_empty());
        let annotations = Annotations {
            description: Some(descriptor.description.clone()).filter(|text| !text.is_empty()),
            columns: described.map(|column| (column.path.clone(), column.description.clone())).collect(),
            policy_tags: tagged.map(|column| (column.path.clone(), column.bigquery_policy_tags.clone())).collect(),
            labels: labels.clone().into_iter().chain(descriptor.bigquery_labels.clone()).collect(),
        };
        let Annotations { description, columns, policy_tags, labels } = &annotations;
        if description.is_none() && columns.is_empty() && policy_tags.is_empty() && labels.is_empty() {
            return Ok(());
        }
        self.warehouse.annotate(&header.target.table_name(), &annotations).await.map_err(|error| {
            BuildError::new(format!("cannot set its descriptions and labels: {error}"))
                .after(&format!("{} was built", header.target))
        })
    }
}

/// `1 row`, `2 rows`.
pub fn rows(count: u64) -> String {
    format!("{count} row{}", if count == 1 { "" } else { "s" })
}
