//! The parts of BigQuery's replies that dagdeck reads. Every part may be absent, and unknown ones are ignored.

use gcp_bigquery_client::model::{error_proto::ErrorProto, job_reference::JobReference, job_status::JobStatus};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// BigQuery writes 64-bit numbers as strings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Count(pub Option<u64>);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        Ok(Self(value.as_u64().or_else(|| value.as_str()?.parse().ok())))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Job {
    pub job_reference: Option<JobReference>,
    status: Option<JobStatus>,
    statistics: Value,
}

impl Job {
    /// Stands for a job that failed before BigQuery kept a record of it.
    pub fn failed(reason: &str, message: &str) -> Self {
        let error = ErrorProto { reason: Some(reason.into()), message: Some(message.into()), ..Default::default() };
        let status = JobStatus { state: Some("DONE".into()), error_result: Some(error), errors: None };
        Self { status: Some(status), ..Self::default() }
    }

    pub fn is_done(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.state.as_deref() == Some("DONE"))
    }

    /// `DONE` alone is not success.
    pub fn error(&self) -> Option<&ErrorProto> {
        self.status.as_ref()?.error_result.as_ref()
    }

    /// A text of the statistics, by JSON pointer.
    pub fn text(&self, path: &str) -> Option<&str> {
        self.statistics.pointer(path)?.as_str()
    }

    /// A number of the statistics, by JSON pointer.
    pub fn count(&self, path: &str) -> Option<u64> {
        Count::deserialize(self.statistics.pointer(path)?).ok()?.0
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobList {
    pub jobs: Option<Vec<Job>>,
    pub next_page_token: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Table {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub schema: Option<Schema>,
    pub num_rows: Count,
    pub last_modified_time: Count,
    pub streaming_buffer: Option<StreamingBuffer>,
    pub time_partitioning: Option<Partitioning>,
    pub range_partitioning: Option<Partitioning>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StreamingBuffer {
    pub estimated_rows: Count,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Partitioning {
    pub field: Option<String>,
    #[serde(rename = "type")]
    pub unit: Option<String>,
    pub range: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Schema {
    pub fields: Option<Vec<Field>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub mode: Option<String>,
    pub fields: Option<Vec<Field>>,
    pub range_element_type: Option<Box<Field>>,
}

/// A page of a query's result or of a table's rows.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Page {
    pub schema: Option<Schema>,
    pub rows: Option<Vec<Value>>,
    pub total_rows: Count,
    pub page_token: Option<String>,
    pub job_complete: Option<bool>,
}
