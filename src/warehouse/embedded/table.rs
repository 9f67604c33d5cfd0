//! What the warehouse knows of a table, view or routine. It is kept as JSON in the object's DuckDB comment, so it
//! commits with the object's rows and goes when the object does.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::error::invalid;
use super::quote;
use super::types::Type;
use crate::model::TableName;
use crate::warehouse::Result;

/// Of the notes. It goes up with any change that an older dagdeck would misread.
const FORMAT: u64 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Table {
    /// Where DuckDB has it. The schema is the dataset, or `project.dataset` where another project has that place.
    #[serde(skip)]
    pub schema: String,
    #[serde(skip)]
    pub name: String,
    /// Its columns were read from DuckDB and may need converting, because another tool may have written it.
    pub foreign: bool,
    /// `None` where no statement has named one.
    pub project: Option<String>,
    pub form: Form,
    pub columns: Vec<TableColumn>,
    pub partitioning: Option<Partitioning>,
    pub created: Option<Timestamp>,
    pub modified: Option<Timestamp>,
    pub sampled: bool,
    pub description: Option<String>,
    /// By dotted path.
    pub column_descriptions: BTreeMap<String, String>,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    #[default]
    Table,
    /// Its BigQuery SQL, which is translated afresh by each query, as the tables under it may have changed.
    View { query: String, materialized: bool, renamed: bool },
    /// A view that another tool made, which DuckDB runs as it is.
    ForeignView,
    /// The statement that made it. DuckDB has it as an empty view, under its name and `()`.
    Routine(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableColumn {
    pub name: String,
    pub ty: Type,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    /// In BigQuery SQL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// The length of a `STRING(L)` or `BYTES(L)`, or the precision and scale of a `NUMERIC(P, S)`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<(u64, u64)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Partitioning {
    pub column: String,
    pub unit: Unit,
    /// When all partitions were last written together.
    pub built: Timestamp,
    /// The partitions written since, by id.
    pub changed: BTreeMap<String, Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    Hour,
    Day,
    Month,
    Year,
    Range { start: i64, end: i64, step: i64 },
}

/// Routines have names apart from tables.
pub fn routine_name(name: TableName) -> TableName {
    TableName { table: name.table + "()", ..name }
}

impl Partitioning {
    /// The same for another table.
    pub fn anew(&self) -> Self {
        Self { changed: BTreeMap::new(), ..self.clone() }
    }
}

impl TableColumn {
    pub fn new(name: String, ty: Type) -> Self {
        Self { name, ty, required: false, default: None, limit: None }
    }
}

impl Table {
    pub fn dataset(&self) -> &str {
        self.schema.rsplit('.').next().unwrap_or_default()
    }

    /// What DuckDB's statements call it.
    pub fn keyword(&self) -> &'static str {
        if self.form == Form::Table { "TABLE" } else { "VIEW" }
    }

    pub fn noun(&self) -> &'static str {
        match self.form {
            Form::Table => "table",
            Form::View { materialized: true, .. } => "materialized view",
            Form::View { .. } | Form::ForeignView => "view",
            Form::Routine(_) => "routine",
        }
    }

    pub fn column(&self, name: &str) -> Option<&TableColumn> {
        self.columns.iter().find(|column| column.name.eq_ignore_ascii_case(name))
    }

    /// The statement that stores these notes on the object that DuckDB knows as `sql`.
    pub fn comment(&self, sql: &str) -> String {
        let notes = serde_json::json!({ "dagdeck": self, "format": FORMAT }).to_string();
        format!("COMMENT ON {} {sql} IS {}", self.keyword(), quote::text(&notes))
    }

    /// `None` for another tool's comment.
    pub fn from_comment(comment: &str) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Notes<'a> {
            #[serde(borrow)]
            dagdeck: &'a RawValue,
            format: Option<u64>,
        }
        match serde_json::from_str::<Notes>(comment) {
            Ok(notes) if notes.format > Some(FORMAT) => {
                Err(invalid("a newer version of dagdeck wrote it; upgrade this one"))
            }
            notes => Ok(notes.ok().and_then(|notes| serde_json::from_str(notes.dagdeck.get()).ok())),
        }
    }

    /// DuckDB's SQL for the id of a row's partition, as BigQuery spells it after `$`.
    pub fn partition_id(&self) -> Option<String> {
        let partitioning = self.partitioning.as_ref()?;
        let column = quote::name(&partitioning.column);
        let format = match partitioning.unit {
            Unit::Hour => "%Y%m%d%H",
            Unit::Day => "%Y%m%d",
            Unit::Month => "%Y%m",
            Unit::Year => "%Y",
            Unit::Range { start, end, step } => {
                let first = format!("{column} - ({column}::HUGEINT - ({start})) % {step}");
                return Some(format!(
                    "CASE WHEN {column} IS NULL THEN '__NULL__' WHEN {column} < {start} OR {column} >= {end} \
                     THEN '__UNPARTITIONED__' ELSE ({first})::VARCHAR END"
                ));
            }
        };
        let time = format!("make_timestamp(epoch_us({column}))");
        Some(format!(
            "CASE WHEN {column} IS NULL THEN '__NULL__' WHEN year({time}) NOT BETWEEN 1960 AND 2159 \
             THEN '__UNPARTITIONED__' ELSE strftime({time}, '{format}') END"
        ))
    }
}
