//! The process that tries one input after another, and ends at the first panic or hang.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use super::coverage::Coverage;
use super::mutate::Mutator;
use super::targets::Target;

pub const SUMMARY: &str = "fuzzed: ";

/// An input that takes this much CPU time is a hang.
static PATIENCE_MILLIS: AtomicU64 = AtomicU64::new(10_000);
/// And so is one that is blocked for this long.
const BLOCKED: Duration = Duration::from_secs(600);
static EXECUTIONS: AtomicU64 = AtomicU64::new(0);

const MAX_CORPUS: usize = 20_000;

/// For a test that plants a hang.
pub fn lose_patience() {
    PATIENCE_MILLIS.store(0, Relaxed);
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} takes a whole number")))
}

fn cpu_time() -> Duration {
    let usage = getrusage(UsageWho::RUSAGE_SELF).unwrap();
    Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds().unsigned_abs())
}

fn watch() {
    let mut progress = (u64::MAX, Duration::ZERO, Instant::now());
    loop {
        std::thread::sleep(Duration::from_millis(100));
        let (executions, cpu, since) = progress;
        if EXECUTIONS.load(Relaxed) != executions {
            progress = (EXECUTIONS.load(Relaxed), cpu_time(), Instant::now());
        } else if cpu_time() - cpu > Duration::from_millis(PATIENCE_MILLIS.load(Relaxed)) || since.elapsed() > BLOCKED {
            panic!("a hang: {:?} of CPU time in {:?} on one input", cpu_time() - cpu, since.elapsed());
        }
    }
}

/// The input that a worker was trying when it ended.
pub fn recorded(current: &Path) -> String {
    let bytes = std::fs::read(current).unwrap_or_default();
    let input = bytes.split_first_chunk().map(|(length, rest)| &rest[..usize::from_ne_bytes(*length)]);
    String::from_utf8_lossy(input.unwrap_or_default()).into_owned()
}

/// The kind of an outcome: its words, without the numbers and the quoted text that come from the input.
fn kind(outcome: &str) -> String {
    outcome.split('`').step_by(2).flat_map(str::chars).filter(char::is_ascii_alphabetic).take(400).collect()
}

pub fn run(target: &Target, current: &Path) {
    // Code under test may catch a panic of its own threads, which would hide it.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::exit(1);
    }));
    std::thread::spawn(watch);
    let (seed, seconds) = (setting("FUZZ_SEED").unwrap_or(1), setting("FUZZ_SECONDS"));
    let (started, current) = (Instant::now(), File::create(current).unwrap());
    let mut mutator = Mutator::new(seed, target);
    let mut corpus: Vec<String> = Vec::new();
    let mut kinds = HashSet::new();
    let mut coverage = Coverage::of_this_build();
    let mut done = 0;
    while seconds.map_or(done < target.quick, |seconds| cpu_time().as_secs() < seconds) {
        let given = target.seeds.get(done);
        let input = given.map_or_else(|| mutator.next(&corpus), |seed| seed.to_string());
        current.write_all_at(&[&input.len().to_ne_bytes(), input.as_bytes()].concat(), 0).unwrap();
        let outcome = (target.check)(&input);
        // An input that has reached new code is worth building on. Without coverage, a new kind of outcome tells.
        let is_new = coverage.as_mut().map_or_else(|| kinds.insert(kind(&outcome)), Coverage::grew);
        if is_new && given.is_none() && corpus.len() < MAX_CORPUS {
            corpus.push(input);
        }
        if kinds.len() > 10 * MAX_CORPUS {
            kinds.clear();
        }
        done += 1;
        EXECUTIONS.fetch_add(1, Relaxed);
    }
    assert!(!corpus.is_empty(), "every input had the same outcome, so none reached the parser");
    let (cpu, wall) = (cpu_time().as_secs_f64(), started.elapsed().as_secs());
    let branches = coverage.map(|coverage| format!(", {} branches taken", coverage.branches())).unwrap_or_default();
    println!(
        "{SUMMARY}{done} executions in {wall} s ({cpu:.1} CPU seconds), seed {seed}, {} inputs kept{branches}",
        corpus.len()
    );
}
