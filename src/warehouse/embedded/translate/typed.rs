//! A translated expression with its BigQuery type.

use std::rc::Rc;

use crate::warehouse::Result;
use crate::warehouse::embedded::error::{RAISED, invalid, unsupported};
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::types::{Field, Type, field_key};

/// Longer SQL than this is evaluated once and named, where it would otherwise be written twice.
const SHORT: usize = 240;

#[derive(Clone, Debug)]
pub struct Typed {
    /// One operand, safe beside any operator. Unless the type is `Null`, DuckDB gives it exactly `ty.duckdb()`.
    pub sql: String,
    pub ty: Type,
    pub known: Known,
}

/// What is known of a value before the query runs. Literals coerce more freely than other values.
#[derive(Clone, Debug, Default)]
pub enum Known {
    #[default]
    Nothing,
    Null,
    Int(i64),
    /// As written.
    Float(String),
    /// A string literal or parameter.
    Text(String),
    /// A `FLOAT64` made of an integer literal.
    Number,
    /// Some other value that is the same for every row.
    Constant,
    /// The elements or fields of an array or struct constructor.
    Parts(Rc<[Typed]>),
}

impl Typed {
    pub fn new(sql: impl Into<String>, ty: Type) -> Self {
        Self { sql: sql.into(), ty, known: Known::Nothing }
    }

    pub fn constant(sql: impl Into<String>, ty: Type) -> Self {
        Self { sql: sql.into(), ty, known: Known::Constant }
    }

    /// A condition.
    pub fn test(sql: String) -> Self {
        Self::new(format!("({sql})"), Type::Bool)
    }

    pub fn null(ty: Type) -> Self {
        let sql = if ty == Type::Null { "NULL".to_owned() } else { format!("CAST(NULL AS {})", ty.duckdb()) };
        Self { sql, ty, known: Known::Null }
    }

    pub fn int(value: i64) -> Self {
        Self { sql: format!("CAST({value} AS BIGINT)"), ty: Type::Int, known: Known::Int(value) }
    }

    pub fn text(value: &str) -> Self {
        Self { sql: quote::text(value), ty: Type::String, known: Known::Text(value.to_owned()) }
    }

    /// The elements must have the type already.
    pub fn array(element: Type, elements: Vec<Self>) -> Self {
        let ty = element.array();
        let sql = format!("CAST([{}] AS {})", quote::list(elements.iter().map(|value| &value.sql)), ty.duckdb());
        Self { sql, ty, known: Known::Parts(elements.into()) }
    }

    pub fn structure(members: Vec<(String, Self)>) -> Result<Self> {
        if members.is_empty() {
            return Err(unsupported("a STRUCT with no fields"));
        }
        let (fields, values): (Vec<_>, Vec<_>) =
            members.into_iter().map(|(name, value)| (Field { name, ty: value.ty.clone() }, value)).unzip();
        let pairs = values.iter().enumerate().map(|(at, value)| {
            let sql = if value.ty == Type::Null { "CAST(NULL AS BIGINT)" } else { &value.sql };
            format!("{} := {sql}", quote::name(&field_key(&fields, at)))
        });
        let sql = format!("struct_pack({})", quote::list(pairs));
        Ok(Self { sql, ty: Type::Struct(fields), known: Known::Parts(values.into()) })
    }

    /// A struct's fields with their names; nothing for any other type.
    pub fn fields(&self) -> Vec<(String, Self)> {
        let Type::Struct(fields) = &self.ty else { return Vec::new() };
        fields.iter().enumerate().map(|(at, field)| (field.name.clone(), self.field_at(fields, at, field))).collect()
    }

    /// A struct's values, as they were written if it is a constructor.
    pub fn parts(&self) -> Vec<Self> {
        match &self.known {
            Known::Parts(parts) => parts.to_vec(),
            _ => self.fields().into_iter().map(|(_, value)| value).collect(),
        }
    }

    fn field_at(&self, fields: &[Field], at: usize, field: &Field) -> Self {
        let key = quote::text(&field_key(fields, at));
        Self::new(format!("struct_extract({}, {key})", self.sql), field.ty.clone())
    }

    /// `self.name`, of a struct or of JSON.
    pub fn field(&self, name: &str) -> Result<Self> {
        let fields = match &self.ty {
            Type::Struct(fields) => fields,
            Type::Json => return super::builtin::apply("[]", &[self.clone(), Self::text(name)]),
            other => return Err(invalid(format!("cannot access field {name} on a value of type {other}"))),
        };
        let mut named = fields.iter().enumerate().filter(|(_, field)| field.name.eq_ignore_ascii_case(name));
        match (named.next(), named.next()) {
            (Some((at, field)), None) => self.field_at(fields, at, field).settled(),
            (None, _) => Err(invalid(format!("field {name} does not exist in {}", self.ty))),
            _ => Err(invalid(format!("field name {name} is ambiguous in {}", self.ty))),
        }
    }

    pub fn is_constant(&self) -> bool {
        match &self.known {
            Known::Nothing => false,
            Known::Parts(parts) => parts.iter().all(Self::is_constant),
            _ => true,
        }
    }

    pub fn is_volatile(&self) -> bool {
        !self.is_constant() && (self.sql.contains("random()") || self.sql.contains("uuid()"))
    }

    /// Whether it divides, indexes, parses or does anything else that commonly fails for some rows.
    pub fn can_fail(&self) -> bool {
        [RAISED, "dagdeck('read_", "dagdeck('parse_", "dagdeck('divide", "dagdeck('fail"]
            .iter()
            .any(|sign| self.sql.contains(sign))
    }

    /// Whether evaluating it can neither fail nor cost anything: a literal or a column.
    pub fn is_plain(&self) -> bool {
        (self.is_constant() && !matches!(self.known, Known::Parts(_))) || !self.sql.contains('(')
    }

    pub fn is_short(&self) -> bool {
        self.is_plain()
            || (self.sql.len() <= SHORT
                && !self.is_volatile()
                && !self.sql.contains("SELECT ")
                && !self.sql.contains("lambda "))
    }

    /// With its type fixed, so that it no longer coerces as a literal does.
    pub fn no_literal(self) -> Self {
        match self.known {
            Known::Text(_) | Known::Float(_) => Self { known: Known::Constant, ..self },
            _ => self,
        }
    }

    /// With nothing known of it.
    pub fn computed(self) -> Self {
        Self::new(self.sql, self.ty)
    }
}

/// Lets `body` write each value many times, without the text growing with each level or `RAND()` running twice.
/// `body` must use no other value.
pub fn share<const N: usize>(values: [&Typed; N], body: impl FnOnce([&Typed; N]) -> Result<Typed>) -> Result<Typed> {
    if values.iter().all(|value| value.is_short()) {
        return body(values);
    }
    bind(&values.map(Typed::clone), |named| body(std::array::from_fn(|at| named.get(at).unwrap_or(values[at]))))
}

/// Evaluates the values first, and gives `body` a name for each.
pub fn bind(values: &[Typed], body: impl FnOnce(&[Typed]) -> Result<Typed>) -> Result<Typed> {
    let mut members = Vec::new();
    let named = values.iter().enumerate().map(|(at, value)| {
        if value.is_constant() && value.is_plain() {
            return value.clone();
        }
        members.push(format!("a{at} := {}", value.sql));
        Typed::new(format!("\"#shared\".a{at}"), value.ty.clone())
    });
    let result = body(&named.collect::<Vec<_>>())?;
    if members.is_empty() {
        return Ok(result);
    }
    let each = format!("list_transform([struct_pack({})], lambda \"#shared\": {})", quote::list(members), result.sql);
    Ok(Typed::new(format!("list_extract({each}, 1)"), result.ty))
}

/// An array of what `body` makes of each element.
pub fn each(array: &Typed, element: &Type, body: impl FnOnce(Typed) -> Result<Typed>) -> Result<Typed> {
    let made = body(Typed::new("\"#each\"", element.clone()))?;
    Ok(Typed::new(format!("list_transform({}, lambda \"#each\": {})", array.sql, made.sql), made.ty.array()))
}

/// `value`, or the error `message` (an SQL expression) where `condition` holds.
/// It fails by a cast, because DuckDB's `TRY` cannot be put around its `error()`.
pub fn failing(condition: &str, message: &str, value: &str) -> String {
    let raise = format!("CAST(CASE WHEN {condition} THEN '{RAISED}' || {message} END AS BOOLEAN)");
    format!("(CASE WHEN {raise} THEN NULL ELSE {value} END)")
}

/// `value`, or NULL where `source` is.
pub fn unless_null(source: &Typed, value: Typed) -> Typed {
    Typed::new(format!("(CASE WHEN {} IS NOT NULL THEN {} END)", source.sql, value.sql), value.ty)
}
