//! An environment's warehouse, and reading tables from the one that it defers to.

use std::path::Path;
use std::sync::Arc;

use super::{Result, Warehouse};
use crate::config::{Environment, Project};
use crate::model::{Borrow, TableName};

pub struct Warehouses {
    /// Refuses any statement that would write to another environment.
    pub own: Arc<dyn Warehouse>,
}

/// A table of the `defer_to` environment, made readable here.
#[derive(Clone, Debug)]
pub struct Loan {
    /// What to call it in SQL for `Warehouses::own`. It stays valid in stored views.
    pub name: TableName,
    pub borrow: Borrow,
}

impl Warehouses {
    /// Opens nothing yet. `dir` holds the files of embedded warehouses.
    pub fn new(_project: &Project, _environment: &Environment, _dir: &Path) -> Self {
        todo!()
    }

    /// What `borrow` would read, changing nothing. `None` if the table is not there.
    pub async fn peek(&self, _there: &TableName) -> Result<Option<Borrow>> {
        todo!()
    }

    /// Makes a table of the `defer_to` environment readable, sampling it if need be. `None` if it is not there.
    pub async fn borrow(&self, _there: &TableName) -> Result<Option<Loan>> {
        todo!()
    }
}
