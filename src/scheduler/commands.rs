//! What a person's commands do to a run, or why they do not apply.

use std::collections::HashSet;

use jiff::Timestamp;

use super::{Effect, Ending, Scheduler};
use crate::model::{Command, Event, Ix, NodeEvent, NodeId, NodeKind, RunState, State};

type Reply = Result<(), String>;

fn selected(run: &RunState, node: &NodeId) -> Result<Ix, String> {
    let found = run.graph.find(node.as_str()).filter(|&ix| run.status(ix).selected);
    found.ok_or_else(|| format!("{node} is not part of this run"))
}

/// The nodes that a mark turns to succeeded. An area's steps stand for it, so that it still ends and announces itself.
fn markable(run: &RunState, node: &NodeId) -> Result<Vec<Ix>, String> {
    let root = selected(run, node)?;
    if run.status(root).state == State::Succeeded {
        return Err(format!("{node} has already succeeded"));
    }
    let wanted = |&ix: &Ix| {
        let status = run.status(ix);
        let done = status.state == State::Succeeded
            || (ix != root && (status.state.ended_well() || run.graph[ix].spec.handler));
        status.selected && run.graph[ix].parent.is_some() && !done
    };
    Ok(run.graph.subtree(root).into_iter().rev().filter(wanted).collect())
}

fn marked(reason: &str) -> String {
    format!("marked: {reason}")
}

/// The events that mark a node of an ended run as succeeded. Nothing runs until the run is retried.
pub fn mark_events(run: &RunState, node: &NodeId, reason: &str) -> Result<Vec<Event>, String> {
    let event = |ix: Ix| {
        let change = NodeEvent::new(run.graph.id(ix).clone(), State::Succeeded, run.status(ix).attempt);
        Event::Node(NodeEvent { reason: Some(marked(reason)), ..change })
    };
    Ok(markable(run, node)?.into_iter().map(event).collect())
}

impl Scheduler {
    /// On an error, nothing has changed.
    pub fn command(&mut self, command: &Command, now: Timestamp) -> Reply {
        self.now = now;
        if self.stopped && *command != Command::Stop {
            return Err("the run is stopping".to_owned());
        }
        match command {
            Command::Trigger { nodes } => self.trigger(nodes)?,
            Command::Retry { nodes } => self.retry(nodes)?,
            Command::Cancel { node } => self.cancel(node)?,
            Command::Mark { node, reason } => self.mark(node, reason)?,
            Command::Defer { node }
            | Command::Hold { node, .. }
            | Command::Undefer { node }
            | Command::Release { node } => {
                self.change_marks(node, command);
            }
            Command::PollNow => self.turn.effects.push(Effect::PollNow),
            Command::Stop if self.stopped => self.turn.effects.push(Effect::Kill),
            Command::Stop => {
                self.stopped = true;
                for area in self.run.graph.children(None).to_vec() {
                    self.cancel_inside(area, "the run was stopped");
                }
            }
        }
        self.settle();
        Ok(())
    }

    fn trigger(&mut self, nodes: &[NodeId]) -> Reply {
        if self.run.take_in(nodes) {
            self.recount_all();
        }
        let mut refusal = None;
        let mut accepted = Vec::new();
        for node in nodes {
            match self.why_not_trigger(node) {
                Some(why) => refusal = refusal.or(Some(why)),
                None => accepted.push(node.clone()),
            }
        }
        if accepted.is_empty() {
            return refusal.map_or(Ok(()), Err);
        }
        self.halted_by = None;
        self.record(Event::Selected(accepted.clone()), self.now);
        for node in &accepted {
            match self.run.graph.find(node.as_str()) {
                Some(ix) => self.rerun(ix),
                // An action that this run has not compiled yet.
                None => {
                    node.parent().and_then(|step| self.run.graph.find(step.as_str())).into_iter().for_each(|step| {
                        self.reopen(step);
                    })
                }
            }
        }
        Ok(())
    }

    fn why_not_trigger(&self, node: &NodeId) -> Option<String> {
        let graph = &self.run.graph;
        let Some(ix) = graph.find(node.as_str()) else {
            let step = node.parent().and_then(|step| graph.find(step.as_str()));
            return (!step.is_some_and(|step| self.kind(step).expands()))
                .then(|| format!("this run has no node {node}"));
        };
        if self.kind(ix) == NodeKind::External {
            return Some(format!("{node} runs elsewhere"));
        }
        let under_way = |ix: Ix| self.run.status(ix).selected && !self.state(ix).has_ended();
        (under_way(ix) && self.run.status(ix).whole).then(|| format!("{node} is already {}", self.state(ix)))
    }

    /// Puts a node, and all inside it that has ended, back in line.
    pub(super) fn rerun(&mut self, root: Ix) {
        for ix in self.inside_out(root) {
            if self.state(ix).has_ended() && self.in_handler(ix) == self.in_handler(root) {
                self.revive(ix);
            }
        }
        self.reopen(root);
    }

    /// Revives the node and those around it where they have ended; a step at work compiles again.
    fn reopen(&mut self, ix: Ix) {
        for outer in self.run.graph.lineage(ix).collect::<Vec<_>>() {
            if self.state(outer).has_ended() || self.run.status(outer).backoff {
                self.revive(outer);
            } else if self.tracks[outer].span.is_some() {
                (self.tracks[outer].compiled, self.tracks[outer].fault) = (false, None);
                self.dirty.push_back(outer);
            }
        }
    }

    fn retry(&mut self, nodes: &[NodeId]) -> Reply {
        let mut roots = nodes.iter().map(|node| selected(&self.run, node)).collect::<Result<Vec<_>, _>>()?;
        if nodes.is_empty() {
            roots = self.run.graph.children(None).to_vec();
        }
        // A failure that was allowed, and a past call of `on_failure`, are retried only when named.
        let asked: HashSet<Ix> = roots.iter().flat_map(|&root| self.run.graph.lineage(root)).collect();
        let left_alone = |ix: Ix| {
            let spared = |outer: Ix| self.run.is_aside(outer) || self.run.clears(outer);
            self.run.graph.lineage(ix).any(|outer| spared(outer) && (nodes.is_empty() || !asked.contains(&outer)))
        };
        let unfinished = |ix: Ix| self.state(ix).ended_badly() || self.run.status(ix).backoff;
        let mut wanted: Vec<Ix> = roots.iter().flat_map(|&root| self.inside_out(root)).collect();
        wanted.retain(|&ix| unfinished(ix) && !left_alone(ix));
        if wanted.is_empty() {
            return match roots.first().filter(|_| !nodes.is_empty()) {
                Some(&ix) if self.state(ix).has_ended() => {
                    Err(format!("{} has not failed; a trigger runs it again", self.id(ix)))
                }
                Some(&ix) => Err(format!("{} is {}, with nothing to retry", self.id(ix), self.state(ix))),
                None => Err("nothing has failed".to_owned()),
            };
        }
        // What was skipped can run only once the failures before it are mended too.
        let outer: HashSet<Ix> = wanted.iter().flat_map(|&ix| self.run.graph.lineage(ix)).collect();
        let mut before: Vec<Ix> =
            self.run.graph.upstream(outer.iter().copied().filter(|&ix| unfinished(ix))).into_iter().collect();
        before.retain(|&ix| !outer.contains(&ix) && self.run.status(ix).selected && !self.run.clears(ix));
        before.sort_unstable();
        wanted.extend(
            before.into_iter().flat_map(|ix| self.inside_out(ix)).filter(|&ix| unfinished(ix) && !left_alone(ix)),
        );
        self.halted_by = None;
        for ix in wanted {
            self.reopen(ix);
        }
        self.dirty.extend(self.run.graph.children(None));
        Ok(())
    }

    fn cancel(&mut self, node: &NodeId) -> Reply {
        let ix = selected(&self.run, node)?;
        if self.state(ix).has_ended() {
            return Err(format!("{node} has already ended"));
        }
        if let Some(step) = self.run.graph[ix].parent {
            self.tracks[step].final_attempt = true;
        }
        self.cancel_inside(ix, "cancelled by hand");
        Ok(())
    }

    fn mark(&mut self, node: &NodeId, reason: &str) -> Reply {
        let nodes = markable(&self.run, node)?;
        if let Some(&busy) = nodes.iter().find(|&&ix| self.is_at_work(ix) && self.kind(ix) != NodeKind::Wait) {
            return Err(format!("{} is under way; cancel it first", self.id(busy)));
        }
        let root = selected(&self.run, node)?;
        let around = self.run.graph[root].parent.unwrap_or(root);
        for ix in nodes {
            match self.is_at_work(ix) {
                true => self.stop(ix, Ending::Mark(marked(reason))),
                false => self.set(ix, State::Succeeded, Some(marked(reason))),
            }
        }
        if self.state(around).ended_badly() {
            self.reopen(around);
        }
        Ok(())
    }

    fn change_marks(&mut self, node: &NodeId, command: &Command) {
        let mut marks = self.run.marks.clone();
        marks.apply(command);
        self.emit(Event::Marks(marks));
        let Ok(root) = selected(&self.run, node) else { return };
        let defers = matches!(command, Command::Defer { .. });
        let sets = defers || matches!(command, Command::Hold { .. });
        for ix in self.inside_out(root) {
            // Other work under way is left to finish.
            let can_step_back = self.kind(ix) == NodeKind::Wait || self.batching_parent(ix).is_some();
            if sets && can_step_back && self.is_at_work(ix) && self.tracks[ix].ending.is_none() {
                self.stop(ix, Ending::Requeue);
            } else if defers && matches!(self.state(ix), State::Failed | State::Cancelled) && self.is_deferred(ix) {
                self.reopen(ix);
            }
            self.dirty.push_back(ix);
        }
    }
}
