//! What a project's JavaScript may use up.

use std::cell::{Cell, OnceCell};
use std::time::{Duration, Instant};

use crate::model::duration;

pub const MAX_ACTIONS: usize = 100_000;
/// For the JavaScript heap, and again for all that is copied out of it.
pub const MAX_MEMORY: usize = 512 << 20;
pub const MAX_STACK: usize = 8 << 20;
/// Of the objects and lists in a config.
pub const MAX_NESTING: usize = 64;

const TIME_VARIABLE: &str = "DAGDECK_COMPILE_TIMEOUT";
const DEFAULT_TIME: Duration = Duration::from_secs(15);

pub fn time_allowed() -> Result<Duration, String> {
    match std::env::var(TIME_VARIABLE) {
        Ok(text) if !text.is_empty() => duration::parse(&text).map_err(|error| format!("{TIME_VARIABLE}: {error}")),
        _ => Ok(DEFAULT_TIME),
    }
}

pub fn out_of_time(allowed: Duration) -> String {
    format!("JavaScript ran past the time limit of {}; {TIME_VARIABLE} raises it", duration::short(allowed))
}

/// Once it is past a limit it stays so, whatever JavaScript catches.
pub struct Budget {
    started: Instant,
    time: Duration,
    copied: Cell<usize>,
    passed: OnceCell<String>,
}

impl Budget {
    pub fn new(time: Duration) -> Self {
        Self { started: Instant::now(), time, copied: Cell::new(0), passed: OnceCell::new() }
    }

    /// The limit that has been passed, as a message.
    pub fn passed(&self) -> Option<&str> {
        if self.started.elapsed() > self.time {
            self.passed.get_or_init(|| out_of_time(self.time));
        }
        self.passed.get().map(String::as_str)
    }

    pub fn out_of_memory(&self) -> &str {
        self.passed.get_or_init(|| format!("JavaScript went past the memory limit of {} MiB", MAX_MEMORY >> 20))
    }

    pub fn copy(&self, bytes: usize) -> Result<(), &str> {
        self.copied.set(self.copied.get().saturating_add(bytes));
        if self.copied.get() > MAX_MEMORY { Err(self.out_of_memory()) } else { Ok(()) }
    }

    pub fn count_actions(&self, count: usize) -> Result<(), &str> {
        let message = || format!("the project is past the limit of {MAX_ACTIONS} actions");
        if count > MAX_ACTIONS { Err(self.passed.get_or_init(message)) } else { Ok(()) }
    }
}
