//! The window onto a node's logs: where it stands, and the rows that it shows.

use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::Line;

use super::{Document, Position, Query, ansi};
use crate::model::{Ix, RunId};
use crate::projection::{LogPart, Projection};
use crate::tui::text::{self, StyledChars};

pub enum Row {
    Heading(usize),
    Text(Line<'static>),
}

/// A line, and one of the rows that it wraps into.
type Spot = (Position, usize);

#[derive(Default)]
pub struct Viewer {
    subject: Option<(Ix, Option<RunId>)>,
    version: u64,
    pub parts: Arc<[LogPart]>,
    has_headings: bool,
    /// An earlier attempt that was asked for, and the latest one.
    pub attempt: Option<u32>,
    pub attempts: u32,
    /// `None` follows the end.
    top: Option<Spot>,
    pub clips: bool,
    pub shift: usize,
    pub query: Option<Query>,
    /// The line that a search or a jump found.
    pub found: Option<Position>,
    /// Dropping this calls off the search that is under way.
    pub searching: Option<Arc<()>>,
    pub width: usize,
    pub height: usize,
    pub highlight: Style,
}

impl Viewer {
    /// Brings the list of files up to date, keeping the place as long as the node is the same.
    pub fn show(&mut self, seen: &Projection, node: Ix) {
        if self.subject != Some((node, seen.run_id)) {
            (self.subject, self.attempt) = (Some((node, seen.run_id)), None);
            self.rewind();
        } else if self.version == seen.version {
            return;
        }
        self.version = seen.version;
        let id = seen.graph.id(node);
        let mut parts = seen.logs(node);
        self.attempts = parts.iter().find(|part| part.node == *id).map_or(0, |part| part.attempt);
        if let Some(attempt) = self.attempt {
            parts.retain(|part| part.node == *id);
            parts.iter_mut().for_each(|part| part.attempt = attempt);
        }
        let relocate = |position: Position| {
            let part = self.parts.get(position.part)?;
            Some(Position { part: parts.iter().position(|new| new.is_same_file(part))?, ..position })
        };
        self.top = self.top.and_then(|(position, row)| Some((relocate(position)?, row)));
        self.found = self.found.and_then(relocate);
        self.has_headings = parts.iter().any(|part| part.node != *id);
        self.parts = parts.into();
    }

    pub fn set_attempt(&mut self, attempt: u32) {
        self.attempt = Some(attempt).filter(|&attempt| attempt < self.attempts);
        self.version = u64::MAX;
        self.rewind();
    }

    fn rewind(&mut self) {
        (self.top, self.found, self.searching, self.shift) = (None, None, None, 0);
    }

    pub fn document(&self, seen: &Projection) -> Document {
        Document::new(seen.state_dir.clone(), self.parts.clone(), self.has_headings)
    }

    pub fn follows(&self) -> bool {
        self.top.is_none()
    }

    pub fn follow(&mut self) {
        self.top = None;
    }

    pub fn go_to_start(&mut self) {
        self.top = Some((Position::START, 0));
    }

    /// The first line in sight.
    pub fn top(&self, document: &mut Document) -> Position {
        self.top_spot(document).0
    }

    fn top_spot(&self, document: &mut Document) -> Spot {
        self.window(document).first().map_or((Position::START, 0), |(spot, _)| *spot)
    }

    /// Scrolling down to the end follows it again; scrolling by nothing stops following.
    pub fn scroll(&mut self, document: &mut Document, by: isize) {
        let top = self.top_spot(document);
        let steps = by.unsigned_abs();
        self.top = if by > 0 {
            let ahead = self.forward(document, top, steps + self.height + 1);
            ahead.get(steps).map(|(spot, _)| *spot).filter(|_| ahead.len() > steps + self.height)
        } else {
            Some(self.backward(document, top, steps, usize::MAX).first().map_or(top, |(spot, _)| *spot))
        };
    }

    /// Puts a found line in the upper part of the window, with its match in sight.
    pub fn reveal(&mut self, document: &mut Document, position: Position) {
        self.found = Some(position);
        let chars = self.chars(document, position).unwrap_or_default();
        let first = chars.iter().position(|(_, style)| *style == self.highlight).unwrap_or(0);
        let column: usize = chars[..first].iter().map(|(c, _)| text::width(*c)).sum();
        self.shift = if self.clips && column + 10 > self.width { column.saturating_sub(self.width / 2) } else { 0 };
        let has_match = |row: &&[(char, Style)]| row.iter().any(|(_, style)| *style == self.highlight);
        let row = text::rows(&chars, self.width).iter().position(has_match).filter(|_| !self.clips);
        let spot = (position, row.unwrap_or(0));
        let above = self.backward(document, spot, self.height / 3, usize::MAX);
        self.top = Some(above.first().map_or(spot, |(spot, _)| *spot));
    }

    pub fn window(&self, document: &mut Document) -> Vec<(Spot, Row)> {
        let from_top = self.top.map(|top| self.forward(document, top, self.height));
        from_top.filter(|rows| rows.len() == self.height).unwrap_or_else(|| {
            // Nodes that run side by side share the window, so that a talkative one cannot hide the others.
            let active = self.parts.iter().filter(|part| part.state.is_active()).count();
            let share = if active > 1 && self.follows() { (self.height / active).max(3) - 1 } else { usize::MAX };
            let last = document.last();
            last.map(|last| self.backward(document, (last, usize::MAX), self.height, share)).unwrap_or_default()
        })
    }

    /// Up to `count` rows from a spot on.
    fn forward(&self, document: &mut Document, (start, skip): Spot, count: usize) -> Vec<(Spot, Row)> {
        let mut rows = Vec::new();
        let mut next = Some(start).filter(|start| start.part < self.parts.len());
        while let Some(position) = next.filter(|_| rows.len() < count) {
            let skip = if position == start { skip } else { 0 };
            rows.extend(self.rows(document, position).into_iter().skip(skip));
            next = document.after(position);
        }
        rows.truncate(count);
        rows
    }

    /// Up to `count` rows before a spot, and at most `share` of each part that is still being written.
    fn backward(&self, document: &mut Document, (end, keep): Spot, count: usize, share: usize) -> Vec<(Spot, Row)> {
        let mut rows = Vec::new();
        let mut next = Some(end).filter(|end| end.part < self.parts.len());
        let mut taken = 0;
        while let Some(position) = next.filter(|_| rows.len() < count) {
            let mut own = self.rows(document, position);
            own.truncate(if position == end { keep } else { usize::MAX });
            let is_shared = position.offset.is_some() && self.parts[position.part].state.is_active();
            let room = if is_shared { share - taken } else { usize::MAX };
            taken = if is_shared { taken + own.len().min(room) } else { 0 };
            rows.extend(own.into_iter().rev().take(room));
            next = if taken < share { document.before(position) } else { Some(Position::heading(position.part)) };
        }
        rows.truncate(count);
        rows.reverse();
        rows
    }

    fn rows(&self, document: &mut Document, position: Position) -> Vec<(Spot, Row)> {
        let rows: Vec<Row> = match self.chars(document, position) {
            None if position.offset.is_none() && self.has_headings => vec![Row::Heading(position.part)],
            None => Vec::new(),
            Some(chars) if self.clips => {
                let rest = &chars[text::fitting(&chars, self.shift)..];
                vec![Row::Text(text::line(&rest[..text::fitting(rest, self.width + 2)]))]
            }
            Some(chars) => text::rows(&chars, self.width).into_iter().map(text::line).map(Row::Text).collect(),
        };
        rows.into_iter().enumerate().map(|(index, row)| ((position, index), row)).collect()
    }

    fn chars(&self, document: &mut Document, position: Position) -> Option<StyledChars> {
        let (start, file) = (position.offset?, document.file(position.part)?);
        if file.is_painted_over(start) {
            return None;
        }
        let mut chars = ansi::styled(file.line(start).0);
        if let Some(query) = &self.query {
            let plain: String = chars.iter().map(|(c, _)| c).collect();
            let mut matches = query.shown.find_iter(&plain).peekable();
            for ((at, _), (_, style)) in plain.char_indices().zip(&mut chars) {
                while matches.next_if(|found| found.end() <= at).is_some() {}
                if matches.peek().is_some_and(|found| found.start() <= at) {
                    *style = self.highlight;
                }
            }
        }
        Some(chars)
    }
}
