//! Signals at random moments.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{phases, promises};
use crate::process::is_alive;
use crate::sandbox::Sandbox;
use crate::scheduler::world::Dice;

/// Sends the signal a moment after some of the command's events, and gives all that it printed.
fn signalled(project: &Sandbox, args: &[&str], left: usize, dice: &mut Dice, signal: Signal) -> (String, ExitStatus) {
    let events = dice.below(2 * left + 3);
    let mut child = project.command(args).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut printed: Vec<String> = lines.by_ref().take(events).collect();
    std::thread::sleep(Duration::from_micros(dice.below(if events == 0 { 20_000 } else { 1_500 }) as u64));
    kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
    let status = child.wait().unwrap();
    printed.extend(lines);
    (printed.join("\n"), status)
}

#[test]
fn no_kill_loses_or_repeats_committed_work_or_an_announcement() {
    promises::hold_through("interrupted", |project, args, left, dice| {
        let (printed, status) = signalled(project, args, left, dice, Signal::SIGKILL);
        (printed, status.code().is_none())
    });
}

#[test]
fn a_signal_at_any_moment_leaves_no_process_and_a_run_that_a_retry_finishes() {
    promises::hold_through("cancelled", |project, args, left, dice| {
        let signal = dice.pick(&[Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP]);
        let (printed, status) = signalled(project, args, left, dice, signal);
        // Before there is a run to stop, the signal itself ends the process, which a shell reports alike.
        let stopped = status.code() == Some(128 + signal as i32) || status.signal() == Some(signal as i32);
        assert!(stopped || (status.success() && phases(project) == ["succeeded"]), "{status}");
        assert!(!promises::trace(project).iter().any(|[_, _, process]| is_alive(process)));
        (printed, stopped)
    });
}
