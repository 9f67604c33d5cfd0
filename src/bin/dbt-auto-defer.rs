//! The `dbt-auto-defer` binary.
//!
//! It stands before every dbt call, so it compiles the modules that it needs and leaves the library alone: linking the
//! library brings in DuckDB, whose static constructors run at each start whether or not anything calls it.

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

#[allow(unused, reason = "dagdeck uses the rest")]
#[path = ".."]
mod shared {
    pub mod config;
    pub mod dbt;
    pub mod git;
    pub mod model;
    pub mod naming;
    pub mod process;
}

use shared::dbt::wrapper::{self, Args, FetchArgs, Options};
use shared::{config, dbt, git, model, naming, process};

/// Run dbt, deferring to a production manifest that is kept on a git branch.
#[derive(Parser)]
#[command(name = "dbt-auto-defer", args_override_self = true)]
// The version line of the tool that this one replaces has a comma.
#[command(display_name = "dbt-auto-defer,", version = concat!("version ", env!("CARGO_PKG_VERSION")))]
struct AutoDefer {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Dbt(Args),
    FetchFiles(FetchArgs),
}

fn main() -> ExitCode {
    let AutoDefer { options, command } = wrapper::parse();
    let outcome = match command {
        Command::Dbt(args) => options.run_dbt(dbt::Arguments::parse(args.words)).map(drop),
        Command::FetchFiles(_) => options.print_folder(),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    // A remote's message or a file's name must not steer the terminal.
    let message = error.to_string().replace(|letter: char| letter.is_control() && letter != '\n', " ");
    let _ = writeln!(std::io::stderr(), "error: {message}");
    ExitCode::from(2)
}
