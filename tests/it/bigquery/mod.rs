//! Tests of bigquery.
