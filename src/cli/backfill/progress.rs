//! A backfill's progress bar: on a terminal it stays below the runs' output, and elsewhere it is a line for each slot.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use crossterm::cursor::MoveToColumn;
use crossterm::queue;
use crossterm::terminal::{Clear, ClearType};
use jiff::ZonedDateTime;

use crate::cli::Common;
use crate::engine::Observer;
use crate::journal::logs::Tap;
use crate::model::{NodeId, Record, RunId, RunState, duration, session};
use crate::{process, report};

const CELLS: usize = 24;

#[derive(Clone)]
pub struct Progress {
    printer: Arc<dyn Observer>,
    json: bool,
    on_terminal: bool,
    bar: Arc<Mutex<Bar>>,
}

#[derive(Default)]
struct Bar {
    /// What stands on the terminal's last line.
    shown: String,
    /// When this process began its first slot, and how many were done by then.
    began: Option<(Instant, usize)>,
}

impl Progress {
    pub fn new(common: &Common, printer: Arc<dyn Observer>) -> Self {
        Self { printer, json: common.json, on_terminal: common.wants_tui(), bar: Arc::default() }
    }

    pub fn observer(&self) -> Arc<dyn Observer> {
        if self.on_terminal { Arc::new(self.clone()) } else { self.printer.clone() }
    }

    /// Takes the bar away while `print` writes whole lines.
    fn above(&self, print: impl FnOnce(&mut Bar)) {
        let mut bar = self.bar.lock().unwrap_or_else(PoisonError::into_inner);
        let mut output = io::stdout();
        if !bar.shown.is_empty() {
            let _ = queue!(output, MoveToColumn(0), Clear(ClearType::CurrentLine));
        }
        print(&mut bar);
        process::print(output.lock(), bar.shown.as_bytes());
    }

    pub fn say(&self, line: &str) {
        report::say(self.json, line);
    }

    /// `done` of `total` slots have ended, and the one at `time` begins.
    pub fn show(&self, done: usize, total: usize, time: &ZonedDateTime) {
        self.above(|bar| {
            let full = CELLS * done / total;
            let cells = "█".repeat(full) + &"░".repeat(CELLS - full);
            let mut line = format!("{cells} slot {}/{total}  {}", done + 1, session::format(time));
            let (since, before) = *bar.began.get_or_insert((Instant::now(), done));
            if done > before {
                let left = since.elapsed().mul_f64((total - done) as f64 / (done - before) as f64);
                line += &format!("  about {} left", duration::short(left));
            }
            if self.on_terminal {
                // A bar that wraps could not be taken away.
                let width = crossterm::terminal::size().ok().and_then(|(columns, _)| columns.checked_sub(1));
                bar.shown = line.chars().take(width.map_or(usize::MAX, usize::from)).collect();
            } else {
                self.say(&line);
            }
        });
    }

    /// Puts a last line in the bar's place.
    pub fn finish(&self, line: &str) {
        self.above(|bar| {
            bar.shown.clear();
            self.say(line);
        });
    }
}

impl Observer for Progress {
    fn events(&self, records: &[Record], state: &RunState) {
        self.above(|_| self.printer.events(records, state));
    }

    fn tap(&self, run: RunId, node: &NodeId) -> Option<Tap> {
        let tapped = Tapped { progress: self.clone(), tap: Some(self.printer.tap(run, node)?) };
        Some(Arc::new(move |bytes| tapped.write(bytes)))
    }
}

/// The printer's tap, which also prints when it is dropped.
struct Tapped {
    progress: Progress,
    tap: Option<Tap>,
}

impl Tapped {
    fn write(&self, bytes: &[u8]) {
        self.progress.above(|_| self.tap.iter().for_each(|tap| tap(bytes)));
    }
}

impl Drop for Tapped {
    fn drop(&mut self) {
        self.progress.above(|_| self.tap = None);
    }
}
