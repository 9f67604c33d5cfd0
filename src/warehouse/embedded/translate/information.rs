//! The `INFORMATION_SCHEMA` views that list tables and columns.

use super::scope::Named;
use super::{Found, Relation, Scope, Typed};
use crate::model::TableName;
use crate::warehouse::Result;
use crate::warehouse::embedded::error::unsupported;
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::table::{Form, Table};
use crate::warehouse::embedded::types::Type;

type Row = Vec<Typed>;

/// `None` if the path names no such view. A region, or no dataset, stands for every dataset.
pub fn view(scope: &Scope, path: &[String]) -> Option<Result<Relation>> {
    let [owner @ .., schema, view] = path else { return None };
    if !schema.eq_ignore_ascii_case("INFORMATION_SCHEMA") {
        return None;
    }
    let (dataset, project) = owner.split_last().map_or(("", owner), |(dataset, project)| (dataset, project));
    let dataset = if dataset.starts_with("region-") { "" } else { dataset }.to_owned();
    let name = TableName { project: (!project.is_empty()).then(|| project.join(".")), dataset, table: String::new() };
    let found = scope.translator.catalog.tables(scope.home.as_deref(), &name);
    Some(found.and_then(|found| listing(&view.to_uppercase(), &found)))
}

fn listing(view: &str, found: &[Found]) -> Result<Relation> {
    let (own, rows): (&[(&str, Type)], fn(&Table) -> Vec<Row>) = match view {
        "TABLES" => (&[("table_type", Type::String), ("creation_time", Type::Timestamp)], table_rows),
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
    let header = ["table_catalog", "table_schema", "table_name"].map(|name| (name, Type::String));
    let header: Vec<_> = header.iter().chain(own).collect();
    // A first row of NULLs gives the columns their types even when there is no table.
    let mut values = vec![quote::list(header.iter().map(|(_, ty)| Typed::null(ty.clone()).sql))];
    for Found { table, .. } in found {
        let names = [optional(table.project.as_deref()), Typed::text(table.dataset()), Typed::text(&table.name)];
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
    let created = table.created.and_then(|time| Typed::literal(&format!("{time:.6}"), &Type::Timestamp).ok());
    vec![vec![Typed::text(&kind), created.unwrap_or(Typed::null(Type::Timestamp))]]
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
