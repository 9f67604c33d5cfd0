//! The top of the window: where you are, which run is shown, what it defers to, and what is wrong.

use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Pen, first_line, state_of};
use super::take_top;
use crate::engine::session::Owner;
use crate::model::duration;
use crate::tui::action::Action;
use crate::tui::app::{App, Target};
use crate::tui::text;
use crate::tui::theme::{self, Ink};

impl App {
    pub(super) fn draw_header(&self, canvas: &mut Canvas<'_>, body: &mut Rect) {
        let (pen, seen) = (self.pen(), &self.seen);
        let row = take_top(body, 1);
        let width = usize::from(row.width);
        let environment = match seen.is_protected() {
            true => format!("{} · PROTECTED", seen.environment),
            false => seen.environment.clone(),
        };
        let place =
            Line::from(vec![pen.badge(Ink::Accent, &environment), " ".into(), pen.bold(seen.project.name.clone())]);
        let run = run_summary(pen, width.saturating_sub(environment.len() + 4 + seen.project.name.len().min(12)));
        canvas.put(row, text::spread(place, run, width));
        canvas.targets.push((row, Target::Action(Action::History)));
        canvas.targets.push((Rect { width: row.width / 3, ..row }, Target::Action(Action::Environment)));
        if seen.is_protected() {
            canvas.buffer.set_style(row, pen.theme.badge(Ink::Protected));
        }
        if body.height > 6 {
            let mut facts = text::flow(self.context(), &pen.dot(), width.saturating_sub(2));
            facts.truncate(usize::from(body.height / 8).max(1));
            canvas.put_all(take_top(body, facts.len()).inner(Margin::new(1, 0)), facts);
        }
        for banner in self.banners() {
            canvas.put(take_top(body, 1), banner);
        }
        self.draw_fault(canvas, body);
    }

    fn context(&self) -> Vec<Line<'static>> {
        let (pen, seen) = (self.pen(), &self.seen);
        let fact = |label: &str, value: String| Line::from(vec![pen.muted(format!("{label} ")), pen.plain(value)]);
        let mut facts = vec![fact("session", seen.session_time().strftime("%Y-%m-%d %H:%M %Z").to_string())];
        if seen.run.sampled {
            facts.push(pen.strong(Ink::Highlight, "sampled data").into());
        }
        let environment = seen.settings();
        facts.extend(environment.and_then(|it| it.defer_to.clone()).map(|there| fact("defers to", there)));
        facts.extend(seen.dbt_target().map(|target| fact("dbt target", target.to_owned())));
        match &seen.manifest {
            _ if self.refreshing => facts.push(fact("manifest", "refreshing…".to_owned())),
            Ok(Some(manifest)) => {
                let commit = manifest.commit.as_ref().map(|commit| format!(" @ {commit:.7}")).unwrap_or_default();
                let made = manifest.generated_at.or(manifest.fetched_at);
                let age = made.map(|made| format!(", {} old", text::minutes(made, self.now))).unwrap_or_default();
                let dbt = manifest.dbt_version.as_ref().map(|version| format!(", dbt {version}")).unwrap_or_default();
                facts.push(fact("manifest", format!("{}{commit}{age}{dbt}", text::fit_name(&manifest.source, 30))));
            }
            Ok(None) => {}
            Err(error) => facts.push(Line::from(vec![pen.muted("manifest "), pen.ink(Ink::Failed, first_line(error))])),
        }
        if let Some((area, slot)) = seen.slots().first() {
            facts.push(fact("next slot", format!("{area} in {}", pen.until_slot(*slot))));
        }
        facts.extend(seen.run.bytes_billed.map(|bytes| fact("billed", text::bytes(bytes))));
        facts.extend(environment.and_then(|it| it.bigquery.as_ref()).map(|it| fact("BigQuery", it.project.clone())));
        if seen.is_live() && seen.owner == Owner::Other && self.listener.is_none() {
            facts.push(pen.muted("attached to another process").into());
        }
        facts
    }

    fn banners(&self) -> Vec<Line<'static>> {
        let (pen, seen) = (self.pen(), &self.seen);
        let banner = |ink, title, text: String| Line::from(vec![pen.badge(ink, title), " ".into(), pen.plain(text)]);
        let (history, reload, quit) = (self.hint(Action::History), self.hint(Action::Reload), self.hint(Action::Quit));
        let banners = [
            self.quitting
                .then(|| banner(Ink::Highlight, "quitting", format!("stopping work; {quit} again skips the grace"))),
            seen.is_history()
                .then(|| banner(Ink::Upstream, "history", format!("an earlier run; {history} lists the latest"))),
            seen.stale.then(|| banner(Ink::Highlight, "files changed", format!("{reload} reads them again"))),
            seen.run.reason.as_ref().map(|reason| banner(Ink::Cancelled, "run", first_line(reason))),
        ];
        banners.into_iter().flatten().collect()
    }

    /// One fault in full: that of the config, else of a step's files, else of the user's settings.
    fn draw_fault(&self, canvas: &mut Canvas<'_>, body: &mut Rect) {
        let (pen, seen) = (self.pen(), &self.seen);
        let config = seen.config_error.clone().map(|error| ("config error; the last good one stays".to_owned(), error));
        let compile = || seen.first_compile_error().map(|error| ("compile error".to_owned(), error.to_owned()));
        let settings = || self.settings.errors.first().map(|error| ("your settings".to_owned(), error.clone()));
        let Some((title, error)) = config.or_else(compile).or_else(settings) else { return };
        let width = usize::from(body.width.saturating_sub(4));
        let lines = pen.lines(Ink::Text, &error).into_iter().filter(|line| line.width() > 0).take(40);
        let lines: Vec<Line<'_>> = lines.flat_map(|line| text::wrap(&line, width)).collect();
        let rows = lines.len().min(usize::from(body.height / 4).max(1));
        let frame = canvas.frame(take_top(body, rows + 2), pen.theme.style(Ink::Failed));
        canvas.put(frame.top, pen.label([pen.strong(Ink::Failed, title)]));
        let more = (lines.len() > rows).then(|| pen.muted(format!("{} more", text::count(lines.len() - rows, "line"))));
        canvas.put_right(frame.bottom, pen.label(more));
        canvas.put_all(frame.padded, lines);
    }
}

/// With as much as fits in `room`.
fn run_summary(pen: Pen<'_>, room: usize) -> Line<'static> {
    let seen = pen.seen;
    let (Some(run), Some(phase)) = (seen.run_id, seen.run.phase) else { return pen.muted("no run yet ").into() };
    let (state, progress) = (state_of(phase), seen.progress());
    let ink = theme::of_state(Some(state)).1;
    let mut spans: Vec<Span<'_>> = vec![pen.muted(format!("run {run} ")), pen.glyph(Some(state)), " ".into()];
    spans.extend([pen.strong(ink, text::phase(phase)), " ".into()]);
    if room >= 56 {
        spans.push(" ".into());
        spans.extend(pen.gauge(ink, progress.done as f64 / progress.total.max(1) as f64, (room / 6).min(24)));
        spans.push(" ".into());
    }
    spans.push(pen.plain(format!("{progress} ")));
    if progress.failed > 0 && room >= 36 {
        let failed = pen.ink(Ink::Failed, format!(" {} ", progress.failed));
        spans.extend([" ".into(), pen.glyph(Some(crate::model::State::Failed)), failed]);
    }
    if let Some(elapsed) = seen.elapsed(pen.now).filter(|_| room >= 44) {
        let time = if seen.is_live() { text::whole_seconds(elapsed.as_secs()) } else { duration::short(elapsed) };
        spans.push(pen.muted(format!(" {time} ")));
    }
    spans.into()
}
