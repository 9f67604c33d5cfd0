//! dagdeck runs BigQuery, Dataform and dbt pipelines from the terminal.
//!
//! Each group of modules imports only from the groups above it; `docs/architecture.md` has the reasons.

pub mod model;

pub mod config;
pub mod git;
pub mod google;
pub mod naming;
pub mod private;
pub mod process;

pub mod scheduler;

pub mod bus;
pub mod journal;
pub mod warehouse;

pub mod dataform;
pub mod dbt;

pub mod steps;

pub mod engine;

pub mod listener;
pub mod migrate;
pub mod projection;
pub mod report;

pub mod cli;
pub mod tui;
