//! `dagdeck.yaml`, schedules, session time and variables.

mod commands;
mod discovery;
mod faults;
mod limits;
pub mod manual;
mod reading;
mod sessions;
mod variables;

use dagdeck::config::{self, Project};
use dagdeck::model::Vars;

use crate::sandbox::Sandbox;

fn load(sandbox: &Sandbox) -> Result<Project, String> {
    config::load(&sandbox.root(), &Vars::new()).map_err(|error| error.to_string())
}

#[track_caller]
fn project(yaml: &str) -> Project {
    load(&Sandbox::with_config(yaml)).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn refusal(yaml: &str) -> String {
    load(&Sandbox::with_config(yaml)).map(drop).expect_err(yaml)
}

/// Asserts that the config has one fault, on the line marked `# <-`, whose cause holds `cause`.
#[track_caller]
fn refuses(yaml: &str, cause: &str) {
    let error = refusal(yaml);
    let line = yaml.lines().position(|line| line.ends_with("# <-")).map_or(1, |index| index + 1);
    let faults: Vec<_> = error.lines().filter(|line| line.contains("dagdeck.yaml:")).collect();
    let right = |fault: &str| fault.contains(&format!("dagdeck.yaml:{line}:")) && fault.contains(cause);
    assert!(
        matches!(faults[..], [fault] if right(fault)),
        "wanted `{cause}` on line {line} of\n{yaml}\nbut got\n{error}"
    );
}

/// A config whose one area has these steps, from line 4 on.
fn with_steps(steps: &[&str]) -> String {
    format!("areas:\n  a:\n    steps:\n{}", steps.iter().map(|step| format!("      - {step}\n")).collect::<String>())
}

pub fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
