//! Calls to BigQuery's REST API, with credentials, time-outs and repeats.
//!
//! gcp-bigquery-client builds and sends what creates something. Its reply models reject valid replies (a RANGE column,
//! a table with no schema, an error with no `errors`), so replies are read by `reply`'s lenient ones.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder, Retryable};
use gcp_bigquery_client::Client;
use gcp_bigquery_client::auth::Authenticator;
use gcp_bigquery_client::client_builder::ClientBuilder;
use gcp_bigquery_client::error::BQError;
use gcp_bigquery_client::model::{dataset::Dataset, job::Job};
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH};
use reqwest::{Method, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::Pace;
use super::error::ApiError;
use crate::google::{Access, AccessError};

const GOOGLE: &str = "https://bigquery.googleapis.com";
const API_PATH: &str = "/bigquery/v2";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Of silence, so a large page on a slow line still arrives. It is longer than a long poll.
const READ_TIMEOUT: Duration = Duration::from_secs(45);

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
    emulator: Option<String>,
    credentials: Option<PathBuf>,
    /// Set for waits, which keep to a rate and have their own next try.
    pace: Option<Arc<Pace>>,
    connection: OnceCell<Connection>,
}

struct Connection {
    access: Access,
    base: Url,
    http: reqwest::Client,
}

impl Api {
    pub fn new(emulator: Option<String>, credentials: Option<PathBuf>, pace: Option<Arc<Pace>>) -> Self {
        Self { emulator, credentials, pace, connection: OnceCell::new() }
    }

    pub fn is_emulator(&self) -> bool {
        self.emulator.is_some()
    }

    /// Where the credentials come from.
    pub async fn identity(&self) -> ApiResult<&str> {
        Ok(&self.connection().await?.access.source)
    }

    async fn connection(&self) -> ApiResult<&Connection> {
        self.connection.get_or_try_init(|| self.connect()).await
    }

    async fn connect(&self) -> ApiResult<Connection> {
        let host = self.emulator.as_deref().unwrap_or(GOOGLE);
        let base =
            Url::parse(&format!("{}{API_PATH}", host.trim_end_matches(API_PATH))).map_err(|error| AccessError {
                passing: false,
                message: format!("BIGQUERY_EMULATOR_HOST is not host:port or a URL: {error}"),
            })?;
        let access = Access::open(self.emulator.clone(), self.credentials.as_deref()).await?;
        // The library sends only the token, so the quota project travels as a default header.
        let mut headers = access.headers().await?;
        headers.remove(AUTHORIZATION);
        let http = reqwest::Client::builder()
            .user_agent(concat!("dagdeck/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
            .tls_built_in_root_certs(base.scheme() == "https");
        let http = if self.is_emulator() { http.no_proxy() } else { http }.build()?;
        Ok(Connection { access, base, http })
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
        let Connection { access, base, http } = self.connection().await?;
        let mut url = base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.push("projects").extend(&call.path);
        }
        let request = http.request(call.method.clone(), url).query(&call.query).headers(access.headers().await?);
        let request = match &call.body {
            Some(body) => request.json(body),
            // Google answers a POST of no stated length with 411.
            None if call.method == Method::POST => request.header(CONTENT_LENGTH, 0),
            None => request,
        };
        if let Some(pace) = &self.pace {
            pace.turn().await;
        }
        let response = request.send().await?;
        let status = response.status();
        let body = response.bytes().await?;
        if !status.is_success() {
            return Err(ApiError::answer(status, &body));
        }
        serde_json::from_slice(&body).map_err(unreadable)
    }

    /// `jobs.insert`, tried once. The job has its id, or is a dry run.
    pub async fn insert_job<T: DeserializeOwned>(&self, project: &str, job: &Job) -> ApiResult<T> {
        let sent = self.library().await?.job().insert(project, job.clone()).await;
        self.read(sent, || Call::new(Method::POST, &[project, "jobs"]).body(job)).await
    }

    pub async fn insert_dataset(&self, dataset: &Dataset) -> ApiResult<Value> {
        let insert = || async {
            let sent = self.library().await?.dataset().create(dataset.clone()).await;
            self.read(sent, || Call::new(Method::POST, &[dataset.project_id(), "datasets"]).body(dataset)).await
        };
        insert.retry(self.pauses()).when(ApiError::is_repeatable).await
    }

    async fn library(&self) -> ApiResult<Client> {
        let Connection { access, base, http } = self.connection().await?;
        let headers = access.headers().await?;
        let token = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let token = Arc::new(Token(token.unwrap_or_default().to_owned()));
        let mut builder = ClientBuilder::new();
        builder.with_v2_base_url(base.to_string()).with_client(http.clone());
        builder.build_from_authenticator(token).await.map_err(|error| ApiError::Unreached(error.to_string()))
    }

    /// A reply that the library rejects is gone, status and all. The same request, sent plainly, gets it again or a 409.
    async fn read<T: DeserializeOwned>(
        &self,
        sent: Result<impl Serialize, BQError>,
        same: impl FnOnce() -> Call,
    ) -> ApiResult<T> {
        match sent {
            Ok(reply) => serde_json::to_value(reply).and_then(serde_json::from_value).map_err(unreadable),
            Err(BQError::ResponseError { error }) => Err(error.error.into()),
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

#[derive(Clone)]
struct Token(String);

#[async_trait]
impl Authenticator for Token {
    async fn access_token(&self) -> Result<String, BQError> {
        Ok(self.0.clone())
    }
}
