//! Printing runs as they happen.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Paint, json, plain, summary};
use crate::engine::{Engine, Observer};
use crate::journal::logs::{self, Lines, Tap};
use crate::model::{Event, NodeId, Phase, Record, RunId, RunState};
use crate::process;
use crate::steps::Services;

/// Prints each event and log line of any number of runs, plainly or as JSON, and a summary when one ends.
pub fn observer(engine: &Engine, json: bool) -> Arc<dyn Observer> {
    Arc::new(Printer { services: engine.services.clone(), json, paint: Paint::of(&io::stdout()) })
}

struct Printer {
    services: Arc<Services>,
    json: bool,
    paint: Paint,
}

fn print(text: &[u8]) {
    if !text.is_empty() {
        process::print(io::stdout().lock(), text);
    }
}

/// Prints a line for a person beside the runs. With `--json`, standard output is for events alone.
pub fn say(json: bool, line: &str) {
    let line = format!("{line}\n");
    if json { process::print(io::stderr().lock(), line.as_bytes()) } else { print(line.as_bytes()) }
}

impl Observer for Printer {
    fn events(&self, records: &[Record], state: &RunState) {
        let mut text = String::new();
        for record in records {
            match self.json {
                true => text.extend(json::event(record, state).map(|event| format!("{event}\n"))),
                false => plain::event(&mut text, self.paint, record, state),
            }
            // With `--json`, what is meant for a person goes to standard error.
            let aside = match &record.event {
                Event::Ended { .. } if !self.json => {
                    text += &summary::of(&self.services, record.run, state, self.paint);
                    continue;
                }
                Event::Ended { phase, .. } if *phase != Phase::Succeeded => {
                    summary::of(&self.services, record.run, state, Paint::of(&io::stderr()))
                }
                Event::Note(note) if self.json => plain::note(note),
                _ => continue,
            };
            process::print(io::stderr().lock(), aside.as_bytes());
        }
        print(text.as_bytes());
    }

    fn tap(&self, run: RunId, node: &NodeId) -> Option<Tap> {
        let style = if self.json { Style::Json(run, node.clone()) } else { Style::Plain(self.paint, node.clone()) };
        let stream = Mutex::new(Stream { style, lines: Lines::default() });
        Some(Arc::new(move |bytes| stream.lock().unwrap_or_else(PoisonError::into_inner).print(Some(bytes))))
    }
}

enum Style {
    Plain(Paint, NodeId),
    Json(RunId, NodeId),
}

/// One attempt's log, printed line by line. Printing holds the writer back, so a flood takes no memory.
struct Stream {
    style: Style,
    lines: Lines,
}

impl Stream {
    /// `None` ends the stream.
    fn print(&mut self, bytes: Option<&[u8]>) {
        let mut text = Vec::new();
        let mut prefix = None;
        let each = |line: &[u8]| {
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            match &self.style {
                Style::Plain(paint, node) => {
                    text.extend(prefix.get_or_insert_with(|| format!("{} | ", paint.node(&node.as_str()))).as_bytes());
                    text.extend(logs::plain(line).as_bytes());
                }
                Style::Json(run, node) => {
                    text.extend(prefix.get_or_insert_with(|| json::log_prefix(*run, node)).as_bytes());
                    let _ = serde_json::to_writer(&mut text, &String::from_utf8_lossy(line));
                    text.push(b'}');
                }
            }
            text.push(b'\n');
        };
        match bytes {
            Some(bytes) => self.lines.push(bytes, each),
            None => self.lines.finish(each),
        }
        print(&text);
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.print(None);
    }
}
