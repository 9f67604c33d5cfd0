//! What a plan would build, read, cost and announce. Nothing is changed to find out.

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;
use jiff::Timestamp;

use super::{Engine, EngineError, Plan, Preview, announce, masking};
use crate::config::StepKind;
use crate::model::{Borrow, Event, Ix, ManifestState, Message, NodeId, NodeKind, Origin, RunOptions, RunState};
use crate::steps::{self, Ledger, Provenance};

/// How many dry runs are sent at once.
const DRY_RUNS: usize = 8;

#[derive(Default)]
pub struct Forecast {
    /// The run before it begins, with its selected steps compiled.
    pub state: RunState,
    pub notes: Vec<String>,
    /// The steps that would fail before they build anything, and why.
    pub faults: HashMap<NodeId, String>,
    pub borrows: HashMap<NodeId, Vec<Borrow>>,
    pub origins: HashMap<NodeId, Origin>,
    pub dbt_targets: HashMap<NodeId, String>,
    pub manifest: Option<ManifestState>,
    pub messages: Vec<Message>,
    /// Where costs were asked for: the bytes that each node would be billed for, or why that is not known.
    pub costs: Option<HashMap<NodeId, Result<u64, String>>>,
}

impl Engine {
    pub async fn forecast(&self, plan: &Plan, costs: bool) -> Result<Forecast, EngineError> {
        let options = Arc::new(plan.options.clone());
        let mut forecast = Forecast { notes: plan.notes.clone(), ..Forecast::default() };
        let previews = self.rehearse(plan, &options, &mut forecast.state).await?;
        let state = &forecast.state;
        let built: Vec<Ix> =
            state.leaves().filter(|&ix| state.marks.deferred_by(state.graph.id(ix)).is_none()).collect();
        let ledger = Ledger::default();
        ledger.set_marks(&state.marks);
        built.iter().for_each(|&ix| ledger.record(state.graph.id(ix), Provenance::Built));
        for (step, preview) in &previews {
            if let Err(failure) = self.explain(step, preview, &options, &ledger, &mut forecast).await {
                forecast.faults.insert(step.clone(), masking::text(&self.services.secrets, &failure.reason));
            }
        }
        let state = &forecast.state;
        if state
            .graph
            .walk()
            .into_iter()
            .any(|ix| state.status(ix).selected && state.graph[ix].spec.kind == NodeKind::Dbt)
        {
            match steps::dbt::manifest_state(&self.services, false).await {
                Ok(manifest) => forecast.manifest = manifest,
                Err(failure) => forecast.notes.push(masking::text(&self.services.secrets, &failure.reason)),
            }
        }
        let sampled = forecast.borrows.values().flatten().any(|borrow| borrow.sampled_rows.is_some());
        for area in state.graph.ordered(None).into_iter().filter(|_| options.announce && !sampled) {
            if state.is_complete(area, &|ix| state.marks.deferred_by(state.graph.id(ix)).is_some()) {
                let message =
                    announce::announcement(&self.services, &options, None, state.graph.id(area), &state.covers(area));
                forecast.messages.extend(message.map(|message| masking::message(&self.services.secrets, &message)));
            }
        }
        if costs {
            let (options, previews, ledger) = (&options, &previews, &ledger);
            let estimates = built.into_iter().map(|ix| async move {
                let id = state.graph.id(ix);
                Some((id.clone(), self.estimate(id, options, previews, ledger).await?))
            });
            let estimates = futures::stream::iter(estimates).buffered(DRY_RUNS).collect::<Vec<_>>().await;
            forecast.costs = Some(estimates.into_iter().flatten().collect());
        }
        Ok(forecast)
    }

    /// Folds the events that the run would begin with, and compiles the steps that it would build.
    async fn rehearse(
        &self,
        plan: &Plan,
        options: &Arc<RunOptions>,
        state: &mut RunState,
    ) -> Result<HashMap<NodeId, Preview>, EngineError> {
        let now = Timestamp::now();
        state.apply(now, &Event::Started(Box::new(plan.options.clone())));
        state.apply(now, &Event::Outline(self.services.outline().clone()));
        state.apply(now, &Event::Marks(self.marks_for(options)?));
        state.apply(now, &Event::Selected(plan.selection.clone()));
        let mut previews = HashMap::new();
        for ix in state.graph.walk() {
            let step = state.graph.id(ix).clone();
            if state.status(ix).selected
                && state.graph[ix].spec.kind.expands()
                && state.marks.deferred_by(&step).is_none()
            {
                let preview = self.preview(options, &step).await;
                if let Ok(actions) = &preview {
                    state.apply(now, &Event::Expanded { step: step.clone(), actions: actions.specs() });
                }
                previews.insert(step, preview);
            }
        }
        Ok(previews)
    }

    /// Adds where a step's actions would read from.
    async fn explain(
        &self,
        step: &NodeId,
        preview: &Preview,
        options: &Arc<RunOptions>,
        ledger: &Ledger,
        forecast: &mut Forecast,
    ) -> Result<(), steps::Failure> {
        let (actions, graph) = (preview.clone()?, &forecast.state.graph);
        let Some(ix) = graph.find(step.as_str()) else { return Ok(()) };
        if graph[ix].spec.kind == NodeKind::Dbt {
            let target = steps::dbt::target(&self.preview_context(options, step)?);
            forecast.dbt_targets.extend(target.map(|target| (step.clone(), target)));
        }
        if self.services.environment.defer_to.is_none() {
            return Ok(());
        }
        let ids = graph[ix].children.iter().map(|&action| graph.id(action).clone());
        let built: Vec<NodeId> = ids.filter(|id| ledger.provenance(id) == Provenance::Built).collect();
        for (node, borrow) in actions.borrows(&built, ledger).await? {
            forecast.borrows.entry(node).or_default().push(borrow);
        }
        if graph[ix].spec.kind == NodeKind::Dbt {
            forecast.origins.extend(actions.origins().await?);
        }
        Ok(())
    }

    /// `None` for a node that sends no query.
    async fn estimate(
        &self,
        node: &NodeId,
        options: &Arc<RunOptions>,
        previews: &HashMap<NodeId, Preview>,
        ledger: &Ledger,
    ) -> Option<Result<u64, String>> {
        let estimate = match (node.parent().and_then(|step| previews.get(&step)), &self.project().step(node)?.kind) {
            (Some(Ok(actions)), _) => actions.estimate(node, ledger).await,
            (_, StepKind::Sql(source)) => match self.preview_context(options, node) {
                Ok(context) => steps::sql::estimate(&context, source).await,
                Err(failure) => Err(failure),
            },
            (_, StepKind::Run(_)) => Err(steps::Failure::new("a command's queries are not known")),
            (_, StepKind::Dataform(_) | StepKind::Dbt(_)) => Err(steps::Failure::new("it has no compiled actions")),
            _ => return None,
        };
        Some(estimate.map_err(|failure| masking::text(&self.services.secrets, &failure.reason)))
    }
}
