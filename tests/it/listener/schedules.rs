//! Schedules, as a listener fires them.

use dagdeck::journal::{Journal, StateDir};
use dagdeck::model::{Schedule, SessionRounding, session};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use nix::sys::signal::Signal;

use super::rig::{announce, lines, lines_up_to, listen};
use crate::sandbox::Sandbox;

#[test]
fn a_slot_starts_its_area_and_its_time_goes_downstream() {
    let sandbox = Sandbox::with_config(
        r#"
timezone: Asia/Kolkata
areas:
  account:
    schedule: "* * * * * *"
    steps: [{id: note, run: 'echo $session_time >> account'}]
  customer:
    after: account
    steps: [{id: note, run: 'echo $session_time >> customer'}]
"#,
    );
    let mut listener = listen(&sandbox, &[]);
    listener.hears(r#""subjectArea":"CUSTOMER""#);
    let first = lines(&sandbox, "account").remove(0);
    assert!(first.ends_with("+05:30"), "{first}");
    assert_eq!(lines(&sandbox, "customer")[0], first);
}

#[test]
fn after_downtime_the_latest_missed_slot_runs_once() {
    let sandbox = Sandbox::with_config(
        r#"
areas:
  barrier: {external: true}
  account:
    after: barrier
    schedule: "0 0 1 1 *"
    steps: [{id: note, run: 'echo $session_date >> account'}]
"#,
    );
    let listen_up_to = |date| {
        let mut listener = listen(&sandbox, &[]);
        announce(&sandbox, "BARRIER", date, date);
        listener.hears(&format!(r#""sessionTime":"{date}"#));
        listener.stop(Signal::SIGTERM);
        lines_up_to(&sandbox, "account", date)
    };
    assert_eq!(listen_up_to("2001-05-01"), ["2001-05-01"], "a new schedule has missed nothing");

    let journal = rusqlite::Connection::open(sandbox.path(".dagdeck/journal.sqlite")).unwrap();
    assert_eq!(journal.execute("UPDATE slots SET served = 0", []), Ok(1));
    listen_up_to("2001-05-02");
    let latest = Timestamp::now().strftime("%Y-01-01").to_string();
    assert_eq!(listen_up_to("2001-05-03"), ["2001-05-01", &latest, "2001-05-02", "2001-05-03"]);
}

/// The session times that are queued while a clock goes through two days, and is set back once on the way.
fn served(cron: &str, from: &str, taken_at_once: bool) -> Vec<String> {
    let sandbox = Sandbox::empty();
    let journal = Journal::open(&StateDir::at(sandbox.path("state"))).unwrap();
    let (schedule, zone) =
        (Schedule::parse(cron, SessionRounding::Slot).unwrap(), TimeZone::get("Europe/Berlin").unwrap());
    let start = session::parse(from, &zone).unwrap();
    let mut sessions = Vec::new();
    for quarter in (0..150).chain(90..=192) {
        let slot = schedule.latest(&(&start + (quarter * 15).minutes())).unwrap().timestamp();
        journal.serve_slot("dev", "account", cron, slot, slot).unwrap();
        while let Some(due) = journal.next_start("dev", "account").unwrap().filter(|_| taken_at_once || quarter == 192)
        {
            sessions.push(session::format(&due.session_time.to_zoned_datetime(zone.clone())));
            journal.finish_start(&due).unwrap();
        }
    }
    sessions
}

#[test]
fn a_slot_fires_once_across_a_daylight_saving_change() {
    assert_eq!(served("30 2 * * *", "2026-10-24", true), ["2026-10-24T02:30:00+02:00", "2026-10-25T02:30:00+02:00"]);
    assert_eq!(served("30 2 * * *", "2026-03-28", true), ["2026-03-28T02:30:00+01:00", "2026-03-29T03:00:00+02:00"]);
}

#[test]
fn slots_that_pass_while_an_area_is_busy_become_one() {
    assert_eq!(served("0 * * * *", "2026-05-01", false), ["2026-05-03T00:00:00+02:00"]);
}
