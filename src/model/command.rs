//! What a person can ask of a run, and the marks that outlast one.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::NodeId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Command {
    /// Adds the nodes, with all inside them, to the run, and runs again those that have ended.
    Trigger {
        nodes: Vec<NodeId>,
    },
    /// Revives what did not succeed in the nodes, and what was skipped for them. No nodes means all.
    Retry {
        nodes: Vec<NodeId>,
    },
    Defer {
        node: NodeId,
    },
    Undefer {
        node: NodeId,
    },
    Hold {
        node: NodeId,
        hold: Hold,
    },
    Release {
        node: NodeId,
    },
    Cancel {
        node: NodeId,
    },
    /// Records the node as succeeded.
    Mark {
        node: NodeId,
        reason: String,
    },
    /// Makes every wait poll at once.
    PollNow,
    /// Cancels the whole run. A second one ends its processes without grace.
    Stop,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    /// `None` holds until released.
    pub until: Option<Timestamp>,
}

/// The nodes of an environment that are deferred or held. A mark covers all inside its node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks {
    pub deferred: BTreeSet<NodeId>,
    pub held: BTreeMap<NodeId, Hold>,
}

impl Marks {
    /// Applies a command that sets or unsets a mark, and says whether it was one.
    pub fn apply(&mut self, command: &Command) -> bool {
        match command {
            Command::Defer { node } => _ = self.deferred.insert(node.clone()),
            Command::Undefer { node } => _ = self.deferred.remove(node),
            Command::Hold { node, hold } => _ = self.held.insert(node.clone(), *hold),
            Command::Release { node } => _ = self.held.remove(node),
            _ => return false,
        }
        true
    }

    /// The node, step or area whose defer mark covers this node.
    pub fn deferred_by(&self, node: &NodeId) -> Option<NodeId> {
        if self.deferred.is_empty() {
            return None;
        }
        node.lineage().find(|id| self.deferred.contains(id))
    }

    /// The node, step or area whose hold covers this node at `now`.
    pub fn held_by(&self, node: &NodeId, now: Timestamp) -> Option<(NodeId, Hold)> {
        if self.held.is_empty() {
            return None;
        }
        node.lineage().find_map(|id| {
            let hold = *self.held.get(&id)?;
            hold.until.is_none_or(|until| until > now).then_some((id, hold))
        })
    }
}
