//! Literals, operators, constructors and subqueries.

use sqlparser::ast::{
    AccessExpr, BinaryOperator, CaseWhen, CastKind, Expr, Query, StructField, Subscript, UnaryOperator, Value,
};

use super::builtin::apply;
use super::call::{Call, as_text};
use super::cast::safely;
use super::coerce::unify;
use super::compare::{compare, distinct, is_simple, negated};
use super::select::implicit_name;
use super::typed::share;
use super::{Known, Relation, Scope, Typed, cast_format};
use crate::warehouse::Result;
use crate::warehouse::embedded::error::{invalid, unsupported};
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::types::Type;

/// How many of the conditions before it may keep one from being tested.
const GUARDS: usize = 4;

impl Scope<'_> {
    pub fn expression(&self, expression: &Expr) -> Result<Typed> {
        self.translator.descend(|| self.term(expression), |value| &value.sql)
    }

    pub(super) fn expressions<'e>(&self, expressions: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Typed>> {
        expressions.into_iter().map(|expression| self.expression(expression)).collect()
    }

    fn term(&self, expression: &Expr) -> Result<Typed> {
        let truth = |operand: &Expr, test: &str| Ok(Typed::test(format!("{} {test}", self.condition(operand, test)?)));
        match expression {
            Expr::Identifier(name) => self.path(&[name]),
            Expr::CompoundIdentifier(path) => self.path(&path.iter().collect::<Vec<_>>()),
            Expr::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain),
            Expr::Nested(inner) => self.expression(inner),
            Expr::Value(literal) => self.value(&literal.value),
            Expr::TypedString(literal) => {
                let text = literal.value.value.clone().into_string().unwrap_or_default();
                Typed::literal(&text, &Type::written(&literal.data_type)?)
            }
            Expr::UnaryOp { op, expr } => self.unary(*op, expr),
            Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => self.chain(op, expression),
            Expr::BinaryOp { left, op, right } => {
                let operands = [self.expression(left)?, self.expression(right)?];
                match op.to_string().as_str() {
                    op @ ("=" | "<>" | "<" | "<=" | ">" | ">=") => compare(op, &operands[0], &operands[1]),
                    "||" if operands.iter().all(|value| value.ty.is_orderable() && value.ty != Type::Bytes) => {
                        apply("||", &[as_text(&operands[0])?, as_text(&operands[1])?])
                    }
                    op => apply(op, &operands),
                }
            }
            Expr::IsNull(operand) => Ok(Typed::test(format!("{} IS NULL", self.expression(operand)?.sql))),
            Expr::IsNotNull(operand) => Ok(Typed::test(format!("{} IS NOT NULL", self.expression(operand)?.sql))),
            Expr::IsTrue(operand) => truth(operand, "IS TRUE"),
            Expr::IsNotTrue(operand) => truth(operand, "IS NOT TRUE"),
            Expr::IsFalse(operand) => truth(operand, "IS FALSE"),
            Expr::IsNotFalse(operand) => truth(operand, "IS NOT FALSE"),
            Expr::IsUnknown(operand) => truth(operand, "IS NULL"),
            Expr::IsNotUnknown(operand) => truth(operand, "IS NOT NULL"),
            Expr::IsDistinctFrom(left, right) => distinct(&self.expression(left)?, &self.expression(right)?, true),
            Expr::IsNotDistinctFrom(left, right) => distinct(&self.expression(left)?, &self.expression(right)?, false),
            Expr::In { expr, target, negated: not, .. } => Ok(negated(self.among(expr, target)?, *not)),
            Expr::Between { expr, negated: not, low, high } => Ok(negated(self.between(expr, low, high)?, *not)),
            Expr::Like { negated, any, expr, pattern, escape_char: None } => self.like(expr, pattern, *any, *negated),
            Expr::Cast { kind, expr, data_type, format: Some(format) } => {
                let (value, to) = (self.expression(expr)?, Type::written(data_type)?);
                let cast = |values: &[Typed]| cast_format::cast(values.first().unwrap_or(&value), &to, format);
                if *kind == CastKind::SafeCast { safely(std::slice::from_ref(&value), cast) } else { cast(&[]) }
            }
            Expr::Cast { kind, expr, data_type, .. } => {
                let to = Type::written(data_type)?;
                match (kind, &**expr, &to) {
                    (CastKind::DoubleColon, Expr::Array(array), Type::Array(element)) => {
                        let elements = array.elem.iter().map(|value| self.expression(value)?.coerce(element));
                        Ok(Typed::array((**element).clone(), elements.collect::<Result<_>>()?))
                    }
                    (CastKind::SafeCast, ..) => Ok(self.expression(expr)?.safe_cast(&to)?.no_literal()),
                    _ => Ok(self.expression(expr)?.cast(&to)?.no_literal()),
                }
            }
            Expr::Extract { field, expr, .. } => self.extract(field, expr),
            Expr::Interval(interval) => self.interval(interval),
            Expr::Function(function) => self.call(function),
            Expr::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            Expr::Exists { subquery, negated: not } => {
                let test = match self.elements(subquery)? {
                    Some(elements) => format!("coalesce(len({}), 0) > 0", elements.sql),
                    None => format!("EXISTS ({})", self.query(subquery)?.sql),
                };
                Ok(negated(Typed::test(test), *not))
            }
            Expr::Subquery(query) => {
                if let Some(elements) = self.elements(query)? {
                    return apply("only_of", &[elements]);
                }
                let (relation, ty) = self.one_column(query, query.limit_clause.is_some())?;
                Ok(Typed::new(format!("({})", relation.sql), ty))
            }
            Expr::Tuple(values) => {
                Typed::structure(self.expressions(values)?.into_iter().map(|value| (String::new(), value)).collect())
            }
            Expr::Struct { values, fields } => self.structure(values, fields),
            Expr::Array(array) => match unify("an array's elements", &self.expressions(&array.elem)?)? {
                (Type::Array(_), _) => Err(invalid("an array cannot hold arrays")),
                (element, values) => Ok(Typed::array(element, values)),
            },
            other => {
                let start: String = other.to_string().chars().take(60).collect();
                Err(unsupported(format!("the expression {start}")))
            }
        }
    }

    /// A subquery that stands for values, and their type.
    pub(super) fn one_column(&self, query: &Query, in_order: bool) -> Result<(Relation, Type)> {
        let relation = self.query_in_order(query, in_order)?;
        let ty = match relation.columns.as_slice() {
            [(_, only)] => only.ty.settled(),
            _ => return Err(invalid("this subquery must have one column; use SELECT AS STRUCT for several")),
        };
        Ok((relation, ty))
    }

    fn value(&self, literal: &Value) -> Result<Typed> {
        match literal {
            Value::Null => Ok(Typed::null(Type::Null)),
            Value::Boolean(value) => Ok(Typed::constant(value.to_string(), Type::Bool)),
            Value::Number(digits, _) => number(digits),
            Value::SingleQuotedString(text) => Ok(Typed::text(text)),
            Value::SingleQuotedByteStringLiteral(digits) => {
                Ok(Typed::constant(format!("unhex({})", quote::text(digits)), Type::Bytes))
            }
            Value::Placeholder(name) if self.stored => Err(invalid(format!("a view or routine cannot use {name}"))),
            Value::Placeholder(name) if name.starts_with("@@") => {
                let variable = self.translator.bindings.variables.get(&name.to_lowercase());
                variable.cloned().ok_or_else(|| unsupported(format!("the system variable {name} here")))
            }
            Value::Placeholder(name) => {
                let parameter = self.translator.bindings.parameters.get(&name.trim_start_matches('@').to_lowercase());
                parameter.cloned().ok_or_else(|| invalid(format!("query parameter {name} has no value")))
            }
            other => Err(unsupported(format!("the literal {other}"))),
        }
    }

    fn unary(&self, operator: UnaryOperator, operand: &Expr) -> Result<Typed> {
        if let (UnaryOperator::Minus, Expr::Value(literal)) = (operator, operand)
            && let Value::Number(digits, _) = &literal.value
        {
            return number(&format!("-{digits}"));
        }
        match operator {
            UnaryOperator::Not => Ok(Typed::test(format!("NOT {}", self.condition(operand, "NOT")?))),
            other => apply(&other.to_string(), &[self.expression(operand)?]),
        }
    }

    /// Generated SQL has thousands of `OR`s in a row, which are no nesting.
    fn chain(&self, operator: &BinaryOperator, mut rest: &Expr) -> Result<Typed> {
        let mut operands = Vec::new();
        while let Expr::BinaryOp { left, op, right } = rest
            && op == operator
        {
            operands.push(&**right);
            rest = left;
        }
        operands.push(rest);
        let keyword = operator.to_string();
        let undecided = if *operator == BinaryOperator::And { "IS NOT FALSE" } else { "IS NOT TRUE" };
        let (mut tests, mut guards) = (Vec::new(), Vec::<String>::new());
        for operand in operands.into_iter().rev() {
            let test = self.expression(operand)?.expect(&Type::Bool, &keyword)?;
            // Models count on `x != 0 AND 1 / x > 2` going from left to right, which DuckDB does not always do.
            // What may be the key of a join is left as it is.
            let is_key = matches!(operand, Expr::BinaryOp { op: BinaryOperator::Eq, left, right } if !is_literal(left) && !is_literal(right));
            tests.push(match &guards[guards.len().saturating_sub(GUARDS)..] {
                earlier @ [_, ..] if test.can_fail() && !is_key => {
                    format!("(CASE WHEN {} THEN {} END)", earlier.join(" AND "), test.sql)
                }
                _ => test.sql.clone(),
            });
            guards.extend(test.is_short().then(|| format!("{} {undecided}", test.sql)));
        }
        Ok(Typed::test(quote::joined(tests, &format!(" {keyword} "))))
    }

    fn access(&self, root: &Expr, chain: &[AccessExpr]) -> Result<Typed> {
        let names = chain.iter().map_while(|step| match step {
            AccessExpr::Dot(Expr::Identifier(name)) => Some(name),
            _ => None,
        });
        let (mut value, taken) = match root {
            Expr::Identifier(first) => {
                let path: Vec<_> = std::iter::once(first).chain(names).collect();
                (self.path(&path)?, path.len() - 1)
            }
            _ => (self.expression(root)?, 0),
        };
        for step in chain.iter().skip(taken) {
            value = match step {
                AccessExpr::Dot(Expr::Identifier(name)) => value.field(&name.value)?,
                AccessExpr::Subscript(Subscript::Index { index }) => self.element(value, index)?,
                other => return Err(unsupported(format!("the access {other}"))),
            };
        }
        Ok(value)
    }

    fn element(&self, whole: Typed, index: &Expr) -> Result<Typed> {
        let call = if let Expr::Function(function) = index { Some(Call::of(function)?) } else { None };
        let (accessor, index) = match call.as_ref().map(|call| (call.name.as_str(), call.arguments.as_slice())) {
            Some((name @ ("OFFSET" | "ORDINAL" | "SAFE_OFFSET" | "SAFE_ORDINAL"), [index])) => (name, *index),
            _ => ("", index),
        };
        let index = self.expression(index)?;
        if let (Type::Struct(_), Known::Int(place), "" | "OFFSET" | "ORDINAL") = (&whole.ty, &index.known, accessor) {
            let place = usize::try_from(*place).ok().and_then(|at| at.checked_sub(usize::from(accessor == "ORDINAL")));
            let field = place.and_then(|at| whole.fields().into_iter().nth(at));
            return field.ok_or_else(|| invalid(format!("{} has no field at that position", whole.ty)))?.1.settled();
        }
        apply(&format!("[{accessor}]"), &[whole, index])
    }

    fn case(&self, operand: Option<&Expr>, branches: &[CaseWhen], otherwise: Option<&Expr>) -> Result<Typed> {
        let results = self.expressions(branches.iter().map(|branch| &branch.result).chain(otherwise))?;
        let (ty, results) = unify("CASE", &results)?;
        let tests = self.expressions(operand.into_iter().chain(branches.iter().map(|branch| &branch.condition)))?;
        let (head, tests) = match operand {
            None => (String::new(), tests.iter().map(|test| test.expect(&Type::Bool, "WHEN")).collect::<Result<_>>()?),
            Some(_) => {
                let (common, mut tests) = unify("CASE", &tests)?;
                let operand = tests.remove(0);
                if operand.is_volatile() {
                    return Err(unsupported("CASE on a random value; use a subquery"));
                }
                match is_simple(&common) {
                    true => (operand.sql, tests),
                    false => {
                        (String::new(), tests.iter().map(|test| compare("=", &operand, test)).collect::<Result<_>>()?)
                    }
                }
            }
        };
        let mut sql = format!("(CASE {head}");
        for (test, result) in tests.iter().zip(&results) {
            sql += &format!(" WHEN {} THEN {}", test.sql, result.sql);
        }
        if let Some(result) = results.get(tests.len()) {
            sql += &format!(" ELSE {}", result.sql);
        }
        Ok(Typed::new(sql + " END)", ty))
    }

    fn between(&self, value: &Expr, low: &Expr, high: &Expr) -> Result<Typed> {
        let (_, values) = unify("BETWEEN", &self.expressions([value, low, high])?)?;
        let [value, low, high] = values.as_slice() else { return Err(invalid("BETWEEN takes two bounds")) };
        share([value, low, high], |[value, low, high]| {
            Ok(Typed::test(format!("{} AND {}", compare(">=", value, low)?.sql, compare("<=", value, high)?.sql)))
        })
    }

    fn structure(&self, values: &[Expr], fields: &[StructField]) -> Result<Typed> {
        if !fields.is_empty() && fields.len() != values.len() {
            return Err(invalid(format!("the STRUCT type has {} fields, but {} values", fields.len(), values.len())));
        }
        let member = |(at, value): (usize, &Expr)| match (fields.get(at), value) {
            (Some(field), _) => {
                let name = field.field_name.as_ref().map(|name| name.value.clone()).unwrap_or_default();
                Ok((name, self.expression(value)?.coerce(&Type::written(&field.field_type)?)?.no_literal()))
            }
            (None, Expr::Named { expr, name }) => Ok((name.value.clone(), self.expression(expr)?)),
            (None, _) => Ok((implicit_name(value), self.expression(value)?)),
        };
        Typed::structure(values.iter().enumerate().map(member).collect::<Result<_>>()?)
    }
}

fn is_literal(expression: &Expr) -> bool {
    matches!(expression, Expr::Value(_) | Expr::TypedString(_))
}

fn number(digits: &str) -> Result<Typed> {
    if !digits.contains(['.', 'e', 'E']) {
        return digits.parse().map(Typed::int).map_err(|_| invalid(format!("the integer {digits} is too large")));
    }
    let value = digits.parse::<f64>().ok().filter(|value| value.is_finite());
    let value = value.ok_or_else(|| invalid(format!("the number {digits} is too large")))?;
    Ok(Typed { sql: format!("CAST('{value:e}' AS DOUBLE)"), ty: Type::Float, known: Known::Float(digits.to_owned()) })
}
