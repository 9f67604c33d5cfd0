//! Tests of dbt.
