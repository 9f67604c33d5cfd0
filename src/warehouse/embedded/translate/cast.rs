//! `CAST` and `SAFE_CAST`.

use super::builtin;
use super::typed::bind;
use super::{Known, Typed};
use crate::warehouse::Result;
use crate::warehouse::embedded::error::{invalid, unsupported};
use crate::warehouse::embedded::native::{self, Native};
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::types::Type;

/// The native function that reads a type from text, and the SQL that makes the value of its answer.
fn reader(to: &Type) -> Option<(&'static str, &'static str, &'static str)> {
    Some(match to {
        Type::Bool => ("read_bool", "CAST(", " AS BOOLEAN)"),
        Type::Int => ("read_int", "CAST(", " AS BIGINT)"),
        Type::Float => ("read_float", "CAST(", " AS DOUBLE)"),
        Type::Numeric => ("read_numeric", "CAST(", " AS DECIMAL(38,9))"),
        Type::Date => ("read_date", "CAST(", " AS DATE)"),
        Type::Datetime => ("read_datetime", "CAST(", " AS TIMESTAMP)"),
        Type::Time => ("read_time", "CAST(", " AS TIME)"),
        Type::Timestamp => ("read_timestamp", "make_timestamptz(CAST(", " AS BIGINT))"),
        Type::Json => ("parse_json", "CAST(", " AS JSON)"),
        _ => return None,
    })
}

impl Typed {
    /// A literal of the type, from its text.
    pub fn literal(text: &str, ty: &Type) -> Result<Self> {
        let (name, before, after) = reader(ty).ok_or_else(|| unsupported(format!("a literal of type {ty}")))?;
        let read: Native = native::function(name).ok_or_else(|| unsupported(name))?;
        let value = read(&native::Arguments(&[text])).map_err(invalid)?.unwrap_or_default();
        Ok(Self::constant(format!("{before}{}{after}", quote::text(&value)), ty.clone()))
    }

    pub fn cast(&self, to: &Type) -> Result<Self> {
        let written = match (&self.known, to) {
            _ if self.ty == *to => return Ok(self.clone()),
            (Known::Null, _) if self.ty == Type::Null => return Ok(Self::null(to.clone())),
            _ if self.ty == Type::Null => {
                return Ok(Self::new(format!("CAST({} AS {})", self.sql, to.duckdb()), to.clone()));
            }
            (_, Type::Json) => None,
            (Known::Text(text), _) | (Known::Float(text), Type::Numeric) => Some(text),
            _ => None,
        };
        // A literal that does not read is left to fail when the query runs, where SAFE_CAST can catch it.
        if let Some(Ok(literal)) = written.map(|text| Self::literal(text, to)) {
            return Ok(literal);
        }
        if let Some(whole) = self.cast_parts(to) {
            return whole;
        }
        if let (Type::String, Some((name, before, after))) = (&self.ty, reader(to).filter(|_| *to != Type::Json)) {
            return Ok(Self::new(format!("{before}dagdeck('{name}', {}){after}", self.sql), to.clone()));
        }
        let mut cast = builtin::convert(self, to).ok_or_else(|| match (&self.ty, to) {
            (Type::Opaque(_) | Type::Interval, _) | (_, Type::Interval) => {
                unsupported(format!("a cast from {} to {to}", self.ty))
            }
            _ => invalid(format!("invalid cast from {} to {to}", self.ty)),
        })??;
        if matches!(self.known, Known::Int(_)) {
            cast.known = if *to == Type::Float { Known::Number } else { Known::Constant };
        }
        Ok(cast)
    }

    pub fn safe_cast(&self, to: &Type) -> Result<Self> {
        let cast = self.cast(to)?;
        if cast.is_plain() {
            return Ok(cast);
        }
        safely(std::slice::from_ref(self), |values| values.first().unwrap_or(self).cast(to))
    }
}

/// NULL where `body` fails, but not where working out one of the values does.
pub fn safely(values: &[Typed], body: impl FnOnce(&[Typed]) -> Result<Typed>) -> Result<Typed> {
    let tried = |values: &[Typed]| body(values).map(|value| Typed::new(format!("TRY({})", value.sql), value.ty));
    if values.iter().all(Typed::is_plain) { tried(values) } else { bind(values, tried) }
}
