//! The bottom of the window: the keys that apply, and the latest notice above them.

use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::{Clear, Widget};

use super::canvas::Canvas;
use crate::model::Ix;
use crate::tui::action::Action;
use crate::tui::app::{App, Target};
use crate::tui::text;
use crate::tui::theme::Ink;

impl App {
    pub(super) fn draw_footer(&self, canvas: &mut Canvas<'_>, row: Rect, node: Ix) {
        let pen = self.pen();
        let item = |(action, label): (Action, &str)| {
            let key = pen.strong(Ink::Accent, format!(" {} ", self.hint(action)));
            (Line::from(vec![key, pen.muted(format!("{label} "))]), Some(Target::Action(action)))
        };
        let always = [(Action::Help, "help"), (Action::Quit, "quit")].map(item);
        let reserved = always.iter().map(|(line, _)| line.width()).sum::<usize>().min(row.width.into());
        let mut room = usize::from(row.width) - reserved;
        let fits = |(line, _): &(Line<'_>, _)| room.checked_sub(line.width()).map(|left| room = left).is_some();
        canvas.put_targets(row, self.offers(node).into_iter().map(item).take_while(fits));
        canvas.put_targets(Rect { x: row.right() - reserved as u16, width: reserved as u16, ..row }, always);
        self.draw_notice(canvas, row);
    }

    /// It starts on the border above the footer, so that a short one hides nothing.
    fn draw_notice(&self, canvas: &mut Canvas<'_>, footer: Rect) {
        let Some(notice) = &self.notice else { return };
        let pen = self.pen();
        let ink = if notice.is_refusal { Ink::Highlight } else { Ink::Accent };
        let width = usize::from(footer.width.saturating_sub(4));
        let lines = pen.lines(ink, &notice.text);
        let lines: Vec<Line<'_>> = lines.iter().flat_map(|line| text::wrap(line, width)).take(5).collect();
        let height = (lines.len() as u16).min(footer.y);
        let width = lines.iter().map(Line::width).max().unwrap_or(0) as u16 + 2;
        let area = Rect { x: footer.x + 1, y: footer.y - height, width, height }.intersection(self.window);
        Clear.render(area, canvas.buffer);
        canvas.put_all(area, lines.into_iter().map(|line| pen.label(line.spans)));
        canvas.buffer.set_style(area, pen.theme.style(ink).reversed());
    }
}
