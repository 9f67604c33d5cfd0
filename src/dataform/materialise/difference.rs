//! Comparing a unit test's rows with those that it expects.

use std::collections::HashMap;

use serde_json::Value;

use super::{BuildError, Result, SHOWN_ROWS, rows};
use crate::warehouse::{Column, Rows};

const NUMBERS: [&str; 4] = ["INT64", "FLOAT64", "NUMERIC", "BIGNUMERIC"];

/// Columns are matched by name, in any order and letter case. Rows are matched in any order, unless `ordered`.
pub fn compare(expected: &Rows, actual: &Rows, ordered: bool) -> Result<()> {
    if expected.rows.is_empty() && actual.rows.is_empty() {
        return Ok(());
    }
    // A test that expects no rows need not spell out their columns.
    let expected = if expected.rows.is_empty() {
        Rows { columns: actual.columns.clone(), rows: vec![] }
    } else {
        align(expected, actual)?
    };
    check_types(&expected, actual)?;
    let (wanted, found) = (keys(&expected), keys(actual));
    let (missing, unexpected) = (surplus(&wanted, &found), surplus(&found, &wanted));
    let mut lines: Vec<(String, &Vec<Value>)> = Vec::new();
    let reason = if !(missing.is_empty() && unexpected.is_empty()) {
        lines.extend(labelled("- missing", &expected, &missing));
        lines.extend(labelled("+ unexpected", actual, &unexpected));
        let counts =
            [(missing.len(), "missing"), (unexpected.len(), "unexpected")].into_iter().filter(|(count, _)| *count > 0);
        counts.map(|(count, word)| format!("{} {word}", rows(count as u64))).collect::<Vec<_>>().join(" and ")
    } else if ordered && wanted != found {
        let pairs = wanted.iter().zip(&found).zip(expected.rows.iter().zip(&actual.rows)).zip(1..);
        for ((_, (expected, actual)), number) in pairs.filter(|(((a, b), _), _)| a != b).take(SHOWN_ROWS / 2) {
            lines.push((format!("- expected at {number}"), expected));
            lines.push((format!("+ found at {number}"), actual));
        }
        "the right rows in another order, which counts under ORDER BY".to_owned()
    } else {
        return Ok(());
    };
    let values = lines.iter().map(|(_, row)| (*row).clone()).collect();
    let mut evidence = Rows { columns: actual.columns.clone(), rows: values }.evidence(reason.clone());
    evidence.columns.insert(0, String::new());
    for (row, (label, _)) in evidence.rows.iter_mut().zip(lines) {
        row.insert(0, label);
    }
    Err(BuildError { evidence: Some(Box::new(evidence)), ..BuildError::new(format!("the unit test found {reason}")) })
}

fn labelled<'a>(label: &str, side: &'a Rows, indices: &[usize]) -> Vec<(String, &'a Vec<Value>)> {
    let rows = indices.iter().take(SHOWN_ROWS / 2).filter_map(|&index| side.rows.get(index));
    rows.map(|row| (label.to_owned(), row)).collect()
}

/// The expected rows with their columns in the order of the actual ones.
fn align(expected: &Rows, actual: &Rows) -> Result<Rows> {
    let names = |side: &Rows| side.columns.iter().map(|column| column.name.to_lowercase()).collect::<Vec<_>>();
    let (wanted, found) = (names(expected), names(actual));
    let faults =
        [("lacks", &wanted, &found), ("also has", &found, &wanted)].into_iter().filter_map(|(verb, these, those)| {
            let names: Vec<&str> =
                surplus(these, those).into_iter().filter_map(|index| Some(these.get(index)?.as_str())).collect();
            (!names.is_empty()).then(|| format!("{verb} {}", names.join(", ")))
        });
    let faults: Vec<String> = faults.collect();
    if !faults.is_empty() {
        return Err(BuildError::new(format!(
            "the unit test expects other columns: the result {}",
            faults.join(" and ")
        )));
    }
    let places: HashMap<&String, usize> = wanted.iter().zip(0..).collect();
    let order: Vec<usize> = found.iter().filter_map(|name| places.get(name).copied()).collect();
    fn pick<T: Clone>(items: &[T], order: &[usize]) -> Vec<T> {
        order.iter().filter_map(|&index| items.get(index).cloned()).collect()
    }
    Ok(Rows {
        columns: pick(&expected.columns, &order),
        rows: expected.rows.iter().map(|row| pick(row, &order)).collect(),
    })
}

/// A date and its text look alike in rows, so types are compared apart. A bare `NULL` or `[]` fits any type.
fn check_types(expected: &Rows, actual: &Rows) -> Result<()> {
    for (index, (wanted, found)) in expected.columns.iter().zip(&actual.columns).enumerate() {
        let [these, those] = [expected, actual].map(|side| side.rows.iter().filter_map(|row| row.get(index)).collect());
        if !alike(wanted, these, found, those) {
            let (name, found, wanted) = (&found.name, found.sql_type(), wanted.sql_type());
            return Err(BuildError::new(format!("the unit test expects {name} to be {wanted}, but it is {found}")));
        }
    }
    Ok(())
}

fn alike(a: &Column, a_values: Vec<&Value>, b: &Column, b_values: Vec<&Value>) -> bool {
    fn elements<'a>(column: &Column, values: Vec<&'a Value>) -> Vec<&'a Value> {
        let all = values.into_iter().flat_map(|value| match value {
            Value::Array(items) if column.repeated => items.as_slice(),
            _ => std::slice::from_ref(value),
        });
        all.filter(|value| !value.is_null()).collect()
    }
    fn members<'a>(field: &Column, structs: &[&'a Value]) -> Vec<&'a Value> {
        structs.iter().filter_map(|value| value.get(&field.name)).collect()
    }
    let (these, those) = (elements(a, a_values), elements(b, b_values));
    let is_number = |column: &Column| NUMBERS.contains(&column.data_type.as_str());
    let fields_alike = || {
        a.fields.iter().all(|field| {
            let other = b.fields.iter().find(|other| other.name.eq_ignore_ascii_case(&field.name));
            other.is_none_or(|other| alike(field, members(field, &these), other, members(other, &those)))
        })
    };
    these.is_empty()
        || those.is_empty()
        || (a.data_type == b.data_type || is_number(a) && is_number(b)) && fields_alike()
}

fn keys(side: &Rows) -> Vec<String> {
    let key = |row: &Vec<Value>| row.iter().zip(&side.columns).map(|(value, column)| plain(value, column)).collect();
    side.rows.iter().map(|row| Value::Array(key(row)).to_string()).collect()
}

/// One form for values that are equal: `1` and `1.0`, and structs whose fields differ in order or letter case.
fn plain(value: &Value, column: &Column) -> Value {
    let mut plain = match value {
        Value::Number(number) => match number.as_f64() {
            Some(float) if number.is_f64() && float.fract() == 0.0 && float.abs() < 9e18 => Value::from(float as i64),
            _ => value.clone(),
        },
        Value::Array(items) => items.iter().map(|item| plain(item, column)).collect(),
        Value::Object(members) if !column.fields.is_empty() => {
            let member = |field: &Column| Some((field.name.to_lowercase(), plain(members.get(&field.name)?, field)));
            Value::Object(column.fields.iter().filter_map(member).collect())
        }
        _ => value.clone(),
    };
    plain.sort_all_objects();
    plain
}

/// The places in `these` of the items that `those` has fewer of.
fn surplus(these: &[String], those: &[String]) -> Vec<usize> {
    let mut unmatched: HashMap<&String, usize> = HashMap::new();
    for item in those {
        *unmatched.entry(item).or_default() += 1;
    }
    let mut take = |item| unmatched.get_mut(item).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
    these.iter().enumerate().filter(|(_, item)| !take(*item)).map(|(index, _)| index).collect()
}
