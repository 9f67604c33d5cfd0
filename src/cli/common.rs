//! The options that every command takes, and what they open.

use std::io::IsTerminal;
use std::path::PathBuf;

use super::Error;
use crate::config::{self, Project};
use crate::engine::{Engine, Request};
use crate::journal::{Journal, StateDir};
use crate::model::{RunId, Vars, session};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Work as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub dir: Option<PathBuf>,
    /// The environment [default: the first that is not protected]
    #[arg(short, long, value_name = "NAME", global = true)]
    pub env: Option<String>,
    /// Set a variable, over the config's
    #[arg(long = "var", value_name = "K=V", global = true, value_parser = parse_var)]
    pub vars: Vec<(String, String)>,
    /// Add _S to the name of every dataset that Dataform builds
    #[arg(long, value_name = "S", global = true, value_parser = config::names::schema_suffix)]
    pub schema_suffix: Option<String>,
    /// The instant that the run is for: a date, a date and time, or `now`
    #[arg(long, value_name = "TIME", global = true)]
    pub session: Option<String>,
    /// How many nodes may run at once [default: the number of cores, at least 4]
    #[arg(short, long, value_name = "N", global = true)]
    pub jobs: Option<std::num::NonZeroUsize>,
    /// Print plain lines, even on a terminal
    #[arg(long, global = true)]
    pub no_tui: bool,
    /// Print JSON (implies --no-tui)
    #[arg(long, global = true)]
    pub json: bool,
    /// Write to a protected environment without asking
    #[arg(long, global = true)]
    pub yes: bool,
    #[command(flatten)]
    pub wrapper: crate::dbt::wrapper::Options,
}

fn parse_var(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("write it as NAME=VALUE".to_owned()),
    }
}

impl Common {
    /// The folder to work in: `-C`, else the current one.
    pub fn dir(&self) -> PathBuf {
        self.dir.clone().unwrap_or_else(|| ".".into())
    }

    /// clap keeps a global option's values from one side of a command only, so `--var` is read again from each.
    pub fn gather_vars(&mut self, command: fn() -> clap::Command) {
        const ID: &str = "vars";
        fn offer(command: clap::Command, option: &clap::Arg) -> clap::Command {
            command.mut_subcommands(|inner| offer(inner.arg(option), option))
        }
        if self.vars.is_empty() {
            return;
        }
        let command = command().mut_arg(ID, |option| option.global(false));
        let option = command.get_arguments().find(|option| option.get_id() == ID).cloned();
        if let Some(Ok(matches)) = option.map(|option| offer(command, &option).try_get_matches()) {
            let sides = std::iter::successors(Some(&matches), |outer| outer.subcommand().map(|(_, inner)| inner));
            self.vars = sides.filter_map(|side| side.get_many::<(String, String)>(ID)).flatten().cloned().collect();
        }
    }

    pub fn vars(&self) -> Vars {
        self.vars.iter().cloned().collect()
    }

    pub fn project(&self) -> Result<Project, Error> {
        let project = config::load(&self.dir(), &self.vars())?;
        // A run journals its `--var`s, and can leave out only the values that it finds in the environment again.
        let exposed = |(name, value): &&(String, String)| {
            project.secrets.contains(name) && std::env::var(name).as_ref() != Ok(value)
        };
        match self.vars.iter().find(exposed) {
            Some((name, _)) => Err(Error::usage(format!(
                "{name} is listed under `secrets`, so give its value as an environment variable and not by --var alone"
            ))),
            None => Ok(project),
        }
    }

    pub fn engine(&self) -> Result<Engine, Error> {
        Ok(Engine::new(self.project()?, self.env.as_deref())?)
    }

    /// For commands about past runs, which need no `--var`. A run that is named says which environment is meant.
    pub fn engine_of_run(&self, run: Option<RunId>) -> Result<Engine, Error> {
        let project = config::load_without_vars(&self.dir())?;
        let mut environment = self.env.clone();
        if let (None, Some(run)) = (&environment, run)
            && let Some(journal) = Journal::open_existing(&StateDir::of(&project.root))?
        {
            environment = journal.run(run)?.map(|summary| summary.options.environment);
        }
        Ok(Engine::new(project, environment.as_deref())?)
    }

    /// A request for everything, with these options.
    pub fn request(&self, project: &Project) -> Result<Request, Error> {
        // An exported build passes an empty `--session=` where its message has no session time.
        let given = self.session.as_deref().filter(|text| !text.trim().is_empty());
        let session_time = given.map(|text| session::parse(text, &project.timezone));
        Ok(Request {
            session_time: session_time.transpose().map_err(|error| Error::usage(format!("--session: {error}")))?,
            vars: self.vars(),
            schema_suffix: self.schema_suffix.clone(),
            jobs: self.jobs.map(usize::from),
            ..Request::default()
        })
    }

    pub fn wants_tui(&self) -> bool {
        !self.no_tui && !self.json && std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
    }

    /// Headless, a write to a protected environment needs `--yes`.
    pub fn allow_write(&self, engine: &Engine) -> Result<(), Error> {
        let environment = &engine.services.environment;
        if environment.protected && !self.yes {
            return Err(Error::usage(format!(
                "environment {} is protected; add --yes to write to it",
                environment.name
            )));
        }
        Ok(())
    }
}
