//! `dagdeck runs`.

use std::io::{self, Write};

use super::{Common, Exit, Outcome};
use crate::report::history;

/// List the latest runs, newest first: of every environment, or with -e of one
#[derive(clap::Args)]
pub struct Args {
    /// How many to list
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    limit: u32,
}

pub fn run(args: Args, common: &Common) -> Outcome {
    let project = crate::config::load_without_vars(&common.dir())?;
    if common.env.is_some() {
        project.environment(common.env.as_deref()).map_err(super::Error::usage)?;
    }
    let journal = crate::journal::Journal::open_existing(&crate::journal::StateDir::of(&project.root))?;
    let runs = journal.map(|journal| journal.runs(common.env.as_deref(), args.limit)).transpose()?.unwrap_or_default();
    let text = match (common.json, runs.is_empty()) {
        (true, _) => history::json(&runs).to_string(),
        (false, true) => "no runs yet".to_owned(),
        (false, false) => history::table(&runs, &project.timezone).join("\n"),
    };
    writeln!(io::stdout(), "{text}")?;
    Ok(Exit::OK)
}
