//! The text of the help: every action with its keys as they are bound, and what the glyphs mean.

use ratatui::text::{Line, Span};

use crate::model::{Origin, State};
use crate::tui::action::{ACTIONS, About, Group};
use crate::tui::app::App;
use crate::tui::text;
use crate::tui::theme::Ink;

/// The least width of a column.
const COLUMN: usize = 38;

impl App {
    pub(super) fn help_lines(&self, width: usize) -> Vec<Line<'static>> {
        let pen = self.pen();
        let section = |group: Group| {
            let keys = |about: &About| {
                let keys: Vec<String> = self.settings.keymap.keys(about.action).map(|key| key.to_string()).collect();
                if keys.is_empty() { self.hint(about.action) } else { keys.join(" ") }
            };
            let actions = ACTIONS.iter().filter(move |about| about.group == group);
            let widest = actions.clone().map(|about| keys(about).chars().count()).max().unwrap_or(0);
            let rows = actions.map(|about| {
                Line::from(vec![pen.strong(Ink::Accent, format!("{:<widest$}  ", keys(about))), pen.plain(about.help)])
            });
            std::iter::once(pen.bold(group.title()).into()).chain(rows).chain([Line::default()]).collect::<Vec<_>>()
        };
        let mut columns = vec![Vec::new(); (width / COLUMN).max(1)];
        for group in Group::ALL {
            if let Some(shortest) = columns.iter_mut().min_by_key(|column| column.len()) {
                shortest.extend(section(group));
            }
        }
        let cell = |column: &Vec<Line<'static>>, row: usize| {
            text::spread(column.get(row).cloned().unwrap_or_default(), Line::default(), width / columns.len()).spans
        };
        let rows = 0..columns.iter().map(Vec::len).max().unwrap_or(0);
        let keys = rows.map(|row| columns.iter().flat_map(|column| cell(column, row)).collect());
        let states = State::ALL.map(|state| vec![pen.glyph(Some(state)), pen.muted(format!(" {state}"))].into());
        let origins = [Origin::BuiltHere, Origin::Borrowed, Origin::Modified].map(|it| pen.origin(it, true).into());
        let kin =
            [(Ink::Upstream, "─ upstream"), (Ink::Downstream, "─ downstream")].map(|(ink, it)| pen.ink(ink, it).into());
        keys.chain(text::flow(states.into_iter().chain(origins).chain(kin).collect(), &Span::raw("  "), width))
            .collect()
    }
}
