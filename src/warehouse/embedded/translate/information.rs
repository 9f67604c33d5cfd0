//! The `INFORMATION_SCHEMA` views that list tables and columns.

use jiff::Timestamp;

use super::query::combine;
use super::scope::Named;
use super::{Found, Relation, Scope, Typed};
use crate::model::TableName;
use crate::warehouse::Result;
use crate::warehouse::embedded::error::unsupported;
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::table::{Form, Table};
use crate::warehouse::embedded::types::Type;

type Row = Vec<Typed>;
type RowsOf = fn(&Table) -> Vec<Row>;

const HEADER: [&str; 3] = ["table_catalog", "table_schema", "table_name"];

/// `None` if the path names no such view. A region, or no dataset, stands for every dataset.
pub fn view(scope: &Scope, path: &[String]) -> Option<Result<Relation>> {
    if let Some(old) = path.last().filter(|table| table.starts_with("__TABLES")) {
        return Some(Err(unsupported(old)));
    }
    let [owner @ .., schema, view] = path else { return None };
    if !schema.eq_ignore_ascii_case("INFORMATION_SCHEMA") {
        return None;
    }
    let (dataset, project) = owner.split_last().map_or(("", owner), |(dataset, project)| (dataset, project));
    let dataset = if dataset.starts_with("region-") { "" } else { dataset }.to_owned();
    let name = TableName { project: (!project.is_empty()).then(|| project.join(".")), dataset, table: String::new() };
    let found = scope.translator.catalog.tables(scope.home.as_deref(), &name);
    Some(found.and_then(|found| match view.to_uppercase().as_str() {
        "PARTITIONS" if !found.is_empty() => partitions(&found),
        view => listing(view, &found),
    }))
}

/// A row for each partition that has rows, and one for each table that has no partitions.
fn partitions(found: &[Found]) -> Result<Relation> {
    let of_table = |Found { table, sql, .. }: &Found| {
        let id = table.partition_id().unwrap_or_else(|| Typed::null(Type::String).sql);
        let changes = table.partitioning.iter().flat_map(|by| &by.changed);
        let changes =
            changes.map(|(changed, at)| format!(" WHEN {id} = {} THEN {}", quote::text(changed), time(Some(*at)).sql));
        let built = time(table.partitioning.as_ref().map(|by| by.built).or(table.modified));
        let modified =
            format!("any_value(CASE WHEN false THEN NULL{} ELSE {} END)", changes.collect::<String>(), built.sql);
        let own = [
            ("partition_id", Typed::new(&id, Type::String)),
            ("total_rows", Typed::new("count(*)", Type::Int)),
            ("last_modified_time", Typed::new(modified, Type::Timestamp)),
        ];
        let columns = HEADER.into_iter().zip(names(table)).chain(own).map(|(name, value)| (name.to_owned(), value));
        let groups = if table.partitioning.is_some() { format!(" GROUP BY {id}") } else { String::new() };
        let none = if table.form == Form::Table { "" } else { " HAVING false" };
        let source = if table.form == Form::Table { format!(" FROM {sql}") } else { String::new() };
        Relation::select("SELECT", columns.collect(), &format!("{source}{groups}{none}"))
    };
    combine("UNION ALL", found.iter().map(of_table).collect())
}

fn names(table: &Table) -> [Typed; 3] {
    [optional(table.project.as_deref()), Typed::text(table.dataset()), Typed::text(&table.name)]
}

fn time(time: Option<Timestamp>) -> Typed {
    let known =
        time.map(|time| Typed::constant(format!("make_timestamptz({})", time.as_microsecond()), Type::Timestamp));
    known.unwrap_or(Typed::null(Type::Timestamp))
}

fn listing(view: &str, found: &[Found]) -> Result<Relation> {
    let (own, rows): (&[(&str, Type)], RowsOf) = match view {
        "TABLES" => (&[("table_type", Type::String), ("creation_time", Type::Timestamp)], table_rows),
        "PARTITIONS" => (
            &[("partition_id", Type::String), ("total_rows", Type::Int), ("last_modified_time", Type::Timestamp)],
            |_| Vec::new(),
        ),
        "VIEWS" => (&[("view_definition", Type::String)], view_rows),
        "TABLE_OPTIONS" => (&[("option_name", Type::String), ("option_value", Type::String)], option_rows),
        "COLUMNS" => (
            &[
                ("column_name", Type::String),
                ("ordinal_position", Type::Int),
                ("is_nullable", Type::String),
                ("data_type", Type::String),
                ("is_partitioning_column", Type::String),
            ],
            column_rows,
        ),
        "COLUMN_FIELD_PATHS" => (
            &[
                ("column_name", Type::String),
                ("field_path", Type::String),
                ("data_type", Type::String),
                ("description", Type::String),
            ],
            field_rows,
        ),
        _ => return Err(unsupported(format!("INFORMATION_SCHEMA.{view}"))),
    };
    let header = HEADER.map(|name| (name, Type::String));
    let header: Vec<_> = header.iter().chain(own).collect();
    // A first row of NULLs gives the columns their types even when there is no table.
    let mut values = vec![quote::list(header.iter().map(|(_, ty)| Typed::null(ty.clone()).sql))];
    for Found { table, .. } in found {
        let names = names(table);
        values.extend(rows(table).iter().map(|row| quote::list(names.iter().chain(row).map(|value| &value.sql))));
    }
    let read = |(name, ty): &&(&str, Type)| ((*name).to_owned(), Typed::new(*name, ty.clone()));
    let columns: Vec<Named> = header.iter().map(read).collect();
    let names = quote::list(header.iter().map(|(name, _)| name));
    let from = format!(" FROM (VALUES ({})) AS listing({names}) WHERE table_name IS NOT NULL", values.join("), ("));
    Ok(Relation::select("SELECT", columns, &from))
}

fn optional(text: Option<&str>) -> Typed {
    text.map_or(Typed::null(Type::String), Typed::text)
}

fn table_rows(table: &Table) -> Vec<Row> {
    let kind = if table.form == Form::Table { "BASE TABLE".to_owned() } else { table.noun().to_uppercase() };
    vec![vec![Typed::text(&kind), time(table.created)]]
}

fn view_rows(table: &Table) -> Vec<Row> {
    match &table.form {
        Form::View { query, materialized: false, .. } => vec![vec![Typed::text(query)]],
        _ => Vec::new(),
    }
}

fn option_rows(table: &Table) -> Vec<Row> {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let labels = table.labels.iter().map(|(key, value)| format!("STRUCT({}, {})", quoted(key), quoted(value)));
    let labels = (!table.labels.is_empty()).then(|| format!("[{}]", quote::list(labels)));
    let options = [("description", table.description.as_deref().map(quoted)), ("labels", labels)];
    options.into_iter().filter_map(|(name, value)| Some(vec![Typed::text(name), Typed::text(&value?)])).collect()
}

fn column_rows(table: &Table) -> Vec<Row> {
    let answer = |yes: bool| Typed::text(if yes { "YES" } else { "NO" });
    let rows = table.columns.iter().zip(1..).map(|(column, position)| {
        vec![
            Typed::text(&column.name),
            Typed::int(position),
            answer(!column.required && !matches!(column.ty, Type::Array(_))),
            Typed::text(&column.ty.to_string()),
            answer(table.partitioning.as_ref().is_some_and(|by| by.column.eq_ignore_ascii_case(&column.name))),
        ]
    });
    rows.collect()
}

fn field_rows(table: &Table) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut open: Vec<_> =
        table.columns.iter().rev().map(|column| (&column.name, column.name.clone(), &column.ty)).collect();
    while let Some((column, path, ty)) = open.pop() {
        let description = optional(table.column_descriptions.get(&path).map(String::as_str));
        rows.push(vec![Typed::text(column), Typed::text(&path), Typed::text(&ty.to_string()), description]);
        if let Type::Struct(fields) = if let Type::Array(element) = ty { element } else { ty } {
            open.extend(fields.iter().rev().map(|field| (column, format!("{path}.{}", field.name), &field.ty)));
        }
    }
    rows
}
