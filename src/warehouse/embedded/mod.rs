//! The embedded warehouse: BigQuery SQL on DuckDB, one file for each environment.

use std::path::Path;

use super::{Result, Rows};
use crate::model::TableName;

/// Implements `Warehouse`.
pub struct Embedded;

impl Embedded {
    /// Opens nothing yet. `defers_to` is the chain of embedded environments that are attached read-only, nearest first.
    pub fn new(_dir: &Path, _environment: &str, _defers_to: &[String]) -> Self {
        todo!()
    }

    /// The name by which SQL reads a table of an attached environment.
    pub fn attached_name(_environment: &str, _table: &TableName) -> TableName {
        todo!()
    }

    /// Stores rows copied from another environment's table, apart from this one's own tables and marked as sampled.
    /// Returns the name by which SQL reads them.
    pub async fn store_sample(&self, _there: &TableName, _rows: Rows) -> Result<TableName> {
        todo!()
    }
}
