//! Why a call to BigQuery failed, and what may be done about it.

use gcp_bigquery_client::error::NestedResponseError;
use serde_json::Value;

use crate::google::{self, AccessError};
use crate::warehouse::{Fault, WarehouseError};

/// The very same request may be sent again.
const REPEATABLE: [&str; 4] = ["backendError", "internalError", "rateLimitExceeded", "badGateway"];
/// The job exists and has failed through no fault of its own, so only a new job can succeed.
const NEEDS_NEW_JOB: [&str; 3] = ["jobBackendError", "jobInternalError", "jobRateLimitExceeded"];

pub fn needs_new_job(reason: &str) -> bool {
    NEEDS_NEW_JOB.contains(&reason)
}

/// The fault behind one of BigQuery's `reason` words.
pub fn fault_of(reason: &str) -> Fault {
    match reason {
        "accessDenied" | "authError" | "forbidden" | "accessNotConfigured" | "billingNotEnabled" => Fault::Denied,
        _ if REPEATABLE.contains(&reason) || needs_new_job(reason) => Fault::Passing,
        _ => Fault::Query,
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    #[error(transparent)]
    Access(#[from] AccessError),
    /// Nothing was sent.
    #[error("cannot reach BigQuery: {0}")]
    Unreached(String),
    /// The request may have arrived.
    #[error("no usable answer from BigQuery: {0}")]
    Lost(String),
    #[error("{message}")]
    Answer { status: u16, reason: String, message: String },
}

impl ApiError {
    /// Reads an error's body, which a proxy or front end may have written in any form.
    pub fn answer(status: reqwest::StatusCode, body: &[u8]) -> Self {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let text = |path| body.pointer(path).and_then(Value::as_str).map(str::to_owned);
        Self::Answer {
            status: status.as_u16(),
            reason: text("/error/errors/0/reason").unwrap_or_default(),
            message: text("/error/message").unwrap_or_else(|| format!("BigQuery answered {status}")),
        }
    }

    pub fn is(&self, code: u16) -> bool {
        matches!(self, Self::Answer { status, .. } if *status == code)
    }

    pub fn reason(&self) -> &str {
        match self {
            Self::Answer { reason, .. } => reason,
            _ => "",
        }
    }

    /// Whether the very same request may get a better answer.
    pub fn is_repeatable(&self) -> bool {
        match self {
            Self::Access(error) => error.passing,
            Self::Unreached(_) | Self::Lost(_) => true,
            Self::Answer { reason, .. } if needs_new_job(reason) => false,
            Self::Answer { status, reason, .. } => {
                matches!(status, 408 | 429 | 500..) || REPEATABLE.contains(&reason.as_str())
            }
        }
    }

    /// Whether the request may have taken effect all the same.
    pub fn leaves_doubt(&self) -> bool {
        !matches!(self, Self::Access(_) | Self::Unreached(_)) && (self.is_repeatable() || needs_new_job(self.reason()))
    }
}

impl From<reqwest::Error> for ApiError {
    fn from(error: reqwest::Error) -> Self {
        let cause = google::root_cause(&error);
        if !error.is_connect() && !error.is_builder() {
            return Self::Lost(cause);
        }
        let origin = error.url().map(|url| format!(" ({})", url.origin().ascii_serialization()));
        Self::Unreached(cause + &origin.unwrap_or_default())
    }
}

impl From<NestedResponseError> for ApiError {
    fn from(error: NestedResponseError) -> Self {
        let reason = error.errors.first().and_then(|first| first.get("reason")).cloned().unwrap_or_default();
        Self::Answer { status: u16::try_from(error.code).unwrap_or(500), reason, message: error.message }
    }
}

impl From<ApiError> for WarehouseError {
    fn from(error: ApiError) -> Self {
        let fault = match &error {
            _ if error.is_repeatable() => Fault::Passing,
            ApiError::Answer { reason, .. } if reason == "quotaExceeded" => Fault::Passing,
            ApiError::Answer { status: 401 | 403, reason, .. } if !needs_new_job(reason) => Fault::Denied,
            ApiError::Answer { reason, .. } => fault_of(reason),
            _ => Fault::Denied,
        };
        Self::new(fault, error.to_string())
    }
}
