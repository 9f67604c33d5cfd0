//! What is wrong with a file, and how that is shown.

use std::fmt::Write;

use unicode_width::UnicodeWidthStr;

/// Beyond this many, faults are only counted.
pub const MAX_SHOWN: usize = 100;

/// Both count from 1, and columns count characters. Column 0 stands for the line as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub fn in_text(text: &str, offset: usize) -> Self {
        let before = text.get(..offset).unwrap_or(text);
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
        Self { line: before.matches('\n').count() as u32 + 1, column: column as u32 + 1 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    pub at: Position,
    pub message: String,
}

impl Fault {
    pub fn new(at: Position, message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }
}

/// All that is wrong with a config. Its `Display` gives each fault with file, line and cause.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ConfigError {
    message: String,
    no_project: bool,
}

impl ConfigError {
    pub(super) fn new(message: String) -> Self {
        Self { message, no_project: false }
    }

    pub(super) fn no_project(message: String) -> Self {
        Self { message, no_project: true }
    }

    /// Whether there is no project here at all, as opposed to a faulty one.
    pub fn is_no_project(&self) -> bool {
        self.no_project
    }
}

/// `file:line:column: cause` and the line itself for each fault, in the order of the file.
pub fn render(file: &str, text: &str, mut faults: Vec<Fault>) -> String {
    // A fault inside an anchor is found once for each alias.
    let more = faults.len().saturating_sub(MAX_SHOWN);
    faults.truncate(MAX_SHOWN);
    faults.sort();
    faults.dedup();
    let mut shown = String::new();
    if faults.len() > 1 {
        let _ = writeln!(shown, "{} problems in {file}\n", faults.len() + more);
    }
    let (mut lines, mut current) = (text.lines().zip(1..), None);
    for Fault { at, message } in &faults {
        if current.is_none_or(|(_, number)| number != at.line) {
            current = lines.find(|(_, number)| *number >= at.line);
        }
        let line = current.map_or("", |(line, _)| line);
        let indent = || line.chars().take_while(|c| c.is_whitespace()).count() as u32 + 1;
        let at = Position { column: if at.column == 0 { indent() } else { at.column }, ..*at };
        let _ = writeln!(shown, "{file}:{}:{}: {}", at.line, at.column, printable(message.chars().take(2000)));
        if !line.is_empty() {
            shown.push_str(&excerpt(line, at));
        }
    }
    if more > 0 {
        let _ = writeln!(shown, "and {more} more");
    }
    shown.truncate(shown.trim_end().len());
    shown
}

fn excerpt(line: &str, at: Position) -> String {
    let column = at.column.saturating_sub(1) as usize;
    let skipped = column.saturating_sub(70);
    let window = printable(line.chars().skip(skipped).take(110));
    let indent = window.chars().take(column - skipped).collect::<String>().width();
    format!("{:>5} | {window}\n{:>5} | {:indent$}^\n", at.line, "", "")
}

/// Text from a file may not steer the terminal.
pub fn printable(text: impl Iterator<Item = char>) -> String {
    text.map(|c| if c.is_control() { ' ' } else { c }).collect()
}
