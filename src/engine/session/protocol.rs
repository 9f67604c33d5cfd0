//! What a front end says to a session, and what it hears back.

use std::sync::Arc;

use jiff::ZonedDateTime;

use crate::config::Project;
use crate::journal::{LastSeen, RunSummary, StateDir};
use crate::model::{Command, Evidence, ManifestState, Marks, NodeId, NodeSpec, Origin, Record, RunId};

#[derive(Clone, Debug)]
pub enum Intent {
    /// Goes to the run that is open, in this process or another. With none open, a trigger starts a run, a retry or a
    /// mark reopens the one shown, and a defer or hold is kept for later runs.
    Steer(Command),
    /// Triggers the node and all downstream of it.
    TriggerDownstream(NodeId),
    /// Answers `Update::Confirm`.
    Confirm(bool),
    SwitchEnvironment(String),
    /// Reads the project again. Outside a protected environment that also happens when a file changes.
    Reload,
    RefreshManifest,
    ListRuns,
    /// Shows an earlier run, or (`None`) follows the latest again.
    Show(Option<RunId>),
    PreviewRows(NodeId),
    /// Stops the runs that this session owns, then sends `Update::Closed`. A second one skips the grace.
    Quit,
}

#[derive(Clone, Debug)]
pub enum Update {
    /// Always first; again after a reload or a switch of environment. After a switch, all else is sent afresh.
    Project {
        project: Arc<Project>,
        environment: String,
        state: StateDir,
        next_session_time: ZonedDateTime,
    },
    /// A step's actions as the files have them now (with `code`), or its compile error.
    Preview {
        step: NodeId,
        actions: Result<Vec<NodeSpec>, String>,
    },
    /// The config no longer loads, so the last good one stays; `None` when it loads again.
    ConfigError(Option<String>),
    /// Files have changed, and a protected environment reloads only when asked.
    Stale,
    /// From now on this run is shown: fold the `Records` that follow into a fresh `RunState`.
    Showing {
        run: Option<RunId>,
        owner: Owner,
    },
    /// The shown run has changed hands.
    Owner(Owner),
    /// Whether the session owns a run that has not ended, shown or not. Quitting stops such a run.
    Working(bool),
    Records(Vec<Record>),
    /// How each node last ended in this environment, for those outside the shown run.
    Latest(Vec<LastSeen>),
    Marks(Marks),
    Manifest(Result<Option<ManifestState>, String>),
    Origins(Vec<(NodeId, Origin)>),
    Runs(Vec<RunSummary>),
    Rows {
        node: NodeId,
        rows: Result<Evidence, String>,
    },
    /// The environment is protected: ask this question, and answer with `Intent::Confirm`.
    Confirm(String),
    /// Why an intent did nothing.
    Refused(String),
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The run has ended.
    Nobody,
    /// Quitting stops it.
    ThisSession,
    Other,
}
