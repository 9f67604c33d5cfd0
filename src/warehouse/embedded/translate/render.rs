//! The functions that take values of any type and write them as text or JSON.

use super::coerce::mismatch;
use super::{Known, Typed};
use crate::warehouse::Result;
use crate::warehouse::embedded::error::{invalid, unsupported};
use crate::warehouse::embedded::types::Type;
use crate::warehouse::embedded::{quote, wire};

pub const FUNCTIONS: &[&str] = &["FORMAT", "JSON_ARRAY", "JSON_OBJECT", "TO_JSON", "TO_JSON_STRING"];

/// Calls a native function with `first`, the values' types and the values.
fn native(name: &str, first: &str, values: &[Typed], ty: Type) -> Result<Typed> {
    let values = values.iter().map(|value| value.clone().settled()).collect::<Result<Vec<_>>>()?;
    if let Some(odd) = values.iter().find(|value| value.ty.holds(&|ty| matches!(ty, Type::Opaque(_)))) {
        return Err(unsupported(format!("writing a value of type {} as text", odd.ty)));
    }
    let types = serde_json::to_string(&values.iter().map(|value| &value.ty).collect::<Vec<_>>()).map_err(invalid)?;
    let texts = quote::list(values.iter().map(|value| wire::encode(&value.sql, &value.ty)));
    let texts = format!("CAST(to_json(CAST([{texts}] AS VARCHAR[])) AS VARCHAR)");
    Ok(Typed::new(format!("CAST(dagdeck('{name}', {first}, {}, {texts}) AS {})", quote::text(&types), ty.duckdb()), ty))
}

pub fn function(name: &str, values: &[Typed]) -> Result<Typed> {
    let flag = |flag: Option<&Typed>| match flag {
        Some(flag) => flag.expect(&Type::Bool, name)?.cast(&Type::String).map(|text| text.sql),
        None => Ok("'false'".to_owned()),
    };
    match (name, values) {
        ("FORMAT", [format, rest @ ..]) => {
            native("format", &format.expect(&Type::String, name)?.sql, rest, Type::String)
        }
        ("TO_JSON_STRING", [value] | [value, _]) => {
            native("to_json_string", &flag(values.get(1))?, std::slice::from_ref(value), Type::String)
        }
        ("TO_JSON", [value] | [value, _]) => {
            native("to_json", &flag(values.get(1))?, std::slice::from_ref(value), Type::Json)
        }
        ("JSON_ARRAY", _) => native("json_array", "''", values, Type::Json),
        ("JSON_OBJECT", [keys, Typed { ty: Type::Array(_), .. }]) if keys.ty == Type::String.array() => {
            native("json_zip", "''", values, Type::Json)
        }
        ("JSON_OBJECT", _) if values.len().is_multiple_of(2) => {
            let is_key = |key: &Typed| key.ty == Type::String || matches!(key.known, Known::Null);
            match values.iter().step_by(2).all(is_key) {
                true => native("json_object", "''", values, Type::Json),
                false => Err(mismatch("function JSON_OBJECT", values)),
            }
        }
        _ => Err(mismatch(&format!("function {name}"), values)),
    }
}
