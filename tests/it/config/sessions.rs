//! Slots and session variables across daylight-saving changes and month ends.

use dagdeck::model::SessionRounding::{self, Day, Hour, Slot};
use dagdeck::model::{Schedule, session};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, ZonedDateTime};
use proptest::prelude::*;

fn time(zone: &str, text: &str) -> ZonedDateTime {
    session::parse(text, &TimeZone::get(zone).unwrap()).unwrap()
}

fn berlin(text: &str) -> ZonedDateTime {
    time("Europe/Berlin", text)
}

fn neighbours(at: &ZonedDateTime, schedule: Option<(&str, SessionRounding)>) -> [String; 2] {
    let schedule = schedule.map(|(text, rounding)| Schedule::parse(text, rounding).unwrap());
    let vars = session::variables(at, schedule.as_ref());
    ["last_session_time", "next_session_time"].map(|name| vars[name].clone())
}

fn slots(text: &str, from: &str, count: usize) -> Vec<String> {
    let schedule = Schedule::parse(text, Slot).unwrap();
    let slots = std::iter::successors(schedule.next(&berlin(from)), |slot| schedule.next(slot));
    slots.take(count).map(|slot| slot.strftime("%d %H:%M%z").to_string()).collect()
}

#[test]
fn a_session_is_read_in_every_usual_spelling() {
    for text in [
        "2027-01-04T06:00",
        "2027-01-04 06:00:00",
        "2027-01-04T06:00:00.250+01:00",
        "2027-01-04t05:00:00z",
        "2027-01-04 00:00-0500",
        "2027-01-04 14:00:00 +0900",
        " 2027-01-04 05:00:00 UTC",
    ] {
        assert_eq!(berlin(text), berlin("2027-01-04T06:00:00"), "{text}");
    }
    assert_eq!(session::format(&berlin("2027-07-04")), "2027-07-04T00:00:00+02:00");
    for text in ["", "04/01/2027", "2027-02-30", "2027-01-04T25:00", "9999-12-31"] {
        assert!(session::parse(text, &TimeZone::UTC).is_err(), "{text}");
    }
}

#[test]
fn each_session_variable_has_its_form() {
    let vars = session::variables(&berlin("2028-03-01 06:30"), None);
    let forms = ["time", "date", "date_compact", "local_time", "tz_offset", "unixtime"];
    assert_eq!(
        forms.map(|form| &*vars[&format!("last_session_{form}")]),
        ["2028-02-29T06:30:00+01:00", "2028-02-29", "20280229", "2028-02-29 06:30:00", "+0100", "1835415000"]
    );
    assert_eq!(vars.len(), 18);
}

#[test]
fn with_no_schedule_the_neighbours_are_calendar_days() {
    assert_eq!(neighbours(&berlin("2027-03-28"), None), ["2027-03-27T00:00:00+01:00", "2027-03-29T00:00:00+02:00"]);
    assert_eq!(neighbours(&berlin("2027-11-01"), None), ["2027-10-31T00:00:00+02:00", "2027-11-02T00:00:00+01:00"]);
    let no_midnight = time("America/Sao_Paulo", "2018-11-04");
    assert_eq!(neighbours(&no_midnight, None), ["2018-11-03T00:00:00-03:00", "2018-11-05T00:00:00-02:00"]);
}

#[test]
fn the_last_session_is_the_slot_before_the_one_that_the_time_falls_in() {
    for (at, schedule, expected) in [
        ("2027-03-28 06:00", ("0 6 * * *", Slot), ["2027-03-27T06:00:00+01:00", "2027-03-29T06:00:00+02:00"]),
        ("2027-01-04 10:00", ("0 6 * * *", Slot), ["2027-01-03T06:00:00+01:00", "2027-01-05T06:00:00+01:00"]),
        ("2027-01-01", ("0 6,18 * * *", Day), ["2026-12-31T00:00:00+01:00", "2027-01-02T00:00:00+01:00"]),
        ("2027-01-04", ("0 6 * * MON-FRI", Day), ["2027-01-01T00:00:00+01:00", "2027-01-05T00:00:00+01:00"]),
        ("2027-03-31", ("0 0 L * *", Slot), ["2027-02-28T00:00:00+01:00", "2027-04-30T00:00:00+02:00"]),
        ("2027-10-31 02:00+01:00", ("15 * * * *", Hour), ["2027-10-31T02:00:00+02:00", "2027-10-31T03:00:00+01:00"]),
    ] {
        assert_eq!(neighbours(&berlin(at), Some(schedule)), expected, "{at}");
    }
}

#[test]
fn a_slot_comes_once_across_a_daylight_saving_change() {
    assert_eq!(slots("30 2 * * *", "2027-03-27 12:00", 2), ["28 03:00+0200", "29 02:30+0200"]);
    assert_eq!(slots("30 2 * * *", "2027-10-30 12:00", 2), ["31 02:30+0200", "01 02:30+0100"]);
    assert_eq!(slots("0 */2 * * *", "2027-10-31 01:00", 2), ["31 02:00+0200", "31 04:00+0100"]);
    assert_eq!(slots("0 * * * *", "2027-10-31 01:00", 3), ["31 02:00+0200", "31 02:00+0100", "31 03:00+0100"]);
    assert_eq!(slots("0 * * * *", "2027-03-28 00:30", 2), ["28 01:00+0100", "28 03:00+0200"]);
}

#[test]
fn the_default_session_is_the_latest_slot_or_midnight() {
    let default = |now, rounding: Option<SessionRounding>| {
        let schedule = rounding.map(|rounding| Schedule::parse("30 6 * * *", rounding).unwrap());
        session::default_at(&berlin(now), schedule.as_ref())
    };
    assert_eq!(default("2027-01-04 05:00", None), berlin("2027-01-04"));
    assert_eq!(default("2027-01-04 05:00", Some(Slot)), berlin("2027-01-03 06:30"));
    assert_eq!(default("2027-01-04 05:00", Some(Day)), berlin("2027-01-03"));
    assert_eq!(default("2027-01-04 06:30", Some(Hour)), berlin("2027-01-04 06:00"));
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn stepping_forward_and_back_agree_around_a_clock_change(
        (zone, day) in prop::sample::select(&[
            ("Europe/Berlin", "2027-03-28"), ("Europe/Berlin", "2027-10-31"),
            ("America/Sao_Paulo", "2018-11-04"), ("America/Sao_Paulo", "2019-02-17"),
        ][..]),
        text in prop::sample::select(&["30 2 * * *", "0 0 * * *", "30 23 * * *", "*/20 * * * *", "15 1-3 * * *"][..]),
        rounding in prop::sample::select(&[Slot, Hour, Day][..]),
        seconds in -20_000..20_000i64,
    ) {
        let schedule = Schedule::parse(text, rounding).unwrap();
        let now = time(zone, day).checked_add(SignedDuration::new(seconds, 5000)).unwrap();
        let (latest, next) = (schedule.latest(&now).unwrap(), schedule.next(&now).unwrap());
        prop_assert!(latest <= now && now < next);
        prop_assert_eq!(schedule.next(&latest), Some(next));
        let session = schedule.session_of(&latest);
        prop_assert_eq!(schedule.session_before(&schedule.session_after(&session).unwrap()), Some(session));
    }
}
