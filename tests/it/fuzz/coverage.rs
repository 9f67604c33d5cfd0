//! Which branches of dagdeck an input took. Only the build that `scripts/fuzz` makes counts them.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

/// One for each branch.
static COUNTERS: OnceLock<&[AtomicU8]> = OnceLock::new();

/// Instrumented code calls this before `main`.
#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_cov_8bit_counters_init(start: *const AtomicU8, end: *const AtomicU8) {
    // SAFETY: the two are the bounds of one writable section of the program.
    COUNTERS.get_or_init(|| unsafe { std::slice::from_raw_parts(start, end.offset_from_unsigned(start)) });
}

pub struct Coverage {
    counters: &'static [AtomicU8],
    /// For each branch, a bit for each power of two of times that some input has taken it.
    seen: Vec<u8>,
}

impl Coverage {
    pub fn of_this_build() -> Option<Self> {
        COUNTERS.get().map(|&counters| Self { counters, seen: vec![0; counters.len()] })
    }

    /// Says whether the branches taken since the last call hold anything new.
    pub fn grew(&mut self) -> bool {
        const BLOCK: usize = 1024;
        let mut grew = false;
        for (counters, seen) in self.counters.chunks(BLOCK).zip(self.seen.chunks_mut(BLOCK)) {
            // SAFETY: the block is readable. A count that another thread adds meanwhile is seen now or next time.
            if unsafe { nix::libc::memcmp(counters.as_ptr().cast(), [0u8; BLOCK].as_ptr().cast(), counters.len()) } == 0
            {
                continue;
            }
            for (counter, seen) in counters.iter().zip(seen) {
                if let Some(power) = counter.load(Relaxed).checked_ilog2() {
                    counter.store(0, Relaxed);
                    grew |= *seen & (1 << power) == 0;
                    *seen |= 1 << power;
                }
            }
        }
        grew
    }

    pub fn branches(&self) -> usize {
        self.seen.iter().filter(|&&seen| seen != 0).count()
    }
}
