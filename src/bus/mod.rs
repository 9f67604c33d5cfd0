//! Where areas announce: one trait, with an embedded and a Pub/Sub implementation.

mod embedded;
mod pubsub;
mod rules;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

pub use pubsub::{Finding, examine, subscription_path};
pub use rules::{check_message, check_topic};

use crate::config::Environment;
use crate::journal::Secrets;
use crate::model::Message;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BusError(String);

#[async_trait]
pub trait Bus: Send + Sync {
    /// Returns once the bus has the message, or with an error within a bounded time.
    async fn publish(&self, message: &Message) -> Result<(), BusError>;
    /// Returns once what was published would survive a power cut.
    async fn flush(&self) -> Result<(), BusError> {
        Ok(())
    }
    /// How many announcements may leave before the first is confirmed. A crash sends those again, and a Cloud Build
    /// trigger starts a build for each repeat.
    fn at_once(&self) -> usize {
        1
    }
    /// A receiver for the environment's topic, with no subscriptions yet.
    async fn receiver(&self) -> Result<Box<dyn Receiver>, BusError>;
}

/// Takes messages from the subscriptions of some areas. Delivery is at least once, in any order.
#[async_trait]
pub trait Receiver: Send {
    /// Goes on from where the area's subscription was last acknowledged.
    async fn subscribe(&mut self, area: &str) -> Result<(), BusError>;
    /// Waits for news. Safe to cancel. An error is one that waiting will not mend.
    async fn next(&mut self) -> Result<News, BusError>;
    /// Nothing that `next` has given so far needs to come again.
    async fn acknowledge(&mut self) -> Result<(), BusError>;
    /// Returns once the bus has the acknowledgements.
    async fn close(self: Box<Self>);
}

#[derive(Debug)]
pub enum News {
    Deliveries(Vec<Delivery>),
    /// A passing fault. The receiver keeps trying.
    Notice(String),
}

#[derive(Clone, Debug)]
pub struct Delivery {
    /// The areas whose subscriptions it came on.
    pub areas: Arc<HashSet<String>>,
    /// The bus's own id for the message.
    pub id: String,
    pub published: Timestamp,
    pub message: Message,
}

/// Opens nothing yet. `dir` holds the files of embedded buses.
pub fn open(environment: &Environment, dir: &Path, secrets: &Secrets) -> Arc<dyn Bus> {
    match &environment.pubsub {
        Some(config) => Arc::new(pubsub::PubSub::new(config.clone())),
        None => Arc::new(embedded::Embedded::new(environment, dir, secrets.clone())),
    }
}
