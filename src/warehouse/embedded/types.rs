//! BigQuery's types, and the DuckDB types that hold them.

use std::fmt;

use duckdb::core::{LogicalTypeHandle, LogicalTypeId};
use serde::{Deserialize, Serialize};
use sqlparser::ast::{ArrayElemTypeDef, DataType};

use super::error::{invalid, unsupported};
use super::quote;
use crate::warehouse::{Column, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    /// Of a bare `NULL`, until its context gives it a type.
    Null,
    Bool,
    Int,
    Float,
    Numeric,
    String,
    Bytes,
    Date,
    Datetime,
    Time,
    Timestamp,
    Interval,
    Json,
    Array(Box<Type>),
    Struct(Vec<Field>),
    /// A sampled or foreign column's type, by name. Its values are text that can be selected but not computed with.
    Opaque(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// Empty for an anonymous field.
    pub name: String,
    pub ty: Type,
}

/// Each scalar type with its DuckDB type and its names, the standard one first.
const SCALARS: [(Type, &str, &[&str]); 12] = [
    (Type::Bool, "BOOLEAN", &["BOOL", "BOOLEAN"]),
    (Type::Int, "BIGINT", &["INT64", "INT", "INTEGER", "SMALLINT", "BIGINT", "TINYINT", "BYTEINT"]),
    (Type::Float, "DOUBLE", &["FLOAT64"]),
    (Type::Numeric, "DECIMAL(38,9)", &["NUMERIC", "DECIMAL"]),
    (Type::String, "VARCHAR", &["STRING"]),
    (Type::Bytes, "BLOB", &["BYTES"]),
    (Type::Date, "DATE", &["DATE"]),
    (Type::Datetime, "TIMESTAMP", &["DATETIME"]),
    (Type::Time, "TIME", &["TIME"]),
    (Type::Timestamp, "TIMESTAMPTZ", &["TIMESTAMP"]),
    (Type::Interval, "INTERVAL", &["INTERVAL"]),
    (Type::Json, "JSON", &["JSON"]),
];

/// The name of a struct's field in DuckDB, which has no anonymous or repeated ones.
pub fn field_key(fields: &[Field], index: usize) -> String {
    let name = fields.get(index).map_or("", |field| &field.name);
    let repeated = fields.iter().take(index).any(|earlier| earlier.name.eq_ignore_ascii_case(name));
    if name.is_empty() || repeated { format!("_field_{}", index + 1) } else { name.to_owned() }
}

impl Type {
    pub fn array(self) -> Self {
        Self::Array(Box::new(self))
    }

    pub fn named(name: &str) -> Option<Self> {
        let has_name = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        SCALARS.into_iter().find(|(_, _, names)| has_name(names)).map(|(ty, ..)| ty)
    }

    /// A type as written. Parameters, as in `STRING(10)`, are refused.
    pub fn written(data_type: &DataType) -> Result<Self> {
        match data_type {
            DataType::Array(ArrayElemTypeDef::AngleBracket(element)) => match Self::written(element)? {
                Self::Array(_) => Err(invalid("an array cannot hold arrays")),
                element => Ok(element.array()),
            },
            DataType::Struct(fields, _) => {
                let fields = fields.iter().map(|field| {
                    let name = field.field_name.as_ref().map(|name| name.value.clone()).unwrap_or_default();
                    Ok(Field { name, ty: Self::written(&field.field_type)? })
                });
                fields.collect::<Result<_>>().map(Self::Struct)
            }
            other => Self::named(&other.to_string()).ok_or_else(|| unsupported(format!("the type {other} here"))),
        }
    }

    /// The type that holds every value of a column that another tool made.
    pub fn of_duckdb(logical: &LogicalTypeHandle) -> Self {
        use LogicalTypeId as Id;
        match logical.id() {
            Id::Boolean => Self::Bool,
            Id::Tinyint | Id::Smallint | Id::Integer | Id::Bigint | Id::Hugeint | Id::SqlNull => Self::Int,
            Id::UTinyint | Id::USmallint | Id::UInteger | Id::UBigint | Id::UHugeint => Self::Int,
            Id::Float | Id::Double => Self::Float,
            Id::Decimal if logical.decimal_scale() <= 9 => Self::Numeric,
            Id::Decimal => Self::Opaque("BIGNUMERIC".to_owned()),
            Id::Varchar if logical.get_alias().as_deref() == Some("JSON") => Self::Json,
            Id::Varchar | Id::Enum | Id::Uuid => Self::String,
            Id::Blob => Self::Bytes,
            Id::Date => Self::Date,
            Id::Timestamp | Id::TimestampS | Id::TimestampMs | Id::TimestampNs => Self::Datetime,
            Id::Time => Self::Time,
            Id::TimestampTZ => Self::Timestamp,
            Id::Interval => Self::Interval,
            Id::List | Id::Array => Self::of_duckdb(&logical.child(0)).array(),
            Id::Struct => {
                let field =
                    |index| Field { name: logical.child_name(index), ty: Self::of_duckdb(&logical.child(index)) };
                Self::Struct((0..logical.num_children()).map(field).collect())
            }
            other => Self::Opaque(format!("{other:?}").to_uppercase()),
        }
    }

    pub fn of_column(column: &Column) -> Self {
        let element = match column.data_type.as_str() {
            "STRUCT" => {
                let field = |field: &Column| Field { name: field.name.clone(), ty: Self::of_column(field) };
                Self::Struct(column.fields.iter().map(field).collect())
            }
            name => Self::named(name).unwrap_or_else(|| Self::Opaque(name.to_owned())),
        };
        if column.repeated { element.array() } else { element }
    }

    pub fn column(&self, name: String) -> Column {
        match self {
            Self::Array(element) => Column { repeated: true, ..element.column(name) },
            Self::Struct(fields) => Column {
                name,
                data_type: "STRUCT".to_owned(),
                repeated: false,
                fields: fields.iter().enumerate().map(|(at, field)| field.ty.column(field_key(fields, at))).collect(),
            },
            scalar => Column { name, data_type: scalar.to_string(), ..Column::default() },
        }
    }

    pub fn duckdb(&self) -> String {
        match self {
            Self::Array(element) => format!("{}[]", element.duckdb()),
            Self::Struct(fields) => {
                let field = |(at, field): (usize, &Field)| {
                    format!("{} {}", quote::name(&field_key(fields, at)), field.ty.duckdb())
                };
                format!("STRUCT({})", fields.iter().enumerate().map(field).collect::<Vec<_>>().join(", "))
            }
            Self::Null => "BIGINT".to_owned(),
            scalar => SCALARS.iter().find(|(ty, ..)| ty == scalar).map_or("VARCHAR", |(_, held, _)| held).to_owned(),
        }
    }

    /// Whether it, or any type inside it, passes the test.
    pub fn holds(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(element) => element.holds(test),
                Self::Struct(fields) => fields.iter().any(|field| field.ty.holds(test)),
                _ => false,
            }
    }

    /// With `INT64` wherever nothing gave a `NULL` its type.
    pub fn settled(&self) -> Self {
        match self {
            Self::Null => Self::Int,
            Self::Array(element) => element.settled().array(),
            Self::Struct(fields) => Self::Struct(
                fields.iter().map(|field| Field { name: field.name.clone(), ty: field.ty.settled() }).collect(),
            ),
            other => other.clone(),
        }
    }

    /// As a table has it, where each field has a name.
    pub fn with_named_fields(&self) -> Self {
        match self {
            Self::Array(element) => element.with_named_fields().array(),
            Self::Struct(fields) => {
                let named = |(at, field): (usize, &Field)| Field {
                    name: field_key(fields, at),
                    ty: field.ty.with_named_fields(),
                };
                Self::Struct(fields.iter().enumerate().map(named).collect())
            }
            other => other.clone(),
        }
    }

    pub fn is_orderable(&self) -> bool {
        !matches!(self, Self::Array(_) | Self::Struct(_) | Self::Json | Self::Opaque(_))
    }

    pub fn is_groupable(&self) -> bool {
        !self.holds(&|ty| matches!(ty, Self::Json | Self::Opaque(_)))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Array(element) => write!(f, "ARRAY<{element}>"),
            Self::Struct(fields) => {
                let field = |field: &Field| format!("{} {}", field.name, field.ty).trim_start().to_owned();
                write!(f, "STRUCT<{}>", fields.iter().map(field).collect::<Vec<_>>().join(", "))
            }
            Self::Opaque(name) => f.write_str(name),
            scalar => {
                let names =
                    SCALARS.iter().find(|(ty, ..)| ty == scalar).and_then(|(_, _, names)| names.first().copied());
                f.write_str(names.unwrap_or("INT64"))
            }
        }
    }
}
