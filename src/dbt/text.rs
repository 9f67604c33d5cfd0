//! Reading the text and YAML files of a dbt project.

use std::fmt;
use std::path::Path;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_yaml::{Mapping, Value};

use super::DbtError;

/// A text file of bounded size, without its byte order mark.
pub fn read(path: &Path) -> Result<String, DbtError> {
    crate::config::yaml::read(path).map_err(|error| DbtError::at(path, error))
}

pub fn read_yaml(path: &Path) -> Result<Value, DbtError> {
    yaml(&read(path)?).map_err(|error| DbtError::at(path, error))
}

/// YAML as dbt reads it, with the same lenient parser (libyaml): merge keys apply, and of two equal keys the last wins.
pub fn yaml(text: &str) -> Result<Value, serde_yaml::Error> {
    // libyaml bounds neither nesting nor what aliases expand to. Only it may judge the syntax, though.
    if let Some(fault) = crate::config::yaml::parse(text).err().filter(|fault| fault.message.contains("limit")) {
        return Err(de::Error::custom(format!("line {}: {}", fault.at.line, fault.message)));
    }
    let LastWins(mut value) = serde_yaml::from_str(text)?;
    value.apply_merge()?;
    Ok(value)
}

/// The items of a list, or none.
pub fn items(value: &Value) -> &[Value] {
    value.as_sequence().map_or(&[], Vec::as_slice)
}

/// `Value` itself refuses a repeated key, which dbt only warns of.
struct LastWins(Value);

impl<'de> Deserialize<'de> for LastWins {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LastWins(Value::Null)).map(Self)
    }
}

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E: de::Error>(self, scalar: $type) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'de> Visitor<'de> for LastWins {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("plain YAML")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_i128<E: de::Error>(self, number: i128) -> Result<Value, E> {
        Ok(number.to_string().into())
    }

    fn visit_u128<E: de::Error>(self, number: u128) -> Result<Value, E> {
        Ok(number.to_string().into())
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(LastWins(item)) = access.next_element()? {
            items.push(item);
        }
        Ok(Value::Sequence(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut mapping = Mapping::new();
        while let Some((LastWins(key), LastWins(value))) = access.next_entry()? {
            mapping.insert(key, value);
        }
        Ok(Value::Mapping(mapping))
    }
}
