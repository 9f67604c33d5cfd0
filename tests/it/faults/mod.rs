//! Injected faults: dead processes, rival processes, and a state folder that cannot be used.

mod crashes;
mod interop;
mod promises;
mod pruning;
mod random_crashes;
mod released_state;
mod rivals;
mod state_folder;

use dagdeck::journal::{Journal, StateDir};

use crate::background::Background;
use crate::sandbox::Sandbox;

/// Starts dagdeck beside the test, and returns once it has printed the text.
#[track_caller]
fn until(project: &Sandbox, args: &[&str], text: &str) -> Background {
    let mut dagdeck = Background::start(&mut project.command(args));
    dagdeck.hears(text);
    dagdeck
}

fn journal(project: &Sandbox) -> Journal {
    Journal::open(&StateDir::at(project.path(".dagdeck"))).unwrap()
}

/// The state of each run, newest first.
fn phases(project: &Sandbox) -> Vec<String> {
    let runs = project.run(&["runs", "--json"]).exits(0).json();
    runs.as_array().unwrap().iter().map(|run| run["state"].as_str().unwrap().to_owned()).collect()
}
