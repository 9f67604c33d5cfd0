//! Values on their way in and out of DuckDB. A scalar travels as DuckDB's text for it, and an array or a struct as
//! JSON with such texts in it, which loses nothing.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::error::invalid;
use super::native::{Interval, canonical_json, parse_stored};
use super::quote;
use super::types::{Field, Type, field_key};
use crate::warehouse::Result;
use crate::warehouse::rows::decimal;

fn is_nested(ty: &Type) -> bool {
    matches!(ty, Type::Array(_) | Type::Struct(_))
}

fn of_texts(ty: &Type) -> Type {
    match ty {
        Type::Array(element) => of_texts(element).array(),
        Type::Struct(fields) => Type::Struct(
            fields.iter().map(|field| Field { name: field.name.clone(), ty: of_texts(&field.ty) }).collect(),
        ),
        _ => Type::String,
    }
}

/// SQL for the text of a value.
pub fn encode(sql: &str, ty: &Type) -> String {
    let texts = format!("CAST({sql} AS {})", of_texts(ty).duckdb());
    if is_nested(ty) { format!("CAST(to_json({texts}) AS VARCHAR)") } else { texts }
}

/// SQL for the value that `encode` gave this text for.
pub fn constant(text: &str, ty: &Type) -> String {
    match is_nested(ty) {
        true => {
            format!("CAST(CAST(CAST({} AS JSON) AS {}) AS {})", quote::text(text), of_texts(ty).duckdb(), ty.duckdb())
        }
        false => format!("CAST({} AS {})", quote::text(text), ty.duckdb()),
    }
}

/// The text that `encode` gave, as a tree of texts.
pub fn decode(text: Option<String>, ty: &Type) -> Value {
    match text {
        Some(text) if is_nested(ty) => serde_json::from_str(&text).unwrap_or_default(),
        text => text.into(),
    }
}

/// DuckDB writes a byte as itself or as `\xHH`.
pub fn bytes(text: &str) -> Vec<u8> {
    let mut pieces = text.split("\\x");
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(2)) {
        bytes.extend(u8::from_str_radix(digits, 16).into_iter().chain(rest.bytes()));
    }
    bytes
}

pub fn not_finite(value: f64) -> &'static str {
    match value {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}

/// A tree of texts as a value of `Rows`, in the column `name`.
pub fn cell(value: Value, ty: &Type, name: &str) -> Result<Value> {
    Ok(match (value, ty) {
        (Value::Array(all), Type::Array(_)) if all.contains(&Value::Null) => {
            return Err(invalid(format!("an array cannot have a NULL element; error in writing field {name}")));
        }
        (Value::Array(all), Type::Array(element)) => {
            all.into_iter().map(|one| cell(one, element, name)).collect::<Result<_>>()?
        }
        (_, Type::Array(_)) => Value::Array(Vec::new()),
        (Value::Object(members), Type::Struct(fields)) => {
            let members =
                members.into_iter().zip(fields).map(|((key, value), field)| Ok((key, cell(value, &field.ty, name)?)));
            Value::Object(members.collect::<Result<_>>()?)
        }
        (Value::String(text), _) => scalar(&text, ty).unwrap_or(Value::String(text)),
        (other, _) => other,
    })
}

/// `None` leaves the text as it is.
fn scalar(text: &str, ty: &Type) -> Option<Value> {
    Some(match ty {
        Type::Bool => (text == "true").into(),
        Type::Int => text.parse::<i64>().ok()?.into(),
        Type::Float => {
            let value = text.parse().ok()?;
            serde_json::Number::from_f64(value).map_or_else(|| not_finite(value).into(), Value::Number)
        }
        Type::Numeric => decimal(text),
        Type::Bytes => STANDARD.encode(bytes(text)).into(),
        Type::Datetime => parse_stored(text)?.to_string().into(),
        Type::Timestamp => format!("{}Z", parse_stored(text)?).into(),
        Type::Interval => Interval::stored(text).to_string().into(),
        Type::Json => serde_json::from_str(text).ok()?,
        _ => return None,
    })
}

/// A value of `Rows` as a tree of texts.
pub fn from_cell(value: &Value, ty: &Type) -> Value {
    let text = match (value, ty) {
        (Value::Null, _) => None,
        (Value::Array(all), Type::Array(element)) => return all.iter().map(|one| from_cell(one, element)).collect(),
        (Value::Object(members), Type::Struct(fields)) => {
            let members = fields.iter().zip(members.values()).enumerate();
            return members.map(|(at, (field, value))| (field_key(fields, at), from_cell(value, &field.ty))).collect();
        }
        (_, Type::Json) => canonical_json(&value.to_string(), false).ok(),
        (Value::String(text), Type::Bytes) => {
            STANDARD.decode(text).ok().map(|bytes| bytes.iter().map(|byte| format!("\\x{byte:02X}")).collect())
        }
        (Value::String(text), Type::Interval) => Interval::canonical(text)
            .map(|Interval { months, days, micros }| format!("{months} months {days} days {micros} microseconds")),
        (Value::String(text), _) => Some(text.clone()),
        (other, _) => Some(other.to_string()),
    };
    text.into()
}
