//! Session time: the instant that a run is for.

use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan, ZonedDateTime};

use super::schedule::whole_second;
use super::{Schedule, Vars};

/// Reads `now`, a date, or a date and time with `T` or a space, with or without an offset. The result is in `zone`.
pub fn parse(text: &str, zone: &TimeZone) -> Result<ZonedDateTime, String> {
    let text = text.trim();
    if text.eq_ignore_ascii_case("now") {
        return Ok(whole_second(&Timestamp::now().to_zoned_datetime(zone.clone())));
    }
    let wrong =
        |_| format!("`{text}` is not a time; write 2027-01-04, 2027-01-04T06:00, 2027-01-04T06:00+01:00 or now");
    // BigQuery, git and `date` print a space before the offset.
    let joined = text.replace(" UTC", "Z").replace(" Z", "Z").replace(" +", "+").replace(" -", "-");
    let pieces = Pieces::parse(&joined).map_err(wrong)?;
    let written_in = match pieces.to_numeric_offset() {
        Some(offset) => TimeZone::fixed(offset),
        None => pieces.to_time_zone().map_err(wrong)?.unwrap_or_else(|| zone.clone()),
    };
    let time = pieces.date().to_datetime(pieces.time().unwrap_or_default()).to_zoned_datetime(written_in);
    let time = time.map_err(wrong)?.with_time_zone(zone.clone());
    if !(1900..3000).contains(&time.year()) {
        return Err(format!("`{text}` is not between the years 1900 and 2999"));
    }
    Ok(whole_second(&time))
}

/// The session time of the schedule's latest slot, else the midnight that began the day.
pub fn default_at(now: &ZonedDateTime, schedule: Option<&Schedule>) -> ZonedDateTime {
    let scheduled = schedule.and_then(|schedule| Some(schedule.session_of(&schedule.latest(now)?)));
    scheduled.or_else(|| now.start_of_day().ok()).unwrap_or_else(|| now.clone())
}

/// RFC 3339 with the offset, such as `2027-01-04T06:00:00+01:00`.
pub fn format(time: &ZonedDateTime) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
}

/// `{session,last_session,next_session}_{time,date,…}`.
pub fn variables(session: &ZonedDateTime, schedule: Option<&Schedule>) -> Vars {
    let last = schedule.and_then(|schedule| schedule.session_before(session));
    let next = schedule.and_then(|schedule| schedule.session_after(session));
    let last = last.unwrap_or_else(|| days_from(session, -1));
    let next = next.unwrap_or_else(|| days_from(session, 1));
    let mut vars = Vars::new();
    for (prefix, time) in [("session", session), ("last_session", &last), ("next_session", &next)] {
        let spelled = |pattern: &str| time.strftime(pattern).to_string();
        let forms = [
            ("time", format(time)),
            ("date", spelled("%Y-%m-%d")),
            ("date_compact", spelled("%Y%m%d")),
            ("local_time", spelled("%Y-%m-%d %H:%M:%S")),
            ("tz_offset", spelled("%z")),
            ("unixtime", time.timestamp().as_second().to_string()),
        ];
        vars.extend(forms.map(|(form, value)| (format!("{prefix}_{form}"), value)));
    }
    vars
}

/// The same time on another calendar day. A day's start stays a day's start where clocks skip midnight.
fn days_from(time: &ZonedDateTime, days: i64) -> ZonedDateTime {
    let moved = time.checked_add(days.days());
    let starts_day = time.start_of_day().is_ok_and(|start| start == *time);
    moved.and_then(|moved| if starts_day { moved.start_of_day() } else { Ok(moved) }).unwrap_or_else(|_| time.clone())
}
