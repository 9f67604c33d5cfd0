//! The Pub/Sub bus.

mod admin;
mod receiver;

use std::time::Duration;

use async_trait::async_trait;
use google_cloud_gax::error::rpc::Code;
use google_cloud_gax::retry_policy::RetryPolicyExt;
use google_cloud_pubsub::client::{BasePublisher, Subscriber};
use google_cloud_pubsub::error::PublishError;
use google_cloud_pubsub::retry_policy::RetryableErrors;
use tokio::sync::OnceCell;

pub use admin::{Finding, examine};

use super::rules::is_resource_name;
use super::{Bus, BusError, Receiver, check_message};
use crate::config::PubSubConfig;
use crate::google::{Access, Service, root_cause};
use crate::journal::file_name;
use crate::model::Message;

const ENDPOINT: &str = "https://pubsub.googleapis.com";

/// How long a publish is retried. After that an announcement waits in the outbox.
const RETRY_LIMIT: Duration = Duration::from_secs(10);

/// For a server that takes the connection and never answers.
const PUBLISH_LIMIT: Duration = Duration::from_secs(15);

const FIX: &str = "`dagdeck doctor --fix` creates it";

pub struct PubSub {
    config: PubSubConfig,
    publisher: OnceCell<BasePublisher>,
}

impl PubSub {
    pub fn new(config: PubSubConfig) -> Self {
        Self { config, publisher: OnceCell::new() }
    }

    async fn connect(&self) -> Result<BasePublisher, BusError> {
        let access = access(&self.config).await?;
        let builder = BasePublisher::builder()
            .with_endpoint(endpoint(&access))
            .with_credentials(access.credentials)
            .with_retry_policy(RetryableErrors.with_time_limit(RETRY_LIMIT));
        builder.build().await.map_err(|error| unusable(&error))
    }
}

#[async_trait]
impl Bus for PubSub {
    async fn publish(&self, message: &Message) -> Result<(), BusError> {
        check_message(message)?;
        let topic = topic_path(&self.config, &message.topic);
        let client = self.publisher.get_or_try_init(|| self.connect()).await?;
        let publisher = client.publisher(&topic).set_message_count_threshold(1).build();
        let outgoing = google_cloud_pubsub::model::Message::new()
            .set_data(message.data.clone())
            .set_attributes(message.attributes.clone());
        let cause = match tokio::time::timeout(PUBLISH_LIMIT, publisher.publish(outgoing)).await {
            Ok(Ok(_)) => return Ok(()),
            Ok(Err(PublishError::Rpc(error))) => explain(&error, "roles/pubsub.publisher"),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "Pub/Sub does not answer".to_owned(),
        };
        Err(BusError(format!("cannot publish to {topic}: {cause}")))
    }

    async fn receiver(&self) -> Result<Box<dyn Receiver>, BusError> {
        let access = access(&self.config).await?;
        let builder = Subscriber::builder().with_endpoint(endpoint(&access));
        let client = builder.with_credentials(access.credentials.clone()).build().await;
        let client = client.map_err(|error| unusable(&error))?;
        Ok(Box::new(receiver::Streams::new(self.config.clone(), client, admin::Admin::new(access)?)))
    }
}

async fn access(config: &PubSubConfig) -> Result<Access, BusError> {
    Access::open(Service::PubSub.emulator(), config.credentials.as_deref())
        .await
        .map_err(|error| BusError(error.message))
}

fn endpoint(access: &Access) -> &str {
    access.emulator.as_deref().unwrap_or(ENDPOINT)
}

fn unusable(error: &dyn std::error::Error) -> BusError {
    BusError(format!("cannot set up the Pub/Sub client: {}", root_cause(error)))
}

/// `role` is the one that the call needs.
fn explain(error: &google_cloud_pubsub::Error, role: &str) -> String {
    match error.status() {
        Some(status) if status.code == Code::NotFound => format!("it does not exist; {FIX}"),
        Some(status) if status.code == Code::PermissionDenied => format!("{} (it takes {role})", status.message),
        Some(status) if !status.message.is_empty() => status.message.clone(),
        _ => root_cause(error),
    }
}

fn topic_path(config: &PubSubConfig, topic: &str) -> String {
    format!("projects/{}/topics/{topic}", config.project)
}

/// `dagdeck.TOPIC.AREA`. Where that is ambiguous or no valid name, a likeness of it with a digest.
pub fn subscription_path(config: &PubSubConfig, area: &str) -> String {
    let name = format!("dagdeck.{}.{area}", config.topic);
    let name = if is_resource_name(&name) && !area.contains(['.', '%']) { name } else { file_name(&name) };
    format!("projects/{}/subscriptions/{name}", config.project)
}
