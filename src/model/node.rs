//! What a node is, apart from how it fares in a run.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{NodeId, TableName};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    Area,
    /// An area that runs elsewhere.
    External,
    Run,
    Sql,
    Publish,
    Wait,
    Check,
    Dataform,
    Dbt,
    Table,
    View,
    Incremental,
    Operation,
    Assertion,
    UnitTest,
    Seed,
    Snapshot,
    Test,
}

impl NodeKind {
    /// Whether the step is made of actions, known only after a compile.
    pub fn expands(self) -> bool {
        matches!(self, Self::Dataform | Self::Dbt)
    }

    /// Whether one process runs all of the step's actions.
    pub fn batches(self) -> bool {
        self == Self::Dbt
    }

    /// Whether building the action twice gives the same result as building it once.
    pub fn is_repeatable(self) -> bool {
        matches!(self, Self::Table | Self::View | Self::Assertion | Self::UnitTest | Self::Seed | Self::Test)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Area => "area",
            Self::External => "external",
            Self::Run => "run",
            Self::Sql => "sql",
            Self::Publish => "publish",
            Self::Wait => "bq_wait",
            Self::Check => "check",
            Self::Dataform => "dataform",
            Self::Dbt => "dbt",
            Self::Table => "table",
            Self::View => "view",
            Self::Incremental => "incremental",
            Self::Operation => "operation",
            Self::Assertion => "assertion",
            Self::UnitTest => "unit test",
            Self::Seed => "seed",
            Self::Snapshot => "snapshot",
            Self::Test => "test",
        }
    }
}

/// What a step does about slowness and failure.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// For each attempt.
    pub timeout: Option<Duration>,
    pub retries: u32,
    /// The pause before the first retry; it doubles for each further one. `None` means the default.
    pub retry_delay: Option<Duration>,
    pub allow_failure: bool,
}

impl Policy {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeSpec {
    pub id: NodeId,
    pub kind: NodeKind,
    /// The siblings that go first. They form no cycle.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<NodeId>,
    /// For an action: the names (`NodeId::name`) of the actions that it depends on, in any step.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Policy::is_default")]
    pub policy: Policy,
    /// The area's `on_failure` step, which runs only after another step has failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub handler: bool,
    /// The table that the node writes. No two nodes write one table at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<TableName>,
    /// The file that defines the node, relative to the project's root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<PathBuf>,
    /// Changes when the action's compiled SQL or config does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// The compiled SQL or the command line, for display. Not journalled.
    #[serde(skip)]
    pub code: Option<Arc<str>>,
}

impl NodeSpec {
    pub fn new(id: NodeId, kind: NodeKind) -> Self {
        Self {
            id,
            kind,
            needs: Vec::new(),
            inputs: Vec::new(),
            tags: Vec::new(),
            policy: Policy::default(),
            handler: false,
            target: None,
            source: None,
            fingerprint: None,
            code: None,
        }
    }
}
