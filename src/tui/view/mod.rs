//! Drawing a frame: how the window is shared out among the panes.

mod canvas;
mod code;
mod details;
mod dialog;
mod footer;
mod graph;
mod header;
mod help;
mod log;
mod sheet;
mod timeline;
mod timers;
mod tree;

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

pub(super) use sheet::Sheet;

use super::app::{App, Mode, Pane};
use crate::model::Ix;
use crate::projection::Look;
use canvas::{Canvas, Pen};

/// From these widths on: the log has the details beside it; the tree stands beside both; the graph has an outline.
const TWO_PANES: u16 = 110;
const TREE_BESIDE: u16 = 120;
const OUTLINE: u16 = 170;
/// With fewer rows than this to share, the nodes shrink while another pane has the focus.
const ROOMY: usize = 26;

#[derive(Default)]
struct Areas {
    outline: Rect,
    nodes: Rect,
    selection: Rect,
    log: Rect,
    sheet: Rect,
}

fn take_top(area: &mut Rect, rows: usize) -> Rect {
    let height = u16::try_from(rows).unwrap_or(u16::MAX).min(area.height);
    let top = Rect { height, ..*area };
    (area.y, area.height) = (area.y + height, area.height - height);
    top
}

fn take_left(area: &mut Rect, columns: u16) -> Rect {
    let left = Rect { width: columns.min(area.width), ..*area };
    (area.x, area.width) = (area.x + left.width, area.width - left.width);
    left
}

impl App {
    pub fn draw(&mut self, frame: &mut Frame<'_>, now: Timestamp) {
        (self.now, self.window) = (now, frame.area());
        self.seen.advance(now);
        self.notice.take_if(|notice| notice.until <= now);
        self.follow_run();
        let mut canvas = Canvas { buffer: frame.buffer_mut(), targets: Vec::new(), cursor: None };
        if let Some(node) = self.selected() {
            self.log.show(&self.seen, node);
            self.draw_panes(&mut canvas, node);
        }
        self.draw_dialog(&mut canvas);
        let Canvas { buffer, targets, cursor } = canvas;
        self.settings.theme.finish(buffer, self.settings.depth);
        self.targets = targets;
        if let Some(cursor) = cursor.filter(|&cursor| self.window.contains(cursor)) {
            frame.set_cursor_position(cursor);
        }
    }

    fn pen(&self) -> Pen<'_> {
        Pen { theme: &self.settings.theme, seen: &self.seen, now: self.now }
    }

    fn draw_panes(&mut self, canvas: &mut Canvas<'_>, node: Ix) {
        let mut area = self.window;
        let mut body = take_top(&mut area, usize::from(self.window.height.saturating_sub(1).max(1)));
        self.draw_header(canvas, &mut body);
        self.draw_timers(canvas, &mut body, node);
        let mode = self.mode(node);
        let areas = self.share_out(body, mode);
        if !areas.nodes.is_empty() {
            match mode {
                Mode::Graph => self.draw_graph(canvas, areas.nodes, node),
                Mode::Tree => self.draw_tree(canvas, areas.nodes, node, true),
                Mode::Timeline => self.draw_timeline(canvas, areas.nodes, node),
            }
        }
        if !areas.outline.is_empty() {
            self.draw_tree(canvas, areas.outline, node, false);
        }
        canvas.put(areas.selection, self.selection_line(node));
        let (alone, beside) = (&Pane::ALL[1..], &Pane::ALL[2..]);
        if !areas.log.is_empty() {
            self.draw_log(canvas, areas.log, node, if areas.sheet.is_empty() { alone } else { &[Pane::Log] });
        }
        if !areas.sheet.is_empty() {
            self.draw_sheet(canvas, areas.sheet, node, if areas.log.is_empty() { alone } else { beside });
        }
        self.draw_footer(canvas, area, node);
    }

    fn share_out(&self, mut body: Rect, mode: Mode) -> Areas {
        let mut areas = Areas::default();
        let height = usize::from(body.height);
        let mut stacked = false;
        if self.zoomed || height < 10 {
            if self.focus == Pane::Nodes {
                areas.nodes = take_top(&mut body, height.saturating_sub(1));
            }
        } else if mode == Mode::Tree && body.width >= TREE_BESIDE {
            areas.nodes = take_left(&mut body, (self.window.width * 2 / 5).min(64));
            stacked = height >= 28;
        } else {
            if mode == Mode::Graph && body.width >= OUTLINE {
                areas.outline = take_left(&mut body, 40);
            }
            let gives_way = self.focus != Pane::Nodes && height < ROOMY;
            areas.nodes = take_top(&mut body, if gives_way { 5 } else { height / 2 });
        }
        areas.selection = take_top(&mut body, 1);
        if stacked {
            areas.log = take_top(&mut body, height * 11 / 20);
            areas.sheet = body;
        } else if body.width >= TWO_PANES && !self.zoomed {
            let width = body.width / 20 * 11;
            areas.log = take_left(&mut body, width);
            areas.sheet = body;
        } else if self.tab == Pane::Log {
            areas.log = body;
        } else {
            areas.sheet = body;
        }
        areas
    }

    /// The selected node with its state in a word, and the reason for it.
    fn selection_line(&self, node: Ix) -> Line<'static> {
        let (pen, look) = (self.pen(), self.seen.look(node, self.now));
        let room = usize::from(self.window.width).saturating_sub(16).max(8);
        let name = super::text::fit_name(self.seen.graph.id(node).as_str(), room);
        let mut line = Line::from(vec![" ".into(), pen.glyph(look.state), " ".into(), pen.bold(name), "  ".into()]);
        line.push_span(pen.word(&look));
        let why = self.seen.why(node, self.now).map(|why| pen.plain(canvas::first_line(&why)));
        let origin = look.origin.map(|origin| pen.origin(origin, true));
        for part in pen.tags(&Look { origin: None, ..look }).into_iter().chain(why).chain(origin) {
            line.extend([pen.dot(), part]);
        }
        line
    }
}
