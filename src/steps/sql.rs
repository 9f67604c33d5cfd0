//! The `sql` step.

use super::{Attempt, Context, Failure, Report};
use crate::config::SqlSource;
use crate::dataform::materialise::rows;
use crate::model::Details;
use crate::warehouse::Request;

/// How many rows of the result go to the log.
const SHOWN_ROWS: usize = 10;

pub async fn run(context: &Context, source: &SqlSource, attempt: &Attempt) -> Result<(), Failure> {
    let request = Request { max_rows: Some(SHOWN_ROWS), ..request(context, source, attempt.request(String::new()))? };
    let response = context.services.warehouses.own.execute(request).await;
    let response = response.inspect_err(|error| attempt.log.line(&error.message))?;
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
    /// Writes rows to the log as a table.
    pub(super) fn show(&self, evidence: &crate::model::Evidence) {
        self.log.line(&format!("{}:\n{}", evidence.title, evidence.lines().join("\n")));
    }
}
