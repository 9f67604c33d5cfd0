//! `dagdeck import`.

use std::io::Write;
use std::path::PathBuf;

use super::{Common, Error, Exit, Outcome};
use crate::migrate::{self, Settings, files};

/// Print a dagdeck.yaml made from another tool's files
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    tool: Tool,
}

#[derive(clap::Subcommand)]
enum Tool {
    /// From Cloud Build files, and the trigger files that order them
    Cloudbuild(Inputs),
    /// From Digdag workflows
    Digdag(Inputs),
}

#[derive(clap::Args)]
struct Inputs {
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Write the config to FILE
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Overwrite that file
    #[arg(long, requires = "output")]
    force: bool,
    /// Let each area follow the one listed before it
    #[arg(long)]
    chain: bool,
    /// The Google Cloud project of the prod environment [default: what the files say]
    #[arg(long, value_name = "ID")]
    project: Option<String>,
    /// Its BigQuery location [default: what the files say]
    #[arg(long)]
    location: Option<String>,
}

pub fn run(args: Args, common: &Common) -> Outcome {
    let (Tool::Cloudbuild(inputs) | Tool::Digdag(inputs)) = &args.tool;
    let here = files::absolute(&common.dir());
    let output = inputs.output.as_ref().map(|file| here.join(file));
    let settings = Settings {
        root: output.as_ref().and_then(|file| file.parent()).map_or_else(|| here.clone(), files::absolute),
        chain: inputs.chain,
        project: inputs.project.clone(),
        location: inputs.location.clone(),
        vars: common.vars(),
    };
    let paths: Vec<_> = inputs.files.iter().map(|file| here.join(file)).collect();
    let imported = match args.tool {
        Tool::Cloudbuild(_) => migrate::cloudbuild::import(&paths, &settings),
        Tool::Digdag(_) => migrate::digdag::import(&paths, &settings),
    };
    let imported = imported.map_err(Error::usage)?;
    match output {
        Some(file) => files::write_all(&[(file, &imported.yaml)], inputs.force).map_err(Error::usage)?,
        None => std::io::stdout().lock().write_all(imported.yaml.as_bytes())?,
    }
    let mut stderr = std::io::stderr().lock();
    imported.notes.iter().try_for_each(|note| writeln!(stderr, "note: {note}"))?;
    Ok(Exit::OK)
}
