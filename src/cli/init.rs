//! `dagdeck init`.

use std::io::Write;
use std::path::PathBuf;

use super::{Common, Error, Exit, Outcome};
use crate::config;
use crate::migrate::{files, init};

/// Write a dagdeck.yaml, proposed from the folder's Dataform or dbt project
#[derive(clap::Args)]
pub struct Args {
    /// The folder, which is created if need be [default: this one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Write a small shop that runs with no cloud account
    #[arg(long)]
    sample: bool,
    /// Overwrite files that are there
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, common: &Common) -> Outcome {
    let root = files::absolute(&common.dir().join(args.folder.unwrap_or_default()));
    if let Some(file) = config::config_in(&root).filter(|_| !args.force) {
        return Err(Error::usage(format!("{} already exists; add --force to overwrite it", config::shown(&file))));
    }
    let started = match args.sample {
        true => init::sample(&root),
        false => init::propose(&root, &common.vars()).map_err(Error::usage)?,
    };
    files::write_all(&started.files, args.force).map_err(Error::usage)?;
    let (mut stdout, mut stderr) = (std::io::stdout().lock(), std::io::stderr().lock());
    started.notes.iter().try_for_each(|note| writeln!(stderr, "note: {note}"))?;
    let elsewhere = config::shown(&root);
    let option = if elsewhere.is_empty() { elsewhere } else { format!(" -C {}", shell_words::quote(&elsewhere)) };
    match args.sample {
        true => writeln!(stdout, "wrote the sample project; run it with: dagdeck{option} run")?,
        false => {
            let file = config::shown(&started.files[0].0);
            writeln!(stdout, "wrote {file}; see what it would run with: dagdeck{option} plan")?;
        }
    }
    Ok(Exit::OK)
}
