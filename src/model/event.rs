//! The journal's vocabulary: everything that can happen in a run.
//!
//! These types are a stored format. A field may be added with a default; any other change needs a migration.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Details, Marks, Message, NodeId, NodeSpec, Outline, Phase, RunId, RunOptions, State};

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub time: Timestamp,
    pub run: RunId,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The run starts, or a retry reopens it.
    Started(Box<RunOptions>),
    /// The areas and steps, as the config has them now.
    Outline(Outline),
    /// The actions of a step, as its latest attempt compiled them.
    Expanded {
        step: NodeId,
        actions: Vec<NodeSpec>,
    },
    /// These nodes join the run, with all inside them.
    Selected(Vec<NodeId>),
    /// The defer and hold marks in force from here on.
    Marks(Marks),
    Node(NodeEvent),
    Details {
        node: NodeId,
        details: Box<Details>,
    },
    /// A message has reached the bus.
    Message(Message),
    /// Something that the run's reader should know.
    Note(String),
    Ended {
        phase: Phase,
        reason: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeEvent {
    pub node: NodeId,
    pub state: State,
    /// Counts from 1 over the whole run, retries included; 0 before the first.
    pub attempt: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// When the state ends by itself: an attempt's or a wait's deadline, the end of a backoff or of a hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    /// The attempt was cut off by the end of its process, so the next one takes over its deadline and its jobs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interrupted: bool,
    /// The node waits for its next attempt, which starts at `until`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub backoff: bool,
}

impl NodeEvent {
    pub fn new(node: NodeId, state: State, attempt: u32) -> Self {
        Self { node, state, attempt, reason: None, until: None, interrupted: false, backoff: false }
    }
}
