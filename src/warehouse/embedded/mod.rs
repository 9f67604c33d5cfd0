//! The embedded warehouse: BigQuery SQL on DuckDB, one file for each environment.

mod access;
mod alter;
mod contents;
mod database;
mod define;
mod error;
mod files;
mod lambdas;
mod native;
mod procedure;
mod quote;
mod schema;
mod session;
mod table;
mod tables;
mod translate;
mod types;
mod wire;

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use tokio::runtime::{Builder, Runtime};

use access::{ATTACHED, Access, Home, Stop};
use database::Database;
use error::invalid;
pub use translate::supported_functions;

use super::{Annotations, Fault, Request, Response, Result, Rows, TableInfo, Warehouse, WarehouseError};
use crate::model::TableName;

/// Parsing, translating and DuckDB's planning all recurse, within the limits on nesting. Only what is used is mapped.
const STACK: usize = 512 << 20;

/// Only its pool of blocking threads is used: starting a thread for each small statement is slow.
static THREADS: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_current_thread().thread_name("warehouse").thread_stack_size(STACK).build());

/// Implements `Warehouse`.
pub struct Embedded(Arc<Home>);

/// Stops the work of a request whose future is dropped.
struct Abandon(Arc<Stop>);

impl Drop for Abandon {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl Embedded {
    /// Opens nothing yet. `defers_to` is the chain of embedded environments that are attached read-only, nearest first.
    pub fn new(dir: &Path, environment: &str, defers_to: &[String]) -> Self {
        Self(Arc::new(Home {
            database: Database::of(dir),
            environment: environment.to_owned(),
            defers_to: defers_to.to_vec(),
        }))
    }

    /// The name by which SQL reads a table of an attached environment.
    pub fn attached_name(environment: &str, table: &TableName) -> TableName {
        let project = table.project.as_ref().map(|project| format!("/{project}")).unwrap_or_default();
        TableName { project: Some(format!("{ATTACHED}{environment}{project}")), ..table.clone() }
    }

    /// Stores rows copied from another environment's table, apart from this one's own tables and marked as sampled.
    /// Returns the name by which SQL reads them.
    pub async fn store_sample(&self, there: &TableName, rows: Rows) -> Result<TableName> {
        let name = TableName {
            project: Some(format!("sampled/{}", there.project.as_deref().unwrap_or_default())),
            ..there.clone()
        };
        self.write(move |access| tables::store_sample(access, &name, &rows).map(|()| name)).await
    }

    async fn read<T: Send + 'static>(&self, work: impl FnOnce(&Access) -> Result<T> + Send + 'static) -> Result<T> {
        self.work(&Request::default(), |access| work(access)).await
    }

    async fn write<T: Send + 'static>(&self, work: impl FnOnce(&Access) -> Result<T> + Send + 'static) -> Result<T> {
        let writing = |access: &mut Access| {
            access.will_write();
            work(access)
        };
        self.work(&Request::default(), writing).await
    }

    /// Runs `work` on a thread of its own until it ends, or the request is cancelled or runs out of time.
    async fn work<T: Send + 'static>(
        &self,
        request: &Request,
        work: impl FnOnce(&mut Access) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let stop = Abandon(Arc::default());
        let (home, shared, watcher) = (self.0.clone(), stop.0.clone(), request.watcher.clone());
        if request.cancel.is_cancelled() {
            return Err(error::cancelled());
        }
        let threads = THREADS.as_ref().map_err(|error| {
            WarehouseError::new(Fault::Passing, format!("cannot start a thread for the query: {error}"))
        })?;
        let mut outcome = threads.spawn_blocking(move || work(&mut Access::new(home, shared, watcher)));
        let lost = |_| Err(invalid("the query ended with a fault in dagdeck"));
        let left =
            request.deadline.map(|deadline| Timestamp::now().duration_until(deadline).try_into().unwrap_or_default());
        let timed_out = tokio::select! {
            done = &mut outcome => return done.unwrap_or_else(lost),
            () = request.cancel.cancelled() => false,
            () = tokio::time::sleep(left.unwrap_or_default()), if left.is_some() => true,
        };
        loop {
            stop.0.stop();
            if let Ok(done) = tokio::time::timeout(Duration::from_millis(10), &mut outcome).await {
                return done.unwrap_or_else(lost).map_err(|error| match error.fault {
                    Fault::Cancelled if timed_out => {
                        WarehouseError::new(Fault::Cancelled, "the query ran past its time-out")
                    }
                    _ => error,
                });
            }
        }
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        self.0.database.release();
    }
}

#[async_trait]
impl Warehouse for Embedded {
    async fn execute(&self, request: Request) -> Result<Response> {
        let script = request.clone();
        self.work(&request, move |access| session::execute(access, &script)).await
    }

    async fn describe(&self, table: &TableName, partition: Option<&str>) -> Result<Option<TableInfo>> {
        let (table, partition) = (table.clone(), partition.map(str::to_owned));
        self.read(move |access| tables::describe(access, &table, partition.as_deref())).await
    }

    async fn ensure_dataset(&self, _project: Option<&str>, dataset: &str) -> Result<()> {
        let dataset = dataset.to_owned();
        self.write(move |access| access.own()?.ensure_schema(access.connection()?, &dataset)).await
    }

    async fn annotate(&self, table: &TableName, annotations: &Annotations) -> Result<()> {
        let (table, annotations) = (table.clone(), annotations.clone());
        self.write(move |access| tables::annotate(access, &table, annotations)).await
    }

    async fn preview(&self, table: &TableName, rows: usize) -> Result<Rows> {
        let table = table.clone();
        self.read(move |access| tables::preview(access, &table, rows)).await
    }

    /// Nothing is billed here.
    async fn estimate(&self, _request: Request) -> Result<u64> {
        Ok(0)
    }

    async fn probe(&self) -> Result<String> {
        let path = self.0.database.path(&self.0.environment);
        self.read(move |access| {
            let version = access.connection()?.version()?;
            access.lookup(None, &TableName { project: None, dataset: String::new(), table: String::new() })?;
            let state = if path.exists() { "" } else { " (not made yet)" };
            Ok(format!("embedded DuckDB {version}, in {}{state}", path.display()))
        })
        .await
    }
}
