//! Changing a node's state, and the counters by which its neighbours learn of it.

use jiff::Timestamp;

use super::{AttemptId, Ending, Scheduler};
use crate::model::{Event, Ix, NodeEvent, State};

/// What a node means to its dependents. An unselected node passes on the gates before it, so order through it is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Gate {
    #[default]
    Clear,
    Open,
    Blocked,
}

/// What the scheduler knows of a node beyond its journalled status. None of it outlasts the process.
#[derive(Clone, Debug, Default)]
pub(super) struct Track {
    pub gate: Gate,
    pub open_needs: usize,
    pub blocked_needs: usize,
    /// Selected children that have not ended.
    pub open_children: usize,
    /// For a blocked gate: the node whose failure blocks it.
    pub blocker: Option<Ix>,
    pub flight: Option<AttemptId>,
    pub ending: Option<Ending>,
    pub retries_used: u32,
    /// For a step with actions: the holder of its claim, from the start of an attempt to its end.
    pub span: Option<AttemptId>,
    /// For such a step: its actions are as this attempt last compiled them.
    pub compiled: bool,
    /// For such a step: it has no actions, and its one process is yet to run.
    pub bare: bool,
    /// For such a step: why it fails even if its actions do not.
    pub fault: Option<String>,
    /// Something in this attempt must not be run again unasked.
    pub final_attempt: bool,
    /// For an area: its `on_failure` step has been called since the area last started.
    pub handled: bool,
}

impl Scheduler {
    /// The event that keeps all of a node's status but its state and reason.
    pub(super) fn change(&self, ix: Ix, state: State, reason: Option<String>) -> NodeEvent {
        let status = self.run.status(ix);
        let interrupted = status.interrupted && !state.ended_well();
        let keeps_deadline = interrupted || (state.is_active() && self.is_at_work(ix));
        NodeEvent {
            reason,
            until: status.until.filter(|_| keeps_deadline),
            interrupted,
            ..NodeEvent::new(self.id(ix), state, status.attempt)
        }
    }

    pub(super) fn set(&mut self, ix: Ix, state: State, reason: Option<String>) {
        self.commit(ix, self.change(ix, state, reason));
    }

    /// Whether an attempt of the node is under way.
    pub(super) fn is_at_work(&self, ix: Ix) -> bool {
        self.tracks[ix].flight.is_some() || self.tracks[ix].span.is_some()
    }

    fn is_open(&self, ix: Ix) -> bool {
        let status = self.run.status(ix);
        status.selected && !status.state.has_ended()
    }

    fn timer(&self, ix: Ix) -> Option<(Timestamp, Ix)> {
        let status = self.run.status(ix);
        let live = status.state == State::Held || (status.state.is_active() && !status.interrupted);
        status.until.filter(|_| live).map(|time| (time, ix))
    }

    /// The one way that a node's status changes.
    pub(super) fn commit(&mut self, ix: Ix, event: NodeEvent) {
        if !self.run.graph[ix].present {
            return;
        }
        let (was_open, was) = (self.is_open(ix), self.state(ix));
        if let Some(timer) = self.timer(ix) {
            self.timers.remove(&timer);
        }
        self.emit(Event::Node(event));
        self.timers.extend(self.timer(ix));
        if self.state(ix) != State::Waiting {
            self.contended.remove(&ix);
        }
        let parent = self.run.graph[ix].parent;
        if was_open != self.is_open(ix) {
            let count = parent.map_or(&mut self.open_areas, |parent| &mut self.tracks[parent].open_children);
            *count = if was_open { *count - 1 } else { *count + 1 };
            self.dirty.extend(parent);
        }
        self.dirty.push_back(ix);
        if was != self.state(ix) {
            self.dirty.extend(&self.run.graph[ix].children);
        }
        self.pass_on(ix);
    }

    fn gate_of(&self, ix: Ix) -> Gate {
        let track = &self.tracks[ix];
        match self.run.status(ix).selected {
            true if self.is_open(ix) => Gate::Open,
            true if self.run.clears(ix) => Gate::Clear,
            true => Gate::Blocked,
            false if track.blocked_needs > 0 => Gate::Blocked,
            false if track.open_needs > 0 => Gate::Open,
            false => Gate::Clear,
        }
    }

    /// The failed or cancelled node that keeps this one from running.
    pub(super) fn blocker(&self, ix: Ix) -> Option<Ix> {
        let blocked = self.run.graph[ix].needs.iter().find(|&&need| self.tracks[need].gate == Gate::Blocked)?;
        self.tracks[*blocked].blocker
    }

    /// Brings a node's gate up to date, and those of the unselected nodes after it.
    fn pass_on(&mut self, from: Ix) {
        let mut stack = vec![from];
        while let Some(ix) = stack.pop() {
            let (old, new) = (self.tracks[ix].gate, self.gate_of(ix));
            if old == new {
                continue;
            }
            let status = self.run.status(ix);
            let passes_on = new == Gate::Blocked && (!status.selected || status.state == State::Skipped);
            self.tracks[ix].blocker = passes_on.then(|| self.blocker(ix)).flatten().or(Some(ix));
            self.tracks[ix].gate = new;
            for &dependent in &self.run.graph[ix].dependents {
                let track = &mut self.tracks[dependent];
                track.open_needs = track.open_needs + usize::from(new == Gate::Open) - usize::from(old == Gate::Open);
                track.blocked_needs =
                    track.blocked_needs + usize::from(new == Gate::Blocked) - usize::from(old == Gate::Blocked);
                match self.run.status(dependent).selected {
                    true => self.dirty.push_back(dependent),
                    false => stack.push(dependent),
                }
            }
        }
    }

    /// Counts afresh among a node's children (or the areas), after their shape or selection has changed.
    pub(super) fn recount(&mut self, parent: Option<Ix>) {
        self.tracks.resize_with(self.run.graph.capacity(), Track::default);
        let siblings = self.run.graph.ordered(parent);
        for &ix in &siblings {
            let track = &mut self.tracks[ix];
            (track.gate, track.open_needs, track.blocked_needs) = (Gate::Clear, 0, 0);
        }
        siblings.iter().for_each(|&ix| self.pass_on(ix));
        let open = siblings.iter().filter(|&&ix| self.is_open(ix)).count();
        *parent.map_or(&mut self.open_areas, |parent| &mut self.tracks[parent].open_children) = open;
        self.dirty.extend(siblings.into_iter().chain(parent));
    }

    pub(super) fn recount_all(&mut self) {
        self.recount(None);
        for ix in self.run.graph.walk() {
            if self.run.graph[ix].parent.is_none() || self.kind(ix).expands() {
                self.recount(Some(ix));
            }
        }
    }
}
