//! The arrangements of the graph that are too costly to make for each frame, kept until the graph or the window changes.

use std::collections::{HashMap, HashSet, VecDeque};

use ratatui::layout::Size;
use unicode_width::UnicodeWidthStr;

use super::action::Action;
use super::layout::{self, Layout, Place};
use crate::model::{Graph, Ix};
use crate::projection::Projection;

/// A name in a box is cut to this width.
const LONGEST_NAME: usize = 36;
/// Beside a name: two borders, two spaces, the glyph and its space, and a time or a count.
const AROUND_NAME: usize = 13;
const BORDERS: usize = 2;
/// The names that a box lists are cut to the first of these widths with which the graph fits.
const NARROWER: [usize; 4] = [26, 20, 16, 12];
/// How much of a graph that is too large to draw is drawn around the selection.
const NEIGHBOURHOOD: usize = 40;

/// The selected node and its siblings.
#[derive(Default)]
pub(super) struct Level {
    key: Option<(u64, Option<Ix>)>,
    pub nodes: Vec<Ix>,
    pub is_drawable: bool,
}

#[derive(Default)]
pub(super) struct Scene {
    key: Option<(u64, Option<Ix>, Size, Option<Ix>)>,
    pub nodes: Vec<Ix>,
    /// For each node, all that its box may list.
    pub inside: Vec<Vec<Ix>>,
    pub layout: Layout,
}

#[derive(Default)]
pub(super) struct Scenes {
    /// The inside of the pane that shows the nodes.
    pub room: Size,
    /// The corner of the graph, and the first rows of the tree and of the timeline, that are in sight.
    pub corner: (i32, i32),
    pub tree_top: usize,
    pub timeline_top: usize,
    level: Level,
    scene: Scene,
    tree: (Option<(u64, Option<Ix>)>, Vec<Ix>),
}

/// Edges between places in `nodes`, which has each node after those that it needs.
fn edges_among(graph: &Graph, nodes: &[Ix]) -> Vec<(usize, usize)> {
    let place: HashMap<Ix, usize> = nodes.iter().enumerate().map(|(at, &ix)| (ix, at)).collect();
    let needs =
        |(to, ix): (usize, &Ix)| graph[*ix].needs.iter().filter_map(|need| Some((*place.get(need)?, to))).collect();
    nodes.iter().enumerate().flat_map::<Vec<_>, _>(needs).filter(|(from, to)| from < to).collect()
}

impl Scenes {
    pub fn level(&mut self, seen: &Projection, node: Ix) -> &Level {
        let parent = seen.graph[node].parent;
        let key = Some((seen.shape, parent));
        if self.level.key != key {
            let nodes = seen.graph.ordered(parent);
            let is_drawable = layout::is_drawable(nodes.len(), || edges_among(&seen.graph, &nodes));
            self.level = Level { key, nodes, is_drawable };
        }
        &self.level
    }

    pub fn graph(&mut self, seen: &Projection, node: Ix) -> &Scene {
        let centre = (!self.level(seen, node).is_drawable).then_some(node);
        let key = Some((seen.shape, seen.graph[node].parent, self.room, centre));
        if self.scene.key != key {
            let mut nodes = self.level.nodes.clone();
            if let Some(centre) = centre {
                let near = neighbourhood(&seen.graph, centre);
                nodes.retain(|ix| near.contains(ix));
            }
            self.scene = Scene { key, ..arrange(&seen.graph, nodes, self.room) };
        }
        &self.scene
    }

    /// Every area and step, and the actions of the step that the selection is in.
    pub fn tree(&mut self, seen: &Projection, node: Ix) -> &[Ix] {
        let graph = &seen.graph;
        let open = graph[node].parent.filter(|&parent| graph[parent].parent.is_some());
        let key = Some((seen.shape, open));
        if self.tree.0 != key {
            let with_actions = |step: Ix| {
                std::iter::once(step).chain(if open == Some(step) { graph.ordered(open) } else { Vec::new() })
            };
            let with_steps =
                |area: Ix| std::iter::once(area).chain(graph.ordered(Some(area)).into_iter().flat_map(with_actions));
            self.tree = (key, graph.ordered(None).into_iter().flat_map(with_steps).collect());
        }
        &self.tree.1
    }
}

/// The nearest nodes before and after `centre`.
fn neighbourhood(graph: &Graph, centre: Ix) -> HashSet<Ix> {
    let mut near = HashSet::from([centre]);
    for upstream in [true, false] {
        let limit = near.len() + NEIGHBOURHOOD / 2;
        let mut queue = VecDeque::from([centre]);
        while let Some(ix) = queue.pop_front() {
            let next = if upstream { &graph[ix].needs } else { &graph[ix].dependents };
            queue.extend(next.iter().filter(|&&next| near.len() < limit && near.insert(next)));
        }
    }
    near
}

/// Boxes list as much of what is inside them as the room allows. Where even empty ones are too tall, each node is one
/// row with no box.
fn arrange(graph: &Graph, nodes: Vec<Ix>, room: Size) -> Scene {
    let (edges, width) = (edges_among(graph, &nodes), i32::from(room.width));
    let name = |ix: Ix| graph.id(ix).name().width();
    let inside: Vec<Vec<Ix>> = nodes.iter().map(|&ix| graph.ordered(Some(ix))).collect();
    let lay_out = |rows: usize, longest_listed: usize| {
        let size = |(&ix, inside): (&Ix, &Vec<Ix>)| {
            let listed = inside.iter().take(if rows > 0 { 64 } else { 0 }).map(|&ix| name(ix).min(longest_listed));
            let name = listed.max().unwrap_or(0).max(name(ix)).clamp(6, LONGEST_NAME);
            ((name + AROUND_NAME) as i32, (3 + inside.len().min(rows)) as i32)
        };
        layout::lay_out(&nodes.iter().zip(&inside).map(size).collect::<Vec<_>>(), &edges, width)
    };
    let most = inside.iter().map(Vec::len).max().unwrap_or(0).min(usize::from(room.height).saturating_sub(3));
    let mut rows = if nodes.len() > 30 { 0 } else { most.min(12) };
    let layout = loop {
        let layout = lay_out(rows, LONGEST_NAME);
        match (layout.height <= i32::from(room.height), rows) {
            (true, 1..) if layout.width > width => {
                let mut narrower = NARROWER.into_iter().map(|longest| lay_out(rows, longest));
                break narrower.find(|layout| layout.width <= width).unwrap_or_else(|| lay_out(rows, NARROWER[1]));
            }
            (true, _) => break layout,
            (false, 0) => {
                let size = |&ix: &Ix| ((name(ix).min(LONGEST_NAME) + AROUND_NAME - BORDERS) as i32, 1);
                break layout::lay_out(&nodes.iter().map(size).collect::<Vec<_>>(), &edges, width);
            }
            (false, _) => {}
        }
        rows = if rows > 2 { rows * 2 / 3 } else { 0 };
    };
    Scene { key: None, nodes, inside, layout }
}

impl Scene {
    pub fn place(&self, node: Ix) -> Option<Place> {
        self.layout.boxes.get(self.nodes.iter().position(|&ix| ix == node)?).copied()
    }

    /// Sideways, the nearest node along an edge, else in that direction; up and down, the nearest in the same column.
    pub fn neighbour(&self, graph: &Graph, node: Ix, action: Action) -> Option<Ix> {
        let here = self.place(node)?;
        let distance = |(&ix, place): (&Ix, &Place)| {
            let (across, down) = (place.x - here.x, place.y - here.y);
            let rank = match action {
                Action::Left if across < 0 => (!graph[node].needs.contains(&ix), -across, down.abs()),
                Action::Right if across > 0 => (!graph[node].dependents.contains(&ix), across, down.abs()),
                Action::Up if down < 0 => (across != 0, -down, across.abs()),
                Action::Down if down > 0 => (across != 0, down, across.abs()),
                _ => return None,
            };
            Some((rank, ix))
        };
        self.nodes.iter().zip(&self.layout.boxes).filter_map(distance).min().map(|(_, ix)| ix)
    }
}
