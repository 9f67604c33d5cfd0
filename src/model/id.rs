//! Names for nodes and runs.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// `area`, `area/step` or `area/step/action`. Only an action's own name may hold a slash.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct NodeId(Arc<str>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Area,
    Step,
    Action,
}

impl NodeId {
    pub fn new(id: &str) -> Self {
        Self(id.into())
    }

    pub fn child(&self, name: &str) -> Self {
        Self(format!("{}/{name}", self.0).into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn parts(&self) -> impl Iterator<Item = &str> {
        self.0.splitn(3, '/')
    }

    pub fn level(&self) -> Level {
        match self.parts().count() {
            1 => Level::Area,
            2 => Level::Step,
            _ => Level::Action,
        }
    }

    pub fn area(&self) -> &str {
        self.parts().next().unwrap_or_default()
    }

    pub fn step(&self) -> Option<&str> {
        self.parts().nth(1)
    }

    /// The last part of the id.
    pub fn name(&self) -> &str {
        self.parts().last().unwrap_or_default()
    }

    pub fn parent(&self) -> Option<Self> {
        let rest = self.0.strip_suffix(self.name())?;
        rest.strip_suffix('/').map(Self::new)
    }

    /// This node, then its step, then its area.
    pub fn lineage(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }
}

impl std::borrow::Borrow<str> for NodeId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A run's number in the journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RunId(pub i64);

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::str::FromStr for RunId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}
