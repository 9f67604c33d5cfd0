//! The wrapper's options, and becoming dbt. Both binaries are thin shells over this.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::{Args as _, Parser};

use super::auto_defer::{self, Wishes};
use super::fetch::{self, Fetch};
use super::settings::Settings;
use super::{Arguments, DbtError, Scope};
use crate::config;
use crate::model::Vars;
use crate::process::Spec;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Options before `dbt` or `fetch-files`")]
pub struct Options {
    /// The settings file [default: .dbt-auto-defer.json, in or above the dbt project]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The branch that holds the production manifest [default: origin/gh-pages]
    #[arg(short, long, value_name = "REMOTE/BRANCH")]
    branch: Option<String>,
    /// A file to copy from that branch; may be repeated [default: docs/manifest.json]
    #[arg(short, long, value_name = "FILE")]
    files: Vec<String>,
    /// The folder to copy into [default: target_prod]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The git repository [default: the one that holds the dbt project]
    #[arg(short, long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// Fetch the branch first (the default)
    #[arg(long, overrides_with = "no_fetch")]
    fetch: bool,
    /// Use dbt's production manifest as it was last fetched (with any command)
    #[arg(long, global = true)]
    no_fetch: bool,
    /// Print each action on standard error
    #[arg(long, overrides_with = "no_debug")]
    debug: bool,
    #[arg(long, hide = true)]
    no_debug: bool,
}

/// Run dbt, and fetch the production manifest for it when it needs one
#[derive(clap::Args)]
pub struct Args {
    /// Passed to dbt. --defer, --favor-state, a bare --state and state: selectors get --state added
    #[arg(value_name = "ARG")]
    pub words: Vec<OsString>,
}

/// Fetch the production manifest, and print the folder that holds it
#[derive(clap::Args)]
pub struct FetchArgs {}

/// Parses the process's arguments, leaving all that follows the subcommand `dbt` to dbt.
pub fn parse<P: Parser>() -> P {
    let mut command = P::command();
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let mut at = 1;
    while let Some(word) = words.get(at).and_then(|word| word.to_str()).filter(|word| word.starts_with('-')) {
        at += 1 + usize::from(wants_next_word(&command, word));
    }
    if words.get(at).is_some_and(|word| word == "dbt") {
        words.insert(at + 1, "--".into());
    }
    let mut matches = command.try_get_matches_from_mut(words).unwrap_or_else(|error| error.exit());

    if !matches!(matches.subcommand_name(), Some("dbt" | "fetch-files")) {
        let ours = Options::augment_args(clap::Command::new(""));
        let is_typed =
            |id: &str| id != "no_fetch" && matches.value_source(id) == Some(clap::parser::ValueSource::CommandLine);
        if let Some(name) =
            ours.get_arguments().find(|option| is_typed(option.get_id().as_str())).and_then(|o| o.get_long())
        {
            let message = format!("--{name} goes only with `dbt` and `fetch-files`");
            command.error(clap::error::ErrorKind::ArgumentConflict, message).exit();
        }
    }
    if matches.get_flag("no_fetch") {
        fetch::switch_off();
    }
    P::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.format(&mut command).exit())
}

fn wants_next_word(command: &clap::Command, word: &str) -> bool {
    let mut valued = command.get_arguments().filter(|option| option.get_action().takes_values());
    match word.strip_prefix("--") {
        Some(long) => valued.any(|option| option.get_long() == Some(long)),
        None => valued.any(|option| option.get_short().is_some_and(|short| word == format!("-{short}"))),
    }
}

fn current_dir() -> Result<PathBuf, DbtError> {
    std::env::current_dir().map_err(|error| DbtError(format!("cannot find the current folder: {error}")))
}

impl Options {
    /// Becomes dbt, so that signals, the terminal and the exit status are dbt's own. Returns only to fail.
    pub fn run_dbt(&self, mut arguments: Arguments) -> Result<Infallible, DbtError> {
        let here = current_dir()?;
        let scope = Scope::new(&Vars::new(), Vars::new(), &here);
        let variable = |name: &str| scope.env(name);
        let wishes = Wishes::of(&arguments, &variable, &here);
        if wishes.need_manifest() {
            let out = self.copy_files(&here, &auto_defer::project_dir(&arguments, &variable, &here))?;
            auto_defer::add_state(&mut arguments, &out);
        } else if wishes.state.is_some() {
            arguments.remove_bare("--state");
        }
        if self.debug {
            self.trace(&format!("running {arguments}"));
        }
        let error = Command::new("dbt").args(arguments.words()).exec();
        Err(DbtError(cannot_start("dbt", &error)))
    }

    pub fn print_folder(&self) -> Result<(), DbtError> {
        let here = current_dir()?;
        let scope = Scope::new(&Vars::new(), Vars::new(), &here);
        let out =
            self.copy_files(&here, &auto_defer::project_dir(&Arguments::default(), &|name| scope.env(name), &here))?;
        match std::io::stdout().write_all(&[out.as_os_str().as_encoded_bytes(), b"\n"].concat()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(DbtError(format!("cannot print: {error}"))),
            _ => Ok(()),
        }
    }

    fn copy_files(&self, here: &Path, project: &Path) -> Result<PathBuf, DbtError> {
        let project = project.canonicalize().map_err(|error| DbtError::at(project, error))?;
        let settings = self.settings(here, &project)?;
        let out = settings.out(&project);
        Fetch {
            source: &settings.source(&project),
            out: &out,
            online: !self.no_fetch,
            runner: &run_on_terminal,
            trace: &|line| self.trace(line),
        }
        .run()?;
        Ok(out)
    }

    fn settings(&self, here: &Path, project: &Path) -> Result<Settings, DbtError> {
        let typed = Settings {
            branch: self.branch.clone(),
            repo: self.repo.as_ref().map(|repo| here.join(repo)),
            files: Some(self.files.clone()).filter(|files| !files.is_empty()),
            out: self.out.as_ref().map(|out| here.join(out)),
            ..Settings::default()
        };
        if let Some(file) = &self.config {
            return Ok(typed.over(Settings::read(file, here)?));
        }
        let own = match config::load_without_vars(project) {
            Ok(own) => own.dbt.manifest.map(|manifest| Settings::of_project(&manifest, &own.root)),
            Err(error) if error.is_no_project() => None,
            Err(error) => return Err(DbtError(error.to_string())),
        };
        Ok(own.into_iter().chain(Settings::find(&[project, here])?).fold(typed, Settings::over))
    }

    fn trace(&self, line: &str) {
        if self.debug {
            let _ = writeln!(std::io::stderr(), "{line}");
        }
    }
}

/// git and ssh can still ask for a password, since they open the terminal themselves; standard input stays dbt's.
fn run_on_terminal(spec: Spec) -> Result<(std::process::ExitStatus, String), String> {
    let output = Command::new(&spec.program).args(spec.args).current_dir(spec.dir).output();
    let output = output.map_err(|error| cannot_start(&spec.program.to_string_lossy(), &error))?;
    Ok((output.status, String::from_utf8_lossy(&output.stderr).into_owned()))
}

fn cannot_start(program: &str, error: &std::io::Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => format!("{program} was not found on PATH; install it, or activate its environment"),
        _ => format!("cannot start {program}: {error}"),
    }
}
