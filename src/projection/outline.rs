//! Which nodes are shown: those of the files as they are now, unless a live or an earlier run says otherwise.

use std::collections::{HashMap, HashSet};

use super::Projection;
use crate::model::{Ix, NodeId, NodeSpec};

impl Projection {
    pub(super) fn merge_all(&mut self) {
        let outline = self.outline();
        self.graph.set_outline(&outline);
        self.shape += 1;
        for step in outline.iter().filter(|spec| spec.kind.expands()) {
            self.merge_step(&step.id);
        }
    }

    fn outline(&self) -> Vec<NodeSpec> {
        let graph = &self.run.graph;
        let areas = graph.children(None).iter();
        let recorded = areas.flat_map(|area| std::iter::once(area).chain(&graph[*area].children)).copied();
        if self.is_history() && !graph.children(None).is_empty() {
            return recorded.map(|ix| graph[ix].spec.clone()).collect();
        }
        let mut outline = self.project.outline();
        if self.is_live() {
            // Work that is under way stays in sight even when the config has dropped it.
            let known: HashSet<NodeId> = outline.iter().map(|spec| spec.id.clone()).collect();
            let dropped = |ix: &Ix| self.run.status(*ix).selected && !known.contains(graph.id(*ix));
            outline.extend(recorded.filter(dropped).map(|ix| graph[ix].spec.clone()));
        }
        outline
    }

    pub(super) fn merge_step(&mut self, step: &NodeId) {
        let Some(ix) = self.graph.find(step.as_str()).filter(|&ix| self.graph[ix].spec.kind.expands()) else { return };
        let graph = &self.run.graph;
        let recorded = graph.find(step.as_str()).map_or(&[][..], |ix| &graph[ix].children);
        let preview = self.previews.get(step).map_or(&[][..], Vec::as_slice);
        self.shape += 1;
        if !(self.is_history() || preview.is_empty() || (self.is_live() && !recorded.is_empty())) {
            return self.graph.set_children(Some(ix), preview);
        }
        // The journal keeps no SQL. Today's is shown only where the fingerprint says that it is the same.
        let previews: HashMap<&NodeId, &NodeSpec> = preview.iter().map(|spec| (&spec.id, spec)).collect();
        let with_code = |action: &Ix| {
            let mut spec = graph[*action].spec.clone();
            let same = previews.get(&spec.id).filter(|now| now.fingerprint == spec.fingerprint);
            spec.code = spec.code.or_else(|| same?.code.clone());
            spec
        };
        let actions: Vec<NodeSpec> = recorded.iter().map(with_code).collect();
        self.graph.set_children(Some(ix), &actions);
    }
}
