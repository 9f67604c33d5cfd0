//! The allow-list of `signatures.txt`: choosing an overload by type, and filling in its DuckDB SQL.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::coerce::{mismatch, supertype};
use super::typed::{bind, failing};
use super::{Typed, aggregate, call, render, temporal};
use crate::warehouse::Result;
use crate::warehouse::embedded::error::unsupported;
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Scalar,
    Aggregate,
    Window,
}

struct Signature {
    class: Class,
    parameters: &'static str,
    result: &'static str,
    template: &'static str,
    /// Each condition under which BigQuery fails, with its message.
    guards: Vec<(&'static str, &'static str)>,
}

/// What stands for `$(` and `$)` in the SQL of an aggregate or window function.
pub struct Brackets {
    pub open: String,
    pub close: String,
}

static SIGNATURES: LazyLock<HashMap<&str, Vec<Signature>>> = LazyLock::new(|| {
    let mut all: HashMap<_, Vec<Signature>> = HashMap::new();
    let (mut class, mut last) = (Class::Scalar, Vec::new());
    for line in include_str!("signatures.txt").lines().filter(|line| !line.starts_with('#')) {
        let (left, right) = line.split_once(" => ").unwrap_or((line, ""));
        if let Some(condition) = left.strip_prefix("  if ") {
            for name in &last {
                let latest = all.get_mut(name).and_then(|overloads| overloads.last_mut());
                latest.into_iter().for_each(|signature| signature.guards.push((condition, right)));
            }
        } else if let Some((names, (parameters, result))) =
            left.split_once('(').and_then(|(names, rest)| Some((names, rest.split_once(") ")?)))
        {
            last = names.split(' ').collect();
            for name in &last {
                let signature = Signature { class, parameters, result, template: right, guards: Vec::new() };
                all.entry(*name).or_default().push(signature);
            }
        } else if line == "[aggregate]" {
            class = Class::Aggregate;
        } else if line == "[window]" {
            class = Class::Window;
        }
    }
    all
});

/// The names of all functions that SQL can call, in order.
pub fn supported_functions() -> Vec<String> {
    let listed = SIGNATURES.keys().copied().filter(|name| name.starts_with(|first: char| first.is_ascii_uppercase()));
    let special =
        call::SPECIAL.iter().chain(aggregate::SPECIAL).chain(temporal::FUNCTIONS).chain(render::FUNCTIONS).copied();
    let names: std::collections::BTreeSet<_> = listed.chain(special).collect();
    names.into_iter().map(str::to_owned).collect()
}

pub fn class(name: &str) -> Option<Class> {
    SIGNATURES.get(name)?.first().map(|signature| signature.class)
}

pub fn apply(name: &str, arguments: &[Typed]) -> Result<Typed> {
    apply_within(name, arguments, None)
}

pub fn apply_within(name: &str, arguments: &[Typed], brackets: Option<&Brackets>) -> Result<Typed> {
    let overloads = SIGNATURES.get(name).ok_or_else(|| unsupported(format!("the function {name}")))?;
    let fitting = overloads.iter().filter_map(|signature| Some((signature, signature.fit(arguments)?)));
    let Some((signature, fit)) = fitting.min_by_key(|(_, fit)| fit.distance) else {
        if !name.starts_with(|first: char| first.is_ascii_uppercase()) {
            return Err(mismatch(&format!("operator {}", name.to_uppercase()), arguments));
        }
        let mut error = mismatch(&format!("function {name}"), arguments);
        let known = overloads.iter().filter(|signature| signature.template != "refused");
        let known = known.map(|signature| format!("{name}({})", signature.parameters));
        error.message += &format!("; the embedded warehouse supports {}", quote::list(known));
        return Err(error);
    };
    let arguments = arguments.iter().zip(&fit.types).map(|(value, ty)| value.cast(ty)).collect::<Result<Vec<_>>>()?;
    let result = match signature.result {
        "FIRST" => fit.types.first().cloned().unwrap_or(Type::Null),
        "UNTYPED" => Type::Null,
        written => resolve(written, &fit.common),
    };
    if signature.template == "refused" {
        return Err(unsupported(format!("{name}({}); cast to FLOAT64", signature.parameters)));
    }
    signature.write(&arguments, result, brackets)
}

/// The cast between two scalar types, if BigQuery has it.
pub fn convert(value: &Typed, to: &Type) -> Option<Result<Typed>> {
    let (from, result) = (value.ty.to_string(), to.to_string());
    let mut casts = SIGNATURES.get("::")?.iter();
    let signature = casts.find(|signature| signature.parameters == from && signature.result == result)?;
    Some(signature.write(std::slice::from_ref(value), to.clone(), None))
}

struct Fit {
    distance: u32,
    types: Vec<Type>,
    /// What `T` stands for.
    common: Type,
}

fn resolve(written: &str, common: &Type) -> Type {
    match written.strip_prefix("ARRAY<").and_then(|element| element.strip_suffix('>')) {
        Some(element) => resolve(element, common).array(),
        None => Type::named(written).unwrap_or_else(|| common.clone()),
    }
}

impl Signature {
    fn fit(&self, arguments: &[Typed]) -> Option<Fit> {
        let mut parameters: Vec<_> = self.parameters.trim_end_matches("...").split_terminator(", ").collect();
        if self.parameters.ends_with("...") && arguments.len() > parameters.len() {
            parameters.resize(arguments.len(), parameters.last()?);
        }
        if parameters.len() != arguments.len() {
            return None;
        }
        let generic = |wanted: &[&str]| {
            let pairs = parameters.iter().zip(arguments).filter(|(parameter, _)| wanted.contains(parameter));
            pairs.map(|(_, argument)| argument).collect::<Vec<_>>()
        };
        let common = match supertype(&generic(&["ARRAY<T>"]))? {
            Type::Array(element) => element.settled(),
            Type::Null => supertype(&generic(&["T", "ORDERED"]))?,
            _ => return None,
        };
        // Only a conditional passes a NULL's want of a type on to its context.
        let common = if self.result == "T" && self.class == Class::Scalar { common } else { common.settled() };
        if parameters.contains(&"ORDERED") && (!common.is_orderable()) {
            return None;
        }
        let ty = |(parameter, argument): (&&str, &Typed)| match *parameter {
            "ANY" => argument.ty.settled(),
            written => resolve(written, &common),
        };
        let types: Vec<_> = parameters.iter().zip(arguments).map(ty).collect();
        let distance = arguments.iter().zip(&types).map(|(argument, ty)| argument.distance(ty)).sum::<Option<u32>>()?;
        Some(Fit { distance, types, common })
    }

    fn write(&self, arguments: &[Typed], ty: Type, brackets: Option<&Brackets>) -> Result<Typed> {
        let written = |arguments: &[Typed]| {
            let sql = fill(self.template, arguments, brackets);
            let mut sql = match self.result {
                "BOOL" | "T" | "FIRST" | "ARRAY<T>" => format!("({sql})"),
                _ => format!("CAST({sql} AS {})", ty.duckdb()),
            };
            for (condition, message) in self.guards.iter().rev() {
                sql = failing(&fill(condition, arguments, brackets), &quote::text(message), &sql);
            }
            Ok(Typed::new(sql, ty.clone()))
        };
        let uses = |at: usize| {
            let texts = self.guards.iter().map(|(condition, _)| *condition).chain([self.template]);
            texts
                .map(|text| {
                    text.matches(&format!("${}", at + 1)).count()
                        + text.matches("$*").count()
                        + text.matches("$?").count()
                })
                .sum::<usize>()
        };
        // An argument inside a lambda could be captured by it, or hold a subquery, which DuckDB refuses there.
        // Under `TRY` its own errors would be hidden.
        let needs_names = self.template.contains("lambda")
            || (self.template.contains("TRY(") && !arguments.iter().all(Typed::is_plain))
            || arguments.iter().enumerate().any(|(at, argument)| !argument.is_short() && uses(at) > 1);
        if needs_names && self.class == Class::Scalar { bind(arguments, written) } else { written(arguments) }
    }
}

fn fill(template: &str, arguments: &[Typed], brackets: Option<&Brackets>) -> String {
    let mut pieces = template.split('$');
    let mut sql = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let mut characters = piece.chars();
        match (characters.next(), brackets) {
            (Some('('), Some(brackets)) => sql += &brackets.open,
            (Some(')'), Some(brackets)) => sql += &brackets.close,
            (Some('*'), _) => sql += &quote::list(arguments.iter().map(|argument| &argument.sql)),
            (Some('|'), _) => sql += &quote::joined(arguments.iter().map(|argument| &argument.sql), " || "),
            (Some('?'), _) => {
                sql += &quote::joined(arguments.iter().map(|argument| format!("{} IS NULL", argument.sql)), " OR ");
            }
            (digit, _) => {
                let at = digit.and_then(|digit| digit.to_digit(10)).and_then(|number| number.checked_sub(1));
                sql += at.and_then(|at| arguments.get(at as usize)).map_or("", |argument| &argument.sql);
            }
        }
        sql += characters.as_str();
    }
    sql
}
