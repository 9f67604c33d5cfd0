//! One `SELECT`: its list, grouping and filters.

use std::cell::RefCell;

use sqlparser::ast::{
    AccessExpr, Distinct, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, GroupByExpr, OrderByExpr, Select,
    SelectFlavor, SelectItem, SelectItemQualifiedWildcardKind, ValueTableMode, WildcardAdditionalOptions,
};

use super::pivot::mentions;
use super::query::{ordinal, sort_key};
use super::relation::column_name;
use super::scope::{Named, located, only};
use super::{Relation, Scope, Typed};
use crate::warehouse::Result;
use crate::warehouse::embedded::error::{invalid, unsupported};
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::types::Type;

/// The name that an expression gives a column or field that has no alias.
pub fn implicit_name(expression: &Expr) -> String {
    match expression {
        Expr::Identifier(name) => name.value.clone(),
        Expr::CompoundIdentifier(path) => path.last().map(|name| name.value.clone()).unwrap_or_default(),
        Expr::CompoundFieldAccess { access_chain, .. } => match access_chain.last() {
            Some(AccessExpr::Dot(field)) => implicit_name(field),
            _ => String::new(),
        },
        Expr::Nested(inner) => implicit_name(inner),
        _ => String::new(),
    }
}

impl Scope<'_> {
    pub(super) fn select(&self, select: &Select, order: &[OrderByExpr], in_order: bool) -> Result<Relation> {
        let foreign = select.top.is_some()
            || select.into.is_some()
            || select.prewhere.is_some()
            || select.flavor != SelectFlavor::Standard
            || matches!(select.distinct, Some(Distinct::On(_)))
            || !(select.lateral_views.is_empty() && select.connect_by.is_empty() && select.sort_by.is_empty())
            || !(select.cluster_by.is_empty() && select.distribute_by.is_empty());
        if foreign {
            return Err(unsupported("this form of SELECT"));
        }
        let from = self.from(&select.from)?;
        let mut scope = Scope { windows: &select.named_window, order: from.order, ..self.seeing(from.tables) };
        let mut rest = if from.sql.is_empty() { String::new() } else { format!(" FROM {}", from.sql) };
        if let Some(condition) = &select.selection {
            rest += &format!(" WHERE {}", scope.condition(condition, "WHERE")?);
        }
        let (columns, keys) = scope.list(&select.projection)?;
        let groups = scope.groups(&select.group_by, &columns, keys)?;
        rest += &groups;
        scope.aliases.clone_from(&columns);
        for (keyword, condition) in [("HAVING", &select.having), ("QUALIFY", &select.qualify)] {
            if let Some(condition) = condition {
                rest += &format!(" {keyword} {}", scope.condition(condition, keyword)?);
            }
        }
        use ValueTableMode::{AsStruct, DistinctAsStruct, DistinctAsValue};
        let mode = select.value_table_mode;
        let as_struct = matches!(mode, Some(AsStruct | DistinctAsStruct));
        let distinct = matches!(select.distinct, Some(Distinct::Distinct))
            || matches!(mode, Some(DistinctAsStruct | DistinctAsValue));
        if let Some((name, value)) = columns.iter().find(|(_, value)| distinct && !value.ty.is_groupable()) {
            return Err(invalid(format!("column {name} of type {} cannot be used in SELECT DISTINCT", value.ty)));
        }
        let mut keys = order.iter().map(|item| scope.output_key(item, as_struct)).collect::<Result<Vec<_>>>()?;
        let mut head = if distinct { "SELECT DISTINCT" } else { "SELECT" };
        let keeps_order = in_order && keys.is_empty() && groups.is_empty() && scope.aggregates.get() == 0;
        match scope.order.as_ref().filter(|_| keeps_order) {
            Some(order) if !distinct => keys.push(order.clone()),
            // Distinct elements come in the order of their first places.
            Some(order) if scope.windowed.get() == 0 && !columns.iter().any(|(_, value)| value.is_volatile()) => {
                let all = columns.iter().map(|(_, value)| group_key(value)).collect::<Result<Vec<_>>>()?;
                rest += &format!(" GROUP BY {}", quote::list(all));
                keys.push(format!("min([{order}])"));
                head = "SELECT";
            }
            _ => {}
        }
        if !keys.is_empty() {
            rest += &format!(" ORDER BY {}", quote::list(keys));
        }
        let columns = if as_struct { vec![(String::new(), Typed::structure(columns)?)] } else { columns };
        if mode.is_some() && columns.len() != 1 {
            return Err(invalid("SELECT AS VALUE takes one column"));
        }
        let relation = Relation::select(head, columns, &rest);
        Ok(Relation { of_values: mode.is_some(), ..relation })
    }

    pub(super) fn condition(&self, condition: &Expr, clause: &str) -> Result<String> {
        Ok(self.expression(condition)?.expect(&Type::Bool, clause)?.sql)
    }

    fn output_key(&self, item: &OrderByExpr, as_struct: bool) -> Result<String> {
        let named = |name: &str| self.aliases.iter().position(|(alias, _)| alias.eq_ignore_ascii_case(name));
        let position = match &item.expr {
            Expr::Identifier(name) => only(&self.aliases, &name.value)?.and_then(|_| named(&name.value)),
            other => ordinal(other, self.aliases.len())?,
        };
        match position.and_then(|at| Some((at, &self.aliases.get(at)?.1))) {
            Some((_, value)) if value.is_volatile() && as_struct => {
                Err(unsupported("ordering structs by a random field"))
            }
            Some((at, value)) if value.is_volatile() => {
                sort_key(&Typed::new(column_name(at), value.ty.clone()), item, false)
            }
            Some((_, value)) => sort_key(value, item, true),
            None => sort_key(&self.expression(&item.expr)?, item, true),
        }
    }

    /// The columns, and those of them that `GROUP BY ALL` groups by.
    pub(super) fn list(&self, items: &[SelectItem]) -> Result<(Vec<Named>, Vec<Typed>)> {
        let (mut columns, mut keys) = (Vec::new(), Vec::new());
        for item in items {
            let before = (self.reads.get(), self.aggregates.get() + self.windowed.get());
            let made = match item {
                SelectItem::UnnamedExpr(expr) => vec![(implicit_name(expr), self.expression(expr)?)],
                SelectItem::ExprWithAlias { alias, .. } if alias.quote_style == Some('\'') => {
                    return Err(located(alias)(invalid("an alias cannot be a string literal")));
                }
                SelectItem::ExprWithAlias { expr, alias } => vec![(alias.value.clone(), self.expression(expr)?)],
                SelectItem::Wildcard(_) if self.tables.ranges.is_empty() => {
                    return Err(invalid("SELECT * must have a FROM clause"));
                }
                SelectItem::Wildcard(options) => {
                    self.reads.set(self.reads.get() + 1);
                    self.star(self.tables.columns.clone(), options)?
                }
                SelectItem::QualifiedWildcard(owner, options) => self.star(self.members(owner)?, options)?,
                SelectItem::ExprWithAliases { .. } => return Err(invalid("a column takes one alias")),
            };
            if self.reads.get() > before.0 && self.aggregates.get() + self.windowed.get() == before.1 {
                keys.extend(made.iter().map(|(_, value)| value.clone()));
            }
            columns.extend(made);
        }
        Ok((columns, keys))
    }

    /// What `owner.*` stands for.
    fn members(&self, owner: &SelectItemQualifiedWildcardKind) -> Result<Vec<Named>> {
        let value = match owner {
            SelectItemQualifiedWildcardKind::Expr(expression) => self.expression(expression)?,
            SelectItemQualifiedWildcardKind::ObjectName(name) => {
                let path: Vec<_> = name.0.iter().filter_map(|part| part.as_ident()).collect();
                let value = self.path(&path)?;
                let range = self.tables.range(path.first().map_or("", |alias| &alias.value));
                if let Some(range) = range.filter(|range| path.len() == 1 && range.value.is_none()) {
                    return Ok(range.columns.clone());
                }
                value
            }
        };
        match &value.ty {
            Type::Struct(_) if value.is_volatile() => Err(unsupported(".* on a random value; use a subquery")),
            Type::Struct(_) => Ok(value.fields()),
            other => Err(invalid(format!(".* is not supported for type {other}"))),
        }
    }

    fn star(&self, mut columns: Vec<Named>, options: &WildcardAdditionalOptions) -> Result<Vec<Named>> {
        let except = options.opt_except.iter();
        for name in except.flat_map(|except| std::iter::once(&except.first_element).chain(&except.additional_elements))
        {
            let count = columns.len();
            columns.retain(|(column, _)| !column.eq_ignore_ascii_case(&name.value));
            if columns.len() == count {
                return Err(located(name)(invalid(format!("column {} in SELECT * EXCEPT does not exist", name.value))));
            }
        }
        for replacement in options.opt_replace.iter().flat_map(|replace| &replace.items) {
            let name = &replacement.column_name;
            only(&columns, &name.value)?;
            let column = columns.iter_mut().find(|(column, _)| column.eq_ignore_ascii_case(&name.value));
            let missing =
                || located(name)(invalid(format!("column {} in SELECT * REPLACE does not exist", name.value)));
            column.ok_or_else(missing)?.1 = self.expression(&replacement.expr)?;
        }
        if columns.is_empty() { Err(invalid("SELECT * expands to no columns")) } else { Ok(columns) }
    }

    fn groups(&self, group_by: &GroupByExpr, columns: &[Named], all: Vec<Typed>) -> Result<String> {
        let keys = RefCell::default();
        let items = match group_by {
            GroupByExpr::Expressions(items, _) if items.is_empty() => return Ok(String::new()),
            GroupByExpr::Expressions(items, _) => items.iter().map(|item| self.group(item, columns, &keys)).collect(),
            GroupByExpr::All(_) => all.iter().map(group_key).collect::<Result<Vec<_>>>(),
        }?;
        // Where a column is rolled up, BigQuery works out from it even an expression that is a key of its own.
        let keys: Vec<(String, bool)> = keys.take();
        let is_made_of_key =
            |(sql, listed): &(String, bool)| !listed && keys.iter().any(|(key, _)| key != sql && mentions(sql, key));
        let has_sets =
            |item: &String| ["ROLLUP (", "CUBE (", "GROUPING SETS ("].iter().any(|start| item.starts_with(start));
        let is_constant = |(sql, _): &(String, bool)| !sql.contains("\"#");
        if items.iter().any(has_sets) && keys.iter().any(is_constant) {
            return Err(unsupported("a constant as a key of a grouping set"));
        }
        if items.iter().any(has_sets) && keys.iter().any(is_made_of_key) {
            return Err(unsupported(
                "a grouping set with both a column and an expression of it; group by the expression's alias",
            ));
        }
        Ok(format!(" GROUP BY {}", if items.is_empty() { "()".to_owned() } else { quote::list(items) }))
    }

    /// Adds each key to `keys`, with whether it was named by its alias or position.
    fn group(&self, item: &Expr, columns: &[Named], keys: &RefCell<Vec<(String, bool)>>) -> Result<String> {
        let several = |items: &[Expr]| {
            let keys = items.iter().map(|item| self.group(item, columns, keys)).collect::<Result<Vec<_>>>()?;
            Ok(quote::list(keys))
        };
        let sets = |keyword: &str, sets: &[Vec<Expr>]| {
            let set = |set: &Vec<Expr>| match set.as_slice() {
                [nested] if rollup_or_cube(nested).is_some() => self.group(nested, columns, keys),
                _ => several(set).map(|keys| format!("({keys})")),
            };
            Ok(format!("{keyword} ({})", quote::list(sets.iter().map(set).collect::<Result<Vec<_>>>()?)))
        };
        if let Some((keyword, items)) = rollup_or_cube(item) {
            return Ok(format!("{keyword} ({})", several(&items)?));
        }
        let listed = match item {
            Expr::Rollup(items) => return sets("ROLLUP", items),
            Expr::Cube(items) => return sets("CUBE", items),
            Expr::GroupingSets(items) => return sets("GROUPING SETS", items),
            Expr::Tuple(items) => return Ok(format!("({})", several(items)?)),
            Expr::Identifier(name) => only(columns, &name.value).map_err(located(name))?,
            other => ordinal(other, columns.len())?.and_then(|at| columns.get(at)).map(|(_, value)| value),
        };
        let key = listed.map_or_else(|| group_key(&self.expression(item)?), group_key)?;
        keys.borrow_mut().push((key.clone(), listed.is_some()));
        Ok(key)
    }
}

/// Inside `GROUPING SETS`, sqlparser reads these two as functions.
fn rollup_or_cube(item: &Expr) -> Option<(String, Vec<Expr>)> {
    let Expr::Function(function) = item else { return None };
    let FunctionArguments::List(list) = &function.args else { return None };
    let keyword = function.name.to_string().to_uppercase();
    let items = list.args.iter().filter_map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(item)) => Some(item.clone()),
        _ => None,
    });
    matches!(keyword.as_str(), "ROLLUP" | "CUBE").then(|| (keyword, items.collect()))
}

pub fn group_key(value: &Typed) -> Result<String> {
    match &value.ty {
        ty if !ty.is_groupable() => Err(invalid(format!("grouping by expressions of type {ty} is not allowed"))),
        ty if value.is_constant() => Ok(format!("CAST({} AS {})", value.sql, ty.duckdb())),
        _ => Ok(value.sql.clone()),
    }
}
