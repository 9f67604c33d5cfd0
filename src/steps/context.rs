//! What a step knows of its project, environment and run.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::{Failure, dataform, dbt, wait};
use crate::bus::{self, Bus};
use crate::config::{Environment, Project, Step};
use crate::journal::{Secrets, StateDir};
use crate::model::{Outline, RunId, RunOptions, Variables, Vars};
use crate::warehouse::Warehouses;

/// What all steps of one environment share in a process. Making it opens nothing.
pub struct Services {
    pub project: Arc<Project>,
    pub environment: Environment,
    pub state: StateDir,
    pub secrets: Secrets,
    pub warehouses: Warehouses,
    pub bus: Arc<dyn Bus>,
    pub dataform: dataform::Shared,
    pub dbt: dbt::Shared,
    pub waits: wait::Shared,
    outline: OnceLock<Outline>,
}

impl Services {
    pub fn new(project: Arc<Project>, environment: Environment) -> Self {
        let state = StateDir::of(&project.root);
        let secrets = Secrets::of(&project);
        Self {
            warehouses: Warehouses::new(&project, &environment, &state.warehouses()),
            bus: bus::open(&environment, &state.buses(), &secrets),
            dataform: Default::default(),
            dbt: Default::default(),
            waits: Default::default(),
            outline: OnceLock::new(),
            project,
            environment,
            state,
            secrets,
        }
    }

    /// The project's, as all runs of this config share it.
    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| self.project.outline().into())
    }
}

#[derive(Clone)]
pub struct Context {
    pub services: Arc<Services>,
    pub options: Arc<RunOptions>,
    /// `None` in a preview.
    pub run: Option<RunId>,
    pub step: Step,
    /// Every variable, with the outputs of earlier steps and the step's own `vars`.
    pub variables: Variables,
    /// Those that Dataform and dbt get: the project's, the environment's, the step's and `--var`.
    pub user_vars: Vars,
}

impl Context {
    /// `variables` are the area's, with the outputs that the step can see.
    pub fn new(
        services: Arc<Services>,
        options: Arc<RunOptions>,
        run: Option<RunId>,
        step: Step,
        mut variables: Variables,
    ) -> Result<Self, Failure> {
        services.warehouses.claim_suffix(options.schema_suffix.as_deref());
        let mut own = variables.fill_values(&step.vars)?;
        own.retain(|name, _| !options.vars.contains_key(name));
        let mut user_vars = services.project.user_vars(&options);
        user_vars.extend(own.clone());
        variables.0.extend(own);
        Ok(Self { services, options, run, step, variables, user_vars })
    }

    /// The step's `dir`, filled in, where it has one.
    pub fn dir(&self) -> Result<Option<PathBuf>, Failure> {
        let dir = self.step.dir.as_deref().map(|dir| self.variables.fill(dir)).transpose()?;
        Ok(dir.map(|dir| self.services.project.root.join(dir)))
    }

    /// The step's `env`, filled in.
    pub fn env(&self) -> Result<Vars, Failure> {
        Ok(self.variables.fill_values(&self.step.env)?)
    }

    /// `--schema-suffix`, else the environment's.
    pub fn schema_suffix(&self) -> Option<&str> {
        self.options.schema_suffix.as_deref().or(self.services.environment.schema_suffix.as_deref())
    }
}
