//! Calls to BigQuery's REST API, and their repeats.
//!
//! gcp-bigquery-client builds and sends what creates something. Its reply models reject valid replies (a RANGE column,
//! a table with no schema, an error with no `errors`), so replies are read by `reply`'s lenient ones.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder, Retryable};
use gcp_bigquery_client::error::BQError;
use gcp_bigquery_client::model::{dataset::Dataset, job::Job};
use reqwest::Method;
use reqwest::header::CONTENT_LENGTH;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Pace;
use super::connection::{Connection, Line};
use super::error::ApiError;

pub type ApiResult<T> = Result<T, ApiError>;

/// One request below `projects/`.
pub struct Call {
    method: Method,
    path: Vec<String>,
    query: Vec<(&'static str, String)>,
    body: Option<Value>,
}

impl Call {
    pub fn new(method: Method, path: &[&str]) -> Self {
        Self { method, path: path.iter().map(|part| (*part).to_owned()).collect(), query: Vec::new(), body: None }
    }

    pub fn get(path: &[&str]) -> Self {
        Self::new(Method::GET, path)
    }

    pub fn with(mut self, name: &'static str, value: Option<impl ToString>) -> Self {
        self.query.extend(value.map(|value| (name, value.to_string())));
        self
    }

    pub fn body(mut self, body: &impl Serialize) -> Self {
        self.body = serde_json::to_value(body).ok();
        self
    }
}

pub struct Api {
    line: Line,
    /// Set for waits, which keep to a rate and have their own next try.
    pace: Option<Arc<Pace>>,
}

impl Api {
    pub fn new(credentials: Option<PathBuf>, pace: Option<Arc<Pace>>) -> Self {
        Self { line: Line::new(credentials), pace }
    }

    pub fn is_emulator(&self) -> bool {
        self.line.is_emulator()
    }

    /// Gets a token, and says where the credentials come from.
    pub async fn sign_in(&self) -> ApiResult<String> {
        let connection = (|| self.line.connection()).retry(self.pauses()).when(ApiError::is_repeatable).await?;
        Ok(connection.access.source.clone())
    }

    /// The pauses between repeats of one request: about half a minute in all.
    pub fn pauses(&self) -> ExponentialBackoff {
        let times = match (&self.pace, self.is_emulator()) {
            (Some(_), _) => 0,
            // A local server that is down stays down.
            (None, true) => 6,
            (None, false) => 7,
        };
        let first = Duration::from_millis(if self.is_emulator() { 50 } else { 200 });
        ExponentialBuilder::new().with_min_delay(first).with_max_times(times).with_jitter().build()
    }

    /// Sends a request that is safe to repeat, until it gets a lasting answer or the pauses run out.
    pub async fn send<T: DeserializeOwned>(&self, call: &Call) -> ApiResult<T> {
        (|| self.send_once(call)).retry(self.pauses()).when(ApiError::is_repeatable).await
    }

    pub async fn send_once<T: DeserializeOwned>(&self, call: &Call) -> ApiResult<T> {
        let connection = self.line.connection().await?;
        let Connection { access, base, http, .. } = &*connection;
        let mut url = base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.push("projects").extend(&call.path);
        }
        if let Some(pace) = &self.pace {
            pace.turn().await;
        }
        let request = http.request(call.method.clone(), url).query(&call.query).headers(access.headers().await?);
        let request = match &call.body {
            Some(body) => request.json(body),
            // Google answers a POST of no stated length with 411.
            None if call.method == Method::POST => request.header(CONTENT_LENGTH, 0),
            None => request,
        };
        let response = request.send().await?;
        let status = response.status();
        let body = response.bytes().await?;
        connection.note(match status.is_success() {
            true => serde_json::from_slice(&body).map_err(unreadable),
            false => Err(ApiError::answer(status, &body)),
        })
    }

    /// `jobs.insert`, tried once. The job has its id, or is a dry run.
    pub async fn insert_job<T: DeserializeOwned>(&self, project: &str, job: &Job) -> ApiResult<T> {
        let connection = self.line.connection().await?;
        let sent = connection.library().await?.job().insert(project, job.clone()).await;
        self.read(&connection, sent, || Call::new(Method::POST, &[project, "jobs"]).body(job)).await
    }

    pub async fn insert_dataset(&self, dataset: &Dataset) -> ApiResult<Value> {
        let insert = || async {
            let connection = self.line.connection().await?;
            let sent = connection.library().await?.dataset().create(dataset.clone()).await;
            self.read(&connection, sent, || Call::new(Method::POST, &[dataset.project_id(), "datasets"]).body(dataset))
                .await
        };
        insert.retry(self.pauses()).when(ApiError::is_repeatable).await
    }

    /// A reply that the library rejects is gone, status and all. The same request, sent plainly, gets it again or a 409.
    async fn read<T: DeserializeOwned>(
        &self,
        connection: &Connection,
        sent: Result<impl Serialize, BQError>,
        same: impl FnOnce() -> Call,
    ) -> ApiResult<T> {
        match sent {
            Ok(reply) => {
                connection.note(serde_json::to_value(reply).and_then(serde_json::from_value).map_err(unreadable))
            }
            Err(BQError::ResponseError { error }) => connection.note(Err(error.error.into())),
            Err(BQError::RequestError(error)) if !error.is_decode() => Err(error.into()),
            Err(_) => self.send_once(&same()).await.map_err(|error| match error {
                // The first request did arrive.
                ApiError::Unreached(cause) => ApiError::Lost(cause),
                ApiError::Access(error) => ApiError::Lost(error.message),
                error => error,
            }),
        }
    }
}

fn unreadable(error: serde_json::Error) -> ApiError {
    ApiError::Lost(format!("the reply cannot be read ({error})"))
}
