//! A run as a fold over its events. The scheduler, the reports and the TUI all use this one fold.

use std::collections::HashSet;

use jiff::Timestamp;

use super::{
    Details, Event, Graph, Ix, Marks, Message, NodeEvent, NodeId, NodeKind, Outline, Phase, RunOptions, State,
};

/// How one node stands in a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    /// The node, or something inside it, is part of the run. The other fields mean nothing without this.
    pub selected: bool,
    /// All inside the node is part of the run, actions that are yet to be compiled included.
    pub whole: bool,
    pub state: State,
    pub attempt: u32,
    pub reason: Option<String>,
    pub until: Option<Timestamp>,
    pub interrupted: bool,
    pub backoff: bool,
    /// When the latest attempt began and ended.
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    pub details: Details,
}

#[derive(Clone, Debug, Default)]
pub struct RunState {
    pub graph: Graph,
    pub options: Option<RunOptions>,
    pub phase: Option<Phase>,
    /// Why the run ended as it did, where its nodes do not say.
    pub reason: Option<String>,
    pub started: Option<Timestamp>,
    /// When it was started or last reopened.
    pub opened: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    /// The time of its last event.
    pub last_heard: Timestamp,
    pub marks: Marks,
    pub messages: Vec<Message>,
    pub notes: Vec<String>,
    /// Some node read sampled data.
    pub sampled: bool,
    /// Over all attempts.
    pub bytes_billed: Option<u64>,
    statuses: Vec<Status>,
    /// Selected ids, kept because an action can be selected before its step is compiled.
    chosen: HashSet<NodeId>,
    /// Set while `graph` has no more than one area.
    narrowing: Option<Narrowing>,
}

#[derive(Clone, Debug, Default)]
struct Narrowing {
    area: Option<String>,
    outline: Outline,
}

impl RunState {
    /// A fold whose graph, while the run has only one area, leaves out all others. A listener holds many such runs.
    pub fn narrow() -> Self {
        Self { narrowing: Some(Narrowing::default()), ..Self::default() }
    }

    /// Makes sure that `graph` has the areas of these nodes, and says whether that changed it.
    pub fn take_in(&mut self, nodes: &[NodeId]) -> bool {
        let (Some(narrowing), Some(first)) = (&mut self.narrowing, nodes.first()) else { return false };
        let (is_first, outline) = (narrowing.area.is_none(), narrowing.outline.clone());
        let area = narrowing.area.get_or_insert_with(|| first.area().to_owned());
        if nodes.iter().any(|node| node.area() != area) {
            self.narrowing = None;
        } else if !is_first {
            return false;
        }
        self.set_outline(&outline);
        true
    }

    fn set_outline(&mut self, outline: &Outline) {
        match &mut self.narrowing {
            Some(narrowing) => {
                narrowing.outline = outline.clone();
                self.graph.set_outline(narrowing.area.iter().flat_map(|area| outline.of_area(area)));
            }
            None => self.graph.set_outline(outline.iter()),
        }
        self.adopt(self.graph.walk());
    }

    pub fn apply(&mut self, time: Timestamp, event: &Event) {
        self.last_heard = time;
        match event {
            Event::Started(options) => {
                self.options = Some((**options).clone());
                self.phase = Some(Phase::Started);
                self.started.get_or_insert(time);
                self.opened = Some(time);
                (self.ended, self.reason) = (None, None);
            }
            Event::Outline(outline) => self.set_outline(outline),
            Event::Expanded { step, actions } => {
                if let Some(step) = self.graph.find(step.as_str()) {
                    self.graph.set_children(Some(step), actions);
                    self.adopt(self.graph.subtree(step));
                }
            }
            Event::Selected(nodes) => {
                self.take_in(nodes);
                nodes.iter().for_each(|node| self.select(node));
            }
            Event::Marks(marks) => self.marks = marks.clone(),
            Event::Node(change) => self.change(time, change),
            Event::Details { node, details } => {
                if let Some(ix) = self.graph.find(node.as_str()) {
                    self.add_details(ix, details);
                }
            }
            Event::Message(message) => self.messages.push(message.clone()),
            Event::Note(note) => self.notes.push(note.clone()),
            Event::Ended { phase, reason } => {
                (self.phase, self.ended) = (Some(*phase), Some(time));
                self.reason.clone_from(reason);
            }
        }
    }

    /// Brings nodes that are new to the graph into the selection that covers them. Parents come first.
    fn adopt(&mut self, nodes: Vec<Ix>) {
        self.statuses.resize_with(self.graph.capacity(), Status::default);
        for ix in nodes {
            let node = &self.graph[ix];
            let inherited = node.parent.is_some_and(|parent| self.statuses[parent].whole);
            if !node.spec.handler && (inherited || self.chosen.contains(&node.spec.id)) {
                self.statuses[ix].selected = true;
                self.statuses[ix].whole = true;
            }
        }
    }

    fn select(&mut self, node: &NodeId) {
        self.chosen.insert(node.clone());
        for ix in node.lineage().filter_map(|id| self.graph.find(id.as_str())) {
            self.statuses[ix].selected = true;
        }
        if let Some(ix) = self.graph.find(node.as_str()) {
            self.statuses[ix].whole = true;
            self.adopt(self.graph.subtree(ix));
        }
    }

    fn change(&mut self, time: Timestamp, change: &NodeEvent) {
        let Some(ix) = self.graph.find(change.node.as_str()) else { return };
        let status = &mut self.statuses[ix];
        if change.attempt != status.attempt {
            status.started = Some(time);
            let earlier = std::mem::take(&mut status.details);
            // The next attempt attaches to a job whose end is not known, and so never runs it twice.
            if status.interrupted || earlier.jobs.last().is_some_and(|job| job.bytes_billed.is_none()) {
                status.details.jobs = earlier.jobs;
            }
        }
        status.selected = true;
        status.state = change.state;
        status.attempt = change.attempt;
        status.reason.clone_from(&change.reason);
        status.until = change.until;
        status.interrupted = change.interrupted;
        status.backoff = change.backoff;
        status.ended = change.state.has_ended().then_some(time);
    }

    fn add_details(&mut self, ix: Ix, news: &Details) {
        let details = &mut self.statuses[ix].details;
        let before = details.bytes_billed().unwrap_or(0);
        details.merge(news);
        if let Some(after) = details.bytes_billed() {
            self.bytes_billed = Some(self.bytes_billed.unwrap_or(0).saturating_add(after.saturating_sub(before)));
        }
        self.sampled |= news.sampled;
    }

    pub fn status(&self, ix: Ix) -> &Status {
        &self.statuses[ix]
    }

    /// The status of a node that is part of the run.
    pub fn status_of(&self, id: &NodeId) -> Option<&Status> {
        self.graph.find(id.as_str()).map(|ix| &self.statuses[ix]).filter(|status| status.selected)
    }

    /// The nodes of the run that do work themselves: steps with no actions in the run, and actions.
    pub fn leaves(&self) -> impl Iterator<Item = Ix> + '_ {
        self.graph.walk().into_iter().filter(|&ix| {
            let node = &self.graph[ix];
            let has_work_inside = node.children.iter().any(|&child| self.statuses[child].selected);
            self.statuses[ix].selected && node.parent.is_some() && !has_work_inside
        })
    }

    /// Whether the node has ended in a way that lets its dependents go on.
    pub fn clears(&self, ix: Ix) -> bool {
        let state = self.statuses[ix].state;
        state.ended_well() || (state == State::Failed && self.graph[ix].spec.policy.allow_failure)
    }

    /// Whether the node is an `on_failure` step that has no say in how its area ends. It has one where it is run alone.
    pub fn is_aside(&self, ix: Ix) -> bool {
        let mut siblings = self.graph.children(self.graph[ix].parent).iter();
        self.graph[ix].spec.handler && siblings.any(|&step| step != ix && self.statuses[step].selected)
    }

    /// Whether all of the node is part of the run, and none of it is deferred. Only such an area announces.
    pub fn is_complete(&self, ix: Ix, is_deferred: &dyn Fn(Ix) -> bool) -> bool {
        let status = &self.statuses[ix];
        let mut inside = self.graph[ix].children.iter().filter(|&&child| !self.graph[child].spec.handler).peekable();
        let known = status.whole || inside.peek().is_some();
        status.selected && !is_deferred(ix) && known && inside.all(|&child| self.is_complete(child, is_deferred))
    }

    /// The areas just downstream of this one that the run builds itself.
    pub fn covers(&self, area: Ix) -> Vec<NodeId> {
        let downstream = self.graph[area].dependents.iter().filter(|&&next| self.statuses[next].selected);
        downstream.map(|&next| self.graph.id(next).clone()).collect()
    }

    /// Why a node is as it is. Every node that is not running has an answer.
    pub fn why(&self, ix: Ix) -> String {
        let status = &self.statuses[ix];
        let node = &self.graph[ix];
        if node.spec.kind == NodeKind::External {
            return "runs elsewhere".to_owned();
        }
        if !status.selected {
            let why = if node.spec.handler { "runs when a step of its area fails" } else { "not part of this run" };
            return why.to_owned();
        }
        if let Some(reason) = &status.reason {
            return reason.clone();
        }
        if status.state != State::Pending {
            return status.state.word().to_owned();
        }
        let is_open = |ix: &Ix| self.statuses[*ix].selected && !self.statuses[*ix].state.has_ended();
        for level in self.graph.lineage(ix) {
            let direct = self.graph[level].needs.iter().copied().find(is_open);
            let distant = || self.graph.upstream([level]).into_iter().filter(|&up| up != level).filter(is_open).min();
            if let Some(need) = direct.or_else(distant) {
                return format!("waits for {}", self.graph.id(need));
            }
            let outer = &self.statuses[level];
            if level != ix && matches!(outer.state, State::Held | State::Waiting) {
                return format!("{} is {}", self.graph.id(level), outer.state);
            }
        }
        match node.parent.filter(|&parent| self.graph[parent].spec.kind.batches()) {
            Some(step) if self.statuses[step].state == State::Running => "waits for its turn in dbt".to_owned(),
            _ => "waits for a free job slot".to_owned(),
        }
    }
}
