//! `PIVOT` and `UNPIVOT`.

use sqlparser::ast::{Expr, ExprWithAlias, NullInclusion, PivotValueSource, TableFactor, Value};

use super::coerce::unify;
use super::compare::distinct;
use super::scope::{Named, Tables};
use super::select::implicit_name;
use super::{Known, Relation, Scope, Typed};
use crate::warehouse::Result;
use crate::warehouse::embedded::error::{invalid, unsupported};
use crate::warehouse::embedded::quote;

fn members(expression: &Expr) -> &[Expr] {
    match expression {
        Expr::Tuple(members) => members,
        one => std::slice::from_ref(one),
    }
}

impl Scope<'_> {
    pub(super) fn reshape(&self, factor: &TableFactor) -> Result<Relation> {
        match factor {
            TableFactor::Pivot {
                table,
                aggregate_functions,
                value_column,
                value_source: PivotValueSource::List(values),
                ..
            } => {
                let [key] = value_column.as_slice() else { return Err(invalid("PIVOT takes one column after FOR")) };
                self.pivot(table, aggregate_functions, key, values)
            }
            TableFactor::Unpivot { table, value, name, columns, null_inclusion, .. } => {
                let keep_nulls = matches!(null_inclusion, Some(NullInclusion::IncludeNulls));
                self.unpivot(table, members(value), &name.value, columns, keep_nulls)
            }
            _ => Err(unsupported("this form of PIVOT")),
        }
    }

    fn pivot(
        &self,
        table: &TableFactor,
        aggregates: &[ExprWithAlias],
        key: &Expr,
        values: &[ExprWithAlias],
    ) -> Result<Relation> {
        let from = self.factor(table, &Tables::default(), false)?;
        let mut scope = self.seeing(from.tables);
        let key = scope.expression(key)?;
        // Each value's column would draw it anew.
        if key.is_volatile() {
            return Err(unsupported("PIVOT by a random value; use a subquery"));
        }
        let mut made = Vec::new();
        for value in values {
            let constant = self.expression(&value.expr)?;
            let suffix = match (&value.alias, &constant.known, &value.expr) {
                (Some(alias), ..) => alias.value.clone(),
                (_, Known::Text(text), _) => text.clone(),
                (_, Known::Int(number), _) if *number < 0 => format!("minus_{}", number.unsigned_abs()),
                (_, Known::Int(number), _) => format!("_{number}"),
                (_, _, Expr::Value(word)) if matches!(word.value, Value::Null | Value::Boolean(_)) => {
                    word.to_string().to_uppercase()
                }
                _ => return Err(unsupported("this PIVOT value without an alias")),
            };
            scope.filter = Some(distinct(&key, &constant, false)?.sql);
            for aggregate in aggregates {
                let name = match &aggregate.alias {
                    Some(prefix) => format!("{}_{}", prefix.value, suffix.strip_prefix('_').unwrap_or(&suffix)),
                    None => suffix.clone(),
                };
                made.push((name, scope.expression(&aggregate.expr)?));
            }
        }
        let used = |column: &Typed| made.iter().any(|(_, value)| mentions(&value.sql, &column.sql));
        let mut columns: Vec<Named> =
            scope.tables.columns.iter().filter(|(_, column)| !used(column)).cloned().collect();
        let keys = quote::list(columns.iter().map(|(_, column)| &column.sql));
        let rest = format!(" FROM {} GROUP BY {}", from.sql, if keys.is_empty() { "()" } else { &keys });
        columns.extend(made);
        Ok(Relation::select("SELECT", columns, &rest))
    }

    fn unpivot(
        &self,
        table: &TableFactor,
        values: &[Expr],
        label: &str,
        sets: &[ExprWithAlias],
        keep_nulls: bool,
    ) -> Result<Relation> {
        let from = self.factor(table, &Tables::default(), false)?;
        let scope = self.seeing(from.tables);
        let (mut rows, mut used) = (Vec::new(), Vec::new());
        for set in sets {
            let inputs = members(&set.expr);
            if inputs.len() != values.len() {
                return Err(invalid("each set of columns in UNPIVOT must have one for each value column"));
            }
            let names: Vec<_> = inputs.iter().map(implicit_name).collect();
            let row =
                values.iter().zip(inputs).map(|(value, input)| Ok((implicit_name(value), scope.expression(input)?)));
            let mut row = row.collect::<Result<Vec<Named>>>()?;
            row.push((
                label.to_owned(),
                Typed::text(&set.alias.as_ref().map_or(names.join("_"), |alias| alias.value.clone())),
            ));
            rows.push(Typed::structure(row)?);
            used.extend(names);
        }
        let (ty, rows) = unify("UNPIVOT", &rows)?;
        let each = self.unnest(&Typed::array(ty, rows), String::new(), None)?;
        let mut rest = format!(" FROM {} CROSS JOIN {}", from.sql, each.sql);
        if !keep_nulls {
            let tests =
                each.tables.columns.iter().take(values.len()).map(|(_, value)| format!("{} IS NOT NULL", value.sql));
            rest += &format!(" WHERE {}", quote::joined(tests, " OR "));
        }
        let kept =
            scope.tables.columns.iter().filter(|(name, _)| !used.iter().any(|used| used.eq_ignore_ascii_case(name)));
        Ok(Relation::select("SELECT", kept.cloned().chain(each.tables.columns).collect(), &rest))
    }
}

/// Whether translated SQL reads a column, where `c1` is not the start of `c10`.
pub fn mentions(sql: &str, column: &str) -> bool {
    sql.split(column).skip(1).any(|after| !after.starts_with(|next: char| next.is_ascii_digit()))
}
