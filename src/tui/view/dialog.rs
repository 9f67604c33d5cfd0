//! Drawing the open dialog over the panes.

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};
use tui_input::Input;

use super::canvas::{Canvas, Frame, Pen, scroll_to, state_of};
use super::{take_left, take_top, timers};
use crate::model::duration;
use crate::tui::app::{App, Target};
use crate::tui::dialog::{Asking, Dialog, Question};
use crate::tui::picker::{Choice, Picker, Topic};
use crate::tui::text;
use crate::tui::theme::Ink;

impl App {
    pub(super) fn draw_dialog(&mut self, canvas: &mut Canvas<'_>) {
        let Some(mut dialog) = self.dialog.take() else { return };
        let pen = self.pen();
        match &mut dialog {
            Dialog::Help { scroll } => {
                let width = self.dialog_width(126);
                self.draw_page(canvas, "Keys", self.help_lines(width), width, scroll);
            }
            Dialog::Messages { scroll } => {
                let width = self.dialog_width(110);
                let lines = self.message_lines().iter().flat_map(|line| text::wrap(line, width)).collect();
                self.draw_page(canvas, "Messages", lines, width, scroll);
            }
            Dialog::Pick(picker) => self.draw_picker(canvas, picker),
            Dialog::Ask { asking: Asking::Search, input, .. } => {
                let row = self.window.rows().next_back().unwrap_or_default();
                Clear.render(row, canvas.buffer);
                draw_input(canvas, pen, row, " / ", input);
            }
            Dialog::Ask { asking: Asking::HoldFor(node), input, fault } => {
                let hint = fault
                    .as_deref()
                    .map_or(pen.muted("For how long? Such as 90s, 10m or 2h."), |it| pen.ink(Ink::Failed, it));
                self.draw_question(canvas, &format!("Hold {node}"), hint, input);
            }
            Dialog::Ask { asking: Asking::Reason(node), input, .. } => {
                let hint = pen.muted("What depends on it will go on. Give a reason, then press Enter.");
                self.draw_question(canvas, &format!("Mark {node} as succeeded"), hint, input);
            }
            Dialog::Confirm(question) => self.draw_confirmation(canvas, question),
        }
        self.dialog = Some(dialog);
    }

    fn dialog_width(&self, wanted: usize) -> usize {
        wanted.min(self.window.width.saturating_sub(4).into())
    }

    /// A cleared box with this much room inside. It hangs from one place, so that it does not jump as it grows.
    fn open_box(&self, canvas: &mut Canvas<'_>, ink: Ink, title: &str, width: usize, height: usize) -> Frame {
        let (pen, mut behind) = (self.pen(), self.window);
        // The header stays as it is, so that a protected environment is never played down.
        take_top(&mut behind, 1);
        let width = (self.dialog_width(width) as u16 + 4).min(behind.width);
        let height = (height + 2).min(behind.height.into()) as u16;
        let top = behind.y + (behind.height / 5).min((behind.height - height) / 2 + 2);
        let area = Rect::new((behind.width - width) / 2, top, width, height).clamp(behind);
        canvas.buffer.set_style(behind, pen.theme.style(Ink::Faint).not_bold());
        Clear.render(area, canvas.buffer);
        canvas.targets.push((area, Target::Dialog));
        let frame = canvas.frame(area, pen.theme.style(ink));
        canvas.put(frame.top, pen.label([pen.strong(ink, title)]));
        frame
    }

    fn draw_page(&self, canvas: &mut Canvas<'_>, title: &str, lines: Vec<Line<'_>>, width: usize, scroll: &mut usize) {
        let frame = self.open_box(canvas, Ink::Accent, title, width, lines.len());
        let hidden = lines.len().saturating_sub(frame.padded.height.into());
        *scroll = hidden.min(*scroll);
        let hint = if *scroll < hidden { "↓ more · Esc closes" } else { "Esc closes" };
        canvas.put_right(frame.bottom, self.pen().label([self.pen().muted(hint)]));
        canvas.put_all(frame.padded, lines.into_iter().skip(*scroll));
    }

    fn message_lines(&self) -> Vec<Line<'static>> {
        let (pen, run) = (self.pen(), &self.seen.run);
        let sent = run.messages.iter().map(|message| timers::message_line(pen, message, true).into()).collect();
        let notes = run.reason.iter().chain(&run.notes).flat_map(|note| pen.lines(Ink::Text, note)).collect();
        let heard = self.listener.as_ref().map(|status| timers::listener_lines(pen, status, usize::MAX));
        let sections = [("Listener", heard.unwrap_or_default()), ("Sent by this run", sent), ("Notes", notes)];
        let section =
            |(title, lines): (&str, Vec<_>)| [Line::default(), pen.bold(title).into()].into_iter().chain(lines);
        let lines: Vec<_> =
            sections.into_iter().filter(|(_, lines)| !lines.is_empty()).flat_map(section).skip(1).collect();
        if lines.is_empty() { pen.lines(Ink::Muted, "No messages yet.") } else { lines }
    }

    fn draw_question(&self, canvas: &mut Canvas<'_>, title: &str, hint: Span<'static>, input: &Input) {
        let hint = text::wrap(&hint.into(), self.dialog_width(68));
        let mut rows = self.open_box(canvas, Ink::Accent, title, 68, hint.len() + 1).padded;
        canvas.put_all(take_top(&mut rows, hint.len()), hint);
        draw_input(canvas, self.pen(), rows, "› ", input);
    }

    fn draw_confirmation(&self, canvas: &mut Canvas<'_>, question: &Question) {
        let pen = self.pen();
        let (ink, title, question) = match question {
            Question::Protected(question) => (Ink::Protected, "PROTECTED", question.as_str()),
            Question::Stop => (Ink::Highlight, "Cancel the run", "Cancel all that is under way or still to come?"),
            Question::Quit => (Ink::Highlight, "Quit", "Work is under way. Quit and stop it?"),
        };
        let mut lines = vec![Line::default()];
        lines.extend(text::wrap(&pen.bold(question).into(), self.dialog_width(60)));
        let keys = vec![pen.badge(ink, "y"), pen.plain(" yes    "), pen.badge(Ink::Muted, "n"), pen.plain(" no")];
        lines.extend([Line::default(), keys.into()]);
        let frame = self.open_box(canvas, ink, title, 60, lines.len());
        canvas.put_all(frame.padded, lines);
    }

    fn draw_picker(&self, canvas: &mut Canvas<'_>, picker: &mut Picker) {
        let pen = self.pen();
        picker.refresh(&self.seen, &self.settings);
        let compiles = || self.seen.graph.walk().into_iter().any(|ix| self.seen.is_compiling(ix));
        let (title, width, nothing) = match picker.topic {
            Topic::Node if picker.matches.is_empty() && compiles() => ("Find a node", 80, "None yet; still compiling…"),
            Topic::Node => ("Find a node", 80, "No node matches."),
            Topic::Action => ("Commands", 68, "No command matches."),
            Topic::Environment => ("Environment", 68, "No environment matches."),
            Topic::Run if self.seen.runs.is_none() => ("History", 100, "Reading the journal…"),
            Topic::Run => ("History", 100, "No runs."),
            Topic::Theme => ("Theme", 40, "No theme matches."),
        };
        let height = picker.matches.len().clamp(1, usize::from(self.window.height * 3 / 5).max(1));
        let frame = self.open_box(canvas, Ink::Accent, title, width, height + 1);
        canvas.put_right(
            frame.top,
            pen.label([pen.muted(format!("{} of {}", picker.matches.len(), picker.items.len()))]),
        );
        let mut rows = frame.inner;
        draw_input(canvas, pen, take_top(&mut rows, 1), " › ", &picker.input);
        if picker.matches.is_empty() {
            canvas.put(rows, pen.muted(format!("   {nothing}")).into());
        }
        scroll_to(&mut picker.top, picker.cursor, picker.matches.len(), rows.height.into());
        for (row, index) in rows.rows().zip(picker.top..picker.matches.len()) {
            let (choice, label) = picker.items[picker.matches[index]].clone();
            let (glyph, right) = self.around(&choice);
            let width = usize::from(row.width).saturating_sub(1);
            let label = match choice {
                Choice::Node(_) => text::fit_name(&label, width.saturating_sub(right.width() + 4)),
                _ => label,
            };
            let matched = picker.matched_chars(&label);
            let style = |at| {
                if matched.contains(&at) { pen.theme.style(Ink::Accent).bold() } else { pen.theme.style(Ink::Text) }
            };
            let chars: Vec<_> = label.chars().zip(0..).map(|(c, at)| (c, style(at))).collect();
            let mut line = Line::from(vec![pen.marker(index == picker.cursor), glyph, " ".into()]);
            line.extend(text::line(&chars));
            canvas.put(row, text::spread(line, right, width));
            canvas.targets.push((row, Target::Choice(index)));
            if index == picker.cursor {
                canvas.buffer.set_style(row, pen.selection());
            }
        }
    }

    /// What stands before and after a choice's own text.
    fn around(&self, choice: &Choice) -> (Span<'static>, Line<'static>) {
        let (pen, seen) = (self.pen(), &self.seen);
        let current = |is: bool| pen.ink(Ink::Accent, if is { "▸" } else { " " });
        match choice {
            Choice::Node(node) => {
                (pen.glyph(seen.look(*node, self.now).state), pen.muted(seen.graph[*node].spec.kind.word()).into())
            }
            Choice::Action(action) => {
                let key = self.settings.keymap.keys(*action).next().map(|key| pen.strong(Ink::Accent, key.to_string()));
                (current(false), Line::from_iter(key))
            }
            Choice::Environment(name) => {
                let facts = seen.project.environments.get(name).into_iter().flat_map(|it| {
                    let place = it.bigquery.as_ref().map_or("embedded", |bigquery| &bigquery.project);
                    let defers = it.defer_to.as_ref().map(|there| pen.muted(format!("defers to {there}")));
                    [it.protected.then(|| pen.strong(Ink::Protected, "protected")), defers, Some(pen.muted(place))]
                });
                (current(*name == seen.environment), pen.dotted(facts.flatten()).into())
            }
            Choice::Run(index) => {
                let Some(run) = seen.runs.iter().flatten().nth(*index) else { return Default::default() };
                let took = run.ended.map(|ended| duration::between(run.started, ended));
                let (cause, ago) = (run.options.cause.word(), text::minutes(run.started, self.now));
                let facts = [run.bytes_billed.map(text::bytes), took, Some(format!("by {cause} {ago} ago"))];
                (
                    pen.glyph(Some(state_of(run.phase))),
                    pen.dotted(facts.into_iter().flatten().map(|it| pen.muted(it))).into(),
                )
            }
            Choice::Theme(name) => (current(*name == self.settings.theme.name), Line::default()),
        }
    }
}

fn draw_input(canvas: &mut Canvas<'_>, pen: Pen<'_>, mut row: Rect, prompt: &str, input: &Input) {
    let taken = canvas.put(row, pen.strong(Ink::Accent, prompt).into());
    take_left(&mut row, taken.width);
    let scroll = input.visual_scroll(row.width.saturating_sub(2).into());
    let chars = text::chars(&pen.plain(input.value()).into());
    canvas.put(row, text::line(&chars[text::fitting(&chars, scroll)..]));
    canvas.cursor = Some(Position::new(row.x + input.visual_cursor().saturating_sub(scroll) as u16, row.y));
}
