//! Routing wires through the gaps between layers, so that no two of them seem to join unless they do.

use std::collections::{BTreeMap, BTreeSet};

use super::{Hop, Slot};

/// One hop of a node's edges, as a line through its corners from left to right.
#[derive(Clone, Debug)]
pub struct Wire {
    pub source: usize,
    /// The nodes that it leads to.
    pub targets: Vec<usize>,
    pub corners: [(i32, i32); 4],
    /// It ends at a box, and not at the lane that carries it on.
    pub arrives: bool,
}

/// Wires that leave from these rows and all reach those rows. They share one vertical track.
struct Bundle {
    from: BTreeSet<i32>,
    to: BTreeSet<i32>,
}

impl Bundle {
    fn span(&self) -> (i32, i32) {
        let rows = || self.from.iter().chain(&self.to).copied();
        (rows().min().unwrap_or(0), rows().max().unwrap_or(0))
    }
}

/// Gives each slot its column, and moves layers down where wires could not be told apart otherwise.
pub(super) fn route(layers: &[Vec<usize>], hops: &[Vec<Hop>], slots: &mut [Slot]) -> Vec<Wire> {
    let mut wires = Vec::new();
    let mut x = 0;
    for (index, (layer, hops)) in layers.iter().zip(hops).enumerate() {
        let width = layer.iter().map(|&slot| slots[slot].place.width).max().unwrap_or(0);
        layer.iter().for_each(|&slot| (slots[slot].place.x, slots[slot].place.width) = (x, width));
        // This ends at the latest when the two layers share no row.
        let tracks = loop {
            match assign_tracks(&bundles(hops, slots)) {
                Some(tracks) => break tracks,
                None => layers[index + 1..].iter().flatten().for_each(|&slot| slots[slot].place.y += 1),
            }
        };
        let gap = x + width;
        x = gap + 4 + 2 * tracks.values().max().unwrap_or(&0);
        wires.extend(hops.iter().map(|hop| {
            let (from, to) = (slots[hop.from], slots[hop.to]);
            let start = if from.place.height == 1 { from.place.x } else { gap - 1 };
            let track = gap + 1 + 2 * tracks.get(&from.port()).unwrap_or(&0);
            let end = if to.is_lane { x } else { x - 1 };
            let corners = [(start, from.port()), (track, from.port()), (track, to.port()), (end, to.port())];
            Wire { source: hop.source, targets: hop.targets.clone(), corners, arrives: !to.is_lane }
        }));
    }
    wires
}

fn bundles(hops: &[Hop], slots: &[Slot]) -> Vec<Bundle> {
    let mut reached: BTreeMap<i32, BTreeSet<i32>> = BTreeMap::new();
    for hop in hops {
        reached.entry(slots[hop.from].port()).or_default().insert(slots[hop.to].port());
    }
    let mut sources: BTreeMap<BTreeSet<i32>, BTreeSet<i32>> = BTreeMap::new();
    for (from, to) in reached {
        sources.entry(to).or_default().insert(from);
    }
    let mut bundles: Vec<Bundle> = sources.into_iter().map(|(to, from)| Bundle { from, to }).collect();
    // Wires that climb cross least when the highest turns first; those that fall, when the lowest does.
    bundles.sort_by_key(|bundle| match (bundle.from.first(), bundle.to.first()) {
        (Some(from), Some(to)) if to < from => (0, *from),
        (from, _) => (1, -from.unwrap_or(&0)),
    });
    bundles
}

/// The track for each row that wires leave from. A bundle must turn off a row before another turns onto it, so there
/// is no answer where bundles swap rows.
fn assign_tracks(bundles: &[Bundle]) -> Option<BTreeMap<i32, i32>> {
    let all = 0..bundles.len();
    let precedes = |a: usize, b: usize| a != b && !bundles[a].from.is_disjoint(&bundles[b].to);
    let earlier: Vec<Vec<usize>> = all.clone().map(|b| all.clone().filter(|&a| precedes(a, b)).collect()).collect();
    let spans: Vec<(i32, i32)> = bundles.iter().map(Bundle::span).collect();
    let mut tracks: Vec<Option<i32>> = vec![None; bundles.len()];
    for _ in bundles {
        let is_ready = |&b: &usize| tracks[b].is_none() && earlier[b].iter().all(|&a| tracks[a].is_some());
        let next = all.clone().find(is_ready)?;
        let (top, bottom) = spans[next];
        let in_the_way = |&a: &usize| spans[a].0 < spans[a].1 && spans[a].0 <= bottom && top <= spans[a].1;
        let taken = all.clone().filter(in_the_way).filter_map(|a| tracks[a]).max();
        tracks[next] = Some(taken.filter(|_| top < bottom).map_or(0, |track| track + 1));
    }
    let rows = bundles.iter().zip(tracks).flat_map(|(bundle, track)| bundle.from.iter().zip(track.into_iter().cycle()));
    Some(rows.map(|(row, track)| (*row, track)).collect())
}
