//! From messages and schedules to runs.

use jiff::Timestamp;

use crate::model::Message;

/// What a listener shows of itself. It is published on a `tokio::sync::watch` channel.
#[derive(Clone, Debug, Default)]
pub struct Status {
    /// The latest messages, oldest first, each with what came of it.
    pub messages: Vec<(Timestamp, Message, String)>,
    pub areas: Vec<AreaStatus>,
}

#[derive(Clone, Debug)]
pub struct AreaStatus {
    pub area: String,
    pub next_slot: Option<Timestamp>,
    /// For the latest open join, its session time; `waits_for` has the upstreams that have not announced it.
    pub session_time: Option<String>,
    pub waits_for: Vec<String>,
}
