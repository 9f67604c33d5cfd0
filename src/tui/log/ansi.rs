//! From the bytes of a log line to styled characters. Only colours survive: no other escape sequence gets through.

use std::fmt::Write;

use ansi_to_tui::IntoText;
use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use ratatui::style::Style;

use crate::journal::logs;
use crate::tui::text::{self, StyledChars};

const BACKSPACE: u8 = 0x08;

/// Keeps text and colour codes. A carriage return starts the line again once more text follows it.
#[derive(Default)]
struct Filter {
    text: String,
    /// The colour codes so far, which outlast a carriage return.
    codes: String,
    /// Where in `text` the last colour code ends.
    after_code: usize,
    column: usize,
    returned: bool,
}

impl Perform for Filter {
    fn print(&mut self, c: char) {
        if c.is_control() {
            return;
        }
        if std::mem::take(&mut self.returned) {
            self.text.clone_from(&self.codes);
            (self.column, self.after_code) = (0, self.codes.len());
        }
        self.text.push(c);
        self.column += text::width(c);
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\r' => self.returned = true,
            b'\t' => (self.column % 8..8).for_each(|_| self.print(' ')),
            BACKSPACE if self.text.len() > self.after_code => _ = self.text.pop(),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], ignore: bool, action: u8) {
        if action != b'm' || ignore || !intermediates.is_empty() {
            return;
        }
        let mut code = String::from("\x1b[");
        params.iter().flatten().for_each(|number| _ = write!(code, "{number};"));
        code.replace_range(code.len() - usize::from(code.ends_with(';')).., "m");
        if code == "\x1b[0m" {
            self.codes.clear();
        }
        self.codes.push_str(&code);
        self.text.push_str(&code);
        self.after_code = self.text.len();
    }
}

fn filter(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(line));
    if !line.contains(char::is_control) {
        return line.into_owned();
    }
    let mut filter = Filter::default();
    let mut parser = Parser::<DefaultCharAccumulator>::new();
    line.bytes().for_each(|byte| parser.advance(&mut filter, byte));
    filter.text
}

pub fn plain(line: &[u8]) -> String {
    logs::plain(line.strip_suffix(b"\n").unwrap_or(line)).into_owned()
}

pub fn styled(line: &[u8]) -> StyledChars {
    let filtered = filter(line);
    if !filtered.contains('\x1b') {
        return filtered.chars().map(|c| (c, Style::new())).collect();
    }
    match filtered.into_text() {
        Ok(colored) => colored.lines.iter().flat_map(text::chars).collect(),
        Err(_) => plain(line).chars().map(|c| (c, Style::new())).collect(),
    }
}
