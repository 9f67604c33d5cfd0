//! Running a script: variables, conditions, loops, error handlers and procedures.

use std::collections::HashMap;

use sqlparser::ast::Expr;

use super::access::Transaction;
use super::error::{invalid, is_refusal, unsupported};
use super::session::Session;
use super::translate::{Typed, arguments};
use super::types::Type;
use crate::warehouse::syntax::{self, Control, Kind, LoopKind, RoutineBody, Statement};
use crate::warehouse::{Fault, Response, Result};

/// BigQuery's own limit for calls.
const MAX_DEPTH: usize = 50;
const ERROR_MESSAGE: &str = "@@error.message";
const ROW_COUNT: &str = "@@row_count";
/// They say where and how a job runs, and nothing about its result.
const IGNORED_SETTINGS: [&str; 3] = ["@@location", "@@query_label", "@@reservation"];

/// Where a script goes after a statement.
#[derive(PartialEq, Eq)]
enum Flow {
    Next,
    Break(Option<String>),
    Continue(Option<String>),
    Return,
}

fn is_for(target: Option<&String>, label: Option<&String>) -> bool {
    target.is_none_or(|target| label.is_some_and(|label| label.eq_ignore_ascii_case(target)))
}

impl Session<'_> {
    pub fn script(&mut self, statements: &[Statement]) -> Result<()> {
        self.bindings.variables.insert(ROW_COUNT.to_owned(), Typed::null(Type::Int));
        self.bindings.variables.insert("@@time_zone".to_owned(), Typed::text("UTC").no_literal());
        match self.block(statements)? {
            Flow::Next | Flow::Return => Ok(()),
            _ => Err(invalid("BREAK or CONTINUE stands outside the loop that it is for")),
        }
    }

    /// The variables that the statements declare end with them.
    fn block(&mut self, statements: &[Statement]) -> Result<Flow> {
        let outer: Vec<String> = self.bindings.variables.keys().cloned().collect();
        let mut flows = statements.iter().map(|statement| self.statement(statement));
        let flow = flows.find(|flow| !matches!(flow, Ok(Flow::Next))).unwrap_or(Ok(Flow::Next));
        self.bindings.variables.retain(|name, _| outer.contains(name));
        flow
    }

    fn statement(&mut self, statement: &Statement) -> Result<Flow> {
        self.access.check_stop()?;
        let flow = match &statement.kind {
            Kind::Control(control) => self.control(control),
            Kind::Query(query) => self.relation(query).and_then(|relation| self.result(&relation)).map(|response| {
                self.response = response;
                Flow::Next
            }),
            Kind::Change(change) => self.change(change).map(|()| Flow::Next),
            Kind::Define(definition) => self.define(definition).map(|()| {
                self.response = Response::default();
                Flow::Next
            }),
        };
        if !matches!(statement.kind, Kind::Control(_)) {
            let count = self.response.affected_rows.and_then(|count| i64::try_from(count).ok());
            self.bindings.variables.insert(ROW_COUNT.to_owned(), count.map_or(Typed::null(Type::Int), Typed::int));
        }
        if flow.is_err() && self.access.transaction.get() == Transaction::Open {
            self.access.roll_back();
            self.access.transaction.set(Transaction::Failed);
        }
        self.access.settle();
        flow.map_err(|mut error| {
            if statement.line > 1 && self.depth == 0 && error.fault == Fault::Query && !error.message.contains(" at [")
            {
                error.message += &format!(" at [{}:1]", statement.line);
            }
            error
        })
    }

    fn holds(&self, condition: &Expr) -> Result<bool> {
        Ok(self.text(condition, &Type::Bool, "a condition")?.as_deref() == Some("true"))
    }

    fn control(&mut self, control: &Control) -> Result<Flow> {
        match control {
            Control::Declare { names, data_type, default } => {
                let ty = data_type.as_ref().map(Type::written).transpose()?;
                let value = default.as_ref().map_or(Ok(Typed::null(Type::Null)), |value| self.typed(value))?;
                let value = self.evaluate(ty.map_or(Ok(value.clone()), |ty| value.expect(&ty, "the variable"))?)?;
                for name in names {
                    if self.bindings.variables.insert(name.to_lowercase(), value.clone()).is_some() {
                        return Err(invalid(format!("variable {name} is declared twice")));
                    }
                }
            }
            Control::Set { names, value } => self.set(names, value)?,
            Control::Choose { branches, otherwise } => {
                for (condition, body) in branches {
                    if self.holds(condition)? {
                        return self.block(body);
                    }
                }
                return self.block(otherwise);
            }
            Control::Block { label, body, handler } => {
                return match self.guarded(body, handler.as_deref())? {
                    Flow::Break(Some(target)) if is_for(Some(&target), label.as_ref()) => Ok(Flow::Next),
                    flow => Ok(flow),
                };
            }
            Control::Loop { label, kind, body } => return self.repeat(label.as_ref(), kind, body),
            Control::Break(label) => return Ok(Flow::Break(label.clone())),
            Control::Continue(label) => return Ok(Flow::Continue(label.clone())),
            Control::Return => return Ok(Flow::Return),
            Control::Raise(message) => {
                let caught = syntax::parse_expression(ERROR_MESSAGE).map_err(invalid)?;
                return Err(invalid(
                    self.text(message.as_ref().unwrap_or(&caught), &Type::String, "RAISE")?.unwrap_or_default(),
                ));
            }
            Control::Assert { condition, message } if !self.holds(&condition.tree)? => {
                return Err(invalid(
                    message.clone().unwrap_or_else(|| format!("assertion failed: {}", condition.text)),
                ));
            }
            Control::Assert { .. } => {}
            Control::Execute { sql, into, using } => self.immediate(sql, into, using)?,
            Control::Call { name, arguments } => self.call(name, arguments)?,
            Control::Begin => self.begin()?,
            Control::Commit => self.end(true)?,
            Control::Rollback => self.end(false)?,
        }
        Ok(Flow::Next)
    }

    fn set(&mut self, names: &[String], value: &Expr) -> Result<()> {
        match names {
            [name] if IGNORED_SETTINGS.contains(&name.to_lowercase().as_str()) => Ok(()),
            [name] if name.starts_with('@') => Err(unsupported(format!("setting {name}"))),
            [_] => self.assign(names, vec![self.typed(value)?]),
            _ => {
                let whole = self.typed(value)?;
                let whole = if matches!(value, Expr::Tuple(_)) { whole } else { self.evaluate(whole)? };
                self.assign(names, whole.parts())
            }
        }
    }

    fn assign(&mut self, names: &[String], values: Vec<Typed>) -> Result<()> {
        if names.len() != values.len() {
            return Err(invalid(format!("{} variables cannot take {} values", names.len(), values.len())));
        }
        let assigned = names.iter().zip(values).map(|(name, value)| {
            let old = self.bindings.variables.get(&name.to_lowercase());
            let old = old.ok_or_else(|| invalid(format!("variable {name} is not declared")))?;
            Ok((name.to_lowercase(), self.evaluate(value.expect(&old.ty, &format!("variable {name}"))?)?))
        });
        let assigned = assigned.collect::<Result<Vec<_>>>()?;
        self.bindings.variables.extend(assigned);
        Ok(())
    }

    /// A handler catches only the errors that BigQuery would give too.
    fn guarded(&mut self, body: &[Statement], handler: Option<&[Statement]>) -> Result<Flow> {
        match (self.block(body), handler) {
            (Err(error), Some(handler)) if error.fault == Fault::Query && !is_refusal(&error) => {
                let message = error.message.rsplit_once(" at [").map_or(error.message.as_str(), |(cause, _)| cause);
                self.with_variable(ERROR_MESSAGE, Typed::text(message).no_literal(), handler)
            }
            (flow, _) => flow,
        }
    }

    fn with_variable(&mut self, name: &str, value: Typed, body: &[Statement]) -> Result<Flow> {
        let hidden = self.bindings.variables.insert(name.to_lowercase(), value);
        let flow = self.block(body);
        self.bindings.variables.remove(&name.to_lowercase());
        self.bindings.variables.extend(hidden.map(|hidden| (name.to_lowercase(), hidden)));
        flow
    }

    fn repeat(&mut self, label: Option<&String>, kind: &LoopKind, body: &[Statement]) -> Result<Flow> {
        let mut rows = Vec::new();
        if let LoopKind::For(_, query) = kind {
            let relation = self.relation(query)?;
            let names = || relation.columns.iter().map(|(name, _)| name.clone());
            let row = |values: Vec<Typed>| Typed::structure(names().zip(values).collect());
            rows = self.constants(&relation)?.into_iter().rev().map(row).collect::<Result<_>>()?;
        }
        loop {
            self.access.check_stop()?;
            let flow = match (kind, rows.pop()) {
                (LoopKind::For(name, _), Some(row)) => self.with_variable(name, row, body)?,
                (LoopKind::For(..), None) => break,
                (LoopKind::While(condition), _) if !self.holds(condition)? => break,
                _ => self.block(body)?,
            };
            match flow {
                Flow::Break(target) if is_for(target.as_ref(), label) => break,
                Flow::Continue(target) if is_for(target.as_ref(), label) => {}
                Flow::Next => {}
                outward => return Ok(outward),
            }
            if matches!(kind, LoopKind::Until(condition) if self.holds(condition)?) {
                break;
            }
        }
        Ok(Flow::Next)
    }

    /// Runs `work` with these variables and parameters in place of the script's. Also gives the variables' last values.
    fn apart<T>(
        &mut self,
        mut variables: HashMap<String, Typed>,
        parameters: HashMap<String, Typed>,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, HashMap<String, Typed>)> {
        if self.depth >= MAX_DEPTH {
            return Err(invalid(format!("calls nest deeper than the limit of {MAX_DEPTH} levels")));
        }
        let system = |all: &HashMap<String, Typed>| all.clone().into_iter().filter(|(name, _)| name.starts_with("@@"));
        variables.extend(system(&self.bindings.variables));
        let outer = std::mem::replace(&mut self.bindings.variables, variables);
        let given = std::mem::replace(&mut self.bindings.parameters, parameters);
        self.depth += 1;
        let done = work(self);
        self.depth -= 1;
        self.bindings.parameters = given;
        let inner = std::mem::replace(&mut self.bindings.variables, outer);
        self.bindings.variables.extend(system(&inner));
        Ok((done?, inner))
    }

    fn immediate(&mut self, sql: &Expr, into: &[String], using: &[(Option<String>, Expr)]) -> Result<()> {
        let text = self.text(sql, &Type::String, "EXECUTE IMMEDIATE")?;
        let statements =
            syntax::parse(&text.ok_or_else(|| invalid("EXECUTE IMMEDIATE cannot run NULL"))?).map_err(invalid)?;
        let parameter = |((name, value), place): (&(Option<String>, Expr), usize)| {
            let value = self.typed(value)?;
            let value = if value.is_constant() { value } else { self.evaluate(value)? };
            Ok((name.as_ref().map_or_else(|| format!("?{place}"), |name| name.to_lowercase()), value))
        };
        let parameters = using.iter().zip(1..).map(parameter).collect::<Result<_>>()?;
        let (row, _) = self.apart(HashMap::new(), parameters, |session| match (statements.as_slice(), into) {
            (_, []) => session.block(&statements).map(|_| None),
            ([Statement { kind: Kind::Query(query), .. }], _) => match session.constants(&session.relation(query)?)? {
                rows if rows.len() > 1 => Err(invalid("the query of EXECUTE IMMEDIATE … INTO gave more than one row")),
                mut rows => Ok(Some(rows.pop().unwrap_or_else(|| vec![Typed::null(Type::Null); into.len()]))),
            },
            _ => Err(invalid("EXECUTE IMMEDIATE … INTO takes one query")),
        })?;
        row.map_or(Ok(()), |row| self.assign(into, row))
    }

    fn call(&mut self, path: &[String], given: &[Expr]) -> Result<()> {
        let (name, routine) = (path.join("."), self.translate(|scope| scope.stored_routine(path))?.routine);
        let RoutineBody::Script(body) = &routine.body else {
            return Err(invalid(format!("{name} is not a SQL procedure")));
        };
        let values = arguments(&name, &routine, given.iter().map(|value| self.typed(value)).collect::<Result<_>>()?)?;
        let (mut variables, mut outputs) = (HashMap::new(), Vec::new());
        for ((parameter, value), written) in routine.parameters.iter().zip(values).zip(given) {
            let value = if parameter.input { self.evaluate(value)? } else { Typed::null(value.ty) };
            variables.insert(parameter.name.to_lowercase(), value);
            match written {
                _ if !parameter.output => {}
                Expr::Identifier(variable) => outputs.push((variable.value.clone(), parameter.name.to_lowercase())),
                _ => return Err(invalid(format!("parameter {} of {name} needs a variable", parameter.name))),
            }
        }
        let (_, last) = self.apart(variables, HashMap::new(), |session| session.statement(body))?;
        let (names, values): (Vec<_>, _) =
            outputs.into_iter().filter_map(|(name, own)| Some((name, last.get(&own)?.clone()))).unzip();
        self.assign(&names, values)
    }
}
