//! Running `ALTER`, and `OPTIONS`.

use std::sync::Arc;

use sqlparser::ast::Expr;

use super::error::{invalid, unsupported};
use super::session::Session;
use super::table::{Form, Table};
use super::translate::{Found, Typed};
use super::types::{Field, Type};
use super::{quote, schema, wire};
use crate::model::TableName;
use crate::warehouse::Result;
use crate::warehouse::syntax::Alteration;

impl Session<'_> {
    /// Other options say how BigQuery stores and bills a table, or when it expires, and are passed over.
    pub fn set_options(&self, table: &mut Table, options: &[(String, Expr)]) -> Result<()> {
        for (name, value) in options {
            match name.as_str() {
                "description" => table.description = self.text(value, &Type::String, name)?,
                "labels" => {
                    let ty = Type::Struct(vec![Field { name: String::new(), ty: Type::String }; 2]).array();
                    let pairs = wire::decode(self.text(value, &ty, name)?, &ty);
                    let pairs = pairs.as_array().into_iter().flatten().filter_map(|pair| {
                        let mut texts = pair.as_object()?.values().map(|text| text.as_str().map(str::to_owned));
                        texts.next()?.zip(texts.next()?)
                    });
                    table.labels = pairs.collect();
                }
                "rounding_mode" | "default_rounding_mode" => return Err(unsupported(format!("the option {name}"))),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn alter(&mut self, old: &Found, alterations: &[Alteration]) -> Result<()> {
        let mut table = (*old.table).clone();
        self.access.atomically(|| {
            for alteration in alterations {
                if table.form != Form::Table
                    && !matches!(alteration, Alteration::SetOptions(_) | Alteration::SetColumnOptions { .. })
                {
                    return Err(invalid(format!("only the options of a {} can be altered", table.noun())));
                }
                if let Some(action) = self.alteration(&mut table, alteration)? {
                    self.access.run(&format!("ALTER TABLE {} {action}", old.sql))?;
                }
            }
            if old.is_temporary() {
                return Ok(());
            }
            self.access.note_dropped(old.table.clone());
            self.access.note(table.clone())
        })?;
        if old.is_temporary() {
            self.bindings.tables.remove(&old.table.name.to_lowercase());
            self.bindings.tables.insert(table.name.to_lowercase(), Arc::new(table));
        }
        Ok(())
    }

    /// Changes the notes, and gives what DuckDB must do to match.
    fn alteration(&self, table: &mut Table, alteration: &Alteration) -> Result<Option<String>> {
        let (name, optional) = match alteration {
            Alteration::AddColumn { column, if_missing: true } if table.column(&column.name).is_some() => {
                return Ok(None);
            }
            Alteration::AddColumn { column, .. } if column.required || column.default.is_some() => {
                return Err(invalid(format!("column {} cannot be added with NOT NULL or a DEFAULT", column.name)));
            }
            Alteration::AddColumn { column, .. } => {
                let column = self.column(table, column)?;
                let empty = if matches!(column.ty, Type::Array(_)) { " DEFAULT []" } else { "" };
                let action = format!("ADD COLUMN {} {}{empty}", quote::name(&column.name), column.ty.duckdb());
                table.columns.push(column);
                return Ok(Some(action));
            }
            Alteration::Rename(to) => {
                let name = TableName {
                    project: table.project.clone(),
                    dataset: table.dataset().to_owned(),
                    table: to.clone(),
                };
                // Only a temporary table has no time of creation and is dagdeck's own.
                if (table.created.is_some() || table.foreign) && self.access.claim(&name)?.is_some() {
                    return Err(invalid(format!("{name} exists already")));
                }
                table.name.clone_from(to);
                return Ok(Some(format!("RENAME TO {}", quote::name(to))));
            }
            Alteration::SetOptions(options) => return self.set_options(table, options).map(|()| None),
            Alteration::SetColumnOptions { column, options } => {
                return self.describe_column(table, column, options).map(|()| None);
            }
            Alteration::Key => return Ok(None),
            Alteration::DropColumn { column, if_exists } | Alteration::RenameColumn { column, if_exists, .. } => {
                (column, *if_exists)
            }
            Alteration::SetColumnType { column, .. }
            | Alteration::SetDefault { column, .. }
            | Alteration::DropNotNull { column } => (column, false),
        };
        let partitions = table.partitioning.as_ref().is_some_and(|by| by.column.eq_ignore_ascii_case(name));
        let Some(column) = table.columns.iter_mut().find(|column| column.name.eq_ignore_ascii_case(name)) else {
            return if optional {
                Ok(None)
            } else {
                Err(invalid(format!("table {} has no column {name}", table.name)))
            };
        };
        let quoted = quote::name(name);
        Ok(match alteration {
            Alteration::SetDefault { default, .. } => {
                column.default = default.as_ref().map(|default| default.text.clone());
                self.translate(|scope| scope.default_of(column)).map(|_| None)?
            }
            Alteration::DropNotNull { .. } => {
                column.required = false;
                None
            }
            _ if partitions => {
                return Err(invalid(format!("column {name} partitions the table, so it cannot be altered")));
            }
            Alteration::RenameColumn { to, .. } => {
                column.name.clone_from(to);
                Some(format!("RENAME COLUMN {quoted} TO {}", quote::name(to)))
            }
            Alteration::SetColumnType { data_type, .. } => {
                let (ty, limit) = schema::limited_type(data_type)?;
                let value = Typed::new(&quoted, column.ty.clone()).expect(&ty, &format!("column {name}"))?;
                (column.ty, column.limit) = (ty, limit);
                Some(format!("ALTER COLUMN {quoted} SET DATA TYPE {} USING {}", column.ty.duckdb(), value.sql))
            }
            _ => {
                table.columns.retain(|column| !column.name.eq_ignore_ascii_case(name));
                Some(format!("DROP COLUMN {quoted}"))
            }
        })
    }
}
