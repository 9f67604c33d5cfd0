//! A whole query: `WITH`, set operations, `ORDER BY` and `LIMIT`.

use sqlparser::ast::{
    Cte, Expr, LimitClause, OrderByExpr, OrderByKind, OrderBySort, Query, SelectFlavor, SetExpr, SetOperator,
    SetQuantifier, Value,
};

use super::coerce::supertype;
use super::from::From;
use super::relation::column_name;
use super::scope::{Named, Tables, located, only};
use super::{Known, Relation, Scope, Typed};
use crate::warehouse::Result;
use crate::warehouse::embedded::error::{invalid, unsupported};
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::types::Type;

/// The position that `ORDER BY 2` or `GROUP BY 2` names, from 0.
pub fn ordinal(expression: &Expr, columns: usize) -> Result<Option<usize>> {
    let Expr::Value(literal) = expression else { return Ok(None) };
    let Value::Number(digits, _) = &literal.value else { return Ok(None) };
    match digits.parse::<usize>() {
        Ok(number) if (1..=columns).contains(&number) => Ok(Some(number - 1)),
        _ => Err(invalid(format!("column number {digits} is not among the {columns} of the SELECT list"))),
    }
}

/// A sort key in BigQuery's order, where NULL and then NaN come before all other values.
pub fn sort_key(value: &Typed, item: &OrderByExpr, exact: bool) -> Result<String> {
    if !value.ty.is_orderable() {
        return Err(invalid(format!("ORDER BY does not support expressions of type {}", value.ty)));
    }
    let descending = matches!(item.options.sort, Some(OrderBySort::Desc));
    let nulls = if item.options.nulls_first.unwrap_or(!descending) { "NULLS FIRST" } else { "NULLS LAST" };
    let order = format!("{} {nulls}", if descending { "DESC" } else { "ASC" });
    Ok(match &value.ty {
        // DuckDB refuses a bare literal here.
        _ if value.is_constant() => format!("CAST({} AS VARCHAR) {order}", value.sql),
        Type::Float if exact => format!("NOT isnan({0}) {order}, {0} {order}", value.sql),
        _ => format!("{} {order}", value.sql),
    })
}

impl Scope<'_> {
    pub fn query(&self, query: &Query) -> Result<Relation> {
        self.query_in_order(query, false)
    }

    /// With `in_order`, the elements of an array keep their order where the query asks for no other.
    pub(super) fn query_in_order(&self, query: &Query, in_order: bool) -> Result<Relation> {
        self.translator.descend(|| self.whole_query(query, in_order), |relation| &relation.sql)
    }

    fn whole_query(&self, query: &Query, in_order: bool) -> Result<Relation> {
        if query.fetch.is_some() || !query.locks.is_empty() || query.for_clause.is_some() {
            return Err(invalid("FETCH and FOR are not GoogleSQL"));
        }
        let mut scope = self.child();
        let mut definitions = Vec::new();
        let recursive = query.with.as_ref().is_some_and(|with| with.recursive);
        for cte in query.with.iter().flat_map(|with| &with.cte_tables) {
            definitions.push(scope.define(cte, recursive).map_err(located(&cte.alias.name))?);
        }
        let order = match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(items)) => items.as_slice(),
            Some(OrderByKind::All(_)) => return Err(unsupported("ORDER BY ALL")),
            None => &[],
        };
        let mut limit = scope.limit(query.limit_clause.as_ref())?;
        let mut pipes = query.pipe_operators.as_slice();
        let mut relation = match &*query.body {
            SetExpr::Select(select) if select.flavor == SelectFlavor::FromFirstNoSelect => {
                if !order.is_empty() || !limit.is_empty() || select.selection.is_some() {
                    return Err(invalid("a query that starts with FROM goes on with |>"));
                }
                scope.piped(scope.from(&select.from)?, std::mem::take(&mut pipes))?
            }
            SetExpr::Select(select) => scope.select(select, order, in_order)?,
            SetExpr::Query(inner)
                if order.is_empty() && limit.is_empty() && definitions.is_empty() && pipes.is_empty() =>
            {
                return scope.query_in_order(inner, in_order);
            }
            body => scope.sorted(scope.set(body)?, order)?,
        };
        if !pipes.is_empty() {
            relation.sql += &std::mem::take(&mut limit);
            relation = scope.piped(From::of(relation.range(self.translator, String::new(), false)), pipes)?;
        }
        if !definitions.is_empty() {
            let keyword = if recursive { "WITH RECURSIVE" } else { "WITH" };
            relation.sql = format!("{keyword} {} {}", quote::list(definitions), relation.sql);
        }
        relation.sql += &limit;
        Ok(relation)
    }

    /// Makes a `WITH` subquery known, and returns its definition.
    fn define(&mut self, cte: &Cte, recursive: bool) -> Result<String> {
        let (name, alias) = (cte.alias.name.value.to_lowercase(), self.translator.alias());
        if !cte.alias.columns.is_empty() {
            return Err(invalid("a WITH subquery takes no list of columns"));
        }
        if self.ctes.contains_key(&name) {
            return Err(invalid(format!("duplicate alias {name} for a WITH subquery")));
        }
        let by_name = |relation: &Relation| Relation { sql: alias.clone(), ..relation.clone() };
        let body = match (self.query(&cte.query), &*cte.query.body) {
            // A subquery is recursive if it makes no sense without its own name.
            (
                Err(_),
                SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier: SetQuantifier::All, right },
            ) if recursive && cte.query.with.is_none() && cte.query.limit_clause.is_none() => {
                let base = self.set(left)?;
                let mut inner = self.child();
                inner.ctes.insert(name.clone(), by_name(&base));
                let step = inner.set(right)?;
                if step.columns.len() != base.columns.len() {
                    return Err(invalid("the two sides of a recursive UNION ALL have different numbers of columns"));
                }
                let types: Vec<_> = base.columns.iter().map(|(_, value)| value.ty.settled()).collect();
                let step = step.map(|at, value| value.coerce(types.get(at).unwrap_or(&value.ty)))?;
                Relation { sql: format!("({}) UNION ALL ({})", base.sql, step.sql), ..base }
            }
            (body, _) => body?,
        };
        self.ctes.insert(name, by_name(&body));
        Ok(format!("{alias} AS ({})", body.sql))
    }

    fn limit(&self, clause: Option<&LimitClause>) -> Result<String> {
        match clause {
            None => Ok(String::new()),
            Some(LimitClause::LimitOffset { limit: Some(limit), offset, limit_by }) if limit_by.is_empty() => {
                let offset = offset.as_ref().map(|offset| self.count(&offset.value, "OFFSET")).transpose()?;
                Ok(format!(" LIMIT {} OFFSET {}", self.count(limit, "LIMIT")?, offset.unwrap_or(0)))
            }
            Some(_) => Err(invalid("write a limit as LIMIT count [OFFSET skip]")),
        }
    }

    /// A number that must be known before the query runs.
    pub(super) fn count(&self, expression: &Expr, what: &str) -> Result<i64> {
        match self.expression(expression)?.known {
            Known::Int(count) if count >= 0 => Ok(count),
            _ => Err(invalid(format!("{what} takes an integer literal that is not negative"))),
        }
    }

    fn sorted(&self, relation: Relation, order: &[OrderByExpr]) -> Result<Relation> {
        if order.is_empty() {
            let wrapped = relation.sql.starts_with("WITH") || relation.sql.contains(" LIMIT ");
            return Ok(if wrapped {
                Relation { sql: format!("SELECT * FROM ({})", relation.sql), ..relation }
            } else {
                relation
            });
        }
        let (from, range) = relation.range(self.translator, String::new(), false);
        let scope = self.seeing(Tables::from(range));
        let key = |item: &OrderByExpr| {
            let column = ordinal(&item.expr, scope.tables.columns.len())?.and_then(|at| scope.tables.columns.get(at));
            let value = column.map_or_else(|| scope.expression(&item.expr), |(_, value)| Ok(value.clone()))?;
            sort_key(&value, item, true)
        };
        let keys = order.iter().map(key).collect::<Result<Vec<_>>>()?;
        Ok(Relation { sql: format!("SELECT * FROM {from} ORDER BY {}", quote::list(keys)), ..relation })
    }

    fn set(&self, body: &SetExpr) -> Result<Relation> {
        let (operator, quantifier) = match body {
            SetExpr::Select(select) => return self.select(select, &[], false),
            SetExpr::Query(query) => return self.query(query),
            SetExpr::SetOperation { op, set_quantifier, .. } => (op, set_quantifier),
            _ => return Err(invalid("a query must start with SELECT or WITH")),
        };
        let keyword = match (operator, quantifier) {
            (SetOperator::Union, SetQuantifier::All | SetQuantifier::AllByName | SetQuantifier::ByName) => "UNION ALL",
            (SetOperator::Union, SetQuantifier::Distinct | SetQuantifier::DistinctByName) => "UNION",
            (SetOperator::Except, SetQuantifier::Distinct | SetQuantifier::DistinctByName) => "EXCEPT",
            (SetOperator::Intersect, SetQuantifier::Distinct | SetQuantifier::DistinctByName) => "INTERSECT",
            _ => return Err(invalid("write UNION ALL, UNION DISTINCT, EXCEPT DISTINCT or INTERSECT DISTINCT")),
        };
        let (mut inputs, mut rest) = (Vec::new(), body);
        while let SetExpr::SetOperation { left, op, set_quantifier, right } = rest {
            if op != operator || set_quantifier != quantifier || matches!(**right, SetExpr::SetOperation { .. }) {
                return Err(invalid("different set operations cannot be used together without parentheses"));
            }
            inputs.push(&**right);
            rest = left;
        }
        let first = self.set(rest)?;
        let mut relations = vec![first.clone()];
        for input in inputs.into_iter().rev() {
            let relation = self.set(input)?;
            let by_name = matches!(quantifier, SetQuantifier::AllByName | SetQuantifier::DistinctByName);
            relations.push(if by_name { reordered(relation, &first.columns)? } else { relation });
        }
        combine(keyword, if *quantifier == SetQuantifier::ByName { padded(relations)? } else { relations })
    }
}

/// For `FULL OUTER UNION ALL BY NAME`: each query with the columns of all.
fn padded(relations: Vec<Relation>) -> Result<Vec<Relation>> {
    let mut names = indexmap::IndexMap::new();
    for (name, _) in relations.iter().flat_map(|relation| &relation.columns) {
        names.entry(name.to_lowercase()).or_insert_with(|| name.clone());
    }
    if names.contains_key("") {
        return Err(invalid("each column of a set operation BY NAME needs a name"));
    }
    let pad = |relation: Relation| {
        let column = |name: &String| {
            Ok((name.clone(), only(&relation.columns, name)?.cloned().unwrap_or(Typed::null(Type::Null))))
        };
        let columns = names.values().map(column).collect::<Result<_>>()?;
        Ok(relation.project(columns))
    };
    relations.into_iter().map(pad).collect()
}

fn reordered(relation: Relation, like: &[Named]) -> Result<Relation> {
    let differ = || invalid("the queries of a set operation BY NAME must have the same columns");
    if relation.columns.len() != like.len() || like.iter().any(|(name, _)| name.is_empty()) {
        return Err(differ());
    }
    let column = |(name, _): &Named| Ok((name.clone(), only(&relation.columns, name)?.ok_or_else(differ)?.clone()));
    let columns = like.iter().map(column).collect::<Result<_>>()?;
    Ok(relation.project(columns))
}

/// A set operation over queries whose columns are first given their common types.
pub fn combine(keyword: &str, relations: Vec<Relation>) -> Result<Relation> {
    let Some(first) = relations.first() else { return Err(invalid("a set operation needs a query")) };
    if let Some(odd) = relations.iter().find(|relation| relation.columns.len() != first.columns.len()) {
        let counts = format!("{} and {}", first.columns.len(), odd.columns.len());
        return Err(invalid(format!("the queries in {keyword} have different numbers of columns: {counts}")));
    }
    let column = |(at, (name, _)): (usize, &Named)| {
        let values: Vec<_> = relations.iter().filter_map(|relation| Some(&relation.columns.get(at)?.1)).collect();
        let ty = supertype(&values).filter(|ty| keyword == "UNION ALL" || ty.is_groupable()).ok_or_else(|| {
            let types: indexmap::IndexSet<_> = values.iter().map(|value| value.ty.to_string()).collect();
            invalid(format!("column {} in {keyword} has incompatible types: {}", at + 1, quote::list(types)))
        })?;
        Ok((name.clone(), Typed::new(column_name(at), ty)))
    };
    let columns: Vec<Named> = first.columns.iter().enumerate().map(column).collect::<Result<_>>()?;
    let of_values = first.of_values;
    let converted = |relation: Relation| {
        let relation = relation.map(|at, value| value.coerce(columns.get(at).map_or(&value.ty, |(_, to)| &to.ty)))?;
        Ok(format!("({})", relation.sql))
    };
    let mut inputs = relations.into_iter().map(converted).collect::<Result<Vec<_>>>()?;
    let separator = format!(" {keyword} ");
    // DuckDB nests one level for each input, so a long union is written as a shallow tree.
    while inputs.len() > 32 && keyword != "EXCEPT" {
        inputs = inputs.chunks(32).map(|chunk| format!("({})", quote::joined(chunk, &separator))).collect();
    }
    Ok(Relation { sql: quote::joined(inputs, &separator), columns, of_values })
}
