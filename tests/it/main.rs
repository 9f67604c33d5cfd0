//! All tests, in one binary because each test binary links DuckDB.
//!
//! Tests that need other tools or emulators are `#[ignore]`d and live in modules named `interop`; `.ci/run` runs them.

mod background;
mod sandbox;

mod bigquery;
mod config;
mod dataform_compile;
mod dataform_run;
mod dbt;
mod embedded;
mod engine;
mod faults;
mod fuzz;
mod layout;
mod listener;
mod manual;
mod migrate;
mod process;
mod scheduler;
mod tui;
