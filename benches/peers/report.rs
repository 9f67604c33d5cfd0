//! The table of results, printed a row at a time.

use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Figure {
    Time(Duration),
    Bytes(u64),
}

impl From<Duration> for Figure {
    fn from(time: Duration) -> Self {
        Self::Time(time)
    }
}

impl From<u64> for Figure {
    fn from(bytes: u64) -> Self {
        Self::Bytes(bytes)
    }
}

impl Figure {
    fn value(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Bytes(bytes) => bytes as f64,
        }
    }
}

impl std::fmt::Display for Figure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self, self.value()) {
            (Self::Bytes(_), bytes) => write!(f, "{:.0} MB", bytes / 1e6),
            (_, seconds @ 1.0..) => write!(f, "{seconds:.2} s"),
            (_, seconds @ 0.02..) => write!(f, "{:.0} ms", seconds * 1e3),
            (_, seconds) => write!(f, "{:.1} ms", seconds * 1e3),
        }
    }
}

pub fn header() {
    println!("| job | dagdeck | peer | peer ÷ dagdeck | goal | met |\n| --- | --- | --- | --- | --- | --- |");
}

pub fn verdict(met: bool) -> &'static str {
    if met { "yes" } else { "**no**" }
}

/// A time or a size beside a peer's. The goal is the least that the peer's figure divided by dagdeck's should be.
pub fn against<F: Into<Figure>>(job: &str, own: F, (peer, theirs): (&str, F), goal: Option<f64>) {
    let (own, theirs) = (own.into(), theirs.into());
    let ratio = theirs.value() / own.value();
    let goal = goal
        .map_or("|".to_owned(), |goal| format!("≥ {} | {}", (goal * 100.0).round() / 100.0, verdict(ratio >= goal)));
    println!("| {job} | {own} | {peer} {theirs} | {ratio:.*} | {goal} |", if ratio < 10.0 { 2 } else { 0 });
}

/// A time or a size that has no peer, with the limit that it should stay under.
pub fn alone<F: Into<Figure>>(job: &str, own: F, limit: Option<F>) {
    let own = own.into();
    let goal = limit.map(Into::into).map(|limit| format!("< {limit} | {}", verdict(own.value() < limit.value())));
    println!("| {job} | {own} | | | {} |", goal.as_deref().unwrap_or("|"));
}
