//! Values of any type as JSON: `TO_JSON_STRING`, `TO_JSON` and the constructors.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::json::{Json, Reader};
use super::numbers::{billionths, write_float, write_numeric};
use super::time::{Interval, parse_stored, write_datetime, write_time};
use super::{Answer, Arguments, Native, answer, format};
use crate::warehouse::embedded::types::Type;
use crate::warehouse::embedded::wire;

pub const ALL: &[(&str, Native)] = &[
    ("format", |a| format::format(a.text(0), &values(a)?)),
    ("to_json_string", |a| answer(all(a, Wide::Text)?.remove(0).text(a.text(0) == "true"))),
    ("to_json", |a| typed(all(a, if a.text(0) == "true" { Wide::TextIfLost } else { Wide::Number })?.remove(0))),
    ("json_array", |a| typed(Json::Array(all(a, Wide::Number)?))),
    ("json_object", |a| {
        let (keys, values): (Vec<_>, Vec<_>) =
            all(a, Wide::Number)?.into_iter().enumerate().partition(|(at, _)| at % 2 == 0);
        object(keys.into_iter().zip(values).map(|((_, key), (_, value))| (key, value)))
    }),
    ("json_zip", |a| match <[Json; 2]>::try_from(all(a, Wide::Number)?) {
        Ok([Json::Array(keys), Json::Array(values)]) if keys.len() == values.len() => {
            object(keys.into_iter().zip(values))
        }
        _ => Err("JSON_OBJECT needs two arrays of the same length that are not NULL".to_owned()),
    }),
];

/// What becomes of a number that a `FLOAT64` may not hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wide {
    Text,
    TextIfLost,
    Number,
}

/// The second argument lists types, and the third their values.
fn values(a: &Arguments) -> Result<Vec<(Type, Value)>, String> {
    let types: Vec<Type> = serde_json::from_str(a.text(1)).map_err(|error| error.to_string())?;
    let texts: Vec<Option<String>> = serde_json::from_str(a.text(2)).map_err(|error| error.to_string())?;
    let value = |(ty, text): (Type, Option<String>)| {
        let value = wire::decode(text, &ty);
        (ty, value)
    };
    Ok(types.into_iter().zip(texts).map(value).collect())
}

fn all(a: &Arguments, wide: Wide) -> Result<Vec<Json>, String> {
    values(a)?
        .iter()
        .map(|(ty, value)| json(value, ty, wide).ok_or_else(|| format!("cannot write a {ty} as JSON")))
        .collect()
}

fn typed(value: Json) -> Answer {
    answer(value.canonical(false)?.text(false))
}

fn object(members: impl Iterator<Item = (Json, Json)>) -> Answer {
    let member = |(key, value)| {
        if let Json::String(key) = key { Ok((key, value)) } else { Err("a key of a JSON object cannot be NULL") }
    };
    typed(Json::Object(members.map(member).collect::<Result<_, _>>()?))
}

fn json(value: &Value, ty: &Type, wide: Wide) -> Option<Json> {
    let text = match (value, ty) {
        (Value::String(text), _) => text.as_str(),
        (Value::Array(all), Type::Array(element)) => {
            return all.iter().map(|one| json(one, element, wide)).collect::<Option<_>>().map(Json::Array);
        }
        (Value::Object(members), Type::Struct(fields)) => {
            let members = fields.iter().zip(members.values());
            let members = members.map(|(field, value)| Some((field.name.clone(), json(value, &field.ty, wide)?)));
            return members.collect::<Option<_>>().map(Json::Object);
        }
        _ => return Some(Json::Null),
    };
    Some(Json::String(match ty {
        Type::Bool => return Some(Json::Bool(text == "true")),
        Type::Json => return Reader(text).value(0),
        Type::Int | Type::Numeric => {
            let digits = write_numeric(billionths(text).ok()?);
            let small = digits.parse::<i64>().is_ok_and(|whole| whole.unsigned_abs() <= 1 << 53);
            let kept = digits.contains('.') && digits.parse::<f64>().is_ok_and(|float| float.to_string() == digits);
            if small || wide == Wide::Number || (kept && wide == Wide::TextIfLost) {
                return Some(Json::Number(digits));
            }
            digits
        }
        Type::Float => match text.parse::<f64>().ok()? {
            float if float.is_finite() && wide != Wide::Text => return Some(Json::Number(format!("{float:e}"))),
            float if float.is_finite() => return Some(Json::Number(write_float(float))),
            float => wire::not_finite(float).to_owned(),
        },
        Type::Bytes => STANDARD.encode(wire::bytes(text)),
        Type::Datetime => write_datetime(parse_stored(text)?, 'T'),
        Type::Timestamp => write_datetime(parse_stored(text)?, 'T') + "Z",
        Type::Time => write_time(text.parse().ok()?),
        Type::Interval => Interval::stored(text).iso(),
        _ => text.to_owned(),
    }))
}
