//! Where the boxes of a graph go: layers from left to right, joined by wires.
//!
//! ascii-dag orders each layer to cut crossings. Rows and wires are worked out here, because all the edges of one node
//! share a lane, and each wire must be known by itself to be lit.

mod wires;

use std::collections::HashMap;

pub use wires::Wire;

/// A layout above either limit would take longer than a frame, and could not be read anyway.
const MAX_SLOTS: usize = 400;
const MAX_EDGES: usize = 800;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// One for each node, in the order given.
    pub boxes: Vec<Place>,
    pub wires: Vec<Wire>,
    pub width: i32,
    pub height: i32,
}

/// A box, or the lane on which a node's edges pass a layer.
#[derive(Clone, Copy)]
struct Slot {
    place: Place,
    is_lane: bool,
}

impl Slot {
    /// The row at which wires meet it: the one below a box's top border.
    fn port(&self) -> i32 {
        self.place.y + i32::from(self.place.height > 1)
    }
}

/// A node's edges from one layer to the next.
struct Hop {
    from: usize,
    to: usize,
    source: usize,
    /// The nodes that it leads to.
    targets: Vec<usize>,
}

/// Each node's layer, and the last layer that its edges reach. Nodes are numbered so that edges go upward.
fn layers_of(nodes: usize, edges: &[(usize, usize)]) -> (Vec<usize>, Vec<usize>) {
    let mut sorted = edges.to_vec();
    sorted.sort_unstable();
    let mut layer = vec![0; nodes];
    sorted.iter().for_each(|&(from, to)| layer[to] = layer[to].max(layer[from] + 1));
    let mut reach = layer.clone();
    sorted.iter().for_each(|&(from, to)| reach[from] = reach[from].max(layer[to]));
    (layer, reach)
}

pub fn is_drawable(nodes: usize, edges: impl FnOnce() -> Vec<(usize, usize)>) -> bool {
    let Some(edges) = (nodes <= MAX_SLOTS).then(edges).filter(|edges| edges.len() <= MAX_EDGES) else { return false };
    let (layer, reach) = layers_of(nodes, &edges);
    layer.iter().zip(reach).map(|(layer, reach)| (reach - layer).max(1)).sum::<usize>() <= MAX_SLOTS
}

/// Lays out boxes of these widths and heights. Those with no edge fill rows of `room` cells below the rest.
pub fn lay_out(sizes: &[(i32, i32)], edges: &[(usize, usize)], room: i32) -> Layout {
    let (layer_of, reach) = layers_of(sizes.len(), edges);
    let slot = |(width, height), is_lane| Slot { place: Place { x: 0, y: 0, width, height }, is_lane };
    let mut slots: Vec<Slot> = sizes.iter().map(|&size| slot(size, false)).collect();
    let mut layers = vec![Vec::new(); reach.iter().max().map_or(0, |last| last + 1)];
    let mut hops: Vec<Vec<Hop>> = layers.iter().map(|_| Vec::new()).collect();
    let mut targets = vec![Vec::new(); sizes.len()];
    edges.iter().for_each(|&(from, to)| targets[from].push(to));
    let (linked, loose): (Vec<usize>, Vec<usize>) = (0..sizes.len()).partition(|&node| reach[node] > 0);
    for source in linked {
        layers[layer_of[source]].push(source);
        let mut from = source;
        for layer in layer_of[source] + 1..=reach[source] {
            let here = targets[source].iter().filter(|&&target| layer_of[target] == layer);
            hops[layer - 1].extend(here.map(|&to| Hop { from, to, source, targets: vec![to] }));
            if layer < reach[source] {
                let targets = targets[source].iter().copied().filter(|&target| layer_of[target] > layer).collect();
                hops[layer - 1].push(Hop { from, to: slots.len(), source, targets });
                from = slots.len();
                layers[layer].push(from);
                slots.push(slot((0, 1), true));
            }
        }
    }
    untangle(&mut layers, &hops);
    stack(&layers, &hops, &mut slots);
    let wires = wires::route(&layers, &hops, &mut slots);
    let extent = |slots: &[Slot], nodes: &mut dyn Iterator<Item = usize>| {
        let corners = nodes.map(|node| slots[node].place).map(|place| (place.x + place.width, place.y + place.height));
        corners.fold((0, 0), |(width, height), (x, y)| (x.max(width), y.max(height)))
    };
    let (width, height) = extent(&slots, &mut layers.iter().flatten().copied());
    pack(&loose, &mut slots, height, room.max(width));
    let (width, height) = extent(&slots, &mut (0..slots.len()));
    Layout { boxes: slots.iter().take(sizes.len()).map(|slot| slot.place).collect(), wires, width, height }
}

fn untangle(layers: &mut [Vec<usize>], hops: &[Vec<Hop>]) {
    if layers.iter().all(|layer| layer.len() < 2) {
        return;
    }
    let nodes: Vec<(usize, &str)> = layers.iter().flatten().map(|&slot| (slot, "")).collect();
    let edges: Vec<(usize, usize)> = hops.iter().flatten().map(|hop| (hop.from, hop.to)).collect();
    let graph = ascii_dag::Graph::from_edges(&nodes, &edges);
    let ordered = graph.compute_layout();
    let position: HashMap<usize, usize> = ordered.nodes().iter().map(|node| (node.id, node.level_position)).collect();
    layers.iter_mut().for_each(|layer| layer.sort_by_key(|slot| position.get(slot).copied()));
}

/// Gives each slot a row, level with the median of its neighbours where there is room, so that most wires are straight.
fn stack(layers: &[Vec<usize>], hops: &[Vec<Hop>], slots: &mut [Slot]) {
    let (mut before, mut after) = (vec![Vec::new(); slots.len()], vec![Vec::new(); slots.len()]);
    for hop in hops.iter().flatten() {
        before[hop.to].push(hop.from);
        after[hop.from].push(hop.to);
    }
    layers.iter().for_each(|layer| align(layer, &before, slots));
    layers.iter().rev().for_each(|layer| align(layer, &after, slots));
    layers.iter().for_each(|layer| align(layer, &before, slots));
    let top = layers.iter().flatten().map(|&slot| slots[slot].place.y).min().unwrap_or(0);
    layers.iter().flatten().for_each(|&slot| slots[slot].place.y -= top);
}

/// Slots that would overlap join into a block, which goes where the median of them wants it.
fn align(layer: &[usize], neighbours: &[Vec<usize>], slots: &mut [Slot]) {
    let median = |mut values: Vec<i32>| {
        values.sort_unstable();
        values.get(values.len().saturating_sub(1) / 2).copied()
    };
    let mut blocks: Vec<(i32, Vec<i32>)> = Vec::new();
    let mut above = 0;
    for &index in layer {
        let slot = slots[index];
        let port = median(neighbours[index].iter().map(|&other| slots[other].port()).collect()).unwrap_or(slot.port());
        let mut shift = slot.place.y + port - slot.port() - above;
        let mut wishes = vec![shift];
        while let Some((_, earlier)) = blocks.pop_if(|(earlier, _)| *earlier > shift) {
            wishes.extend(earlier);
            shift = median(wishes.clone()).unwrap_or(shift);
        }
        blocks.push((shift, wishes));
        above += slot.place.height;
    }
    let shifts = blocks.iter().flat_map(|(shift, wishes)| std::iter::repeat_n(shift, wishes.len()));
    let mut above = 0;
    for (&index, shift) in layer.iter().zip(shifts) {
        slots[index].place.y = above + shift;
        above += slots[index].place.height;
    }
}

fn pack(nodes: &[usize], slots: &mut [Slot], mut y: i32, room: i32) {
    let width = nodes.iter().map(|&node| slots[node].place.width).max().unwrap_or(0);
    let columns = usize::try_from((room + 2) / (width + 2)).unwrap_or(1).max(1);
    for row in nodes.chunks(columns) {
        for (column, &node) in (0..).zip(row) {
            slots[node].place = Place { x: column * (width + 2), y, width, ..slots[node].place };
        }
        y += row.iter().map(|&node| slots[node].place.height).max().unwrap_or(0);
    }
}
