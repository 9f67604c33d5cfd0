//! A project whose Google services are all one mock.

use std::process::{Child, Command};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::mock::Mock;
use crate::sandbox::{Output, Sandbox, eventually, repository};

pub const INSERT: &str = "INSERT INTO raw.orders VALUES (1)";
pub const STAGE: &str = "stage: {bigquery: {project: acme-stage, location: europe-west3}}";

pub struct Rig {
    pub sandbox: Sandbox,
    pub mock: Mock,
}

impl Rig {
    /// `environments` are entries of a flow mapping, and `steps` the items of area `a`, one a line.
    pub fn new(environments: &str, steps: &str) -> Self {
        let steps: String = steps.lines().map(|step| format!("      - {}\n", step.trim())).collect();
        Self::of(Sandbox::with_config(&format!("environments: {{{environments}}}\nareas:\n  a:\n    steps:\n{steps}")))
    }

    pub fn of(sandbox: Sandbox) -> Self {
        Self { sandbox, mock: Mock::start() }
    }

    /// One step, `a/s`, with any more keys after a comma.
    pub fn sql(sql: &str, more: &str) -> Self {
        Self::new(STAGE, &format!("{{id: s, sql: {}{more}}}", Value::from(sql)))
    }

    /// One step, `a/s`, that builds these definitions in the dataset `shop`.
    pub fn dataform(environments: &str, definitions: &[(&str, &str)]) -> Self {
        let rig = Self::new(environments, "{id: s, dataform: {}}");
        let settings = "defaultProject: acme-prod\ndefaultDataset: shop\ndefaultAssertionDataset: checks\n";
        rig.sandbox.write("workflow_settings.yaml", settings);
        for (name, text) in definitions {
            rig.sandbox.write(format!("definitions/{name}.sqlx"), text);
        }
        rig
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.command(args);
        let hosts = ["BIGQUERY_EMULATOR_HOST", "PUBSUB_EMULATOR_HOST", "GCE_METADATA_HOST"];
        command.envs(hosts.map(|name| (name, self.mock.server.host())));
        command
    }

    /// The mock stands for BigQuery itself, so credentials are on. It is the proxy too, so no call can go past it.
    pub fn signed(&self, args: &[&str]) -> Command {
        let (mut command, url) = (self.command(args), self.mock.server.url());
        command.env("BIGQUERY_EMULATOR_HOST", "").env("DAGDECK_BIGQUERY_ENDPOINT", &url);
        command.env("CLOUDSDK_CONFIG", self.sandbox.path("gcloud")).env("HOME", self.sandbox.root());
        command.envs(["HTTPS_PROXY", "HTTP_PROXY"].map(|name| (name, &url))).env("NO_PROXY", "127.0.0.1");
        command.env_remove("GOOGLE_CLOUD_QUOTA_PROJECT");
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args))
    }

    pub fn start(&self, args: &[&str]) -> Running {
        Running::start(&mut self.command(args))
    }
}

/// A process whose output can be read while it runs. It is killed with the test.
pub struct Running {
    child: Child,
    files: [tempfile::NamedTempFile; 2],
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let files = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
        let child = command.stdout(files[0].reopen().unwrap()).stderr(files[1].reopen().unwrap()).spawn().unwrap();
        Self { child, files }
    }

    fn output(&mut self) -> Output {
        let code = self.child.try_wait().unwrap().and_then(|status| status.code());
        let [stdout, stderr] = self.files.each_ref().map(|file| std::fs::read_to_string(file).unwrap());
        Output { code, stdout, stderr }
    }

    #[track_caller]
    pub fn until_it_says(&mut self, text: &str) {
        eventually(&format!("it says `{text}`"), || {
            let output = self.output();
            output.code.is_some() || output.stdout.contains(text) || output.stderr.contains(text)
        });
        self.output().says(text);
    }

    pub fn signal(self, signal: Signal) -> Output {
        kill(Pid::from_raw(self.child.id().try_into().unwrap()), signal).unwrap();
        self.end()
    }

    #[track_caller]
    pub fn end(mut self) -> Output {
        eventually("it ends", || self.child.try_wait().unwrap().is_some());
        self.output()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A node's last `--json` event.
#[track_caller]
pub fn last_event(output: &Output, node: &str) -> Value {
    output.events("node").into_iter().rfind(|event| event["node"] == node).unwrap_or_else(|| panic!("{output:?}"))
}

/// The code blocks of one language in a page of the manual.
pub fn examples(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository(page)).unwrap();
    let fence = format!("{language}\n");
    text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(&fence)).map(str::to_owned).collect()
}
