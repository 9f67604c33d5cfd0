//! What a project's JavaScript may use up.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::libc;

use crate::model::duration;

pub const MAX_ACTIONS: usize = 100_000;
/// For the JavaScript heap, and again for all that is copied out of it.
pub const MAX_MEMORY: usize = 512 << 20;
pub const MAX_STACK: usize = 8 << 20;
/// Of the objects and lists in a config.
pub const MAX_NESTING: usize = 64;
/// In characters, for a name that is copied into every action that reads it. BigQuery takes none longer.
pub const MAX_NAME: usize = 1024;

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

/// The processor time that this thread has used. Unlike the clock's, it does not depend on how busy the machine is.
fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec` that outlives the call.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// For the thread of one compile. Once it is past a limit it stays so, whatever JavaScript catches.
pub struct Budget {
    started: Instant,
    time: Duration,
    /// Set at every check, so that another thread can tell when the checks have stopped.
    pulse: Arc<AtomicBool>,
    copied: Cell<usize>,
    passed: OnceCell<String>,
}

impl Budget {
    pub fn new(time: Duration, pulse: Arc<AtomicBool>) -> Self {
        let now = Instant::now();
        Self {
            started: now.checked_sub(thread_time()).unwrap_or(now),
            time,
            pulse,
            copied: Cell::new(0),
            passed: OnceCell::new(),
        }
    }

    /// The limit that has been passed, as a message.
    pub fn passed(&self) -> Option<&str> {
        self.pulse.store(true, Ordering::Relaxed);
        // The clock is the cheaper to read, and is never behind.
        if self.started.elapsed() > self.time && thread_time() > self.time {
            self.passed.get_or_init(|| out_of_time(self.time));
        }
        self.known_passed()
    }

    /// As `passed`, without looking at the time.
    pub fn known_passed(&self) -> Option<&str> {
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
