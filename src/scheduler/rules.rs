//! What becomes of a node that has not started: it is skipped, held, deferred, revived or made ready.

use super::Scheduler;
use crate::model::{Ix, NodeEvent, NodeKind, State};

impl Scheduler {
    /// Applies the rules until nothing more follows.
    pub(super) fn settle(&mut self) {
        loop {
            while let Some(ix) = self.dirty.pop_front() {
                if self.run.graph[ix].present && self.run.status(ix).selected {
                    self.evaluate(ix);
                }
            }
            // A step or area is judged only when nothing inside it is about to be revived, and steps go first.
            let Some((is_area, ix)) = self.due.pop_first() else { return };
            if is_area && self.state(ix) == State::Running {
                self.evaluate_area(ix);
            } else if self.tracks[ix].span.is_some() && self.tracks[ix].flight.is_none() {
                self.evaluate_step(ix);
            }
        }
    }

    /// In the run and not ended, with no attempt under way: pending, held, in a backoff or waiting for a claim.
    pub(super) fn is_unstarted(&self, ix: Ix) -> bool {
        let status = self.run.status(ix);
        let idle = matches!(status.state, State::Pending | State::Held | State::Waiting) && !self.is_at_work(ix);
        status.selected && idle
    }

    fn evaluate(&mut self, ix: Ix) {
        if self.is_unstarted(ix) {
            self.evaluate_unstarted(ix);
        } else if self.state(ix) == State::Skipped {
            if self.obstacle(ix).is_none() {
                self.revive(ix);
            }
        } else if self.state(ix).is_active() && self.tracks[ix].flight.is_none() {
            self.due.insert((self.run.graph[ix].parent.is_none(), ix));
        }
    }

    /// Why the node cannot run as things stand.
    pub(super) fn obstacle(&self, ix: Ix) -> Option<String> {
        let ended = |ix: Ix| match self.state(ix) {
            State::Failed => format!("{} failed", self.id(ix)),
            State::Succeeded => format!("{} has ended", self.id(ix)),
            state => format!("{} was {state}", self.id(ix)),
        };
        if let Some(parent) = self.run.graph[ix].parent.filter(|&parent| self.state(parent).has_ended()) {
            let inherited = self.run.status(parent).reason.clone().filter(|_| self.state(parent) == State::Skipped);
            return Some(inherited.unwrap_or_else(|| ended(parent)));
        }
        if self.tracks[ix].blocked_needs > 0 {
            return Some(self.blocker(ix).map_or_else(|| "something before it failed".to_owned(), ended));
        }
        if self.stopped {
            return Some("the run was stopped".to_owned());
        }
        if let Some(failed) = self.halted_by.as_ref().filter(|_| !self.in_handler(ix)) {
            return Some(format!("{failed} failed, with --fail-fast"));
        }
        let step = self.run.graph[ix].parent.filter(|&parent| self.tracks[parent].ending.is_some());
        step.map(|step| format!("{} is stopping", self.id(step)))
    }

    /// Whether all before the node has cleared, and the node around it is at work.
    pub(super) fn is_unblocked(&self, ix: Ix) -> bool {
        let track = &self.tracks[ix];
        track.open_needs + track.blocked_needs == 0
            && self.run.graph[ix].parent.is_none_or(|parent| self.admits(parent))
    }

    fn admits(&self, parent: Ix) -> bool {
        match self.kind(parent).expands() {
            true => self.tracks[parent].span.is_some() && self.tracks[parent].compiled,
            false => self.state(parent) == State::Running,
        }
    }

    pub(super) fn is_backing_off(&self, ix: Ix) -> bool {
        let status = self.run.status(ix);
        status.backoff && status.until.is_some_and(|until| until > self.now)
    }

    /// Whether the node is an `on_failure` step or inside one. No mark or halt keeps those from running.
    pub(super) fn in_handler(&self, ix: Ix) -> bool {
        self.run.graph.lineage(ix).any(|outer| self.is_handler(outer))
    }

    pub(super) fn is_deferred(&self, ix: Ix) -> bool {
        !self.in_handler(ix) && self.run.marks.deferred_by(self.run.graph.id(ix)).is_some()
    }

    fn evaluate_unstarted(&mut self, ix: Ix) {
        if let Some(obstacle) = self.obstacle(ix) {
            return self.set(ix, State::Skipped, Some(obstacle));
        }
        let id = self.id(ix);
        let status = self.run.status(ix);
        let hold = self.run.marks.held_by(&id, self.now).filter(|_| !self.in_handler(ix));
        if let Some((by, hold)) = hold {
            if status.state != State::Held || status.until != hold.until {
                let what = if by == id { "held".to_owned() } else { format!("{by} is held") };
                let reason =
                    if hold.until.is_some() { format!("{what} for a while") } else { format!("{what} until released") };
                // A hold's end takes the place of an interrupted wait's deadline.
                let interrupted = status.interrupted && self.kind(ix) != NodeKind::Wait;
                self.commit(
                    ix,
                    NodeEvent { until: hold.until, interrupted, ..self.change(ix, State::Held, Some(reason)) },
                );
            }
            return;
        }
        if status.state == State::Held {
            return self.commit(ix, NodeEvent { until: None, ..self.change(ix, State::Pending, None) });
        }
        if self.is_backing_off(ix) && !self.is_deferred(ix) {
            return;
        }
        if !self.is_unblocked(ix) {
            if let Some(step) = self.batching_parent(ix).filter(|&step| self.admits(step)) {
                // Its needs may be in the same batch.
                self.ready.insert(step);
            }
            return;
        }
        if self.is_deferred(ix) {
            return self.defer(ix);
        }
        match self.kind(ix) {
            NodeKind::Area | NodeKind::External => {
                self.tracks[ix].handled = false;
                let attempt = self.run.status(ix).attempt + 1;
                self.commit(ix, NodeEvent::new(id, State::Running, attempt));
            }
            NodeKind::Wait => _ = self.ready_waits.insert(ix),
            _ => _ = self.ready.insert(self.batching_parent(ix).unwrap_or(ix)),
        }
    }

    fn defer(&mut self, ix: Ix) {
        for inner in self.inside_out(ix) {
            if !self.state(inner).ended_well() && !self.in_handler(inner) {
                self.set(inner, State::Deferred, Some("not built here".to_owned()));
            }
        }
    }

    /// Puts a node back in line, with all of its retries.
    pub(super) fn revive(&mut self, ix: Ix) {
        self.tracks[ix].retries_used = 0;
        self.set(ix, State::Pending, None);
    }
}
