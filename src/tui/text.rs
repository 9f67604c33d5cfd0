//! Fitting styled text into cells.

use std::time::Duration;

use jiff::Timestamp;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::{Phase, duration};

pub type StyledChars = Vec<(char, Style)>;

pub fn width(c: char) -> usize {
    c.width().unwrap_or(0)
}

pub fn chars(line: &Line<'_>) -> StyledChars {
    line.spans.iter().flat_map(|span| span.content.chars().map(|c| (c, span.style))).collect()
}

pub fn line(chars: &[(char, Style)]) -> Line<'static> {
    let runs = chars.chunk_by(|a, b| a.1 == b.1);
    runs.map(|run| Span::styled(run.iter().map(|(c, _)| c).collect::<String>(), run[0].1)).collect()
}

/// How many characters from the start fit into so many cells.
pub fn fitting(chars: &[(char, Style)], cells: usize) -> usize {
    let mut used = 0;
    let fits = |(c, _): &&(char, Style)| {
        used += width(*c);
        used <= cells
    };
    chars.iter().take_while(fits).count()
}

/// At least one row. A row ends at a space where it can, and that space is left out.
pub fn rows(mut chars: &[(char, Style)], cells: usize) -> Vec<&[(char, Style)]> {
    let mut rows = Vec::new();
    loop {
        let end = fitting(chars, cells).max(1);
        if end >= chars.len() {
            rows.push(chars);
            return rows;
        }
        let space = chars[..=end].iter().rposition(|(c, _)| *c == ' ').filter(|at| *at > end / 3);
        rows.push(&chars[..space.unwrap_or(end)]);
        chars = &chars[space.map_or(end, |space| space + 1)..];
    }
}

pub fn wrap(text: &Line<'_>, cells: usize) -> Vec<Line<'static>> {
    rows(&chars(text), cells).into_iter().map(line).collect()
}

/// The line, with an ellipsis in place of what does not fit.
pub fn fit(text: Line<'_>, cells: usize) -> Line<'_> {
    if text.width() <= cells {
        return text;
    }
    let mut chars = chars(&text);
    let kept = fitting(&chars, cells.saturating_sub(1));
    let style = chars.get(kept).map(|(_, style)| *style).unwrap_or_default();
    chars.truncate(kept);
    chars.extend((cells > 0).then_some(('…', style)));
    line(&chars)
}

/// A name that keeps its end, which is where the names of tables and paths differ.
pub fn fit_name(name: &str, cells: usize) -> String {
    if name.width() <= cells {
        return name.to_owned();
    }
    let reversed: StyledChars = name.chars().rev().map(|c| (c, Style::new())).collect();
    let kept = &reversed[..fitting(&reversed, cells.saturating_sub(1))];
    std::iter::once('…').chain(kept.iter().rev().map(|(c, _)| *c)).collect()
}

/// One line with `left` and `right` at its two ends; `left` gives way.
pub fn spread<'a>(left: Line<'a>, right: Line<'a>, cells: usize) -> Line<'a> {
    let gap = usize::from(right.width() > 0);
    let mut line = fit(left, cells.saturating_sub(right.width() + gap));
    line.push_span(" ".repeat(cells.saturating_sub(line.width() + right.width())));
    line.extend(right.spans);
    line
}

/// Items in as few lines as they fit, none of them split.
pub fn flow<'a>(items: Vec<Line<'a>>, between: &Span<'a>, cells: usize) -> Vec<Line<'a>> {
    let mut lines: Vec<Line<'a>> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.width() + between.width() + item.width() <= cells => {
                line.push_span(between.clone());
                line.extend(item.spans);
            }
            _ => lines.push(item),
        }
    }
    lines
}

pub fn whole_seconds(seconds: u64) -> String {
    if seconds == 0 { "0s".to_owned() } else { duration::short(Duration::from_secs(seconds)) }
}

/// A countdown, which reaches zero only at its end.
pub fn seconds_left(now: Timestamp, end: Timestamp) -> String {
    whole_seconds(u64::try_from(end.as_millisecond() - now.as_millisecond()).unwrap_or(0).div_ceil(1000))
}

/// A span that changes only once a minute, so that an idle screen needs no redraw.
pub fn minutes(from: Timestamp, to: Timestamp) -> String {
    match to.as_second() - from.as_second() {
        ..60 => "<1m".to_owned(),
        seconds @ 60..3600 => format!("{}m", seconds / 60),
        _ => duration::between(from, to),
    }
}

pub fn phase(phase: Phase) -> &'static str {
    if phase == Phase::Started { "in progress" } else { phase.word() }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn bytes(number: u64) -> String {
    bytesize::ByteSize(number).display().si().to_string()
}
