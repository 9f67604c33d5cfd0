//! The value of `--vars`.

use serde_json::{Map, Value};

use super::{DbtError, text};
use crate::model::Vars;

/// One JSON object: `lower`, under what the step typed after `--vars`, under `upper`. `None` leaves the call as it is.
pub fn merge_vars(lower: &Vars, typed: Option<&str>, upper: &Vars) -> Result<Option<String>, DbtError> {
    if lower.is_empty() && upper.is_empty() {
        return Ok(None);
    }
    let entries = |vars: &Vars| vars.iter().map(|(name, text)| (name.clone(), scalar(text))).collect::<Map<_, _>>();
    let mut merged = entries(lower);
    if let Some(typed) = typed {
        let yaml = text::yaml(typed).map_err(|error| DbtError(format!("--vars is not valid YAML: {error}")))?;
        let Ok(Value::Object(typed)) = serde_json::to_value(yaml) else {
            return Err(DbtError("--vars must be a mapping, such as '{day: 2027-01-04}'".to_owned()));
        };
        merged.extend(typed);
    }
    merged.extend(entries(upper));
    Ok(Some(Value::Object(merged).to_string().chars().map(escape_for_yaml).collect()))
}

/// In Jinja the string "false" is true. So a boolean or number goes as one, if it prints back as the same text.
pub fn scalar(text: &str) -> Value {
    match serde_json::from_str(text) {
        Ok(Value::Bool(truth)) if truth.to_string() == text => truth.into(),
        // Python prints a fraction below 0.0001 with an exponent.
        Ok(Value::Number(number)) if number.to_string() == text && !text.contains('e') && !text.contains("0.0000") => {
            number.into()
        }
        _ => text.into(),
    }
}

/// dbt reads the JSON as YAML, which refuses or folds a few characters that JSON leaves bare.
fn escape_for_yaml(letter: char) -> String {
    match letter {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(letter))
        }
        _ => letter.to_string(),
    }
}
