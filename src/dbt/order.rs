//! The order in which dbt runs a selection, which is also how a failure spreads.

use std::collections::{HashMap, HashSet};

use super::{Manifest, Resource};

/// For each selected node, the selected nodes that go just before it, also by way of unselected ones.
/// Nodes are places in `manifest.nodes`, and the result is in the order of `selected`.
pub fn needs(manifest: &Manifest, command: &str, selected: &[usize]) -> Vec<Vec<usize>> {
    if command == "clone" {
        return vec![Vec::new(); selected.len()];
    }
    let mut parents: Vec<Vec<usize>> = manifest.nodes.iter().map(|node| node.parents.clone()).collect();
    if command == "build" {
        wait_for_tests(manifest, selected, &mut parents);
        put_unit_tests_first(manifest, selected, &mut parents);
    }

    let is_selected: HashSet<usize> = selected.iter().copied().collect();
    let mut seen_by = vec![usize::MAX; parents.len()];
    let nearest = selected.iter().map(|&node| {
        let (mut found, mut pending) = (Vec::new(), parents[node].clone());
        while let Some(at) = pending.pop() {
            match std::mem::replace(&mut seen_by[at], node) == node {
                true => {}
                false if is_selected.contains(&at) => found.push(at),
                false => pending.extend(&parents[at]),
            }
        }
        found.sort_unstable();
        found
    });
    nearest.collect()
}

/// A node waits for each test whose inputs are all upstream of it. Only the first such nodes need an edge.
fn wait_for_tests(manifest: &Manifest, selected: &[usize], parents: &mut [Vec<usize>]) {
    let nodes = &manifest.nodes;
    let mut children = vec![Vec::new(); nodes.len()];
    for (at, node) in nodes.iter().enumerate().filter(|(_, node)| !node.resource_type.is_test()) {
        node.parents.iter().for_each(|&parent| children[parent].push(at));
    }
    let mut first_below: HashMap<&[usize], Vec<usize>> = HashMap::new();
    for &test in selected.iter().filter(|&&at| nodes[at].resource_type == Resource::Test) {
        let inputs = nodes[test].parents.as_slice();
        let first = first_below.entry(inputs).or_insert_with(|| {
            if let [only] = inputs {
                return children[*only].clone();
            }
            let below = inputs.iter().map(|&input| descendants(&children, input));
            let shared = below.reduce(|all, next| &all & &next).unwrap_or_default();
            shared.iter().copied().filter(|&at| !nodes[at].parents.iter().any(|up| shared.contains(up))).collect()
        });
        first.iter().for_each(|&at| parents[at].push(test));
    }
}

fn descendants(children: &[Vec<usize>], from: usize) -> HashSet<usize> {
    let (mut seen, mut pending) = (HashSet::new(), vec![from]);
    while let Some(at) = pending.pop() {
        pending.extend(children[at].iter().filter(|&&child| seen.insert(child)));
    }
    seen
}

/// `dbt build` runs a model's unit tests after its parents and before the model.
fn put_unit_tests_first(manifest: &Manifest, selected: &[usize], parents: &mut [Vec<usize>]) {
    let units = selected.iter().filter(|&&at| manifest.nodes[at].resource_type == Resource::UnitTest);
    let pairs: Vec<(usize, usize)> = units.filter_map(|&at| Some((at, *manifest.nodes[at].parents.first()?))).collect();
    for &(unit, model) in &pairs {
        parents[unit] = parents[model].clone();
    }
    for (unit, model) in pairs {
        parents[model].push(unit);
    }
}
