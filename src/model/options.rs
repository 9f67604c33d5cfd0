//! What is fixed when a run starts, and kept by its retries.

use jiff::ZonedDateTime;
use serde::{Deserialize, Serialize};

use super::{NodeId, Vars};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunOptions {
    pub environment: String,
    pub session_time: ZonedDateTime,
    /// Only those from `--var`; the config's own are read afresh by each retry.
    pub vars: Vars,
    /// From `--schema-suffix`; it overrides the environment's.
    pub schema_suffix: Option<String>,
    /// Whether a missing, unselected upstream is read from `defer_to`. False where there is none.
    pub defer: bool,
    pub favor_state: bool,
    /// From `--defer-node`: deferred in this run alone.
    pub deferred: Vec<NodeId>,
    pub full_refresh: bool,
    pub fail_fast: bool,
    pub announce: bool,
    pub jobs: usize,
    /// As typed, for display.
    pub selectors: Vec<String>,
    /// The commit that was checked out, where the project is in git.
    pub commit: Option<String>,
    pub cause: Cause,
}

/// What started a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    #[default]
    Hand,
    Schedule,
    Message,
    Backfill,
}

impl Cause {
    pub fn word(self) -> &'static str {
        match self {
            Self::Hand => "hand",
            Self::Schedule => "schedule",
            Self::Message => "message",
            Self::Backfill => "backfill",
        }
    }
}

/// What `--changed` compares with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Changed {
    /// The merge base with the remote's default branch.
    MergeBase,
    Ref(String),
}
