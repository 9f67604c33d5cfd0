//! A translated query with the types of its columns.

use super::scope::{Named, Range};
use super::{Translator, Typed};
use crate::warehouse::Result;
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::types::Type;

#[derive(Clone)]
pub struct Relation {
    /// A whole query, whose columns DuckDB knows as `c1`, `c2` and so on.
    pub sql: String,
    /// Each with the SQL that reads it, which for a literal is the literal, so that it still coerces as one.
    pub columns: Vec<Named>,
    /// Its rows are the values of its one column, as after `SELECT AS STRUCT`.
    pub of_values: bool,
}

pub fn column_name(at: usize) -> String {
    format!("c{}", at + 1)
}

impl Relation {
    /// `SELECT columns` and then `rest`.
    pub fn select(head: &str, columns: Vec<Named>, rest: &str) -> Self {
        let items = columns.iter().enumerate().map(|(at, (_, value))| match value.ty {
            Type::Null => format!("CAST({} AS BIGINT) AS {}", value.sql, column_name(at)),
            _ => format!("{} AS {}", value.sql, column_name(at)),
        });
        let sql = format!("{head} {}{rest}", quote::list(items));
        let read = |(at, (name, value)): (usize, Named)| {
            (name, if value.is_constant() { value } else { Typed::new(column_name(at), value.ty) })
        };
        Self { sql, columns: columns.into_iter().enumerate().map(read).collect(), of_values: false }
    }

    /// The same rows, with other columns made from these.
    pub fn project(self, columns: Vec<Named>) -> Self {
        let unchanged = |((_, new), (_, old)): (&Named, &Named)| new.sql == old.sql;
        if columns.len() == self.columns.len() && columns.iter().zip(&self.columns).all(unchanged) {
            return Self { columns, ..self };
        }
        Self { of_values: self.of_values, ..Self::select("SELECT", columns, &format!(" FROM ({})", self.sql)) }
    }

    /// The same rows, with each column converted.
    pub fn map(self, mut convert: impl FnMut(usize, &Typed) -> Result<Typed>) -> Result<Self> {
        let columns =
            self.columns.iter().enumerate().map(|(at, (name, value))| Ok((name.clone(), convert(at, value)?)));
        let columns = columns.collect::<Result<_>>()?;
        Ok(self.project(columns))
    }

    /// As a statement returns or stores it: a table of structs has their fields as its columns.
    pub fn flattened(self) -> Self {
        let fields = self.columns.first().filter(|_| self.of_values).map(|(_, value)| value.fields());
        let flat = match fields.filter(|fields| !fields.is_empty()) {
            Some(fields) => self.project(fields),
            None => self,
        };
        Self { of_values: false, ..flat }
    }

    /// The columns as an enclosing query reads them from `alias`.
    pub fn read_from(&self, alias: &str) -> Vec<Named> {
        let read = |(at, (name, value)): (usize, &Named)| {
            (name.clone(), Typed::new(format!("{alias}.{}", column_name(at)), value.ty.settled()))
        };
        self.columns.iter().enumerate().map(read).collect()
    }

    /// Its SQL in a `FROM` clause, and the table that it is there.
    pub fn range(&self, translator: &Translator, name: String, marked: bool) -> (String, Range) {
        let alias = translator.alias();
        let (sql, present) = mark(format!("({})", self.sql), &alias, marked);
        let columns = self.read_from(&alias);
        let range = match columns.first().filter(|_| self.of_values) {
            Some((_, value)) => Range::of_values(name, value.clone()),
            None => Range { alias: name, columns, present, ..Range::default() },
        };
        (sql, range)
    }
}

/// A table under an alias, with a column that tells its rows from those that an outer join makes up, if `marked`.
pub fn mark(table: String, alias: &str, marked: bool) -> (String, Option<String>) {
    match marked {
        true => (format!("(SELECT *, true AS \"#row\" FROM {table}) AS {alias}"), Some(format!("{alias}.\"#row\""))),
        false => (format!("{table} AS {alias}"), None),
    }
}

impl Range {
    pub fn of_values(alias: String, value: Typed) -> Self {
        let columns =
            if matches!(value.ty, Type::Struct(_)) { value.fields() } else { vec![(alias.clone(), value.clone())] };
        Self { alias, columns, value: Some(value), ..Self::default() }
    }
}
