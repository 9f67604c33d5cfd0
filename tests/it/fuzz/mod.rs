//! A seeded mutation fuzzer for the parsers that dagdeck has written itself.
//!
//! Each test tries a few inputs. `FUZZ_SECONDS` gives it that much processor time, and `FUZZ_SEED` picks other inputs.
//! `scripts/fuzz` makes a long run, guided by coverage.
//!
//! A test starts itself again as a worker process, so that a stack overflow or a hang is reported with its input too.

mod coverage;
mod findings;
mod mutate;
mod targets;
mod worker;

use std::path::Path;

use targets::Target;

use crate::sandbox::{Output, Sandbox};

/// Set in a worker: the file in which it keeps the input that it is trying.
const CURRENT_INPUT: &str = "FUZZ_CURRENT_INPUT";

/// A worker of the running test, in a copy of the target's folder. The error shows the input that ended it.
fn supervise(target: &Target) -> Result<String, String> {
    let sandbox = target.folder.map_or_else(Sandbox::empty, Sandbox::copy_of);
    let current = sandbox.path("current-input");
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = sandbox.program(std::env::current_exe().unwrap());
    command.args([&test, "--exact", "--nocapture"]).env(CURRENT_INPUT, &current);
    // The worker's own watch decides what a hang is, whatever the machine's load.
    let output = Output::of(command.env("DAGDECK_COMPILE_TIMEOUT", "24h"));
    match output.stdout.lines().find_map(|line| line.split_once(worker::SUMMARY)) {
        Some((_, summary)) if output.code == Some(0) => Ok(summary.to_owned()),
        _ => Err(format!("{}\nthe input was {:?}", output.stderr.trim(), worker::recorded(&current))),
    }
}

/// `None` in the worker.
fn fuzz(target: &Target) -> Option<Result<String, String>> {
    match std::env::var_os(CURRENT_INPUT) {
        Some(current) => worker::run(target, Path::new(&current)),
        None => return Some(supervise(target)),
    }
    None
}

macro_rules! survive {
    ($($name:ident: $target:ident),* $(,)?) => {
        mod parser {$(
            #[test]
            fn $name() {
                match super::fuzz(&super::targets::$target) {
                    Some(Ok(summary)) => println!("{}: {summary}", stringify!($name)),
                    Some(Err(finding)) => panic!("{finding}"),
                    None => {}
                }
            }
        )*}
    };
}

survive! {
    sqlx: SQLX,
    compiled_actions: COMPILED_ACTIONS,
    selectors: SELECTORS,
    table_names: TABLE_NAMES,
    templates: TEMPLATES,
    dbt_arguments: DBT_ARGUMENTS,
    dbt_writes: DBT_WRITES,
    cloud_build_files: CLOUD_BUILD,
    digdag_files: DIGDAG,
    configs: CONFIG,
    sql_scripts: SQL_SCRIPTS,
}

/// Asserts that the fuzzer finds a fault planted behind an input that is not among the seeds.
fn finds(check: fn(&str) -> String, report: &str) {
    let target = Target { seeds: &["a b"], words: &["boom"], folder: None, quick: 10_000, check };
    if let Some(outcome) = fuzz(&target) {
        let finding = outcome.unwrap_err();
        let (cause, input) = finding.rsplit_once("the input was").unwrap();
        assert!(cause.contains(report) && input.contains("boom"), "{finding}");
    }
}

#[test]
fn a_panic_on_any_thread_is_reported_with_its_input() {
    let check = |input: &str| {
        let is_boom = input.contains("boom");
        format!("{:?}", std::thread::spawn(move || assert!(!is_boom, "planted")).join().is_ok())
    };
    finds(check, "planted");
}

#[test]
fn a_hang_is_reported_with_its_input() {
    let check = |input: &str| {
        if input.contains("boom") {
            worker::lose_patience();
            loop {
                std::hint::spin_loop();
            }
        }
        String::new()
    };
    finds(check, "hang");
}
