//! The BigQuery warehouse.
