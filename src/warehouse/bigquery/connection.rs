//! The address, credentials and HTTP client by which BigQuery is reached.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use gcp_bigquery_client::Client;
use gcp_bigquery_client::auth::Authenticator;
use gcp_bigquery_client::client_builder::ClientBuilder;
use gcp_bigquery_client::error::BQError;
use reqwest::Url;
use reqwest::header::AUTHORIZATION;
use tokio::sync::Mutex;

use super::api::ApiResult;
use super::error::ApiError;
use crate::google::{Access, AccessError, Service};

const GOOGLE: &str = "https://bigquery.googleapis.com";
/// Names a regional or private endpoint in place of `GOOGLE`. Unlike an emulator, it gets credentials.
const ENDPOINT_VARIABLE: &str = "DAGDECK_BIGQUERY_ENDPOINT";
const API_PATH: &str = "/bigquery/v2";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Of silence, so a large page on a slow line still arrives. It is longer than a long poll.
const READ_TIMEOUT: Duration = Duration::from_secs(45);

/// Connects on first use, and again when the token has gone stale.
pub struct Line {
    emulator: Option<String>,
    credentials: Option<PathBuf>,
    /// The last try, and when it ended.
    latest: Mutex<Option<(ApiResult<Arc<Connection>>, Instant)>>,
}

pub struct Connection {
    pub access: Access,
    pub base: Url,
    pub http: reqwest::Client,
    /// BigQuery has taken its token.
    trusted: AtomicBool,
    stale: AtomicBool,
}

impl Line {
    pub fn new(credentials: Option<PathBuf>) -> Self {
        Self { emulator: Service::BigQuery.emulator(), credentials, latest: Mutex::default() }
    }

    pub fn is_emulator(&self) -> bool {
        self.emulator.is_some()
    }

    pub async fn connection(&self) -> ApiResult<Arc<Connection>> {
        let asked = Instant::now();
        let mut latest = self.latest.lock().await;
        match &*latest {
            Some((Ok(connection), _)) if !connection.stale.load(Ordering::Relaxed) => Ok(connection.clone()),
            // Finding no credentials takes seconds, so all who queued behind that try share its end.
            Some((Err(error), ended)) if *ended >= asked => Err(error.clone()),
            _ => latest.insert((self.connect().await.map(Arc::new), Instant::now())).0.clone(),
        }
    }

    async fn connect(&self) -> ApiResult<Connection> {
        let base = self.base().map_err(AccessError::lasting)?;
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
        let http = if base.scheme() == "https" { http } else { http.no_proxy() }.build()?;
        Ok(Connection { access, base, http, trusted: false.into(), stale: false.into() })
    }

    fn base(&self) -> Result<Url, String> {
        let parse =
            |host: &str| Url::parse(&format!("{}{API_PATH}", host.trim_end_matches('/').trim_end_matches(API_PATH)));
        if let Some(url) = &self.emulator {
            return parse(url).map_err(|error| format!("BIGQUERY_EMULATOR_HOST is not host:port or a URL: {error}"));
        }
        let named = std::env::var(ENDPOINT_VARIABLE).ok().filter(|url| !url.trim().is_empty());
        let is_local = |url: &Url| {
            let address = url.host_str().and_then(|host| host.trim_matches(['[', ']']).parse::<IpAddr>().ok());
            url.scheme() == "http" && address.is_some_and(|address| address.is_loopback())
        };
        let url = parse(named.as_deref().unwrap_or(GOOGLE).trim()).ok();
        url.filter(|url| url.scheme() == "https" || is_local(url)).ok_or_else(|| {
            format!("{ENDPOINT_VARIABLE} gets your token, so it must be a URL that starts with https://")
        })
    }
}

impl Connection {
    /// Passes an answer on. The token cache's clock stands still while the machine sleeps, so a token that BigQuery
    /// took before and refuses now has only expired: the call can be made again, on a new connection.
    pub fn note<T>(&self, answer: ApiResult<T>) -> ApiResult<T> {
        match &answer {
            Err(error) if error.is(401) => {
                self.stale.store(true, Ordering::Relaxed);
                if self.trusted.load(Ordering::Relaxed) {
                    return Err(AccessError { passing: true, message: "the token has expired".to_owned() }.into());
                }
            }
            Err(error) if !error.is(404) => {}
            _ => self.trusted.store(true, Ordering::Relaxed),
        }
        answer
    }

    /// gcp-bigquery-client's client, with the current token.
    pub async fn library(&self) -> ApiResult<Client> {
        let headers = self.access.headers().await?;
        let token = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let token = Arc::new(Token(token.unwrap_or_default().to_owned()));
        let mut builder = ClientBuilder::new();
        builder.with_v2_base_url(self.base.to_string()).with_client(self.http.clone());
        builder.build_from_authenticator(token).await.map_err(|error| ApiError::Unreached(error.to_string()))
    }
}

#[derive(Clone)]
struct Token(String);

#[async_trait]
impl Authenticator for Token {
    async fn access_token(&self) -> Result<String, BQError> {
        Ok(self.0.clone())
    }
}
