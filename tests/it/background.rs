//! A program that runs beside a test, with its outputs in files.

use std::fs;
use std::process::{Child, Command};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use crate::sandbox::{Output, eventually};

/// Stopped when it is dropped.
pub struct Background {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Background {
    pub fn start(command: &mut Command) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let child = command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        Self { child, stdout, stderr }
    }

    /// Returns once the listener is ready.
    #[track_caller]
    pub fn listening(command: &mut Command) -> Self {
        let mut listener = Self::start(command.arg("--json"));
        listener.hears(r#"{"event":"listening"}"#);
        listener
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The whole lines so far.
    pub fn output(&mut self) -> Output {
        let code = self.child.try_wait().unwrap().and_then(|status| status.code());
        let lines = |file: &NamedTempFile| {
            let text = String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
            text[..text.rfind('\n').map_or(0, |end| end + 1)].to_owned()
        };
        Output { code, stdout: lines(&self.stdout), stderr: lines(&self.stderr) }
    }

    #[track_caller]
    fn until(&mut self, what: &str, condition: impl Fn(&Output) -> bool) {
        eventually(what, || {
            let output = self.output();
            let met = condition(&output);
            assert!(met || output.code.is_none(), "it ended before {what}: {output:#?}");
            met
        });
    }

    #[track_caller]
    pub fn hears(&mut self, text: &str) {
        self.until(&format!("it says `{text}`"), |output| output.stdout.contains(text) || output.stderr.contains(text));
    }

    /// Waits until so many of its runs have ended.
    #[track_caller]
    pub fn ends_runs(&mut self, count: usize) {
        let ended = |output: &Output| output.events("run").iter().filter(|run| run["state"] != "started").count();
        self.until(&format!("{count} runs have ended"), |output| ended(output) >= count);
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
    }

    #[track_caller]
    pub fn wait(mut self) -> Output {
        eventually("it has ended", || self.child.try_wait().unwrap().is_some());
        self.output()
    }

    #[track_caller]
    pub fn stop(self, signal: Signal) -> Output {
        self.signal(signal);
        self.wait()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("process {}: {:#?}", self.id(), self.output());
        }
        if self.child.try_wait().unwrap().is_none() {
            [Signal::SIGTERM, Signal::SIGCONT].into_iter().for_each(|signal| self.signal(signal));
            let _ = self.child.wait();
        }
    }
}
