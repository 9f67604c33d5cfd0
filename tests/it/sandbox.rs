//! A project in a temporary folder, and the real binary run against it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const DAGDECK: &str = env!("CARGO_BIN_EXE_dagdeck");

/// Nothing listens on this loopback port, so a Google client that a test has not given a server reaches nothing.
const NO_SERVER: &str = "127.0.0.1:1";

pub struct Sandbox {
    dir: tempfile::TempDir,
}

/// A path in this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Polls until `condition` holds; the limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let limit = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < limit, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Sandbox {
    pub fn empty() -> Self {
        let sandbox = Self { dir: tempfile::tempdir().unwrap() };
        fs::create_dir(sandbox.root()).unwrap();
        sandbox
    }

    pub fn with_config(yaml: &str) -> Self {
        let sandbox = Self::empty();
        sandbox.write("dagdeck.yaml", yaml);
        sandbox
    }

    /// A copy of a folder of this repository, without its state.
    pub fn copy_of(folder: &str) -> Self {
        let sandbox = Self::empty();
        let source = repository(folder);
        let entries = walkdir::WalkDir::new(&source).into_iter().filter_entry(|entry| entry.file_name() != ".dagdeck");
        for entry in entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
            let copy = sandbox.path(entry.path().strip_prefix(&source).unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(entry.path(), copy).unwrap();
        }
        sandbox
    }

    pub fn root(&self) -> PathBuf {
        self.dir.path().canonicalize().unwrap().join("project")
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root().join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    /// Empty if there is no such file.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    /// The environment that keeps a program away from the user's settings, credentials and real services.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let outside = |name: &str| self.dir.path().join(name).display().to_string();
        vec![
            ("BIGQUERY_EMULATOR_HOST", NO_SERVER.into()),
            ("PUBSUB_EMULATOR_HOST", NO_SERVER.into()),
            ("GCE_METADATA_HOST", NO_SERVER.into()),
            ("GOOGLE_APPLICATION_CREDENTIALS", outside("no-credentials.json")),
            ("XDG_CONFIG_HOME", outside("config")),
            ("DAGDECK_STATE_DIR", String::new()),
            ("GITHUB_ACTIONS", String::new()),
            ("DO_NOT_TRACK", "1".into()),
            ("DBT_SEND_ANONYMOUS_USAGE_STATS", "false".into()),
            ("METADATA_SERVER_DETECTION", "none".into()),
        ]
    }

    /// Any program, in the project's folder and with `environment`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.root()).envs(self.environment()).stdin(Stdio::null());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(DAGDECK);
        command.args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args))
    }

    /// The rows of `dagdeck query --json`.
    #[track_caller]
    pub fn query(&self, environment: &str, sql: &str) -> Value {
        self.run(&["query", "--json", "--yes", "-e", environment, sql]).exits(0).json()
    }
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that one of the two outputs has the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(found, "no `{text}` in\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}", self.stdout))
    }

    /// The `--json` events of one kind.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let events = self.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        events.filter(|event| event["event"] == kind).collect()
    }

    /// The nodes that entered a state, in order.
    pub fn nodes(&self, state: &str) -> Vec<String> {
        let events = self.events("node").into_iter().filter(|event| event["state"] == state);
        events.map(|event| event["node"].as_str().unwrap().to_owned()).collect()
    }

    /// A node's last state, or "" if it never reported.
    pub fn state(&self, node: &str) -> String {
        let last = self.events("node").into_iter().rfind(|event| event["node"] == node);
        last.map(|event| event["state"].as_str().unwrap().to_owned()).unwrap_or_default()
    }

    /// The `subjectArea` of each announcement, in order.
    pub fn announced(&self) -> Vec<String> {
        let messages = self.events("message");
        messages.iter().filter_map(|event| event["attributes"]["subjectArea"].as_str().map(str::to_owned)).collect()
    }
}
