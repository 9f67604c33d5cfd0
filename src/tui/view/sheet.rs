//! The tabbed pane that scrolls through a node's details, code or rows.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::canvas::{Canvas, Frame};
use super::{code, details};
use crate::model::{Ix, NodeKind};
use crate::tui::action::Action;
use crate::tui::app::{App, Pane, Target};
use crate::tui::navigate::step;
use crate::tui::text;
use crate::tui::theme::Ink;

#[derive(Default)]
pub struct Sheet {
    subject: Option<(Ix, Pane)>,
    top: usize,
    shift: usize,
    height: usize,
    /// The code that was last highlighted, with the theme's name.
    highlighted: Option<(Arc<str>, String, Arc<[Line<'static>]>)>,
}

impl Sheet {
    /// Drawing knows the size of the text, and brings the window back within it.
    pub fn scroll(&mut self, action: Action) {
        match action {
            Action::Left => self.shift = self.shift.saturating_sub(8),
            Action::Right => self.shift += 8,
            _ => self.top = step(action, self.top, 1 << 30, self.height.saturating_sub(1).max(1)),
        }
    }
}

impl App {
    /// Gives the frame, and what the tabs leave of its top border.
    pub(super) fn draw_tabs(
        &self,
        canvas: &mut Canvas<'_>,
        area: Rect,
        node: Ix,
        tabs: &[Pane],
        open: Pane,
    ) -> (Frame, Rect) {
        let pen = self.pen();
        let frame = canvas.frame(area, pen.border(self.focus == open));
        canvas.targets.push((area, Target::Pane(open)));
        let tab = |&pane: &Pane| {
            let name = match pane {
                Pane::Nodes | Pane::Log => "Log",
                Pane::Details => "Details",
                Pane::Code if is_sql(self.seen.graph[node].spec.kind) => "SQL",
                Pane::Code => "Code",
                Pane::Rows => "Rows",
            };
            let label = match pane {
                _ if pane == self.focus => pen.badge(Ink::Accent, name).into(),
                _ if pane == open => pen.label([pen.bold(name)]),
                _ => pen.label([pen.muted(name)]),
            };
            (label, Some(Target::Pane(pane)))
        };
        (frame, canvas.put_targets(frame.top, tabs.iter().map(tab)))
    }

    pub(super) fn draw_sheet(&mut self, canvas: &mut Canvas<'_>, area: Rect, node: Ix, tabs: &[Pane]) {
        let pane = if self.tab == Pane::Log { Pane::Details } else { self.tab };
        let (frame, beside_tabs) = self.draw_tabs(canvas, area, node, tabs, pane);
        if self.sheet.subject.replace((node, pane)) != Some((node, pane)) {
            (self.sheet.top, self.sheet.shift) = (0, 0);
        }
        let (width, height) = (usize::from(frame.padded.width), usize::from(frame.padded.height));
        let lines = match pane {
            Pane::Details => details::lines(self.pen(), node, width).into(),
            _ => self.sheet_lines(node, pane),
        };
        let sheet = &mut self.sheet;
        (sheet.top, sheet.height) = (sheet.top.min(lines.len().saturating_sub(height)), height);
        let shown = &lines[sheet.top..lines.len().min(sheet.top + height)];
        sheet.shift = sheet.shift.min(shown.iter().map(Line::width).max().unwrap_or(0).saturating_sub(width));
        let shifted = |line: &Line<'_>| {
            let chars = text::chars(line);
            text::line(&chars[text::fitting(&chars, sheet.shift)..])
        };
        canvas.put_all(frame.padded, shown.iter().map(shifted));
        if lines.len() > height {
            let place = format!("{} of {}", sheet.top + shown.len(), lines.len());
            canvas.put_right(beside_tabs, self.pen().label([self.pen().muted(place)]));
        }
    }

    /// Nothing in them is wrapped.
    pub(in crate::tui) fn sheet_lines(&mut self, node: Ix, pane: Pane) -> Arc<[Line<'static>]> {
        match pane {
            Pane::Code => self.code_lines(node),
            Pane::Rows => self.row_lines(node).into(),
            _ => details::lines(self.pen(), node, usize::MAX).into(),
        }
    }

    fn code_lines(&mut self, node: Ix) -> Arc<[Line<'static>]> {
        let (spec, theme) = (&self.seen.graph[node].spec, &self.settings.theme);
        let Some(source) = &spec.code else {
            let why = match spec.fingerprint {
                Some(_) if self.seen.is_history() => "Its SQL has changed since this run.",
                _ => "This node has no code of its own.",
            };
            return self.pen().lines(Ink::Muted, why).into();
        };
        match &self.sheet.highlighted {
            Some((known, name, lines)) if Arc::ptr_eq(known, source) && *name == theme.name => lines.clone(),
            _ => {
                let lines: Arc<[Line<'_>]> = code::lines(theme, source, is_sql(spec.kind)).into();
                self.sheet.highlighted = Some((source.clone(), theme.name.clone(), lines.clone()));
                lines
            }
        }
    }

    fn row_lines(&self, node: Ix) -> Vec<Line<'static>> {
        let (pen, spec) = (self.pen(), &self.seen.graph[node].spec);
        let evidence = self.seen.status(node).and_then(|status| status.details.evidence.as_ref());
        let preview = self.seen.rows.as_ref().filter(|(id, _)| *id == spec.id).map(|(_, rows)| rows);
        match (evidence, preview) {
            (Some(rows), _) | (None, Some(Ok(rows))) => details::table(pen, node, rows),
            (None, Some(Err(why))) => pen.lines(Ink::Failed, why),
            _ if spec.target.is_none() => pen.lines(Ink::Muted, "This node builds no table."),
            _ if self.previewing.as_ref() == Some(&spec.id) => pen.lines(Ink::Muted, "Reading rows…"),
            _ => pen.lines(Ink::Muted, &format!("{} reads its first rows.", self.hint(Action::ShowRows))),
        }
    }
}

fn is_sql(kind: NodeKind) -> bool {
    use NodeKind::{Area, Check, Dataform, Dbt, External, Publish, Run, Wait};
    !matches!(kind, Area | External | Run | Publish | Wait | Check | Dataform | Dbt)
}
