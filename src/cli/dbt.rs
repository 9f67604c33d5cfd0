//! `dagdeck dbt` and `dagdeck fetch-files`.

use super::{Common, Error, Exit, Outcome};
pub use crate::dbt::wrapper::{Args, FetchArgs};
use crate::dbt::{self, Arguments, DbtError};

impl From<DbtError> for Error {
    fn from(error: DbtError) -> Self {
        Self::usage(error)
    }
}

pub fn run(args: Args, common: &Common) -> Outcome {
    if !common.vars.is_empty() {
        return Err(Error::usage("--var does not reach `dagdeck dbt`; give dbt its own --vars"));
    }
    let mut arguments = Arguments::parse(args.words);
    if common.env.is_some() {
        let engine = common.engine()?;
        common.allow_write(&engine)?;
        let (project, environment) = (&engine.services.project, &engine.services.environment);
        if environment.dbt_target.is_none() && project.environments.len() > 1 {
            return Err(Error::usage(format!("environment {} has no dbt_target", environment.name)));
        }
        if let Some(branch) = &environment.branch {
            crate::git::require_clean_branch(&project.root, branch).map_err(Error::usage)?;
        }
        dbt::use_target(&mut arguments, environment)?;
    }
    enter(common)?;
    match common.wrapper.run_dbt(arguments)? {}
}

pub fn fetch(_: FetchArgs, common: &Common) -> Outcome {
    enter(common)?;
    common.wrapper.print_folder()?;
    Ok(Exit::OK)
}

fn enter(common: &Common) -> Result<(), Error> {
    let Some(dir) = &common.dir else { return Ok(()) };
    std::env::set_current_dir(dir).map_err(|error| Error::usage(format!("-C {}: {error}", dir.display())))
}
