//! How steps and areas end: retries, `on_failure`, `--fail-fast` and announcements.

use std::time::Duration;

use super::{Effect, Ending, Scheduler};
use crate::model::{Event, Ix, NodeEvent, NodeKind, State, duration};

const FIRST_BACKOFF: Duration = Duration::from_secs(1);
/// Doubling stops here, unless `retry_delay` itself is longer.
const LONGEST_BACKOFF: Duration = Duration::from_secs(600);

impl Scheduler {
    fn steps_of(&self, area: Ix) -> Vec<Ix> {
        self.members(area).into_iter().filter(|&step| !self.run.is_aside(step)).collect()
    }

    pub(super) fn evaluate_area(&mut self, area: Ix) {
        if self.tracks[area].open_children > 0 {
            return;
        }
        let steps = self.steps_of(area);
        let first =
            |state: State| steps.iter().copied().find(|&step| self.state(step) == state && !self.run.clears(step));
        if let Some(step) = first(State::Failed) {
            self.set(area, State::Failed, Some(format!("{} failed", self.id(step))));
        } else if let Some(step) = first(State::Cancelled).or(first(State::Skipped)) {
            self.set(area, State::Cancelled, Some(format!("{} was {}", self.id(step), self.state(step))));
        } else if !steps.is_empty() && steps.iter().all(|&step| self.state(step) == State::Deferred) {
            self.set(area, State::Deferred, Some("all of its steps are deferred".to_owned()));
        } else {
            self.set(area, State::Succeeded, None);
            self.announce(area);
        }
    }

    fn announce(&mut self, area: Ix) {
        let wanted = self.run.options.as_ref().is_some_and(|options| options.announce);
        if wanted && !self.run.sampled && self.run.is_complete(area, &|ix| self.state(ix) == State::Deferred) {
            self.turn.effects.push(Effect::Announce { area: self.id(area), covers: self.run.covers(area) });
        }
    }

    /// For a step with actions that is in an attempt, with no process of its own under way.
    pub(super) fn evaluate_step(&mut self, step: Ix) {
        let track = &self.tracks[step];
        if track.ending.is_none() && (!track.compiled || track.bare) && track.fault.is_none() {
            self.ready.insert(step);
            return;
        }
        if track.open_children > 0 {
            return;
        }
        let actions = self.members(step);
        let with = |state: State| actions.iter().copied().filter(|&ix| self.state(ix) == state).collect::<Vec<_>>();
        let (failed, cut_short) = (with(State::Failed), [with(State::Cancelled), with(State::Skipped)].concat());
        let all_deferred = !actions.is_empty() && with(State::Deferred).len() == actions.len();
        let name = |ix: Ix| self.run.graph.id(ix).name().to_owned();
        let failure = match failed.as_slice() {
            [] => self.tracks[step].fault.clone(),
            [only] => Some(format!("{} failed", name(*only))),
            [first, rest @ ..] => Some(format!("{} and {} more failed", name(*first), rest.len())),
        };
        let cut_short = cut_short.first().map(|&ix| format!("{} was {}", name(ix), self.state(ix)));
        let track = &mut self.tracks[step];
        let finished = track.compiled && !track.bare && failure.is_none() && cut_short.is_none();
        let ending = track.ending.take().filter(|_| !finished);
        let retryable = !track.final_attempt;
        self.released.extend(track.span.take());
        match (ending, failure, cut_short) {
            (Some(ending), _, _) => self.end_as(step, ending, retryable),
            (None, Some(reason), _) => self.fail(step, reason, retryable),
            (None, None, Some(reason)) => self.set(step, State::Cancelled, Some(reason)),
            _ if all_deferred => self.set(step, State::Deferred, Some("all of its actions are deferred".to_owned())),
            _ => self.set(step, State::Succeeded, None),
        }
    }

    /// Ends a node whose work has stopped because it was asked to.
    pub(super) fn end_as(&mut self, ix: Ix, ending: Ending, retryable: bool) {
        match ending {
            Ending::Cancel(reason) => {
                // A wait that is stopped with its process goes on towards the same deadline when it is retried.
                let interrupted = self.stopped && self.kind(ix) == NodeKind::Wait;
                let until = self.run.status(ix).until.filter(|_| interrupted);
                self.commit(ix, NodeEvent { until, interrupted, ..self.change(ix, State::Cancelled, Some(reason)) });
            }
            Ending::Timeout(reason) => self.fail(ix, reason, retryable),
            Ending::Mark(reason) => self.set(ix, State::Succeeded, Some(reason)),
            Ending::Requeue => self.set(ix, State::Pending, None),
        }
    }

    /// An attempt has failed: the node backs off if it has retries left, and else fails for good.
    pub(super) fn fail(&mut self, ix: Ix, reason: String, retryable: bool) {
        let policy = self.run.graph[ix].spec.policy.clone();
        let used = self.tracks[ix].retries_used;
        if retryable && used < policy.retries && !self.stopped {
            self.tracks[ix].retries_used += 1;
            let first = policy.retry_delay.unwrap_or(FIRST_BACKOFF);
            let delay = first.saturating_mul(2u32.saturating_pow(used)).min(LONGEST_BACKOFF.max(first));
            let reason = format!("{reason}; retry {} of {} after {}", used + 1, policy.retries, duration::short(delay));
            let until = Some(duration::after(self.now, delay));
            return self
                .commit(ix, NodeEvent { until, backoff: true, ..self.change(ix, State::Waiting, Some(reason)) });
        }
        self.set(ix, State::Failed, Some(reason));
        let Some(parent) = self.run.graph[ix].parent.filter(|_| !self.in_handler(ix)) else { return };
        let dooms_area = if self.kind(parent).expands() {
            self.tracks[parent].final_attempt |= !retryable;
            let policy = &self.run.graph[parent].spec.policy;
            let last = self.tracks[parent].final_attempt || self.tracks[parent].retries_used >= policy.retries;
            last && !policy.allow_failure
        } else {
            if !policy.allow_failure {
                self.call_handler(parent);
            }
            !policy.allow_failure
        };
        if dooms_area && self.run.options.as_ref().is_some_and(|options| options.fail_fast) {
            self.halt(ix);
        }
    }

    fn call_handler(&mut self, area: Ix) {
        let handler = self.run.graph[area].children.iter().copied().find(|&step| self.is_handler(step));
        if let Some(handler) = handler.filter(|&handler| !self.tracks[area].handled && !self.is_at_work(handler)) {
            self.tracks[area].handled = true;
            if !self.run.status(handler).whole {
                self.emit(Event::Selected(vec![self.id(handler)]));
                self.recount(Some(area));
            }
            self.rerun(handler);
        }
    }

    /// `--fail-fast`: stops the work under way; the rules skip the rest.
    fn halt(&mut self, failed: Ix) {
        if self.halted_by.is_some() {
            return;
        }
        self.halted_by = Some(self.id(failed));
        let ending = Ending::Cancel(format!("{} failed, with --fail-fast", self.id(failed)));
        let own_step = self.run.graph[failed].parent;
        for ix in self.run.graph.walk() {
            if Some(ix) == own_step {
                // Its process stops, but it ends as failed.
                self.stop_flight(ix);
            } else if self.is_at_work(ix) && !self.in_handler(ix) {
                self.stop(ix, ending.clone());
            }
            self.dirty.push_back(ix);
        }
    }

    /// Asks the node's attempt to end. The node stays active until it has, so it can never run twice at once.
    pub(super) fn stop(&mut self, ix: Ix, ending: Ending) {
        self.tracks[ix].ending = Some(ending);
        self.stop_flight(ix);
        self.dirty.push_back(ix);
    }

    pub(super) fn stop_flight(&mut self, ix: Ix) {
        let Some(attempt) = self.tracks[ix].flight else { return };
        if self.flights.get_mut(&attempt).is_some_and(|flight| !std::mem::replace(&mut flight.stopping, true)) {
            self.turn.effects.push(Effect::Stop(attempt));
        }
    }

    /// Cancels all that has not ended in a node. Areas and steps at work end when their children have.
    pub(super) fn cancel_inside(&mut self, root: Ix, reason: &str) {
        for ix in self.inside_out(root) {
            if self.is_at_work(ix) {
                self.stop(ix, Ending::Cancel(reason.to_owned()));
            } else if self.is_unstarted(ix) {
                self.set(ix, State::Cancelled, Some(reason.to_owned()));
            }
        }
    }
}
