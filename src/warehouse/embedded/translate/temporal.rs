//! The date and time functions that take a date part or an `INTERVAL`.

use sqlparser::ast::{DateTimeField, Expr, Interval};

use super::builtin::apply;
use super::call::Call;
use super::coerce::{mismatch, supertype};
use super::typed::share;
use super::{Known, Scope, Typed};
use crate::warehouse::Result;
use crate::warehouse::embedded::error::{invalid, unsupported};
use crate::warehouse::embedded::types::Type;

#[rustfmt::skip]
pub const FUNCTIONS: &[&str] = &[
    "DATE_ADD", "DATE_SUB", "DATE_DIFF", "DATE_TRUNC", "DATETIME_ADD", "DATETIME_SUB", "DATETIME_DIFF",
    "DATETIME_TRUNC", "TIME_ADD", "TIME_SUB", "TIME_DIFF", "TIME_TRUNC", "TIMESTAMP_ADD", "TIMESTAMP_SUB",
    "TIMESTAMP_DIFF", "TIMESTAMP_TRUNC", "LAST_DAY", "GENERATE_DATE_ARRAY", "GENERATE_TIMESTAMP_ARRAY", "EXTRACT",
];

const WEEKDAYS: [&str; 7] = ["SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY"];
const DAY: i64 = 86_400_000_000;

/// The length of a date part.
#[derive(Clone, Copy)]
enum Length {
    Micros(i64),
    Days(i64),
    Months(i64),
}

fn length(part: &str) -> Option<Length> {
    Some(match part {
        "MICROSECOND" => Length::Micros(1),
        "MILLISECOND" => Length::Micros(1000),
        "SECOND" => Length::Micros(1_000_000),
        "MINUTE" => Length::Micros(60_000_000),
        "HOUR" => Length::Micros(3_600_000_000),
        "DAY" => Length::Days(1),
        "WEEK" => Length::Days(7),
        "MONTH" => Length::Months(1),
        "QUARTER" => Length::Months(3),
        "YEAR" => Length::Months(12),
        _ => return None,
    })
}

/// The day that a kind of week starts on, from 0 for Sunday.
fn week_start(part: &str) -> Option<usize> {
    match part {
        "WEEK" => Some(0),
        "ISOWEEK" => Some(1),
        _ => WEEKDAYS
            .iter()
            .position(|day| Some(*day) == part.strip_prefix("WEEK(").and_then(|rest| rest.strip_suffix(')'))),
    }
}

/// The value of `CURRENT_DATE` and its like, which need no parentheses.
pub fn current(name: &str) -> Option<Typed> {
    let name = name.to_uppercase();
    name.starts_with("CURRENT_").then(|| apply(&name, &[]).ok()).flatten()
}

fn span(count: &Typed, part: &str) -> Result<Typed> {
    let sql = match length(part).ok_or_else(|| invalid(format!("an INTERVAL cannot be in {part}")))? {
        Length::Micros(each) => format!("to_microseconds({} * {each})", count.sql),
        Length::Days(each) => format!("to_days(CAST({} * {each} AS INTEGER))", count.sql),
        Length::Months(each) => format!("to_months(CAST({} * {each} AS INTEGER))", count.sql),
    };
    Ok(Typed::new(sql, Type::Interval))
}

fn check_part(name: &str, ty: &Type, part: &str) -> Result<()> {
    let of_day = matches!(length(part), Some(Length::Micros(_)));
    let known = length(part).is_some() || week_start(part).is_some() || part == "ISOYEAR";
    let fits = match ty {
        Type::Date => known && !of_day,
        Type::Time => of_day,
        Type::Timestamp if !name.ends_with("_TRUNC") => of_day || part == "DAY",
        _ => known,
    };
    if fits { Ok(()) } else { Err(invalid(format!("{name} does not support the {part} date part for type {ty}"))) }
}

/// The value as a `DATETIME`.
fn civil(value: &Typed, zone: Option<&Typed>) -> Result<Typed> {
    match (&value.ty, zone) {
        (Type::Timestamp, _) => apply("DATETIME", &std::iter::once(value).chain(zone).cloned().collect::<Vec<_>>()),
        (_, Some(_)) => Err(invalid(format!("a value of type {} takes no time zone", value.ty))),
        (Type::Time, _) => Ok(Typed::new(format!("(DATE '1970-01-01' + {})", value.sql), Type::Datetime)),
        _ => value.cast(&Type::Datetime),
    }
}

/// A `DATETIME` in UTC as `ty`, if it is in range.
fn back(sql: String, ty: &Type) -> Result<Typed> {
    let value = Typed::new(sql, Type::Datetime);
    if *ty == Type::Time { value.cast(ty) } else { apply("checked", &[value])?.cast(ty) }
}

fn truncated(civil: &str, part: &str) -> String {
    match week_start(part).map(|start| (8 - start) % 7) {
        Some(ahead) => format!("(date_trunc('week', {civil} + to_days({ahead})) - to_days({ahead}))"),
        None => format!("CAST(date_trunc('{part}', {civil}) AS TIMESTAMP)"),
    }
}

impl Scope<'_> {
    /// An `INTERVAL` becomes its count and its part, and each part its name as text.
    pub(super) fn temporal_arguments(&self, call: &Call) -> Result<Vec<Typed>> {
        let place = match call.name.rsplit('_').next() {
            Some("DIFF") => Some(2),
            Some("TRUNC" | "DAY") => Some(1),
            _ => None,
        };
        let mut values = Vec::new();
        for (at, argument) in call.arguments.iter().enumerate() {
            match argument {
                Expr::Interval(interval) if at > 0 => {
                    let (count, part) = self.count_and_part(interval)?;
                    values.extend([count, Typed::text(&part)]);
                }
                Expr::Identifier(_) | Expr::Function(_) if Some(at) == place => {
                    values.push(Typed::text(&argument.to_string().to_uppercase()));
                }
                _ if Some(at) == place => return Err(invalid(format!("{} takes a date part, such as DAY", call.name))),
                _ => values.push(self.expression(argument)?),
            }
        }
        Ok(values)
    }

    fn count_and_part(&self, interval: &Interval) -> Result<(Typed, String)> {
        if interval.last_field.is_some() {
            return Err(unsupported("an INTERVAL with a range of parts"));
        }
        let part = interval.leading_field.as_ref().map(|part| part.to_string().to_uppercase()).unwrap_or_default();
        let count = self.expression(&interval.value)?;
        match &count.known {
            Known::Text(text) if text.contains('.') => Err(unsupported("an INTERVAL with a fraction")),
            Known::Text(text) => Ok((Typed::literal(text, &Type::Int)?, part)),
            _ => Ok((count.expect(&Type::Int, "INTERVAL")?, part)),
        }
    }

    pub(super) fn interval(&self, interval: &Interval) -> Result<Typed> {
        self.count_and_part(interval).and_then(|(count, part)| span(&count, &part))
    }

    pub(super) fn extract(&self, field: &DateTimeField, from: &Expr) -> Result<Typed> {
        let (value, zone) = match from {
            Expr::AtTimeZone { timestamp, time_zone } => (
                self.expression(timestamp)?.expect(&Type::Timestamp, "AT TIME ZONE")?,
                Some(self.expression(time_zone)?),
            ),
            _ => (self.expression(from)?, None),
        };
        let part = field.to_string().to_uppercase();
        let value = if value.ty == Type::Null { value.cast(&Type::Timestamp)? } else { value };
        let of_day = matches!(length(&part), Some(Length::Micros(_)));
        let fits = match value.ty {
            Type::Date => !of_day && !matches!(part.as_str(), "DATE" | "TIME" | "DATETIME"),
            Type::Time => of_day,
            Type::Datetime | Type::Timestamp => true,
            Type::Interval => of_day || matches!(part.as_str(), "YEAR" | "MONTH" | "DAY"),
            _ => false,
        };
        if !fits {
            return Err(invalid(format!("cannot extract {part} from a value of type {}", value.ty)));
        }
        let civil = if value.ty == Type::Interval { value } else { civil(&value, zone.as_ref())? };
        let number = |sql: String| Ok(Typed::new(format!("CAST({sql} AS BIGINT)"), Type::Int));
        let time = &civil.sql;
        match (part.as_str(), Type::named(&part), week_start(&part)) {
            (_, Some(ty @ (Type::Date | Type::Time | Type::Datetime)), _) => civil.cast(&ty),
            ("ISOWEEK", ..) => number(format!("week({time})")),
            (_, _, Some(start)) => share([&civil], |[civil]| {
                number(format!("(dayofyear({0}) + 6 - (dayofweek({0}) + 7 - {start}) % 7) // 7", civil.sql))
            }),
            ("DAYOFWEEK", ..) => number(format!("dayofweek({time}) + 1")),
            ("MILLISECOND", ..) => number(format!("millisecond({time}) % 1000")),
            ("MICROSECOND", ..) => number(format!("microsecond({time}) % 1000000")),
            ("SECOND" | "MINUTE" | "HOUR" | "DAY" | "DAYOFYEAR" | "MONTH" | "QUARTER" | "YEAR" | "ISOYEAR", ..) => {
                number(format!("date_part('{part}', {time})"))
            }
            _ => Err(invalid(format!("{part} is not a date part"))),
        }
    }
}

/// The values as the type that the function works on. Each takes its own type and, but for `TIME`, the wider ones.
fn operands(name: &str, values: &[Typed]) -> Result<Vec<Typed>> {
    let own = name.split('_').find_map(Type::named).unwrap_or(Type::Date);
    let ty = match (supertype(&values.iter().collect::<Vec<_>>()), &own) {
        (Some(Type::Date), Type::Timestamp) => Type::Datetime,
        (Some(ty @ (Type::Datetime | Type::Timestamp)), Type::Date | Type::Datetime | Type::Timestamp) => ty,
        _ => own,
    };
    values.iter().map(|value| value.coerce(&ty).map_err(|_| mismatch(&format!("function {name}"), values))).collect()
}

pub fn function(name: &str, values: &[Typed]) -> Result<Typed> {
    let verb = name.rsplit('_').next().unwrap_or_default();
    let count = if matches!(verb, "DIFF" | "ARRAY") { 2 } else { 1 };
    let wrong = || mismatch(&format!("function {name}"), values);
    let (given, rest) = values.split_at_checked(count).ok_or_else(wrong)?;
    let given = operands(name, given)?;
    let part = |value: &Typed, of: &Typed| match &value.known {
        Known::Text(part) => check_part(name, &of.ty, part).map(|()| part.clone()),
        _ => Err(wrong()),
    };
    match (verb, given.as_slice(), rest) {
        ("ADD" | "SUB", [value], [count, unit]) => {
            let sign = if verb == "ADD" { '+' } else { '-' };
            back(format!("({} {sign} {})", civil(value, None)?.sql, span(count, &part(unit, value)?)?.sql), &value.ty)
        }
        ("DIFF", [end, start], [unit]) => difference(end, start, &part(unit, end)?),
        ("TRUNC", [value], [unit]) => truncate(value, &part(unit, value)?),
        ("TRUNC", [value], [unit, zone]) => truncate_in(value, &part(unit, value)?, zone),
        ("DAY", [value], []) => last_day(value, "MONTH"),
        ("DAY", [value], [unit]) => last_day(value, &part(unit, value)?),
        ("ARRAY", [first, last], []) if first.ty == Type::Date => series(first, last, &Typed::int(1), "DAY"),
        ("ARRAY", [first, last], [count, unit]) if name.contains(&format!("_{}_", first.ty)) => {
            series(first, last, count, &part(unit, first)?)
        }
        _ => Err(wrong()),
    }
}

fn difference(end: &Typed, start: &Typed, part: &str) -> Result<Typed> {
    let each = match length(part) {
        Some(Length::Micros(each)) => each,
        _ if week_start(part).is_some() => 7 * DAY,
        _ => DAY,
    };
    // Between timestamps whole parts are counted; between all else, the boundaries of parts.
    let sql = if end.ty == Type::Timestamp {
        format!("(epoch_us({}) - epoch_us({})) // {each}", end.sql, start.sql)
    } else {
        let (end, start) = (civil(end, None)?.sql, civil(start, None)?.sql);
        match part {
            "MONTH" | "QUARTER" | "YEAR" | "ISOYEAR" => format!("date_diff('{part}', {start}, {end})"),
            _ => format!("(epoch_us({}) - epoch_us({})) // {each}", truncated(&end, part), truncated(&start, part)),
        }
    };
    Ok(Typed::new(format!("CAST({sql} AS BIGINT)"), Type::Int))
}

fn truncate(value: &Typed, part: &str) -> Result<Typed> {
    let start = truncated(&civil(value, None)?.sql, part);
    match length(part).filter(|_| part != "WEEK") {
        Some(_) => Typed::new(start, Type::Datetime).cast(&value.ty),
        None => back(start, &value.ty),
    }
}

fn truncate_in(value: &Typed, part: &str, zone: &Typed) -> Result<Typed> {
    share([value, zone], |[value, zone]| {
        let local = civil(value, Some(zone))?.sql;
        let start = truncated(&local, part);
        match length(part) {
            // An hour that comes twice, when clocks go back, starts at two instants.
            Some(Length::Micros(_)) => {
                let micros = format!("epoch_us({}) - epoch_us({local}) + epoch_us({start})", value.sql);
                Ok(Typed::new(format!("make_timestamptz({micros})"), Type::Timestamp))
            }
            _ => apply("TIMESTAMP", &[Typed::new(start, Type::Datetime), zone.clone()]),
        }
    })
}

fn last_day(value: &Typed, part: &str) -> Result<Typed> {
    let start = truncated(&civil(value, None)?.sql, part);
    let next = match length(part) {
        _ if value.ty == Type::Timestamp => return Err(mismatch("function LAST_DAY", std::slice::from_ref(value))),
        Some(Length::Months(months)) => format!("{start} + to_months({months})"),
        _ if week_start(part).is_some() => format!("{start} + to_days(7)"),
        None => truncated(&format!("({start} + to_days(380))"), part),
        _ => return Err(invalid(format!("LAST_DAY does not support the {part} date part"))),
    };
    back(format!("({next} - to_days(1))"), &Type::Date)
}

fn series(first: &Typed, last: &Typed, count: &Typed, part: &str) -> Result<Typed> {
    let all = apply("series", &[civil(first, None)?, civil(last, None)?, span(count, part)?])?;
    all.cast(&first.ty.clone().array())
}
