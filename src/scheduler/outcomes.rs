//! What work reports while it runs and when it ends.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::{AttemptId, Ending, News, Outcome, Scheduler};
use crate::model::{Event, Ix, NodeEvent, NodeId, NodeKind, NodeSpec, State};

impl Scheduler {
    pub fn report(&mut self, attempt: AttemptId, node: &NodeId, news: News, now: Timestamp) {
        self.now = now;
        let ix = self.run.graph.find(node.as_str());
        let (Some(ix), Some(flight)) = (ix, self.flights.get_mut(&attempt)) else { return };
        let member = flight.members.as_mut().and_then(|members| members.get_mut(&ix));
        match (news, member) {
            (News::Skipped(reason), Some((_, skipped))) => *skipped = Some(reason),
            (news, Some(&mut (number, _))) => self.member_news(attempt, ix, number, news),
            (News::Details(details), None) if flight.node == ix || self.run.graph[ix].parent == Some(flight.node) => {
                self.emit(Event::Details { node: node.clone(), details: Box::new(details) });
            }
            (News::Running, None) if flight.node == ix => self.restate(ix, State::Running, None),
            (News::Waiting(reason), None) if flight.node == ix => self.restate(ix, State::Waiting, Some(reason)),
            _ => {}
        }
        self.settle();
    }

    fn restate(&mut self, ix: Ix, state: State, reason: Option<String>) {
        let status = self.run.status(ix);
        if (status.state, &status.reason) != (state, &reason) {
            self.set(ix, state, reason);
        }
    }

    fn member_news(&mut self, attempt: AttemptId, ix: Ix, number: u32, news: News) {
        if self.run.status(ix).attempt != number {
            self.commit(ix, NodeEvent::new(self.id(ix), State::Running, number));
        }
        if matches!(news, News::Succeeded | News::Failed(_)) {
            self.tracks[ix].flight = None;
            self.tracks[ix].ending = None;
            self.flights.get_mut(&attempt).and_then(|flight| flight.members.as_mut()?.remove(&ix));
        }
        match news {
            News::Running => self.restate(ix, State::Running, None),
            News::Waiting(reason) => self.restate(ix, State::Waiting, Some(reason)),
            News::Details(details) => self.emit(Event::Details { node: self.id(ix), details: Box::new(details) }),
            News::Succeeded => self.set(ix, State::Succeeded, None),
            News::Failed(reason) => self.fail(ix, reason, true),
            News::Skipped(_) => {}
        }
    }

    pub fn finish(&mut self, attempt: AttemptId, outcome: Outcome, now: Timestamp) {
        self.now = now;
        let Some(flight) = self.flights.remove(&attempt) else { return };
        let ix = flight.node;
        self.slots_taken -= usize::from(flight.takes_slot);
        self.tracks[ix].flight = None;
        if self.tracks[ix].span != Some(attempt) {
            self.released.push(attempt);
        }
        self.dirty.push_back(ix);
        self.dirty.extend(&self.run.graph[ix].children);
        match (flight.members, outcome) {
            (Some(members), outcome) => self.finish_batch(ix, members, outcome, flight.stopping),
            (None, Outcome::Expanded(actions)) if flight.expands => self.adopt_actions(ix, actions),
            (None, Outcome::Failed { .. }) if flight.expands && flight.stopping => {}
            (None, Outcome::Failed { reason, retryable }) if flight.expands => {
                self.fail_to_compile(ix, reason, retryable)
            }
            (None, _) if flight.expands => self.fail_to_compile(ix, "the compile gave no actions".to_owned(), false),
            (None, outcome) => self.finish_single(ix, outcome),
        }
        self.settle();
    }

    fn finish_single(&mut self, ix: Ix, outcome: Outcome) {
        match (self.tracks[ix].ending.take(), outcome) {
            (Some(mut ending), Outcome::Failed { reason, retryable }) => {
                // Work that must not run again unasked has something to say, such as what it had committed.
                if let (Ending::Cancel(why) | Ending::Timeout(why), false) = (&mut ending, retryable) {
                    *why += &format!("; {reason}");
                }
                self.end_as(ix, ending, retryable);
            }
            // A command that exits 0 on a signal has not done its work; a statement that committed has.
            (Some(ending), _) if self.kind(ix) == NodeKind::Run => self.end_as(ix, ending, true),
            (None, Outcome::Failed { reason, retryable }) => self.fail(ix, reason, retryable),
            _ => self.set(ix, State::Succeeded, None),
        }
    }

    fn fail_to_compile(&mut self, step: Ix, reason: String, retryable: bool) {
        self.tracks[step].fault = Some(reason);
        self.tracks[step].final_attempt |= !retryable;
        for action in self.members(step) {
            if self.is_unstarted(action) {
                self.set(action, State::Cancelled, Some(format!("{} did not compile", self.id(step))));
            }
        }
    }

    fn adopt_actions(&mut self, step: Ix, actions: Vec<NodeSpec>) {
        let edited = |action: &&NodeSpec| {
            let known = self.run.graph.find(action.id.as_str()).filter(|&ix| self.state(ix) == State::Succeeded);
            known.is_some_and(|ix| self.run.graph[ix].spec.fingerprint != action.fingerprint)
        };
        let edited: Vec<NodeId> = actions.iter().filter(edited).map(|action| action.id.clone()).collect();
        let bare = actions.is_empty() && self.kind(step).batches();
        self.emit(Event::Expanded { step: self.id(step), actions });
        self.recount(Some(step));
        (self.tracks[step].compiled, self.tracks[step].bare) = (true, bare);
        if !edited.is_empty() {
            self.rebuild_edited(step, &edited);
        }
    }

    /// A failure is often mended in a table before it, so such a table is built again where that is harmless.
    fn rebuild_edited(&mut self, step: Ix, edited: &[NodeId]) {
        let graph = &self.run.graph;
        let edited: HashSet<Ix> = edited.iter().filter_map(|id| graph.find(id.as_str())).collect();
        let needed = graph.upstream(self.members(step).into_iter().filter(|&ix| !self.state(ix).has_ended()));
        let stale = graph.downstream(edited.iter().copied().filter(|ix| needed.contains(ix)));
        for ix in self.members(step) {
            if self.state(ix) == State::Succeeded && stale.contains(&ix) && self.kind(ix).is_repeatable() {
                self.revive(ix);
            } else if edited.contains(&ix) {
                let id = self.id(ix);
                self.emit(Event::Note(format!("{id} was edited after it succeeded and is not run again")));
            }
        }
    }

    fn finish_batch(&mut self, step: Ix, members: HashMap<Ix, (u32, Option<String>)>, outcome: Outcome, stopped: bool) {
        let fault = match outcome {
            Outcome::Failed { reason, retryable } if !stopped => {
                self.tracks[step].final_attempt |= !retryable;
                Some(reason)
            }
            _ => None,
        };
        // A step with no actions has not done its work if its process was stopped.
        self.tracks[step].bare = stopped && self.run.graph[step].children.is_empty();
        for ix in self.run.graph.ordered(Some(step)) {
            let Some((_, skipped)) = members.get(&ix) else { continue };
            self.tracks[ix].flight = None;
            let started = self.state(ix).is_active();
            if let Some(ending) = self.tracks[ix].ending.take() {
                self.end_as(ix, ending, true);
            } else if stopped && self.halted_by.is_some() && started {
                self.set(ix, State::Cancelled, Some("stopped by --fail-fast".to_owned()));
            } else if stopped {
                self.end_as(ix, Ending::Requeue, true);
            } else if self.tracks[ix].blocked_needs > 0 {
                self.set(ix, State::Skipped, self.obstacle(ix));
            } else if let Some(reason) = skipped {
                self.set(ix, State::Cancelled, Some(reason.clone()));
            } else {
                let reason = fault.clone().unwrap_or_else(|| "its process ended without reporting on it".to_owned());
                self.fail(ix, reason, true);
            }
        }
        if self.tracks[step].compiled {
            self.tracks[step].fault = fault;
        }
    }
}
