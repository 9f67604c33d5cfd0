//! `dagdeck schema`.

use std::io::Write;

use super::{Common, Exit, Outcome};
use crate::config;

/// Print the JSON Schema of dagdeck.yaml
#[derive(clap::Args)]
#[command(after_help = format!(
    "For an editor, save it beside the config and start the config with the second line:\n  \
     dagdeck schema > {}\n  {}",
    config::SCHEMA_FILE,
    config::editor_line(),
))]
pub struct Args {}

pub fn run(_args: Args, _common: &Common) -> Outcome {
    writeln!(std::io::stdout().lock(), "{:#}", config::schema())?;
    Ok(Exit::OK)
}
