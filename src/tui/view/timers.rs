//! The panels that stay in sight above everything else: what counts down, and what a listener waits for.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Pen, first_line};
use super::take_top;
use crate::listener::Status;
use crate::model::{Ix, Message, State, WaitStatus};
use crate::projection::{Timer, TimerKind};
use crate::tui::action::Action;
use crate::tui::app::{App, Target};
use crate::tui::text;
use crate::tui::theme::Ink;

impl App {
    pub(super) fn draw_timers(&self, canvas: &mut Canvas<'_>, body: &mut Rect, node: Ix) {
        let pen = self.pen();
        let width = usize::from(body.width.saturating_sub(4));
        let most = usize::from(body.height / 4).max(3);
        let mut timers = self.seen.timers(self.now);
        let selected = self.seen.graph.id(node);
        if let Some(at) = timers.iter().position(|timer| timer.node == selected).filter(|&at| at >= most / 3) {
            timers[..=at].rotate_right(1);
        }
        let mut rows: Vec<(Line<'_>, Option<Ix>)> = Vec::new();
        let mut shown = 0;
        for timer in &timers {
            let lines = timer_lines(pen, timer, width);
            if shown > 0 && rows.len() + lines.len() > most {
                break;
            }
            rows.extend(lines.into_iter().map(|line| (line, self.seen.graph.find(timer.node.as_str()))));
            shown += 1;
        }
        if !rows.is_empty() {
            let frame = canvas.frame(take_top(body, rows.len() + 2), pen.theme.style(Ink::Faint));
            canvas.put(frame.top, pen.label([pen.strong(Ink::Waiting, "Timers")]));
            let more = (timers.len() > shown).then(|| pen.muted(format!("{} more", timers.len() - shown)));
            canvas.put_right(frame.bottom, pen.label(more));
            for (row, (line, node)) in frame.padded.rows().zip(rows) {
                canvas.put_targets(row, [(line, node.map(Target::Node))]);
            }
        }
        if let Some(status) = self.listener.as_ref().filter(|_| body.height >= 12) {
            let lines = listener_lines(pen, status, usize::from(body.height / 5).max(2));
            let area = take_top(body, lines.len() + 2);
            let frame = canvas.frame(area, pen.theme.style(Ink::Faint));
            canvas.put(frame.top, pen.label([pen.strong(Ink::Accent, "Listening")]));
            canvas.put_right(frame.top, pen.label([pen.muted(format!("{} shows all", self.hint(Action::Messages)))]));
            canvas.put_all(frame.padded, lines);
            canvas.targets.push((area, Target::Action(Action::Messages)));
        }
    }
}

fn timer_lines(pen: Pen<'_>, timer: &Timer<'_>, width: usize) -> Vec<Line<'static>> {
    let state = if matches!(timer.kind, TimerKind::Hold) { State::Held } else { State::Waiting };
    let mut head = Line::from(vec![pen.glyph(Some(state)), " ".into(), pen.bold(timer.node.as_str()), "  ".into()]);
    let left = timer.until.map(|until| text::seconds_left(pen.now, until));
    let countdown = |words: &str| Line::from_iter(left.as_ref().map(|left| pen.plain(format!("{words} {left}"))));
    let (rest, right) = match timer.kind {
        TimerKind::Wait(wait) => return wait_lines(pen, head, timer, wait, width),
        TimerKind::Backoff(reason) => (pen.muted(first_line(reason)), countdown("retry in")),
        TimerKind::Pause(reason) => (pen.muted(first_line(reason)), countdown("gives up in")),
        TimerKind::Hold if left.is_some() => (pen.ink(Ink::Held, "held"), countdown("released in")),
        TimerKind::Hold => (pen.ink(Ink::Held, "held until released"), Line::default()),
    };
    head.push_span(rest);
    vec![text::spread(head, right, width)]
}

fn wait_lines(
    pen: Pen<'_>,
    head: Line<'static>,
    timer: &Timer<'_>,
    wait: &WaitStatus,
    width: usize,
) -> Vec<Line<'static>> {
    let mut head = head;
    head.push_span(pen.ink(Ink::Accent, wait.target.clone()));
    let fact = |label: &str, value: String| Line::from(vec![pen.muted(format!("{label} ")), pen.plain(value)]);
    let mut facts = vec![pen.ink(Ink::Waiting, first_line(&wait.missing)).into()];
    facts.extend(wait.newer_than.map(|time| fact("newer than", pen.clock(time))));
    facts.push(fact("last seen", wait.last_seen.map_or_else(|| "never".to_owned(), |time| pen.clock(time))));
    facts.extend(timer.since.map(|since| {
        fact("elapsed", text::whole_seconds(pen.now.duration_since(since).as_secs().max(0).cast_unsigned()))
    }));
    facts.push(fact("next poll", text::seconds_left(pen.now, wait.next_poll(pen.now))));
    let mut deadline = Line::default();
    if let Some((since, until)) = timer.since.zip(timer.until) {
        let fraction =
            pen.now.duration_since(since).as_secs_f64() / until.duration_since(since).as_secs_f64().max(1e-3);
        deadline.extend(pen.gauge(
            if fraction > 0.9 { Ink::Failed } else { Ink::Waiting },
            fraction,
            (width / 6).min(30),
        ));
        deadline.push_span(pen.plain(format!(" {} left", text::seconds_left(pen.now, until))));
    }
    if head.width() + deadline.width() >= width {
        facts.push(std::mem::take(&mut deadline));
    }
    let indented = text::flow(facts, &pen.dot(), width.saturating_sub(2)).into_iter();
    let indented = indented.map(|line| [Span::raw("  ")].into_iter().chain(line.spans).collect());
    std::iter::once(text::spread(head, deadline, width)).chain(indented).collect()
}

pub(super) fn message_line(pen: Pen<'_>, message: &Message, with_attributes: bool) -> Vec<Span<'static>> {
    let subject = message.attributes.get(crate::model::attribute::SUBJECT_AREA);
    let mut spans = vec![pen.ink(Ink::Accent, subject.unwrap_or(&message.topic)), " ".into()];
    spans.push(pen.plain(first_line(&message.data)));
    if with_attributes {
        spans.push(pen.muted(format!("  topic={}", message.topic)));
        spans.extend(message.attributes.iter().map(|(name, value)| pen.muted(format!(" {name}={value}"))));
    }
    spans
}

/// Any trouble and the open joins first, then the other areas, with the newest messages in the last rows.
pub(super) fn listener_lines(pen: Pen<'_>, status: &Status, most: usize) -> Vec<Line<'static>> {
    let trouble = status.notice.as_deref().map(|notice| pen.ink(Ink::Failed, first_line(notice)).into());
    let most = most.saturating_sub(trouble.iter().len());
    let mut areas: Vec<_> = status.areas.iter().collect();
    areas.sort_by_key(|area| area.session_time.is_none());
    let for_messages = status.messages.len().min((most / 2).max(most.saturating_sub(areas.len())));
    let areas = areas.into_iter().take(most - for_messages).map(|area| {
        let session = area.session_time.as_ref().map(|time| format!(" for {time}")).unwrap_or_default();
        let join = (!area.waits_for.is_empty()).then(|| format!("waits for {}{session}", area.waits_for.join(", ")));
        let slot = area.next_slot.map(|slot| pen.plain(format!("next in {}", pen.until_slot(slot))));
        let mut line = Line::from(vec![pen.bold(area.area.clone()), "  ".into()]);
        line.extend(pen.dotted(join.map(|join| pen.ink(Ink::Waiting, join)).into_iter().chain(slot)));
        line
    });
    let messages = status.messages[status.messages.len() - for_messages..].iter().map(|(time, message, outcome)| {
        let mut line = Line::from(pen.muted(format!("{} ", pen.clock(*time))));
        line.extend(message_line(pen, message, false));
        line.extend([pen.dot(), pen.muted(first_line(outcome))]);
        line
    });
    trouble.into_iter().chain(areas).chain(messages).collect()
}
