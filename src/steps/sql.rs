//! The `sql` step.

use std::path::Path;

use super::{Attempt, Context, Failure, Report};
use crate::config::SqlSource;
use crate::dataform::materialise::{Position, rows};
use crate::model::Details;
use crate::warehouse::{Fault, Request};

/// How many rows of the result go to the log.
const SHOWN_ROWS: usize = 10;

pub async fn run(context: &Context, source: &SqlSource, attempt: &Attempt) -> Result<(), Failure> {
    let request = Request { max_rows: Some(SHOWN_ROWS), ..request(context, source, attempt.request(String::new()))? };
    let sql = request.sql.clone();
    let response = context.services.warehouses.own.execute(request).await.map_err(|mut error| {
        if let (SqlSource::File(path), Fault::Query | Fault::PartlyCommitted) = (source, error.fault) {
            let file = path.strip_prefix(&context.services.project.root).unwrap_or(path);
            error.message = attempt.point_at(&error.message, &sql, file, &sql);
        }
        attempt.log.line(&error.message);
        error
    })?;
    let sample = if response.sampled { ", from sampled data" } else { "" };
    let mut details = Details { sampled: response.sampled, ..Details::default() };
    if response.rows.columns.is_empty() || response.affected_rows.is_some() {
        let done = response.affected_rows.map_or("done".to_owned(), |count| format!("{} changed", rows(count)));
        attempt.log.line(&format!("{done}{sample}"));
    } else {
        let shown = response.rows.rows.len() as u64;
        let part = if shown < response.total_rows { format!("the first {shown} of ") } else { String::new() };
        let evidence = response.rows.evidence(format!("{part}{}{sample}", rows(response.total_rows)));
        attempt.show(&evidence);
        details.evidence = Some(evidence);
    }
    if details != Details::default() {
        attempt.report(Report::Details(details));
    }
    Ok(())
}

/// The bytes that the step would be billed for.
pub async fn estimate(context: &Context, source: &SqlSource) -> Result<u64, Failure> {
    Ok(context.services.warehouses.own.estimate(request(context, source, Request::default())?).await?)
}

fn request(context: &Context, source: &SqlSource, template: Request) -> Result<Request, Failure> {
    let text = match source {
        SqlSource::Text(text) => text.clone(),
        SqlSource::File(path) => {
            let text = crate::config::yaml::read(path);
            let text = text.map_err(|error| Failure::new(format!("cannot read {}: {error}", path.display())))?;
            text.replace("\r\n", "\n")
        }
    };
    let sql = context.variables.fill_identifiers(&text)?;
    Ok(Request { sql, parameters: context.variables.0.clone(), ..template })
}

impl Attempt {
    /// Logs the part of `sql` that a warehouse's error points at, and gives the error with its place in `file`.
    pub(super) fn point_at(&self, error: &str, sql: &str, file: &Path, source: &str) -> String {
        let (position, file) = (Position::find(error, sql), file.display().to_string());
        let position = position.inspect(|position| self.log.line(&position.excerpt()));
        position.and_then(|position| position.traced(&file, source)).unwrap_or_else(|| format!("{file}: {error}"))
    }

    /// Writes rows to the log as a table.
    pub(super) fn show(&self, evidence: &crate::model::Evidence) {
        self.log.line(&format!("{}:\n{}", evidence.title, evidence.lines().join("\n")));
    }
}
