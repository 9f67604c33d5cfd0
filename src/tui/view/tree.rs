//! The nodes as an indented list: for narrow windows and very large graphs, and as an outline beside the graph.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::canvas::{Canvas, Pen, scroll_to};
use crate::model::Ix;
use crate::tui::app::{App, Pane, Target};
use crate::tui::theme::Ink;

impl App {
    /// `stands_alone` is false for the outline.
    pub(super) fn draw_tree(&mut self, canvas: &mut Canvas<'_>, area: Rect, node: Ix, stands_alone: bool) {
        let (pen, graph) = (Pen { theme: &self.settings.theme, seen: &self.seen, now: self.now }, &self.seen.graph);
        let frame = canvas.frame(area, pen.border(stands_alone && self.focus == Pane::Nodes));
        canvas.targets.push((area, Target::Pane(Pane::Nodes)));
        canvas.put(frame.top, pen.label([if stands_alone { pen.bold("Tree") } else { pen.muted("Outline") }]));
        if stands_alone {
            self.scenes.room = frame.inner.as_size();
        }
        let mut top = self.scenes.tree_top;
        let rows = self.scenes.tree(&self.seen, node);
        let at = rows.iter().position(|&ix| ix == node).unwrap_or(0);
        scroll_to(&mut top, at, rows.len(), frame.inner.height.into());
        if rows.len() > usize::from(frame.inner.height) {
            canvas.put_right(frame.top, pen.label([pen.muted(format!("{} of {}", at + 1, rows.len()))]));
        }
        let (upstream, downstream) = (graph.upstream([node]), graph.downstream([node]));
        for (row, &ix) in frame.inner.rows().zip(rows.iter().skip(top)) {
            let look = self.seen.look(ix, self.now);
            let depth = graph.lineage(ix).count() - 1;
            let kin = match ix {
                _ if ix == node => pen.marker(true),
                _ if upstream.contains(&ix) => pen.ink(Ink::Upstream, "↑"),
                _ if downstream.contains(&ix) => pen.ink(Ink::Downstream, "↓"),
                _ => pen.marker(false),
            };
            let is_folded = depth == 1 && !graph[ix].children.is_empty();
            let fold = if graph[node].parent == Some(ix) { "▾ " } else { "▸ " };
            let indent = pen.muted(if is_folded { fold.to_owned() } else { "  ".repeat(depth) });
            let style = if depth == 0 { pen.name_style(&look).bold() } else { pen.name_style(&look) };
            let mut line = Line::from(vec![kin, " ".into(), indent]);
            line.extend(pen.node_row(ix, &look, style, true, usize::from(row.width).saturating_sub(line.width() + 1)));
            canvas.put(row, line);
            canvas.targets.push((row, Target::Node(ix)));
            if ix == node {
                canvas.buffer.set_style(row, pen.selection());
            }
        }
        self.scenes.tree_top = top;
    }
}
