//! `--select` values that pick exactly the given nodes, under `--indirect-selection empty`.
//!
//! A bare name would also match a folder, and `path:` cannot hold a space. An `fqn:` with a wildcard in it matches the
//! whole name only, and can stand for any character.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Bound;

use super::{Manifest, Node, Resource};

/// dbt scans every node for every value, so past this many, nodes whose names start alike share one.
const MOST_NAMED_SINGLY: usize = 50;

/// Nodes are places in `manifest.nodes`.
pub fn selectors(manifest: &Manifest, command: &str, wanted: &[usize]) -> Vec<String> {
    let is_wanted: HashSet<usize> = wanted.iter().copied().collect();
    let mut unwanted_names: BTreeMap<String, Vec<&Node>> = BTreeMap::new();
    for (_, node) in manifest.nodes.iter().enumerate().filter(|(at, _)| !is_wanted.contains(at)) {
        // dbt tries each selector with and without the package's name.
        let spellings = [node.fqn.as_slice(), node.fqn.get(1..).unwrap_or_default()];
        for name in spellings.map(|fqn| fqn.join(".")).into_iter().filter(|_| node.is_built_by(command)) {
            unwanted_names.entry(name).or_default().push(node);
        }
    }
    let is_free = |start: &&str| {
        let mut later = unwanted_names.range::<str, _>((Bound::Included(*start), Bound::Unbounded));
        later.next().is_none_or(|(name, _)| !name.starts_with(start))
    };

    let values = wanted.iter().map(|&at| {
        let node = &manifest.nodes[at];
        let name = node.fqn.join(".");
        if let Some(start) = (wanted.len() > MOST_NAMED_SINGLY).then(|| starts(&name).find(is_free)).flatten() {
            return format!("fqn:{}*", pattern(start, false));
        }
        let mut value = format!("fqn:{}", pattern(&name, true));
        let namesakes = unwanted_names.get(&name).map_or(&[][..], Vec::as_slice);
        if namesakes.iter().any(|other| other.package_name != node.package_name) {
            value += &format!(",package:{}", node.package_name);
        }
        if namesakes.iter().any(|other| other.resource_type != node.resource_type) {
            value += &format!(",resource_type:{}", word(node.resource_type));
        }
        value
    });
    values.collect::<BTreeSet<_>>().into_iter().collect()
}

/// `a.`, `a.b` and `a.bc` for `a.bc`. Without a dot, dbt would also try a value on the last part of each name.
fn starts(name: &str) -> impl Iterator<Item = &str> {
    let ends = name.char_indices().skip_while(|(_, letter)| *letter != '.');
    ends.filter_map(|(at, letter)| name.get(..at + letter.len_utf8()))
}

fn pattern(name: &str, needs_wildcard: bool) -> String {
    let last = name.rfind(|c: char| c.is_alphanumeric()).filter(|_| needs_wildcard);
    let letters = name.char_indices().map(|(at, letter)| match letter {
        // These two part one criterion from the next, so each is named by a range that holds it.
        ' ' => "[!!-~]".to_owned(),
        ',' => "[+--]".to_owned(),
        '*' | '?' | '[' | '+' => format!("[{letter}]"),
        _ if Some(at) == last => format!("[{letter}]"),
        _ => letter.to_string(),
    });
    letters.collect()
}

fn word(resource: Resource) -> &'static str {
    match resource {
        Resource::Model | Resource::Operation | Resource::Other => "model",
        Resource::Seed => "seed",
        Resource::Snapshot => "snapshot",
        Resource::Function => "function",
        Resource::Test => "test",
        Resource::UnitTest => "unit_test",
    }
}
