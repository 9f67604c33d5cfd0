//! Adding a run's rows to an incremental table that exists, and following changes to its columns.

use std::collections::HashSet;

use super::{BuildError, Builder, Result, rows, script, statements};
use crate::dataform::{OnSchemaChange, Table};
use crate::warehouse::{Column, TableInfo};

/// How the query's columns differ from the table's.
#[derive(Default)]
struct Change {
    added: Vec<Column>,
    removed: Vec<String>,
}

impl Builder<'_> {
    pub(super) async fn increment(&self, table: &Table, existing: &TableInfo) -> Result<()> {
        let name = table.header.target.table_name();
        if self.full_refresh {
            self.log.line(&format!("{name} is protected, so it is not refreshed in full"));
        }
        let (columns, change) = match table.on_schema_change {
            OnSchemaChange::Ignore => (names(&existing.columns), Change::default()),
            _ => {
                let wanted = self.query_columns(table).await?;
                let change = Change {
                    added: not_in(&wanted, &existing.columns),
                    removed: names(&not_in(&existing.columns, &wanted)),
                };
                change.check(table)?;
                (names(&wanted), change)
            }
        };
        // Columns change in requests of their own, so the one that writes rows is the same before and after a crash.
        if !change.added.is_empty() {
            self.execute(&statements::add_columns(&name, &change.added), 0).await?;
            self.log.line(&format!("added to {name}: {}", names(&change.added).join(", ")));
        }
        let (statement, verb) = statements::increment(table, &columns);
        let sql = script::around(&table.incremental_pre_ops, &statement, &table.incremental_post_ops);
        let response = self.execute(&sql, 0).await?;
        let count = response.affected_rows.filter(|_| sql == statement).map(|count| format!(": {}", rows(count)));
        self.log.line(&format!("{verb} {name}{}", count.unwrap_or_default()));
        // Last, so that a run that fails loses no values.
        if !change.removed.is_empty() {
            let dropped = self.execute(&statements::drop_columns(&name, &change.removed), 0).await;
            dropped.map_err(|error| error.after("the new rows were written"))?;
            self.log.line(&format!("dropped from {name}: {}", change.removed.join(", ")));
        }
        Ok(())
    }

    async fn query_columns(&self, table: &Table) -> Result<Vec<Column>> {
        let probe = statements::no_rows(&statements::new_rows(table));
        let sql = script::around(&script::setup(&table.incremental_pre_ops), &probe, &[]);
        let columns = self.execute(&sql, 1).await.map_err(BuildError::repeatable)?.rows.columns;
        if columns.is_empty() {
            return Err(BuildError::new("the warehouse did not say which columns the query has"));
        }
        Ok(columns)
    }
}

impl Change {
    fn check(&self, table: &Table) -> Result<()> {
        let (added, removed) = (names(&self.added).join(", "), self.removed.join(", "));
        let is_key =
            |name: &&String| table.unique_key.iter().any(|key| key.trim_matches('`').eq_ignore_ascii_case(name));
        let cause = match table.on_schema_change {
            OnSchemaChange::Fail if !(added.is_empty() && removed.is_empty()) => {
                let parts = [("adds", added), ("lacks", removed)].into_iter().filter(|(_, names)| !names.is_empty());
                let parts: Vec<String> = parts.map(|(verb, names)| format!("{verb} {names}")).collect();
                format!("{}, and onSchemaChange is FAIL", parts.join(" and "))
            }
            OnSchemaChange::Extend if !removed.is_empty() => format!("lacks {removed}, and onSchemaChange is EXTEND"),
            _ => match self.removed.iter().find(is_key) {
                Some(key) => format!("lacks {key}, which is part of the uniqueKey"),
                None => return Ok(()),
            },
        };
        let remedy = if table.protected { "alter the table" } else { "run with --full-refresh" };
        Err(BuildError::new(format!("the query of {} {cause}; mend the query, or {remedy}", table.header.target)))
    }
}

fn names(columns: &[Column]) -> Vec<String> {
    columns.iter().map(|column| column.name.clone()).collect()
}

fn not_in(columns: &[Column], others: &[Column]) -> Vec<Column> {
    let known: HashSet<String> = others.iter().map(|column| column.name.to_lowercase()).collect();
    columns.iter().filter(|column| !known.contains(&column.name.to_lowercase())).cloned().collect()
}
