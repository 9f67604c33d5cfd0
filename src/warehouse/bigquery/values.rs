//! From BigQuery's schemas and cells to `Rows`.

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};
use serde_json::Value;

use super::api::{Api, ApiResult, Call};
use super::error::ApiError;
use super::reply::{Field, Page, Schema};
use crate::warehouse::rows::decimal;
use crate::warehouse::{Column, Rows};

pub fn columns(schema: Option<&Schema>) -> Vec<Column> {
    schema.iter().flat_map(|schema| schema.fields.iter().flatten()).map(column).collect()
}

fn column(field: &Field) -> Column {
    let data_type = match (field.kind.as_str(), &field.range_element_type) {
        ("INTEGER", _) => "INT64".to_owned(),
        ("FLOAT", _) => "FLOAT64".to_owned(),
        ("BOOLEAN", _) => "BOOL".to_owned(),
        ("RECORD", _) => "STRUCT".to_owned(),
        ("RANGE", Some(element)) => format!("RANGE<{}>", element.kind),
        (name, _) => name.to_owned(),
    };
    Column {
        name: field.name.clone(),
        data_type,
        repeated: field.mode.as_deref() == Some("REPEATED"),
        fields: field.fields.iter().flatten().map(column).collect(),
    }
}

/// Reads pages until there are `limit` rows or no more, and gives the number of all rows too.
/// With no `columns`, the first page has them.
pub async fn read_pages(
    api: &Api,
    call: impl Fn() -> Call,
    columns: Vec<Column>,
    limit: Option<usize>,
) -> ApiResult<(Rows, u64)> {
    let mut result = Rows { columns, rows: Vec::new() };
    let (mut token, mut total) = (None::<String>, None);
    loop {
        let left = limit.map(|limit| limit - result.rows.len());
        let call = call()
            .with("formatOptions.useInt64Timestamp", Some(true))
            .with("maxResults", left.map(|left| left.min(i32::MAX as usize)))
            .with("pageToken", token.as_ref());
        let page: Page = api.send(&call).await?;
        if page.job_complete == Some(false) {
            return Err(ApiError::Lost("the job has ended, yet its result is not ready".to_owned()));
        }
        if result.columns.is_empty() {
            result.columns = self::columns(page.schema.as_ref());
        }
        total = total.or(page.total_rows.0);
        let rows = page.rows.into_iter().flatten().take(left.unwrap_or(usize::MAX));
        result.rows.extend(rows.map(|row| cells(row, &result.columns).collect()));
        match page.page_token.filter(|next| !next.is_empty() && limit != Some(result.rows.len())) {
            Some(next) if token.as_ref() == Some(&next) => {
                return Err(ApiError::Lost("it gave the same page twice".to_owned()));
            }
            Some(next) => token = Some(next),
            None => {
                let total = total.unwrap_or(result.rows.len() as u64);
                return Ok((result, total));
            }
        }
    }
}

fn member(mut object: Value, name: &str) -> Value {
    object.get_mut(name).map(Value::take).unwrap_or_default()
}

fn elements(list: Value) -> impl Iterator<Item = Value> {
    let cells = if let Value::Array(cells) = list { cells } else { Vec::new() };
    cells.into_iter().map(|cell| member(cell, "v"))
}

/// A row or a struct is `{"f": [{"v": …}, …]}`.
fn cells(row: Value, columns: &[Column]) -> impl Iterator<Item = Value> {
    let cells = elements(member(row, "f")).chain(std::iter::repeat(Value::Null));
    columns.iter().zip(cells).map(|(column, cell)| match column.repeated {
        true => elements(cell).map(|element| value(element, column)).collect(),
        false => value(cell, column),
    })
}

fn value(cell: Value, column: &Column) -> Value {
    match cell {
        Value::Object(_) if column.data_type == "STRUCT" => {
            let names = column.fields.iter().map(|field| field.name.clone());
            Value::Object(names.zip(cells(cell, &column.fields)).collect())
        }
        Value::String(text) => scalar(&text, &column.data_type).unwrap_or(Value::String(text)),
        other => other,
    }
}

/// `None` leaves the text as it is.
fn scalar(text: &str, data_type: &str) -> Option<Value> {
    Some(match data_type {
        "INT64" => text.parse::<i64>().ok()?.into(),
        "FLOAT64" => serde_json::Number::from_f64(text.parse().ok()?)?.into(),
        "NUMERIC" | "BIGNUMERIC" => decimal(text),
        "BOOL" => text.eq_ignore_ascii_case("true").into(),
        "JSON" => serde_json::from_str(text).ok()?,
        "TIMESTAMP" => format!("{}Z", timestamp(text)?).into(),
        "DATETIME" => text.parse::<DateTime>().ok()?.to_string().into(),
        "TIME" => text.parse::<Time>().ok()?.to_string().into(),
        _ => return None,
    })
}

/// Microseconds as asked for, or seconds with a point from a server that ignores the option. In UTC, and civil
/// because BigQuery's last day lies past `jiff::Timestamp`'s.
fn timestamp(text: &str) -> Option<DateTime> {
    let micros = text.parse().ok().or_else(|| Some((text.parse::<f64>().ok()? * 1e6).round() as i64))?;
    date(1970, 1, 1).at(0, 0, 0, 0).checked_add(SignedDuration::from_micros(micros)).ok()
}
