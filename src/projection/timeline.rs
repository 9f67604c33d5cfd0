//! The shown run along a time axis, and the chain of work that decided its length.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;

use super::Projection;
use super::look::span;
use crate::model::{Ix, State};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bar {
    /// In the shown graph.
    pub node: Ix,
    pub state: State,
    /// From the start of the first bar.
    pub start: Duration,
    pub length: Duration,
    pub critical: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// The latest attempt of all that has started, by start.
    pub bars: Vec<Bar>,
    pub length: Duration,
}

impl Projection {
    pub fn timeline(&self, now: Timestamp) -> Timeline {
        let graph = &self.run.graph;
        let times = |ix: Ix| {
            let status = self.run.status(ix);
            let end = if status.state.is_active() { now } else { status.ended? };
            let ran = !matches!(status.state, State::Skipped | State::Deferred);
            Some((status.started.filter(|_| ran)?, end, ix))
        };
        let mut work: Vec<(Timestamp, Timestamp, Ix)> = self.run.leaves().filter_map(times).collect();
        work.sort_by_key(|&(start, end, _)| (start, end));
        let critical = self.critical_path(&work);
        let Some(&(origin, ..)) = work.first() else { return Timeline::default() };
        let bar = |&(start, end, ix): &(Timestamp, Timestamp, Ix)| {
            Some(Bar {
                node: self.graph.find(graph.id(ix).as_str())?,
                state: self.run.status(ix).state,
                start: span(origin, start),
                length: span(start, end),
                critical: critical.contains(&ix),
            })
        };
        let bars: Vec<Bar> = work.iter().filter_map(bar).collect();
        Timeline { length: bars.iter().map(|bar| bar.start + bar.length).max().unwrap_or_default(), bars }
    }

    /// Back from what ended last, each time to the dependency that ended last.
    fn critical_path(&self, work: &[(Timestamp, Timestamp, Ix)]) -> HashSet<Ix> {
        let graph = &self.run.graph;
        let mut last_inside: HashMap<Ix, (Timestamp, usize, Ix)> = HashMap::new();
        for (rank, &(_, end, ix)) in work.iter().enumerate() {
            for outer in graph.lineage(ix) {
                let last = last_inside.entry(outer).or_insert((end, rank, ix));
                *last = (*last).max((end, rank, ix));
            }
        }
        let last_of = |nodes: &[Ix]| nodes.iter().filter_map(|ix| last_inside.get(ix)).max().map(|last| last.2);
        let before = |ix: &Ix| graph.lineage(*ix).find_map(|outer| last_of(&graph[outer].needs));
        std::iter::successors(last_of(graph.children(None)), before).take(work.len()).collect()
    }
}
