//! `dagdeck query`.

use std::io::{BufWriter, Write};
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Map, Value};

use super::{Common, Error, Exit, Outcome};
use crate::config;
use crate::dataform::materialise::rows;
use crate::engine::Engine;
use crate::model::Job;
use crate::process::Signals;
use crate::warehouse::{Fault, Request, Response, Script, Watcher};

/// How many rows a table shows unless told.
const SHOWN_ROWS: usize = 1000;

/// Run BigQuery SQL on the environment's warehouse
#[derive(clap::Args)]
pub struct Args {
    /// A statement or a script, or `-` to read it from standard input. Each variable is a parameter, such as @session_date
    #[arg(allow_hyphen_values = true)]
    sql: String,
    /// Print at most N rows [default: 1000, and all with --json]
    #[arg(long, value_name = "N")]
    max_rows: Option<usize>,
}

/// Says on standard error why the query is held up.
struct Notices;

#[async_trait]
impl Watcher for Notices {
    fn interrupted_jobs(&self) -> Vec<Job> {
        Vec::new()
    }

    async fn job(&self, _: Job) -> Result<(), String> {
        Ok(())
    }

    fn waiting(&self, reason: Option<String>) {
        let _ = reason.map(|reason| writeln!(std::io::stderr(), "{reason}"));
    }
}

pub async fn run(args: Args, common: &Common) -> Outcome {
    let sql = match args.sql.as_str() {
        "-" => std::io::read_to_string(std::io::stdin())
            .map_err(|error| Error::usage(format!("cannot read the SQL: {error}")))?,
        _ => args.sql,
    };
    if sql.trim().is_empty() {
        return Err(Error::usage("there is no SQL to run"));
    }
    let engine = Engine::new(config::load_without_vars(&common.dir())?, common.env.as_deref())?;
    let services = &engine.services;
    let options = engine.options(&common.request(&services.project)?);
    services.warehouses.claim_suffix(options.schema_suffix.as_deref());
    if Script::read(&sql).writes() {
        common.allow_write(&engine)?;
        if services.warehouses.is_embedded() {
            let cannot = |error| Error::failed(format!("cannot create {}: {error}", services.state.path().display()));
            services.state.create().map_err(cannot)?;
        }
    }
    let request = Request {
        sql,
        parameters: services.project.variables(&options, None, None).0,
        max_rows: args.max_rows.or((!common.json).then_some(SHOWN_ROWS)),
        watcher: Some(Arc::new(Notices)),
        ..Request::default()
    };
    let (cancel, mut signals) = (request.cancel.clone(), Signals::new()?);
    let mut running = services.warehouses.own.execute(request);
    let response = tokio::select! {
        response = &mut running => response.map_err(|error| Error::failed(services.secrets.mask(&error.message)))?,
        signal = signals.next() => {
            cancel.cancel();
            tokio::select! {
                ended = running => {
                    if let Some(error) = ended.err().filter(|error| error.fault == Fault::PartlyCommitted) {
                        writeln!(std::io::stderr(), "{}", services.secrets.mask(&error.message))?;
                    }
                }
                _ = signals.next() => {}
            }
            return Ok(Exit::signal(signal));
        }
    };
    if response.sampled {
        writeln!(std::io::stderr(), "this result is from sampled data")?;
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    if common.json { write_json(&mut out, response) } else { write_table(&mut out, &response) }?;
    out.flush()?;
    Ok(Exit::OK)
}

/// One row a line.
fn write_json(out: &mut impl Write, response: Response) -> std::io::Result<()> {
    write!(out, "[")?;
    for (at, row) in response.rows.rows.into_iter().enumerate() {
        let object: Map<_, _> = response.rows.columns.iter().map(|column| column.name.clone()).zip(row).collect();
        write!(out, "{}{}", if at == 0 { "" } else { ",\n " }, Value::Object(object))?;
    }
    writeln!(out, "]")
}

fn write_table(out: &mut impl Write, response: &Response) -> std::io::Result<()> {
    if let Some(count) = response.affected_rows {
        return writeln!(out, "{} changed", rows(count));
    }
    if response.rows.columns.is_empty() {
        return writeln!(out, "done");
    }
    response.rows.evidence(String::new()).lines().iter().try_for_each(|line| writeln!(out, "{line}"))?;
    match response.rows.rows.len() as u64 {
        shown if shown < response.total_rows => {
            writeln!(out, "(the first {shown} of {}; --max-rows shows more)", rows(response.total_rows))
        }
        shown => writeln!(out, "({})", rows(shown)),
    }
}
