//! Where areas announce: one trait, with an embedded and a Pub/Sub implementation.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;

use crate::config::Environment;
use crate::model::Message;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BusError(String);

#[async_trait]
pub trait Bus: Send + Sync {
    /// Returns once the bus has the message, or with an error within a bounded time.
    async fn publish(&self, message: &Message) -> Result<(), BusError>;
}

/// Opens nothing yet. `dir` holds the files of embedded buses.
pub fn open(_environment: &Environment, _dir: &Path) -> Arc<dyn Bus> {
    todo!()
}
