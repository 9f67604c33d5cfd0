//! The functions that take values out of JSON.

use std::collections::BTreeSet;

use super::json::{Json, Reader, Step, canonical};
use super::numbers::{billionths, read_float, write_float};
use super::{Answer, Arguments, Native, answer};

pub const ALL: &[(&str, Native)] = &[
    ("parse_json", |a| match a.optional(1).unwrap_or("exact") {
        mode @ ("exact" | "round") => answer(canonical(a.text(0), mode == "exact")?),
        other => Err(format!("invalid wide_number_mode: {other}")),
    }),
    ("json_member", |a| Ok(find(a, &[Step::Member(a.text(1).to_owned())]).map(|found| found.text(false)))),
    ("json_element", |a| {
        Ok(a.number(1).ok().and_then(|at| find(a, &[Step::Element(at)])).map(|found| found.text(false)))
    }),
    ("json_query", |a| Ok(at_path(a)?.map(|found| found.text(false)))),
    ("json_value", |a| Ok(at_path(a)?.and_then(scalar).flatten())),
    ("json_query_array", |a| elements(a, |element| Some(Some(element.text(false))))),
    ("json_value_array", |a| elements(a, scalar)),
    ("json_type", |a| Ok(find(a, &[]).map(|value| kind(&value).to_owned()))),
    ("json_keys", keys),
    ("json_as", strictly),
    ("lax_string", |a| {
        Ok(find(a, &[]).and_then(|value| match value {
            Json::Number(digits) if digits.contains(['.', 'e']) => digits.parse().ok().map(write_float),
            other => scalar(other)?,
        }))
    }),
    ("lax_bool", |a| {
        Ok(match find(a, &[]) {
            Some(Json::Number(digits)) => Some((digits.parse() != Ok(0.0)).to_string()),
            other => other
                .and_then(scalar)
                .flatten()
                .map(|word| word.to_lowercase())
                .filter(|word| word == "true" || word == "false"),
        })
    }),
    ("lax_int", |a| {
        Ok(match find(a, &[]) {
            Some(Json::Bool(value)) => Some(u8::from(value).to_string()),
            other => {
                other.and_then(scalar).flatten().and_then(|digits| rounded(&digits)).map(|whole| whole.to_string())
            }
        })
    }),
    ("lax_float", |a| Ok(find(a, &[]).and_then(scalar).flatten().and_then(|text| read_float(&text)).map(write_float))),
];

fn find(a: &Arguments, path: &[Step]) -> Option<Json> {
    Reader(a.text(0)).find(path, 0).flatten()
}

fn at_path(a: &Arguments) -> Result<Option<Json>, String> {
    if a.text(1).trim_start().starts_with(['l', 'L', 'r', 'R']) && a.text(1).contains(" $") {
        return Err("the embedded warehouse does not support a lax JSONPath".to_owned());
    }
    let path = path(a.text(1), a.text(2) == "standard").ok_or_else(|| format!("invalid JSONPath: {}", a.text(1)))?;
    Ok(find(a, &path))
}

/// The standard form quotes a name as `."a.b"`, and the older one as `['a.b']`.
fn path(text: &str, standard: bool) -> Option<Vec<Step>> {
    let (mut rest, mut steps) = (text.strip_prefix('$')?, Vec::new());
    let in_name = |character: char| character.is_alphanumeric() || "_-: \t".contains(character);
    while !rest.is_empty() && (standard || rest != ".") {
        let (step, after) = if let Some(quoted) = rest.strip_prefix(".\"").filter(|_| standard) {
            unquoted(quoted, '"')?
        } else if let Some(plain) = rest.strip_prefix('.') {
            let (name, after) = plain.split_at(plain.find(|next| !in_name(next)).unwrap_or(plain.len()));
            (Step::Member(Some(name).filter(|name| !name.is_empty())?.to_owned()), after)
        } else {
            let inside = rest.strip_prefix('[')?.trim_start();
            let (step, after) = match inside.strip_prefix('\'').filter(|_| !standard) {
                Some(quoted) => unquoted(quoted, '\'')?,
                None => {
                    let (word, after) = inside.split_at(inside.find(']')?);
                    let name = || {
                        (!standard && !word.is_empty() && word.chars().all(in_name))
                            .then(|| Step::Member(word.to_owned()))
                    };
                    (word.trim_end().parse().ok().map(Step::Element).or_else(name)?, after)
                }
            };
            (step, after.trim_start().strip_prefix(']')?)
        };
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

fn unquoted(text: &str, quote: char) -> Option<(Step, &str)> {
    let (end, _) = text.match_indices(quote).find(|(at, _)| !text[..*at].ends_with('\\'))?;
    Some((Step::Member(text[..end].replace(&format!("\\{quote}"), &quote.to_string())), &text[end + 1..]))
}

/// `None` for an array or an object.
fn scalar(value: Json) -> Option<Option<String>> {
    match value {
        Json::Null => Some(None),
        Json::Bool(value) => Some(Some(value.to_string())),
        Json::Number(text) | Json::String(text) => Some(Some(text)),
        Json::Array(_) | Json::Object(_) => None,
    }
}

fn elements(a: &Arguments, each: fn(Json) -> Option<Option<String>>) -> Answer {
    let Some(Json::Array(elements)) = at_path(a)? else { return Ok(None) };
    Ok(elements.into_iter().map(each).collect::<Option<serde_json::Value>>().map(|list| list.to_string()))
}

fn kind(value: &Json) -> &'static str {
    match value {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Number(_) => "number",
        Json::String(_) => "string",
        Json::Array(_) => "array",
        Json::Object(_) => "object",
    }
}

fn rounded(digits: &str) -> Option<i64> {
    let value = billionths(digits).ok()?;
    i64::try_from((value + value.signum() * 500_000_000) / 1_000_000_000).ok()
}

fn strictly(a: &Arguments) -> Answer {
    let (value, wanted) = (find(a, &[]).unwrap_or(Json::Null), a.text(1));
    let converted = match (&value, wanted) {
        (Json::Number(digits), "integer") => {
            let whole = digits.parse::<f64>().is_ok_and(|value| value.fract() == 0.0);
            rounded(digits).filter(|_| whole).map(|whole| whole.to_string())
        }
        (Json::Number(digits), "exact") if digits.parse::<i128>().is_ok_and(|whole| whole.abs() > 1 << 53) => None,
        (Json::Number(digits), "exact" | "round") => Some(digits.clone()),
        _ => Some(value.clone()).filter(|value| kind(value) == wanted).and_then(scalar).flatten(),
    };
    let wanted = if matches!(wanted, "exact" | "round") { "FLOAT64" } else { wanted };
    converted.map(Some).ok_or_else(|| format!("the JSON {} cannot be read as {wanted}", kind(&value)))
}

fn keys(a: &Arguments) -> Answer {
    let depth = a.number::<u64>(1).ok().filter(|depth| *depth > 0).ok_or("max_depth must be positive")?;
    let (mut open, mut paths) = (vec![(String::new(), find(a, &[]).unwrap_or(Json::Null), depth)], BTreeSet::new());
    while let Some((prefix, value, depth)) = open.pop() {
        let (Json::Object(members), 1..) = (value, depth) else { continue };
        for (name, value) in members {
            let plain = name.chars().all(|character| character.is_alphanumeric() || "_-: ".contains(character));
            let path =
                if plain { format!("{prefix}{name}") } else { format!("{prefix}\"{}\"", name.replace('"', "\\\"")) };
            open.push((format!("{path}."), value, depth - 1));
            paths.insert(path);
        }
    }
    answer(serde_json::Value::from_iter(paths))
}
