//! Pipe syntax: each operator is a query over the one before it.

use sqlparser::ast::{
    AssignmentTarget, ExprWithAliasAndOrderBy, Ident, OrderByExpr, PipeOperator, Query, SetQuantifier,
};

use super::from::From;
use super::query::{combine, ordinal, sort_key};
use super::relation::column_name;
use super::scope::{Named, Range, Tables, located, only};
use super::select::{group_key, implicit_name};
use super::{Relation, Scope, Typed};
use crate::warehouse::embedded::error::{invalid, unsupported};
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::types::Type;
use crate::warehouse::{Result, syntax};

impl Scope<'_> {
    /// The rows that `input` has after the operators.
    pub(super) fn piped(&self, mut input: From, operators: &[PipeOperator]) -> Result<Relation> {
        if operators.len() > syntax::MAX_NESTING {
            return Err(invalid(format!(
                "the query has more pipe operators than the limit of {}",
                syntax::MAX_NESTING
            )));
        }
        // Only an order that comes last, or before a limit, counts.
        let mut order = String::new();
        for operator in operators {
            let sorted = std::mem::take(&mut order);
            if let PipeOperator::Join(join) = operator {
                input = self.joined(input, join)?;
                continue;
            }
            let mut scope = self.seeing(input.tables.clone());
            let (from, mut columns) = (format!(" FROM {}", input.sql), scope.tables.columns.clone());
            let (mut rest, mut keeps_aliases) = (String::new(), true);
            match operator {
                PipeOperator::OrderBy { exprs } => {
                    order = scope.pipe_order(exprs, &columns)?;
                    continue;
                }
                PipeOperator::Where { expr } => {
                    let condition = scope.condition(expr, "WHERE")?;
                    rest = format!(" {} {condition}", if scope.windowed.get() > 0 { "QUALIFY" } else { "WHERE" });
                }
                PipeOperator::Limit { expr, offset } => {
                    let offset = offset.as_ref().map_or(Ok(0), |offset| scope.count(offset, "OFFSET"))?;
                    rest = format!(" LIMIT {} OFFSET {offset}", scope.count(expr, "LIMIT")?);
                }
                PipeOperator::Select { exprs } => (columns, keeps_aliases) = (scope.list(exprs)?.0, false),
                PipeOperator::Extend { exprs } => columns.extend(scope.list(exprs)?.0),
                PipeOperator::Set { assignments } => {
                    for assignment in assignments {
                        let AssignmentTarget::ColumnName(name) = &assignment.target else {
                            return Err(invalid("SET takes one column at a time"));
                        };
                        named(&mut columns, &Ident::new(syntax::path(name).join(".")))?.1 =
                            scope.expression(&assignment.value)?;
                    }
                }
                PipeOperator::Drop { columns: names } => {
                    for name in names {
                        named(&mut columns, name)?;
                        columns.retain(|(column, _)| !column.eq_ignore_ascii_case(&name.value));
                    }
                }
                PipeOperator::Rename { mappings } => {
                    let mut old = columns.clone();
                    for mapping in mappings {
                        let sql = named(&mut old, &mapping.ident)?.1.sql.clone();
                        let renamed = columns.iter_mut().zip(&old).filter(|(_, (name, value))| {
                            value.sql == sql && name.eq_ignore_ascii_case(&mapping.ident.value)
                        });
                        renamed.for_each(|(column, _)| column.0.clone_from(&mapping.alias.value));
                    }
                }
                PipeOperator::As { alias } => {
                    scope.tables.ranges =
                        vec![Range { alias: alias.value.clone(), columns: columns.clone(), ..Range::default() }]
                }
                PipeOperator::Aggregate { full_table_exprs, group_by_expr } => {
                    columns = scope.pipe_columns(group_by_expr)?;
                    let keys = columns.iter().map(|(_, key)| group_key(key)).collect::<Result<Vec<_>>>()?;
                    (rest, keeps_aliases) = (
                        format!(" GROUP BY {}", if keys.is_empty() { "()".to_owned() } else { quote::list(keys) }),
                        false,
                    );
                    columns.extend(scope.pipe_columns(full_table_exprs)?);
                }
                PipeOperator::Union { set_quantifier: SetQuantifier::All, queries } => {
                    input = self.pipe_set("UNION ALL", Relation::select("SELECT", columns, &from), queries)?;
                    continue;
                }
                other => {
                    return Err(unsupported(format!(
                        "the pipe operator {}",
                        other.to_string().split(' ').next().unwrap_or_default()
                    )));
                }
            }
            if scope.aggregates.get() > 0 && !matches!(operator, PipeOperator::Aggregate { .. }) {
                return Err(invalid("only the pipe operator AGGREGATE takes aggregates"));
            }
            let rest = match operator {
                PipeOperator::Limit { .. } => sorted + &rest,
                PipeOperator::Aggregate { .. } => rest,
                _ if sorted.is_empty() => rest,
                _ => rest + &sorted,
            };
            input =
                self.pipe_step(columns, if keeps_aliases { scope.tables.ranges } else { Vec::new() }, &(from + &rest));
        }
        Ok(Relation::select("SELECT", input.tables.columns, &format!(" FROM {}{order}", input.sql)))
    }

    /// A subquery with the columns, through which the tables' aliases still reach all that they had.
    fn pipe_step(&self, columns: Vec<Named>, mut ranges: Vec<Range>, rest: &str) -> From {
        let (alias, shown, mut all) = (self.translator.alias(), columns.len(), columns);
        let mut carry = |value: &mut Typed| {
            let at = all.iter().position(|(_, known)| known.sql == value.sql).unwrap_or(all.len());
            all.extend((at == all.len()).then(|| (String::new(), value.clone())));
            *value = Typed::new(format!("{alias}.{}", column_name(at)), value.ty.settled());
        };
        for range in &mut ranges {
            range.columns.iter_mut().map(|(_, value)| value).chain(&mut range.value).for_each(&mut carry);
            let mut present = range.present.take().map(|sql| Typed::new(sql, Type::Bool));
            present.iter_mut().for_each(&mut carry);
            range.present = present.map(|present| present.sql);
            range.hidden.clear();
        }
        let relation = Relation::select("SELECT", all, rest);
        let mut columns = relation.read_from(&alias);
        columns.truncate(shown);
        From {
            sql: format!("({}) AS {alias}", relation.sql),
            tables: Tables { ranges, columns, hidden: Vec::new() },
            ..From::default()
        }
    }

    fn pipe_order(&self, items: &[OrderByExpr], columns: &[Named]) -> Result<String> {
        let key = |item: &OrderByExpr| match ordinal(&item.expr, columns.len())?.and_then(|at| columns.get(at)) {
            Some((_, value)) => sort_key(value, item, true),
            None => sort_key(&self.expression(&item.expr)?, item, true),
        };
        Ok(format!(" ORDER BY {}", quote::list(items.iter().map(key).collect::<Result<Vec<_>>>()?)))
    }

    fn pipe_columns(&self, items: &[ExprWithAliasAndOrderBy]) -> Result<Vec<Named>> {
        let column = |item: &ExprWithAliasAndOrderBy| {
            if item.order_by.sort.is_some() || item.order_by.nulls_first.is_some() {
                return Err(unsupported("an order inside the pipe operator AGGREGATE"));
            }
            let name =
                item.expr.alias.as_ref().map_or_else(|| implicit_name(&item.expr.expr), |alias| alias.value.clone());
            Ok((name, self.expression(&item.expr.expr)?))
        };
        items.iter().map(column).collect()
    }

    fn pipe_set(&self, keyword: &str, first: Relation, others: &[Query]) -> Result<From> {
        let all = std::iter::once(Ok(first)).chain(others.iter().map(|query| self.query(query)));
        Ok(From::of(combine(keyword, all.collect::<Result<_>>()?)?.range(self.translator, String::new(), false)))
    }
}

fn named<'c>(columns: &'c mut [Named], name: &Ident) -> Result<&'c mut Named> {
    only(&*columns, &name.value)?;
    let column = columns.iter_mut().find(|(column, _)| column.eq_ignore_ascii_case(&name.value));
    column.ok_or_else(|| located(name)(invalid(format!("there is no column {}", name.value))))
}
