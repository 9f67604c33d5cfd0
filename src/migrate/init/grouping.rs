//! Dividing a project's actions into areas by their tags: each action in exactly one, and no cycle among the areas.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use petgraph::graph::DiGraph;

use crate::config::order::order;

/// Such tags say when something runs, not what it is about.
const CADENCES: [&str; 6] = ["hourly", "daily", "nightly", "weekly", "monthly", "yearly"];

pub struct Action<'a> {
    pub tags: &'a [String],
    pub needs: Vec<usize>,
    /// It only checks what it needs, and so belongs with that.
    pub is_check: bool,
}

/// With neither `tags` nor `others`, it is the whole project.
#[derive(Debug, Default)]
pub struct Group {
    pub name: String,
    pub tags: Vec<String>,
    pub members: Vec<usize>,
    /// The members that have none of the tags.
    pub others: Vec<usize>,
    /// Earlier groups, without those that another of them already follows.
    pub after: Vec<usize>,
}

/// Each group comes after those that it reads.
pub fn group(actions: &[Action]) -> Vec<Group> {
    let (tags, tagged) = choose_tags(actions);
    if tags.is_empty() {
        return vec![Group { name: "main".to_owned(), members: (0..actions.len()).collect(), ..Group::default() }];
    }
    let homes = place(actions, &tagged, tags.len());
    let names: Vec<&str> = tags.iter().copied().chain(["shared", "other"]).collect();
    let edges = edges(actions, |action| Some(homes[action]));
    let mut graph = DiGraph::<(), ()>::new();
    names.iter().for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(edges.iter().map(|&(reader, read)| (reader as u32, read as u32)));

    // Homes that read each other become one group. The components come with what they read before them.
    let used: BTreeSet<usize> = homes.iter().copied().collect();
    let (mut groups, mut group_of) = (Vec::new(), vec![0; names.len()]);
    for component in petgraph::algo::tarjan_scc(&graph) {
        let parts: BTreeSet<usize> = component.iter().map(|home| home.index()).filter(|it| used.contains(it)).collect();
        let Some(&first) = parts.first() else { continue };
        parts.iter().for_each(|&home| group_of[home] = groups.len());
        let tags = parts.iter().filter_map(|&home| tags.get(home)).map(|&tag| tag.to_owned()).collect();
        groups.push(Group { name: names[first].to_owned(), tags, ..Group::default() });
    }
    for (action, &home) in homes.iter().enumerate() {
        let group = &mut groups[group_of[home]];
        group.members.push(action);
        group.others.extend(tagged[action].is_none().then_some(action));
    }
    let mut reads = vec![BTreeSet::new(); groups.len()];
    for (reader, read) in edges.into_iter().map(|(reader, read)| (group_of[reader], group_of[read])) {
        reads[reader].extend((reader != read).then_some(read));
    }
    for index in 0..groups.len() {
        let implied: BTreeSet<usize> = reads[index].iter().flat_map(|&read| &reads[read]).copied().collect();
        groups[index].after = reads[index].difference(&implied).copied().collect();
        reads[index].extend(implied);
    }
    groups
}

/// Tags that share no action, the larger first in line, and for each action which of them it has.
fn choose_tags<'a>(actions: &[Action<'a>]) -> (Vec<&'a str>, Vec<Option<usize>>) {
    let mut bearers: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, action) in actions.iter().enumerate() {
        action.tags.iter().for_each(|tag| bearers.entry(tag).or_default().push(index));
    }
    // A selection cannot spell the others as they are.
    bearers.retain(|tag, _| !tag.is_empty() && tag.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)));
    let builds = |tag: &str| bearers[tag].iter().map(|&index| &actions[index]).filter(|action| !action.is_check);
    let sizes: BTreeMap<&str, usize> = bearers.keys().map(|&tag| (tag, builds(tag).count())).collect();
    let is_cadence = |tag: &str| CADENCES.iter().any(|cadence| tag.eq_ignore_ascii_case(cadence));
    // A cadence yields to the tags that cover most of it, and any other tag to two or more smaller ones that do.
    let yields = |tag: &str| {
        let is_finer = |other: &&String| {
            !is_cadence(other) && sizes.get(other.as_str()).is_some_and(|size| is_cadence(tag) || *size < sizes[tag])
        };
        let finer: Vec<&String> = builds(tag).filter_map(|action| action.tags.iter().find(is_finer)).collect();
        2 * finer.len() > sizes[tag] && (is_cadence(tag) || finer.iter().any(|other| *other != finer[0]))
    };
    let mut candidates: Vec<_> = bearers.iter().collect();
    candidates.sort_by_cached_key(|(tag, _)| (yields(tag), Reverse(sizes[*tag])));

    let (mut tags, mut tagged) = (Vec::new(), vec![None; actions.len()]);
    for (&tag, bearers) in candidates {
        if bearers.iter().all(|&action| tagged[action].is_none()) {
            bearers.iter().for_each(|&action| tagged[action] = Some(tags.len()));
            tags.push(tag);
        }
    }
    (tags, tagged)
}

/// (reader, read) for each pair of different homes.
fn edges(actions: &[Action], home: impl Fn(usize) -> Option<usize>) -> BTreeSet<(usize, usize)> {
    let pairs = actions.iter().enumerate().flat_map(|(index, action)| action.needs.iter().map(move |&it| (index, it)));
    pairs.filter_map(|(reader, read)| home(reader).zip(home(read))).filter(|(reader, read)| reader != read).collect()
}

/// Each action's home: its tag, a tag that it builds on, or one of two more, for what goes before all tags and after.
fn place(actions: &[Action], tagged: &[Option<usize>], tags: usize) -> Vec<usize> {
    let (shared, other) = (tags, tags + 1);
    let sorted = order(&actions.iter().map(|action| action.needs.clone()).collect::<Vec<_>>()).sorted;
    let mut feeds_a_tag = vec![false; actions.len()];
    for &index in sorted.iter().rev() {
        if feeds_a_tag[index] || tagged[index].is_some() {
            actions[index].needs.iter().for_each(|&need| feeds_a_tag[need] = true);
        }
    }
    let reads = edges(actions, |action| tagged[action]);
    let mut homes: Vec<usize> = tagged.iter().map(|tag| tag.unwrap_or(shared)).collect();
    for index in sorted.into_iter().filter(|&index| tagged[index].is_none()) {
        let Action { needs, is_check, .. } = &actions[index];
        let above: BTreeSet<usize> = needs.iter().map(|&need| homes[need]).filter(|&home| home != shared).collect();
        let is_last = |home: &&usize| above.iter().all(|up| up == *home || reads.contains(&(**home, *up)));
        homes[index] = match (above.iter().find(is_last), above.last()) {
            (Some(&home), _) => home,
            (None, Some(&home)) if feeds_a_tag[index] => home,
            (None, None) if feeds_a_tag[index] || (*is_check && !needs.is_empty()) => shared,
            _ => other,
        };
    }
    homes
}
