//! The compiled graph, in the shape of `dataform compile --json`.
//!
//! Each struct keeps the fields that dagdeck does not read in `other`, so a graph is printed whole and two
//! actions are equal only if all of their config is.

use std::fmt;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::{TableName, Vars};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Graph {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<Table>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operations: Vec<Operation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assertions: Vec<Assertion>,
    pub project_config: Settings,
    pub graph_errors: GraphErrors,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<Test>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub declarations: Vec<Declaration>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub dataform_core_version: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<Target>,
    /// Only Google's hosted service can run these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notebooks: Vec<Hosted>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub data_preparations: Vec<Hosted>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// The settings file's contents, under the options of the compile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warehouse: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_schema: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assertion_schema: Option<String>,
    /// The Google Cloud project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_database: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_location: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database_suffix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema_suffix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table_prefix: Option<String>,
    #[serde(skip_serializing_if = "Vars::is_empty")]
    pub vars: Vars,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Target {
    pub schema: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
}

/// What every kind of action has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Header {
    pub target: Target,
    /// The target before suffixes and prefixes.
    pub canonical_target: Target,
    /// Each is the `target` of an action or a declaration.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dependency_targets: Vec<Target>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub disabled: bool,
    /// Relative to the Dataform folder.
    pub file_name: PathBuf,
    #[serde(skip_serializing_if = "is_default")]
    pub action_descriptor: Descriptor,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TableType {
    #[default]
    Table,
    View,
    Incremental,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum OnSchemaChange {
    #[default]
    Ignore,
    Fail,
    Extend,
    Synchronize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum IncrementalStrategy {
    /// A merge if there is a `unique_key`, else an insert.
    #[default]
    #[serde(rename = "INCREMENTAL_STRATEGY_UNSPECIFIED")]
    Unspecified,
    Merge,
    InsertOverwrite,
}

/// A table, a view or an incremental table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Table {
    #[serde(rename = "type")]
    pub kind: TableType,
    #[serde(flatten)]
    pub header: Header,
    pub query: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub incremental_query: String,
    /// A filter on the incremental query, from the old `.where()`.
    #[serde(rename = "where", skip_serializing_if = "String::is_empty")]
    pub filter: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pre_ops: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub post_ops: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub incremental_pre_ops: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub incremental_post_ops: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unique_key: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub protected: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub materialized: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub on_schema_change: OnSchemaChange,
    #[serde(skip_serializing_if = "is_default")]
    pub incremental_strategy: IncrementalStrategy,
    #[serde(skip_serializing_if = "is_default")]
    pub bigquery: BigQueryOptions,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct BigQueryOptions {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub partition_by: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cluster_by: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub update_partition_filter: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub incremental_predicates: Vec<String>,
    #[serde(skip_serializing_if = "Vars::is_empty")]
    pub labels: Vars,
    /// 0 means never.
    #[serde(skip_serializing_if = "is_default")]
    pub partition_expiration_days: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub require_partition_filter: bool,
    /// The values are SQL.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub additional_options: IndexMap<String, String>,
    /// Iceberg's `connection`, `tableFormat`, `fileFormat` and `storageUri`.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Descriptor {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<Column>,
    #[serde(skip_serializing_if = "Vars::is_empty")]
    pub bigquery_labels: Vars,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Column {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// More than one name for a field of a struct.
    pub path: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub display_name: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bigquery_policy_tags: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Operation {
    #[serde(flatten)]
    pub header: Header,
    /// Each is a job of its own.
    pub queries: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub has_output: bool,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Assertion {
    #[serde(flatten)]
    pub header: Header,
    pub query: String,
    /// The table whose config holds this built-in assertion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_action: Option<Target>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Declaration {
    #[serde(flatten)]
    pub header: Header,
}

/// A notebook or a data preparation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Hosted {
    #[serde(flatten)]
    pub header: Header,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// A unit test. Its SQL has the test's inputs in place of every `ref`, so it reads no table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Test {
    pub name: String,
    pub test_query: String,
    pub expected_output_query: String,
    pub file_name: PathBuf,
    #[serde(skip_serializing_if = "is_default")]
    pub disabled: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// The target of the table under test. The official CLI does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tested_target: Option<Target>,
    /// That table's pre-operations, which may declare what `test_query` reads. Only those that write nothing
    /// (`DECLARE`, `SET`, temporary functions) are to be run. The official CLI gives none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pre_ops: Vec<String>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct GraphErrors {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub compilation_errors: Vec<Problem>,
}

/// One fault in the project.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Problem {
    /// Relative to the Dataform folder; empty when no one file is at fault.
    pub file_name: String,
    /// From 1. The official CLI gives none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    pub message: String,
}

/// Any action but a unit test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action<'a> {
    Table(&'a Table),
    Operation(&'a Operation),
    Assertion(&'a Assertion),
    Declaration(&'a Declaration),
    Notebook(&'a Hosted),
    DataPreparation(&'a Hosted),
}

impl Graph {
    pub fn actions(&self) -> impl Iterator<Item = Action<'_>> {
        (self.declarations.iter().map(Action::Declaration))
            .chain(self.operations.iter().map(Action::Operation))
            .chain(self.tables.iter().map(Action::Table))
            .chain(self.assertions.iter().map(Action::Assertion))
            .chain(self.notebooks.iter().map(Action::Notebook))
            .chain(self.data_preparations.iter().map(Action::DataPreparation))
    }
}

impl<'a> Action<'a> {
    pub fn header(self) -> &'a Header {
        match self {
            Self::Table(action) => &action.header,
            Self::Operation(action) => &action.header,
            Self::Assertion(action) => &action.header,
            Self::Declaration(action) => &action.header,
            Self::Notebook(action) | Self::DataPreparation(action) => &action.header,
        }
    }

    /// Its kind, as a config's `type` spells it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Table(table) => match table.kind {
                TableType::Table => "table",
                TableType::View => "view",
                TableType::Incremental => "incremental",
            },
            Self::Operation(_) => "operations",
            Self::Assertion(_) => "assertion",
            Self::Declaration(_) => "declaration",
            Self::Notebook(_) => "notebook",
            Self::DataPreparation(_) => "dataPreparation",
        }
    }
}

impl Target {
    pub fn table_name(&self) -> TableName {
        let project = self.database.clone().filter(|database| !database.is_empty());
        TableName { project, dataset: self.schema.clone(), table: self.name.clone() }
    }
}

/// Between backticks, this is exactly what `ref` puts into SQL.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let project = self.database.as_ref().filter(|project| !project.is_empty());
        project.map_or(Ok(()), |project| write!(f, "{project}."))?;
        write!(f, "{}.{}", self.schema, self.name)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file_name.as_str(), self.line) {
            ("", _) => write!(f, "{}", self.message),
            (file, None) => write!(f, "{file}: {}", self.message),
            (file, Some(line)) => write!(f, "{file}:{line}: {}", self.message),
        }
    }
}
