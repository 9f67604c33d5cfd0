//! An area's cron schedule and the session times of its slots.

use croner::parser::{CronParser, FixedTimeRule, Year};
use croner::{Cron, CronComponent};
use jiff::civil::{Date, date};
use jiff::{SignedDuration, ToSpan, ZonedDateTime};

const SECOND: SignedDuration = SignedDuration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SessionRounding {
    #[default]
    Slot,
    Hour,
    Day,
}

/// Slots are computed in the time zone of the argument, and occur once across a daylight-saving change.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub text: String,
    pub rounding: SessionRounding,
    cron: Cron,
}

impl Schedule {
    pub fn parse(text: &str, rounding: SessionRounding) -> Result<Self, String> {
        let parse = |rule| {
            let parser = CronParser::builder().year(Year::Disallowed).sloppy_ranges(true).fixed_time_rule(rule).build();
            parser.parse(text).map_err(|error| {
                let cause = error.to_string();
                format!(
                    "`{text}` is not a cron schedule ({}); write minute, hour, day, month and weekday, like \"0 6 * * *\"",
                    cause.trim_end_matches('.')
                )
            })
        };
        // A schedule that names hours follows the wall clock. One for every hour follows elapsed time, so that the
        // repeated hour of an autumn night, which has data of its own, gets its slots too.
        let mut cron = parse(FixedTimeRule::All)?;
        if cron.pattern.hours.values().len() == 24 {
            cron = parse(FixedTimeRule::SingleValue)?;
        }
        let schedule = Self { text: text.trim().to_owned(), rounding, cron };
        if !Self::share_a_session(&[&schedule]) {
            return Err(format!("the schedule `{text}` never fires: no such day exists"));
        }
        Ok(schedule)
    }

    /// The latest slot at or before `time`.
    pub fn latest(&self, time: &ZonedDateTime) -> Option<ZonedDateTime> {
        self.cron.find_previous_occurrence(&whole_second(time), true).ok()
    }

    /// The first slot after `time`.
    pub fn next(&self, time: &ZonedDateTime) -> Option<ZonedDateTime> {
        self.cron.find_next_occurrence(&whole_second(time), false).ok()
    }

    /// The session time of a slot.
    pub fn session_of(&self, slot: &ZonedDateTime) -> ZonedDateTime {
        let slot = whole_second(slot);
        let rounded = match self.rounding {
            SessionRounding::Slot => return slot,
            // Subtracting keeps the two passes of a repeated hour apart.
            SessionRounding::Hour => {
                slot.checked_sub(SignedDuration::from_secs(i64::from(slot.minute()) * 60 + i64::from(slot.second())))
            }
            SessionRounding::Day => slot.start_of_day(),
        };
        rounded.unwrap_or(slot)
    }

    /// The session time in whose period `time` falls. Under `session: day` that begins at midnight, before its slot.
    pub fn session_at(&self, time: &ZonedDateTime) -> Option<ZonedDateTime> {
        Some(self.session_of(&self.latest(&self.last_second_rounding_like(time)?)?))
    }

    /// The session time before the one in whose period `time` falls.
    pub fn session_before(&self, time: &ZonedDateTime) -> Option<ZonedDateTime> {
        Some(self.session_of(&self.latest(&self.session_at(time)?.checked_sub(SECOND).ok()?)?))
    }

    /// The first session time after `time`.
    pub fn session_after(&self, time: &ZonedDateTime) -> Option<ZonedDateTime> {
        Some(self.session_of(&self.next(&self.last_second_rounding_like(time)?)?))
    }

    fn last_second_rounding_like(&self, time: &ZonedDateTime) -> Option<ZonedDateTime> {
        match self.rounding {
            SessionRounding::Slot => Some(time.clone()),
            SessionRounding::Hour => self.session_of(time).checked_add(SignedDuration::from_secs(3599)).ok(),
            SessionRounding::Day => time.end_of_day().ok(),
        }
    }

    /// Whether some instant is a session time of all these schedules.
    pub fn share_a_session(schedules: &[&Self]) -> bool {
        let clocks: Vec<_> = schedules.iter().map(|schedule| schedule.clock()).collect();
        let meet = |field: usize| clocks.iter().fold(u64::MAX, |common, clock| common & clock[field]) != 0;
        // Weekdays and leap years repeat after 28 years.
        let mut days = date(2001, 1, 1).series(1.day()).take(28 * 366);
        (0..3).all(meet) && days.any(|day| schedules.iter().all(|schedule| schedule.fires_on(day)))
    }

    /// The hours, minutes and seconds of its session times, as bit sets.
    fn clock(&self) -> [u64; 3] {
        let bits = |field: &CronComponent| field.values().iter().fold(0, |bits, value| bits | 1u64 << value);
        let pattern = &self.cron.pattern;
        match self.rounding {
            SessionRounding::Slot => [bits(&pattern.hours), bits(&pattern.minutes), bits(&pattern.seconds)],
            SessionRounding::Hour => [bits(&pattern.hours), 1, 1],
            SessionRounding::Day => [1, 1, 1],
        }
    }

    fn fires_on(&self, day: Date) -> bool {
        let civil = croner::CronDateTime::to_civil(&day.at(0, 0, 0, 0));
        let weekday = croner::CronDateTime::civil_weekday(&day.at(0, 0, 0, 0));
        let pattern = &self.cron.pattern;
        pattern.month_match(civil.month()).unwrap_or(false)
            && pattern.day_match(civil.year(), civil.month(), civil.day(), weekday).unwrap_or(false)
    }
}

pub(super) fn whole_second(time: &ZonedDateTime) -> ZonedDateTime {
    time.checked_sub(SignedDuration::from_nanos(time.subsec_nanosecond().into())).unwrap_or_else(|_| time.clone())
}
