//! The datasets and tables of one attached file, kept in memory so that a statement need not ask DuckDB for them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, Mutex};

use duckdb::Connection;

use super::database::lock;
use super::error::{invalid, unsupported};
use super::quote;
use super::table::{Form, Table, TableColumn};
use super::types::Type;
use crate::model::TableName;
use crate::warehouse::Result;

/// A dataset and a table in lower case, as DuckDB tells no others apart.
pub type Key = (String, String);

pub struct Contents {
    alias: String,
    schemas: Mutex<BTreeSet<String>>,
    /// Under each key, one for each project that has such a table.
    tables: Mutex<BTreeMap<Key, Vec<Entry>>>,
    /// The tables that a statement is changing.
    busy: Mutex<HashSet<Key>>,
}

#[derive(Clone)]
struct Entry {
    table: Arc<Table>,
    /// Its notes are known to fit its columns, which another tool may have altered.
    checked: bool,
}

pub fn key(dataset: &str, table: &str) -> Key {
    (dataset.to_lowercase(), table.to_lowercase())
}

/// No project's name has a slash, so a sample is found by its full name alone.
pub fn is_apart(project: Option<&str>) -> bool {
    project.is_some_and(|project| project.contains('/'))
}

impl Contents {
    pub fn read(connection: &Connection, alias: &str) -> Result<Self> {
        let here = format!("WHERE database_name = {}", quote::text(alias));
        let mut statement = connection.prepare(&format!(
            "SELECT schema_name, table_name, comment, false FROM duckdb_tables() {here} UNION ALL \
             SELECT schema_name, view_name, comment, true FROM duckdb_views() {here} AND NOT internal UNION ALL \
             SELECT schema_name, NULL, NULL, false FROM duckdb_schemas() {here}"
        ))?;
        let contents = Self {
            alias: alias.to_owned(),
            schemas: Mutex::default(),
            tables: Mutex::default(),
            busy: Mutex::default(),
        };
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let (schema, comment, is_view): (String, Option<String>, bool) = (row.get(0)?, row.get(2)?, row.get(3)?);
            let Some(name) = row.get(1)? else {
                lock(&contents.schemas).insert(schema);
                continue;
            };
            let foreign = || Table {
                form: if is_view { Form::ForeignView } else { Form::Table },
                foreign: true,
                ..Table::default()
            };
            let table =
                Table { schema, name, ..Table::from_comment(&comment.unwrap_or_default())?.unwrap_or_else(foreign) };
            let checked = matches!(table.form, Form::View { .. } | Form::Routine(_));
            contents.enter(Entry { table: Arc::new(table), checked });
        }
        Ok(contents)
    }

    /// The table's full name in DuckDB.
    pub fn sql(&self, table: &Table) -> String {
        format!("{}.{}", self.schema_sql(&table.schema), quote::name(&table.name))
    }

    pub fn schema_sql(&self, schema: &str) -> String {
        format!("{}.{}", quote::name(&self.alias), quote::name(schema))
    }

    fn enter(&self, entry: Entry) {
        let mut tables = lock(&self.tables);
        let entries = tables.entry(key(entry.table.dataset(), &entry.table.name)).or_default();
        entries.retain(|old| old.table.schema != entry.table.schema);
        entries.push(entry);
    }

    pub fn put(&self, table: Arc<Table>) {
        self.enter(Entry { table, checked: true });
    }

    pub fn remove(&self, table: &Table) {
        if let Some(entries) = lock(&self.tables).get_mut(&key(table.dataset(), &table.name)) {
            entries.retain(|old| old.table.schema != table.schema);
        }
    }

    /// A name with no project means the table that was made with none, else the only one of any project.
    pub fn find(&self, connection: &Connection, name: &TableName) -> Result<Option<Arc<Table>>> {
        let mut entries = lock(&self.tables).get(&key(&name.dataset, &name.table)).cloned().unwrap_or_default();
        entries.retain(|entry| entry.table.dataset() == name.dataset && entry.table.name == name.table);
        if entries.iter().any(|entry| entry.table.project == name.project) || is_apart(name.project.as_deref()) {
            entries.retain(|entry| entry.table.project == name.project);
        } else if name.project.is_some() {
            entries.retain(|entry| entry.table.project.is_none());
        } else {
            entries.retain(|entry| !is_apart(entry.table.project.as_deref()));
        }
        match entries.as_slice() {
            [] => Ok(None),
            [entry] if entry.checked => Ok(Some(entry.table.clone())),
            [entry] => self.check(connection, &entry.table).map(Some),
            several => {
                let projects = quote::list(several.iter().filter_map(|entry| entry.table.project.as_ref()));
                Err(invalid(format!("{name} is in several projects ({projects}); name the one that you mean")))
            }
        }
    }

    fn check(&self, connection: &Connection, table: &Arc<Table>) -> Result<Arc<Table>> {
        let mut statement = connection.prepare(&format!("SELECT * FROM {} LIMIT 0", self.sql(table)))?;
        statement.execute([])?;
        let column = |(at, name)| TableColumn::new(name, Type::of_duckdb(&statement.column_logical_type(at)));
        let columns: Vec<_> = statement.column_names().into_iter().enumerate().map(column).collect();
        let same =
            |(one, other): (&TableColumn, &TableColumn)| one.name == other.name && one.ty.duckdb() == other.ty.duckdb();
        let checked = match columns.len() == table.columns.len() && columns.iter().zip(&table.columns).all(same) {
            true => table.clone(),
            false => {
                Arc::new(Table { columns, foreign: true, modified: None, partitioning: None, ..(**table).clone() })
            }
        };
        // A statement may have replaced the table meanwhile.
        let mut tables = lock(&self.tables);
        let entries = tables.get_mut(&key(table.dataset(), &table.name)).into_iter().flatten();
        for entry in entries.filter(|entry| Arc::ptr_eq(&entry.table, table)) {
            *entry = Entry { table: checked.clone(), checked: true };
        }
        Ok(checked)
    }

    /// What `find` gives for each name that starts so. An empty dataset stands for all.
    pub fn starting(&self, connection: &Connection, start: &TableName) -> Result<Vec<Arc<Table>>> {
        let names: BTreeSet<TableName> = {
            let tables = lock(&self.tables);
            let all = tables.values().flatten().map(|entry| &entry.table);
            let fitting = all.filter(|table| start.dataset.is_empty() || table.dataset() == start.dataset);
            let name = |table: &Arc<Table>| TableName {
                project: start.project.clone(),
                dataset: table.dataset().to_owned(),
                table: table.name.clone(),
            };
            fitting.filter(|table| table.name.starts_with(&start.table)).map(name).collect()
        };
        names.iter().filter_map(|name| self.find(connection, name).transpose()).collect()
    }

    /// An empty table in the place for a new one of this name.
    pub fn place(&self, name: &TableName) -> Result<Table> {
        let neighbours = lock(&self.tables).get(&key(&name.dataset, &name.table)).cloned().unwrap_or_default();
        let spelled_otherwise =
            |entry: &&Entry| entry.table.dataset() != name.dataset || entry.table.name != name.table;
        if let Some(Entry { table, .. }) = neighbours.iter().find(spelled_otherwise) {
            let other = format!("{}.{}", table.dataset(), table.name);
            return Err(unsupported(format!("names that differ only in letter case, as {name} and {other} do")));
        }
        let taken = neighbours.iter().any(|entry| entry.table.schema == name.dataset);
        let schema = match &name.project {
            Some(project) if taken || is_apart(Some(project)) => format!("{project}.{}", name.dataset),
            _ => name.dataset.clone(),
        };
        Ok(Table { schema, name: name.table.clone(), project: name.project.clone(), ..Table::default() })
    }

    pub fn has_schema(&self, schema: &str) -> bool {
        lock(&self.schemas).contains(schema)
    }

    /// Outside any transaction, since two that made the same schema would conflict.
    pub fn ensure_schema(&self, connection: &Connection, schema: &str) -> Result<()> {
        let mut schemas = lock(&self.schemas);
        if schemas.contains(schema) {
            return Ok(());
        }
        if let Some(other) = schemas.iter().find(|other| other.eq_ignore_ascii_case(schema)) {
            return Err(unsupported(format!("datasets that differ only in letter case, as {schema} and {other} do")));
        }
        connection.execute_batch(&format!("CREATE SCHEMA {}", self.schema_sql(schema)))?;
        schemas.insert(schema.to_owned());
        Ok(())
    }

    /// Leaves a schema that still has another project's tables.
    pub fn drop_schema_if_empty(&self, connection: &Connection, schema: &str) -> Result<()> {
        let mut schemas = lock(&self.schemas);
        let empty = lock(&self.tables).values().flatten().all(|entry| entry.table.schema != schema);
        if empty && schema != "main" && schemas.contains(schema) {
            connection.execute_batch(&format!("DROP SCHEMA {}", self.schema_sql(schema)))?;
            schemas.remove(schema);
        }
        Ok(())
    }

    /// Whether the table was free, and is now the caller's to change.
    pub fn claim(&self, key: &Key) -> bool {
        lock(&self.busy).insert(key.clone())
    }

    pub fn free(&self, key: &Key) {
        lock(&self.busy).remove(key);
    }
}
