//! The command line: one file for each command.

mod backfill;
mod check;
mod common;
mod compile;
mod completions;
mod consent;
mod dbt;
mod doctor;
mod error;
mod export;
mod import;
mod init;
mod listen;
mod logs;
mod man;
mod mark;
mod plan;
mod query;
mod retry;
mod run;
mod runs;
mod schema;
mod selection;
mod wait;
mod watch;

use std::io::Write;
use std::panic::AssertUnwindSafe;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

pub use common::Common;
pub use error::{Error, Exit, Outcome};

/// Run, watch and steer BigQuery, Dataform and dbt pipelines. With no command, opens the TUI.
#[derive(Parser)]
#[command(name = "dagdeck", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Retry(retry::Args),
    Mark(mark::Args),
    Plan(plan::Args),
    Check(check::Args),
    Compile(compile::Args),
    Query(query::Args),
    Wait(wait::Args),
    Runs(runs::Args),
    Logs(logs::Args),
    Listen(listen::Args),
    Backfill(backfill::Args),
    Dbt(dbt::Args),
    FetchFiles(dbt::FetchArgs),
    Import(import::Args),
    Export(export::Args),
    Init(init::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
    Man(man::Args),
    Schema(schema::Args),
}

pub fn main() -> ExitCode {
    let Cli { command, mut common } = crate::dbt::wrapper::parse();
    common.gather_vars(Cli::command);
    report_panics();
    let outcome = std::panic::catch_unwind(AssertUnwindSafe(|| dispatch(command, &common))).unwrap_or(Ok(Exit::FAILED));
    let exit = outcome.unwrap_or_else(|error| {
        if !error.message.is_empty() {
            let _ = writeln!(std::io::stderr(), "error: {}", crate::journal::logs::plain(error.message.as_bytes()));
        }
        error.exit
    });
    ExitCode::from(exit.0)
}

/// A fault in dagdeck itself says that it is one. The report is built only when it is needed.
fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let advice = "This is a fault in dagdeck. What was committed is kept, and `dagdeck retry` goes on from there.";
        let mut hooks = color_eyre::config::HookBuilder::default().panic_section(advice);
        if !std::io::IsTerminal::is_terminal(&std::io::stderr()) {
            hooks = hooks.theme(color_eyre::config::Theme::new());
        }
        let _ = writeln!(std::io::stderr(), "{}", hooks.into_hooks().0.panic_report(panic));
    }));
}

fn dispatch(command: Option<Command>, common: &Common) -> Outcome {
    let Some(command) = command else { return block_on(watch::open(common)) };
    match command {
        Command::Run(args) => block_on(run::run(args, common)),
        Command::Retry(args) => block_on(retry::run(args, common)),
        Command::Mark(args) => block_on(mark::run(args, common)),
        Command::Plan(args) => block_on(plan::run(args, common)),
        Command::Runs(args) => runs::run(args, common),
        Command::Check(args) => block_on(check::run(args, common)),
        Command::Compile(args) => compile::run(args, common),
        Command::Query(args) => block_on(query::run(args, common)),
        Command::Wait(args) => block_on(wait::run(args, common)),
        Command::Logs(args) => logs::run(args, common),
        Command::Listen(args) => block_on(listen::run(args, common)),
        Command::Backfill(args) => block_on(backfill::run(args, common)),
        Command::Dbt(args) => dbt::run(args, common),
        Command::FetchFiles(args) => dbt::fetch(args, common),
        Command::Import(args) => import::run(args, common),
        Command::Export(args) => export::run(args, common),
        Command::Init(args) => init::run(args, common),
        Command::Doctor(args) => block_on(doctor::run(args, common)),
        Command::Completions(args) => completions::run(args, common),
        Command::Man(args) => man::run(args, common),
        Command::Schema(args) => schema::run(args, common),
    }
}

/// Only the commands that need a runtime pay for starting one.
fn block_on(command: impl Future<Output = Outcome>) -> Outcome {
    crate::process::allow_many_files();
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let outcome = runtime.block_on(command);
    runtime.shutdown_background();
    outcome
}
