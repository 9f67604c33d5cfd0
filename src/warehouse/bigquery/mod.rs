//! The BigQuery warehouse.

mod api;
mod commits;
mod connection;
mod error;
mod job;
mod pace;
mod reply;
mod statement;
mod tables;
mod values;

use std::sync::Arc;

use async_trait::async_trait;
use backon::Retryable;

pub use pace::Pace;

use super::{Annotations, Fault, Request, Response, Result, Rows, Script, TableInfo, Warehouse, WarehouseError};
use crate::config::BigQueryConfig;
use crate::model::TableName;
use api::Api;
use error::ApiError;

pub struct BigQuery {
    config: BigQueryConfig,
    api: Api,
}

impl BigQuery {
    /// Opens nothing yet. With a `pace`, as waits have, every call takes its turn there and none is repeated.
    pub fn new(config: BigQueryConfig, pace: Option<Arc<Pace>>) -> Self {
        Self { api: Api::new(config.credentials.clone(), pace), config }
    }

    async fn dry_run(&self, request: &Request) -> Result<reply::Job> {
        let job = statement::job(&self.config, request, None);
        let insert = || self.api.insert_job::<reply::Job>(&self.config.project, &job);
        let reply = insert.retry(self.api.pauses()).when(ApiError::is_repeatable).await?;
        match reply.error() {
            Some(error) => Err(WarehouseError::new(Fault::Query, error.message.clone().unwrap_or_default())),
            None => Ok(reply),
        }
    }
}

#[async_trait]
impl Warehouse for BigQuery {
    async fn execute(&self, request: Request) -> Result<Response> {
        job::Execution::new(self, &request).run().await
    }

    async fn describe(&self, table: &TableName, partition: Option<&str>) -> Result<Option<TableInfo>> {
        tables::describe(&self.api, table.in_project(&self.config.project), partition).await
    }

    async fn ensure_dataset(&self, project: Option<&str>, dataset: &str) -> Result<()> {
        let project = project.unwrap_or(&self.config.project);
        Ok(tables::ensure_dataset(&self.api, project, dataset, self.config.location.as_deref()).await?)
    }

    async fn annotate(&self, table: &TableName, annotations: &Annotations) -> Result<()> {
        Ok(tables::annotate(&self.api, &table.in_project(&self.config.project), annotations).await?)
    }

    async fn preview(&self, table: &TableName, rows: usize) -> Result<Rows> {
        tables::preview(&self.api, table.in_project(&self.config.project), rows).await
    }

    async fn estimate(&self, request: Request) -> Result<u64> {
        let unknown = |why| WarehouseError::new(Fault::Query, why);
        if Script::read(&request.sql).fails_in_parts {
            return Err(unknown("a dry run cannot see past a script's first write, or into dynamic SQL"));
        }
        let reply = self.dry_run(&request).await?;
        let bytes = reply.count("/totalBytesProcessed").or_else(|| reply.count("/query/totalBytesProcessed"));
        let accuracy = reply.text("/query/totalBytesProcessedAccuracy");
        bytes.filter(|_| accuracy != Some("UNKNOWN")).ok_or_else(|| unknown("BigQuery gives no estimate for it"))
    }

    async fn probe(&self) -> Result<String> {
        self.dry_run(&Request { sql: "SELECT 1".to_owned(), ..Request::default() }).await?;
        let BigQueryConfig { project, location, .. } = &self.config;
        let location = location.as_ref().map(|location| format!(" in {location}")).unwrap_or_default();
        Ok(format!("BigQuery project {project}{location} takes jobs, with {}", self.api.sign_in().await?))
    }
}
