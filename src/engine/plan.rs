//! From a request to what a run would do, changing nothing.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::{Engine, EngineError, Request};
use crate::model::selector::{self, Selection};
use crate::model::{Cause, Graph, Ix, Marks, NodeId, NodeKind, RunOptions, session};
use crate::steps::{self, Actions, Context, Failure};

/// A step's actions as the files have them now, or why they do not compile.
pub type Preview = Result<Arc<dyn Actions>, Failure>;

/// What a request comes to.
pub struct Plan {
    pub options: RunOptions,
    /// The selected nodes; each stands for all inside it. Empty only where `--changed` found no change.
    pub selection: Vec<NodeId>,
    /// What the run will say about itself.
    pub notes: Vec<String>,
    pub(super) key: Option<String>,
}

impl Engine {
    /// The options of a request, with the session time of the whole project where none is given.
    pub fn options(&self, request: &Request) -> RunOptions {
        self.options_for(request, self.project().areas.keys().map(String::as_str))
    }

    fn options_for<'a>(&self, request: &Request, mut areas: impl Iterator<Item = &'a str>) -> RunOptions {
        let project = self.project();
        let session_time = request.session_time.clone().unwrap_or_else(|| {
            let now = Timestamp::now().to_zoned_datetime(project.timezone.clone());
            let scheduled = project.areas.values().any(|area| area.schedule.is_some());
            session::default_at(&now, scheduled.then(|| areas.find_map(|area| project.schedule_of(area))).flatten())
        });
        RunOptions {
            environment: self.environment().to_owned(),
            session_time,
            vars: request.vars.clone(),
            schema_suffix: request.schema_suffix.clone(),
            defer: self.services.environment.defer_to.is_some() && request.defer != Some(false),
            favor_state: request.favor_state,
            deferred: Vec::new(),
            full_refresh: request.full_refresh,
            fail_fast: request.fail_fast,
            // A pull-request check builds copies that no downstream area reads.
            announce: !(request.no_announce || (request.changed.is_some() && request.schema_suffix.is_some())),
            jobs: request.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from).max(4)),
            selectors: request.selectors.clone(),
            commit: None,
            cause: request.cause,
        }
    }

    /// The context of a step outside any run.
    pub fn preview_context(&self, options: &Arc<RunOptions>, step: &NodeId) -> Result<Context, Failure> {
        let config = self.project().step(step).ok_or_else(|| Failure::last(format!("there is no step {step}")))?;
        let variables = self.project().variables(options, None, Some(step.area()));
        Context::new(self.services.clone(), options.clone(), None, config.clone(), variables)
    }

    pub async fn preview(&self, options: &Arc<RunOptions>, step: &NodeId) -> Preview {
        steps::expand(self.preview_context(options, step)?, None).await
    }

    /// A listener asks for one area, and its run says nothing of the others.
    fn outline_for(&self, request: &Request) -> Graph {
        let (mut graph, outline) = (Graph::default(), self.services.outline());
        match (request.cause, request.selectors.as_slice()) {
            (Cause::Message | Cause::Schedule, [area]) => graph.set_outline(outline.of_area(area)),
            _ => graph.set_outline(outline.iter()),
        }
        graph
    }

    pub async fn plan(&self, request: &Request) -> Result<Plan, EngineError> {
        let defers = request.defer == Some(true) || request.favor_state || !request.defer_nodes.is_empty();
        if defers {
            self.require_defer_to().map_err(EngineError::Refused)?;
        }
        let mut graph = self.outline_for(request);
        let mut compiled = HashMap::new();
        let all_selectors = [&request.selectors[..], &request.exclude, &request.defer_nodes].concat();
        // dbt is slow to compile, so it is asked only if Dataform's actions do not settle the matter.
        for kind in [NodeKind::Dataform, NodeKind::Dbt] {
            if request.changed.is_none() && !selector::needs_actions(&graph, &all_selectors) {
                break;
            }
            let options = Arc::new(self.options(request));
            for step in graph.walk() {
                if graph[step].spec.kind == kind && !graph[step].spec.handler {
                    let id = graph.id(step).clone();
                    let actions = self.preview(&options, &id).await.map_err(|failure| broken(&id, &failure))?;
                    graph.set_children(Some(step), &actions.specs());
                    compiled.insert(id, actions);
                }
            }
        }
        let mut selection = match request.selectors.is_empty() {
            true => Selection::everything(&graph),
            false => Selection::resolve(&graph, &request.selectors)?,
        };
        selection.subtract(&Selection::resolve(&graph, &request.exclude)?);
        if selection.ids(&graph).is_empty() {
            return Err(EngineError::Refused("nothing is selected but what is excluded or external".to_owned()));
        }
        if let Some(base) = &request.changed {
            if compiled.is_empty() {
                let why = "--changed compares Dataform actions and dbt models, and no step here runs either";
                return Err(EngineError::Refused(why.to_owned()));
            }
            let mut changed = Vec::new();
            for (step, actions) in &compiled {
                let ids = actions
                    .changed(base)
                    .await
                    .map_err(|failure| EngineError::Refused(format!("{step}: {failure}")))?;
                changed.extend(ids.iter().filter_map(|id| graph.find(id.as_str())));
            }
            selection.intersect(&Selection::of(&graph, changed));
        }
        let mut plan = self.plan_nodes(request, &graph, selection.ids(&graph));
        plan.options.deferred = Selection::resolve(&graph, &request.defer_nodes)?.ids(&graph);
        Ok(plan)
    }

    /// The plan for nodes that are known by id. `graph` needs only areas and steps.
    pub(super) fn plan_nodes(&self, request: &Request, graph: &Graph, selection: Vec<NodeId>) -> Plan {
        let areas: indexmap::IndexSet<Ix> = selection.iter().filter_map(|id| graph.find(id.area())).collect();
        let mut notes = Vec::new();
        for &area in areas.iter().filter(|_| matches!(request.cause, Cause::Hand | Cause::Backfill)) {
            for &upstream in graph[area].needs.iter().filter(|&upstream| !areas.contains(upstream)) {
                let why =
                    if graph[upstream].spec.kind == NodeKind::External { "is external" } else { "is not selected" };
                notes.push(format!("{} does not wait for {}, which {why}", graph.id(area), graph.id(upstream)));
            }
        }
        let options = self.options_for(request, areas.iter().map(|&area| graph.id(area).as_str()));
        Plan { options, selection, notes, key: request.key.clone() }
    }

    pub(super) fn require_defer_to(&self) -> Result<(), String> {
        let missing =
            || format!("environment {} has no `defer_to`, so there is nowhere to defer to", self.environment());
        self.services.environment.defer_to.as_ref().map(drop).ok_or_else(missing)
    }

    /// The environment's marks as they apply to a run with these options.
    pub(super) fn marks_for(&self, options: &RunOptions) -> Result<Marks, EngineError> {
        let journal = self.services.state.journal().exists().then(|| self.opened_journal()).transpose()?;
        let mut marks = journal.map(|journal| journal.marks(self.environment())).transpose()?.unwrap_or_default();
        if !options.defer {
            marks.deferred.clear();
        }
        marks.deferred.extend(options.deferred.iter().cloned());
        Ok(marks)
    }
}

fn broken(step: &NodeId, failure: &Failure) -> EngineError {
    EngineError::Broken(format!("{step} must compile before its actions can be selected: {failure}"))
}
