//! SQL functions and table functions, which are written out wherever they are called.

use std::rc::Rc;

use sqlparser::ast::{FunctionArg, FunctionArgExpr};

use super::call::Call;
use super::cast::safely;
use super::typed::bind;
use super::{Relation, Scope, Typed, table_name};
use crate::warehouse::Result;
use crate::warehouse::embedded::error::{invalid, unsupported};
use crate::warehouse::embedded::table::{Form, routine_name};
use crate::warehouse::embedded::types::Type;
use crate::warehouse::syntax::{self, Routine, RoutineBody};

/// The namespaces of BigQuery's own functions, which are no datasets.
const NAMESPACES: [&str; 10] = ["AEAD", "AI", "DLP", "HLL_COUNT", "KEYS", "KLL_QUANTILES", "ML", "NET", "OBJ", "S2"];

pub struct Callee {
    pub routine: Rc<Routine>,
    /// For a stored routine, the environment that has it, where that is not the statement's own.
    stored: Option<Option<String>>,
}

impl Scope<'_> {
    pub(super) fn temporary_function(&self, path: &[String]) -> Option<Callee> {
        let [name] = path else { return None };
        let routine = self.translator.bindings.functions.get(&name.to_lowercase()).filter(|_| !self.stored)?;
        Some(Callee { routine: routine.clone(), stored: None })
    }

    pub fn stored_routine(&self, path: &[String]) -> Result<Callee> {
        let shown = path.join(".");
        if path.len() == 1 || path.first().is_some_and(|first| NAMESPACES.contains(&first.to_uppercase().as_str())) {
            return Err(unsupported(format!("the function {}", shown.to_uppercase())));
        }
        let found = self.translator.catalog.table(self.home.as_deref(), &routine_name(table_name(path)?))?;
        let Form::Routine(text) = &found.table.form else { return Err(invalid(format!("{shown} is not a routine"))) };
        let routine = syntax::parse_routine(text).map_err(invalid)?;
        Ok(Callee { routine: Rc::new(routine), stored: Some(found.environment) })
    }

    pub(super) fn user_function(&self, call: &Call, callee: &Callee) -> Result<Typed> {
        let (name, routine) = (call.path.join("."), &callee.routine);
        let body = match &routine.body {
            RoutineBody::Expression(body) => body,
            RoutineBody::Foreign(language) => {
                return Err(unsupported(format!("functions in the language {language}, such as {name}")));
            }
            _ => return Err(invalid(format!("{name} is not a scalar function"))),
        };
        let before = self.aggregates.get() + self.windowed.get();
        let values = arguments(&name, routine, self.expressions(call.arguments.iter().copied())?)?;
        let aggregated = self.aggregates.get() + self.windowed.get() > before;
        let written = |values: &[Typed]| {
            let value = self.inside(callee, values).expression(body).map_err(|error| within(error, &name))?;
            match &routine.returns {
                Some(returns) => Ok(value.expect(&Type::written(returns)?, &name)?.computed()),
                None => Ok(value.settled()?.computed()),
            }
        };
        if !call.safe && !aggregated && values.iter().all(Typed::is_short) {
            return written(&values);
        }
        // DuckDB takes no subquery where values have been given names, so such a body gets the values themselves.
        let mut has_subquery = false;
        let mut noting =
            |values: &[Typed]| written(values).inspect(|value| has_subquery = value.sql.contains("SELECT "));
        let named = if call.safe { safely(&values, &mut noting) } else { bind(&values, &mut noting) }?;
        let captured =
            |value: &Typed| value.is_volatile() || value.sql.contains(" OVER (") || value.sql.contains("count(*)");
        match has_subquery {
            false => Ok(named),
            true if call.safe => Err(unsupported(format!("SAFE.{name}, whose body has a subquery"))),
            true if values.iter().any(captured) => Err(unsupported(format!(
                "passing COUNT(*), a window function or a random value to {name}, whose body has a subquery"
            ))),
            true => written(&values),
        }
    }

    pub(super) fn table_function(&self, path: &[String], given: &[FunctionArg]) -> Result<Relation> {
        let (name, callee) = (path.join("."), self.stored_routine(path)?);
        let RoutineBody::Query(body) = &callee.routine.body else {
            return Err(invalid(format!("{name} is not a table function")));
        };
        let value = |argument: &FunctionArg| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => self.expression(value),
            other => Err(unsupported(format!("the argument {other} of {name}"))),
        };
        let values = arguments(&name, &callee.routine, given.iter().map(value).collect::<Result<_>>()?)?;
        self.inside(&callee, &values).query(body).map_err(|error| within(error, &name))
    }

    fn inside(&self, callee: &Callee, values: &[Typed]) -> Scope<'_> {
        let names = callee.routine.parameters.iter().map(|parameter| parameter.name.clone());
        let scope = match &callee.stored {
            Some(home) => Scope::stored(self.translator, home.clone()),
            None => Scope::new(self.translator),
        };
        Scope { in_function: true, arguments: names.zip(values.iter().cloned()).collect(), ..scope }
    }
}

/// The values as the routine's parameters take them.
pub fn arguments(name: &str, routine: &Routine, values: Vec<Typed>) -> Result<Vec<Typed>> {
    if values.len() != routine.parameters.len() {
        return Err(invalid(format!("{name} takes {} arguments, not {}", routine.parameters.len(), values.len())));
    }
    let taken = values.into_iter().zip(&routine.parameters).map(|(value, parameter)| match &parameter.data_type {
        Some(ty) => value.expect(&Type::written(ty)?, &format!("parameter {} of {name}", parameter.name)),
        None => value.settled(),
    });
    taken.map(|value| value.map(Typed::no_literal)).collect()
}

fn within(mut error: crate::warehouse::WarehouseError, name: &str) -> crate::warehouse::WarehouseError {
    if !error.message.contains(" in function ") {
        error.message += &format!(" in function {name}");
    }
    error
}
