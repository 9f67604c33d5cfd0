//! Receiving from Pub/Sub: one stream for each area's subscription, merged into one.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use google_cloud_gax::error::rpc::Code;
use google_cloud_pubsub::client::Subscriber;
use google_cloud_pubsub::subscriber::ShutdownBehavior;
use google_cloud_pubsub::subscriber::handler::Handler;
use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::admin::{Admin, Fault};
use super::{explain, subscription_path, topic_path};
use crate::bus::{BusError, Delivery, News, Receiver};
use crate::config::PubSubConfig;
use crate::model::Message;

const MOST_AT_ONCE: usize = 256;

/// A message that a killed listener had taken comes again after this long.
const LEASE: Duration = Duration::from_secs(10);

/// The pause before a stream that the library gave up on is opened again.
const REOPEN_AFTER: Duration = Duration::from_secs(5);

/// An acknowledgement that is lost only makes a duplicate, so leaving does not wait long for one.
const CLOSE_LIMIT: Duration = Duration::from_secs(3);

type Arrival = (Delivery, Handler);

pub struct Streams {
    config: PubSubConfig,
    client: Subscriber,
    admin: Admin,
    arrivals: (mpsc::Sender<Arrival>, mpsc::Receiver<Arrival>),
    /// `Ok` is a notice.
    troubles: (mpsc::UnboundedSender<Trouble>, mpsc::UnboundedReceiver<Trouble>),
    /// Dropping a handler gives its message back to Pub/Sub.
    given: Vec<Handler>,
    /// The last lookup got no answer, so further ones would only make starting slow.
    unreachable: bool,
    closing: CancellationToken,
    tasks: JoinSet<()>,
}

type Trouble = Result<String, BusError>;

impl Streams {
    pub fn new(config: PubSubConfig, client: Subscriber, admin: Admin) -> Self {
        Self {
            config,
            client,
            admin,
            arrivals: mpsc::channel(MOST_AT_ONCE),
            troubles: mpsc::unbounded_channel(),
            given: Vec::new(),
            unreachable: false,
            closing: CancellationToken::new(),
            tasks: JoinSet::new(),
        }
    }
}

#[async_trait]
impl Receiver for Streams {
    async fn subscribe(&mut self, area: &str) -> Result<(), BusError> {
        let path = subscription_path(&self.config, area);
        // A stream says nothing while it cannot connect, and does not know its topic.
        if !self.unreachable {
            match self.admin.find(&path, Some(&topic_path(&self.config, &self.config.topic))).await {
                Err(fault @ (Fault::Missing | Fault::OtherTopic(_))) => {
                    return Err(BusError(format!("subscription {path} {fault}")));
                }
                Err(Fault::Unreachable(cause)) => {
                    self.unreachable = true;
                    let notice = format!("Pub/Sub could not be reached at the start ({cause}); trying on");
                    let _ = self.troubles.0.send(Ok(notice));
                }
                _ => {}
            }
        }
        let stream = Stream {
            client: self.client.clone(),
            path,
            area: area.to_owned(),
            topic: self.config.topic.clone(),
            arrivals: self.arrivals.0.clone(),
            troubles: self.troubles.0.clone(),
            closing: self.closing.clone(),
        };
        self.tasks.spawn(stream.run());
        Ok(())
    }

    async fn next(&mut self) -> Result<News, BusError> {
        let mut arrived = Vec::new();
        tokio::select! {
            Some(trouble) = self.troubles.1.recv() => trouble.map(News::Notice),
            _ = self.arrivals.1.recv_many(&mut arrived, MOST_AT_ONCE) => {
                let (deliveries, handlers): (Vec<_>, Vec<_>) = arrived.into_iter().unzip();
                self.given.extend(handlers);
                Ok(News::Deliveries(deliveries))
            }
        }
    }

    async fn acknowledge(&mut self) -> Result<(), BusError> {
        self.given.drain(..).for_each(Handler::ack);
        Ok(())
    }

    async fn close(self: Box<Self>) {
        self.closing.cancel();
        let _ = tokio::time::timeout(CLOSE_LIMIT, self.tasks.join_all()).await;
    }
}

struct Stream {
    client: Subscriber,
    path: String,
    area: String,
    topic: String,
    arrivals: mpsc::Sender<Arrival>,
    troubles: mpsc::UnboundedSender<Trouble>,
    closing: CancellationToken,
}

impl Stream {
    async fn run(self) {
        while !self.closing.is_cancelled() {
            let mut stream = self
                .client
                .subscribe(&self.path)
                .set_max_lease_extension(LEASE)
                .set_shutdown_behavior(ShutdownBehavior::NackImmediately)
                .build();
            let forward = async {
                while let Some((message, handler)) = stream.next().await.transpose()? {
                    let _ = self.arrivals.send((self.delivery(message), handler)).await;
                }
                Ok::<(), google_cloud_pubsub::Error>(())
            };
            let ended = self.closing.run_until_cancelled(forward).await;
            // Acknowledgements are sent in batches; this sends the last.
            stream.shutdown_token().shutdown().await;
            if let Some(Err(error)) = ended {
                let text = format!("cannot receive from {}: {}", self.path, explain(&error, "roles/pubsub.subscriber"));
                let code = error.status().map(|status| status.code);
                if matches!(code, Some(Code::NotFound | Code::PermissionDenied | Code::InvalidArgument)) {
                    let _ = self.troubles.send(Err(BusError(text)));
                    return;
                }
                let _ = self.troubles.send(Ok(format!("{text}; trying on")));
            }
            self.closing.run_until_cancelled(tokio::time::sleep(REOPEN_AFTER)).await;
        }
    }

    fn delivery(&self, message: google_cloud_pubsub::model::Message) -> Delivery {
        // An emulator may leave the time out.
        let published = message.publish_time.filter(|time| time.seconds() > 0);
        let published = published.and_then(|time| Timestamp::new(time.seconds(), time.nanos()).ok());
        Delivery {
            areas: Arc::new([self.area.clone()].into()),
            id: message.message_id,
            published: published.unwrap_or_else(Timestamp::now),
            message: Message {
                topic: self.topic.clone(),
                data: String::from_utf8_lossy(&message.data).into_owned(),
                attributes: message.attributes.into_iter().collect(),
            },
        }
    }
}
