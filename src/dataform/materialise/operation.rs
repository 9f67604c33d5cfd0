//! Running an operation.

use super::{Builder, Result, rows, script};
use crate::dataform::Operation;
use crate::model::Vars;

fn parts(operation: &Operation) -> Vec<&String> {
    operation.queries.iter().filter(|part| !script::is_blank(part)).collect()
}

/// What a `ref` to an operation names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    /// Or a view.
    Table,
    Function,
    /// A procedure, a model, or nothing.
    Other,
}

impl Operation {
    pub fn product(&self) -> Product {
        let name = self.header.target.to_string();
        let creates = |kind| self.queries.iter().any(|part| script::names(part, kind, &name));
        if !self.has_output || creates("PROCEDURE") || creates("MODEL") {
            Product::Other
        } else if creates("FUNCTION") {
            Product::Function
        } else {
            Product::Table
        }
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
                0 => error,
                _ => error.after(&format!("{done} of {} parts took effect", parts.len())),
            })?;
            let which =
                if parts.len() > 1 { format!("part {} of {} of ", done + 1, parts.len()) } else { String::new() };
            let count = response.affected_rows.map(|count| format!(": {} changed", rows(count))).unwrap_or_default();
            self.log.line(&format!("ran {which}{}{count}", operation.header.target));
        }
        match operation.product() {
            Product::Table => self.annotate(&operation.header, &Vars::new()).await,
            Product::Function | Product::Other => Ok(()),
        }
    }

    pub async fn estimate_operation(&self, operation: &Operation) -> Result<u64> {
        let mut bytes = 0_u64;
        for part in parts(operation) {
            bytes = bytes.saturating_add(self.estimate(part).await?);
        }
        Ok(bytes)
    }
}
