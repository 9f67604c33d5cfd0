//! Which log files belong to a node, and in what order they are read.

use jiff::Timestamp;

use super::Projection;
use crate::model::{Ix, NodeId, RunId, State};

/// One attempt's log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogPart {
    pub node: NodeId,
    pub run: RunId,
    pub attempt: u32,
    pub state: State,
}

impl LogPart {
    pub fn is_same_file(&self, other: &Self) -> bool {
        (&self.node, self.run, self.attempt) == (&other.node, other.run, other.attempt)
    }
}

impl Projection {
    /// The latest logs of a node and of all inside it. What needs attention comes last, where a follower looks:
    /// first what has ended, then what failed, then what is under way.
    pub fn logs(&self, root: Ix) -> Vec<LogPart> {
        let in_run = self.status(root).is_some();
        let part = |ix: Ix| -> Option<((u8, Timestamp), LogPart)> {
            let node = &self.graph[ix];
            node.parent?;
            let (run, attempt, state, started, ended) = if in_run {
                let status = self.status(ix)?;
                (self.run_id?, status.attempt, status.state, status.started?, status.ended)
            } else {
                let seen = self.last_seen(ix)?;
                (seen.run, seen.attempt, seen.state, seen.time, None)
            };
            let explains = |child: &Ix| self.status(*child).is_some_and(|child| child.state == state);
            let order = match state {
                _ if node.children.iter().any(explains) => (0, started),
                State::Failed => (1, ended.unwrap_or(started)),
                State::Running | State::Waiting => (2, started),
                _ => (0, ended.unwrap_or(started)),
            };
            (attempt > 0).then(|| (order, LogPart { node: node.spec.id.clone(), run, attempt, state }))
        };
        let mut parts: Vec<_> = self.graph.subtree(root).into_iter().filter_map(part).collect();
        parts.sort_by_key(|(order, _)| *order);
        parts.into_iter().map(|(_, part)| part).collect()
    }
}
