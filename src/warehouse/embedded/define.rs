//! Running `CREATE` and `DROP`.

use std::sync::Arc;

use jiff::Timestamp;
use sqlparser::ast::{Expr, Query};

use super::access::Transaction;
use super::error::{invalid, unsupported};
use super::quote;
use super::schema;
use super::session::Session;
use super::table::{Form, Table, TableColumn, routine_name};
use super::translate::{Found, Relation, Typed, stored, table_name};
use crate::model::TableName;
use crate::warehouse::Result;
use crate::warehouse::syntax::{
    self, Body, ColumnDefinition, Definition, DefinitionAction, Existing, Object, TableSource,
};

fn noun(object: Object) -> &'static str {
    match object {
        Object::Table => "table",
        Object::View => "view",
        Object::MaterializedView => "materialized view",
        Object::Schema => "dataset",
        Object::Function | Object::TableFunction | Object::Procedure => "routine",
    }
}

impl Session<'_> {
    pub fn define(&mut self, definition: &Definition) -> Result<()> {
        let Definition { object, name: path, action, .. } = definition;
        let (shown, noun) = (path.join("."), noun(*object));
        let creates = matches!(action, DefinitionAction::Create { .. });
        let temporary = definition.temporary
            || (path.len() == 1 && !creates && *object != Object::Schema)
            || path.first().is_some_and(|first| first.eq_ignore_ascii_case("_SESSION"));
        if temporary && noun == "routine" {
            return self.temporary_function(definition);
        }
        if !temporary && self.access.transaction.get() != Transaction::None {
            return Err(invalid(format!("a transaction cannot create, alter or drop the {noun} {shown}")));
        }
        if *object == Object::Schema {
            return self.dataset(path, action);
        }
        let name = match (temporary, path.as_slice()) {
            (true, [name] | [_, name])
                if noun == "table" && (path.len() == 1 || shown.to_uppercase().starts_with("_SESSION.")) =>
            {
                TableName { project: None, dataset: String::new(), table: name.clone() }
            }
            (true, _) => {
                return Err(invalid(format!(
                    "{shown} cannot be a temporary {noun}; name its dataset, or leave TEMP out"
                )));
            }
            (false, _) if noun == "routine" => routine_name(table_name(path)?),
            (false, _) => table_name(path)?,
        };
        let old =
            if temporary { self.bindings.temporary(path).map(Found::temporary) } else { self.access.claim(&name)? };
        match (action, old) {
            (DefinitionAction::Create { existing: Existing::Keep, .. }, Some(_)) => Ok(()),
            (DefinitionAction::Create { existing: Existing::Fail, .. }, Some(_)) => {
                Err(invalid(format!("{shown} exists already")))
            }
            (_, Some(old)) if old.table.noun() != noun => {
                Err(invalid(format!("{shown} is a {}, not a {noun}", old.table.noun())))
            }
            (DefinitionAction::Create { options, body, .. }, old) => {
                let mut table = match old {
                    _ if temporary => Table { schema: "main".to_owned(), name: name.table, ..Table::default() },
                    Some(Found { table: old, .. }) => {
                        let project = old.project.clone().or(name.project);
                        Table { schema: old.schema.clone(), name: name.table, project, ..Table::default() }
                    }
                    None => self.access.own()?.place(&name)?,
                };
                let rows = self.shape(&mut table, *object, body)?;
                self.set_options(&mut table, options)?;
                self.create(table, &rows, temporary)
            }
            (DefinitionAction::Alter { alterations, .. }, Some(old)) => self.alter(&old, alterations),
            (DefinitionAction::Drop { .. }, Some(old)) => {
                self.access.atomically(|| self.drop_one(&old))?;
                self.bindings.tables.retain(|_, table| !Arc::ptr_eq(table, &old.table));
                Ok(())
            }
            (
                DefinitionAction::Alter { if_exists: true, .. } | DefinitionAction::Drop { if_exists: true, .. },
                None,
            ) => Ok(()),
            (_, None) => Err(invalid(format!("{noun} {shown} was not found"))),
        }
    }

    fn temporary_function(&mut self, definition: &Definition) -> Result<()> {
        let shown = definition.name.join(".");
        let (key, functions) = (shown.to_lowercase(), &mut self.bindings.functions);
        match &definition.action {
            DefinitionAction::Create { .. } if definition.name.len() > 1 => {
                Err(invalid(format!("the temporary function {shown} cannot be in a dataset")))
            }
            DefinitionAction::Create { existing: Existing::Keep, .. } if functions.contains_key(&key) => Ok(()),
            DefinitionAction::Create { existing: Existing::Fail, .. } if functions.contains_key(&key) => {
                Err(invalid(format!("function {shown} exists already")))
            }
            DefinitionAction::Create { body, .. } if definition.object == Object::Function => {
                let Body::Routine(routine) = &**body else { return Err(invalid("a function needs a body")) };
                functions.insert(key, syntax::parse_routine(&routine.text).map_err(invalid)?.into());
                Ok(())
            }
            DefinitionAction::Drop { if_exists, .. } if functions.remove(&key).is_some() || *if_exists => Ok(()),
            DefinitionAction::Drop { .. } => Err(invalid(format!("function {shown} was not found"))),
            _ => Err(unsupported(format!("this statement on the temporary routine {shown}"))),
        }
    }

    fn dataset(&self, path: &[String], action: &DefinitionAction) -> Result<()> {
        let all = table_name(&[path, &["*".to_owned()]].concat())?;
        // Refuses a dataset of another environment.
        self.access.claim(&all)?;
        let (contents, connection, dataset) = (self.access.own()?, self.access.connection()?, all.dataset.clone());
        match (action, contents.has_schema(&dataset)) {
            (DefinitionAction::Create { existing: Existing::Fail, .. }, true) => {
                Err(invalid(format!("dataset {dataset} exists already")))
            }
            (DefinitionAction::Create { .. }, _) => contents.ensure_schema(connection, &dataset),
            (DefinitionAction::Alter { if_exists, .. } | DefinitionAction::Drop { if_exists, .. }, false) => {
                if *if_exists {
                    Ok(())
                } else {
                    Err(invalid(format!("dataset {dataset} was not found")))
                }
            }
            (DefinitionAction::Alter { .. }, true) => Ok(()),
            (DefinitionAction::Drop { cascade, .. }, true) => {
                let tables = contents.starting(connection, &TableName { table: String::new(), ..all.clone() })?;
                if !cascade && !tables.is_empty() {
                    return Err(invalid(format!("dataset {dataset} is not empty; add CASCADE to drop its tables too")));
                }
                let claimed = tables
                    .iter()
                    .map(|table| self.access.claim(&TableName { table: table.name.clone(), ..all.clone() }));
                let claimed = claimed.collect::<Result<Vec<_>>>()?;
                self.access.atomically(|| claimed.iter().flatten().try_for_each(|found| self.drop_one(found)))?;
                contents.drop_schema_if_empty(connection, &dataset)
            }
        }
    }

    fn drop_one(&self, found: &Found) -> Result<()> {
        self.access.run(&format!("DROP {} {}", found.table.keyword(), found.sql))?;
        if !found.is_temporary() {
            self.access.note_dropped(found.table.clone());
        }
        Ok(())
    }

    /// Gives the table its form and columns, and returns the query for its rows.
    fn shape(&self, table: &mut Table, object: Object, body: &Body) -> Result<String> {
        match body {
            Body::Table { columns, partition, cluster, source } => {
                let rows = self.table_rows(table, columns, source)?;
                if let Some(name) = cluster.iter().find(|name| table.column(name).is_none()) {
                    return Err(invalid(format!("there is no column {name} to cluster by")));
                }
                if let Some(by) = partition {
                    table.partitioning = Some(schema::partitioning(table, by)?);
                }
                Ok(rows)
            }
            Body::View { columns, query } => {
                let relation = self.view_rows(&query.tree)?;
                table.columns = schema::columns_of(&relation, columns)?;
                let materialized = object == Object::MaterializedView;
                table.form = Form::View { query: query.text.clone(), materialized, renamed: !columns.is_empty() };
                Ok(relation.sql)
            }
            Body::Routine(routine) => {
                table.form = Form::Routine(routine.text.clone());
                Ok("SELECT 1".to_owned())
            }
            Body::Schema => Err(invalid("a dataset has no columns")),
        }
    }

    fn view_rows(&self, query: &Query) -> Result<Relation> {
        self.translate(|scope| scope.of_view().query(query)).map(Relation::flattened)
    }

    fn table_rows(&self, table: &mut Table, written: &[ColumnDefinition], source: &TableSource) -> Result<String> {
        for column in written {
            let column = self.column(table, column)?;
            table.columns.push(column);
        }
        let relation = match source {
            TableSource::Query(query) => Some(self.relation(query)?),
            TableSource::Like(path) | TableSource::Copy(path) => {
                let copies = matches!(source, TableSource::Copy(_));
                let (other, rows) = self.translate(|scope| {
                    let found = scope.find(path)?;
                    Ok((found.table.clone(), scope.rows_of(&found)?))
                })?;
                table.columns.clone_from(&other.columns);
                table.partitioning = other.partitioning.as_ref().map(|by| by.anew());
                copies.then_some(rows)
            }
            TableSource::Empty => None,
        };
        if table.columns.is_empty() {
            let relation = relation.as_ref().ok_or_else(|| invalid("a table needs columns or a query"))?;
            table.columns = schema::columns_of(relation, &[])?;
        }
        let Some(relation) = relation else {
            let nulls = table.columns.iter().map(|column| Typed::null(column.ty.clone()).sql);
            return Ok(format!("SELECT {} LIMIT 0", quote::list(nulls)));
        };
        if relation.columns.len() != table.columns.len() {
            return Err(invalid(format!(
                "the table has {} columns, but its query {}",
                table.columns.len(),
                relation.columns.len()
            )));
        }
        let column = |at: usize| table.columns.get(at).ok_or_else(|| invalid("a column is missing"));
        Ok(relation.map(|at, value| stored(value, column(at)?))?.sql)
    }

    /// A column for the table, which takes its description.
    pub fn column(&self, table: &mut Table, written: &ColumnDefinition) -> Result<TableColumn> {
        if table.column(&written.name).is_some() {
            return Err(invalid(format!("duplicate column name {}", written.name)));
        }
        let column = schema::column(written)?;
        self.translate(|scope| scope.default_of(&column))?;
        self.describe_column(table, &column.name, &written.options)?;
        Ok(column)
    }

    pub fn describe_column(&self, table: &mut Table, name: &str, options: &[(String, Expr)]) -> Result<()> {
        let mut described = Table::default();
        self.set_options(&mut described, options)?;
        table.column_descriptions.extend(described.description.map(|text| (name.to_owned(), text)));
        Ok(())
    }

    /// The old table stays whole unless all of this works.
    pub fn create(&mut self, mut table: Table, rows: &str, temporary: bool) -> Result<()> {
        let names = quote::list(table.columns.iter().map(|column| quote::name(&column.name)));
        let names = if names.is_empty() { names } else { format!("({names})") };
        // A view is translated afresh by each query, which then sees whether it reads a sample.
        table.sampled = self.sampled.get() && table.form == Form::Table;
        if temporary {
            self.access.run(&format!("CREATE OR REPLACE TEMP TABLE {} {names} AS {rows}", quote::name(&table.name)))?;
            self.bindings.tables.insert(table.name.to_lowercase(), Arc::new(table));
            return Ok(());
        }
        let contents = self.access.own()?;
        contents.ensure_schema(self.access.connection()?, &table.schema)?;
        self.access.atomically(|| {
            self.access.run(&format!(
                "CREATE OR REPLACE {} {} {names} AS {rows}",
                table.keyword(),
                contents.sql(&table)
            ))?;
            let now = Timestamp::now();
            (table.created, table.modified) = (Some(now), Some(now));
            table.partitioning.iter_mut().for_each(|partitioning| partitioning.built = now);
            self.access.note(table)
        })
    }
}
