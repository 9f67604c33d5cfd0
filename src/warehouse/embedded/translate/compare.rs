//! Comparisons, `IN` and `LIKE`. DuckDB takes NaN as equal to itself, and NULL fields of structs as values.

use sqlparser::ast::{Expr, InTarget};

use super::builtin::apply;
use super::call::Call;
use super::coerce::{mismatch, supertype, unify};
use super::typed::{bind, share};
use super::{Known, Relation, Scope, Typed};
use crate::warehouse::Result;
use crate::warehouse::embedded::error::{invalid, unsupported};
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::types::Type;

/// Whether DuckDB compares values of the type as BigQuery does.
pub fn is_simple(ty: &Type) -> bool {
    ty.is_orderable() && *ty != Type::Float
}

pub fn negated(test: Typed, not: bool) -> Typed {
    if not { Typed::test(format!("NOT {}", test.sql)) } else { test }
}

fn common(operator: &str, left: &Typed, right: &Typed) -> Result<(Type, Typed, Typed)> {
    let ty = supertype(&[left, right]).filter(Type::is_groupable);
    let ty = ty.ok_or_else(|| mismatch(&format!("operator {operator}"), &[left.clone(), right.clone()]))?.settled();
    Ok((ty.clone(), left.coerce(&ty)?, right.coerce(&ty)?))
}

pub fn compare(operator: &str, left: &Typed, right: &Typed) -> Result<Typed> {
    let (ty, left, right) = common(operator, left, right)?;
    match (&ty, operator) {
        _ if is_simple(&ty) => Ok(Typed::test(format!("{} {operator} {}", left.sql, right.sql))),
        (Type::Float | Type::Struct(_), "<>") => Ok(negated(compare("=", &left, &right)?, true)),
        (Type::Float, ">" | ">=") => compare(&operator.replace('>', "<"), &right, &left),
        // DuckDB's NaN is its largest number, so it passes only on the right.
        (Type::Float, _) if matches!(right.known, Known::Float(_) | Known::Number) => {
            Ok(Typed::test(format!("{} {operator} {}", left.sql, right.sql)))
        }
        (Type::Float, _) => share([&left, &right], |[left, right]| {
            Ok(Typed::test(format!("{0} {operator} {1} AND (NOT isnan({1}) OR {0} IS NULL)", left.sql, right.sql)))
        }),
        (Type::Struct(_), "=") => {
            let fields = |left: &Typed, right: &Typed| {
                let (left, right) = (left.parts(), right.parts());
                let equal = left.iter().zip(&right).map(|(left, right)| Ok(compare("=", left, right)?.sql));
                Ok(Typed::test(quote::joined(equal.collect::<Result<Vec<_>>>()?, " AND ")))
            };
            match (&left.known, &right.known) {
                (Known::Parts(_), Known::Parts(_)) => fields(&left, &right),
                _ => share([&left, &right], |[left, right]| fields(left, right)),
            }
        }
        _ => Err(invalid(format!("operator {operator} is not defined for type {ty}"))),
    }
}

/// `IS DISTINCT FROM`, or without `differs` its opposite.
pub fn distinct(left: &Typed, right: &Typed, differs: bool) -> Result<Typed> {
    let (_, left, right) = common("IS DISTINCT FROM", left, right)?;
    Ok(Typed::test(format!("{} IS {}DISTINCT FROM {}", left.sql, if differs { "" } else { "NOT " }, right.sql)))
}

/// `test` of the first value with each other one, joined by `OR` or `AND`.
fn quantified(values: &[Typed], joint: &str, test: impl Fn(&Typed, &Typed) -> Result<Typed>) -> Result<Typed> {
    let all = |values: &[Typed]| {
        let [first, rest @ ..] = values else { return Err(invalid("a value is missing")) };
        let tests = rest.iter().map(|other| Ok(test(first, other)?.sql)).collect::<Result<Vec<_>>>()?;
        Ok(Typed::test(quote::joined(tests, joint)))
    };
    if values.first().is_some_and(Typed::is_short) { all(values) } else { bind(values, all) }
}

impl Scope<'_> {
    /// `value IN target`.
    pub(super) fn among(&self, value: &Expr, target: &InTarget) -> Result<Typed> {
        match target {
            InTarget::List(list) => match unify("IN", &self.expressions(std::iter::once(value).chain(list))?)? {
                (ty, values) if is_simple(&ty) => {
                    let mut values = values.iter().map(|value| &value.sql);
                    let first = values.next().cloned().unwrap_or_default();
                    Ok(Typed::test(format!("{first} IN ({})", quote::list(values))))
                }
                (_, values) => quantified(&values, " OR ", |first, other| compare("=", first, other)),
            },
            InTarget::Subquery(query) => self.in_rows(&self.expression(value)?, self.one_column(query, false)?.0),
            InTarget::Unnest(array) => {
                let (value, array) = (self.expression(value)?, self.expression(array)?);
                let element = match &array.ty {
                    Type::Array(element) => Typed::new("", (**element).clone()),
                    _ => Typed::null(Type::Null),
                };
                let fitting = Some(value.ty.settled()).filter(|ty| array.distance(&ty.clone().array()).is_some());
                match fitting.filter(|_| value.ty != Type::Null).or_else(|| supertype(&[&element, &value])) {
                    Some(ty) if is_simple(&ty) && matches!(array.ty, Type::Array(_) | Type::Null) => {
                        apply("in_array", &[array.cast(&ty.array())?, value])
                    }
                    _ => {
                        let array = array.settled()?;
                        let from = self.unnest(&array, String::new(), None)?;
                        let element = from.tables.ranges.into_iter().filter_map(|range| range.value);
                        let columns = element.map(|element| (String::new(), element)).collect();
                        self.in_rows(&value, Relation::select("SELECT", columns, &format!(" FROM {}", from.sql)))
                    }
                }
            }
            InTarget::Table { .. } => Err(invalid("IN takes a list, a subquery or UNNEST")),
        }
    }

    fn in_rows(&self, value: &Typed, rows: Relation) -> Result<Typed> {
        let Some((_, column)) = rows.columns.first() else { return Err(invalid("IN takes one column")) };
        let (ty, value, column) = common("IN", value, column)?;
        let (values, columns) = match &ty {
            Type::Struct(_) => (value.parts(), column.parts()),
            _ => (vec![value], vec![column]),
        };
        if let Some(odd) = values.iter().find(|value| !value.ty.is_orderable()) {
            return Err(unsupported(format!("IN over values that hold {}", odd.ty)));
        }
        // A NaN is given a stand-in on one side only, so that it equals nothing.
        let side = |values: &[Typed], nan: &str| {
            let key = |value: &Typed| match value.ty {
                Type::Float => Ok(share([value], |[value]| {
                    let text =
                        format!("CASE WHEN isnan({0}) THEN '{nan}' ELSE CAST({0} + 0 AS VARCHAR) END", value.sql);
                    Ok(Typed::new(text, Type::String))
                })?
                .sql),
                _ => Ok(value.sql.clone()),
            };
            values.iter().map(key).collect::<Result<Vec<_>>>().map(quote::list)
        };
        let (values, columns) = (side(&values, "left")?, side(&columns, "right")?);
        Ok(Typed::test(format!("({values}) IN (SELECT {columns} FROM ({}))", rows.sql)))
    }

    pub(super) fn like(&self, value: &Expr, pattern: &Expr, any: bool, not: bool) -> Result<Typed> {
        let like = |value: &Typed, pattern: &Typed| Ok(negated(apply("like", &[value.clone(), pattern.clone()])?, not));
        let call = if let Expr::Function(function) = pattern { Some(Call::of(function)?) } else { None };
        let (joint, patterns) = match (pattern, call) {
            (Expr::Tuple(patterns), _) if any => (" OR ", patterns.iter().collect()),
            (Expr::Nested(pattern), _) if any => (" OR ", vec![&**pattern]),
            (_, Some(call)) if any && call.name == "UNNEST" && !not => {
                return apply("like_any", &self.expressions(std::iter::once(value).chain(call.arguments))?);
            }
            (_, Some(call)) if call.name == "SOME" => (" OR ", call.arguments),
            (_, Some(call)) if call.name == "ALL" => (" AND ", call.arguments),
            _ if any => return Err(unsupported("this form of LIKE ANY")),
            _ => return like(&self.expression(value)?, &self.expression(pattern)?),
        };
        quantified(&self.expressions(std::iter::once(value).chain(patterns))?, joint, like)
    }
}
