//! The nested graph: areas hold steps, steps hold actions, and edges join siblings.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{NodeId, NodeKind, NodeSpec};

/// A node's place in one `Graph`. It stays valid while the graph changes.
pub type Ix = usize;

#[derive(Clone, Debug)]
pub struct Node {
    pub spec: NodeSpec,
    pub parent: Option<Ix>,
    pub children: Vec<Ix>,
    pub needs: Vec<Ix>,
    pub dependents: Vec<Ix>,
    /// False once a later compile or config no longer has the node.
    pub present: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    index: HashMap<NodeId, Ix>,
    areas: Vec<Ix>,
}

impl Graph {
    /// A graph with no edges or kinds, which is enough to look up names in. An id whose parent is missing is left out.
    pub fn of_names<'a>(ids: impl IntoIterator<Item = &'a NodeId>) -> Self {
        // Sorted, so that parents come first.
        let mut families: BTreeMap<Option<NodeId>, Vec<NodeSpec>> = BTreeMap::new();
        for id in ids {
            families.entry(id.parent()).or_default().push(NodeSpec::new(id.clone(), NodeKind::Run));
        }
        let mut graph = Self::default();
        for (parent, children) in &families {
            match parent.as_ref().map(|parent| graph.find(parent.as_str())) {
                Some(None) => {}
                parent => graph.set_children(parent.flatten(), children),
            }
        }
        graph
    }

    /// Sets the areas and steps, each area listed before its steps. Steps that stay keep their actions.
    pub fn set_outline<'a>(&mut self, specs: impl IntoIterator<Item = &'a NodeSpec>) {
        let mut steps: HashMap<&str, Vec<&NodeSpec>> = HashMap::new();
        let mut areas = Vec::new();
        for spec in specs {
            match spec.id.step() {
                None => areas.push(spec),
                Some(_) => steps.entry(spec.id.area()).or_default().push(spec),
            }
        }
        self.set_children(None, areas);
        for area in self.areas.clone() {
            let steps = steps.remove(self.id(area).as_str()).unwrap_or_default();
            self.set_children(Some(area), steps);
        }
    }

    /// Replaces a node's children (or the areas), matching by id.
    pub fn set_children<'a>(&mut self, parent: Option<Ix>, specs: impl IntoIterator<Item = &'a NodeSpec>) {
        let children: Vec<Ix> = specs.into_iter().map(|spec| self.place(parent, spec)).collect();
        let kept: HashSet<Ix> = children.iter().copied().collect();
        let slot = match parent {
            Some(parent) => &mut self.nodes[parent].children,
            None => &mut self.areas,
        };
        for old in std::mem::replace(slot, children.clone()) {
            if !kept.contains(&old) {
                self.set_children(Some(old), []);
                let node = &mut self.nodes[old];
                node.present = false;
                node.needs.clear();
                node.dependents.clear();
            }
        }
        for child in children {
            let needs = self.nodes[child].spec.needs.iter().filter_map(|id| self.find(id.as_str()));
            let mut needs: Vec<Ix> = needs.filter(|need| kept.contains(need)).collect();
            needs.sort_unstable();
            needs.dedup();
            for &need in &needs {
                self.nodes[need].dependents.push(child);
            }
            self.nodes[child].needs = needs;
        }
    }

    fn place(&mut self, parent: Option<Ix>, spec: &NodeSpec) -> Ix {
        let mut node =
            Node { spec: spec.clone(), parent, children: vec![], needs: vec![], dependents: vec![], present: true };
        let ix = *self.index.entry(spec.id.clone()).or_insert(self.nodes.len());
        match self.nodes.get_mut(ix) {
            Some(old) => {
                if old.spec.kind == spec.kind || spec.id.step().is_none() {
                    node.children = std::mem::take(&mut old.children);
                }
                for orphan in std::mem::replace(old, node).children {
                    self.nodes[orphan].present = false;
                }
            }
            None => self.nodes.push(node),
        }
        ix
    }

    pub fn find(&self, id: &str) -> Option<Ix> {
        self.index.get(id).copied().filter(|&ix| self.nodes[ix].present)
    }

    pub fn id(&self, ix: Ix) -> &NodeId {
        &self.nodes[ix].spec.id
    }

    /// One more than the highest `Ix` ever given out.
    pub fn capacity(&self) -> usize {
        self.nodes.len()
    }

    /// A node's children, or the areas.
    pub fn children(&self, parent: Option<Ix>) -> &[Ix] {
        parent.map_or(&self.areas, |parent| &self.nodes[parent].children)
    }

    /// Every node, each parent just before its children.
    pub fn walk(&self) -> Vec<Ix> {
        self.areas.iter().flat_map(|&area| self.subtree(area)).collect()
    }

    /// A node and all inside it, each parent just before its children.
    pub fn subtree(&self, root: Ix) -> Vec<Ix> {
        let mut all = vec![root];
        for &child in &self.nodes[root].children {
            all.push(child);
            all.extend(&self.nodes[child].children);
        }
        all
    }

    /// A node, then its parent, then that one's parent.
    pub fn lineage(&self, ix: Ix) -> impl Iterator<Item = Ix> + '_ {
        std::iter::successors(Some(ix), |&ix| self.nodes[ix].parent)
    }

    /// The siblings that come before any of `from`, at any distance, with `from` itself.
    pub fn upstream(&self, from: impl IntoIterator<Item = Ix>) -> HashSet<Ix> {
        Self::reach(from, |ix| self.nodes[ix].needs.iter().copied())
    }

    /// The siblings that come after any of `from`, at any distance, with `from` itself.
    pub fn downstream(&self, from: impl IntoIterator<Item = Ix>) -> HashSet<Ix> {
        Self::reach(from, |ix| self.nodes[ix].dependents.iter().copied())
    }

    pub(super) fn reach<I: IntoIterator<Item = Ix>>(
        from: impl IntoIterator<Item = Ix>,
        next: impl Fn(Ix) -> I,
    ) -> HashSet<Ix> {
        let mut stack: Vec<Ix> = from.into_iter().collect();
        let mut seen: HashSet<Ix> = stack.iter().copied().collect();
        while let Some(ix) = stack.pop() {
            stack.extend(next(ix).into_iter().filter(|&found| seen.insert(found)));
        }
        seen
    }

    /// A node's children (or the areas) with each after all that it needs, and otherwise as declared.
    pub fn ordered(&self, parent: Option<Ix>) -> Vec<Ix> {
        let siblings = self.children(parent);
        let mut order = Vec::with_capacity(siblings.len());
        let mut seen = HashSet::new();
        let mut stack: Vec<(Ix, bool)> = siblings.iter().rev().map(|&ix| (ix, false)).collect();
        while let Some((ix, needs_placed)) = stack.pop() {
            if needs_placed {
                order.push(ix);
            } else if seen.insert(ix) {
                stack.push((ix, true));
                stack.extend(self.nodes[ix].needs.iter().rev().map(|&need| (need, false)));
            }
        }
        order
    }
}

impl std::ops::Index<Ix> for Graph {
    type Output = Node;

    fn index(&self, ix: Ix) -> &Node {
        &self.nodes[ix]
    }
}
