//! The states of a node and of a run.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Pending,
    Held,
    /// Under way but idle: on a table, a retry's backoff, or work that another run has.
    Waiting,
    Running,
    Succeeded,
    Failed,
    Skipped,
    Deferred,
    Cancelled,
}

impl State {
    pub const ALL: [Self; 9] = [
        Self::Pending,
        Self::Held,
        Self::Waiting,
        Self::Running,
        Self::Succeeded,
        Self::Failed,
        Self::Skipped,
        Self::Deferred,
        Self::Cancelled,
    ];

    pub fn is_active(self) -> bool {
        matches!(self, Self::Waiting | Self::Running)
    }

    pub fn has_ended(self) -> bool {
        self.ended_well() || self.ended_badly()
    }

    pub fn ended_well(self) -> bool {
        matches!(self, Self::Succeeded | Self::Deferred)
    }

    /// The states that a retry revives.
    pub fn ended_badly(self) -> bool {
        matches!(self, Self::Failed | Self::Skipped | Self::Cancelled)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Held => "held",
            Self::Waiting => "waiting",
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Deferred => "deferred",
            Self::Cancelled => "cancelled",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.word())
    }
}

/// Where a run stands. A retry takes an ended run back to `Started`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Started,
    Succeeded,
    Failed,
    Cancelled,
    /// Its process died. The next command that opens the journal records this.
    Interrupted,
}

impl Phase {
    pub const ALL: [Self; 5] = [Self::Started, Self::Succeeded, Self::Failed, Self::Cancelled, Self::Interrupted];

    pub fn word(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Interrupted => "interrupted",
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.word())
    }
}
