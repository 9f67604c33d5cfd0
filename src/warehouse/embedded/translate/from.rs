//! A `FROM` clause: joins, subqueries and `UNNEST`.

use sqlparser::ast::{Ident, Join, JoinConstraint, JoinOperator, ObjectName, TableAlias, TableFactor, TableWithJoins};

use super::coerce::unify;
use super::compare::compare;
use super::scope::{Named, Range, Tables, located, only};
use super::{Scope, Typed};
use crate::warehouse::embedded::error::{invalid, unsupported};
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::types::Type;
use crate::warehouse::{Result, syntax};

const MAX_TABLES: usize = 400;

#[derive(Default)]
pub struct From {
    pub sql: String,
    pub tables: Tables,
    /// The order of the rows, where they are the elements of arrays.
    pub order: Option<String>,
    /// For an array: its SQL with one row of NULLs where it has no elements.
    pub padded: Option<String>,
}

impl From {
    pub fn of((sql, range): (String, Range)) -> Self {
        Self { sql, tables: range.into(), ..Self::default() }
    }
}

pub fn alias_or(alias: Option<&TableAlias>, implicit: &str) -> Result<String> {
    match alias {
        Some(alias) if !alias.columns.is_empty() => Err(invalid("a table alias takes no list of columns")),
        Some(alias) => Ok(alias.name.value.clone()),
        None => Ok(implicit.to_owned()),
    }
}

fn kind(operator: &JoinOperator) -> Result<(&'static str, &JoinConstraint)> {
    Ok(match operator {
        JoinOperator::Join(on) | JoinOperator::Inner(on) => ("JOIN", on),
        JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => ("LEFT JOIN", on),
        JoinOperator::Right(on) | JoinOperator::RightOuter(on) => ("RIGHT JOIN", on),
        JoinOperator::FullOuter(on) => ("FULL JOIN", on),
        JoinOperator::CrossJoin(on) => ("CROSS JOIN", on),
        _ => return Err(invalid("this kind of join is not GoogleSQL")),
    })
}

fn has_outer_join(item: &TableWithJoins) -> bool {
    let nested = |factor: &TableFactor| matches!(factor, TableFactor::NestedJoin { table_with_joins, .. } if has_outer_join(table_with_joins));
    let outer = |operator| kind(operator).is_ok_and(|(keyword, _)| !matches!(keyword, "JOIN" | "CROSS JOIN"));
    nested(&item.relation) || item.joins.iter().any(|join| outer(&join.join_operator) || nested(&join.relation))
}

impl Scope<'_> {
    pub(super) fn from(&self, items: &[TableWithJoins]) -> Result<From> {
        self.joins(items, items.iter().any(has_outer_join))
    }

    /// A comma is a cross join that binds no more loosely than the others.
    fn joins(&self, items: &[TableWithJoins], marked: bool) -> Result<From> {
        let mut joined: Option<From> = None;
        for item in items {
            let mut left = match joined {
                None => self.factor(&item.relation, &Tables::default(), marked)?,
                Some(left) => self.join(left, &item.relation, ("CROSS JOIN", &JoinConstraint::None), marked)?,
            };
            for join in &item.joins {
                left = self.join(left, &join.relation, kind(&join.join_operator)?, marked)?;
            }
            joined = Some(left);
        }
        Ok(joined.unwrap_or_default())
    }

    /// One more join, in a pipe.
    pub(super) fn joined(&self, left: From, join: &Join) -> Result<From> {
        self.join(left, &join.relation, kind(&join.join_operator)?, true)
    }

    fn join(&self, mut left: From, factor: &TableFactor, how: (&str, &JoinConstraint), marked: bool) -> Result<From> {
        let (mut keyword, constraint) = how;
        if left.tables.ranges.len() >= MAX_TABLES {
            return Err(invalid(format!("the FROM clause has more tables than the limit of {MAX_TABLES}")));
        }
        let mut right = self.factor(factor, &left.tables, marked)?;
        if let ("LEFT JOIN", JoinConstraint::None, Some(padded)) = (keyword, constraint, right.padded) {
            (keyword, right.sql) = ("CROSS JOIN", padded);
        }
        left.padded = None;
        let mut condition = match constraint {
            JoinConstraint::None if keyword == "CROSS JOIN" => String::new(),
            JoinConstraint::None if right.order.is_some() => " ON true".to_owned(),
            JoinConstraint::Using(names) => {
                format!(" ON {}", using(names, keyword, &mut left.tables, &mut right.tables)?)
            }
            JoinConstraint::On(_) => String::new(),
            _ => return Err(invalid(format!("{keyword} needs an ON or USING clause"))),
        };
        left.tables.add(right.tables)?;
        if let JoinConstraint::On(on) = constraint {
            let scope = self.seeing(left.tables);
            condition = format!(" ON {}", scope.condition(on, "ON")?);
            left.tables = scope.tables;
        }
        left.sql += &format!(" {keyword} {}{condition}", right.sql);
        left.order = left.order.into_iter().chain(right.order).reduce(|outer, inner| format!("{outer}, {inner}"));
        Ok(left)
    }

    /// `left` is what comes before it in the same clause, which only an array can read.
    pub(super) fn factor(&self, factor: &TableFactor, left: &Tables, marked: bool) -> Result<From> {
        match factor {
            TableFactor::Table { version: Some(_), .. } => Err(unsupported("FOR SYSTEM_TIME AS OF")),
            TableFactor::Table { sample: Some(_), .. } | TableFactor::Derived { sample: Some(_), .. } => {
                Err(unsupported("TABLESAMPLE"))
            }
            TableFactor::Table { name, alias, args, .. } => {
                let parts: Vec<&Ident> = name.0.iter().filter_map(|part| part.as_ident()).collect();
                let (Some(first), Some(last)) = (parts.first(), parts.last()) else {
                    return Err(invalid("a table's name is missing"));
                };
                let weak = alias.is_none() && parts.len() > 1 && first.span == last.span;
                let alias = alias_or(alias.as_ref(), &last.value)?;
                let is_range = |tables: &Tables| tables.range(&first.value).is_some();
                // `FROM t, t.items` reads an array, unless `t` is also a dataset with such a table.
                if parts.len() > 1 && (is_range(left) || self.outward().any(|scope| is_range(&scope.tables))) {
                    let array = self.seeing(left.clone()).path(&parts);
                    if let Some(array) = array.ok().filter(|value| matches!(value.ty, Type::Array(_))) {
                        return self.unnest(&array, alias, None);
                    }
                }
                let arguments = args.as_ref().map(|arguments| arguments.args.as_slice());
                let (sql, range) =
                    self.source(&syntax::path(name), arguments, alias, marked).map_err(located(first))?;
                Ok(From::of((sql, Range { weak, ..range })))
            }
            TableFactor::Derived { lateral: false, subquery, alias, .. } => {
                Ok(From::of(self.query(subquery)?.range(self.translator, alias_or(alias.as_ref(), "")?, marked)))
            }
            TableFactor::UNNEST { alias, array_exprs, with_offset, with_offset_alias, with_ordinality: false } => {
                let [array] = array_exprs.as_slice() else { return Err(invalid("UNNEST takes one array")) };
                let offset = with_offset.then(|| with_offset_alias.as_ref().map_or("offset", |name| &name.value));
                let value = self.seeing(left.clone()).expression(array)?.settled()?;
                self.unnest(&value, alias_or(alias.as_ref(), "")?, offset)
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                let nested = self.seeing(left.clone()).joins(std::slice::from_ref(table_with_joins), marked)?;
                Ok(From { sql: format!("({})", nested.sql), ..nested })
            }
            TableFactor::Pivot { alias, .. } | TableFactor::Unpivot { alias, .. } => {
                Ok(From::of(self.reshape(factor)?.range(self.translator, alias_or(alias.as_ref(), "")?, marked)))
            }
            _ => Err(unsupported("this kind of table in FROM")),
        }
    }

    pub(super) fn unnest(&self, array: &Typed, name: String, offset: Option<&str>) -> Result<From> {
        let Type::Array(element) = &array.ty else {
            return Err(invalid(format!("UNNEST takes an array, but the value has type {}", array.ty)));
        };
        let alias = self.translator.alias();
        let value = Typed::new(format!("{alias}.element"), (**element).clone());
        let mut tables = Tables::from(Range::of_values(name, value));
        if let Some(name) = offset {
            tables.columns.push((name.to_owned(), Typed::new(format!("({alias}.place - 1)"), Type::Int)));
        }
        let order = Some(format!("{alias}.place"));
        // DuckDB runs this form many times faster, but it says the array twice, and inside a query of its own.
        if array.is_short() && !["count(", " OVER ("].iter().any(|call| array.sql.contains(call)) {
            let rows = |rest| {
                format!(
                    "(SELECT unnest({0}) AS element, generate_subscripts({0}, 1) AS place{rest}) AS {alias}",
                    array.sql
                )
            };
            return Ok(From { sql: rows(""), tables, order, padded: Some(rows(", unnest([1])")) });
        }
        let sql = format!("unnest({}) WITH ORDINALITY AS {alias}(element, place)", array.sql);
        Ok(From { sql, tables, order, padded: None })
    }
}

/// The condition of a `USING` join. Each named column is left once, before all others.
fn using(names: &[ObjectName], keyword: &str, left: &mut Tables, right: &mut Tables) -> Result<String> {
    let (mut conditions, mut merged) = (Vec::new(), Vec::<Named>::new());
    for name in names.iter().flat_map(|name| &name.0).filter_map(|part| part.as_ident()) {
        let take = |tables: &mut Tables, side: &str| {
            let missing = || invalid(format!("column {} in USING is not on the {side} side of the join", name.value));
            let column = only(tables.columns.iter().chain(&tables.hidden), &name.value)?.ok_or_else(missing)?.clone();
            for columns in [&mut tables.columns, &mut tables.hidden] {
                columns.retain(|(known, _)| !known.eq_ignore_ascii_case(&name.value));
            }
            // An `UNNEST` alias of that name now means the merged column.
            let same = |range: &&mut Range| range.value.is_some() && range.alias.eq_ignore_ascii_case(&name.value);
            tables.ranges.iter_mut().filter(same).for_each(|range| range.alias.clear());
            Ok(column)
        };
        let (one, other) =
            take(left, "left").and_then(|one| Ok((one, take(right, "right")?))).map_err(located(name))?;
        conditions.push(compare("=", &one, &other).map_err(located(name))?.sql);
        let value = match keyword {
            "RIGHT JOIN" => other,
            "FULL JOIN" => {
                let (ty, both) = unify("USING", &[one, other])?;
                Typed::new(format!("coalesce({})", quote::list(both.iter().map(|value| &value.sql))), ty)
            }
            _ => one,
        };
        merged.push((name.value.clone(), value));
    }
    left.columns.splice(0..0, merged);
    Ok(quote::joined(conditions, " AND "))
}
