//! Driving dbt.
