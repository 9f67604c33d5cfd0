//! The body of a query job.

use std::collections::{BTreeMap, HashMap};

use gcp_bigquery_client::model::job_configuration::JobConfiguration;
use gcp_bigquery_client::model::job_configuration_query::JobConfigurationQuery;
use gcp_bigquery_client::model::job_reference::JobReference;
use gcp_bigquery_client::model::query_parameter::QueryParameter;
use gcp_bigquery_client::model::query_parameter_type::QueryParameterType;
use gcp_bigquery_client::model::{job::Job, query_parameter_value::QueryParameterValue};
use jiff::Timestamp;

use crate::config::BigQueryConfig;
use crate::warehouse::Request;

const MAX_LABELS: usize = 64;
const MAX_LABEL_BYTES: usize = 63;

/// With no `id` it is a dry run.
pub fn job(config: &BigQueryConfig, request: &Request, id: Option<&str>) -> Job {
    let parameters: Vec<_> = request.used_parameters().map(|(name, value)| parameter(name, value)).collect();
    let query = JobConfigurationQuery {
        query: request.sql.clone(),
        use_legacy_sql: Some(false),
        maximum_bytes_billed: config.max_bytes_billed.map(|bytes| bytes.to_string()),
        parameter_mode: (!parameters.is_empty()).then(|| "NAMED".to_owned()),
        query_parameters: (!parameters.is_empty()).then_some(parameters),
        ..Default::default()
    };
    // BigQuery keeps the deadline even if this process dies.
    let timeout = request.deadline.map(|deadline| deadline.duration_since(Timestamp::now()).as_millis().max(1));
    Job {
        job_reference: Some(JobReference {
            project_id: Some(config.project.clone()),
            job_id: id.map(str::to_owned),
            location: config.location.clone(),
        }),
        configuration: Some(JobConfiguration {
            query: Some(query),
            dry_run: id.is_none().then_some(true),
            job_timeout_ms: timeout.map(|millis| millis.to_string()),
            labels: Some(labels(&request.labels)).filter(|labels| !labels.is_empty()),
            ..Default::default()
        }),
        ..Default::default()
    }
}

fn parameter(name: &str, value: &str) -> QueryParameter {
    QueryParameter {
        name: Some(name.to_owned()),
        parameter_type: Some(QueryParameterType { r#type: "STRING".to_owned(), ..Default::default() }),
        parameter_value: Some(QueryParameterValue { value: Some(value.to_owned()), ..Default::default() }),
    }
}

/// BigQuery refuses the whole job over one label that it does not like, so each is made to fit.
fn labels(labels: &BTreeMap<String, String>) -> HashMap<String, String> {
    let fit = |text: &str| {
        let allowed = |c: char| if c.is_lowercase() || c.is_ascii_digit() || c == '-' { c } else { '_' };
        let mut text: String = text.to_lowercase().chars().map(allowed).collect();
        text.truncate(text.floor_char_boundary(MAX_LABEL_BYTES));
        text
    };
    labels.iter().take(MAX_LABELS).map(|(key, value)| (fit(key), fit(value))).collect()
}
