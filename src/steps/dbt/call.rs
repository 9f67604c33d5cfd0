//! A step's dbt command with its target and vars in place, and running dbt in a folder of the step's own.

use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use sha2::{Digest, Sha256};

use super::lock::{self, Guard};
use crate::dbt::auto_defer::{self, Wishes};
use crate::dbt::events::{Event, Level, Reader};
use crate::dbt::{self, Arguments, ProjectFile, Scope};
use crate::model::{Details, Vars};
use crate::process::{self, Spec};
use crate::steps::{Attempt, Context, Failure, Report, log_and_stop};

/// Options that only a command which builds takes.
pub const BUILD_OPTIONS: &[&str] = &[
    "--empty",
    "--no-empty",
    "--event-time-start",
    "--event-time-end",
    "--export-saved-queries",
    "--no-export-saved-queries",
    "--include-saved-query",
    "--no-include-saved-query",
    "--full-refresh",
    "--sample",
    "--show",
];

pub const SELECTION_OPTIONS: &[&str] =
    &["--select", "--models", "--exclude", "--selector", "--resource-type", "--exclude-resource-type"];

pub struct Call {
    pub context: Context,
    /// With no option about state or deferral: `wishes` has those.
    pub arguments: Arguments,
    pub wishes: Wishes,
    pub project: ProjectFile,
    pub target: Option<String>,
    /// Where dbt starts.
    pub dir: PathBuf,
    pub env: Vars,
    /// Whether the step asks for dbt's debug lines.
    pub verbose: bool,
    /// The step's own `--target-path`.
    own_target_path: Option<PathBuf>,
}

/// How a dbt process ended.
pub struct Ending {
    pub status: ExitStatus,
    complaint: String,
}

impl Ending {
    /// What dbt said was wrong, apart from single nodes.
    pub fn failure(&self) -> Failure {
        match self.complaint.trim().trim_start_matches("Encountered an error:").trim() {
            "" => Failure::new(format!("dbt ended with {}", process::describe(self.status))),
            complaint => Failure::new(format!("dbt: {complaint}")),
        }
    }

    pub fn check(&self) -> Result<(), Failure> {
        if self.status.success() { Ok(()) } else { Err(self.failure()) }
    }
}

impl Call {
    pub fn new(context: Context, words: &[String]) -> Result<Self, Failure> {
        let words = context.variables.fill_all(words.iter())?;
        let mut arguments = Arguments::parse(words).without_clusters();
        if arguments.command() == "retry" {
            return Err(Failure::last("`dbt retry` cannot be a step; `dagdeck retry` runs what is missing"));
        }
        let dir = context.dir()?.unwrap_or_else(|| context.services.project.dbt.dir.clone());
        let env = context.env()?;
        let scope = Scope::new(&context.user_vars, env.clone(), &dir);
        let lookup = |name: &str| scope.env(name);

        dbt::use_target(&mut arguments, &context.services.environment).map_err(Failure::last)?;
        let vars = dbt::merge_vars(&context.user_vars, arguments.value("--vars"), &context.options.vars);
        if let Some(vars) = vars.map_err(Failure::last)? {
            arguments.set("--vars", [vars]);
        }
        if context.options.full_refresh && ["build", "run", "seed", "clone"].contains(&arguments.command()) {
            arguments.set_flag("--full-refresh");
        }

        let project = ProjectFile::read(&dir, &arguments, scope.clone()).map_err(Failure::last)?;
        let target = project.target.as_ref().map(|target| target.name.clone());
        let wishes = Wishes::of(&arguments, &lookup, &dir);
        let own_target_path = arguments.value("--target-path").map(|path| project.dir.join(path));
        let level = auto_defer::option(&arguments, &lookup, "--log-level");
        let verbose = arguments.flag("--debug") == Some(true) || level.as_deref() == Some("debug");
        arguments.remove(&["--state", "--defer-state", "--defer", "--no-defer", "--favor-state", "--no-favor-state"]);
        arguments.remove(&["--target-path", "--debug"]);
        Ok(Self { context, arguments, wishes, project, target, dir, env, verbose, own_target_path })
    }

    /// Says which target is in use.
    pub fn introduce(&self, attempt: &Attempt) {
        attempt.report(Report::Details(Details { dbt_target: self.target.clone(), ..Details::default() }));
    }

    /// The folder that all steps of this environment share.
    pub fn environment_dir(&self) -> PathBuf {
        let services = &self.context.services;
        services.state.dbt().join("steps").join(folder_name(&services.environment.name))
    }

    /// A folder that no other step or environment uses.
    pub fn work_dir(&self, purpose: &str) -> PathBuf {
        self.environment_dir().join(folder_name(self.context.step.id.as_str())).join(purpose)
    }

    pub fn target_path(&self) -> PathBuf {
        self.own_target_path.clone().unwrap_or_else(|| self.work_dir("target"))
    }

    /// Keeps other dbt calls, of any process, out of a folder.
    pub async fn lock_dir(&self, dir: &Path, attempt: Option<&Attempt>) -> Result<Guard, Failure> {
        let name = folder_name(&dir.to_string_lossy());
        lock::take(
            &self.context.services,
            &name,
            lock::Mode::Alone,
            "another dbt call is using the same folder",
            attempt,
        )
        .await
    }

    /// A DuckDB file admits one process, also for an environment that only reads another's; and `deps` and `clean`
    /// change the project under any other call.
    pub async fn lock_project(&self, attempt: Option<&Attempt>) -> Result<Guard, Failure> {
        let adapter = self.project.target.as_ref().and_then(|target| target.adapter.as_deref());
        let (mode, reason) = match (self.arguments.command(), adapter) {
            ("deps" | "clean", _) => (lock::Mode::Alone, "another dbt call is using the project's packages"),
            (_, Some("duckdb")) => (lock::Mode::Alone, "another dbt call has the DuckDB file open"),
            _ => (lock::Mode::Shared, "another dbt call is changing the project's packages"),
        };
        lock::take(&self.context.services, "project", mode, reason, attempt).await
    }

    /// The options that decide how the project is parsed, for another subcommand.
    pub fn for_command(&self, command: &str) -> Arguments {
        let mut arguments = self.arguments.clone();
        arguments.set_command(command).remove(BUILD_OPTIONS).remove(&["--threads", "--store-failures", "--sqlparse"]);
        arguments.set_flag("--no-defer").set_flag("--no-favor-state");
        arguments
    }

    /// Runs dbt with its artifacts in `target_path`, and gives each log event to `each`.
    pub async fn invoke(
        &self,
        mut arguments: Arguments,
        target_path: &Path,
        attempt: Option<&Attempt>,
        mut each: impl FnMut(Event) + Send,
    ) -> Result<Ending, Failure> {
        self.context.services.state.create().map_err(|error| cannot_write(target_path, error))?;
        crate::private::create_dir(target_path).map_err(|error| cannot_write(target_path, error))?;
        // Only the debug level has an event for the start and the end of every node.
        arguments.set("--log-format", ["json"]).set("--log-level", ["debug"]);
        arguments.set_flag("--no-quiet").set_flag("--no-use-colors");
        // dbt's own log file would be shared between steps, and would hold secrets unmasked.
        if !arguments.has("--log-path") {
            arguments.set("--log-level-file", ["none"]).set("--log-path", [target_path]);
        }
        // Not every subcommand has the option, but all ignore the variable. Newer versions prefer the longer name.
        let mut env: Vec<(String, String)> = self.env.clone().into_iter().collect();
        let renamed = Some("DBT_ENGINE_TARGET_PATH").filter(|name| self.project.scope.env(name).is_some());
        let names = renamed.into_iter().chain(["DBT_TARGET_PATH"]);
        env.extend(names.map(|name| (name.to_owned(), target_path.to_string_lossy().into_owned())));
        let spec = Spec {
            program: "dbt".into(),
            args: arguments.words(),
            dir: self.dir.clone(),
            env,
            token: attempt.map(|attempt| attempt.token.clone()),
            // On SIGINT dbt cancels its queries; on SIGTERM it leaves them running.
            interrupt: true,
        };

        let (mut errors, mut stray) = (String::new(), String::new());
        let mut note = |event: Event| {
            if event.name.is_empty() && !event.message.is_empty() {
                stray.clone_from(&event.message);
            } else if event.level == Level::Error && event.name != "MainStackTrace" && errors.len() < MOST_REASON_BYTES
            {
                errors += &format!("{}\n", event.message.trim());
            }
            each(event);
        };
        let mut reader = Reader::default();
        let (_, stop) = log_and_stop(attempt);
        let status = process::run(spec, &stop, |chunk| reader.feed(chunk, &mut note)).await.map_err(Failure::last)?;
        reader.finish(&mut note);
        let mut complaint = if errors.is_empty() { stray } else { errors };
        // A value that is cut short would no longer be recognised as a secret.
        complaint = self.context.services.secrets.mask(&complaint).into_owned();
        complaint.truncate(complaint.floor_char_boundary(MOST_REASON_BYTES));
        Ok(Ending { status, complaint })
    }
}

const MOST_REASON_BYTES: usize = 2000;

pub fn cannot_write(path: &Path, error: std::io::Error) -> Failure {
    Failure::new(format!("cannot write {}: {error}", path.display()))
}

/// Readable, one path component whatever the text, and different for different texts.
pub fn folder_name(text: &str) -> String {
    let readable: String = text.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let digest: String = Sha256::digest(text).iter().take(4).map(|byte| format!("{byte:02x}")).collect();
    format!("{}-{digest}", &readable[readable.len().saturating_sub(40)..])
}
