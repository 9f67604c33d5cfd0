//! Stepping through a log file line by line, in either direction, from any offset and with no index.
//!
//! A very long line is cut into pieces at places that depend only on the bytes nearby, so that both directions agree.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::{memchr, memrchr};

const PIECE: u64 = 4096;
/// How far a cut may move to fall before a carriage return.
const SLACK: u64 = 256;
/// No piece is as long as this.
const REACH: u64 = 3 * PIECE;
const READ_AROUND: u64 = 32 * 1024;

/// The file as long as it was when it was opened. One that is missing or unreadable is empty.
pub struct LogFile {
    file: Option<File>,
    pub length: u64,
    cached_from: u64,
    cache: Vec<u8>,
}

impl LogFile {
    pub fn open(path: &Path) -> Self {
        let file = File::open(path).ok();
        let length = file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |metadata| metadata.len());
        Self { file, length, cached_from: 0, cache: Vec::new() }
    }

    /// The bytes of the range that the file has.
    pub fn bytes(&mut self, range: Range<u64>) -> &[u8] {
        let (start, end) = (range.start.min(self.length), range.end.min(self.length));
        if start < self.cached_from || end > self.cached_from + self.cache.len() as u64 {
            self.cached_from = start.saturating_sub(READ_AROUND);
            self.cache.resize(((end + READ_AROUND).min(self.length) - self.cached_from) as usize, 0);
            if self.file.as_ref().is_none_or(|file| file.read_exact_at(&mut self.cache, self.cached_from).is_err()) {
                self.cache.clear();
            }
        }
        self.cache.get((start - self.cached_from) as usize..(end - self.cached_from) as usize).unwrap_or_default()
    }

    /// The cut near a multiple of `PIECE`, if a line has gone on for a whole piece there.
    fn cut_near(&mut self, mark: u64) -> Option<u64> {
        let around = self.bytes(mark.checked_sub(PIECE)?..mark + SLACK);
        if around.len() as u64 != PIECE + SLACK || memchr(b'\n', around).is_some() {
            return None;
        }
        let after = &around[PIECE as usize..];
        let starts_character = || after.iter().take(4).position(|byte| byte & 0xc0 != 0x80);
        Some(mark + memchr(b'\r', after).or_else(starts_character).unwrap_or(0) as u64)
    }

    /// Where the line or piece that begins at `start` ends, which is where the next begins.
    pub fn end_of(&mut self, start: u64) -> u64 {
        let newline = memchr(b'\n', self.bytes(start..start + REACH)).map(|at| start + at as u64 + 1);
        let end = newline.unwrap_or((start + REACH).min(self.length));
        let marks = (start / PIECE..=end / PIECE).filter(|_| end > start + PIECE - SLACK);
        marks.filter_map(|mark| self.cut_near(mark * PIECE)).find(|&cut| cut > start && cut < end).unwrap_or(end)
    }

    /// Where the line or piece with this byte begins.
    pub fn start_of(&mut self, offset: u64) -> u64 {
        let from = offset.saturating_sub(REACH);
        let start = memrchr(b'\n', self.bytes(from..offset)).map_or(from, |at| from + at as u64 + 1);
        let marks = (start / PIECE..=offset / PIECE).rev().filter(|_| offset >= start + PIECE);
        marks.filter_map(|mark| self.cut_near(mark * PIECE)).find(|&cut| cut <= offset && cut > start).unwrap_or(start)
    }

    /// The line or piece that begins at `start`, and whether its line goes on in the next piece.
    pub fn line(&mut self, start: u64) -> (&[u8], bool) {
        let (end, length) = (self.end_of(start), self.length);
        let bytes = self.bytes(start..end);
        (bytes, end < length && bytes.last() != Some(&b'\n'))
    }

    /// Whether the next piece of a progress line paints over this one. One piece in a megabyte is spared, so that
    /// no frame reads further than that for a row.
    pub fn is_painted_over(&mut self, start: u64) -> bool {
        let end = self.end_of(start);
        self.line(start).1 && self.bytes(end..end + 1) == b"\r" && !(end / PIECE).is_multiple_of(256)
    }
}
