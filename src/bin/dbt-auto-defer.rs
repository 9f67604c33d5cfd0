//! The `dbt-auto-defer` binary.

fn main() {}
