//! A function call: which kind it is, and the scalar functions that `signatures.txt` cannot express.

use sqlparser::ast::{
    DuplicateTreatment, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments,
};

use super::builtin::{self, Class, apply};
use super::cast::safely;
use super::coerce::{mismatch, unify};
use super::compare::compare;
use super::scope::located;
use super::typed::share;
use super::{Known, Scope, Typed, aggregate, render, temporal};
use crate::warehouse::embedded::error::{invalid, unsupported};
use crate::warehouse::embedded::types::Type;
use crate::warehouse::{Result, syntax};

pub const SPECIAL: &[&str] = &["ARRAY", "CONTAINS_SUBSTR", "IFERROR", "ISERROR", "NULLIF", "NULLIFERROR", "TYPEOF"];

/// The named arguments that are taken, each as its function's last positional one.
const NAMED: [(&str, &str); 4] = [
    ("PARSE_JSON", "wide_number_mode"),
    ("FLOAT64", "wide_number_mode"),
    ("TO_JSON", "stringify_wide_numbers"),
    ("EDIT_DISTANCE", "max_distance"),
];

pub struct Call<'e> {
    /// In capitals, and without `SAFE.`.
    pub name: String,
    pub path: Vec<String>,
    pub safe: bool,
    pub arguments: Vec<&'e Expr>,
    /// As in `COUNT(*)`.
    pub star: bool,
    pub distinct: bool,
    pub clauses: &'e [FunctionArgumentClause],
    pub function: &'e Function,
}

impl<'e> Call<'e> {
    pub fn of(function: &'e Function) -> Result<Self> {
        let mut path = syntax::path(&function.name);
        let safe = path.len() > 1 && path.first().is_some_and(|first| first.eq_ignore_ascii_case("SAFE"));
        path.drain(..usize::from(safe));
        let name = path.join(".").to_uppercase();
        let mut call =
            Self { name, path, safe, arguments: Vec::new(), star: false, distinct: false, clauses: &[], function };
        if function.filter.is_some() || !function.within_group.is_empty() {
            return Err(invalid("FILTER and WITHIN GROUP are not GoogleSQL"));
        }
        let FunctionArguments::List(list) = &function.args else { return Ok(call) };
        call.distinct = matches!(list.duplicate_treatment, Some(DuplicateTreatment::Distinct));
        call.clauses = &list.clauses;
        for argument in &list.args {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => call.arguments.push(value),
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if call.name == "COUNT" => call.star = true,
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. }
                    if NAMED.contains(&(&call.name, &name.value.to_lowercase())) =>
                {
                    call.arguments.push(value);
                }
                other => return Err(unsupported(format!("the argument {other} of {}", call.name))),
            }
        }
        Ok(call)
    }
}

impl Scope<'_> {
    pub(super) fn call(&self, function: &Function) -> Result<Typed> {
        let result = Call::of(function).and_then(|call| self.dispatch(&call));
        match function.name.0.first().and_then(|part| part.as_ident()) {
            Some(name) => result.map_err(located(name)),
            None => result,
        }
    }

    fn dispatch(&self, call: &Call) -> Result<Typed> {
        let name = call.name.as_str();
        match &call.function.args {
            FunctionArguments::Subquery(query) if name == "ARRAY" => {
                if let Some(elements) = self
                    .elements(query)?
                    .filter(|all| matches!(&all.ty, Type::Array(one) if !matches!(**one, Type::Array(_))))
                {
                    return Ok(Typed::new(format!("coalesce({}, [])", elements.sql), elements.ty));
                }
                return match self.one_column(query, true)? {
                    (_, Type::Array(_)) => Err(invalid("an array cannot hold arrays")),
                    (relation, ty) => Ok(Typed::new(format!("ARRAY({})", relation.sql), ty.array())),
                };
            }
            FunctionArguments::Subquery(_) => return Err(invalid("a subquery needs parentheses of its own")),
            _ => {}
        }
        let class = builtin::class(name);
        let temporary = self.temporary_function(&call.path);
        if temporary.is_none()
            && (matches!(class, Some(Class::Aggregate | Class::Window)) || aggregate::SPECIAL.contains(&name))
        {
            return self.aggregate(call);
        }
        let is_builtin = class.is_some()
            || [SPECIAL, temporal::FUNCTIONS, render::FUNCTIONS].iter().any(|names| names.contains(&name));
        let routine = match temporary {
            None if is_builtin => None,
            None => Some(self.stored_routine(&call.path)?),
            temporary => temporary,
        };
        if call.distinct || !call.clauses.is_empty() || call.function.over.is_some() {
            return Err(invalid(format!("{name} is not an aggregate or window function")));
        }
        if let Some(routine) = routine {
            return self.user_function(call, &routine);
        }
        let before = self.aggregates.get() + self.windowed.get();
        let values = match name {
            _ if temporal::FUNCTIONS.contains(&name) => self.temporal_arguments(call)?,
            "NORMALIZE" | "NORMALIZE_AND_CASEFOLD" => self.with_keyword(call, 1)?,
            _ => self.expressions(call.arguments.iter().copied())?,
        };
        if matches!(name, "IFERROR" | "ISERROR" | "NULLIFERROR") {
            let aggregates = self.aggregates.get() + self.windowed.get() > before;
            if values.first().is_some_and(|value| aggregates || value.is_volatile() || value.sql.contains("SELECT ")) {
                return Err(unsupported(format!("{name} around an aggregate, a subquery or a random value")));
            }
        }
        let scalar = |values: &[Typed]| scalar(name, values);
        if call.safe && !scalar(&values)?.is_volatile() { safely(&values, scalar) } else { scalar(&values) }
    }

    /// The arguments, of which the one at `place` is a bare word.
    fn with_keyword(&self, call: &Call, place: usize) -> Result<Vec<Typed>> {
        let argument = |(at, argument): (usize, &&Expr)| match argument {
            Expr::Identifier(word) if at == place => Ok(Typed::text(&word.value.to_uppercase())),
            _ => self.expression(argument),
        };
        call.arguments.iter().enumerate().map(argument).collect()
    }
}

fn scalar(name: &str, values: &[Typed]) -> Result<Typed> {
    match (name, values) {
        _ if temporal::FUNCTIONS.contains(&name) => temporal::function(name, values),
        _ if render::FUNCTIONS.contains(&name) => render::function(name, values),
        ("NULLIF", [_, _]) => {
            let (ty, values) = unify(name, values)?;
            let [value, other] = values.as_slice() else { return Err(mismatch(name, &values)) };
            share([value, other], |[value, other]| {
                let equal = compare("=", value, other)?;
                Ok(Typed::new(format!("(CASE WHEN {} THEN NULL ELSE {} END)", equal.sql, value.sql), ty))
            })
        }
        ("TYPEOF", [value]) if value.sql == "NULL" => Ok(Typed::text("NULL").no_literal()),
        ("TYPEOF", [value]) => Ok(Typed::text(&value.ty.to_string()).no_literal()),
        ("CONTAINS_SUBSTR", [value, Typed { known: Known::Text(_), .. }]) if value.ty != Type::String => {
            Err(unsupported(format!("CONTAINS_SUBSTR on a value of type {}", value.ty)))
        }
        ("CONTAINS_SUBSTR", [_, _]) => apply("contains_substr", values),
        ("NULLIFERROR", [value]) => Ok(Typed::new(format!("TRY({})", value.sql), value.ty.clone())),
        ("ISERROR", [value]) => Ok(Typed::test(format!("TRY([{}]) IS NULL", value.sql))),
        ("IFERROR", [value, _]) => {
            let failed = scalar("ISERROR", std::slice::from_ref(value))?;
            apply("IF", &std::iter::once(failed).chain(values.iter().rev().cloned()).collect::<Vec<_>>())
        }
        _ if SPECIAL.contains(&name) => Err(mismatch(&format!("function {name}"), values)),
        // BigQuery turns each argument that is not an array, a struct or JSON into text.
        ("CONCAT", _) if !values.iter().any(|value| value.ty == Type::Bytes) => {
            apply(name, &values.iter().map(as_text).collect::<Result<Vec<_>>>()?)
        }
        _ => apply(name, values),
    }
}

pub fn as_text(value: &Typed) -> Result<Typed> {
    if value.ty.is_orderable() && value.ty != Type::Bytes { value.cast(&Type::String) } else { Ok(value.clone()) }
}
