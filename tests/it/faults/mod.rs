//! Injected faults: dead processes, rival processes, and a state folder that cannot be used.

mod crashes;
mod pruning;
mod random_crashes;
mod rivals;
mod state_folder;

use std::fs::File;
use std::process::{Child, Stdio};

use dagdeck::journal::{Journal, StateDir};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::sandbox::{Output, Sandbox, eventually};

/// dagdeck running beside the test, with both outputs in a file. It is killed if the test ends first.
pub struct Background<'a> {
    project: &'a Sandbox,
    child: Child,
    file: String,
}

impl<'a> Background<'a> {
    pub fn start(project: &'a Sandbox, args: &[&str]) -> Self {
        let file = format!("../output-{}", uuid::Uuid::new_v4());
        let output = File::create(project.path(&file)).unwrap();
        let child = project.command(args).stderr(output.try_clone().unwrap()).stdout(Stdio::from(output)).spawn();
        Self { project, child: child.unwrap(), file }
    }

    pub fn output(&self) -> String {
        self.project.read(&self.file)
    }

    pub fn until_it_says(self, text: &str) -> Self {
        eventually(&format!("dagdeck says `{text}`"), || self.output().contains(text));
        self
    }

    pub fn signal(self, signal: Signal) -> Output {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
        self.wait()
    }

    pub fn wait(mut self) -> Output {
        eventually("dagdeck ends", || self.child.try_wait().unwrap().is_some());
        Output { code: self.child.wait().unwrap().code(), stdout: self.output(), stderr: String::new() }
    }
}

impl Drop for Background<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn journal(project: &Sandbox) -> Journal {
    Journal::open(&StateDir::at(project.path(".dagdeck"))).unwrap()
}

/// The state of each run, newest first.
fn phases(project: &Sandbox) -> Vec<String> {
    let runs = project.run(&["runs", "--json"]).exits(0).json();
    runs.as_array().unwrap().iter().map(|run| run["state"].as_str().unwrap().to_owned()).collect()
}
