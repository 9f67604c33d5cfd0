//! Building a table or a view.

use super::{Builder, Result, script, statements};
use crate::dataform::{Table, TableType};
use crate::warehouse::{Fault, TableInfo, TableKind};

impl Builder<'_> {
    pub async fn table(&self, table: &Table) -> Result<()> {
        let name = table.header.target.table_name();
        if table.kind == TableType::Incremental || !table.pre_ops.is_empty() {
            match self.warehouse.describe(&name, None).await? {
                Some(existing) if self.adds_to(table, &existing) => self.increment(table, &existing).await?,
                existing => self.create(table, existing.map(|existing| existing.kind)).await?,
            }
        } else if let Err(error) = self.create(table, None).await {
            // What has the name is nearly always of the same kind, so that is asked only after a failure.
            let asked =
                if error.fault == Fault::Query { self.warehouse.describe(&name, None).await.ok() } else { None };
            match asked.flatten() {
                Some(existing) if existing.kind != statements::kind(table) => {
                    self.create(table, Some(existing.kind)).await?;
                }
                _ => return Err(error),
            }
        }
        self.annotate(&table.header, &table.bigquery.labels).await
    }

    pub async fn estimate_table(&self, table: &Table) -> Result<u64> {
        let existing = match table.kind {
            TableType::Incremental => self.warehouse.describe(&table.header.target.table_name(), None).await?,
            TableType::Table | TableType::View => None,
        };
        match existing.filter(|existing| self.adds_to(table, existing)) {
            Some(existing) => {
                let columns: Vec<String> = existing.columns.into_iter().map(|column| column.name).collect();
                let (statement, _) = statements::increment(table, &columns);
                self.estimate(&script::around(&table.incremental_pre_ops, &statement, &table.incremental_post_ops))
                    .await
            }
            // The query stands for the statement, which a dry run would refuse while the dataset is missing.
            None if statements::kind(table) != TableKind::View => {
                let query = script::unterminated(&table.query);
                self.estimate(&script::around(&table.pre_ops, query, &table.post_ops)).await
            }
            None if table.pre_ops.is_empty() && table.post_ops.is_empty() => Ok(0),
            None => self.estimate(&creation(table, None)).await,
        }
    }

    /// Whether this run adds rows to what is there, and does not build it anew.
    fn adds_to(&self, table: &Table, existing: &TableInfo) -> bool {
        table.kind == TableType::Incremental
            && existing.kind == TableKind::Table
            && (!self.full_refresh || table.protected)
            && !self.was_being_created(table)
    }

    /// A table that the job of a crashed attempt has just created already has this run's rows.
    fn was_being_created(&self, table: &Table) -> bool {
        let jobs = self.template.watcher.as_ref().map(|watcher| watcher.interrupted_jobs()).unwrap_or_default();
        jobs.iter().any(|job| job.digest == self.request(&creation(table, None), 0).digest())
    }

    async fn create(&self, table: &Table, existing: Option<TableKind>) -> Result<()> {
        let word = |kind| statements::keyword(kind).to_lowercase();
        let kind = statements::kind(table);
        self.execute(&creation(table, existing), 0).await?;
        let note = match existing {
            Some(old) if old != kind => format!(" in place of a {}", word(old)),
            Some(_) if table.kind == TableType::Incremental => " anew, in full".to_owned(),
            _ => String::new(),
        };
        self.log.line(&format!("created {} {}{note}", word(kind), table.header.target));
        Ok(())
    }
}

fn creation(table: &Table, existing: Option<TableKind>) -> String {
    let statement = match existing.filter(|&old| old != statements::kind(table)) {
        Some(old) => statements::replace(table, old),
        None => statements::create(table),
    };
    script::around(&table.pre_ops, &statement, &table.post_ops)
}
