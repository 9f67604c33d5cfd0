//! The names that an expression can see, and BigQuery's rules for finding one.

use std::cell::Cell;
use std::collections::HashMap;

use sqlparser::ast::{Ident, NamedWindowDefinition};

use super::{Relation, Translator, Typed};
use crate::warehouse::embedded::error::invalid;
use crate::warehouse::{Result, WarehouseError};

/// A column, or any other value with a name. An empty name is none.
pub type Named = (String, Typed);

/// A table of a `FROM` clause.
#[derive(Clone, Default)]
pub struct Range {
    pub alias: String,
    /// The alias is the end of a whole name in backticks, so a column of that name hides it and others may have it too.
    pub weak: bool,
    pub columns: Vec<Named>,
    /// Such as `_TABLE_SUFFIX`, which `*` leaves out.
    pub hidden: Vec<Named>,
    /// What the alias means by itself in a table of values, such as an `UNNEST`.
    pub value: Option<Typed>,
    /// SQL that is NULL where an outer join found no row.
    pub present: Option<String>,
}

/// What a `FROM` clause brings into view.
#[derive(Clone, Default)]
pub struct Tables {
    pub ranges: Vec<Range>,
    /// In the order of `*`.
    pub columns: Vec<Named>,
    pub hidden: Vec<Named>,
}

pub struct Scope<'a> {
    pub(super) translator: &'a Translator<'a>,
    pub(super) parent: Option<&'a Scope<'a>>,
    /// The environment whose view or routine this is, where it is not the statement's own.
    pub(super) home: Option<String>,
    /// Inside a stored view or routine, which cannot see the script.
    pub(super) stored: bool,
    /// Inside a function's body, which cannot see the script's variables.
    pub(super) in_function: bool,
    /// A function's parameters, which any column of the same name hides.
    pub(super) arguments: Vec<Named>,
    /// By name in lower case. The SQL of each is its name in the translation.
    pub(super) ctes: HashMap<String, Relation>,
    pub(super) tables: Tables,
    /// The `SELECT` list, in the clauses that can see it.
    pub(super) aliases: Vec<Named>,
    pub(super) windows: &'a [NamedWindowDefinition],
    /// The order of the rows, where they are an array's elements.
    pub(super) order: Option<String>,
    /// The rows that count: for the aggregates of a `PIVOT`, or the values of a `MERGE` clause.
    pub(super) filter: Option<String>,
    /// How many columns of `tables`, aggregates and window functions have been used so far.
    pub(super) reads: Cell<usize>,
    pub(super) aggregates: Cell<usize>,
    pub(super) windowed: Cell<usize>,
}

/// Adds the position of `name` to an error that has none.
pub fn located(name: &Ident) -> impl Fn(WarehouseError) -> WarehouseError {
    let at = name.span.start;
    move |mut error| {
        if at.line > 0 && !error.message.contains(" at [") {
            error.message += &format!(" at [{}:{}]", at.line, at.column);
        }
        error
    }
}

/// The one value with this name.
pub fn only<'v>(values: impl IntoIterator<Item = &'v Named>, name: &str) -> Result<Option<&'v Typed>> {
    let mut found = values.into_iter().filter(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value);
    let first = found.next();
    match first.is_some_and(|first| found.any(|other| other.sql != first.sql)) {
        true => Err(invalid(format!("column name {name} is ambiguous"))),
        false => Ok(first),
    }
}

impl Range {
    fn row(&self) -> Result<Typed> {
        if let Some(value) = &self.value {
            return Ok(value.clone());
        }
        let row = Typed::structure(self.columns.clone())?.computed();
        Ok(match &self.present {
            Some(present) => super::typed::unless_null(&Typed::new(present, row.ty.clone()), row),
            None => row,
        })
    }
}

impl Tables {
    pub fn range(&self, alias: &str) -> Option<&Range> {
        let named = || self.ranges.iter().filter(|range| range.alias.eq_ignore_ascii_case(alias));
        named().find(|range| !range.weak).or_else(|| named().next().filter(|_| named().count() == 1))
    }

    pub fn add(&mut self, other: Self) -> Result<()> {
        let taken = |range: &Range| self.range(&range.alias).is_some_and(|known| !known.weak && !range.weak);
        if let Some(range) = other.ranges.iter().find(|range| !range.alias.is_empty() && taken(range)) {
            return Err(invalid(format!("duplicate table alias {} in the same FROM clause", range.alias)));
        }
        self.ranges.extend(other.ranges);
        self.columns.extend(other.columns);
        self.hidden.extend(other.hidden);
        Ok(())
    }

    /// The value that a path starts with, and how many of its names that took.
    fn find(&self, first: &str, second: Option<&str>) -> Result<Option<(Typed, usize)>> {
        let is_column = || self.columns.iter().any(|(name, _)| name.eq_ignore_ascii_case(first));
        let Some(range) = self.range(first).filter(|range| !range.weak || !is_column()) else {
            return Ok(only(self.columns.iter().chain(&self.hidden), first)?.map(|column| (column.clone(), 1)));
        };
        let column = second.map(|name| only(range.columns.iter().chain(&range.hidden), name)).transpose()?.flatten();
        match (column, second) {
            (Some(column), _) if range.value.as_ref().is_none_or(|value| value.sql != column.sql) => {
                Ok(Some((column.clone(), 2)))
            }
            (None, Some(name)) if range.value.is_none() => {
                Err(invalid(format!("name {name} not found inside {first}")))
            }
            _ => Ok(Some((range.row()?, 1))),
        }
    }
}

impl From<Range> for Tables {
    fn from(range: Range) -> Self {
        Self { columns: range.columns.clone(), hidden: range.hidden.clone(), ranges: vec![range] }
    }
}

impl<'a> Scope<'a> {
    pub fn new(translator: &'a Translator<'a>) -> Self {
        Self {
            translator,
            parent: None,
            home: None,
            stored: false,
            in_function: false,
            arguments: Vec::new(),
            ctes: HashMap::new(),
            tables: Tables::default(),
            aliases: Vec::new(),
            windows: &[],
            order: None,
            filter: None,
            reads: Cell::new(0),
            aggregates: Cell::new(0),
            windowed: Cell::new(0),
        }
    }

    /// The scope of a view or routine that the environment `home` stores.
    pub fn stored(translator: &'a Translator<'a>, home: Option<String>) -> Self {
        Self { home, stored: true, ..Self::new(translator) }
    }

    /// The scope of a view that is being made.
    pub fn of_view(&self) -> Self {
        Self::stored(self.translator, None)
    }

    pub(super) fn child(&self) -> Scope<'_> {
        let (home, stored, in_function) = (self.home.clone(), self.stored, self.in_function);
        Scope { parent: Some(self), home, stored, in_function, ..Scope::new(self.translator) }
    }

    pub(super) fn seeing(&self, tables: Tables) -> Scope<'_> {
        Scope { tables, ..self.child() }
    }

    pub(super) fn outward(&self) -> impl Iterator<Item = &Scope<'a>> {
        std::iter::successors(Some(self), |scope| scope.parent)
    }

    /// `a.b.c`: an alias, column or variable, and then fields.
    pub(super) fn path(&self, path: &[&Ident]) -> Result<Typed> {
        let [first, rest @ ..] = path else { return Err(invalid("a name is missing")) };
        let found = self.start(&first.value, rest.first().map(|second| second.value.as_str()));
        let (mut value, taken) =
            found.map_err(located(first))?.ok_or_else(|| located(first)(self.unknown(&first.value)))?;
        for field in path.iter().skip(taken) {
            value = value.field(&field.value).map_err(located(field))?;
        }
        Ok(value)
    }

    pub(super) fn start(&self, first: &str, second: Option<&str>) -> Result<Option<(Typed, usize)>> {
        for scope in self.outward() {
            let has = |alias: &&Typed, name| alias.field(name).is_ok();
            let found = match only(&scope.aliases, first)?.filter(|alias| second.is_none_or(|name| has(alias, name))) {
                Some(alias) if alias.is_volatile() => {
                    let what = format!("reading the alias {first} of a random value here; use a subquery");
                    return Err(crate::warehouse::embedded::error::unsupported(what));
                }
                Some(alias) => Some((alias.clone(), 1)),
                None => scope.tables.find(first, second)?,
            };
            if found.is_some() {
                scope.reads.set(scope.reads.get() + 1);
                return Ok(found);
            }
        }
        if let Some(argument) = only(self.outward().flat_map(|scope| &scope.arguments), first)? {
            return Ok(Some((argument.clone(), 1)));
        }
        let variables = &self.translator.bindings.variables;
        let variable = variables.get(&first.to_lowercase()).filter(|_| !self.stored && !self.in_function);
        match variable {
            Some(variable) => Ok(Some((variable.clone(), 1))),
            None => Ok(super::temporal::current(first).map(|now| (now, 1))),
        }
    }

    fn unknown(&self, name: &str) -> WarehouseError {
        let columns = self.outward().flat_map(|scope| &scope.tables.columns).map(|(known, _)| known);
        let distance = |known: &String| strsim::damerau_levenshtein(&known.to_lowercase(), &name.to_lowercase());
        match columns.min_by_key(|known| distance(known)).filter(|known| distance(known) <= name.len() / 3) {
            Some(near) => invalid(format!("unrecognized name: {name} (did you mean {near}?)")),
            None => invalid(format!("unrecognized name: {name}")),
        }
    }
}
