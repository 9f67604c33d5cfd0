//! An area's cron schedule and the session times of its slots.

use jiff::ZonedDateTime;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
}

impl Schedule {
    pub fn parse(_text: &str, _rounding: SessionRounding) -> Result<Self, String> {
        todo!()
    }

    /// The latest slot at or before `time`.
    pub fn latest(&self, _time: &ZonedDateTime) -> Option<ZonedDateTime> {
        todo!()
    }

    /// The first slot after `time`.
    pub fn next(&self, _time: &ZonedDateTime) -> Option<ZonedDateTime> {
        todo!()
    }

    /// The session time of a slot.
    pub fn session_of(&self, _slot: &ZonedDateTime) -> ZonedDateTime {
        todo!()
    }
}
