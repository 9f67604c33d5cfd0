//! One key of a config, read as leniently as Dataform's JavaScript reads it.

use serde_json::Value;

use super::limits::MAX_NAME;

pub struct Field {
    pub key: String,
    pub value: Value,
}

impl Field {
    pub fn new(key: &str, value: Value) -> Self {
        Self { key: key.to_owned(), value }
    }

    /// JavaScript's truth, by which `tags: daily && ["x"]` sets nothing.
    pub fn is_set(&self) -> bool {
        match &self.value {
            Value::Null => false,
            Value::Bool(value) => *value,
            Value::Number(number) => number.as_f64() != Some(0.0),
            Value::String(text) => !text.is_empty(),
            Value::Array(_) | Value::Object(_) => true,
        }
    }

    pub fn expected(&self, what: &str) -> String {
        let found = match &self.value {
            Value::Null => "nothing",
            Value::Bool(_) => "true or false",
            Value::Number(_) => "a number",
            Value::String(_) => "text",
            Value::Array(_) => "a list",
            Value::Object(_) => "an object",
        };
        format!("`{}` takes {what}, not {found}", self.key)
    }

    /// Empty where there is no value.
    pub fn text(self) -> Result<String, String> {
        match self.value {
            Value::String(text) => Ok(text),
            Value::Number(number) => Ok(number.to_string()),
            Value::Null | Value::Bool(false) => Ok(String::new()),
            _ => Err(self.expected("text")),
        }
    }

    /// As `text`, for a name or a part of one.
    pub fn name(self) -> Result<String, String> {
        match self.value.as_str() {
            Some(text) if text.chars().nth(MAX_NAME).is_some() => {
                Err(format!("`{}` is longer than the limit of {MAX_NAME} characters", self.key))
            }
            _ => self.text(),
        }
    }

    /// The items of a list, or the one value.
    pub fn items(self) -> Vec<Self> {
        match self.value {
            Value::Array(items) => items.into_iter().map(|value| Self::new(&self.key, value)).collect(),
            _ if self.is_set() => vec![self],
            _ => Vec::new(),
        }
    }

    pub fn texts(self) -> Result<Vec<String>, String> {
        let text = |item: Self| if item.value.is_null() { Err(item.expected("text")) } else { item.text() };
        self.items().into_iter().map(text).collect()
    }

    pub fn fields(self) -> Result<Vec<Self>, String> {
        match self.value {
            Value::Object(map) => Ok(map.into_iter().map(|(key, value)| Self { key, value }).collect()),
            _ if self.is_set() => Err(self.expected("an object")),
            _ => Ok(Vec::new()),
        }
    }

    pub fn text_map<M: FromIterator<(String, String)>>(self) -> Result<M, String> {
        let pair = |field: Self| match field.value {
            Value::Bool(value) => Ok((field.key, value.to_string())),
            _ => Ok((field.key.clone(), field.text()?)),
        };
        self.fields()?.into_iter().map(pair).collect()
    }

    /// A whole number, which may come from a variable as text.
    pub fn integer(self) -> Result<i64, String> {
        let number = match &self.value {
            Value::Number(number) => number.as_i64(),
            Value::String(text) => text.trim().parse().ok(),
            _ => None,
        };
        number.ok_or_else(|| self.expected("a whole number"))
    }
}
