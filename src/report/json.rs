//! The `--json` events.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::model::{Details, Event, NodeEvent, NodeId, Record, RunId, RunState, session};

fn stamp(time: Timestamp) -> String {
    format!("{time:.6}")
}

/// A log event up to the value of its `line`.
pub fn log_prefix(run: RunId, node: &NodeId) -> String {
    format!(r#"{{"time":"{}","run":{run},"event":"log","node":{},"line":"#, stamp(Timestamp::now()), json!(node))
}

/// `None` for a record that is only the journal's business.
pub fn event(record: &Record, state: &RunState) -> Option<Value> {
    let (kind, mut fields) = match &record.event {
        Event::Started(options) => {
            let session_time = session::format(&options.session_time);
            let started = json!({"state": "started", "environment": options.environment, "session_time": session_time, "commit": options.commit});
            ("run", object(started))
        }
        Event::Ended { phase, reason } => {
            let sampled = state.sampled.then_some(true);
            (
                "run",
                object(
                    json!({"state": phase, "reason": reason, "bytes_billed": state.bytes_billed, "sampled": sampled}),
                ),
            )
        }
        Event::Node(change) => ("node", node(change, state)),
        Event::Message(message) => ("message", object(json!(message))),
        _ => return None,
    };
    fields.retain(|_, value| !value.is_null());
    let mut event = object(json!({"time": stamp(record.time), "run": record.run, "event": kind}));
    event.extend(fields);
    Some(event.into())
}

fn object(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}

fn node(change: &NodeEvent, state: &RunState) -> Map<String, Value> {
    let NodeEvent { node, state: word, attempt, reason, until, .. } = change;
    let mut fields = object(json!({"node": node, "state": word, "attempt": attempt, "reason": reason, "until": until}));
    let status = state.status_of(node).filter(|status| (status.attempt, status.state) == (*attempt, *word));
    if let Some(details) = status.map(|status| &status.details).filter(|details| **details != Details::default()) {
        fields.extend(object(json!(details)));
        fields.insert("bytes_billed".to_owned(), json!(details.bytes_billed()));
        if word.has_ended() {
            fields.shift_remove("wait");
        }
    }
    fields
}
