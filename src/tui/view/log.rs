//! The log pane.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, first_line};
use crate::model::{Ix, State};
use crate::projection::LogPart;
use crate::tui::app::{App, Pane, Target};
use crate::tui::log::{Document, Position, Row};
use crate::tui::text;
use crate::tui::theme::Ink;

impl App {
    pub(super) fn draw_log(&mut self, canvas: &mut Canvas<'_>, area: Rect, node: Ix, tabs: &[Pane]) {
        let (frame, beside_tabs) = self.draw_tabs(canvas, area, node, tabs, Pane::Log);
        (self.log.width, self.log.height) = (frame.padded.width.into(), frame.padded.height.into());
        self.log.highlight = self.settings.theme.badge(Ink::Highlight);
        let pen = self.pen();
        let mut document = self.log.document(&self.seen);
        let rows = self.log.window(&mut document);
        let end = rows.last().map(|((position, _), _)| *position);
        canvas.put_right(beside_tabs, pen.label(pen.dotted(self.log_status(&mut document, end))));
        if rows.is_empty() {
            let lines = self.in_place_of_a_log(node);
            canvas.put_all(frame.padded, lines.iter().flat_map(|line| text::wrap(line, self.log.width)));
        }
        for (area, ((position, _), row)) in frame.padded.rows().zip(rows) {
            match row {
                Row::Text(line) => _ = canvas.put(area, line),
                Row::Heading(part) => {
                    let part = &self.log.parts[part];
                    let target = self.seen.graph.find(part.node.as_str()).map(Target::Node);
                    canvas.put_targets(area, [(self.heading(part, node), target)]);
                }
            }
            if self.log.found == Some(position) {
                canvas.put(Rect { x: frame.inner.x, width: 1, ..area }, pen.ink(Ink::Highlight, "▌").into());
            }
        }
    }

    fn log_status(&self, document: &mut Document, end: Option<Position>) -> Vec<Span<'static>> {
        let (pen, log) = (self.pen(), &self.log);
        let mut status = Vec::new();
        status.extend(log.searching.as_ref().map(|_| pen.ink(Ink::Highlight, "searching…")));
        status.extend(log.query.as_ref().map(|query| pen.ink(Ink::Highlight, query.text.clone())));
        if log.attempts > 1 {
            let ink = if log.attempt.is_some() { Ink::Highlight } else { Ink::Muted };
            status.push(pen.ink(ink, format!("attempt {} of {}", log.attempt.unwrap_or(log.attempts), log.attempts)));
        }
        if let Some(end) = end.filter(|_| !document.has_headings) {
            let length = document.length(end.part);
            let read = document.after(end).and_then(|next| next.offset).unwrap_or(length);
            let part = if log.follows() { String::new() } else { format!("{}% of ", read * 100 / length.max(1)) };
            status.push(pen.muted(format!("{part}{}", text::bytes(length))));
        }
        match log.follows() {
            true if log.parts.iter().any(|part| part.state.is_active()) => {
                status.push(pen.ink(Ink::Running, "following"))
            }
            true => {}
            false => status.push(pen.muted("paused")),
        }
        status
    }

    fn heading(&self, part: &LogPart, root: Ix) -> Line<'static> {
        let (pen, graph) = (self.pen(), &self.seen.graph);
        let id = part.node.as_str();
        let name = id.strip_prefix(graph.id(root).as_str()).and_then(|rest| rest.strip_prefix('/')).unwrap_or(id);
        let mut line = Line::from(vec![pen.glyph(Some(part.state)), " ".into(), pen.bold(name), " ".into()]);
        let look = graph.find(id).map(|ix| self.seen.look(ix, self.now));
        let status = look.as_ref().and_then(|look| look.status).filter(|_| part.state == State::Failed);
        if let Some(reason) = status.and_then(|status| status.reason.as_deref()) {
            line.push_span(pen.ink(Ink::Failed, format!("{} ", first_line(reason))));
        }
        let time = Line::from_iter(look.and_then(|look| pen.elapsed(&look)).map(|time| pen.muted(time)));
        let rule = self.log.width.saturating_sub(line.width() + time.width() + usize::from(time.width() > 0));
        line.push_span(pen.ink(Ink::Faint, "─".repeat(rule)));
        text::spread(line, time, self.log.width)
    }

    fn in_place_of_a_log(&self, node: Ix) -> Vec<Line<'static>> {
        let (pen, look) = (self.pen(), self.seen.look(node, self.now));
        let reason = look.status.filter(|status| status.state == State::Failed).and_then(|it| it.reason.as_deref());
        let empty = match look.state {
            _ if self.log.parts.is_empty() => "No log: it has not run.",
            Some(state) if state.is_active() => "No output yet.",
            _ => "No output.",
        };
        match reason.or(look.error).filter(|_| self.log.attempt.is_none()) {
            Some(reason) => pen.lines(Ink::Failed, reason),
            None => pen.lines(Ink::Muted, empty),
        }
    }
}
