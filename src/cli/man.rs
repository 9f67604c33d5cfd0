//! `dagdeck man`.

use std::path::PathBuf;

use clap::CommandFactory;

use super::{Cli, Common, Error, Exit, Outcome};

/// Print the man page
#[derive(clap::Args)]
pub struct Args {
    /// Write it, and a page for each command, to DIR
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn run(args: Args, common: &Common) -> Outcome {
    match args.output.map(|dir| common.dir().join(dir)) {
        Some(dir) => std::fs::create_dir_all(&dir)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &dir))
            .map_err(|error| Error::failed(format!("cannot write to {}: {error}", dir.display())))?,
        None => clap_mangen::Man::new(Cli::command()).render(&mut std::io::stdout().lock())?,
    }
    Ok(Exit::OK)
}
