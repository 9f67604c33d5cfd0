//! How both Google clients reach their service: the emulator host, credentials and TLS.

use std::path::{Path, PathBuf};
use std::time::Duration;

use google_cloud_auth::credentials::{
    self, CacheableResource, Credentials, anonymous, external_account, external_account_authorized_user, impersonated,
    service_account, user_account,
};
use reqwest::header::HeaderMap;
use serde_json::Value;

/// Off Google Cloud the metadata server never answers, and on it the answer takes milliseconds.
const METADATA_PATIENCE: Duration = Duration::from_secs(5);
const TOKEN_PATIENCE: Duration = Duration::from_secs(30);
/// Real credential files have a few kilobytes.
const MAX_FILE_BYTES: u64 = 1 << 20;

const ADVICE: &str = "Run `gcloud auth application-default login`, set GOOGLE_APPLICATION_CREDENTIALS, \
                      or name a key file under `credentials` in dagdeck.yaml";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    BigQuery,
    PubSub,
}

impl Service {
    /// The URL of the local server that stands in for the service, with no slash at its end.
    pub fn emulator(self) -> Option<String> {
        let host = std::env::var(match self {
            Self::BigQuery => "BIGQUERY_EMULATOR_HOST",
            Self::PubSub => "PUBSUB_EMULATOR_HOST",
        });
        let host = host.ok()?;
        match host.trim().trim_end_matches('/') {
            "" => None,
            url if url.contains("://") => Some(url.to_owned()),
            host => Some(format!("http://{host}")),
        }
    }
}

/// Says what to do, and never quotes a credential.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct AccessError {
    /// The same call may work later.
    pub passing: bool,
    pub message: String,
}

impl AccessError {
    pub fn lasting(message: String) -> Self {
        Self { passing: false, message }
    }
}

/// Where a client sends its calls, and as whom. Clones share one token.
#[derive(Clone, Debug)]
pub struct Access {
    /// `None` means Google's own endpoint.
    pub emulator: Option<String>,
    /// Anonymous for an emulator.
    pub credentials: Credentials,
    /// Where the credentials came from, for a person.
    pub source: String,
}

impl Access {
    /// With an emulator, no credentials; else those in `file`, else Application Default Credentials.
    /// They have given a token by the time this returns.
    pub async fn open(emulator: Option<String>, file: Option<&Path>) -> Result<Self, AccessError> {
        // Fails only if a provider is installed already.
        #[allow(deprecated, reason = "the provider that replaces ring needs a long C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        if let Some(url) = &emulator {
            let source = format!("no credentials (emulator at {url})");
            return Ok(Self { emulator, credentials: anonymous::Builder::new().build(), source });
        }
        let Some(file) = file.map(Path::to_owned).or_else(default_file) else {
            return Self::from_metadata_server().await;
        };
        let (kind, credentials) = read(&file).map_err(|cause| {
            AccessError::lasting(format!("cannot use the Google credentials in {}: {cause}. {ADVICE}", file.display()))
        })?;
        let access = Self { emulator, credentials, source: format!("{kind} credentials in {}", file.display()) };
        access.headers().await?;
        Ok(access)
    }

    async fn from_metadata_server() -> Result<Self, AccessError> {
        let none = || AccessError::lasting(format!("no Google credentials were found. {ADVICE}"));
        let credentials = credentials::Builder::default().build().map_err(|_| none())?;
        let access = Self { emulator: None, credentials, source: "the credentials of this machine".to_owned() };
        match tokio::time::timeout(METADATA_PATIENCE, access.headers()).await {
            Ok(Ok(_)) => Ok(access),
            _ => Err(none()),
        }
    }

    /// The token and, where there is one, the quota project.
    pub async fn headers(&self) -> Result<HeaderMap, AccessError> {
        let source = &self.source;
        match tokio::time::timeout(TOKEN_PATIENCE, self.credentials.headers(Default::default())).await {
            Ok(Ok(CacheableResource::New { data, .. })) => Ok(data),
            Ok(Err(error)) if !error.is_transient() => {
                Err(AccessError::lasting(format!("no token from {source}: {}. {ADVICE}", root_cause(&error))))
            }
            Ok(Err(error)) => {
                Err(AccessError { passing: true, message: format!("no token from {source}: {}", root_cause(&error)) })
            }
            _ => Err(AccessError { passing: true, message: format!("no token from {source}: no answer") }),
        }
    }
}

/// The innermost error of a chain, which for a network fault is the one that says what happened.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// The file that holds Application Default Credentials, if they are in one.
pub fn default_file() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("GOOGLE_APPLICATION_CREDENTIALS").or_else(|| {
        let gcloud = variable("CLOUDSDK_CONFIG").or_else(|| Some(variable("HOME")?.join(".config/gcloud")))?;
        Some(gcloud.join("application_default_credentials.json")).filter(|file| file.exists())
    })
}

fn read(file: &Path) -> Result<(&'static str, Credentials), String> {
    if std::fs::metadata(file).map_err(|error| error.to_string())?.len() > MAX_FILE_BYTES {
        return Err("the file is larger than 1 MiB".to_owned());
    }
    let text = std::fs::read_to_string(file).map_err(|error| error.to_string())?;
    let json: serde_json::Map<String, Value> = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("it is not a JSON object (line {})", error.line()))?;
    let quota_project = std::env::var("GOOGLE_CLOUD_QUOTA_PROJECT").ok().filter(|project| !project.is_empty());
    let kind = json.get("type").cloned().unwrap_or_default();
    let json = Value::Object(json);
    // The builders have the same methods but share no trait.
    macro_rules! build {
        ($module:ident) => {
            quota_project.into_iter().fold($module::Builder::new(json), $module::Builder::with_quota_project_id).build()
        };
    }
    let (kind, built) = match kind.as_str() {
        Some("service_account") => ("service account", build!(service_account)),
        Some("authorized_user") => ("user", build!(user_account)),
        Some("impersonated_service_account") => ("impersonated", build!(impersonated)),
        Some("external_account") => ("workload identity", build!(external_account)),
        Some("external_account_authorized_user") => ("workforce identity", build!(external_account_authorized_user)),
        _ => return Err("its `type` is not a kind of Google credential".to_owned()),
    };
    // The library's message for a value of the wrong type quotes the value.
    built.map(|credentials| (kind, credentials)).map_err(|error| match root_cause(&error) {
        cause if cause.starts_with("missing") => cause,
        _ => format!("they are not valid {kind} credentials"),
    })
}
