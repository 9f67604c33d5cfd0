//! The commands that read history, and the TUI, in a large project after few runs and after many.

use std::time::Duration;

use crate::measure::{race, time};
use crate::sandbox::Sandbox;
use crate::{processes, report, tools, tui};

/// A project of 5,500 nodes, with one run of all of them.
fn project() -> Sandbox {
    let yaml = processes::config(500).replacen("run: [/usr/bin/true]", "run: [echo, first]", 1);
    let project = Sandbox::with_config(&yaml);
    time(&mut tools::dagdeck(&project, &["run", "--no-tui"]));
    project
}

/// Adds runs of one area each, and then one of everything but the first area.
fn add_runs(project: &Sandbox, runs: usize) {
    for run in 1..runs {
        time(&mut tools::dagdeck(project, &["run", "--no-tui", &format!("a{}", 1 + run % 499)]));
    }
    time(&mut tools::dagdeck(project, &["run", "--no-tui", "--exclude", "a0"]));
}

pub fn run() {
    let project = project();
    tui::keys_among_steps(&project);
    for (added, runs) in [(9, 10), (990, 1_000)] {
        add_runs(&project, added);
        for args in [&["plan"][..], &["runs"], &["logs", "a0/s0"], &["retry", "--no-tui", "a0"], &["check"]] {
            let [own] = race(9, [&mut || time(&mut tools::dagdeck(&project, args))]);
            let job = format!("`{}`, 5,500 nodes, {runs} past runs", args[0]);
            report::alone(&job, own.wall, Some(Duration::from_millis(200)));
        }
        tui::opening(&format!("TUI opening, 5,500 nodes, {runs} past runs"), &project, "✓ succeeded", 200);
    }
}
