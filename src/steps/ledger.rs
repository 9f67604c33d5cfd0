//! What a run has built and deferred so far, which decides where a reference reads from.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use crate::model::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provenance {
    /// This run built it, so it is read from here.
    Built,
    /// It, its step or its area is deferred, so it is read from `defer_to`.
    Deferred,
    /// This run has not built it.
    Unbuilt,
}

/// Clones share their contents. The engine keeps it up to date.
#[derive(Clone, Debug, Default)]
pub struct Ledger(Arc<RwLock<Entries>>);

#[derive(Debug, Default)]
struct Entries {
    nodes: HashMap<NodeId, Provenance>,
    marks: crate::model::Marks,
}

impl Ledger {
    /// Of an action, whether or not its step has been compiled.
    pub fn provenance(&self, action: &NodeId) -> Provenance {
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        if entries.marks.deferred_by(action).is_some() {
            return Provenance::Deferred;
        }
        let own = entries.nodes.get(action).copied();
        let step = || entries.nodes.get(&action.parent()?).copied().filter(|step| *step == Provenance::Deferred);
        own.or_else(step).unwrap_or(Provenance::Unbuilt)
    }

    /// The actions, of any step, that this run has built.
    pub fn built(&self) -> Vec<NodeId> {
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let built = entries.nodes.iter().filter(|(_, provenance)| **provenance == Provenance::Built);
        built.map(|(id, _)| id.clone()).filter(|id| id.level() == crate::model::Level::Action).collect()
    }

    /// The areas, steps and actions that are marked as deferred.
    pub fn deferred(&self) -> Vec<NodeId> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).marks.deferred.iter().cloned().collect()
    }

    pub fn record(&self, node: &NodeId, provenance: Provenance) {
        let nodes = &mut self.0.write().unwrap_or_else(PoisonError::into_inner).nodes;
        match provenance {
            Provenance::Unbuilt => nodes.remove(node),
            _ => nodes.insert(node.clone(), provenance),
        };
    }

    pub fn set_marks(&self, marks: &crate::model::Marks) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).marks = marks.clone();
    }
}
