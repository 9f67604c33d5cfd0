//! `FORMAT`.

use jiff::tz::TimeZone;
use serde_json::Value;

use super::json::Reader;
use super::numbers::{billionths, general, scientific, write_float, write_numeric};
use super::time::{Cursor, Interval, parse_stored, write_datetime, write_time, write_timestamp};
use super::{Answer, answer};
use crate::warehouse::embedded::types::Type;
use crate::warehouse::embedded::wire;

const MAX_WIDTH: usize = 65_535;

#[derive(Default)]
struct Specifier {
    flags: String,
    width: usize,
    precision: Option<usize>,
    letter: char,
}

pub fn format(format: &str, values: &[(Type, Value)]) -> Answer {
    let (mut rest, mut values, mut text, mut null) = (Cursor(format), values.iter(), String::new(), false);
    let mut next = || values.next().ok_or("FORMAT has too few arguments for its format");
    while let Some((before, after)) = rest.0.split_once('%') {
        text += before;
        rest.0 = after;
        if rest.take("%").is_some() {
            text.push('%');
            continue;
        }
        let mut specifier =
            Specifier { flags: std::iter::from_fn(|| rest.take("-+ #0'")).collect(), ..Specifier::default() };
        let mut size = |rest: &mut Cursor| match rest.take("*").map(|_| next()).transpose()? {
            Some((Type::Int, Value::String(digits))) => digits.parse::<i64>().map_err(|_| "a size is not a number"),
            Some((_, Value::Null)) => {
                null = true;
                Ok(0)
            }
            Some(_) => Err("the argument for * must be an integer"),
            None => Ok(rest.number(1, 18).unwrap_or(0)),
        };
        let width = size(&mut rest)?;
        specifier.flags.extend((width < 0).then_some('-'));
        specifier.width = usize::try_from(width.unsigned_abs()).unwrap_or(usize::MAX);
        specifier.precision =
            rest.take(".").map(|_| size(&mut rest)).transpose()?.and_then(|size| size.try_into().ok());
        specifier.letter = rest.take("diuoxXfFeEgGstTpP").ok_or("the format has an invalid specifier")?;
        if specifier.width.max(specifier.precision.unwrap_or(0)) >= MAX_WIDTH {
            return Err("a width or precision in the format is too large".to_owned());
        }
        match next()? {
            (_, Value::Null) if !matches!(specifier.letter, 't' | 'T') => null = true,
            (ty, value) => {
                let wrong = || format!("FORMAT's %{} does not take this value of type {ty}", specifier.letter);
                text += &specifier.write(ty, value).ok_or_else(wrong)?;
            }
        }
    }
    if next().is_ok() {
        return Err("FORMAT has too many arguments for its format".to_owned());
    }
    if null { Ok(None) } else { answer(text + rest.0) }
}

impl Specifier {
    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn write(&self, ty: &Type, value: &Value) -> Option<String> {
        let text = value.as_str().unwrap_or_default();
        let whole = match (self.letter, ty) {
            ('t' | 'T', _) => shown(value, ty, self.letter == 'T')?,
            ('s', Type::String) => text.to_owned(),
            ('p' | 'P', Type::Json) => Reader(text).value(0)?.text(self.letter == 'P'),
            ('d' | 'i' | 'o' | 'x' | 'X', Type::Int) => return self.integer(text.parse().ok()?),
            ('f' | 'F' | 'e' | 'E' | 'g' | 'G', Type::Float | Type::Numeric) => return self.fraction(text, ty),
            _ => return None,
        };
        Some(self.padded("", &whole.chars().take(self.precision.unwrap_or(usize::MAX)).collect::<String>(), false))
    }

    fn integer(&self, value: i64) -> Option<String> {
        let (size, least) = (value.unsigned_abs(), self.precision.unwrap_or(1));
        let (digits, prefix, group) = match self.letter {
            'o' => (format!("{size:o}"), "0", (4, ',')),
            'x' | 'X' => (format!("{size:x}"), "0x", (4, ':')),
            _ => (size.to_string(), "", (3, ',')),
        };
        let digits = self.grouped(&format!("{:0>least$}", digits.trim_start_matches('0')), group);
        let prefix = format!("{}{}", self.sign(value < 0), if self.has('#') && size != 0 { prefix } else { "" });
        Some(self.cased(self.padded(&prefix, &digits, self.precision.is_none())))
    }

    fn fraction(&self, text: &str, ty: &Type) -> Option<String> {
        let (value, places) = (text.parse::<f64>().ok()?, self.precision.unwrap_or(6));
        let digits = match self.letter.to_ascii_lowercase() {
            _ if !value.is_finite() => write_float(value.abs()),
            'f' if *ty == Type::Numeric => {
                let kept = u32::try_from(places.min(9)).ok()?;
                let (unit, one) = (10_i128.pow(9 - kept), 10_i128.pow(kept));
                let size = (billionths(text).ok()?.abs() + unit / 2) / unit;
                let fraction = format!("{:01$}", size % one, kept as usize);
                if places == 0 { size.to_string() } else { format!("{}.{fraction:0<places$}", size / one) }
            }
            'f' => format!("{:.places$}", value.abs()),
            'e' => scientific(value.abs(), places).0,
            _ => general(value.abs(), places, self.has('#')),
        };
        let (whole, rest) = digits.split_at(digits.find(|next: char| !next.is_ascii_digit()).unwrap_or(digits.len()));
        let point = if self.has('#') && value.is_finite() && !rest.starts_with('.') { "." } else { "" };
        let digits = format!("{}{point}{rest}", self.grouped(whole, (3, ',')));
        Some(self.cased(self.padded(
            self.sign(value.is_sign_negative() && !value.is_nan()),
            &digits,
            value.is_finite(),
        )))
    }

    fn sign(&self, negative: bool) -> &'static str {
        [(negative, "-"), (self.has('+'), "+"), (self.has(' '), " ")]
            .into_iter()
            .find(|(wanted, _)| *wanted)
            .map_or("", |(_, sign)| sign)
    }

    fn cased(&self, text: String) -> String {
        if self.letter.is_ascii_uppercase() { text.to_uppercase() } else { text }
    }

    fn grouped(&self, digits: &str, (size, separator): (usize, char)) -> String {
        let before =
            |at: usize| (self.has('\'') && at > 0 && (digits.len() - at).is_multiple_of(size)).then_some(separator);
        digits.char_indices().flat_map(|(at, digit)| before(at).into_iter().chain([digit])).collect()
    }

    fn padded(&self, prefix: &str, text: &str, takes_zeros: bool) -> String {
        let missing = self.width.saturating_sub(prefix.len() + text.chars().count());
        match (self.has('-'), self.has('0') && takes_zeros) {
            (true, _) => format!("{prefix}{text}{}", " ".repeat(missing)),
            (false, true) => format!("{prefix}{}{text}", "0".repeat(missing)),
            (false, false) => format!("{}{prefix}{text}", " ".repeat(missing)),
        }
    }
}

/// `%t`, or as a `literal` `%T`.
fn shown(value: &Value, ty: &Type, literal: bool) -> Option<String> {
    let list = |parts: Option<Vec<String>>| parts.map(|parts| parts.join(", "));
    let text = match (value, ty) {
        (Value::String(text), _) => text.as_str(),
        (Value::Array(all), Type::Array(element)) => {
            return Some(format!("[{}]", list(all.iter().map(|one| shown(one, element, literal)).collect())?));
        }
        (Value::Object(members), Type::Struct(fields)) => {
            let parts = fields.iter().zip(members.values()).map(|(field, value)| shown(value, &field.ty, literal));
            return Some(format!(
                "{}({})",
                if literal && fields.len() < 2 { "STRUCT" } else { "" },
                list(parts.collect())?
            ));
        }
        _ => return Some("NULL".to_owned()),
    };
    let pointed = |digits: String| if digits.contains(['.', 'e', 'n']) { digits } else { digits + ".0" };
    let plain = match ty {
        Type::Float => pointed(write_float(text.parse().ok()?)),
        Type::Numeric if literal => write_numeric(billionths(text).ok()?),
        Type::Numeric => pointed(write_numeric(billionths(text).ok()?)),
        Type::Bytes => return Some(bytes(&wire::bytes(text), literal)),
        Type::Datetime => write_datetime(parse_stored(text)?, ' '),
        Type::Timestamp => write_timestamp(parse_stored(text)?, &TimeZone::UTC).ok()?,
        Type::Time => write_time(text.parse().ok()?),
        Type::Interval => Interval::stored(text).to_string(),
        _ => text.to_owned(),
    };
    Some(match ty {
        Type::Float if literal && plain.contains('n') => format!("CAST(\"{plain}\" AS FLOAT64)"),
        Type::Bool | Type::Int | Type::Float => plain,
        _ if !literal => plain,
        Type::String => quoted(plain.chars(), false),
        Type::Interval => format!("INTERVAL \"{plain}\" YEAR TO SECOND"),
        _ => format!("{ty} {}", quoted(plain.chars(), false)),
    })
}

fn bytes(bytes: &[u8], literal: bool) -> String {
    let characters = bytes.iter().map(|byte| char::from(*byte));
    if literal {
        format!("b{}", quoted(characters, true))
    } else {
        characters.map(|character| escaped(character, '\0', true)).collect()
    }
}

fn quoted(text: impl Iterator<Item = char> + Clone, bytes: bool) -> String {
    let has = |wanted| text.clone().any(|character| character == wanted);
    let quote = if has('"') && !has('\'') { '\'' } else { '"' };
    format!("{quote}{}{quote}", text.map(|character| escaped(character, quote, bytes)).collect::<String>())
}

fn escaped(character: char, quote: char, bytes: bool) -> String {
    match character {
        '\n' | '\r' | '\t' if !bytes => character.escape_default().to_string(),
        _ if character.is_ascii_control() || (bytes && !character.is_ascii()) => {
            format!("\\x{:02x}", u32::from(character))
        }
        _ if character == quote || character == '\\' => format!("\\{character}"),
        _ => character.to_string(),
    }
}
