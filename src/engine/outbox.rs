//! The announcements that a run is to send, from their commit until the bus has them.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::announce::{self, Sent};
use super::handle::Input;
use super::work::Workshop;
use crate::journal::Unsent;
use crate::model::Event;

/// The pause before an announcement that could not be sent is tried again.
const RESEND: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Outbox {
    pub queue: VecDeque<Unsent>,
    /// On the bus, and yet to be taken out of the journal's outbox.
    pub sent: Vec<i64>,
    sending: bool,
    fault: Option<(String, Instant)>,
}

impl Outbox {
    pub fn new(unsent: Vec<Unsent>) -> Self {
        Self { queue: unsent.into(), ..Self::default() }
    }

    /// Why the last try failed.
    pub fn fault(&self) -> Option<&str> {
        self.fault.as_ref().map(|(fault, _)| fault.as_str())
    }

    pub fn is_resting(&self) -> bool {
        self.fault.as_ref().is_some_and(|(_, since)| since.elapsed() < RESEND)
    }

    /// The answer comes as `Input::Sent`.
    pub fn send_next(&mut self, Workshop { services, journal, inputs, .. }: &Workshop) {
        if self.queue.is_empty() || self.sending || self.is_resting() {
            return;
        }
        let (services, journal, inputs) = (services.clone(), journal.clone(), inputs.clone());
        let next = self.queue.iter().take(services.bus.at_once());
        let messages: Vec<_> = next.map(|unsent| unsent.message.clone()).collect();
        self.sending = true;
        tokio::spawn(async move {
            let _ = inputs.send(Input::Sent(announce::send(&services, &journal, &messages).await));
        });
    }

    /// Gives the events of the messages that the bus has.
    pub fn confirm(&mut self, (events, fault): Sent) -> Vec<Event> {
        (self.sending, self.fault) = (false, fault.map(|fault| (fault, Instant::now())));
        self.sent.extend(self.queue.drain(..events.len()).map(|unsent| unsent.id));
        events
    }
}
