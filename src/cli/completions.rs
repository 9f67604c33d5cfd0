//! `dagdeck completions`.

use std::io::Write;

use clap::CommandFactory;

use super::{Cli, Common, Exit, Outcome};

/// Print a completion script for a shell
#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args, _common: &Common) -> Outcome {
    // The generator panics when a write fails, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "dagdeck", &mut script);
    std::io::stdout().lock().write_all(&script)?;
    Ok(Exit::OK)
}
