//! Firing timers and starting the work that is ready.

use std::collections::HashSet;

use jiff::Timestamp;

use super::gates::Gate;
use super::{AttemptId, Claims, Effect, Ending, Flight, Scheduler, Turn, Work};
use crate::model::{Ix, NodeEvent, NodeId, NodeKind, State, duration};

impl Scheduler {
    /// Does all that is due at `now`, and hands over the events and effects since the last call.
    pub fn advance(&mut self, now: Timestamp, claims: &mut dyn Claims) -> Turn {
        self.now = now;
        self.fire_timers();
        for ix in std::mem::take(&mut self.contended) {
            self.dirty.push_back(ix);
            self.dirty.extend(&self.run.graph[ix].children);
        }
        let jobs = self.run.options.as_ref().map_or(1, |options| options.jobs.max(1));
        loop {
            self.settle();
            self.released.drain(..).for_each(|holder| claims.release(holder));
            let next =
                self.ready_waits.pop_first().or_else(|| (self.slots_taken < jobs).then(|| self.ready.pop_first())?);
            match next {
                Some(ix) => self.try_start(ix, claims),
                None => return std::mem::take(&mut self.turn),
            }
        }
    }

    fn fire_timers(&mut self) {
        while let Some(&(_, ix)) = self.timers.first().filter(|(time, _)| *time <= self.now) {
            self.timers.pop_first();
            self.dirty.push_back(ix);
            // A wait times itself out, so that it polls at least once and can say what was missing.
            if self.is_at_work(ix) && self.kind(ix) != NodeKind::Wait && self.tracks[ix].ending.is_none() {
                let limit = self.run.graph[ix].spec.policy.timeout.unwrap_or_default();
                let reason = format!("timed out after {}", duration::short(limit));
                self.cancel_inside(ix, &format!("{} {reason}", self.id(ix)));
                self.stop(ix, Ending::Timeout(reason));
            }
        }
    }

    /// Whether a node that was once ready still is.
    fn may_start(&self, ix: Ix) -> bool {
        let status = self.run.status(ix);
        let in_line = self.run.graph[ix].present && self.is_unstarted(ix) && status.state != State::Held;
        in_line && !self.is_backing_off(ix) && !self.is_deferred(ix)
    }

    fn try_start(&mut self, ix: Ix, claims: &mut dyn Claims) {
        let track = &self.tracks[ix];
        if track.span.is_none() {
            if self.may_start(ix) && self.is_unblocked(ix) {
                self.start_attempt(ix, claims);
            }
        } else if track.flight.is_none() && track.ending.is_none() {
            match track.compiled {
                true if self.kind(ix).batches() => self.start_batch(ix, claims),
                false if track.fault.is_none() => {
                    let attempt = self.new_attempt();
                    self.launch(attempt, ix, Work::Expand);
                }
                _ => {}
            }
        }
    }

    fn new_attempt(&mut self) -> AttemptId {
        self.next_attempt += 1;
        AttemptId(self.next_attempt)
    }

    fn key(&self, ix: Ix) -> (String, NodeId) {
        let spec = &self.run.graph[ix].spec;
        let key = spec.target.as_ref().map_or_else(|| spec.id.to_string(), |table| format!("table {table}"));
        (key, spec.id.clone())
    }

    /// Takes the claims, or leaves the node waiting for them.
    fn claim(&mut self, ix: Ix, keys: Vec<(String, NodeId)>, claims: &mut dyn Claims) -> Option<AttemptId> {
        let attempt = self.new_attempt();
        let Err(reason) = claims.claim(attempt, keys) else { return Some(attempt) };
        if self.run.status(ix).reason.as_ref() != Some(&reason) {
            self.set(ix, State::Waiting, Some(reason));
            // Only a change in the claims can help it.
            self.settle();
            self.ready.remove(&ix);
            self.ready_waits.remove(&ix);
        }
        self.contended.insert(ix);
        None
    }

    fn start_attempt(&mut self, ix: Ix, claims: &mut dyn Claims) {
        let Some(attempt) = self.claim(ix, vec![self.key(ix)], claims) else { return };
        let (kind, status) = (self.kind(ix), self.run.status(ix));
        let kept = status.until.filter(|_| status.interrupted && kind == NodeKind::Wait);
        let until = kept.or(self.run.graph[ix].spec.policy.timeout.map(|limit| duration::after(self.now, limit)));
        let state = if kind == NodeKind::Wait { State::Waiting } else { State::Running };
        let event = NodeEvent { until, ..NodeEvent::new(self.id(ix), state, status.attempt + 1) };
        let work = if kind.expands() {
            let track = &mut self.tracks[ix];
            (track.span, track.compiled, track.bare) = (Some(attempt), false, false);
            (track.fault, track.final_attempt) = (None, false);
            Work::Expand
        } else if self.run.graph[ix].parent.is_some_and(|parent| self.kind(parent).expands()) {
            Work::Action
        } else {
            Work::Step
        };
        self.launch(attempt, ix, work);
        self.commit(ix, event);
        if self.tracks[ix].retries_used > 0 {
            for action in self.members(ix) {
                if self.state(action).ended_badly() {
                    self.revive(action);
                }
            }
        }
    }

    /// Starts one process for every action that can run, with those that need only each other.
    fn start_batch(&mut self, step: Ix, claims: &mut dyn Claims) {
        let mut passable = HashSet::new();
        let mut members = Vec::new();
        for ix in self.run.graph.ordered(Some(step)) {
            let needs_met = self.run.graph[ix].needs.iter().all(|need| passable.contains(need));
            let passes_on = !self.run.status(ix).selected || (self.state(ix) == State::Pending && self.is_deferred(ix));
            if needs_met && self.may_start(ix) {
                members.push(ix);
            } else if !(self.tracks[ix].gate == Gate::Clear || (needs_met && passes_on)) {
                continue;
            }
            passable.insert(ix);
        }
        if members.is_empty() && !self.tracks[step].bare {
            return;
        }
        let process = (format!("{} (process)", self.id(step)), self.id(step));
        let keys = members.iter().map(|&ix| self.key(ix)).chain([process]).collect();
        let Some(attempt) = self.claim(step, keys, claims) else { return };
        let numbered: Vec<(Ix, u32)> = members.iter().map(|&ix| (ix, self.run.status(ix).attempt + 1)).collect();
        self.tracks[step].bare = false;
        self.launch(attempt, step, Work::Batch(numbered.iter().map(|&(ix, number)| (self.id(ix), number)).collect()));
        members.iter().for_each(|&ix| self.tracks[ix].flight = Some(attempt));
        if let Some(flight) = self.flights.get_mut(&attempt) {
            flight.members = Some(numbered.into_iter().map(|(ix, number)| (ix, (number, None))).collect());
        }
        if self.state(step) != State::Running {
            self.set(step, State::Running, None);
        }
    }

    fn launch(&mut self, attempt: AttemptId, ix: Ix, work: Work) {
        let takes_slot = self.kind(ix) != NodeKind::Wait;
        self.slots_taken += usize::from(takes_slot);
        self.tracks[ix].flight = Some(attempt);
        let expands = work == Work::Expand;
        self.flights.insert(attempt, Flight { node: ix, takes_slot, expands, members: None, stopping: false });
        self.turn.effects.push(Effect::Start { attempt, node: self.id(ix), work });
    }
}
