//! A new table's columns and partitioning, from the statement that makes it.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use sqlparser::ast::{DataType, ExactNumberInfo, Expr};

use super::error::{invalid, unsupported};
use super::table::{Partitioning, Table, TableColumn, Unit};
use super::translate::{Call, Relation};
use super::types::Type;
use crate::warehouse::Result;
use crate::warehouse::syntax::ColumnDefinition;

/// A column's type, which may have a length or a precision and scale.
pub fn limited_type(written: &DataType) -> Result<(Type, Option<(u64, u64)>)> {
    let (ty, limit) = match written {
        DataType::String(Some(length)) => (Type::String, (*length, 0)),
        DataType::Bytes(Some(length)) => (Type::Bytes, (*length, 0)),
        DataType::Numeric(size) | DataType::Decimal(size) => match *size {
            ExactNumberInfo::None => return Ok((Type::Numeric, None)),
            ExactNumberInfo::Precision(digits @ 1..=29) => (Type::Numeric, (digits, 0)),
            ExactNumberInfo::PrecisionAndScale(digits, scale @ 0..=9)
                if (scale.unsigned_abs().max(1)..=scale.unsigned_abs() + 29).contains(&digits) =>
            {
                (Type::Numeric, (digits, scale.unsigned_abs()))
            }
            _ => return Err(invalid(format!("{written} is out of range"))),
        },
        _ => return Ok((Type::written(written)?, None)),
    };
    Ok((ty, Some(limit)))
}

pub fn column(written: &ColumnDefinition) -> Result<TableColumn> {
    let (ty, limit) = limited_type(&written.data_type)?;
    let default = written.default.as_ref().map(|default| default.text.clone());
    Ok(TableColumn { name: written.name.clone(), ty, required: written.required, default, limit })
}

/// The columns that store a query's rows, under `names` if there are any.
pub fn columns_of(relation: &Relation, names: &[String]) -> Result<Vec<TableColumn>> {
    if !names.is_empty() && names.len() != relation.columns.len() {
        return Err(invalid(format!(
            "there are {} names for the query's {} columns",
            names.len(),
            relation.columns.len()
        )));
    }
    let mut seen = HashSet::new();
    let columns = relation.columns.iter().enumerate().map(|(at, (own, value))| match names.get(at).unwrap_or(own) {
        name if name.is_empty() => Err(invalid(format!("column {} of the query needs a name", at + 1))),
        name if !seen.insert(name.to_lowercase()) => Err(invalid(format!("duplicate column name {name}"))),
        name => Ok(TableColumn::new(name.clone(), value.ty.settled().with_named_fields())),
    });
    columns.collect()
}

fn call(expression: &Expr) -> Option<(String, Vec<&Expr>)> {
    let Expr::Function(function) = expression else { return None };
    Call::of(function).ok().map(|call| (call.name, call.arguments))
}

fn range(series: &Expr) -> Option<Unit> {
    let (name, bounds) = call(series)?;
    let bounds = bounds.iter().map(|bound| bound.to_string().parse().ok()).collect::<Option<Vec<i64>>>()?;
    match (name.as_str(), bounds.as_slice()) {
        ("GENERATE_ARRAY", &[start, end]) => Some(Unit::Range { start, end, step: 1 }),
        ("GENERATE_ARRAY", &[start, end, step]) if step > 0 => Some(Unit::Range { start, end, step }),
        _ => None,
    }
}

pub fn partitioning(table: &Table, by: &Expr) -> Result<Partitioning> {
    if by.to_string().to_uppercase().contains("_PARTITIONTIME") || by.to_string().eq_ignore_ascii_case("_PARTITIONDATE")
    {
        return Err(unsupported("partitioning by ingestion time"));
    }
    let read = || {
        let (function, arguments) = call(by).unwrap_or((String::new(), vec![by]));
        let (Expr::Identifier(name), rest) = arguments.split_first()? else { return None };
        let column = table.column(&name.value)?;
        let unit = match (function.as_str(), &column.ty, rest) {
            ("", Type::Date, []) | ("DATE", Type::Datetime | Type::Timestamp, []) => Unit::Day,
            ("RANGE_BUCKET", Type::Int, [series]) => range(series)?,
            (
                "DATE_TRUNC" | "DATETIME_TRUNC" | "TIMESTAMP_TRUNC",
                Type::Date | Type::Datetime | Type::Timestamp,
                [part],
            ) => match part.to_string().to_uppercase().as_str() {
                "HOUR" if column.ty != Type::Date => Unit::Hour,
                "DAY" => Unit::Day,
                "MONTH" => Unit::Month,
                "YEAR" => Unit::Year,
                _ => return None,
            },
            _ => return None,
        };
        Some(Partitioning { column: column.name.clone(), unit, built: Timestamp::now(), changed: BTreeMap::new() })
    };
    read().ok_or_else(|| {
        invalid(format!(
            "cannot partition by {by}: it takes a DATE column, DATE(column), a column truncated to an HOUR, DAY, MONTH \
             or YEAR, or RANGE_BUCKET(column, GENERATE_ARRAY(start, end, step))"
        ))
    })
}
