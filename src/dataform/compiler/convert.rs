//! Copying a JavaScript value out of QuickJS, within the budget.

use rquickjs::{Exception, Result, Type, Value};
use serde_json::Value as Json;

use super::limits::{Budget, MAX_NESTING};

/// `undefined` becomes null. `key` names the value in a fault.
pub fn to_json(value: &Value<'_>, key: &str, budget: &Budget) -> Result<Json> {
    copy(value, key, budget, 0)
}

fn copy(value: &Value<'_>, key: &str, budget: &Budget, depth: usize) -> Result<Json> {
    let throw = |message: &str| Exception::throw_message(value.ctx(), message);
    budget.copy(size_of::<Json>() + key.len()).map_err(throw)?;
    if depth > MAX_NESTING {
        return Err(throw(&format!("`{key}` holds itself, or is nested past the limit of {MAX_NESTING} levels")));
    }
    if let Some(text) = value.as_string() {
        let text = text.to_string_lossy()?;
        budget.copy(text.len()).map_err(throw)?;
        return Ok(text.into());
    }
    if let Some(number) = value.as_number() {
        let is_whole = number.fract() == 0.0 && number.abs() < 2f64.powi(53);
        return Ok(if is_whole { (number as i64).into() } else { number.into() });
    }
    if value.is_function() || matches!(value.type_of(), Type::Symbol | Type::BigInt | Type::Promise) {
        return Err(throw(&format!("`{key}` cannot be a {}", value.type_name().replace("constructor", "function"))));
    }
    let Some(object) = value.as_object() else {
        return Ok(value.as_bool().into());
    };
    if value.is_array() {
        let length = object.get::<_, f64>("length")? as u32;
        return (0..length).map(|index| copy(&object.get(index)?, key, budget, depth + 1)).collect();
    }
    let entry = |property: Result<(String, Value<'_>)>| {
        let (key, value) = property?;
        let value = copy(&value, &key, budget, depth + 1)?;
        Ok((key, value))
    };
    object.props().map(entry).collect::<Result<_>>().map(Json::Object)
}
