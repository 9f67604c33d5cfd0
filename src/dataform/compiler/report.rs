//! Faults, and the file and line that each belongs to.

use std::collections::{HashMap, HashSet};

use super::files::{Files, stem};
use crate::dataform::Problem;

/// More than anyone reads, and a bound on what a loop of faults can hold.
const MAX_REPORTS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: String,
    pub line: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Report {
    pub place: Place,
    pub message: String,
    /// Text to look for from the place on, whose line is the more exact one.
    pub near: Option<String>,
    /// The name of an action that was not found, perhaps only because its file has a fault of its own.
    pub missing: Option<String>,
}

pub struct Reports {
    all: indexmap::IndexSet<Report>,
    /// The names of actions whose files could not be read. `None` if one of those files could define any name.
    excused: Option<HashSet<String>>,
}

impl Default for Reports {
    fn default() -> Self {
        Self { all: indexmap::IndexSet::new(), excused: Some(HashSet::new()) }
    }
}

impl Place {
    pub fn file(file: &str) -> Self {
        Self { file: file.to_owned(), line: None }
    }

    pub fn line(file: &str, line: usize) -> Self {
        Self { file: file.to_owned(), line: Some(line) }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

impl Report {
    pub fn new(place: Place, message: impl Into<String>) -> Self {
        Self { place, message: message.into(), near: None, missing: None }
    }

    pub fn near(self, text: &str) -> Self {
        Self { near: Some(text.to_owned()), ..self }
    }
}

impl Reports {
    pub fn add(&mut self, report: Report) {
        let is_excused = |name: &String| self.excused.as_ref().is_none_or(|names| names.contains(name));
        if self.all.len() < MAX_REPORTS && !report.missing.as_ref().is_some_and(is_excused) {
            self.all.insert(report);
        }
    }

    /// Keeps quiet about missing actions that these files, whose faults are reported, may define.
    pub fn excuse(&mut self, unread: Vec<String>) {
        self.excused = unread.iter().map(|file| file.ends_with(".sqlx").then(|| stem(file).to_owned())).collect();
    }

    pub fn mention(&self, text: &str) -> bool {
        self.all.iter().any(|report| report.message.starts_with(text))
    }

    pub fn into_problems(self, files: &Files) -> Vec<Problem> {
        let mut texts = HashMap::new();
        let mut seen = HashSet::new();
        let mut problems = Vec::new();
        for Report { mut place, message, near, .. } in self.all {
            if let Some(near) = near {
                let text = texts.entry(place.file.clone()).or_insert_with(|| files.checked_text(&place.file).ok());
                place.line = text.as_ref().and_then(|text| line_of(text, &near, place.line)).or(place.line);
            }
            if seen.insert((place.clone(), message.clone())) {
                problems.push(Problem { file_name: place.file, line: place.line, message });
            }
        }
        problems.sort_by(|a, b| (&a.file_name, a.line).cmp(&(&b.file_name, b.line)));
        problems
    }
}

/// The first line, from line `from` on, that has `wanted` other than inside a longer word.
fn line_of(text: &str, wanted: &str, from: Option<usize>) -> Option<usize> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let has = |line: &str| {
        line.match_indices(wanted).any(|(at, _)| {
            let joins_before = wanted.starts_with(is_word) && line[..at].ends_with(is_word);
            let joins_after = wanted.ends_with(is_word) && line[at + wanted.len()..].starts_with(is_word);
            !(joins_before || joins_after)
        })
    };
    let mut lines = text.lines().zip(1..).skip(from.unwrap_or(1).saturating_sub(1));
    lines.find(|(line, _)| has(line)).map(|(_, number)| number)
}

/// The message for what only the official compiler has.
pub fn unsupported(what: &str) -> String {
    format!(
        "dagdeck's compiler does not have {what}; to compile with the official CLI, \
         set `compiler: cli` under `dataform:` in dagdeck.yaml"
    )
}
