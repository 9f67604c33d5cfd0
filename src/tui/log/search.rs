//! Finding text in logs of any size: a quick pass over raw blocks, then a check of each candidate as it is shown.

use std::ops::Range;
use std::sync::Arc;

use regex::{Regex, bytes};

use super::file::LogFile;
use super::{Document, Position, ansi};

const BLOCK: u64 = 1024 * 1024;
/// Blocks overlap by more than any match, with its colour codes, is long.
const OVERLAP: u64 = 16 * 1024;
const MAX_QUERY_CHARS: usize = 500;
const ERROR_WORDS: &str = "error|fatal|exception|traceback|panicked|failed|failure";

#[derive(Clone, Debug)]
pub struct Query {
    pub text: String,
    /// Matches a line as it is shown.
    pub shown: Regex,
    raw: bytes::Regex,
}

impl Query {
    /// The text itself, in either case unless it has a capital.
    pub fn text(text: &str) -> Result<Self, String> {
        if text.chars().count() > MAX_QUERY_CHARS {
            return Err(format!("a search takes at most {MAX_QUERY_CHARS} characters"));
        }
        let case = if text.contains(char::is_uppercase) { "" } else { "(?i)" };
        let letters: Vec<String> = text.chars().map(|c| regex::escape(&c.to_string())).collect();
        let raw = letters.join(r"(?-i:\x1b\[[0-9;]*[mK])*");
        Self::new(text, &format!("{case}{}", letters.concat()), &format!("{case}{raw}"))
    }

    /// Words that report an error, but not a tally such as `ERROR=0` or `0 failed`.
    pub fn error() -> Result<Self, String> {
        let before = r"(?:^ ?|[^0] |[1-9]0+ |[[:punct:]\t])";
        let shown = format!(r"(?i){before}[a-z]*(?:{ERROR_WORDS})(?:$|[^=a-z_]|=[1-9])");
        Self::new("an error", &shown, &format!("(?i-u){ERROR_WORDS}"))
    }

    fn new(text: &str, shown: &str, raw: &str) -> Result<Self, String> {
        let compiled = Regex::new(shown).and_then(|shown| Ok((shown, bytes::Regex::new(raw)?)));
        let (shown, raw) = compiled.map_err(|error| error.to_string())?;
        Ok(Self { text: text.to_owned(), shown, raw })
    }
}

/// A search that wraps around. It gives up when it holds the only copy of `wanted`.
pub struct Search {
    pub document: Document,
    pub query: Query,
    /// A forward search starts with this line; a backward one, with the line before it.
    pub from: Position,
    pub backward: bool,
    pub wanted: Arc<()>,
}

impl Search {
    pub fn run(&mut self) -> Option<Position> {
        let (first, split) = (self.from.part, self.from.offset.unwrap_or(0));
        let others = (first + 1..self.document.parts.len()).chain(0..first).map(|part| (part, 0..u64::MAX));
        let mut stretches: Vec<(usize, Range<u64>)> =
            [(first, split..u64::MAX)].into_iter().chain(others).chain([(first, 0..split)]).collect();
        if self.backward {
            stretches.reverse();
        }
        stretches.into_iter().find_map(|(part, range)| Some(Position { part, offset: Some(self.scan(part, range)?) }))
    }

    fn scan(&mut self, part: usize, range: Range<u64>) -> Option<u64> {
        let file = self.document.file(part)?;
        let end = range.end.min(file.length);
        let blocks = end.saturating_sub(range.start).div_ceil(BLOCK);
        for index in (0..blocks).take_while(|_| Arc::strong_count(&self.wanted) > 1) {
            let start = range.start + BLOCK * if self.backward { blocks - 1 - index } else { index };
            let mut lines = matching_lines(file, &self.query, start..(start + BLOCK).min(end));
            if let found @ Some(_) = if self.backward { lines.last() } else { lines.next() } {
                return found;
            }
        }
        None
    }
}

/// The starts of the lines in which a match begins within the range.
fn matching_lines<'a>(file: &'a mut LogFile, query: &'a Query, range: Range<u64>) -> impl Iterator<Item = u64> + 'a {
    let block = file.bytes(range.start..range.end + OVERLAP).to_vec();
    let mut next = range.start;
    std::iter::from_fn(move || {
        loop {
            let found = query.raw.find(block.get((next - range.start) as usize..)?)?;
            let (at, until) = (next + found.start() as u64, next + found.end() as u64);
            if at >= range.end {
                return None;
            }
            let start = file.start_of(at);
            next = file.end_of(start).max(at + 1);
            // A long line's match may reach into its next piece.
            let end = if file.line(start).1 { next + (until - at) } else { next };
            let shown = ansi::plain(file.bytes(start..end));
            if query.shown.is_match(&shown) {
                return Some(start);
            }
        }
    })
}
