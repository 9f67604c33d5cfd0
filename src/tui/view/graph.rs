//! The graph: boxes and wires, with the selection's upstream and downstream lit.

use std::collections::HashSet;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};
use unicode_width::UnicodeWidthStr;

use super::canvas::{Canvas, Frame, Pen};
use crate::model::{Ix, NodeKind, State};
use crate::tui::action::Action;
use crate::tui::app::{App, Pane, Target};
use crate::tui::layout::{Place, Wire};
use crate::tui::scene::Scene;
use crate::tui::text;
use crate::tui::theme::{self, Ink};

const UP: u8 = 1;
const DOWN: u8 = 2;
const LEFT: u8 = 4;
const RIGHT: u8 = 8;
/// Some wire turns in the cell, so lines that meet there join and do not cross.
const TURN: u8 = 16;
const ARROW: u8 = 32;
const LINES: [char; 16] = [' ', '│', '│', '│', '─', '╯', '╮', '┤', '─', '╰', '╭', '├', '─', '┴', '┬', '┼'];

/// The pane, and the corner of the graph that lies at its top left.
#[derive(Clone, Copy)]
struct Viewport {
    area: Rect,
    corner: (i32, i32),
}

impl Viewport {
    fn cell(&self, x: i32, y: i32) -> Option<(u16, u16)> {
        let (x, y) = (u16::try_from(x - self.corner.0).ok()?, u16::try_from(y - self.corner.1).ok()?);
        (x < self.area.width && y < self.area.height).then(|| (self.area.x + x, self.area.y + y))
    }

    fn clip(&self, place: Place) -> Option<Rect> {
        let (left, top) = (place.x.max(self.corner.0), place.y.max(self.corner.1));
        let right = (place.x + place.width).min(self.corner.0 + i32::from(self.area.width));
        let bottom = (place.y + place.height).min(self.corner.1 + i32::from(self.area.height));
        let (x, y) = self.cell(left, top)?;
        let area = Rect::new(x, y, u16::try_from(right - left).ok()?, u16::try_from(bottom - top).ok()?);
        (!area.is_empty()).then_some(area)
    }
}

/// Centres what fits; otherwise moves as little as it takes to show the selection and a glimpse of its neighbours.
fn pan(corner: i32, start: i32, size: i32, total: i32, room: i32, glimpse: i32) -> i32 {
    if total <= room {
        return (total - room) / 2;
    }
    let glimpse = glimpse.min((room - size) / 2).max(0);
    corner.max(start + size + glimpse - room).min(start - glimpse).clamp(0, total - room)
}

impl App {
    pub(super) fn draw_graph(&mut self, canvas: &mut Canvas<'_>, area: Rect, node: Ix) {
        let pen = Pen { theme: &self.settings.theme, seen: &self.seen, now: self.now };
        let frame = canvas.frame(area, pen.border(self.focus == Pane::Nodes));
        canvas.targets.push((area, Target::Pane(Pane::Nodes)));
        self.scenes.room = frame.inner.as_size();
        let (room, corner) = (self.scenes.room, self.scenes.corner);
        let siblings = self.scenes.level(&self.seen, node).nodes.len();
        let scene = self.scenes.graph(&self.seen, node);
        let (here, layout) = (scene.place(node).unwrap_or_default(), &scene.layout);
        let corner = (
            pan(corner.0, here.x, here.width, layout.width, room.width.into(), 30),
            pan(corner.1, here.y, here.height, layout.height, room.height.into(), 3),
        );
        let viewport = Viewport { area: frame.inner, corner };
        let (upstream, downstream) = (self.seen.graph.upstream([node]), self.seen.graph.downstream([node]));
        draw_wires(canvas, pen, viewport, scene, &upstream, &downstream);
        for ((&ix, inside), &place) in scene.nodes.iter().zip(&scene.inside).zip(&layout.boxes) {
            let kin = match ix {
                _ if ix == node => Ink::Accent,
                _ if upstream.contains(&ix) => Ink::Upstream,
                _ if downstream.contains(&ix) => Ink::Downstream,
                _ => Ink::Faint,
            };
            if let Some(visible) = viewport.clip(place) {
                canvas.targets.push((visible, Target::Node(ix)));
                let drawn = if place.height == 1 {
                    draw_row(pen, ix, place, kin)
                } else {
                    draw_box(pen, ix, inside, place, kin)
                };
                paste(canvas, viewport, place, &drawn);
            }
        }
        let hidden = out_of_sight(pen, viewport, scene, siblings);
        self.scenes.corner = corner;
        canvas.put_right(frame.top, hidden);
        self.draw_trail(canvas, frame, node);
    }

    /// The way down to this level on the top border; inside an area, all areas on the bottom one.
    fn draw_trail(&self, canvas: &mut Canvas<'_>, frame: Frame, node: Ix) {
        let (pen, graph) = (self.pen(), &self.seen.graph);
        let mut lineage: Vec<Ix> = graph.lineage(node).collect();
        lineage.reverse();
        let names = std::iter::once("Areas").chain(lineage.iter().map(|&ix| graph.id(ix).name()));
        let trail = lineage.iter().zip(names).flat_map(|(&ix, name)| match ix == node {
            true => vec![(pen.label([pen.bold(name)]), None)],
            false => vec![(pen.label([pen.muted(name)]), Some(Target::Node(ix))), (pen.muted("›").into(), None)],
        });
        canvas.put_targets(frame.top, trail);
        let areas = graph.children(None);
        if lineage.len() > 1 && areas.len() > 1 {
            let at = areas.iter().position(|area| lineage.contains(area)).unwrap_or(0);
            let strip =
                areas.iter().skip(at.saturating_sub(2)).take(usize::from(frame.bottom.width / 4)).map(|&area| {
                    let name = format!(" {}", graph.id(area));
                    let name = if lineage.contains(&area) { pen.bold(name) } else { pen.muted(name) };
                    (pen.label([pen.glyph(self.seen.look(area, self.now).state), name]), Some(Target::Node(area)))
                });
            canvas.put_targets(frame.bottom, strip);
        } else if self.seen.run_id.is_none() {
            let (one, all) = (self.hint(Action::Trigger), self.hint(Action::TriggerAll));
            canvas.put_right(frame.bottom, pen.label([pen.muted(format!("{one} runs the selection, {all} runs all"))]));
        }
    }
}

fn out_of_sight(pen: Pen<'_>, viewport: Viewport, scene: &Scene, siblings: usize) -> Line<'static> {
    let (left, top) = viewport.corner;
    let (right, bottom) = (left + i32::from(viewport.area.width), top + i32::from(viewport.area.height));
    let count = |beyond: &dyn Fn(&Place) -> bool| scene.layout.boxes.iter().filter(|place| beyond(place)).count();
    let sides = [
        ('←', count(&|place| place.x < left)),
        ('↑', count(&|place| place.y + place.height.min(2) <= top)),
        ('↓', count(&|place| place.y + place.height.min(2) > bottom)),
        ('→', count(&|place| place.x + place.width > right)),
    ];
    let sides = sides.into_iter().filter(|(_, count)| *count > 0).map(|(arrow, count)| format!("{arrow} {count}"));
    let part = (scene.nodes.len() < siblings).then(|| format!("the nearest {} of {siblings}", scene.nodes.len()));
    pen.label(pen.dotted(part.into_iter().chain(sides).map(|text| pen.muted(text))))
}

fn draw_wires(
    canvas: &mut Canvas<'_>,
    pen: Pen<'_>,
    viewport: Viewport,
    scene: &Scene,
    upstream: &HashSet<Ix>,
    downstream: &HashSet<Ix>,
) {
    let area = viewport.area;
    let mut cells = vec![(0, Ink::Faint); area.area() as usize];
    let index = |(x, y): (u16, u16)| usize::from(y - area.y) * usize::from(area.width) + usize::from(x - area.x);
    for wire in &scene.layout.wires {
        let ink = match wire.targets.iter().any(|&target| upstream.contains(&scene.nodes[target])) {
            true => Ink::Upstream,
            false if downstream.contains(&scene.nodes[wire.source]) => Ink::Downstream,
            false => Ink::Faint,
        };
        trace(wire, viewport, |x, y, sides| {
            if let Some(cell) = viewport.cell(x, y).and_then(|at| cells.get_mut(index(at))) {
                *cell = (cell.0 | sides, if ink == Ink::Faint { cell.1 } else { ink });
            }
        });
    }
    for (position, (sides, ink)) in area.positions().zip(cells).filter(|(_, (sides, _))| *sides != 0) {
        let symbol = match sides {
            _ if sides & ARROW != 0 => '▶',
            _ if sides == UP | DOWN | LEFT | RIGHT => '│',
            _ => LINES[usize::from(sides & 15)],
        };
        if let Some(cell) = canvas.buffer.cell_mut(position) {
            cell.set_char(symbol).set_style(pen.theme.style(ink));
        }
    }
}

/// Calls `mark` with the sides of each cell that the wire touches.
fn trace(wire: &Wire, viewport: Viewport, mut mark: impl FnMut(i32, i32, u8)) {
    let [(start, from), (track, _), (_, to), (end, _)] = wire.corners;
    let (top, bottom) = (from.min(to), from.max(to));
    if viewport.clip(Place { x: start, y: top, width: end - start + 1, height: bottom - top + 1 }).is_none() {
        return;
    }
    (start..track).for_each(|x| mark(x, from, LEFT | RIGHT));
    (track + 1..=end).for_each(|x| mark(x, to, LEFT | RIGHT));
    (top + 1..bottom).for_each(|y| mark(track, y, UP | DOWN));
    let (leaves, arrives) = match from.cmp(&to) {
        std::cmp::Ordering::Less => (DOWN | TURN, UP | TURN),
        std::cmp::Ordering::Equal => (0, 0),
        std::cmp::Ordering::Greater => (UP | TURN, DOWN | TURN),
    };
    mark(track, from, LEFT | leaves);
    mark(track, to, RIGHT | arrives);
    mark(end, to, if wire.arrives { ARROW } else { 0 });
}

/// As wide as its text, so that its wire shows in the rest of its place.
fn draw_row(pen: Pen<'_>, node: Ix, place: Place, kin: Ink) -> Buffer {
    let look = pen.seen.look(node, pen.now);
    let style = match kin {
        Ink::Upstream | Ink::Downstream if look.state != Some(State::Failed) => pen.theme.style(kin),
        _ => pen.name_style(&look),
    };
    let (name, after) = pen.node_parts(node, &look, style, true, place.width as usize - 2);
    let gap = Span::raw(if after.width() > 0 { " " } else { "" });
    let line = pen.label(name.spans.into_iter().chain([gap]).chain(after.spans));
    let area = Rect::new(0, 0, (line.width() as u16).min(place.width as u16), 1);
    let mut buffer = Buffer::empty(area);
    buffer.set_line(0, 0, &line, area.width);
    if kin == Ink::Accent {
        buffer.set_style(area, pen.theme.badge(if look.state == Some(State::Failed) { Ink::Failed } else { kin }));
    }
    buffer
}

fn draw_box(pen: Pen<'_>, node: Ix, inside: &[Ix], place: Place, kin: Ink) -> Buffer {
    let area = Rect::new(0, 0, place.width as u16, place.height as u16);
    let mut buffer = Buffer::empty(area);
    let look = pen.seen.look(node, pen.now);
    let is_selected = kin == Ink::Accent;
    let calls = |state: &State| matches!(state, State::Failed | State::Running | State::Waiting | State::Held);
    let ink = look.state.filter(calls).filter(|_| look.earlier.is_none()).map_or(kin, |it| theme::of_state(Some(it)).1);
    let border = if is_selected { BorderType::Thick } else { BorderType::Rounded };
    Block::bordered().border_type(border).border_style(pen.theme.style(ink)).render(area, &mut buffer);

    let (frame, mut canvas) = (Frame::of(area), Canvas { buffer: &mut buffer, targets: Vec::new(), cursor: None });
    let width = usize::from(frame.padded.width);
    let rows = usize::from(frame.padded.height).saturating_sub(1);
    let name = if is_selected || rows > 0 { pen.name_style(&look).bold() } else { pen.name_style(&look) };
    let title = pen.node_row(node, &look, name, false, width);
    canvas.put_all(frame.padded, std::iter::once(title).chain(listing(pen, inside, rows, width)));

    let kind = Some(pen.seen.graph[node].spec.kind).filter(|&kind| kind != NodeKind::Area);
    let tags = pen.tags(&look);
    let mut foot = pen.label(if tags.is_empty() {
        Vec::from_iter(kind.map(|kind| pen.muted(kind.word())))
    } else {
        pen.dotted(tags)
    });
    let time = pen.label(look.progress.and(pen.elapsed(&look)).map(|time| pen.muted(time)));
    if foot.width() + time.width() < usize::from(frame.bottom.width) {
        canvas.put_right(frame.bottom, time);
    } else if foot.width() > usize::from(frame.bottom.width) {
        foot = pen.label(pen.dotted(pen.marks(&look)));
    }
    canvas.put(frame.bottom, foot);
    if is_selected {
        buffer.set_style(Rect { height: 1, ..frame.inner }, pen.selection());
    }
    buffer
}

/// What is inside a box. Where not all of it fits, the part around what needs attention.
fn listing(pen: Pen<'_>, inside: &[Ix], rows: usize, width: usize) -> Vec<Line<'static>> {
    if rows == 0 {
        return Vec::new();
    }
    let shown = if inside.len() > rows { rows - 1 } else { rows };
    let first = |wanted: fn(State) -> bool| {
        inside.iter().position(|&ix| pen.seen.status(ix).is_some_and(|status| wanted(status.state)))
    };
    let at = || first(State::is_active).or_else(|| first(|state| state == State::Failed)).unwrap_or(0);
    let start = if inside.len() > rows { at().saturating_sub(shown / 2).min(inside.len() - shown) } else { 0 };
    let row = |&ix: &Ix| {
        let look = pen.seen.look(ix, pen.now);
        let quiet = look.state.is_none_or(|state| !state.is_active() && state != State::Failed);
        pen.node_row(ix, &look, if quiet { pen.theme.style(Ink::Muted) } else { pen.name_style(&look) }, true, width)
    };
    let word = if shown == 0 { "inside" } else { "more" };
    let more = (inside.len() > shown).then(|| pen.muted(format!("  {} {word}", inside.len() - shown)).into());
    inside.iter().skip(start).take(shown).map(row).chain(more).map(|line| text::fit(line, width)).collect()
}

fn paste(canvas: &mut Canvas<'_>, viewport: Viewport, place: Place, drawn: &Buffer) {
    for (position, cell) in drawn.area.positions().zip(drawn.content()) {
        let (x, y) = (place.x + i32::from(position.x), place.y + i32::from(position.y));
        let is_cut_in_two = cell.symbol().len() > 1 && cell.symbol().width() > 1 && viewport.cell(x + 1, y).is_none();
        if let Some(target) = viewport.cell(x, y).filter(|_| !is_cut_in_two).and_then(|at| canvas.buffer.cell_mut(at)) {
            *target = cell.clone();
        }
    }
}
