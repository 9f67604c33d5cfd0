//! Times the release binary beside its peers, and prints the ratios as a Markdown table.
//!
//! `cargo bench` runs every job, and `cargo bench -- NAME…` the named ones. `docs/benchmarks.md` has the method.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/it/sandbox.rs"]
mod sandbox;

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/it/tui/pty.rs"]
mod pty;

mod measure;
mod report;
mod tools;

mod compile;
mod dbt;
mod history;
mod listen;
mod models;
mod processes;
mod tui;
mod waits;

use std::process::Command;

const JOBS: &[(&str, fn())] = &[
    ("processes", processes::run),
    ("models", models::run),
    ("history", history::run),
    ("listen", listen::run),
    ("dbt", dbt::run),
    ("tui", tui::run),
    ("waits", waits::run),
    ("compile", compile::run),
];

/// Names the one job of a process. A child's peak memory is never below its parent's, so no job may follow another.
const JOB: &str = "BENCH_JOB";

fn main() {
    if let Some((_, job)) = JOBS.iter().find(|(name, _)| std::env::var(JOB).is_ok_and(|own| own == *name)) {
        return job();
    }
    let names: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let known: Vec<&str> = JOBS.iter().map(|(name, _)| *name).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        eprintln!("there is no job `{name}`; there are: {}", known.join(", "));
        std::process::exit(2);
    }
    report::header();
    for (name, _) in JOBS.iter().filter(|(name, _)| names.is_empty() || names.iter().any(|wanted| wanted == name)) {
        let status = Command::new(std::env::current_exe().unwrap()).env(JOB, name).status().unwrap();
        assert!(status.success(), "the job `{name}` failed");
    }
}
