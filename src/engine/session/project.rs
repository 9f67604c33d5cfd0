//! Keeping a front end's picture of the project fresh: config, compiled actions, defer state and rows.

use std::sync::Arc;

use tokio_util::task::AbortOnDropHandle;

use super::watch::Watcher;
use super::{Keeper, Update};
use crate::engine::handle::Input;
use crate::engine::{Engine, EngineError, masking};
use crate::model::{Details, NodeId, NodeKind, NodeSpec};
use crate::steps::{self, Actions};

const PREVIEW_ROWS: usize = 50;

/// What slow work reports. `round` and `environment` say whether it is about what is still shown.
pub(super) enum Background {
    FilesChanged,
    Watching(Watcher),
    Compiled { round: Arc<()>, step: NodeId, actions: Result<Arc<dyn Actions>, String> },
    AllCompiled { round: Arc<()> },
    Update { environment: String, update: Box<Update> },
}

/// One round of compiling every step. A new round ends the one before.
pub(super) struct Previews {
    round: Arc<()>,
    compiled: Vec<Arc<dyn Actions>>,
    _task: AbortOnDropHandle<()>,
    origins: Option<AbortOnDropHandle<()>>,
}

pub(super) fn config_text(engine: &Engine) -> Option<Vec<u8>> {
    std::fs::read(engine.project().root.join(engine.project().file.as_deref().unwrap_or("dagdeck.yaml".as_ref()))).ok()
}

impl Keeper {
    pub(super) fn show_project(&mut self) {
        let services = &self.engine.services;
        self.tell(Update::Project {
            project: services.project.clone(),
            environment: services.environment.name.clone(),
            state: services.state.clone(),
            next_session_time: self.engine.options(&self.defaults).session_time,
        });
        self.graph.set_outline(&self.engine.project().outline());
    }

    pub(super) fn reload(&mut self) {
        // The same config can show new SQL, since a `sql_file` is read with the outline.
        if !self.reload_config() {
            self.show_project();
        }
        self.look_at_files();
    }

    /// Reads the config again if its text has changed, and says whether a new one is in force.
    pub(super) fn reload_config(&mut self) -> bool {
        let text = config_text(&self.engine);
        if std::mem::replace(&mut self.config_text, text.clone()) == text {
            return false;
        }
        let project =
            crate::config::load(&self.engine.project().root, &self.defaults.vars).map_err(|error| error.to_string());
        let engine = project.and_then(|project| {
            Engine::new(project, Some(self.engine.environment())).map_err(|error| error.to_string())
        });
        self.tell(Update::ConfigError(engine.as_ref().err().cloned()));
        let Ok(engine) = engine else { return false };
        self.engine = engine;
        // An open question was about the old config.
        self.unconfirmed = None;
        if let Some(handle) = self.follower.open_run().and_then(|run| self.owned.open(run)) {
            let _ = handle.inputs.send(Input::Reconfigure(self.engine.services.clone()));
        }
        self.show_project();
        true
    }

    /// Compiles every step, loads the defer state and watches the files, all in the background.
    pub(super) fn look_at_files(&mut self) {
        let (engine, background, round) = (self.engine.clone(), self.background.clone(), Arc::new(()));
        let mut steps: Vec<NodeSpec> =
            engine.project().outline().into_iter().filter(|spec| spec.kind.expands()).collect();
        steps.sort_by_key(|spec| spec.kind == NodeKind::Dbt);
        let options = Arc::new(engine.options(&self.defaults));
        let this_round = round.clone();
        let task = tokio::spawn(async move {
            for step in steps.into_iter().map(|spec| spec.id) {
                let actions = engine.preview(&options, &step).await;
                let actions = actions.map_err(|failure| masking::text(&engine.services.secrets, &failure.reason));
                let _ = background.send(Background::Compiled { round: this_round.clone(), step, actions });
            }
            let _ = background.send(Background::AllCompiled { round: this_round });
        });
        self.previews =
            Some(Previews { round, compiled: Vec::new(), _task: AbortOnDropHandle::new(task), origins: None });
        self.load_manifest(false);
        let (project, background) = (self.engine.services.project.clone(), self.background.clone());
        let state = self.engine.services.state.clone();
        tokio::task::spawn_blocking(move || {
            let changes = background.clone();
            let watcher = Watcher::new(&project, &state, move || _ = changes.send(Background::FilesChanged));
            watcher.map(|watcher| background.send(Background::Watching(watcher)).ok())
        });
    }

    pub(super) fn hear(&mut self, news: Background) -> Result<(), EngineError> {
        let is_current =
            |round: &Arc<()>| self.previews.as_ref().is_some_and(|previews| Arc::ptr_eq(&previews.round, round));
        match news {
            Background::FilesChanged if self.engine.services.environment.protected => self.tell(Update::Stale),
            Background::FilesChanged => self.reload(),
            Background::Watching(watcher) => self.watcher = Some(watcher),
            Background::Compiled { round, step, actions } if is_current(&round) => {
                let secrets = &self.engine.services.secrets;
                let hide = |spec: NodeSpec| NodeSpec {
                    code: spec.code.as_deref().map(|code| secrets.mask(code).into()),
                    ..spec
                };
                let specs = actions.clone().map(|actions| actions.specs().into_iter().map(hide).collect::<Vec<_>>());
                if let (Ok(specs), Some(ix)) = (&specs, self.graph.find(step.as_str())) {
                    self.graph.set_children(Some(ix), specs);
                }
                self.previews.iter_mut().for_each(|previews| previews.compiled.extend(actions.clone()));
                self.tell(Update::Preview { step, actions: specs });
            }
            Background::AllCompiled { round } if is_current(&round) => self.load_origins(),
            Background::Update { environment, update } if environment == self.engine.environment() => {
                let refreshed = matches!(*update, Update::Manifest(Ok(Some(_))));
                self.tell(*update);
                if refreshed {
                    self.load_origins();
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn in_background(&self, work: impl Future<Output = Update> + Send + 'static) -> tokio::task::JoinHandle<()> {
        let (background, environment) = (self.background.clone(), self.engine.environment().to_owned());
        tokio::spawn(async move {
            let _ = background.send(Background::Update { environment, update: Box::new(work.await) });
        })
    }

    pub(super) fn load_manifest(&self, refresh: bool) {
        let services = self.engine.services.clone();
        self.in_background(async move {
            let state = steps::dbt::manifest_state(&services, refresh).await;
            Update::Manifest(state.map_err(|failure| masking::text(&services.secrets, &failure.reason)))
        });
    }

    pub(super) fn load_origins(&mut self) {
        let defers = self.engine.services.environment.defer_to.is_some();
        let Some(compiled) = self.previews.as_ref().filter(|_| defers).map(|previews| previews.compiled.clone()) else {
            return;
        };
        let task = self.in_background(async move {
            let mut origins = Vec::new();
            for actions in compiled {
                // A warehouse that cannot be reached leaves its nodes unmarked; a run says why.
                origins.extend(actions.origins().await.unwrap_or_default());
            }
            Update::Origins(origins)
        });
        if let Some(previews) = &mut self.previews {
            previews.origins = Some(AbortOnDropHandle::new(task));
        }
    }

    pub(super) fn preview_rows(&self, node: NodeId) {
        let services = self.engine.services.clone();
        let target = self.graph.find(node.as_str()).and_then(|ix| self.graph[ix].spec.target.clone());
        self.in_background(async move {
            let Some(table) = target else {
                return Update::Rows { rows: Err(format!("{node} builds no table")), node };
            };
            let rows = match services.warehouses.own.preview(&table, PREVIEW_ROWS).await {
                Ok(rows) => {
                    let details = Details { evidence: Some(rows.evidence(table.to_string())), ..Details::default() };
                    Ok(masking::details(&services.secrets, details).evidence.unwrap_or_default())
                }
                Err(error) => Err(masking::text(&services.secrets, &error.message)),
            };
            Update::Rows { node, rows }
        });
    }
}
