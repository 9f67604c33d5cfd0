//! `dagdeck plan`.

use std::io::{self, Write};

use super::{Common, Exit, Outcome, selection};
use crate::report::plan;

/// Show what `run` would build, defer and announce, changing nothing
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: selection::Args,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Estimate the bytes billed, by dry run
    #[arg(long)]
    cost: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Mermaid,
    Dot,
}

pub async fn run(args: Args, common: &Common) -> Outcome {
    let engine = common.engine()?;
    let mut planned = engine.plan(&args.selection.request(common, engine.project())?).await?;
    if planned.selection.is_empty() {
        planned.notes.push("nothing has changed, so nothing would run".to_owned());
    }
    let forecast = engine.forecast(&planned, args.cost).await?;
    let environment = &engine.services.environment;
    let text = match args.format {
        _ if common.json => format!("{}\n", plan::json(&forecast, environment)),
        Format::Text => plan::text(&forecast, environment),
        Format::Mermaid => plan::mermaid(&forecast),
        Format::Dot => plan::dot(&forecast),
    };
    io::stdout().write_all(text.as_bytes())?;
    match forecast.faults.iter().min() {
        Some((step, fault)) => Err(super::Error::failed(format!("{step} would fail: {fault}"))),
        None => Ok(Exit::OK),
    }
}
