//! The requests about one table: describing, previewing and annotating it, and storing a sample.

use super::access::Access;
use super::error::invalid;
use super::session::Session;
use super::table::{Form, Table, TableColumn, Unit};
use super::translate::{Catalog, Relation};
use super::types::{Field, Type};
use super::{quote, wire};
use crate::model::TableName;
use crate::warehouse::{Annotations, Result, Rows, TableInfo, TableKind};

/// How many sampled rows go into one statement.
const BATCH: usize = 2000;

pub fn describe(access: &Access, name: &TableName, partition: Option<&str>) -> Result<Option<TableInfo>> {
    if let Some(start) = name.table.strip_suffix('*') {
        // Like a view, a wildcard has no rows of its own. It has the columns and the change time of its newest table.
        let shards = access.tables(None, &TableName { table: start.to_owned(), ..name.clone() })?;
        let newest = shards.iter().max_by_key(|shard| shard.table.created);
        let newest =
            newest.map(|shard| describe(access, &TableName { table: shard.table.name.clone(), ..name.clone() }, None));
        let whole = |info| TableInfo { name: name.clone(), kind: TableKind::View, rows: None, ..info };
        return Ok(newest.transpose()?.flatten().map(whole));
    }
    let Some(found) = access.lookup(None, name)? else { return Ok(None) };
    let table = &found.table;
    let (mut filter, mut modified) = (String::new(), table.modified);
    if let Some(id) = partition {
        let (Some(by), Some(of_row)) = (&table.partitioning, table.partition_id()) else {
            return Err(invalid(format!("{name} is not partitioned, so it has no partition {id}")));
        };
        let form = match by.unit {
            Unit::Hour => "yyyymmddhh",
            Unit::Day => "yyyymmdd",
            Unit::Month => "yyyymm",
            Unit::Year => "yyyy",
            Unit::Range { .. } => id,
        };
        if form.len() != id.len() && !id.starts_with("__") {
            return Err(invalid(format!("{id} is no partition of {name}, whose partitions are named {form}")));
        }
        filter = format!(" WHERE {of_row} = {}", quote::text(id));
        modified = Some(by.changed.get(id).copied().unwrap_or(by.built));
    }
    let kind = match table.form {
        Form::Table => TableKind::Table,
        Form::View { materialized: true, .. } => TableKind::MaterializedView,
        _ => TableKind::View,
    };
    let count = || {
        access
            .connection()?
            .query_row(&format!("SELECT count(*) FROM {}{filter}", found.sql), [], |row| row.get(0))
            .map_err(Into::into)
    };
    let rows: Option<Result<u64>> = (kind == TableKind::Table).then(count);
    Ok(Some(TableInfo {
        name: TableName { project: name.project.clone().or(table.project.clone()), ..name.clone() },
        kind,
        columns: table.columns.iter().map(|column| column.ty.column(column.name.clone())).collect(),
        rows: rows.transpose()?,
        streaming_rows: None,
        modified,
        partitioned: table.partitioning.is_some(),
    }))
}

pub fn preview(access: &Access, name: &TableName, rows: usize) -> Result<Rows> {
    let (session, found) = (Session::new(access, None), access.table(None, name)?);
    let all = session.translate(|scope| scope.rows_of(&found))?;
    let sql = format!("SELECT * FROM ({}) LIMIT {}", all.sql, rows.min(1 << 60));
    Ok(session.result(&Relation { sql, ..all })?.rows)
}

pub fn annotate(access: &Access, name: &TableName, annotations: Annotations) -> Result<()> {
    access.claim(name)?;
    let mut table = (*access.table(None, name)?.table).clone();
    table.description = annotations.description.or(table.description);
    table.column_descriptions.extend(annotations.columns.into_iter().map(|(path, text)| (path.join("."), text)));
    table.labels.extend(annotations.labels);
    access.atomically(|| access.note(table))
}

pub fn store_sample(access: &Access, name: &TableName, rows: &Rows) -> Result<()> {
    let fields: Vec<_> =
        rows.columns.iter().map(|column| Field { name: column.name.clone(), ty: Type::of_column(column) }).collect();
    let columns = fields.iter().map(|field| TableColumn::new(field.name.clone(), field.ty.clone())).collect();
    let ty = Type::Struct(fields.clone()).array();
    let batch = |rows: &[Vec<serde_json::Value>]| {
        let row = |row: &Vec<_>| {
            fields
                .iter()
                .zip(row)
                .map(|(field, cell)| (field.name.clone(), wire::from_cell(cell, &field.ty)))
                .collect::<serde_json::Value>()
        };
        let texts: serde_json::Value = rows.iter().map(row).collect();
        format!("SELECT sampled.* FROM (SELECT unnest({}) AS sampled)", wire::constant(&texts.to_string(), &ty))
    };
    access.claim(name)?;
    access.run(&format!("CREATE TEMP TABLE staged AS {}", batch(&[])))?;
    for rows in rows.rows.chunks(BATCH) {
        access.run(&format!("INSERT INTO temp.main.staged {}", batch(rows)))?;
    }
    let mut session = Session::new(access, None);
    session.sampled.set(true);
    session.create(Table { columns, ..access.own()?.place(name)? }, "SELECT * FROM temp.main.staged", false)
}
