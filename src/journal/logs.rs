//! Log files: one for each attempt of a node.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Secrets, StateDir};
use crate::model::{NodeId, RunId};

/// Gets a log's bytes, masked, as they are written.
pub type Tap = Arc<dyn Fn(&[u8]) + Send + Sync>;

/// The folder of a run's logs.
pub fn run_dir(_state: &StateDir, _run: RunId) -> PathBuf {
    todo!()
}

/// Always inside `run_dir`, whatever the node is called. An attempt that wrote nothing has no file.
pub fn path(_state: &StateDir, _run: RunId, _node: &NodeId, _attempt: u32) -> PathBuf {
    todo!()
}

/// The last lines of a log as plain text, each cut to a readable length, in bounded memory.
pub fn tail(_path: &std::path::Path, _lines: usize) -> Vec<String> {
    todo!()
}

/// Appends to one log file, masking secrets. Clones share the file; the default one discards.
#[derive(Clone, Default)]
pub struct Log;

impl Log {
    /// The file is created by the first write.
    pub fn new(_path: PathBuf, _secrets: Secrets, _tap: Option<Tap>) -> Self {
        todo!()
    }

    pub fn write(&self, _bytes: &[u8]) {
        todo!()
    }

    pub fn line(&self, _text: &str) {
        todo!()
    }

    /// Writes what masking held back, closes the file, and gives the first error that any write met.
    pub fn close(&self) -> io::Result<()> {
        todo!()
    }
}
