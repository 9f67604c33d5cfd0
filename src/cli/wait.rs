//! `dagdeck wait`.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use jiff::{Span, Timestamp};

use super::{Common, Error, Exit, Outcome};
use crate::config::{self, BigQueryConfig, Project};
use crate::engine::Engine;
use crate::model::duration;
use crate::process::Signals;
use crate::steps::wait::{self, Condition, Watch};
use crate::warehouse::Warehouses;

/// Wait until a table or a partition is there, then print what was found as JSON
#[derive(clap::Args)]
pub struct Args {
    /// [project.]dataset.table[$partition], with any ${variable}. Outside a project, name the project too
    table: String,
    /// Need a change at or after the session time plus this ISO 8601 duration, such as PT1H or -PT1H
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true, value_parser = signed)]
    updated_after: Option<Span>,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "12h", value_parser = duration::parse)]
    timeout: Duration,
    /// Look at this fixed interval [default: 2s on BigQuery, 1s on the embedded warehouse]
    #[arg(long, value_name = "DURATION", value_parser = interval)]
    poll: Option<Duration>,
    /// A Google credentials file [default: the environment's, else Application Default Credentials]
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
}

fn signed(text: &str) -> Result<Span, String> {
    text.parse().map_err(|_| "write it like PT1H or -PT1H".to_owned())
}

fn interval(text: &str) -> Result<Duration, String> {
    Some(duration::parse(text)?).filter(|interval| !interval.is_zero()).ok_or_else(|| "it cannot be zero".to_owned())
}

pub async fn run(args: Args, common: &Common) -> Outcome {
    let (project, in_project) = match config::load_without_vars(&common.dir()) {
        Err(error) if error.is_no_project() => (Project::empty(&common.dir()), false),
        loaded => (loaded?, true),
    };
    let engine = Engine::new(project, common.env.as_deref())?;
    let services = &engine.services;
    let options = engine.options(&common.request(&services.project)?);
    let target = services.project.variables(&options, None, None).fill(&args.table).map_err(Error::usage)?;
    let condition = Condition::new(&target, &options.session_time, args.updated_after).map_err(Error::usage)?;

    let mut environment = services.environment.clone();
    if !in_project {
        let Some(project) = condition.target.table.project.clone() else {
            let table = &condition.target;
            return Err(Error::usage(format!(
                "there is no dagdeck project here, so name the table in full: PROJECT.{table}"
            )));
        };
        environment.bigquery = Some(BigQueryConfig { project, ..BigQueryConfig::default() });
    }
    let warehouses = Warehouses::new(&services.project, &environment, &services.state.warehouses());
    let watch = Watch {
        condition,
        credentials: args.credentials.map(|file| common.dir().join(file)),
        interval: args.poll,
        deadline: duration::after(Timestamp::now(), args.timeout),
    };
    let waited = services.waits.wait(&warehouses, &watch, |status| {
        let _ = writeln!(std::io::stderr(), "{}", services.secrets.mask(&wait::reason(status)));
    });
    let mut signals = Signals::new()?;
    let object = tokio::select! {
        object = waited => object.map_err(|error| Error::failed(services.secrets.mask(&error.to_string())))?,
        signal = signals.next() => return Ok(Exit::signal(signal)),
    };
    writeln!(std::io::stdout().lock(), "{object}")?;
    Ok(Exit::OK)
}
