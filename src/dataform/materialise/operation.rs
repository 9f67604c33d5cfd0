//! Running an operation.

use super::{BuildError, Builder, Result, rows, script};
use crate::dataform::Operation;
use crate::model::Vars;

fn parts(operation: &Operation) -> Vec<&String> {
    operation.queries.iter().filter(|part| !script::is_blank(part)).collect()
}

impl Operation {
    /// Whether a `ref` to it names a table or a view.
    pub fn makes_table(&self) -> bool {
        let name = self.header.target.to_string();
        self.has_output && !self.queries.iter().any(|part| script::creates_routine(part, &name))
    }
}

impl Builder<'_> {
    pub async fn operation(&self, operation: &Operation) -> Result<()> {
        let parts = parts(operation);
        if parts.is_empty() {
            self.log.line("there is no SQL to run");
            return Ok(());
        }
        for (done, part) in parts.iter().enumerate() {
            let response = self.execute(part, 0).await.map_err(|error| match done {
                0 => BuildError::from(error),
                _ => BuildError::from(error).after(&format!("{done} of {} parts took effect", parts.len())),
            })?;
            let which =
                if parts.len() > 1 { format!("part {} of {} of ", done + 1, parts.len()) } else { String::new() };
            let count = response.affected_rows.map(|count| format!(": {} changed", rows(count))).unwrap_or_default();
            self.log.line(&format!("ran {which}{}{count}", operation.header.target));
        }
        if operation.makes_table() { self.annotate(&operation.header, &Vars::new()).await } else { Ok(()) }
    }

    pub async fn estimate_operation(&self, operation: &Operation) -> Result<u64> {
        let mut bytes = 0_u64;
        for part in parts(operation) {
            bytes = bytes.saturating_add(self.estimate(part).await?);
        }
        Ok(bytes)
    }
}
