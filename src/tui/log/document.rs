//! The logs of a node and of all inside it, read as one text.

use std::io::{self, Write};
use std::sync::Arc;

use super::ansi;
use super::file::LogFile;
use crate::journal::{StateDir, logs};
use crate::projection::LogPart;

/// The start of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub part: usize,
    /// `None` is the part's heading, which a document of one node's own log leaves out.
    pub offset: Option<u64>,
}

impl Position {
    pub const START: Self = Self::heading(0);

    pub const fn heading(part: usize) -> Self {
        Self { part, offset: None }
    }
}

/// Has at most one file open at a time.
pub struct Document {
    state: StateDir,
    pub parts: Arc<[LogPart]>,
    pub has_headings: bool,
    open: Option<(usize, LogFile)>,
}

impl Document {
    pub fn new(state: StateDir, parts: Arc<[LogPart]>, has_headings: bool) -> Self {
        Self { state, parts, has_headings, open: None }
    }

    pub(super) fn file(&mut self, index: usize) -> Option<&mut LogFile> {
        let part = self.parts.get(index)?;
        self.open.take_if(|(open, _)| *open != index);
        let open = || (index, LogFile::open(&logs::path(&self.state, part.run, &part.node, part.attempt)));
        Some(&mut self.open.get_or_insert_with(open).1)
    }

    pub fn length(&mut self, part: usize) -> u64 {
        self.file(part).map_or(0, |file| file.length)
    }

    pub fn last(&mut self) -> Option<Position> {
        self.before(Position::heading(self.parts.len()))
    }

    pub fn after(&mut self, Position { part, offset }: Position) -> Option<Position> {
        let file = self.file(part)?;
        match offset.map_or(0, |start| file.end_of(start)) {
            next if next < file.length => Some(Position { part, offset: Some(next) }),
            _ => (part + 1 < self.parts.len()).then_some(Position::heading(part + 1)),
        }
    }

    pub fn before(&mut self, position: Position) -> Option<Position> {
        let (part, end) = match position.offset {
            Some(start) => (position.part, start),
            None => position.part.checked_sub(1).map(|part| (part, self.length(part)))?,
        };
        let file = self.file(part)?;
        Some(Position { part, offset: end.checked_sub(1).map(|last| file.start_of(last)) })
    }

    /// Where the last `bytes` of the document begin.
    pub fn last_bytes(&mut self, mut bytes: u64) -> Position {
        for part in (0..self.parts.len()).rev() {
            let name = self.parts[part].node.as_str().len() as u64;
            let Some(file) = self.file(part) else { break };
            if file.length > bytes {
                let cut = file.start_of(file.length - bytes - 1);
                return Position { part, offset: Some(file.end_of(cut)) };
            }
            bytes = (bytes - file.length).saturating_sub(name + 16);
        }
        Position::START
    }

    /// Writes plain text from a position on, up to about `limit` bytes. Says whether it reached the end.
    pub fn write_plain(&mut self, from: Position, limit: u64, out: &mut dyn Write) -> io::Result<bool> {
        let mut next = Some(from).filter(|from| from.part < self.parts.len());
        let (mut written, has_headings) = (0, self.has_headings);
        while let Some(position) = next.filter(|_| written < limit) {
            let text = match (position.offset, self.file(position.part)) {
                (Some(start), Some(file)) => match file.is_painted_over(start) {
                    true => String::new(),
                    false => {
                        let (line, goes_on) = file.line(start);
                        ansi::plain(line) + if goes_on { "" } else { "\n" }
                    }
                },
                _ if has_headings => {
                    format!("==> {} <==\n", ansi::plain(self.parts[position.part].node.as_str().as_bytes()))
                }
                _ => String::new(),
            };
            out.write_all(text.as_bytes())?;
            written += text.len() as u64;
            next = self.after(position);
        }
        Ok(next.is_none())
    }
}
