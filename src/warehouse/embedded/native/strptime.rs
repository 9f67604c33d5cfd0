//! The format elements of `PARSE_DATE` and its like.

use jiff::civil::{Date, DateTime, ISOWeekDate, Time, Weekday};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, ToSpan};

pub use super::strftime::Shown as Wanted;
use super::strftime::{DAYS, MONTHS, element, expansion};
use super::time::{Cursor, EPOCH, shifted, zone};

/// Which elements name the day. The last kind to be read counts.
#[derive(Clone, Copy, Default)]
enum Day {
    #[default]
    InMonth,
    InYear(i16),
    /// With the day that weeks start on, from 0 for Sunday.
    InWeek(i16, i8),
    Iso,
}

#[derive(Default)]
struct Fields {
    year: Option<i16>,
    century: Option<i16>,
    short_year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
    by: Day,
    weekday: Option<i8>,
    iso_year: Option<i16>,
    iso_week: Option<i8>,
    hour: i8,
    twelve_hours: bool,
    afternoon: bool,
    minute: i8,
    second: i8,
    nanos: i32,
    zone: Option<TimeZone>,
    unix: Option<i64>,
}

/// The time, and the zone if the text names one.
pub fn parse(format: &str, text: &str, wanted: Wanted) -> Option<(DateTime, Option<TimeZone>)> {
    let (mut fields, mut text) = (Fields::default(), Cursor(text.trim_start()));
    fields.read(format, &mut text, wanted)?;
    if !text.0.trim_start().is_empty() {
        return None;
    }
    if let Some(seconds) = fields.unix {
        return Some((shifted(EPOCH, SignedDuration::from_secs(seconds)).ok()?, Some(TimeZone::UTC)));
    }
    let hour = if fields.twelve_hours { fields.hour % 12 + 12 * i8::from(fields.afternoon) } else { fields.hour };
    let nanos = if fields.second == 60 { 0 } else { fields.nanos };
    let start = fields.date()?.to_datetime(Time::new(hour, fields.minute, 0, nanos).ok()?);
    Some((shifted(start, SignedDuration::from_secs(fields.second.into())).ok()?, fields.zone))
}

fn within<T: std::str::FromStr + PartialOrd>(
    text: &mut Cursor,
    most: usize,
    range: std::ops::RangeInclusive<T>,
) -> Option<T> {
    text.number(1, most).filter(|number| range.contains(number))
}

/// The place of the name, or of its first three letters, in any letter case.
fn named(text: &mut Cursor, names: &[&str]) -> Option<i8> {
    let spellings = names.iter().zip(0..).flat_map(|(name, at)| [(*name, at), (name.get(..3).unwrap_or(name), at)]);
    let fits = |(name, _): &(&str, i8)| text.0.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
    let (name, at) = spellings.into_iter().find(fits)?;
    text.0 = &text.0[name.len()..];
    Some(at)
}

fn in_century(year: i16) -> i16 {
    year + if year < 69 { 2000 } else { 1900 }
}

impl Fields {
    fn read(&mut self, mut format: &str, text: &mut Cursor, wanted: Wanted) -> Option<()> {
        while let Some(character) = format.chars().next() {
            format = &format[character.len_utf8()..];
            if character.is_ascii_whitespace() {
                text.0 = text.0.trim_start();
            } else if character != '%' {
                text.0 = text.0.strip_prefix(character)?;
            } else {
                let (modifiers, letter, rest) = element(format).filter(|(_, letter, _)| wanted.has(*letter))?;
                format = rest;
                match expansion(letter) {
                    Some(parts) => self.read(parts, text, wanted)?,
                    None if modifiers.is_empty() || modifiers.starts_with(['E', 'O']) => {
                        self.element(modifiers, letter, text, rest.starts_with('%'))?;
                    }
                    None => return None,
                }
            }
        }
        Some(())
    }

    fn element(&mut self, modifiers: &str, letter: char, text: &mut Cursor, crowded: bool) -> Option<()> {
        let year_digits = if crowded || modifiers == "E4" { 4 } else { 5 };
        if matches!(letter, 'e' | 'k' | 'l') {
            text.take(" ");
        }
        match letter {
            'Y' => {
                self.year = Some(text.number(if modifiers == "E4" { 4 } else { 1 }, year_digits)?);
                (self.century, self.short_year) = (None, None);
            }
            'y' => self.short_year = Some(within(text, 2, 0..=99)?),
            'C' => self.century = Some(within(text, 2, 0..=99)?),
            'm' => (self.month, self.by) = (Some(within(text, 2, 1..=12)?), Day::InMonth),
            'B' | 'b' | 'h' => (self.month, self.by) = (Some(named(text, &MONTHS)? + 1), Day::InMonth),
            'Q' => (self.month, self.day) = (Some(within::<i8>(text, 1, 1..=4)? * 3 - 2), Some(1)),
            'd' | 'e' => (self.day, self.by) = (Some(within(text, 2, 1..=31)?), Day::InMonth),
            'j' => self.by = Day::InYear(within(text, 3, 1..=366)?),
            'U' | 'W' => self.by = Day::InWeek(within(text, 2, 0..=53)?, i8::from(letter == 'W')),
            'G' => (self.iso_year, self.by) = (Some(text.number(1, year_digits)?), Day::Iso),
            'g' => (self.iso_year, self.by) = (Some(in_century(within(text, 2, 0..=99)?)), Day::Iso),
            'V' => self.iso_week = Some(within(text, 2, 1..=53)?),
            'J' => {
                let day = within::<i16>(text, 3, 1..=371)?;
                (self.iso_week, self.weekday) = (i8::try_from((day + 6) / 7).ok(), i8::try_from(day % 7).ok());
            }
            'A' | 'a' => self.weekday = Some(named(text, &DAYS)?),
            'u' => self.weekday = Some(within::<i8>(text, 1, 1..=7)? % 7),
            'w' => self.weekday = Some(within(text, 1, 0..=6)?),
            'H' | 'k' => (self.hour, self.twelve_hours) = (within(text, 2, 0..=23)?, false),
            'I' | 'l' => (self.hour, self.twelve_hours) = (within(text, 2, 1..=12)?, true),
            'p' | 'P' => self.afternoon = named(text, &["AM", "PM"])? == 1,
            'M' => self.minute = within(text, 2, 0..=59)?,
            'S' => {
                self.second = within(text, 2, 0..=60)?;
                match modifiers.get(1..).unwrap_or_default() {
                    "" | "0" => {}
                    digits => self.nanos = text.fraction(digits.parse().unwrap_or(usize::MAX))?,
                }
            }
            's' => {
                self.unix =
                    Some(if text.take("-").is_some() { -text.number::<i64>(1, 18)? } else { text.number(1, 18)? })
            }
            'z' if modifiers == "E" && text.take("Zz").is_some() => self.zone = Some(TimeZone::UTC),
            'z' => self.zone = Some(text.offset()?),
            'Z' => {
                let (name, rest) = text.0.split_at(text.0.find(char::is_whitespace).unwrap_or(text.0.len()));
                (self.zone, text.0) = (Some(zone(name).ok()?), rest);
            }
            'n' | 't' => text.0 = text.0.trim_start(),
            '%' => text.0 = text.0.strip_prefix('%')?,
            _ => return None,
        }
        Some(())
    }

    fn date(&self) -> Option<Date> {
        let year = match (self.century, self.short_year) {
            (Some(century), year) => Some(century * 100 + year.unwrap_or(0)),
            (None, year) => year.map(in_century).or(self.year),
        };
        let first = Date::new(year.unwrap_or(1970), 1, 1).ok()?;
        let in_year = |days: i16| first.checked_add(days.days()).ok().filter(|date| date.year() == first.year());
        match self.by {
            Day::InMonth => Date::new(first.year(), self.month.unwrap_or(1), self.day.unwrap_or(1)).ok(),
            Day::InYear(day) => in_year(day - 1),
            Day::InWeek(week, start) => {
                let to_first_week = (7 + start - first.weekday().to_sunday_zero_offset()) % 7;
                let days = (week - 1) * 7 + i16::from(to_first_week + (7 + self.weekday.unwrap_or(start) - start) % 7);
                if week == 0 { first.checked_add(days.days()).ok() } else { in_year(days) }
            }
            Day::Iso => {
                let weekday =
                    Weekday::from_sunday_zero_offset(self.weekday.filter(|_| self.iso_week.is_some()).unwrap_or(1));
                Some(ISOWeekDate::new(self.iso_year?, self.iso_week.unwrap_or(1), weekday.ok()?).ok()?.date())
            }
        }
    }
}
