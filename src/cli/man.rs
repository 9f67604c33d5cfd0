//! `dagdeck man`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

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
        Some(dir) => {
            all_pages(&dir).map_err(|error| Error::failed(format!("cannot write to {}: {error}", dir.display())))?;
        }
        None => main_page(&mut io::stdout().lock())?,
    }
    Ok(Exit::OK)
}

fn all_pages(dir: &Path) -> io::Result<()> {
    std::fs::create_dir_all(dir)?;
    clap_mangen::generate_to(Cli::command(), dir)?;
    main_page(&mut std::fs::File::create(dir.join("dagdeck.1"))?)
}

fn main_page(out: &mut dyn Write) -> io::Result<()> {
    clap_mangen::Man::new(Cli::command().disable_help_subcommand(true)).render(out)?;
    out.write_all(include_bytes!("man.roff"))
}
