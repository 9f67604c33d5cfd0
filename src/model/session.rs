//! Session time: the instant that a run is for.

use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

use super::{Schedule, Vars};

/// Reads `now`, a date, or a date and time with `T` or a space, with or without an offset. The result is in `zone`.
pub fn parse(_text: &str, _zone: &TimeZone) -> Result<ZonedDateTime, String> {
    todo!()
}

/// The session time of the schedule's latest slot, else the midnight that began the day.
pub fn default_at(_now: &ZonedDateTime, _schedule: Option<&Schedule>) -> ZonedDateTime {
    todo!()
}

/// RFC 3339 with the offset, such as `2027-01-04T06:00:00+01:00`.
pub fn format(time: &ZonedDateTime) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
}

/// `{session,last_session,next_session}_{time,date,…}`.
pub fn variables(_session: &ZonedDateTime, _schedule: Option<&Schedule>) -> Vars {
    todo!()
}
