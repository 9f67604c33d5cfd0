//! A query's result, in the same form from every warehouse.

use serde_json::Value;

use crate::model::Evidence;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    /// The element's type by its standard name: `INT64`, `FLOAT64`, `BOOL`, `STRING`, `STRUCT`, ….
    pub data_type: String,
    pub repeated: bool,
    /// The members of a `STRUCT`.
    pub fields: Vec<Column>,
}

impl Column {
    /// The whole type as BigQuery DDL, such as `ARRAY<STRUCT<a INT64>>`.
    pub fn sql_type(&self) -> String {
        let fields = self.fields.iter().map(|field| format!("`{}` {}", field.name, field.sql_type()));
        let element = match self.data_type.as_str() {
            "STRUCT" => format!("STRUCT<{}>", fields.collect::<Vec<_>>().join(", ")),
            scalar => scalar.to_owned(),
        };
        if self.repeated { format!("ARRAY<{element}>") } else { element }
    }
}

/// Values are JSON. `INT64` and finite `FLOAT64` are numbers; `NUMERIC` is a number where that loses no digit, else a
/// string; `BYTES` is base64; `DATE` is `2027-01-04`, `DATETIME` `2027-01-04T06:00:00`, `TIME` `06:00:00` and
/// `TIMESTAMP` `2027-01-04T06:00:00Z`, each with a fraction only where there is one; `JSON` is itself; a struct is an object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rows {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Value>>,
}

impl Rows {
    /// The rows as text for a person.
    pub fn evidence(&self, title: String) -> Evidence {
        let text = |value: &Value| match value {
            Value::Null => "NULL".to_owned(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        Evidence {
            title,
            columns: self.columns.iter().map(|column| column.name.clone()).collect(),
            rows: self.rows.iter().map(|row| row.iter().map(text).collect()).collect(),
        }
    }
}

/// The value for the digits of a `NUMERIC`.
pub fn decimal(text: &str) -> Value {
    let text = if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text };
    let float = || text.parse::<f64>().ok().filter(|float| float.to_string() == text).map(Value::from);
    text.parse::<i64>().ok().map(Value::from).or_else(float).unwrap_or_else(|| text.into())
}
