//! What a name in `FROM` reads: a `WITH` subquery, a table, a view, a wildcard or a table function.

use std::sync::Arc;

use sqlparser::ast::FunctionArg;

use super::query::combine;
use super::relation::mark;
use super::scope::{Named, Range};
use super::{Found, Relation, Scope, Typed, builtin, information, table_name};
use crate::model::TableName;
use crate::warehouse::embedded::error::invalid;
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::table::{Form, Table};
use crate::warehouse::embedded::types::Type;
use crate::warehouse::{Result, syntax};

/// A table's columns, as the query reads them from `alias`.
pub fn columns(table: &Table, alias: &str) -> Vec<Named> {
    let read = |name: &str, ty: &Type| match table.foreign {
        true => format!("CAST({alias}.{} AS {})", quote::name(name), ty.duckdb()),
        false => format!("{alias}.{}", quote::name(name)),
    };
    let columns = table.columns.iter();
    columns.map(|column| (column.name.clone(), Typed::new(read(&column.name, &column.ty), column.ty.clone()))).collect()
}

impl Scope<'_> {
    pub(super) fn source(
        &self,
        path: &[String],
        arguments: Option<&[FunctionArg]>,
        name: String,
        marked: bool,
    ) -> Result<(String, Range)> {
        let translator = self.translator;
        if let Some(arguments) = arguments {
            return Ok(self.table_function(path, arguments)?.range(translator, name, marked));
        }
        if let [only] = path
            && let Some(cte) = self.outward().find_map(|scope| scope.ctes.get(&only.to_lowercase()))
        {
            let read = Relation { sql: format!("SELECT * FROM {}", cte.sql), ..cte.clone() };
            return Ok(read.range(translator, name, marked));
        }
        if let Some(view) = information::view(self, path) {
            return Ok(view?.range(translator, name, marked));
        }
        if path.last().is_some_and(|table| table.ends_with('*')) {
            let (sql, mut range) = self.wildcard(table_name(path)?)?.range(translator, name, marked);
            range.hidden.extend(range.columns.pop());
            return Ok((sql, range));
        }
        let found = self.find(path)?;
        if matches!(found.table.form, Form::View { .. }) {
            return Ok(self.rows_of(&found)?.range(translator, name, marked));
        }
        let alias = translator.alias();
        let (sql, present) = mark(found.sql, &alias, marked);
        Ok((sql, Range { alias: name, columns: columns(&found.table, &alias), present, ..Range::default() }))
    }

    /// A temporary or stored table or view.
    pub fn find(&self, path: &[String]) -> Result<Found> {
        let found = match self.translator.bindings.temporary(path).filter(|_| !self.stored) {
            Some(table) => Found::temporary(table),
            None => self.translator.catalog.table(self.home.as_deref(), &table_name(path)?)?,
        };
        self.translator.sampled.set(self.translator.sampled() || found.table.sampled);
        Ok(found)
    }

    /// All of a table or view.
    pub fn rows_of(&self, found: &Found) -> Result<Relation> {
        let Form::View { query, renamed, .. } = &found.table.form else {
            self.translator.sampled.set(self.translator.sampled() || found.table.sampled);
            let alias = self.translator.alias();
            let from = format!(" FROM {} AS {alias}", found.sql);
            return Ok(Relation::select("SELECT", columns(&found.table, &alias), &from));
        };
        let name = format!("{}.{}", found.table.schema, found.table.name);
        if self.translator.views.borrow().contains(&found.sql) {
            return Err(invalid(format!("view {name} reads itself")));
        }
        self.translator.views.borrow_mut().push(found.sql.clone());
        let scope = Scope::stored(self.translator, found.environment.clone());
        let relation = syntax::parse_query(query).map_err(invalid).and_then(|query| scope.query(&query));
        self.translator.views.borrow_mut().pop();
        let mut relation = relation.map(Relation::flattened).map_err(|mut error| {
            if !error.message.contains(" in view ") {
                error.message += &format!(" in view {name}");
            }
            error
        })?;
        for ((name, _), given) in relation.columns.iter_mut().zip(&found.table.columns).filter(|_| *renamed) {
            name.clone_from(&given.name);
        }
        Ok(relation)
    }

    /// The matching tables under the newest one's columns, and then `_TABLE_SUFFIX`.
    fn wildcard(&self, pattern: TableName) -> Result<Relation> {
        let prefix = TableName { table: pattern.table.trim_end_matches('*').to_owned(), ..pattern.clone() };
        let matches = self.translator.catalog.tables(self.home.as_deref(), &prefix)?;
        if let Some(view) = matches.iter().find(|found| found.table.form != Form::Table) {
            return Err(invalid(format!(
                "{pattern} matches the view {}, but a wildcard reads only tables",
                view.table.name
            )));
        }
        let newest = matches.iter().max_by_key(|found| found.table.created);
        let newest = newest.ok_or_else(|| invalid(format!("{pattern} does not match any table")))?;
        let part = |found: &Found| {
            let alias = self.translator.alias();
            self.translator.sampled.set(self.translator.sampled() || found.table.sampled);
            let own = columns(&found.table, &alias);
            let mut columns = Vec::new();
            for wanted in &newest.table.columns {
                let value = own.iter().find(|(name, _)| name.eq_ignore_ascii_case(&wanted.name));
                let value = value.map_or(Some(Typed::null(wanted.ty.clone())), |(_, value)| widened(value, &wanted.ty));
                // As in BigQuery, it fails only a query that reads this column of this table.
                let differs = || {
                    let (column, older, newer) = (&wanted.name, &found.table.name, &newest.table.name);
                    let message = format!("column {column} has another type in {older} than in {newer}");
                    builtin::apply("ERROR", &[Typed::text(&message)])?.cast(&wanted.ty)
                };
                columns.push((wanted.name.clone(), value.map_or_else(differs, Ok)?));
            }
            let suffix = found.table.name.get(prefix.table.len()..).unwrap_or_default();
            columns.push(("_TABLE_SUFFIX".to_owned(), Typed::text(suffix)));
            Ok(Relation::select("SELECT", columns, &format!(" FROM {} AS {alias}", found.sql)))
        };
        combine("UNION ALL", matches.iter().map(part).collect::<Result<_>>()?)
    }
}

/// An older table's value under a newer schema, which may have more fields.
fn widened(value: &Typed, to: &Type) -> Option<Typed> {
    match (&value.ty, to) {
        (from, _) if from == to => Some(value.clone()),
        (Type::Array(from), Type::Array(to)) => {
            super::typed::each(value, from, |element| widened(&element, to).ok_or_else(|| invalid(""))).ok()
        }
        (Type::Struct(_), Type::Struct(fields)) => {
            let members = fields.iter().map(|field| {
                let member = value
                    .field(&field.name)
                    .map_or(Some(Typed::null(field.ty.clone())), |own| widened(&own, &field.ty));
                Some((field.name.clone(), member?))
            });
            Some(super::typed::unless_null(value, Typed::structure(members.collect::<Option<_>>()?).ok()?))
        }
        _ => None,
    }
}

impl super::Bindings {
    /// The temporary table with this name, which may start with `_SESSION`.
    pub fn temporary(&self, path: &[String]) -> Option<&Arc<Table>> {
        match path {
            [name] => self.tables.get(&name.to_lowercase()),
            [session, name] if session.eq_ignore_ascii_case("_SESSION") => self.tables.get(&name.to_lowercase()),
            _ => None,
        }
    }
}
