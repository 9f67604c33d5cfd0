//! Compiling for a step, once for all steps whose files and options are the same.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::catalog::{Catalog, Ix};
use super::selection::select;
use crate::config::{DataformStep, Project, Step, StepKind};
use crate::dataform::{self, CompileError, Options, Problem, Sources, Stamp};
use crate::model::{NodeId, RunOptions, Variables};
use crate::steps::{Context, Failure, Services};

/// A listener compiles with new vars every day, so only the latest few compiles are kept.
const KEPT: usize = 8;

/// Compiles that steps share while the files are unchanged.
#[derive(Default)]
pub struct Shared {
    compiles: Mutex<Vec<(Key, Arc<OnceLock<Outcome>>)>>,
    /// The last look at a folder, and the previews that it was for.
    look: Mutex<Option<(Round, PathBuf, Stamp)>>,
}

/// Previews that share their options are made together, and run nothing that could change a file between them.
type Round = Arc<RunOptions>;

#[derive(PartialEq)]
struct Key {
    dir: PathBuf,
    options: Options,
    stamp: Stamp,
}

pub type Outcome = Result<Arc<Compiled>, CompileError>;

pub struct Compiled {
    pub catalog: Catalog,
    nodes: OnceLock<Vec<Vec<NodeId>>>,
    earlier: Mutex<Option<Earlier>>,
}

/// The files of the project at some git ref, by their digest, and what they compile to.
type Earlier = (u64, Option<Arc<Catalog>>);

impl Shared {
    fn stamp(&self, dir: &Path, round: Option<Round>) -> Stamp {
        let Some(round) = round else { return dataform::stamp(dir) };
        let mut look = self.look.lock().unwrap_or_else(PoisonError::into_inner);
        look.take_if(|(old, seen, _)| !Arc::ptr_eq(old, &round) || seen != dir);
        look.get_or_insert_with(|| (round, dir.to_owned(), dataform::stamp(dir))).2
    }

    /// Blocks, also while another step is making the same compile.
    fn get(&self, dir: &Path, options: Options, round: Option<Round>) -> Outcome {
        let key = Key { dir: dir.to_owned(), options: options.clone(), stamp: self.stamp(dir, round) };
        let cell = {
            let mut kept = self.compiles.lock().unwrap_or_else(PoisonError::into_inner);
            // A failure may have a cause outside the files, such as a missing program, so it is tried again.
            kept.retain(|(old, cell)| {
                (old.dir != key.dir || old.stamp == key.stamp) && !matches!(cell.get(), Some(Err(_)))
            });
            let known = kept.iter().position(|(old, _)| *old == key);
            let cell = known.map(|place| kept.remove(place).1).unwrap_or_default();
            kept.insert(0, (key, cell.clone()));
            kept.truncate(KEPT);
            cell
        };
        let compile = || {
            let graph = dataform::compile(&Sources::Folder(dir.to_owned()), &options)?;
            Ok(Arc::new(Compiled { catalog: Catalog::new(graph), nodes: OnceLock::new(), earlier: Mutex::default() }))
        };
        cell.get_or_init(compile).clone()
    }
}

/// The Dataform project of a step.
#[derive(Clone)]
pub struct Folder {
    pub dir: PathBuf,
    /// The way to it from the project's root.
    shown: PathBuf,
}

impl Folder {
    pub fn new(project: &Project, dir: PathBuf) -> Self {
        Self { shown: dir.strip_prefix(&project.root).unwrap_or(&dir).components().collect(), dir }
    }

    pub fn of(project: &Project, step: &Step, variables: &Variables) -> Result<Self, Failure> {
        let own = step.dir.as_deref().map(|dir| variables.fill(dir)).transpose()?;
        Ok(Self::new(project, own.map_or_else(|| project.dataform.dir.clone(), |dir| project.root.join(dir))))
    }

    /// A file of the Dataform project, relative to the project's root.
    pub fn show(&self, file: &Path) -> PathBuf {
        self.shown.join(file).components().filter(|part| *part != std::path::Component::CurDir).collect()
    }

    pub async fn compile_for(&self, context: &Context, options: Options) -> Outcome {
        self.compile(&context.services, options, context.run.is_none().then(|| context.options.clone())).await
    }

    /// The files of its errors are relative to the project's root.
    pub async fn compile(&self, services: &Arc<Services>, options: Options, round: Option<Round>) -> Outcome {
        let (services, dir) = (services.clone(), self.dir.clone());
        let outcome = tokio::task::spawn_blocking(move || services.dataform.get(&dir, options, round)).await;
        let stopped = |error| {
            CompileError(vec![Problem { message: format!("the compile stopped: {error}"), ..Problem::default() }])
        };
        outcome.map_err(stopped)?.map_err(|mut error| {
            for problem in error.0.iter_mut().filter(|problem| !problem.file_name.is_empty()) {
                problem.file_name = self.show(problem.file_name.as_ref()).display().to_string();
            }
            error
        })
    }
}

pub fn options(context: &Context) -> Options {
    let services = &context.services;
    Options::new(&services.project, &services.environment, &context.user_vars, context.schema_suffix())
}

/// Every `dataform` step of the project.
pub fn steps(project: &Project) -> impl Iterator<Item = (&Step, &DataformStep)> {
    project
        .steps()
        .filter_map(|step| if let StepKind::Dataform(selection) = &step.kind { Some((step, selection)) } else { None })
}

impl Compiled {
    /// What a step selects. With no `dagdeck.yaml`, the one step runs the unit tests too.
    pub fn selected(&self, project: &Project, step: &DataformStep, variables: &Variables) -> Result<Vec<Ix>, Failure> {
        if project.file.is_none() {
            return Ok((0..self.catalog.entries.len()).collect());
        }
        let step = DataformStep {
            tags: variables.fill_all(&step.tags)?,
            actions: variables.fill_all(&step.actions)?,
            ..*step
        };
        select(&self.catalog, &step).map_err(Failure::last)
    }

    /// What other files compile to under the same options; `None` if they do not. The steps of a run all ask about
    /// the same files, so the last answer is kept. Blocks.
    pub fn earlier(&self, dir: PathBuf, files: Vec<(PathBuf, Vec<u8>)>, options: &Options) -> Option<Arc<Catalog>> {
        let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(&files);
        let mut kept = self.earlier.lock().unwrap_or_else(PoisonError::into_inner);
        kept.take_if(|(old, _)| *old != digest);
        let compile =
            || dataform::compile(&Sources::Files { dir, files }, options).ok().map(Catalog::new).map(Arc::new);
        kept.get_or_insert_with(|| (digest, compile())).1.clone()
    }

    /// The nodes that build an action, one for each step that selects it.
    pub fn nodes(&self, context: &Context, folder: &Folder, ix: Ix) -> &[NodeId] {
        let all = self.nodes.get_or_init(|| {
            let project = &context.services.project;
            let mut nodes = vec![Vec::new(); self.catalog.entries.len()];
            for (step, selection) in steps(project) {
                let mut variables = project.variables(&context.options, context.run, Some(step.id.area()));
                let own = step.vars.iter().filter(|(name, _)| !context.options.vars.contains_key(*name));
                let own: Vec<_> =
                    own.filter_map(|(name, text)| Some((name.clone(), variables.fill(text).ok()?))).collect();
                variables.0.extend(own);
                if Folder::of(project, step, &variables).is_ok_and(|other| other.dir == folder.dir) {
                    // A step whose selection is wrong fails by itself, and builds nothing.
                    for ix in self.selected(project, selection, &variables).unwrap_or_default() {
                        nodes[ix].push(step.id.child(&self.catalog[ix].name));
                    }
                }
            }
            nodes
        });
        &all[ix]
    }
}
