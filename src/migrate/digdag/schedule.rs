//! Digdag's schedules as cron, with the same session times.

use crate::model::{Schedule, SessionRounding};

/// The area's `schedule` and `session`.
pub fn convert(operator: &str, value: &str) -> Option<(String, Option<&'static str>)> {
    let value = value.trim();
    let (day, clock) = value.rsplit_once(',').map_or(("", value), |(day, clock)| (day.trim(), clock));
    let clock: Option<Vec<u8>> = clock.split(':').map(|part| part.trim().parse().ok()).collect();
    let (second, cron, session) = match (operator, clock.as_deref().unwrap_or_default()) {
        ("hourly>", &[minute, second]) => (second, format!("{minute} * * * *"), Some("hour")),
        ("daily>", &[hour, minute, second]) => (second, format!("{minute} {hour} * * *"), Some("day")),
        ("monthly>", &[hour, minute, second]) => (second, format!("{minute} {hour} {day} * *"), Some("day")),
        ("weekly>", &[hour, minute, second]) => {
            let weekday: String = day.to_uppercase().chars().take(3).collect();
            (second, format!("{minute} {hour} * * {weekday}"), Some("day"))
        }
        ("minutes_interval>", &[60]) => (0, "0 * * * *".to_owned(), None),
        ("minutes_interval>", &[minutes @ 1..60]) => (0, format!("*/{minutes} * * * *"), None),
        ("cron>", _) => match value.split_whitespace().collect::<Vec<_>>()[..] {
            // Digdag wants both the day and the weekday to match, where cron is content with either.
            [minute, hour, day, month, weekday] if day != "*" && weekday != "*" => {
                (0, format!("{minute} {hour} {day} {month} +{weekday}"), None)
            }
            _ => (0, value.to_owned(), None),
        },
        _ => return None,
    };
    let cron = if second == 0 { cron } else { format!("{second} {cron}") };
    Schedule::parse(&cron, SessionRounding::Slot).is_ok().then_some((cron, session))
}

/// A fixed offset of whole hours has an IANA name, with the opposite sign.
pub fn time_zone(text: &str) -> String {
    let hours =
        text.strip_suffix(":00").filter(|hours| hours.starts_with(['+', '-'])).and_then(|it| it.parse::<i8>().ok());
    hours.map_or_else(|| text.to_owned(), |hours| format!("Etc/GMT{:+}", -i16::from(hours)))
}
