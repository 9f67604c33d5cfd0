//! The run as bars along a time axis, with its critical path marked.

use std::time::Duration;

use ratatui::layout::Rect;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::canvas::{Canvas, Pen, scroll_to};
use super::take_top;
use crate::model::{Ix, duration};
use crate::tui::app::{App, Pane, Target};
use crate::tui::text;
use crate::tui::theme::{self, Ink};

/// Beside a name and its bar: the marker, the glyph, the time and the critical path's mark.
const AROUND: usize = 15;

impl App {
    pub(super) fn draw_timeline(&mut self, canvas: &mut Canvas<'_>, area: Rect, node: Ix) {
        let (pen, graph) = (Pen { theme: &self.settings.theme, seen: &self.seen, now: self.now }, &self.seen.graph);
        let frame = canvas.frame(area, pen.border(self.focus == Pane::Nodes));
        canvas.targets.push((area, Target::Pane(Pane::Nodes)));
        canvas.put(frame.top, pen.label([pen.bold("Timeline")]));
        self.scenes.room = frame.inner.as_size();
        let timeline = self.seen.timeline(self.now);
        if timeline.bars.is_empty() {
            canvas.put(frame.padded, pen.muted("Nothing has started in this run.").into());
            return;
        }
        let critical = || timeline.bars.iter().filter(|bar| bar.critical);
        let (nodes, time) = (text::count(critical().count(), "node"), critical().map(|bar| bar.length).sum());
        let summary =
            format!(" critical path: {nodes}, {} of {}", duration::short(time), duration::short(timeline.length));
        canvas.put_right(frame.top, pen.label([pen.ink(Ink::Highlight, "◆"), pen.muted(summary)]));

        let width = usize::from(frame.inner.width);
        let names = timeline.bars.iter().map(|bar| graph.id(bar.node).as_str().width()).max().unwrap_or(0);
        let names = names.min(width * 2 / 5);
        let cells = width.saturating_sub(names + AROUND).max(1);
        let cell =
            |time: Duration| (time.as_secs_f64() / timeline.length.as_secs_f64().max(1e-9) * cells as f64) as usize;
        let mut rows = frame.inner;
        canvas.put(take_top(&mut rows, 1), axis(pen, names + AROUND - 1, cells, timeline.length));
        let at = timeline.bars.iter().position(|bar| graph.lineage(bar.node).any(|ix| ix == node));
        let top = &mut self.scenes.timeline_top;
        scroll_to(top, at.unwrap_or(*top), timeline.bars.len(), rows.height.into());
        for (row, bar) in rows.rows().zip(timeline.bars.iter().skip(*top)) {
            let start = cell(bar.start).min(cells - 1);
            let length = cell(bar.start + bar.length).saturating_sub(start).max(1);
            let name = pen.plain(text::fit_name(graph.id(bar.node).as_str(), names));
            let mut line = Line::from(vec![pen.marker(bar.node == node), pen.glyph(Some(bar.state)), " ".into()]);
            line.extend(text::spread(name.into(), pen.muted(duration::short(bar.length)).into(), names + 8));
            line.push_span(pen.ink(Ink::Highlight, if bar.critical { " ◆ " } else { "   " }));
            line.push_span(pen.ink(Ink::Faint, "·".repeat(start)));
            line.push_span(
                pen.ink(theme::of_state(Some(bar.state)).1, if bar.critical { "▇" } else { "━" }.repeat(length)),
            );
            canvas.put(row, line);
            canvas.targets.push((row, Target::Node(bar.node)));
            if bar.node == node {
                canvas.buffer.set_style(row, pen.selection());
            }
        }
    }
}

fn axis(pen: Pen<'_>, indent: usize, cells: usize, length: Duration) -> Line<'static> {
    const EVERY: usize = 14;
    let tick = |at: usize| match at {
        0 => format!("{:<EVERY$}", "▏0"),
        _ => format!("{:<EVERY$}", format!("▏{}", duration::short(length.mul_f64(at as f64 / cells as f64)))),
    };
    let ticks: String = (0..cells.saturating_sub(7)).step_by(EVERY).map(tick).collect();
    pen.muted(format!("{:indent$}{}", "", ticks.trim_end())).into()
}
