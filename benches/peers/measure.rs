//! Timing whole commands, taking turns so that a change in the machine's speed hits all of them alike.

use std::io::{Read, Seek};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use nix::libc;

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub wall: Duration,
    /// The peak resident size of the largest process, in bytes.
    pub memory: u64,
}

/// Waits for a child, and gives its wait status and the peak resident size of its largest process.
pub fn reap(child: Child) -> (i32, u64) {
    // SAFETY: zeroes are a valid `rusage`, and both pointers outlive the call.
    let (code, usage) = unsafe {
        let (mut code, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        assert!(libc::wait4(child.id().cast_signed(), &mut code, 0, &mut usage) > 0);
        (code, usage)
    };
    let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    (code, usage.ru_maxrss.unsigned_abs() * unit)
}

/// Runs a command to its end, with its output going to a file. It must exit with `status`.
pub fn exiting(status: i32, command: &mut Command) -> Sample {
    let mut output = tempfile::tempfile().unwrap();
    command.stdout(output.try_clone().unwrap()).stderr(output.try_clone().unwrap());
    let start = Instant::now();
    let (code, memory) = reap(command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}")));
    let wall = start.elapsed();
    if !libc::WIFEXITED(code) || libc::WEXITSTATUS(code) != status {
        let mut text = String::new();
        output.rewind().and_then(|()| output.read_to_string(&mut text)).unwrap();
        panic!("{command:?} ended with wait status {code}:\n{text}");
    }
    Sample { wall, memory }
}

pub fn time(command: &mut Command) -> Sample {
    exiting(0, command)
}

/// Each entrant's medians over `rounds`, after one round to warm the caches. An entrant does its own set-up.
pub fn race<const N: usize>(rounds: usize, mut entrants: [&mut dyn FnMut() -> Sample; N]) -> [Sample; N] {
    let all: Vec<[Sample; N]> = (0..=rounds).map(|_| entrants.each_mut().map(|entrant| entrant())).collect();
    std::array::from_fn(|entrant| Sample {
        wall: percentile(all[1..].iter().map(|round| round[entrant].wall).collect(), 50),
        memory: percentile(all[1..].iter().map(|round| round[entrant].memory).collect(), 50),
    })
}

pub fn percentile<T: Ord + Copy>(mut values: Vec<T>, percent: usize) -> T {
    values.sort_unstable();
    values[(values.len() * percent / 100).min(values.len() - 1)]
}
