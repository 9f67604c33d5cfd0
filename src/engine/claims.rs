//! The scheduler's claims, kept in the journal so that they hold across processes.

use std::collections::HashMap;

use crate::journal::Writer;
use crate::model::{NodeId, RunId};
use crate::scheduler::{self, AttemptId};

/// The claims that one owner of a run has.
pub(super) struct Held {
    run: RunId,
    /// Makes tokens unique to this owner.
    nonce: String,
    keys: HashMap<AttemptId, Vec<(String, NodeId)>>,
}

impl Held {
    pub fn new(run: RunId) -> Self {
        Self { run, nonce: uuid::Uuid::new_v4().simple().to_string(), keys: HashMap::new() }
    }

    pub fn token(&self, attempt: AttemptId) -> String {
        format!("{}-{}", self.nonce, attempt.0)
    }
}

/// Claims made in the transaction that also journals the attempts.
pub(super) struct InTransaction<'a> {
    pub held: &'a mut Held,
    pub writer: &'a Writer<'a>,
    /// The first fault of the journal, after which the transaction must be dropped.
    pub result: rusqlite::Result<()>,
}

impl scheduler::Claims for InTransaction<'_> {
    fn claim(&mut self, holder: AttemptId, keys: Vec<(String, NodeId)>) -> Result<(), String> {
        match self.writer.claim(&self.held.token(holder), &keys) {
            Ok(None) => {
                self.held.keys.insert(holder, keys);
                Ok(())
            }
            Ok(Some((key, other))) if other.run == self.held.run => Err(format!("{} has {key}", other.node)),
            Ok(Some((key, other))) => Err(format!("run {} (process {}) has {key}", other.run, other.pid)),
            Err(error) => {
                self.result = Err(error);
                Err("the journal cannot be written".to_owned())
            }
        }
    }

    fn release(&mut self, holder: AttemptId) {
        if let Some(Err(error)) = self.held.keys.remove(&holder).map(|keys| self.writer.release(&keys)) {
            self.result = Err(error);
        }
    }
}
