//! `kill -9` at random moments.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use super::promises;

#[test]
fn no_kill_loses_or_repeats_committed_work_or_an_announcement() {
    promises::hold_through(|project, args, left, dice| {
        let events = dice.below(2 * left + 3);
        let mut child = project.command(args).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut printed: Vec<String> = lines.by_ref().take(events).collect();
        std::thread::sleep(Duration::from_micros(dice.below(if events == 0 { 20_000 } else { 1_500 }) as u64));
        child.kill().unwrap();
        let killed = child.wait().unwrap().code().is_none();
        printed.extend(lines);
        (printed.join("\n"), killed)
    });
}
