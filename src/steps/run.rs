//! The `run` step.

use super::{Attempt, Context, Failure};
use crate::config::CommandLine;
use crate::process::{self, Spec};

pub async fn run(context: &Context, command: &CommandLine, attempt: &Attempt) -> Result<(), Failure> {
    let words = match command {
        // The script is never rewritten: variables reach it through the environment, so a value stays a value.
        CommandLine::Shell(script) => ["bash", "-eo", "pipefail", "-c", script].map(str::to_owned).into(),
        CommandLine::Arguments(words) => context.variables.fill_all(words.iter())?,
    };
    let mut words = words.into_iter().map(Into::into);
    let spec = Spec {
        program: words.next().ok_or_else(|| Failure::last("`run` names no program"))?,
        args: words.collect(),
        dir: context.dir()?.unwrap_or_else(|| context.services.project.root.clone()),
        env: context.variables.0.clone().into_iter().chain(context.env()?).collect(),
        token: Some(attempt.token.clone()),
        interrupt: false,
    };
    let status = process::run(spec, &attempt.stop, |bytes| attempt.log.write(bytes)).await.map_err(Failure::new)?;
    if status.success() { Ok(()) } else { Err(Failure::new(process::describe(status))) }
}
