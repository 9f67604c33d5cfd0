//! What every view draws on and with.

use std::time::Duration;

use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};

use crate::journal::logs;
use crate::model::{Ix, Origin, Phase, State, duration};
use crate::projection::{Look, Projection};
use crate::tui::app::Target;
use crate::tui::text;
use crate::tui::theme::{self, Ink, Theme};

/// Nothing drawn through it leaves the buffer, however small that is, and no control character gets in.
pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub targets: Vec<(Rect, Target)>,
    pub cursor: Option<Position>,
}

impl Canvas<'_> {
    /// On the area's first row. Gives the cells that the line took.
    pub fn put(&mut self, area: Rect, line: Line<'_>) -> Rect {
        let area = area.intersection(self.buffer.area);
        if area.is_empty() {
            return Rect::ZERO;
        }
        let (end, _) = self.buffer.set_line(area.x, area.y, &text::fit(line, area.width.into()), area.width);
        Rect { width: end - area.x, height: 1, ..area }
    }

    pub fn put_right(&mut self, area: Rect, line: Line<'_>) -> Rect {
        let width = u16::try_from(line.width()).unwrap_or(u16::MAX).min(area.width);
        self.put(Rect { x: area.right() - width, width, ..area }, line)
    }

    pub fn put_all<'a>(&mut self, area: Rect, lines: impl IntoIterator<Item = Line<'a>>) {
        area.rows().zip(lines).for_each(|(row, line)| _ = self.put(row, line));
    }

    /// A row of things to click. Gives what is left of the row.
    pub fn put_targets<'a>(
        &mut self,
        mut row: Rect,
        items: impl IntoIterator<Item = (Line<'a>, Option<Target>)>,
    ) -> Rect {
        for (line, target) in items {
            let taken = self.put(row, line);
            self.targets.extend(target.map(|target| (taken, target)));
            super::take_left(&mut row, taken.width);
        }
        row
    }

    pub fn frame(&mut self, area: Rect, style: Style) -> Frame {
        Block::bordered().border_type(BorderType::Rounded).border_style(style).render(area, self.buffer);
        Frame::of(area)
    }
}

/// The parts of a bordered area.
#[derive(Clone, Copy)]
pub struct Frame {
    pub top: Rect,
    pub bottom: Rect,
    pub inner: Rect,
    /// `inner`, less a column on each side.
    pub padded: Rect,
}

impl Frame {
    pub fn of(area: Rect) -> Self {
        let between = area.inner(Margin::new(1, 0));
        let edge = |y| Rect { y, height: between.height.min(1), ..between };
        let (inner, padded) = (area.inner(Margin::new(1, 1)), area.inner(Margin::new(2, 1)));
        Self { top: edge(area.y), bottom: edge(area.bottom().saturating_sub(1)), inner, padded }
    }
}

pub fn first_line(text: &str) -> String {
    logs::plain(text.lines().next().unwrap_or_default().as_bytes()).replace('\t', " ")
}

/// Keeps a row in sight with a little room around it, moving as little as it can.
pub fn scroll_to(top: &mut usize, row: usize, rows: usize, height: usize) {
    let margin = (height / 4).min(3);
    *top = (*top).min(row.saturating_sub(margin)).max((row + margin + 1).saturating_sub(height));
    *top = (*top).min(rows.saturating_sub(height));
}

pub fn state_of(phase: Phase) -> State {
    match phase {
        Phase::Started => State::Running,
        Phase::Succeeded => State::Succeeded,
        Phase::Failed => State::Failed,
        Phase::Cancelled | Phase::Interrupted => State::Cancelled,
    }
}

/// The words and marks that look the same in every view.
#[derive(Clone, Copy)]
pub struct Pen<'a> {
    pub theme: &'a Theme,
    pub seen: &'a Projection,
    pub now: Timestamp,
}

impl Pen<'_> {
    pub fn ink(&self, ink: Ink, text: impl Into<String>) -> Span<'static> {
        Span::styled(text.into(), self.theme.style(ink))
    }

    pub fn plain(&self, text: impl Into<String>) -> Span<'static> {
        self.ink(Ink::Text, text)
    }

    pub fn muted(&self, text: impl Into<String>) -> Span<'static> {
        self.ink(Ink::Muted, text)
    }

    pub fn strong(&self, ink: Ink, text: impl Into<String>) -> Span<'static> {
        Span::styled(text.into(), self.theme.style(ink).bold())
    }

    pub fn bold(&self, text: impl Into<String>) -> Span<'static> {
        self.strong(Ink::Text, text)
    }

    pub fn badge(&self, ink: Ink, text: &str) -> Span<'static> {
        Span::styled(format!(" {text} "), self.theme.badge(ink))
    }

    pub fn dot(&self) -> Span<'static> {
        self.ink(Ink::Faint, " · ")
    }

    /// Text of any origin, a line for each of its lines.
    pub fn lines(&self, ink: Ink, text: &str) -> Vec<Line<'static>> {
        text.lines().map(|line| self.ink(ink, first_line(line)).into()).collect()
    }

    pub fn border(&self, focused: bool) -> Style {
        self.theme.style(match (focused, self.seen.is_protected()) {
            (false, _) => Ink::Faint,
            (true, false) => Ink::Accent,
            (true, true) => Ink::Protected,
        })
    }

    /// For a whole row. A theme with no colour for it leaves the marker at the row's start to show it.
    pub fn selection(&self) -> Style {
        match self.theme.color(Ink::Selection) {
            Color::Reset => Style::new().bold(),
            color => Style::new().bold().bg(color),
        }
    }

    pub fn marker(&self, selected: bool) -> Span<'static> {
        self.ink(Ink::Accent, if selected { "▌" } else { " " })
    }

    pub fn glyph(&self, state: Option<State>) -> Span<'static> {
        let (glyph, ink) = theme::of_state(state);
        let frame = if self.seen.is_live() { self.now.as_millisecond().unsigned_abs() / 150 } else { 0 };
        self.ink(ink, self.theme.glyph(glyph, frame as usize))
    }

    pub fn word(&self, look: &Look<'_>) -> Span<'static> {
        self.strong(theme::of_state(look.state).1, look.word())
    }

    pub fn origin(&self, origin: Origin, in_words: bool) -> Span<'static> {
        let (glyph, ink) = theme::of_origin(origin);
        let there = self.seen.settings().and_then(|environment| environment.defer_to.as_deref());
        let words = match origin {
            _ if !in_words => String::new(),
            Origin::Borrowed if let Some(there) = there => format!(" read from {there}"),
            origin => format!(" {}", origin.words()),
        };
        self.ink(ink, format!("{}{words}", self.theme.glyph(glyph, 0)))
    }

    /// What the state's word leaves unsaid, the most pressing first.
    pub fn tags(&self, look: &Look<'_>) -> Vec<Span<'static>> {
        let mark = |set: bool, state: State| {
            (set && look.state != Some(state)).then(|| self.ink(theme::of_state(Some(state)).1, state.word()))
        };
        let tags = [
            look.error.map(|_| self.ink(Ink::Failed, "does not compile")),
            look.compiling.then(|| self.muted("compiling…")),
            look.sampled.then(|| self.ink(Ink::Highlight, "sampled")),
            mark(look.held_by.is_some(), State::Held),
            mark(look.deferred_by.is_some(), State::Deferred),
            look.origin.map(|origin| self.origin(origin, true)),
        ];
        tags.into_iter().flatten().collect()
    }

    /// The tags, for a row that has little room.
    pub fn marks(&self, look: &Look<'_>) -> Vec<Span<'static>> {
        let mark = |set: bool, state: State| (set && look.state != Some(state)).then(|| self.glyph(Some(state)));
        let marks = [
            look.error.map(|_| self.strong(Ink::Failed, "!")),
            look.compiling.then(|| self.muted("…")),
            look.sampled.then(|| self.ink(Ink::Highlight, "sampled")),
            mark(look.held_by.is_some(), State::Held),
            mark(look.deferred_by.is_some(), State::Deferred),
            look.origin.map(|origin| self.origin(origin, false)),
        ];
        marks.into_iter().flatten().collect()
    }

    /// A running clock moves in tenths at most.
    pub fn elapsed(&self, look: &Look<'_>) -> Option<String> {
        let elapsed = look.elapsed?;
        Some(match look.state {
            Some(State::Waiting) => text::whole_seconds(elapsed.as_secs()),
            Some(State::Running) if elapsed < Duration::from_secs(10) => format!("{:.1}s", elapsed.as_secs_f32()),
            _ => duration::short(elapsed),
        })
    }

    /// The glyph with the name, and what follows them: the progress, else the time. Together they fit `width`.
    pub fn node_parts(
        &self,
        node: Ix,
        look: &Look<'_>,
        style: Style,
        marks: bool,
        width: usize,
    ) -> (Line<'static>, Line<'static>) {
        let figure = look.progress.map(|done| done.to_string()).or_else(|| self.elapsed(look)).map(|it| self.muted(it));
        let marks = if marks { self.marks(look) } else { Vec::new() };
        let after: Line<'_> = marks.into_iter().chain(figure).flat_map(|span| [" ".into(), span]).skip(1).collect();
        let room = width.saturating_sub(after.width() + 2 + usize::from(after.width() > 0));
        let name = Span::styled(text::fit_name(self.seen.graph.id(node).name(), room), style);
        (Line::from(vec![self.glyph(look.state), " ".into(), name]), after)
    }

    pub fn node_row(&self, node: Ix, look: &Look<'_>, style: Style, marks: bool, width: usize) -> Line<'static> {
        let (name, after) = self.node_parts(node, look, style, marks, width);
        text::spread(name, after, width)
    }

    /// What is outside the shown run stands back.
    pub fn name_style(&self, look: &Look<'_>) -> Style {
        let is_outside = self.seen.run_id.is_some() && (look.state.is_none() || look.earlier.is_some());
        self.theme.style(match look.state {
            _ if is_outside => Ink::Muted,
            Some(State::Failed) => Ink::Failed,
            Some(State::Skipped) => Ink::Muted,
            _ => Ink::Text,
        })
    }

    pub fn gauge(&self, ink: Ink, fraction: f64, cells: usize) -> [Span<'static>; 2] {
        let full = ((fraction.clamp(0.0, 1.0) * cells as f64).round() as usize).min(cells);
        [self.ink(ink, "━".repeat(full)), self.ink(Ink::Faint, "─".repeat(cells - full))]
    }

    /// In the project's time zone, with the date unless it is today's.
    pub fn clock(&self, time: Timestamp) -> String {
        let local = |time: Timestamp| time.to_zoned_datetime(self.seen.project.timezone.clone());
        let format = if local(time).date() == local(self.now).date() { "%H:%M:%S" } else { "%Y-%m-%d %H:%M:%S" };
        local(time).strftime(format).to_string()
    }

    pub fn until_slot(&self, slot: Timestamp) -> String {
        match slot.as_second() - self.now.as_second() < crate::tui::app::SCHEDULE_IS_NEAR {
            true => text::seconds_left(self.now, slot),
            false => text::minutes(self.now, slot),
        }
    }

    /// Spans with a space at each end, to sit in a border.
    pub fn label(&self, spans: impl IntoIterator<Item = Span<'static>>) -> Line<'static> {
        let mut spans = spans.into_iter().peekable();
        if spans.peek().is_none() {
            return Line::default();
        }
        [" ".into()].into_iter().chain(spans).chain([" ".into()]).collect()
    }

    pub fn dotted(&self, spans: impl IntoIterator<Item = Span<'static>>) -> Vec<Span<'static>> {
        spans.into_iter().flat_map(|span| [self.dot(), span]).skip(1).collect()
    }
}
