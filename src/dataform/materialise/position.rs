//! Tracing the position in a warehouse's error back to the user's own file.

use std::ops::Range;

/// How many lines on each side help to tell equal lines apart.
const NEIGHBOURS: usize = 4;
/// How many characters of a line are shown before the position, and after it.
const SHOWN: usize = 100;

/// The ` at [line:column]` of an error, in the SQL that was sent.
pub struct Position<'a> {
    message: &'a str,
    bytes: Range<usize>,
    lines: Vec<&'a str>,
    /// From 0, and within `lines`.
    line: usize,
    column: usize,
}

impl<'a> Position<'a> {
    pub fn find(message: &'a str, sql: &'a str) -> Option<Self> {
        let (before, after) = message.rsplit_once(" at [")?;
        let (numbers, rest) = after.split_once(']')?;
        let index = |number: &str| number.parse::<usize>().ok()?.checked_sub(1);
        let (line, column) = numbers.split_once(':').and_then(|(line, column)| index(line).zip(index(column)))?;
        let (bytes, lines) = (before.len()..message.len() - rest.len(), sql.lines().collect::<Vec<_>>());
        (line < lines.len()).then_some(Self { message, bytes, lines, line, column })
    }

    /// The lines up to the position, with a caret under it.
    pub fn excerpt(&self) -> String {
        let cut = self.column.saturating_sub(SHOWN);
        let show = |line: &&str| line.replace('\t', " ").chars().skip(cut).take(2 * SHOWN).collect::<String>();
        let lines = self.lines[self.line.saturating_sub(2)..=self.line].iter().map(show);
        let lines = lines.skip_while(|line| line.trim().is_empty()).chain([" ".repeat(self.column - cut) + "^"]);
        lines.map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n")
    }

    /// The error as `file:line: cause`, if just one line of `source`, the file's text, can have given the faulty one.
    pub fn traced(&self, file: &str, source: &str) -> Option<String> {
        let templates: Vec<&str> = source.lines().map(str::trim).collect();
        let fit = |&(template, line): &(&&str, &&str)| fits(template, line.trim());
        // Only literal text is evidence: an empty line or a lone `${…}` fits too much.
        let score = |at: usize| {
            let above = templates[..at].iter().rev().zip(self.lines[..self.line].iter().rev());
            let below = templates[at + 1..].iter().zip(&self.lines[self.line + 1..]);
            let around = above.take(NEIGHBOURS).take_while(fit).chain(below.take(NEIGHBOURS).take_while(fit));
            let fitting = around.map(|(template, _)| template).chain([&templates[at]]);
            fitting.filter(|template| literal_ends(template) != ("", "")).count()
        };
        let candidates = (0..templates.len()).filter(|&at| fit(&(&templates[at], &self.lines[self.line])));
        let scores: Vec<(usize, usize)> =
            candidates.map(|at| (score(at), at)).filter(|(score, _)| *score > 0).collect();
        let &(best, at) = scores.iter().max()?;
        let (before, after) = (&self.message[..self.bytes.start], &self.message[self.bytes.end..]);
        (scores.iter().filter(|(score, _)| *score == best).count() == 1)
            .then(|| format!("{file}:{}: {before}{after}", at + 1))
    }
}

/// The text before a line's first `${` and after its last `}`.
fn literal_ends(template: &str) -> (&str, &str) {
    match template.split_once("${") {
        Some((start, rest)) => (start, rest.rsplit_once('}').map_or("", |(_, end)| end)),
        None => (template, template),
    }
}

fn fits(template: &str, line: &str) -> bool {
    // A block such as `pre_operations { … }` may stand on one line.
    let block = template.strip_suffix('}').and_then(|open| open.split_once("_operations {"));
    let template = block.map_or(template, |(_, inside)| inside.trim());
    let (template, line) = (template.trim_end_matches(';'), line.trim_end_matches(';'));
    let (start, end) = literal_ends(template);
    template == line || (template.contains("${") && line.starts_with(start) && line.ends_with(end))
}
