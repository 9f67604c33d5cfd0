//! From a log's bytes to lines of text that can do nothing to a terminal.

use std::borrow::Cow;

use anstyle_parse::{DefaultCharAccumulator, Parser, Perform};

/// A longer line is given in pieces.
const LONGEST_LINE: usize = 64 * 1024;

/// The text that a terminal would end up showing, without colour.
///
/// Escape sequences are dropped, and so is what a carriage return overwrites. Tabs and newlines stay. Other control
/// characters, those that reorder text and bytes that are not UTF-8 become U+FFFD.
pub fn plain(bytes: &[u8]) -> Cow<'_, str> {
    let text = String::from_utf8_lossy(bytes);
    // With no early exit the first test is vectorised, and it settles nearly every line.
    let printable_ascii = bytes.iter().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\t'));
    if printable_ascii || text.chars().all(is_harmless) {
        return text;
    }
    let lines = text.split('\n').map(|line| {
        // A parser for each line, so that a sequence with no end hides no more than its own line.
        let (mut parser, mut screen) = (Parser::<DefaultCharAccumulator>::new(), Screen::default());
        line.bytes().for_each(|byte| parser.advance(&mut screen, byte));
        screen.text
    });
    lines.collect::<Vec<_>>().join("\n").into()
}

fn is_harmless(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    matches!(character, '\t' | '\n') || !(character.is_control() || reorders)
}

#[derive(Default)]
struct Screen {
    text: String,
    /// The next character starts the line anew.
    returned: bool,
}

impl Perform for Screen {
    fn print(&mut self, character: char) {
        if std::mem::take(&mut self.returned) {
            self.text.clear();
        }
        self.text.push(if is_harmless(character) { character } else { char::REPLACEMENT_CHARACTER });
    }

    fn execute(&mut self, byte: u8) {
        const BELL: u8 = 0x07;
        const BACKSPACE: u8 = 0x08;
        match byte {
            b'\r' => self.returned = true,
            BELL => {}
            BACKSPACE => _ = self.text.pop(),
            _ => self.print(char::from(byte)),
        }
    }
}

/// Cuts a stream into lines, in bounded memory. Lines are given without their newline.
#[derive(Debug, Default)]
pub struct Lines {
    /// Never longer than `LONGEST_LINE`.
    open: Vec<u8>,
}

impl Lines {
    pub fn push(&mut self, mut bytes: &[u8], mut each: impl FnMut(&[u8])) {
        while !bytes.is_empty() {
            let room = LONGEST_LINE - self.open.len();
            let window = &bytes[..bytes.len().min(room + 1)];
            match memchr::memchr(b'\n', window) {
                Some(end) if self.open.is_empty() => {
                    each(&bytes[..end]);
                    bytes = &bytes[end + 1..];
                }
                Some(end) => {
                    self.open.extend_from_slice(&bytes[..end]);
                    self.finish(&mut each);
                    bytes = &bytes[end + 1..];
                }
                None => {
                    self.open.extend_from_slice(window);
                    bytes = &bytes[window.len()..];
                    if self.open.len() > LONGEST_LINE {
                        let starts_character = |&at: &usize| self.open[at] & 0b1100_0000 != 0b1000_0000;
                        let cut = (LONGEST_LINE - 3..=LONGEST_LINE).rfind(starts_character).unwrap_or(LONGEST_LINE);
                        each(&self.open[..cut]);
                        self.open.drain(..cut);
                    }
                }
            }
        }
    }

    /// Gives the last line, if the stream did not end with a newline.
    pub fn finish(&mut self, mut each: impl FnMut(&[u8])) {
        if !self.open.is_empty() {
            each(&self.open);
            self.open.clear();
        }
    }
}
