//! Tables and datasets through the free metadata and table-data calls.

use gcp_bigquery_client::model::dataset::Dataset;
use jiff::Timestamp;
use reqwest::Method;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value, json};

use super::api::{Api, ApiResult, Call};
use super::reply::{Partitioning, Table};
use super::values;
use crate::model::TableName;
use crate::warehouse::{Annotations, Fault, Result, Rows, TableInfo, TableKind, WarehouseError};

/// How many rows are searched for a partition on an emulator.
const MAX_EMULATED_ROWS: usize = 100_000;

/// The functions here take names that have their project.
fn in_dataset(name: &TableName, method: Method, rest: &[&str]) -> Call {
    Call::new(method, &[&[name.project.as_deref().unwrap_or_default(), "datasets", &name.dataset], rest].concat())
}

fn call(method: Method, name: &TableName, table: &str, rest: &[&str]) -> Call {
    in_dataset(name, method, &[&["tables", table], rest].concat())
}

async fn look_up<T: DeserializeOwned>(api: &Api, call: &Call) -> ApiResult<Option<T>> {
    match api.send(call).await {
        Err(error) if error.is(404) => Ok(None),
        found => found.map(Some),
    }
}

async fn get(api: &Api, name: &TableName, table: &str) -> ApiResult<Option<Table>> {
    look_up(api, &call(Method::GET, name, table, &[])).await
}

async fn has_table_with(api: &Api, name: &TableName, prefix: &str) -> ApiResult<bool> {
    let mut token = None::<String>;
    loop {
        let list = in_dataset(name, Method::GET, &["tables"]).with("maxResults", Some(1000)).with("pageToken", token);
        let Some(page) = look_up::<Value>(api, &list).await? else { return Ok(false) };
        let fits = |table: &Value| table["tableReference"]["tableId"].as_str().is_some_and(|id| id.starts_with(prefix));
        let found = page["tables"].as_array().is_some_and(|tables| tables.iter().any(fits));
        token = page["nextPageToken"].as_str().filter(|token| !token.is_empty()).map(str::to_owned);
        if found || token.is_none() {
            return Ok(found);
        }
    }
}

pub async fn describe(api: &Api, name: TableName, partition: Option<&str>) -> Result<Option<TableInfo>> {
    if let Some(routine) = name.table.strip_suffix("()") {
        let found = look_up::<Table>(api, &in_dataset(&name, Method::GET, &["routines", routine])).await?;
        return Ok(found.map(|routine| TableInfo { kind: TableKind::View, ..info(name, &routine) }));
    }
    if let Some(prefix) = name.table.strip_suffix('*') {
        let found = has_table_with(api, &name, prefix).await?;
        return Ok(found.then(|| TableInfo { kind: TableKind::View, ..info(name, &Table::default()) }));
    }
    let Some(id) = partition else {
        return Ok(get(api, &name, &name.table).await?.map(|table| info(name, &table)));
    };
    match get(api, &name, &format!("{}${id}", name.table)).await? {
        // BigQuery refuses a partition of a table that has none, and gives zero rows for one that is missing.
        Some(table) => Ok(Some(TableInfo { partitioned: true, ..info(name, &table) })),
        None if api.is_emulator() => emulated_partition(api, name, id).await,
        None => Ok(None),
    }
}

fn info(name: TableName, table: &Table) -> TableInfo {
    let modified = table.last_modified_time.0.and_then(|ms| Timestamp::from_millisecond(ms.try_into().ok()?).ok());
    TableInfo {
        name,
        kind: match table.kind.as_deref() {
            Some("VIEW") => TableKind::View,
            Some("MATERIALIZED_VIEW") => TableKind::MaterializedView,
            Some("EXTERNAL") => TableKind::External,
            _ => TableKind::Table,
        },
        columns: values::columns(table.schema.as_ref()),
        rows: table.num_rows.0,
        streaming_rows: table.streaming_buffer.as_ref().and_then(|buffer| buffer.estimated_rows.0),
        modified,
        partitioned: table.time_partitioning.is_some() || table.range_partitioning.is_some(),
    }
}

/// Emulators answer 404 for any `table$partition`, so the partition's rows are counted. Its change time is unknown.
async fn emulated_partition(api: &Api, name: TableName, id: &str) -> Result<Option<TableInfo>> {
    let Some(table) = get(api, &name, &name.table).await? else { return Ok(None) };
    let whole = info(name, &table);
    let mut rows = 0;
    if let Some(scheme) = table.time_partitioning.as_ref().or(table.range_partitioning.as_ref())
        && let Some(index) = whole.columns.iter().position(|column| Some(&column.name) == scheme.field.as_ref())
    {
        let data = match list(api, &whole, MAX_EMULATED_ROWS).await {
            Err(error) if error.is(404) => Rows::default(),
            data => data?,
        };
        let ids = data.rows.iter().filter_map(|row| partition_of(row.get(index)?, scheme));
        rows = ids.filter(|found| found == id).count() as u64;
    }
    Ok(Some(TableInfo { rows: Some(rows), modified: None, partitioned: true, ..whole }))
}

fn partition_of(value: &Value, scheme: &Partitioning) -> Option<String> {
    let Value::String(time) = value else {
        let Some(number) = value.as_i64() else { return Some("__NULL__".to_owned()) };
        let bound = |name| scheme.range.get(name)?.as_str()?.parse::<i64>().ok();
        let past = number.checked_sub(bound("start")?)?.checked_rem(bound("interval")?)?;
        let inside = (bound("start")?..bound("end")?).contains(&number);
        return Some(if inside { (number - past).to_string() } else { "__UNPARTITIONED__".to_owned() });
    };
    let digits = match scheme.unit.as_deref() {
        Some("YEAR") => 4,
        Some("MONTH") => 6,
        Some("HOUR") => 10,
        _ => 8,
    };
    Some(time.chars().filter(char::is_ascii_digit).take(digits).collect())
}

pub async fn preview(api: &Api, name: TableName, rows: usize) -> Result<Rows> {
    let problem = match describe(api, name.clone(), None).await? {
        Some(table) if table.kind == TableKind::Table => return Ok(list(api, &table, rows).await?),
        Some(_) => "holds no rows of its own, and only a billed query can read a view or an external table",
        None => "does not exist",
    };
    Err(WarehouseError::new(Fault::Query, format!("{name} {problem}")))
}

async fn list(api: &Api, table: &TableInfo, rows: usize) -> ApiResult<Rows> {
    let data = || call(Method::GET, &table.name, &table.name.table, &["data"]);
    Ok(values::read_pages(api, data, table.columns.clone(), Some(rows)).await?.0)
}

/// It looks first, so that an account that may not create datasets can use those that exist.
pub async fn ensure_dataset(api: &Api, project: &str, dataset: &str, location: Option<&str>) -> ApiResult<()> {
    if look_up::<IgnoredAny>(api, &Call::get(&[project, "datasets", dataset])).await?.is_some() {
        return Ok(());
    }
    let new = Dataset { location: location.map(str::to_owned), ..Dataset::new(project, dataset) };
    match api.insert_dataset(&new).await {
        Err(error) if error.is(409) => Ok(()),
        created => created.map(drop),
    }
}

pub async fn annotate(api: &Api, name: &TableName, annotations: &Annotations) -> ApiResult<()> {
    let mut patch = Map::new();
    if let Some(description) = &annotations.description {
        patch.insert("description".to_owned(), json!(description));
    }
    if !annotations.labels.is_empty() {
        patch.insert("labels".to_owned(), json!(annotations.labels));
    }
    let descriptions = annotations.columns.iter().map(|(path, text)| (path, "description", json!(text)));
    let tags = annotations.policy_tags.iter().map(|(path, tags)| (path, "policyTags", json!({"names": tags})));
    let changes: Vec<_> = descriptions.chain(tags).collect();
    if !changes.is_empty() {
        // A patch replaces the whole schema, so it goes back as it came, with all that dagdeck does not know.
        let mut table: Value = api.send(&call(Method::GET, name, &name.table, &[])).await?;
        if let Some(schema) = table.get_mut("schema") {
            for (path, key, value) in changes {
                if let Some(field) = field(schema, path) {
                    field.insert(key.to_owned(), value);
                }
            }
            patch.insert("schema".to_owned(), schema.take());
        }
    }
    if patch.is_empty() {
        return Ok(());
    }
    api.send::<IgnoredAny>(&call(Method::PATCH, name, &name.table, &[]).body(&patch)).await.map(drop)
}

fn field<'a>(schema: &'a mut Value, path: &[String]) -> Option<&'a mut Map<String, Value>> {
    let found = path.iter().try_fold(schema, |parent, name| {
        let is_named = |field: &&mut Value| field["name"].as_str().is_some_and(|own| own.eq_ignore_ascii_case(name));
        parent.get_mut("fields")?.as_array_mut()?.iter_mut().find(is_named)
    });
    found?.as_object_mut()
}
