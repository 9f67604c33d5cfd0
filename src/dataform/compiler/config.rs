//! Applying a config to an action. It takes what either Dataform 2 or Dataform 3 takes.

use serde_json::{Value, json};

use super::draft::{Check, Draft, Kind};
use super::field::Field;
use super::reference::Reference;
use super::report::unsupported;
use crate::dataform::{BigQueryOptions, Column, IncrementalStrategy, OnSchemaChange, Settings, TableType};
use crate::model::suggest;

const NAMING: &[&str] = &["type", "name", "tags", "filename", "fileName"];
const TARGET: &[&str] = &["schema", "dataset", "database", "project", "description", "bigquery"];
const RUNNING: &[&str] = &["dependencies", "dependencyTargets", "dependOnDependencyAssertions", "disabled"];
const SQL: &[&str] = &["hermetic", "reservation", "metadata"];
const TABLE: &[&str] = &[
    "columns",
    "assertions",
    "preOperations",
    "postOperations",
    "materialized",
    "protected",
    "uniqueKey",
    "onSchemaChange",
    "incrementalStrategy",
];
const BIGQUERY: &[&str] = &[
    "partitionBy",
    "clusterBy",
    "labels",
    "partitionExpirationDays",
    "requirePartitionFilter",
    "updatePartitionFilter",
    "incrementalPredicates",
    "additionalOptions",
    "preserveGovernanceControls",
    "iceberg",
];

fn keys(kind: Kind) -> impl Iterator<Item = &'static str> {
    let groups: &[&[&str]] = match kind {
        Kind::Table => &[NAMING, TARGET, RUNNING, SQL, TABLE, BIGQUERY],
        Kind::Operation => &[NAMING, TARGET, RUNNING, SQL, &["columns", "hasOutput"]],
        Kind::Assertion => &[NAMING, TARGET, RUNNING, SQL],
        Kind::Declaration => &[NAMING, TARGET, &["columns"]],
        Kind::Notebook => &[NAMING, RUNNING, &["location", "project", "description"]],
        Kind::Test => &[NAMING, &["dataset", "bigquery"]],
    };
    groups.iter().copied().flatten().copied()
}

/// A key that reads what another sets comes after it, however the config is ordered.
pub fn turn(key: &str) -> u8 {
    match key {
        "bigquery" => 1,
        "dependencies" | "dependencyTargets" | "assertions" => 2,
        key if BIGQUERY.contains(&key) => 2,
        _ => 0,
    }
}

/// A fault, and the key that it is in.
pub type Fault = (String, String);

fn unknown<'a>(key: &str, place: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    format!("unknown key `{key}` in {place}{}", suggest::hint(key, known))
}

/// Applies each field of an object, naming in a fault the one that has it.
fn each(object: Field, mut apply: impl FnMut(Field) -> Result<(), String>) -> Result<(), Fault> {
    let key = object.key.clone();
    let mut fields = object.fields().map_err(|message| (key, message))?.into_iter();
    fields.try_for_each(|field| {
        let key = field.key.clone();
        if field.value.is_null() { Ok(()) } else { apply(field).map_err(|message| (key, message)) }
    })
}

/// Applies one key, and gives the built-in assertions that it asks for.
pub fn apply(draft: &mut Draft, field: Field, settings: &Settings) -> Result<Vec<Check>, Fault> {
    let key = field.key.clone();
    if field.value.is_null() {
        return Ok(Vec::new());
    }
    if !keys(draft.kind).any(|known| known == key) {
        let message = unknown(&key, &format!("the config of {}", draft.kind.noun()), keys(draft.kind));
        return Err((key, message));
    }
    match key.as_str() {
        "assertions" => return checks(field),
        // Dataform 2 took these on any action, to no effect.
        "bigquery" if draft.kind != Kind::Table => {}
        "bigquery" if field.is_set() => {
            if field.value.as_object().is_some_and(|options| !options.is_empty()) {
                draft.table.bigquery = BigQueryOptions::default();
            }
            each(field, |field| bigquery(draft, field, settings))?;
        }
        _ if BIGQUERY.contains(&key.as_str()) => bigquery(draft, field, settings).map_err(|message| (key, message))?,
        _ => plain(draft, field).map_err(|message| (key, message))?,
    }
    Ok(Vec::new())
}

fn plain(draft: &mut Draft, field: Field) -> Result<(), String> {
    let is_set = field.is_set();
    let table = &mut draft.table;
    let descriptor = &mut table.header.action_descriptor;
    match field.key.as_str() {
        "disabled" => table.header.disabled = is_set,
        "materialized" => table.materialized = is_set,
        "protected" => table.protected = is_set,
        "hasOutput" => draft.has_output = is_set,
        "dependOnDependencyAssertions" => draft.depends_on_assertions = is_set,
        "hermetic" if is_set || draft.kind != Kind::Assertion => draft.hermetic = Some(is_set),
        "description" if draft.kind != Kind::Notebook => descriptor.description = field.text()?,
        _ if !is_set => {}
        // As in Dataform, `operate`, `assert` and `declare` take no notice of it.
        "type" if draft.kind == Kind::Table => table.kind = table_type(&field.text()?)?,
        "name" => {
            let name = field.name()?;
            draft.retarget(|target| target.name.clone_from(&name));
        }
        "dataset" if draft.kind == Kind::Test => draft.tested = Some(Reference::read(field.value)?.0),
        "schema" | "dataset" | "location" => {
            let schema = field.name()?;
            draft.retarget(|target| target.schema.clone_from(&schema));
        }
        "database" | "project" => {
            let database = Some(field.name()?);
            draft.retarget(|target| target.database.clone_from(&database));
        }
        "filename" | "fileName" => table.header.file_name = field.name()?.into(),
        "tags" => table.header.tags.extend(field.texts()?),
        "dependencies" | "dependencyTargets" => {
            for item in field.items() {
                draft.depend_on(Reference::read_dotted(item.value)?);
            }
        }
        "columns" => descriptor.columns = columns(field, &[])?,
        "reservation" | "metadata" => drop(descriptor.other.insert(field.key, field.value)),
        "uniqueKey" => table.unique_key = field.texts()?,
        "onSchemaChange" => {
            use OnSchemaChange::{Extend, Fail, Ignore, Synchronize};
            let choices = [("IGNORE", Ignore), ("FAIL", Fail), ("EXTEND", Extend), ("SYNCHRONIZE", Synchronize)];
            table.on_schema_change = choice(field, &choices)?;
        }
        "incrementalStrategy" => {
            use IncrementalStrategy::{InsertOverwrite, Merge, Unspecified};
            let choices = [("UNSPECIFIED", Unspecified), ("MERGE", Merge), ("INSERT_OVERWRITE", InsertOverwrite)];
            table.incremental_strategy = choice(field, &choices)?;
        }
        // The rest are kept by the action's JavaScript object.
        _ => {}
    }
    Ok(())
}

fn table_type(word: &str) -> Result<TableType, String> {
    match Kind::named(word) {
        Some((Kind::Table, table_type)) => Ok(table_type),
        Some(_) => Err(format!("`publish` makes a table, view or incremental, so its type cannot be `{word}`")),
        None if word == "dataPreparation" => Err(unsupported("data preparations")),
        None => Err(format!(
            "`{word}` is not a type of action; use table, view, incremental, operations, assertion, declaration or test"
        )),
    }
}

fn choice<T: Copy>(field: Field, choices: &[(&str, T)]) -> Result<T, String> {
    let key = field.key.clone();
    let written = field.text()?;
    let upper = written.to_uppercase();
    let word = upper.trim_start_matches("INCREMENTAL_STRATEGY_");
    choices.iter().find(|(name, _)| *name == word).map(|(_, value)| *value).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        format!("`{key}` is `{written}`, which is not one of {}", names.join(", "))
    })
}

fn bigquery(draft: &mut Draft, field: Field, settings: &Settings) -> Result<(), String> {
    let options = &mut draft.table.bigquery;
    match field.key.as_str() {
        key if !BIGQUERY.contains(&key) => return Err(unknown(key, "`bigquery`", BIGQUERY.iter().copied())),
        "preserveGovernanceControls" => drop(options.other.insert(field.key.clone(), field.is_set().into())),
        _ if !field.is_set() => {}
        "partitionBy" => options.partition_by = field.text()?,
        "clusterBy" => options.cluster_by = field.texts()?,
        "updatePartitionFilter" => options.update_partition_filter = field.text()?,
        "incrementalPredicates" => options.incremental_predicates = field.texts()?,
        "partitionExpirationDays" => options.partition_expiration_days = field.integer()?,
        "requirePartitionFilter" => options.require_partition_filter = true,
        "additionalOptions" => options.additional_options = field.text_map()?,
        "labels" => {
            options.labels = field.text_map()?;
            draft.table.header.action_descriptor.bigquery_labels = options.labels.clone();
        }
        _ => iceberg(draft, field, settings)?,
    }
    Ok(())
}

fn iceberg(draft: &mut Draft, field: Field, settings: &Settings) -> Result<(), String> {
    const KEYS: [&str; 6] =
        ["fileFormat", "tableFormat", "connection", "bucketName", "tableFolderRoot", "tableFolderSubpath"];
    let own: indexmap::IndexMap<String, String> = field.text_map()?;
    if let Some(key) = own.keys().find(|key| !KEYS.contains(&key.as_str())) {
        return Err(unknown(key, "`iceberg`", KEYS));
    }
    let default = |key: &str| settings.other.get("defaultIcebergConfig")?.get(key)?.as_str();
    let get = |key: &str| own.get(key).map(String::as_str).filter(|text| !text.is_empty()).or_else(|| default(key));
    if get("fileFormat").is_some_and(|format| !format.eq_ignore_ascii_case("PARQUET")) {
        return Err("the `fileFormat` of an Iceberg table can only be PARQUET".to_owned());
    }
    let bucket = get("bucketName").ok_or("an Iceberg table needs a `bucketName`, here or in the settings file")?;
    let own_path = format!("{}/{}", draft.target().schema, draft.target().name);
    let (root, path) = (get("tableFolderRoot").unwrap_or("_dataform"), get("tableFolderSubpath").unwrap_or(&own_path));
    let options = [
        ("connection", get("connection").unwrap_or("DEFAULT")),
        ("tableFormat", "ICEBERG"),
        ("fileFormat", "PARQUET"),
        ("storageUri", &format!("gs://{bucket}/{root}/{path}")),
    ];
    draft.table.bigquery.other.extend(options.map(|(key, value)| (key.to_owned(), json!(value))));
    Ok(())
}

/// Reads descriptions by column name, or the list with `path` that `actions.yaml` has.
fn columns(field: Field, parent: &[String]) -> Result<Vec<Column>, String> {
    let is_list = field.value.is_array();
    let mut found = Vec::new();
    let numbered = |(index, item): (usize, Field)| Field::new(&index.to_string(), item.value);
    for entry in if is_list { field.items().into_iter().enumerate().map(numbered).collect() } else { field.fields()? } {
        let mut column = Column { path: [parent, std::slice::from_ref(&entry.key)].concat(), ..Column::default() };
        let mut nested = None;
        match entry.value {
            Value::String(description) => column.description = description,
            Value::Object(_) => {
                for part in entry.fields()? {
                    match part.key.as_str() {
                        "path" if is_list => column.path = part.texts()?,
                        "description" => column.description = part.text()?,
                        "tags" => column.tags = part.texts()?,
                        "bigqueryPolicyTags" => column.bigquery_policy_tags = part.texts()?,
                        "columns" => nested = Some(part),
                        // Dataform ignores the rest, such as Dataform 2's `dimension`.
                        _ => {}
                    }
                }
            }
            // Most often a misspelt name in an include of descriptions.
            Value::Null => return Err(entry.expected("a description")),
            _ => {}
        }
        let nested = nested.map(|nested| columns(nested, &column.path)).transpose()?;
        found.push(column);
        found.extend(nested.into_iter().flatten());
    }
    Ok(found)
}

/// Dataform writes these into SQL as JavaScript turns them into text, so an inner list has commas between its items.
fn expressions(field: Field) -> Result<Vec<String>, String> {
    let joined = |item: Field| if item.is_set() { Ok(item.texts()?.join(",")) } else { Err(item.expected("SQL")) };
    field.items().into_iter().map(joined).collect()
}

fn checks(field: Field) -> Result<Vec<Check>, Fault> {
    let (mut one_key, mut keys, mut conditions, mut non_null) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let key_columns = |mut key: Field| {
        if let Some(columns) = key.value.get_mut("uniqueKey") {
            key.value = columns.take();
        }
        expressions(key)
    };
    each(field, |field| {
        match field.key.as_str() {
            "uniqueKey" => one_key = expressions(field)?,
            "uniqueKeys" => keys = field.items().into_iter().map(key_columns).collect::<Result<_, _>>()?,
            "rowConditions" => conditions = expressions(field)?,
            "nonNull" => non_null = expressions(field)?,
            key => return Err(unknown(key, "`assertions`", ["uniqueKey", "uniqueKeys", "rowConditions", "nonNull"])),
        }
        Ok(())
    })?;
    if !one_key.is_empty() {
        if !keys.is_empty() {
            return Err(("uniqueKeys".into(), "`assertions` takes `uniqueKey` or `uniqueKeys`, not both".into()));
        }
        keys.push(one_key);
    }
    conditions.extend(non_null.iter().map(|column| format!("{column} IS NOT NULL")));
    let rows = (!conditions.is_empty()).then_some(Check::RowConditions(conditions));
    Ok(keys.into_iter().map(Check::UniqueKey).chain(rows).collect())
}
