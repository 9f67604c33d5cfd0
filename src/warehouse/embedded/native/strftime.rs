//! The format elements of `FORMAT_DATE` and its like.

use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::time::micros;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const DAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// The elements that are about the time of day, and those about the date.
pub const OF_TIME: &str = "cHIklMPpRrSsTX";
pub const OF_DATE: &str = "AaBbhCcDdeFGgJjmQsUuVWwxYy";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    Date,
    Time,
    Datetime,
    Timestamp,
}

impl Shown {
    pub fn has(self, letter: char) -> bool {
        match self {
            Self::Timestamp => true,
            _ if matches!(letter, 'Z' | 'z') => false,
            Self::Date => !OF_TIME.contains(letter),
            Self::Time => !OF_DATE.contains(letter),
            Self::Datetime => true,
        }
    }
}

/// What an element that is made of others stands for.
pub fn expansion(letter: char) -> Option<&'static str> {
    Some(match letter {
        'c' => "%a %b %e %H:%M:%S %Y",
        'D' | 'x' => "%m/%d/%y",
        'F' => "%Y-%m-%d",
        'R' => "%H:%M",
        'r' => "%I:%M:%S %p",
        'T' | 'X' => "%H:%M:%S",
        _ => return None,
    })
}

/// Splits the text after a `%` into the element's modifiers, its letter and the rest.
pub fn element(text: &str) -> Option<(&str, char, &str)> {
    let letter = text.trim_start_matches(|character: char| "EO*-_^".contains(character) || character.is_ascii_digit());
    let mut rest = letter.chars();
    Some((&text[..text.len() - letter.len()], rest.next()?, rest.as_str()))
}

/// An element that the type lacks, or that is none, stays as it is written.
pub fn format(mut format: &str, time: DateTime, offset: Offset, shown: Shown) -> String {
    let mut text = String::new();
    while let Some((before, after)) = format.split_once('%') {
        let Some((modifiers, letter, rest)) = element(after) else { break };
        text += before;
        match write(modifiers, letter, time, offset).filter(|_| shown.has(letter)) {
            Some(value) if modifiers == "^" => text += &value.to_uppercase(),
            Some(value) => text += &value,
            None => text += &format!("%{modifiers}{letter}"),
        }
        format = rest;
    }
    text + format
}

fn write(modifiers: &str, letter: char, time: DateTime, offset: Offset) -> Option<String> {
    let (weekday, week) = (i64::from(time.weekday().to_sunday_zero_offset()), time.iso_week_date());
    let (day_of_year, hour) = (i64::from(time.day_of_year()), (time.hour() + 11) % 12 + 1);
    let name = |names: &[&str], at: i64, short: bool| {
        let name = names.get(usize::try_from(at).ok()?)?;
        Some(name[..if short { 3 } else { name.len() }].to_owned())
    };
    let (sign, minutes) = (if offset.is_negative() { '-' } else { '+' }, offset.seconds().abs() / 60);
    let (value, width, pad): (i64, usize, char) = match letter {
        'A' | 'a' => return name(&DAYS, weekday, letter == 'a'),
        'B' | 'b' | 'h' => return name(&MONTHS, i64::from(time.month()) - 1, letter != 'B'),
        'n' => return Some("\n".to_owned()),
        't' => return Some("\t".to_owned()),
        '%' => return Some("%".to_owned()),
        'P' => return Some(if time.hour() < 12 { "am" } else { "pm" }.to_owned()),
        'p' => return Some(if time.hour() < 12 { "AM" } else { "PM" }.to_owned()),
        'z' => {
            return Some(format!(
                "{sign}{:02}{}{:02}",
                minutes / 60,
                if modifiers == "E" { ":" } else { "" },
                minutes % 60
            ));
        }
        'Z' if minutes == 0 => return Some("UTC".to_owned()),
        'Z' if minutes % 60 == 0 => return Some(format!("UTC{sign}{}", minutes / 60)),
        'Z' => return Some(format!("UTC{sign}{:02}{:02}", minutes / 60, minutes % 60)),
        'S' if modifiers.len() > 1 && modifiers.starts_with('E') => {
            let all = format!("{:09}", time.subsec_nanosecond());
            let digits = match modifiers[1..].parse::<usize>() {
                Ok(count) => format!("{all:0<0$.0$}", count.min(18)),
                Err(_) => all.trim_end_matches('0').to_owned(),
            };
            return Some(format!("{:02}{}{digits}", time.second(), if digits.is_empty() { "" } else { "." }));
        }
        's' => (i64::try_from(micros(time).div_euclid(1_000_000)).ok()? - i64::from(offset.seconds()), 1, '0'),
        'C' => ((time.year() / 100).into(), 2, '0'),
        'd' => (time.day().into(), 2, '0'),
        'e' => (time.day().into(), 2, ' '),
        'G' => (week.year().into(), 1, '0'),
        'g' => ((week.year() % 100).into(), 2, '0'),
        'H' => (time.hour().into(), 2, '0'),
        'I' => (hour.into(), 2, '0'),
        'J' => (i64::from(week.week()) * 7 - 6 + (weekday + 6) % 7, 3, '0'),
        'j' => (day_of_year, 3, '0'),
        'k' => (time.hour().into(), 2, ' '),
        'l' => (hour.into(), 2, ' '),
        'M' => (time.minute().into(), 2, '0'),
        'm' => (time.month().into(), 2, '0'),
        'Q' => (((time.month() + 2) / 3).into(), 1, '0'),
        'S' => (time.second().into(), 2, '0'),
        'U' => ((day_of_year + 6 - weekday) / 7, 2, '0'),
        'u' => ((weekday + 6) % 7 + 1, 1, '0'),
        'V' => (week.week().into(), 2, '0'),
        'W' => ((day_of_year + 6 - (weekday + 6) % 7) / 7, 2, '0'),
        'w' => (weekday, 1, '0'),
        'Y' => (time.year().into(), if modifiers == "E4" { 4 } else { 1 }, '0'),
        'y' => ((time.year() % 100).into(), 2, '0'),
        _ => return Some(format(expansion(letter)?, time, offset, Shown::Timestamp)),
    };
    let width = modifiers.parse::<u8>().map_or(width, |given| width.max(given.into()));
    Some(match (modifiers, pad) {
        ("-", _) => value.to_string(),
        ("_", _) | ("", ' ') => format!("{value:width$}"),
        _ => format!("{value:0width$}"),
    })
}
