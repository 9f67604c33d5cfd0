//! Durations as people type and read them.

use std::time::Duration;

use jiff::Timestamp;

/// Reads `200ms`, `90s`, `2h` or ISO 8601 (`PT2H`). A day is 24 hours.
pub fn parse(text: &str) -> Result<Duration, String> {
    let wrong = || format!("`{text}` is not a duration; write it like 200ms, 90s, 2h or PT2H");
    let span: jiff::Span = text.trim().parse().map_err(|_| wrong())?;
    let signed = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).map_err(|_| wrong())?;
    Duration::try_from(signed).map_err(|_| format!("`{text}` is negative"))
}

/// At most two units: `340ms`, `4.2s`, `3m05s`, `2h10m`, `3d4h`.
pub fn short(duration: Duration) -> String {
    let seconds = duration.as_secs();
    match seconds {
        0 => format!("{}ms", duration.as_millis()),
        1..10 if duration.subsec_millis() >= 100 => format!("{seconds}.{}s", duration.subsec_millis() / 100),
        1..60 => format!("{seconds}s"),
        60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        3600..86400 => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
        _ => format!("{}d{}h", seconds / 86400, seconds % 86400 / 3600),
    }
}

/// The time from `start` to `end` in short form; zero if `end` is earlier.
pub fn between(start: Timestamp, end: Timestamp) -> String {
    short(Duration::try_from(end.duration_since(start)).unwrap_or_default())
}

/// `time + duration`, stopping at the end of time.
pub fn after(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}
