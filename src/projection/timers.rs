//! What counts down: waits, backoffs, holds and schedules. All of it is drawn from the clock.

use jiff::Timestamp;

use super::Projection;
use crate::model::{Ix, NodeId, NodeKind, State, WaitStatus};

#[derive(Clone, Debug)]
pub struct Timer<'a> {
    pub node: &'a NodeId,
    pub kind: TimerKind<'a>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub enum TimerKind<'a> {
    Wait(&'a WaitStatus),
    /// The pause before a retry, with the reason of the failure.
    Backoff(&'a str),
    /// A wait that has no more to report than this reason.
    Pause(&'a str),
    Hold,
}

impl Projection {
    /// Waits first, and among equals what ends soonest.
    pub fn timers(&self, now: Timestamp) -> Vec<Timer<'_>> {
        let graph = &self.run.graph;
        let waiting = |ix: Ix| self.run.status(ix).selected && self.run.status(ix).state == State::Waiting;
        let mut timers = Vec::new();
        for ix in (0..graph.capacity()).filter(|&ix| self.is_live() && graph[ix].present && waiting(ix)) {
            let status = self.run.status(ix);
            if status.until.is_none() && graph[ix].children.iter().any(|&child| waiting(child)) {
                continue;
            }
            let reason = status.reason.as_deref();
            let kind = match &status.details.wait {
                _ if status.backoff => TimerKind::Backoff(reason.unwrap_or_default()),
                Some(wait) => TimerKind::Wait(wait),
                _ if graph[ix].spec.kind == NodeKind::Wait => TimerKind::Pause(reason.unwrap_or("first poll")),
                _ => TimerKind::Pause(reason.unwrap_or("waiting")),
            };
            timers.push(Timer { node: graph.id(ix), kind, since: status.started, until: status.until });
        }
        let mut holds: Vec<_> = self.marks().filter(|_| !self.is_history()).flat_map(|marks| &marks.held).collect();
        holds.retain(|(node, _)| self.graph.find(node.as_str()).is_some());
        holds.sort_by_key(|(node, _)| *node);
        holds.dedup_by_key(|(node, _)| *node);
        for (node, hold) in holds.into_iter().filter(|(_, hold)| hold.until.is_none_or(|until| until > now)) {
            timers.push(Timer { node, kind: TimerKind::Hold, since: None, until: hold.until });
        }
        timers.sort_by_key(|timer| (!matches!(timer.kind, TimerKind::Wait(_)), timer.until.unwrap_or(Timestamp::MAX)));
        timers
    }

    /// Works out the schedules' next slots again once the soonest has passed.
    pub fn advance(&mut self, now: Timestamp) {
        if now < self.slots_expire {
            return;
        }
        let local = now.to_zoned_datetime(self.project.timezone.clone());
        let areas = self.project.areas.values();
        self.slots = areas
            .filter_map(|area| Some((NodeId::new(&area.name), area.schedule.as_ref()?.next(&local)?.timestamp())))
            .collect();
        self.slots.sort_by_key(|(_, slot)| *slot);
        self.slots_expire = self.slots.first().map_or(Timestamp::MAX, |(_, slot)| *slot);
    }

    /// Each scheduled area's next slot as of the last `advance`, soonest first.
    pub fn slots(&self) -> &[(NodeId, Timestamp)] {
        &self.slots
    }
}
