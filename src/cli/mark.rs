//! `dagdeck mark`.

use std::io::{self, Write};

use super::{Common, Exit, Outcome};
use crate::model::RunId;
use crate::report;

/// Record a node as succeeded because it was mended by hand, so that `retry` goes past it
#[derive(clap::Args)]
pub struct Args {
    /// The node's id, or its name where that is unique
    node: String,
    /// Why, for the journal
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    reason: String,
    /// The run to mark it in [default: the last that has it]
    #[arg(long, value_name = "N")]
    run: Option<RunId>,
}

pub async fn run(args: Args, common: &Common) -> Outcome {
    let engine = common.engine_of_run(args.run)?;
    common.allow_write(&engine)?;
    let marked = engine.mark(&args.node, &args.reason, args.run).await?;
    report::observer(&engine, common.json).events(&marked.records, &marked.state);
    if !common.json {
        let next = match marked.records.is_empty() {
            true => "the run goes on from there".to_owned(),
            false => format!("to go on from there: {}", report::summary::retry_command(&engine.services, marked.run)),
        };
        writeln!(io::stdout(), "marked in run {}; {next}", marked.run)?;
    }
    Ok(Exit::OK)
}
