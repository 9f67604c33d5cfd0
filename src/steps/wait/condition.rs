//! Whether a table, as one poll saw it, is what a wait is waiting for.

use jiff::{Span, Timestamp, ZonedDateTime};
use serde_json::{Value, json};

use crate::model::WaitTarget;
use crate::warehouse::{TableInfo, TableKind};

#[derive(Clone, Debug)]
pub struct Condition {
    pub target: WaitTarget,
    /// The table must have changed at this instant or later.
    pub newer_than: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// With the wait's `last_object`.
    Met(Value),
    NotYet(String),
    /// No amount of waiting will help.
    Never(String),
}

impl Condition {
    /// `target` has its variables filled in.
    pub fn new(target: &str, session: &ZonedDateTime, updated_after: Option<Span>) -> Result<Self, String> {
        let shifted = updated_after.map(|span| session.checked_add(span)).transpose();
        let shifted = shifted.map_err(|_| "`updated_after` reaches past the calendar's range".to_owned())?;
        Ok(Self { target: WaitTarget::parse(target)?, newer_than: shifted.map(|time| time.timestamp()) })
    }

    pub fn judge(&self, seen: Option<&TableInfo>) -> Verdict {
        let Some(table) = seen else { return Verdict::NotYet("the table does not exist".to_owned()) };
        let partition = self.target.partition.is_some();
        if partition && !table.partitioned {
            return Verdict::Never(format!("cannot wait for {}: the table is not partitioned", self.target));
        }
        let subject = if partition { "the partition" } else { "the table" };
        let missing = match (self.newer_than, table.modified) {
            _ if partition && table.rows.unwrap_or(0) == 0 => "the partition is absent or empty".to_owned(),
            (Some(needed), None) => {
                format!("{subject}'s change time is unknown, and one at or after {needed} is needed")
            }
            (Some(needed), Some(changed)) if changed < needed => {
                format!("{subject} is stale: it last changed at {changed}, and a change at or after {needed} is needed")
            }
            _ => return Verdict::Met(self.last_object(table)),
        };
        Verdict::NotYet(match (table.streaming_rows, table.kind) {
            // The count is left out, so that the reason does not change with every poll.
            (Some(1..), _) => format!("{missing}; rows are in the streaming buffer, and count once they leave it"),
            (_, TableKind::View | TableKind::External) => {
                format!("{missing}; for a view or an external table, only a new definition counts as a change")
            }
            _ => missing,
        })
    }

    fn last_object(&self, table: &TableInfo) -> Value {
        let name = &table.name;
        json!({
            "table": {"project": name.project, "dataset": name.dataset, "table": name.table},
            "partition": self.target.partition,
            "type": match table.kind {
                TableKind::Table => "TABLE",
                TableKind::View => "VIEW",
                TableKind::MaterializedView => "MATERIALIZED_VIEW",
                TableKind::External => "EXTERNAL",
            },
            "last_modified_time": table.modified.map(|time| time.as_millisecond()),
            "num_rows": table.rows,
        })
    }
}
