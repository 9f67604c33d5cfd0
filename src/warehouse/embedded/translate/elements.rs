//! A subquery over the elements of one array, as functions on that array. DuckDB would join each row with its array,
//! which for `(SELECT value FROM UNNEST(params) WHERE key = 'k')` is many times slower.

use std::ops::ControlFlow;

use sqlparser::ast::{
    GroupByExpr, LimitClause, Query, SelectFlavor, SelectItem, SetExpr, TableFactor, TableWithJoins, Visit, Visitor,
};

use super::from::alias_or;
use super::scope::Range;
use super::{Scope, Typed};
use crate::warehouse::Result;
use crate::warehouse::embedded::types::Type;

/// Stops at the first one.
struct Subqueries;

impl Visitor for Subqueries {
    type Break = ();

    fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        ControlFlow::Break(())
    }
}

impl Scope<'_> {
    /// The query's values as an array, which is NULL where the one that it reads is. `None` for any other query.
    pub(super) fn elements(&self, query: &Query) -> Result<Option<Typed>> {
        let SetExpr::Select(select) = &*query.body else { return Ok(None) };
        let [TableWithJoins { relation: TableFactor::UNNEST { alias, array_exprs, with_offset: false, .. }, joins }] =
            select.from.as_slice()
        else {
            return Ok(None);
        };
        let limit = match &query.limit_clause {
            None => None,
            Some(LimitClause::LimitOffset { limit: Some(limit), offset: None, .. }) => {
                Some(self.count(limit, "LIMIT")?)
            }
            Some(_) => return Ok(None),
        };
        let plain = query.with.is_none()
            && query.order_by.is_none()
            && query.pipe_operators.is_empty()
            && joins.is_empty()
            && select.flavor == SelectFlavor::Standard
            && select.distinct.is_none()
            && select.value_table_mode.is_none()
            && matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty())
            && select.having.is_none()
            && select.qualify.is_none()
            && select.named_window.is_empty()
            && select.visit(&mut Subqueries).is_continue();
        let (true, [array], [SelectItem::UnnamedExpr(value) | SelectItem::ExprWithAlias { expr: value, .. }]) =
            (plain, array_exprs.as_slice(), select.projection.as_slice())
        else {
            return Ok(None);
        };
        let array = self.expression(array)?.settled()?;
        let Type::Array(element) = &array.ty else { return Ok(None) };
        let name = self.translator.alias();
        let scope =
            self.seeing(Range::of_values(alias_or(alias.as_ref(), "")?, Typed::new(&name, (**element).clone())).into());
        let condition =
            select.selection.as_ref().map_or(Ok("true".to_owned()), |test| scope.condition(test, "WHERE"))?;
        let value = scope.expression(value)?.settled()?;
        if scope.aggregates.get() + scope.windowed.get() > 0
            || [&condition, &value.sql].iter().any(|sql| sql.contains("SELECT "))
        {
            return Ok(None);
        }
        let mut kept = format!("list_filter({}, lambda {name}: {condition})", array.sql);
        if let Some(limit) = limit {
            kept = format!("list_slice({kept}, 1, {limit})");
        }
        Ok(Some(Typed::new(format!("list_transform({kept}, lambda {name}: {})", value.sql), value.ty.array())))
    }
}
