//! How one node looks: its state in the shown run or before it, its marks and its progress.

use std::time::Duration;

use jiff::Timestamp;

use super::Projection;
use crate::engine::session::LastSeen;
use crate::model::{Hold, Ix, Marks, NodeId, NodeKind, Origin, State, Status};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// Those that let their dependents go on.
    pub done: usize,
    pub failed: usize,
    pub total: usize,
}

impl std::fmt::Display for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.done, self.total)
    }
}

#[derive(Clone, Debug)]
pub struct Look<'a> {
    /// `None` for a node that has never run here.
    pub state: Option<State>,
    /// Set where the node is part of the shown run.
    pub status: Option<&'a Status>,
    /// Set where `state` comes from an earlier run.
    pub earlier: Option<&'a LastSeen>,
    pub elapsed: Option<Duration>,
    /// Of the nodes directly inside it.
    pub progress: Option<Progress>,
    /// The node whose mark covers this one.
    pub deferred_by: Option<NodeId>,
    pub held_by: Option<(NodeId, Hold)>,
    pub origin: Option<Origin>,
    pub sampled: bool,
    /// Why the step's files do not compile.
    pub error: Option<&'a str>,
    /// The step's actions are not known yet.
    pub compiling: bool,
}

impl Look<'_> {
    pub fn word(&self) -> &'static str {
        self.state.map_or("idle", State::word)
    }
}

pub(super) fn span(start: Timestamp, end: Timestamp) -> Duration {
    Duration::try_from(end.duration_since(start)).unwrap_or_default()
}

impl Projection {
    /// The node's place in the shown run's own graph, if it is part of that run.
    fn in_run(&self, ix: Ix) -> Option<Ix> {
        self.run.graph.find(self.graph.id(ix).as_str()).filter(|&ix| self.run.status(ix).selected)
    }

    pub fn status(&self, ix: Ix) -> Option<&Status> {
        self.run.status_of(self.graph.id(ix))
    }

    pub(super) fn last_seen(&self, ix: Ix) -> Option<&LastSeen> {
        self.latest.get(self.graph.id(ix)).filter(|_| !self.is_history())
    }

    /// The environment's marks, and those of the run where they are in force or on record.
    pub(super) fn marks(&self) -> impl Iterator<Item = &Marks> {
        let own = (self.is_live() || self.is_history()).then_some(&self.run.marks);
        (!self.is_history()).then_some(&self.marks).into_iter().chain(own)
    }

    /// An action whose step has not compiled in this run shares that step's fate.
    fn uncompiled_step(&self, ix: Ix) -> Option<(Ix, State)> {
        let parent = self.graph[ix].parent.filter(|&parent| self.graph[parent].spec.kind.expands())?;
        let step = self.in_run(parent).filter(|&step| self.run.graph[step].children.is_empty())?;
        let status = Some(self.run.status(step)).filter(|status| status.whole)?;
        match status.state {
            State::Running | State::Waiting => Some((parent, State::Pending)),
            State::Failed => Some((parent, State::Skipped)),
            State::Succeeded => None,
            state => Some((parent, state)),
        }
    }

    pub fn look(&self, ix: Ix, now: Timestamp) -> Look<'_> {
        let id = self.graph.id(ix);
        let in_run = self.in_run(ix);
        let status = in_run.map(|ix| self.run.status(ix));
        let current = status.map(|status| status.state).or_else(|| Some(self.uncompiled_step(ix)?.1));
        let earlier = self.last_seen(ix).filter(|_| current.is_none());
        let deferred_by = self.marks().find_map(|marks| marks.deferred_by(id));
        let held_by = self.marks().find_map(|marks| marks.held_by(id, now));
        let marked = deferred_by.as_ref().map(|_| State::Deferred).or(held_by.as_ref().map(|_| State::Held));
        let elapsed = status.and_then(|status| {
            let end = if status.state.is_active() { now } else { status.ended? };
            let ran = !matches!(status.state, State::Skipped | State::Deferred);
            Some(span(status.started.filter(|_| ran)?, end))
        });
        let children = in_run.map_or(&[][..], |ix| &self.run.graph[ix].children);
        Look {
            state: current.or(earlier.map(|seen| seen.state)).or(marked),
            status,
            earlier,
            elapsed,
            progress: Some(self.count(children.iter().copied())).filter(|progress| progress.total > 0),
            deferred_by,
            held_by,
            origin: self.origins.get(id).copied().filter(|_| !self.is_history()),
            sampled: status.is_some_and(|status| status.details.sampled)
                || (self.run.sampled && children.iter().any(|&child| self.run.status(child).details.sampled)),
            compiling: self.is_compiling(ix),
            error: self.compile_errors.get(id).map(String::as_str).filter(|_| !self.is_history()),
        }
    }

    pub fn is_compiling(&self, ix: Ix) -> bool {
        let (node, id) = (&self.graph[ix], self.graph.id(ix));
        let has_answer = || self.previews.contains_key(id) || self.compile_errors.contains_key(id);
        node.spec.kind.expands() && node.children.is_empty() && !self.is_history() && !has_answer()
    }

    fn count(&self, nodes: impl Iterator<Item = Ix>) -> Progress {
        let mut progress = Progress::default();
        for ix in nodes.filter(|&ix| self.run.status(ix).selected) {
            progress.total += 1;
            progress.done += usize::from(self.run.clears(ix));
            progress.failed += usize::from(self.run.status(ix).state == State::Failed);
        }
        progress
    }

    /// Of all the work in the shown run.
    pub fn progress(&self) -> Progress {
        self.count(self.run.leaves())
    }

    pub fn elapsed(&self, now: Timestamp) -> Option<Duration> {
        Some(span(self.run.started?, self.run.ended.unwrap_or(now)))
    }

    /// Why the node is as it is, where that says more than its state's word.
    pub fn why(&self, ix: Ix, now: Timestamp) -> Option<String> {
        let look = self.look(ix, now);
        let spec = &self.graph[ix].spec;
        if let Some(ix) = self.in_run(ix) {
            return Some(self.run.why(ix)).filter(|why| why != look.word());
        }
        if let Some((step, _)) = self.uncompiled_step(ix) {
            return self.why(step, now).or_else(|| Some(format!("{} has not compiled yet", self.graph.id(step))));
        }
        let why = match (look.earlier, &look.deferred_by, &look.held_by) {
            _ if spec.kind == NodeKind::External => "runs elsewhere".to_owned(),
            (Some(seen), ..) => format!("in run {}; not part of this one", seen.run),
            (_, Some(_), _) => "the next run will not build it".to_owned(),
            (.., Some(_)) => "the next run will stop before it".to_owned(),
            _ if spec.handler => "runs when a step of its area fails".to_owned(),
            _ if self.run_id.is_some() => "not part of this run".to_owned(),
            _ => "nothing has run here yet".to_owned(),
        };
        Some(why)
    }

    /// The shown run's own work that is in one of these states, as nodes of the shown graph.
    pub fn work(&self, wanted: impl Fn(State) -> bool) -> impl Iterator<Item = (Ix, &Status)> {
        let leaves = self.run.leaves().filter(move |&ix| wanted(self.run.status(ix).state));
        leaves.filter_map(|ix| Some((self.graph.find(self.run.graph.id(ix).as_str())?, self.run.status(ix))))
    }

    /// Each failure at its root: the failed nodes with no failed node inside them.
    pub fn failures(&self) -> Vec<Ix> {
        let graph = &self.run.graph;
        let failed = |ix: &Ix| self.run.status(*ix).selected && self.run.status(*ix).state == State::Failed;
        let roots = graph.walk().into_iter().filter(|ix| failed(ix) && !graph[*ix].children.iter().any(failed));
        roots.filter_map(|ix| self.graph.find(graph.id(ix).as_str())).collect()
    }

    /// Whether the node, or (`None`) the shown run, has anything inside it with such a status.
    pub fn has(&self, node: Option<Ix>, wanted: impl Fn(&Status) -> bool) -> bool {
        let nodes = match node {
            Some(ix) => self.in_run(ix).map(|ix| self.run.graph.subtree(ix)).unwrap_or_default(),
            None => self.run.graph.walk(),
        };
        nodes.into_iter().map(|ix| self.run.status(ix)).any(|status| status.selected && wanted(status))
    }
}
