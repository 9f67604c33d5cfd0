//! From a JavaScript stack to the user's own file and line.

use std::collections::HashMap;

use super::files::PACKAGES;
use super::modules::ROOT;
use super::report::{Place, Report};
use super::script::LineMap;

#[derive(Default)]
pub struct Tracer {
    /// For each SQLX file.
    pub lines: HashMap<String, LineMap>,
    /// The files being read, or the action being rendered, innermost last. It stands in where a stack says nothing.
    pub current: Vec<Place>,
}

fn is_definition(place: &&Place) -> bool {
    place.file.starts_with("definitions/")
}

impl Tracer {
    pub fn current(&self) -> Place {
        self.current.last().cloned().unwrap_or_default()
    }

    /// The frames in the project's own files, innermost first. Each reads `at f (FILE:LINE:COLUMN)`.
    fn frames(&self, stack: &str) -> Vec<Place> {
        let frame = |text: &str| {
            let (_, position) = text.trim_end_matches(')').split_once(ROOT)?;
            let (file, line) = position.rsplit_once(':')?.0.rsplit_once(':')?;
            let line = line.parse().ok()?;
            let line = self.lines.get(file).map_or(line, |lines| lines.source_line(line));
            (!file.starts_with(PACKAGES)).then(|| Place::line(file, line))
        };
        stack.lines().filter_map(frame).collect()
    }

    /// The definition that a call came from, which is the file of an action that it makes.
    pub fn caller(&self, stack: &str) -> Place {
        self.frames(stack).iter().find(is_definition).cloned().unwrap_or_else(|| self.current())
    }

    /// Puts a fault at the innermost frame, and names the definition that led there.
    pub fn place(&self, mut report: Report, stack: &str) -> Report {
        let frames = self.frames(stack);
        let caller = frames.iter().find(is_definition).cloned().unwrap_or_else(|| self.current());
        report.place = frames.into_iter().next().unwrap_or_else(|| caller.clone());
        if caller.file != report.place.file && !caller.file.is_empty() {
            report.message += &format!(" (reached from {caller})");
        }
        report
    }
}

/// A stack whose one frame is this place.
pub fn stack_at(place: &Place) -> String {
    format!("    at {ROOT}{}:{}:1\n", place.file, place.line.unwrap_or(1))
}
