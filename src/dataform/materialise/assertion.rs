//! Running an assertion: a view that must have no rows.

use super::{BuildError, Builder, Result, SHOWN_ROWS, rows, script};
use crate::dataform::Assertion;
use crate::model::Vars;

impl Builder<'_> {
    pub async fn assertion(&self, assertion: &Assertion) -> Result<()> {
        let name = assertion.header.target.table_name();
        let (view, query) = (name.quoted(), script::unterminated(&assertion.query));
        // Counting reads only the columns that the conditions need; whole rows are billed only after a failure.
        let sql = format!("CREATE OR REPLACE VIEW {view} AS {query}\n;\nSELECT COUNT(*) AS failing FROM {view}");
        let counted = self.execute(&sql, 1).await.map_err(BuildError::repeatable)?;
        let Some(count) = counted.rows.rows.first().and_then(|row| row.first()?.as_u64()) else {
            return Err(BuildError::new(format!("the warehouse gave no count of the rows of {name}")));
        };
        let sample = if self.sampled() { " in sampled data" } else { "" };
        if count == 0 {
            self.log.line(&format!("passed{sample}: {name} has no rows"));
            return self.annotate(&assertion.header, &Vars::new()).await;
        }
        let mut error = BuildError::new(format!("the assertion found {}{sample}: see {name}", rows(count)));
        match self.execute(&format!("SELECT * FROM {view} LIMIT {SHOWN_ROWS}"), SHOWN_ROWS).await {
            Ok(failing) => {
                let shown = failing.rows.rows.len() as u64;
                let part = if shown < count { format!("the first {shown} of ") } else { String::new() };
                let title = format!("{part}{} that failed{sample}", rows(count));
                error.evidence = Some(Box::new(failing.rows.evidence(title)));
            }
            Err(cause) => self.log.line(&format!("cannot read the rows that failed: {cause}")),
        }
        Err(error)
    }
}
