//! What the keys do to a log: scrolling, searching and copying.

use std::sync::Arc;

use super::action::Action;
use super::app::{App, Done, Effect, Pane};
use super::log::{Position, Query, Search};
use super::text;
use crate::model::{Ix, State};

/// Terminals and tmux drop an OSC 52 sequence of more than about a megabyte, and base64 adds a third.
const MOST_COPIED: u64 = 700_000;

impl App {
    pub(super) fn scroll_log(&mut self, action: Action) {
        let page = self.log.height.saturating_sub(1).max(1).cast_signed();
        let rows = match action {
            Action::Up => -1,
            Action::Down => 1,
            Action::PageUp => -page,
            Action::PageDown => page,
            Action::Top => return self.log.go_to_start(),
            Action::Bottom => return self.log.follow(),
            Action::Left => return self.log.shift = self.log.shift.saturating_sub(8),
            _ => return self.log.shift += if self.log.clips { 8 } else { 0 },
        };
        self.log.scroll(&mut self.log.document(&self.seen), rows);
    }

    pub(super) fn toggle_follow(&mut self) {
        match self.log.follows() {
            true => self.log.scroll(&mut self.log.document(&self.seen), 0),
            false => self.log.follow(),
        }
    }

    pub(super) fn search_for(&mut self, text: &str) {
        match Query::text(text) {
            Ok(query) => {
                (self.log.query, self.log.found) = (Some(query), None);
                self.search_again(false);
            }
            Err(why) => self.refuse(why, self.now),
        }
    }

    /// From the match that is in sight, else from the top of the window.
    pub(super) fn search_again(&mut self, backward: bool) {
        let Some(query) = self.log.query.clone() else { return };
        let mut document = self.log.document(&self.seen);
        let in_sight = |found: &Position| self.log.window(&mut document).iter().any(|((line, _), _)| line == found);
        let from = match self.log.found.filter(in_sight) {
            Some(found) if backward => found,
            Some(found) => document.after(found).unwrap_or(Position::START),
            None => self.log.top(&mut document),
        };
        self.search(query, from, backward);
    }

    pub(super) fn first_error(&mut self) {
        let failed = self.log.parts.iter().position(|part| part.state == State::Failed);
        match Query::error() {
            Ok(query) => self.search(query, Position::heading(failed.unwrap_or(0)), false),
            Err(why) => self.refuse(why, self.now),
        }
    }

    fn search(&mut self, query: Query, from: Position, backward: bool) {
        let wanted = Arc::new(());
        self.log.searching = Some(wanted.clone());
        let mut search = Search { document: self.log.document(&self.seen), query, from, backward, wanted };
        self.effects.push(Effect::Job(Box::new(move || {
            let found = search.run().map(|found| (search.document.parts[found.part].clone(), found));
            Done::Searched { token: Arc::downgrade(&search.wanted), wanted: search.query.text, found }
        })));
    }

    /// All of a log that fits the clipboard; of a longer one, what starts at the window, or its end when following.
    pub(super) fn copy(&mut self, node: Ix) {
        if !matches!(self.focus, Pane::Nodes | Pane::Log) {
            let lines: Vec<String> = self.sheet_lines(node, self.focus).iter().map(ToString::to_string).collect();
            let mut text = lines.join("\n");
            let whole = text.len() as u64 <= MOST_COPIED;
            text.truncate(text.floor_char_boundary(MOST_COPIED as usize));
            return self.finish(Done::Copied { text, whole }, self.now);
        }
        let mut document = self.log.document(&self.seen);
        let top = (!self.log.follows()).then(|| self.log.top(&mut document));
        self.effects.push(Effect::Job(Box::new(move || {
            let tail = document.last_bytes(MOST_COPIED);
            let from = top.map_or(tail, |top| top.min(tail));
            let mut bytes = Vec::new();
            let reached_end = document.write_plain(from, MOST_COPIED + 10_000, &mut bytes).unwrap_or(false);
            let text = String::from_utf8_lossy(&bytes).into_owned();
            Done::Copied { text, whole: reached_end && from == Position::START }
        })));
    }

    pub fn finish(&mut self, done: Done, now: jiff::Timestamp) {
        self.now = now;
        match done {
            Done::Searched { token, wanted, found } => {
                if self.log.searching.take_if(|current| Arc::as_ptr(current) == token.as_ptr()).is_none() {
                    return;
                }
                // The parts may have changed their order while the search ran.
                let relocated = found.and_then(|(file, position)| {
                    Some(Position {
                        part: self.log.parts.iter().position(|part| part.is_same_file(&file))?,
                        ..position
                    })
                });
                match relocated {
                    Some(position) => {
                        self.focus_on(Pane::Log);
                        self.log.reveal(&mut self.log.document(&self.seen), position);
                    }
                    None => self.refuse(format!("no match for {wanted} in this log"), now),
                }
            }
            Done::Copied { text, .. } if text.is_empty() => self.refuse("there is nothing to copy", now),
            Done::Copied { text, whole } => {
                let rest = format!(", the most that a terminal takes; {} pages all of it", self.hint(Action::Pager));
                self.say(format!(
                    "copied {}{}",
                    text::count(text.lines().count(), "line"),
                    if whole { "" } else { &rest }
                ));
                self.effects.push(Effect::Copy(text));
            }
        }
    }
}
