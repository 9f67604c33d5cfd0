//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`, and values as a table stores them.

use sqlparser::ast::{Assignment, AssignmentTarget, Expr, TableFactor};

use super::builtin::apply;
use super::scope::{Range, Tables};
use super::source::columns;
use super::typed::{each, failing, share, unless_null};
use super::{Found, Scope, Typed};
use crate::warehouse::Result;
use crate::warehouse::embedded::error::{invalid, unsupported};
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::table::{Table, TableColumn};
use crate::warehouse::embedded::types::Type;
use crate::warehouse::syntax::{self, Change, ChangeAction, InsertSource, Matched, MergeAction, MergeClause, Row};

pub struct Rewrite {
    pub sql: String,
    /// A query that has a row if several source rows would update one target row, which BigQuery refuses.
    pub conflicts: Option<String>,
}

/// The value as the column holds it.
pub fn stored(value: &Typed, column: &TableColumn) -> Result<Typed> {
    let name = &column.name;
    let mut value = without_null_arrays(value.expect(&column.ty, &format!("column {name}"))?, name)?;
    let refusing = |value: &Typed, test: &dyn Fn(&str) -> String, message: String| {
        share([value], |[value]| {
            Ok(Typed::new(failing(&test(&value.sql), &quote::text(&message), &value.sql), value.ty.clone()))
        })
    };
    if let Some((size, scale)) = column.limit {
        let message = format!("a value is too large for column {name}");
        value = match column.ty {
            Type::Numeric => {
                let rounded = apply("ROUND", &[value, Typed::int(scale.try_into().unwrap_or(0))])?;
                let bound = "0".repeat(usize::try_from(size.saturating_sub(scale)).unwrap_or(0));
                refusing(&rounded, &|sql| format!("trunc(abs({sql})) >= 1{bound}"), message)
            }
            Type::Bytes => refusing(&value, &|sql| format!("octet_length({sql}) > {size}"), message),
            _ => refusing(&value, &|sql| format!("length({sql}) > {size}"), message),
        }?;
    }
    match column.required {
        true => refusing(&value, &|sql| format!("{sql} IS NULL"), format!("required field {name} cannot be NULL")),
        false => Ok(value),
    }
}

/// BigQuery stores a NULL array as an empty one, and cannot store a NULL element.
fn without_null_arrays(value: Typed, name: &str) -> Result<Typed> {
    match &value.ty {
        Type::Array(element) => {
            let message = quote::text(&format!("an array cannot have a NULL element; error in writing field {name}"));
            let checked = each(&value, element, |element| {
                let test = format!("{} IS NULL", element.sql);
                let element = without_null_arrays(element, name)?;
                Ok(Typed::new(failing(&test, &message, &element.sql), element.ty))
            })?;
            Ok(Typed::new(format!("coalesce({}, [])", checked.sql), value.ty))
        }
        ty if ty.holds(&|ty| matches!(ty, Type::Array(_))) => share([&value], |[whole]| {
            let fields = whole.fields().into_iter().map(|(field, part)| Ok((field, without_null_arrays(part, name)?)));
            Ok(unless_null(whole, Typed::structure(fields.collect::<Result<_>>()?)?))
        }),
        _ => Ok(value),
    }
}

/// For each column of the table, which of the inserted values is its own.
fn places(table: &Table, names: &[String], given: usize) -> Result<Vec<Option<usize>>> {
    let wanted = if names.is_empty() { table.columns.len() } else { names.len() };
    if wanted != given {
        return Err(invalid(format!("the inserted row has {given} values, but there are {wanted} columns to fill")));
    }
    if let Some(name) = names.iter().find(|name| table.column(name).is_none()) {
        return Err(invalid(format!("column {name} is not present in table {}", table.name)));
    }
    let place = |(at, column): (usize, &TableColumn)| match names.is_empty() {
        true => Some(at),
        false => names.iter().position(|name| name.eq_ignore_ascii_case(&column.name)),
    };
    let places: Vec<_> = table.columns.iter().enumerate().map(place).collect();
    if places.iter().flatten().count() == given { Ok(places) } else { Err(invalid("INSERT names a column twice")) }
}

/// `whole` with `value` in place of the field that the path leads to.
fn replaced(whole: &Typed, path: &[String], value: &Typed) -> Result<Typed> {
    let [name, rest @ ..] = path else { return value.expect(&whole.ty, "the assignment") };
    if whole.ty == Type::Json {
        return Err(invalid("a field of JSON cannot be assigned"));
    }
    let mut new = Some(replaced(&whole.field(name)?, rest, value)?);
    let mut fields = whole.fields();
    for (_, old) in fields.iter_mut().filter(|(field, _)| field.eq_ignore_ascii_case(name)) {
        *old = new.take().unwrap_or_else(|| old.clone());
    }
    let message = quote::text(&format!("cannot set field {name} of a NULL struct"));
    Ok(Typed::new(
        failing(&format!("{} IS NULL", whole.sql), &message, &Typed::structure(fields)?.sql),
        whole.ty.clone(),
    ))
}

/// The table that a statement changes, as its expressions see it.
struct Target<'t> {
    table: &'t Table,
    /// Its name and alias in DuckDB's SQL.
    from: String,
    alias: String,
    range: Range,
}

impl Target<'_> {
    fn conflicts(&self, source: &str, condition: &str) -> Result<Option<String>> {
        if self.table.column("rowid").is_some() {
            return Err(unsupported("updating from another table a table that has a column named rowid"));
        }
        let Self { from, alias, .. } = self;
        Ok(Some(format!(
            "SELECT 'x' FROM {from}, {source} WHERE {condition} GROUP BY {alias}.rowid HAVING count(*) > 1 LIMIT 1"
        )))
    }
}

impl Scope<'_> {
    pub fn change(&self, change: &Change, found: &Found) -> Result<Rewrite> {
        let (table, alias) = (&*found.table, self.translator.alias());
        let name = change.alias.clone().unwrap_or_else(|| table.name.clone());
        let range = Range { alias: name, columns: columns(table, &alias), ..Range::default() };
        let target = Target { table, from: format!("{} AS {alias}", found.sql), alias, range };
        let mut tables = Tables::from(target.range.clone());
        let mut conflicts = None;
        let sql = match &change.action {
            ChangeAction::Insert { columns, source } => {
                format!("INSERT INTO {} {}", found.sql, self.inserted(table, columns, source)?)
            }
            ChangeAction::Delete(None) => format!("DELETE FROM {}", found.sql),
            ChangeAction::Delete(Some(condition)) => {
                format!("DELETE FROM {} WHERE {}", target.from, self.seeing(tables).condition(condition, "WHERE")?)
            }
            ChangeAction::Update { assignments, from, condition } => {
                let source = self.from(from)?;
                tables.add(source.tables)?;
                let scope = self.seeing(tables);
                let condition = scope.condition(condition, "WHERE")?;
                let mut sql = format!("UPDATE {} SET {}", target.from, scope.assignments(&target, assignments)?);
                if !from.is_empty() {
                    conflicts = target.conflicts(&source.sql, &condition)?;
                    sql += &format!(" FROM {}", source.sql);
                }
                sql + " WHERE " + &condition
            }
            ChangeAction::Merge { source, condition, clauses } => {
                return self.merge(&target, source, condition, clauses);
            }
        };
        Ok(Rewrite { sql, conflicts })
    }

    /// DuckDB works out every clause's values for every joined row, so each is put under the test that takes its clause.
    fn merge(&self, target: &Target, source: &TableFactor, on: &Expr, clauses: &[MergeClause]) -> Result<Rewrite> {
        let source = self.factor(source, &Tables::default(), false)?;
        let alias = source.sql.rsplit(" AS ").next().and_then(|rest| rest.split('(').next()).unwrap_or_default();
        let mut both = Tables::from(target.range.clone());
        both.add(source.tables.clone())?;
        let on = self.seeing(both.clone()).condition(on, "ON")?;
        let (mut actions, mut tests) = (String::new(), Vec::<(Matched, String)>::new());
        for clause in clauses {
            let in_target = format!("{}.rowid IS NOT NULL", target.alias);
            let (when, tables, mut reached) = match clause.when {
                Matched::Both => ("MATCHED", both.clone(), format!("{in_target} AND {alias}.\"#row\"")),
                Matched::SourceOnly => ("NOT MATCHED", source.tables.clone(), format!("NOT {alias}.\"#met\"")),
                Matched::TargetOnly => {
                    let reached = format!("{in_target} AND NOT EXISTS (SELECT 1 FROM {} WHERE {on})", source.sql);
                    ("NOT MATCHED BY SOURCE", target.range.clone().into(), reached)
                }
            };
            let mut scope = self.seeing(tables);
            let test = clause.condition.as_ref().map_or(Ok("true".to_owned()), |test| scope.condition(test, "AND"))?;
            for (_, earlier) in tests.iter().filter(|(kind, _)| *kind == clause.when) {
                reached += &format!(" AND {earlier} IS NOT TRUE");
            }
            let taken = Typed::test(format!("CASE WHEN {reached} THEN {test} END"));
            scope.filter = Some(taken.sql.clone());
            let action = scope.merge_action(target, clause)?;
            if action.contains(&taken.sql) && (taken.is_volatile() || Typed::test(on.clone()).is_volatile()) {
                return Err(unsupported("a MERGE whose conditions depend on a random value"));
            }
            if action.contains(&taken.sql) && target.table.column("rowid").is_some() {
                return Err(unsupported("merging into a table that has a column named rowid"));
            }
            actions += &format!(" WHEN {when} AND {test} THEN {action}");
            tests.push((clause.when, test));
        }
        let met = match actions.contains("\"#met\"") {
            true => format!(", EXISTS (SELECT 1 FROM {} WHERE {on}) AS \"#met\"", target.from),
            false => String::new(),
        };
        let marked = format!("(SELECT *, true AS \"#row\"{met} FROM {}) AS {alias}", source.sql);
        let updates =
            |clause: &MergeClause| clause.when == Matched::Both && matches!(clause.action, MergeAction::Update(_));
        let matching = tests.iter().filter(|(kind, _)| *kind == Matched::Both).map(|(_, test)| test);
        let conflicts = match clauses.iter().any(updates) {
            true => target.conflicts(&source.sql, &format!("{on} AND ({})", quote::joined(matching, " OR ")))?,
            false => None,
        };
        Ok(Rewrite { sql: format!("MERGE INTO {} USING {marked} ON {on}{actions}", target.from), conflicts })
    }

    /// The SQL for the value as the column holds it, worked out only for the rows of `filter`.
    fn written(&self, value: &Typed, column: &TableColumn) -> Result<String> {
        let value = stored(value, column)?;
        Ok(match self.filter.as_ref().filter(|_| !value.is_plain()) {
            Some(filter) => format!("(CASE WHEN {filter} THEN {} END)", value.sql),
            None => value.sql,
        })
    }

    fn merge_action(&self, target: &Target, clause: &MergeClause) -> Result<String> {
        Ok(match &clause.action {
            MergeAction::Delete => "DELETE".to_owned(),
            MergeAction::Update(assignments) => format!("UPDATE SET {}", self.assignments(target, assignments)?),
            MergeAction::Insert { columns, values: Some(row) } => {
                format!("INSERT VALUES {}", self.values(target.table, columns, row)?)
            }
            MergeAction::Insert { columns, values: None } => {
                let row: Vec<_> = self.tables.columns.iter().map(|(_, value)| Some(value.clone())).collect();
                format!("INSERT VALUES ({})", self.whole_row(target.table, columns, &row)?)
            }
        })
    }

    fn inserted(&self, table: &Table, names: &[String], source: &InsertSource) -> Result<String> {
        match source {
            InsertSource::Values(rows) => {
                let rows = rows.iter().map(|row| self.values(table, names, row)).collect::<Result<Vec<_>>>()?;
                Ok(format!("VALUES {}", quote::list(rows)))
            }
            InsertSource::Query(query) => {
                let relation = self.query(query)?.flattened();
                let row: Vec<_> = relation.columns.into_iter().map(|(_, value)| Some(value)).collect();
                Ok(format!("SELECT {} FROM ({})", self.whole_row(table, names, &row)?, relation.sql))
            }
        }
    }

    fn values(&self, table: &Table, names: &[String], row: &Row) -> Result<String> {
        let row = row.iter().map(|value| value.as_ref().map(|value| self.expression(value)).transpose());
        Ok(format!("({})", self.whole_row(table, names, &row.collect::<Result<Vec<_>>>()?)?))
    }

    /// A value for every column of the table, from those given for the named ones.
    fn whole_row(&self, table: &Table, names: &[String], row: &[Option<Typed>]) -> Result<String> {
        let values = table.columns.iter().zip(places(table, names, row.len())?).map(|(column, place)| {
            let value = place.and_then(|at| row.get(at)?.clone()).map_or_else(|| self.default_of(column), Ok)?;
            self.written(&value, column)
        });
        Ok(quote::list(values.collect::<Result<Vec<_>>>()?))
    }

    pub fn default_of(&self, column: &TableColumn) -> Result<Typed> {
        let Some(text) = &column.default else { return Ok(Typed::null(column.ty.clone())) };
        let value =
            Scope::stored(self.translator, None).expression(&syntax::parse_expression(text).map_err(invalid)?)?;
        value.expect(&column.ty, &format!("the default of column {}", column.name))
    }

    fn assignments(&self, target: &Target, assignments: &[Assignment]) -> Result<String> {
        let mut values: Vec<(Option<Typed>, bool)> = vec![(None, false); target.table.columns.len()];
        for assignment in assignments {
            let AssignmentTarget::ColumnName(name) = &assignment.target else {
                return Err(invalid("SET takes one column at a time"));
            };
            let path = syntax::path(name);
            let aliased =
                path.len() > 1 && path.first().is_some_and(|first| first.eq_ignore_ascii_case(&target.range.alias));
            let mut columns = target.table.columns.iter().zip(&target.range.columns).zip(&mut values);
            let Some((first, fields)) = path.get(usize::from(aliased)..).and_then(<[_]>::split_first) else { continue };
            let Some(((column, (_, old)), (slot, whole))) =
                columns.find(|((column, _), _)| column.name.eq_ignore_ascii_case(first))
            else {
                return Err(invalid(format!("column {first} is not present in table {}", target.table.name)));
            };
            if *whole || (fields.is_empty() && slot.is_some()) {
                return Err(invalid(format!("column {first} is assigned twice")));
            }
            let value = match &assignment.value {
                Expr::Identifier(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("DEFAULT") => {
                    self.default_of(column)?
                }
                value => self.expression(value)?,
            };
            *whole = fields.is_empty();
            *slot = Some(if *whole { value } else { replaced(slot.as_ref().unwrap_or(old), fields, &value)? });
        }
        let assigned = target.table.columns.iter().zip(values).filter_map(|(column, (value, _))| {
            Some(self.written(&value?, column).map(|sql| format!("{} = {sql}", quote::name(&column.name))))
        });
        Ok(quote::list(assigned.collect::<Result<Vec<_>>>()?))
    }
}
