//! Aggregate and window functions, with their modifiers.

use sqlparser::ast::{FunctionArgumentClause, HavingBound, HavingBoundKind, NullTreatment};

use super::builtin::{self, Brackets, Class, apply_within};
use super::call::Call;
use super::query::sort_key;
use super::typed::failing;
use super::{Known, Scope, Typed};
use crate::warehouse::Result;
use crate::warehouse::embedded::error::{invalid, unsupported};
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::types::{Field, Type};

pub const SPECIAL: &[&str] = &["APPROX_TOP_COUNT", "GROUPING"];

/// The aggregates whose result depends on the order of their rows.
const ORDERED: [&str; 3] = ["ARRAY_AGG", "ARRAY_CONCAT_AGG", "STRING_AGG"];

const STATISTICS: [&str; 9] =
    ["CORR", "COVAR_POP", "COVAR_SAMP", "STDDEV", "STDDEV_POP", "STDDEV_SAMP", "VARIANCE", "VAR_POP", "VAR_SAMP"];

#[derive(Default)]
struct Modifiers {
    order: Vec<String>,
    limit: Option<i64>,
    nulls: Option<NullTreatment>,
}

/// The commonest values with their exact counts.
fn top_count(values: &[Typed], brackets: &Brackets) -> Result<Typed> {
    let [value, Typed { known: Known::Int(count @ 1..), .. }] = values else {
        return Err(invalid("APPROX_TOP_COUNT takes a value and a positive integer literal"));
    };
    let value = value.clone().settled()?;
    let field = |name: &str, ty| Field { name: name.to_owned(), ty };
    let ty = Type::Struct(vec![field("value", value.ty), field("count", Type::Int)]).array();
    // In a list, a NULL is counted too.
    let counts = format!("map_entries(histogram{}[{}]{})", brackets.open, value.sql, brackets.close);
    let sorted =
        format!("list_sort(list_transform({counts}, lambda entry: {{n: -entry.value::BIGINT, one: entry.key}}))");
    let top = format!(
        "list_transform(list_slice({sorted}, 1, {count}), lambda entry: {{value: entry.one[1], count: -entry.n}})"
    );
    Ok(Typed::new(format!("CAST({top} AS {})", ty.duckdb()), ty))
}

impl Scope<'_> {
    pub(super) fn aggregate(&self, call: &Call) -> Result<Typed> {
        let mut name = call.name.as_str();
        if call.safe {
            return Err(unsupported(format!("SAFE.{name}")));
        }
        let reads = self.reads.get();
        let mut values = self.expressions(call.arguments.iter().copied())?;
        let over = call.function.over.as_ref().map(|window| self.window(window)).transpose()?;
        let is_window = builtin::class(name) == Some(Class::Window);
        let counter = if over.is_some() { &self.windowed } else { &self.aggregates };
        counter.set(counter.get() + 1);
        if is_window && over.is_none() {
            return Err(invalid(format!("{name} needs an OVER clause")));
        }
        if let ("GROUPING", [key]) = (name, values.as_slice()) {
            return Ok(Typed::new(format!("CAST(grouping({}) AS BIGINT)", key.sql), Type::Int));
        }
        let mut modifiers = Modifiers { nulls: call.function.null_treatment, ..Modifiers::default() };
        for clause in call.clauses {
            match clause {
                FunctionArgumentClause::IgnoreOrRespectNulls(nulls) => modifiers.nulls = Some(*nulls),
                FunctionArgumentClause::OrderBy(items) if ORDERED.contains(&name) => {
                    let key = |item: &_| sort_key(&self.order_value(item)?, item, !call.distinct);
                    modifiers.order = items.iter().map(key).collect::<Result<_>>()?;
                }
                FunctionArgumentClause::Limit(limit) if ORDERED.contains(&name) => {
                    modifiers.limit = Some(self.count(limit, "LIMIT")?);
                }
                FunctionArgumentClause::Having(HavingBound(kind, key)) if name == "ANY_VALUE" => {
                    name = if *kind == HavingBoundKind::Max { "MAX_BY" } else { "MIN_BY" };
                    values.push(self.expression(key)?);
                }
                other => return Err(unsupported(format!("{other} in {name}"))),
            }
        }
        if let Some(value) = values.first().filter(|value| call.distinct && !value.ty.is_groupable()) {
            return Err(invalid(format!("DISTINCT cannot be used with type {}", value.ty)));
        }
        // DuckDB gives an aggregate that reads only an outer query's columns to that query; BigQuery never does.
        if let (Some(value), Some((_, own))) = (values.first_mut(), self.tables.columns.first())
            && self.reads.get() == reads
            && over.is_none()
            && self.filter.is_none()
            && !value.is_constant()
        {
            value.sql = format!("(CASE WHEN {} IS NULL OR true THEN {} END)", own.sql, value.sql);
        }
        if ORDERED.contains(&name) && modifiers.order.is_empty() && !call.distinct && over.is_none() {
            modifiers.order.extend(self.order.clone());
        }
        let brackets = self.brackets(call, &values, &modifiers, over)?;
        let name = match (name, modifiers.limit) {
            ("COUNT", _) if call.star => "count_rows",
            ("STRING_AGG", Some(_)) => "strings",
            ("ARRAY_CONCAT_AGG", Some(limit)) => {
                return apply_within("first_arrays", &[values, vec![Typed::int(limit)]].concat(), Some(&brackets));
            }
            ("APPROX_TOP_COUNT", _) => return top_count(&values, &brackets),
            _ => name,
        };
        let mut whole = apply_within(name, &values, Some(&brackets))?;
        for value in values.iter().filter(|_| STATISTICS.contains(&name)) {
            let lost = apply_within("out_of_reach", std::slice::from_ref(value), Some(&brackets))?;
            let why = format!(
                "the embedded warehouse does not support {name} of numbers so large, so small or so close together"
            );
            whole.sql = failing(&lost.sql, &quote::text(&why), &whole.sql);
        }
        if whole.ty.holds(&|ty| matches!(ty, Type::Array(element) if matches!(**element, Type::Array(_)))) {
            return Err(invalid("an array cannot hold arrays"));
        }
        let Some(limit) = modifiers.limit else { return Ok(whole) };
        let first = builtin::apply("first_of", &[whole, Typed::int(limit)])?;
        match name {
            "strings" => {
                builtin::apply("ARRAY_TO_STRING", &[first, values.get(1).cloned().unwrap_or_else(|| Typed::text(","))])
            }
            _ => Ok(first),
        }
    }

    fn order_value(&self, item: &sqlparser::ast::OrderByExpr) -> Result<Typed> {
        self.expression(&item.expr)?.settled()
    }

    fn brackets(&self, call: &Call, values: &[Typed], modifiers: &Modifiers, over: Option<String>) -> Result<Brackets> {
        let name = call.name.as_str();
        let mut close = String::new();
        if !modifiers.order.is_empty() {
            close += &format!(" ORDER BY {}", quote::list(&modifiers.order));
        }
        let mut skips_nulls = matches!(name, "ARRAY_CONCAT_AGG" | "STRING_AGG");
        match (name, modifiers.nulls) {
            (_, None)
            | ("APPROX_QUANTILES" | "PERCENTILE_CONT" | "PERCENTILE_DISC", Some(NullTreatment::IgnoreNulls)) => {}
            ("ARRAY_AGG", Some(nulls)) => skips_nulls = nulls == NullTreatment::IgnoreNulls,
            ("FIRST_VALUE" | "LAST_VALUE" | "NTH_VALUE", Some(nulls)) => close += &format!(" {nulls}"),
            (_, Some(nulls)) => return Err(unsupported(format!("{nulls} in {name}"))),
        }
        skips_nulls |= name == "APPROX_QUANTILES";
        close.push(')');
        let present = values.first().filter(|_| skips_nulls).map(|value| match value.is_volatile() {
            true => Err(unsupported(format!("{name} of a random value; use a subquery"))),
            false => Ok(format!("{} IS NOT NULL", value.sql)),
        });
        let filters: Vec<_> = self.filter.clone().into_iter().chain(present.transpose()?).collect();
        if !filters.is_empty() {
            close += &format!(" FILTER (WHERE {})", quote::joined(filters, " AND "));
        }
        if let Some(over) = over {
            close += &format!(" OVER ({over})");
        }
        Ok(Brackets { open: if call.distinct { "(DISTINCT " } else { "(" }.to_owned(), close })
    }
}
