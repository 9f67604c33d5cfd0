//! Time zones, and dates and times in BigQuery's canonical spellings.
//!
//! An instant is its civil time in UTC, because BigQuery's last day lies past `jiff::Timestamp`'s.

use std::cell::RefCell;
use std::fmt;

use jiff::civil::{Date, DateTime, Time, date};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::strftime::{self, Shown};
use super::strptime::{self, Wanted};
use super::{Answer, Arguments, Native, answer};

pub const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

pub const ALL: &[(&str, Native)] = &[
    ("read_date", |a| read(a, "DATE", |text| text.date().filter(|_| text.0.is_empty()))),
    ("read_time", |a| read(a, "TIME", |text| text.time().filter(|_| text.0.is_empty()).map(|(time, _)| time))),
    ("read_datetime", |a| read(a, "DATETIME", |text| text.datetime().filter(|_| text.0.is_empty()))),
    ("read_timestamp", read_timestamp),
    ("to_civil", |a| answer(micros(to_civil(civil(a.number(0)?)?, &zone(a.text(1))?)?.0))),
    ("from_civil", |a| answer(micros(from_civil(civil(a.number(0)?)?, &zone(a.text(1))?)?))),
    ("write_time", |a| answer(write_time(civil(a.number(0)?)?.time()))),
    ("write_datetime", |a| answer(write_datetime(civil(a.number(0)?)?, ' '))),
    ("write_timestamp", |a| answer(write_timestamp(civil(a.number(0)?)?, &zone(a.text(1))?)?)),
    ("write_interval", |a| answer(Interval::stored(a.text(0)))),
    ("format_date", |a| format(a, Shown::Date)),
    ("format_time", |a| format(a, Shown::Time)),
    ("format_datetime", |a| format(a, Shown::Datetime)),
    ("format_timestamp", |a| format(a, Shown::Timestamp)),
    ("parse_date", |a| parse(a, Wanted::Date)),
    ("parse_time", |a| parse(a, Wanted::Time)),
    ("parse_datetime", |a| parse(a, Wanted::Datetime)),
    ("parse_timestamp", |a| parse(a, Wanted::Timestamp)),
];

fn format(a: &Arguments, shown: Shown) -> Answer {
    let (local, offset) = to_civil(civil(a.number(1)?)?, &zone(a.optional(2).unwrap_or("UTC"))?)?;
    answer(strftime::format(a.text(0), local, offset, shown))
}

fn parse(a: &Arguments, wanted: Wanted) -> Answer {
    let default = zone(a.optional(2).unwrap_or("UTC"))?;
    let failed = || format!("cannot parse \"{}\" with the format \"{}\"", a.text(1), a.text(0));
    let (local, given) = strptime::parse(a.text(0), a.text(1), wanted).ok_or_else(failed)?;
    answer(micros(from_civil(local, given.as_ref().unwrap_or(&default))?))
}

pub fn shifted(time: DateTime, by: SignedDuration) -> Result<DateTime, String> {
    time.checked_add(by).ok().filter(|time| time.year() >= 1).ok_or_else(|| "the date is out of range".to_owned())
}

fn civil(micros: i64) -> Result<DateTime, String> {
    shifted(EPOCH, SignedDuration::from_micros(micros))
}

pub fn micros(time: DateTime) -> i128 {
    time.duration_since(EPOCH).as_micros()
}

/// A name such as `Europe/Berlin`, or an offset such as `+05:30` or `UTC-8`.
pub fn zone(name: &str) -> Result<TimeZone, String> {
    thread_local!(static LAST: RefCell<(String, TimeZone)> = RefCell::new(("UTC".to_owned(), TimeZone::UTC)));
    LAST.with_borrow_mut(|(last, zone)| {
        if last != name {
            let mut text = Cursor(name.strip_prefix("UTC").unwrap_or(name));
            let fixed = text.offset().filter(|_| text.0.is_empty()).or((name == "UTC").then_some(TimeZone::UTC));
            let named = || TimeZone::get(name).ok().filter(|zone| zone.iana_name() == Some(name));
            *zone = fixed.or_else(named).ok_or_else(|| format!("invalid time zone: {name}"))?;
            name.clone_into(last);
        }
        Ok(zone.clone())
    })
}

fn to_civil(instant: DateTime, zone: &TimeZone) -> Result<(DateTime, Offset), String> {
    let offset = zone.to_offset(Offset::UTC.to_timestamp(instant).unwrap_or(Timestamp::MAX));
    Ok((shifted(instant, offset.duration_since(Offset::UTC))?, offset))
}

/// A time that clocks skip or repeat takes the offset from before the change.
fn from_civil(local: DateTime, zone: &TimeZone) -> Result<DateTime, String> {
    let (AmbiguousOffset::Unambiguous { offset }
    | AmbiguousOffset::Gap { before: offset, .. }
    | AmbiguousOffset::Fold { before: offset, .. }) = zone.to_ambiguous_timestamp(local).offset();
    shifted(local, Offset::UTC.duration_since(offset))
}

/// The text that is still to be read.
pub struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    pub fn take(&mut self, characters: &str) -> Option<char> {
        let first = self.0.chars().next().filter(|first| characters.contains(*first))?;
        self.0 = &self.0[first.len_utf8()..];
        Some(first)
    }

    pub fn digits(&mut self, least: usize, most: usize) -> Option<&'a str> {
        let count = self.0.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.0.split_at(count);
        (count >= least).then(|| self.0 = rest).map(|()| digits)
    }

    pub fn number<T: std::str::FromStr>(&mut self, least: usize, most: usize) -> Option<T> {
        self.digits(least, most)?.parse().ok()
    }

    fn field(&mut self, separator: &str) -> Option<i8> {
        self.take(separator).and_then(|_| self.number(1, 2))
    }

    /// The nanoseconds of a fraction of a second, cut to microseconds.
    pub fn fraction(&mut self, most: usize) -> Option<i32> {
        let Some(_) = self.take(".") else { return Some(0) };
        format!("{:0<6.6}000", self.digits(1, most)?).parse().ok()
    }

    fn date(&mut self) -> Option<Date> {
        Date::new(self.number(4, 5).filter(|year| *year > 0)?, self.field("-")?, self.field("-")?).ok()
    }

    /// Also whether a leap second carried it into the next day.
    fn time(&mut self) -> Option<(Time, bool)> {
        let (hour, minute, second) = (self.number(1, 2)?, self.field(":")?, self.field(":")?);
        let nanos = self.fraction(6)?;
        if second != 60 {
            return Some((Time::new(hour, minute, second, nanos).ok()?, false));
        }
        let next = Time::new(hour, minute, 0, 0).ok()?.wrapping_add(SignedDuration::from_mins(1));
        Some((next, next == Time::midnight()))
    }

    fn datetime(&mut self) -> Option<DateTime> {
        let day = self.date()?;
        let has_time = self.0.get(1..).is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
        let (time, carried) =
            if has_time && self.take(" Tt").is_some() { self.time()? } else { (Time::midnight(), false) };
        Some(if carried { day.tomorrow().ok()? } else { day }.to_datetime(time))
    }

    /// `+H`, `+HH:MM` or `+HHMM`.
    pub fn offset(&mut self) -> Option<TimeZone> {
        let sign = if self.take("+-")? == '-' { -60 } else { 60 };
        let hours: i32 = self.number(1, 2)?;
        let minutes: i32 = if self.take(":").is_some() { self.number(1, 2)? } else { self.number(2, 2).unwrap_or(0) };
        let offset = Offset::from_seconds(sign * (hours * 60 + minutes)).ok()?;
        (minutes < 60 && hours * 60 + minutes <= 14 * 60).then(|| TimeZone::fixed(offset))
    }
}

fn read<T: fmt::Display>(a: &Arguments, ty: &str, read: fn(&mut Cursor) -> Option<T>) -> Answer {
    answer(read(&mut Cursor(a.text(0))).ok_or_else(|| format!("invalid {ty}: '{}'", a.text(0)))?)
}

fn read_timestamp(a: &Arguments) -> Answer {
    let (mut text, wrong) = (Cursor(a.text(0)), || format!("invalid TIMESTAMP: '{}'", a.text(0)));
    let mut local = text.datetime().ok_or_else(wrong)?;
    // Only a timestamp keeps the fraction of a leap second.
    if let Some(nanos) = a.text(0).split_once(":60").and_then(|(_, rest)| Cursor(rest).fraction(6)) {
        local = shifted(local, SignedDuration::from_nanos(nanos.into()))?;
    }
    let zone = match (text.0, a.optional(1)) {
        ("", default) => zone(default.unwrap_or("UTC"))?,
        (_, Some(_)) => return Err(format!("'{}' has a time zone of its own", a.text(0))),
        ("Z" | "z", _) => TimeZone::UTC,
        (rest, _) if rest.starts_with([' ', '+', '-']) => {
            zone(rest.strip_prefix(' ').unwrap_or(rest)).map_err(|_| wrong())?
        }
        _ => return Err(wrong()),
    };
    answer(micros(from_civil(local, &zone)?))
}

/// A date, datetime or timestamp as DuckDB writes it in UTC.
pub fn parse_stored(text: &str) -> Option<DateTime> {
    Cursor(text).datetime()
}

/// Three digits or six, or none for a whole second.
fn fraction(micros: i64) -> String {
    match (micros, micros % 1000) {
        (0, _) => String::new(),
        (_, 0) => format!(".{:03}", micros / 1000),
        _ => format!(".{micros:06}"),
    }
}

pub fn write_time(time: Time) -> String {
    format!("{time:.0}{}", fraction(i64::from(time.subsec_nanosecond() / 1000)))
}

pub fn write_datetime(time: DateTime, separator: char) -> String {
    format!("{}{separator}{}", time.date(), write_time(time.time()))
}

pub fn write_timestamp(instant: DateTime, zone: &TimeZone) -> Result<String, String> {
    // An offset is written in whole minutes, and the time is moved to match.
    let minutes = to_civil(instant, zone)?.1.seconds() / 60;
    let local = shifted(instant, SignedDuration::from_mins(minutes.into()))?;
    let (sign, size) = (if minutes < 0 { '-' } else { '+' }, minutes.abs());
    let rest = if size % 60 == 0 { String::new() } else { format!(":{:02}", size % 60) };
    Ok(format!("{}{sign}{:02}{rest}", write_datetime(local, ' '), size / 60))
}

#[derive(Default)]
pub struct Interval {
    pub months: i64,
    pub days: i64,
    pub micros: i64,
}

impl Interval {
    /// From DuckDB's `1 year 2 months 3 days -04:05:06.5`.
    pub fn stored(text: &str) -> Self {
        let (mut interval, mut words) = (Self::default(), text.split(' ').peekable());
        while let Some(word) = words.next() {
            match (word.parse::<i64>(), words.peek().copied().unwrap_or_default().trim_end_matches('s')) {
                (Ok(count), "year") => interval.months += 12 * count,
                (Ok(count), "month") => interval.months += count,
                (Ok(count), _) => interval.days += count,
                (Err(_), _) => interval.micros += clock(word).unwrap_or(0),
            }
        }
        interval
    }

    /// From BigQuery's `1-2 3 -4:5:6.5`.
    pub fn canonical(text: &str) -> Option<Self> {
        let [months, days, time] = text.split(' ').collect::<Vec<_>>().try_into().ok()?;
        let (years, rest) = months.trim_start_matches('-').split_once('-')?;
        let size = years.parse::<i64>().ok()?.checked_mul(12)?.checked_add(rest.parse().ok()?)?;
        Some(Self {
            months: if months.starts_with('-') { -size } else { size },
            days: days.parse().ok()?,
            micros: clock(time)?,
        })
    }

    /// In ISO 8601, with a sign on each part.
    pub fn iso(&self) -> String {
        let part = |count: i64, letter: &str| if count == 0 { String::new() } else { format!("{count}{letter}") };
        let (minutes, rest) = (self.micros / 60_000_000, self.micros % 60_000_000);
        let seconds = if rest == 0 { String::new() } else { format!("{}S", rest as f64 / 1e6) };
        let days = part(self.months / 12, "Y") + &part(self.months % 12, "M") + &part(self.days, "D");
        match (days.as_str(), self.micros) {
            ("", 0) => "P0Y".to_owned(),
            (_, 0) => format!("P{days}"),
            _ => format!("P{days}T{}{}{seconds}", part(minutes / 60, "H"), part(minutes % 60, "M")),
        }
    }
}

fn clock(text: &str) -> Option<i64> {
    let mut text = Cursor(text);
    let sign = if text.take("-").is_some() { -1 } else { 1 };
    let minutes = text.number::<i64>(1, 9)? * 60 + i64::from(text.field(":")?);
    let seconds = minutes * 60 + i64::from(text.field(":")?);
    Some(sign * (seconds * 1_000_000 + i64::from(text.fraction(9)? / 1000)))
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = |value: i64| if value < 0 { "-" } else { "" };
        let (months, seconds) = (self.months.abs(), self.micros.abs() / 1_000_000);
        write!(f, "{}{}-{} {} ", sign(self.months), months / 12, months % 12, self.days)?;
        let rest = fraction(self.micros.abs() % 1_000_000);
        write!(f, "{}{}:{}:{}{rest}", sign(self.micros), seconds / 3600, seconds / 60 % 60, seconds % 60)
    }
}
