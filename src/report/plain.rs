//! A run's events as lines for a person, each prefixed by its node.

use bytesize::ByteSize;

use super::Paint;
use super::paint::one_line;
use crate::journal::logs;
use crate::model::{Event, Message, NodeEvent, Record, RunOptions, RunState, State, duration, session};

pub fn note(note: &str) -> String {
    format!("note: {}\n", one_line(note))
}

/// The environment and session time, which every run and plan shows.
pub fn setting(options: &RunOptions) -> String {
    format!("in {} for session {}", options.environment, session::format(&options.session_time))
}

pub fn message(message: &Message) -> String {
    let attributes: Vec<String> = message.attributes.iter().map(|(name, value)| format!("{name}={value}")).collect();
    one_line(format!("{} on {}  {}", message.data, message.topic, attributes.join(" ")).trim_end())
}

pub fn billed(bytes: u64) -> String {
    format!("{} billed", ByteSize(bytes).display().iec())
}

pub fn event(text: &mut String, paint: Paint, record: &Record, state: &RunState) {
    match &record.event {
        Event::Started(options) => {
            let verb = if state.started == Some(record.time) { "started" } else { "goes on" };
            *text += &format!("run {} {verb} {}\n", record.run, setting(options));
        }
        Event::Node(change) if change.state != State::Pending => node(text, paint, record, change, state),
        Event::Message(sent) => *text += &format!("sent {}\n", message(sent)),
        Event::Note(what) => *text += &note(what),
        _ => {}
    }
}

fn node(text: &mut String, paint: Paint, record: &Record, change: &NodeEvent, state: &RunState) {
    let name = paint.node(&change.node.as_str());
    *text += &format!("{name} {}", paint.state(change.state));
    let status = state.status_of(&change.node).filter(|status| status.attempt == change.attempt);
    let worked = matches!(change.state, State::Succeeded | State::Failed) && change.attempt > 0;
    if let Some(status) = status.filter(|_| worked) {
        let took = status.started.map(|started| format!(" in {}", duration::between(started, record.time)));
        text.extend(took.filter(|_| change.state == State::Failed || change.reason.is_none()));
        text.extend(status.details.bytes_billed().map(|bytes| format!(", {}", billed(bytes))));
        text.extend(status.details.sampled.then_some(", on sampled data"));
    } else if change.state == State::Running && change.attempt > 1 {
        *text += &format!(" (attempt {})", change.attempt);
    }
    match &change.reason {
        Some(reason) => {
            *text +=
                &format!(": {}\n", logs::plain(reason.trim_end().as_bytes()).replace('\n', &format!("\n{name}   ")));
        }
        None => text.push('\n'),
    }
    if change.state == State::Held
        && change.node.parent().is_none_or(|parent| state.marks.held_by(&parent, record.time).is_none())
    {
        *text += &format!("{name}   to release it, open `dagdeck` and press z on it\n");
    }
    for job in status.iter().filter(|_| worked).flat_map(|status| &status.details.jobs) {
        *text += &format!("{name}   job {} {}\n", one_line(&job.id), one_line(&job.link));
    }
}
