//! An area's success message, and its way from the outbox to the bus.

use jiff::Timestamp;

use super::{Engine, EngineError, masking};
use crate::journal::Journal;
use crate::model::{Event, Message, NodeId, RunId, RunOptions, Vars, attribute, session};
use crate::steps::Services;

/// Pub/Sub takes no longer attribute value.
const LONGEST_ATTRIBUTE: usize = 1024;

/// What the area announces, short of the id that each success gets. `None` where its config says `announce: false`.
pub(super) fn announcement(
    services: &Services,
    options: &RunOptions,
    run: Option<RunId>,
    area: &NodeId,
    covers: &[NodeId],
) -> Option<Message> {
    let config = services.project.areas.get(area.as_str())?;
    let overrides = config.announce.as_ref()?;
    let mut attributes = Vars::from([
        (attribute::SUBJECT_AREA.to_owned(), config.subject()),
        (attribute::SESSION_TIME.to_owned(), session::format(&options.session_time)),
        (attribute::ENVIRONMENT.to_owned(), options.environment.clone()),
    ]);
    if !overrides.is_empty() {
        let variables = services.project.variables(options, run, Some(area.as_str()));
        // The config's check has made sure that every name is known.
        let filled = |template: &String| variables.fill(template).unwrap_or_else(|_| template.clone());
        attributes.extend(overrides.iter().map(|(name, template)| (name.clone(), filled(template))));
    }
    let covered = covers.iter().map(NodeId::as_str).collect::<Vec<_>>().join(",");
    if !covered.is_empty() {
        // Too long a list stands for all areas: one that is not started can be run by hand, but a second run cannot be undone.
        let covered = if covered.len() > LONGEST_ATTRIBUTE { "*".to_owned() } else { covered };
        attributes.insert(attribute::COVERS.to_owned(), covered);
    }
    Some(Message { topic: services.environment.topic().to_owned(), data: Message::SUCCESS.to_owned(), attributes })
}

/// The message as the outbox stores it.
pub(super) fn for_outbox(services: &Services, mut message: Message) -> Message {
    message.attributes = masking::conceal(&services.project, &message.attributes);
    message.attributes.insert(attribute::ID.to_owned(), uuid::Uuid::new_v4().to_string());
    message
}

/// The events of the first messages, which the bus now has, and why the next one did not follow them.
pub(super) type Sent = (Vec<Event>, Option<String>);

/// Puts stored messages on the bus, in order. Whenever the power fails, none is out ahead of the success that it tells
/// of, and none that counts as sent is lost.
pub(super) async fn send(services: &Services, journal: &Journal, stored: &[Message]) -> Sent {
    let mut events = Vec::new();
    let publish = async {
        journal.flush().await.map_err(|error| error.to_string())?;
        for message in stored {
            let message = Message { attributes: masking::reveal(&message.attributes)?, ..message.clone() };
            services.bus.publish(&message).await.map_err(|error| error.to_string())?;
            events.push(Event::Message(masking::message(&services.secrets, &message)));
        }
        Ok::<(), String>(())
    };
    let mut fault = publish.await.err();
    if !events.is_empty()
        && let Err(error) = services.bus.flush().await
    {
        (events, fault) = (Vec::new(), Some(error.to_string()));
    }
    (events, fault.map(|fault| masking::text(&services.secrets, &fault)))
}

impl Engine {
    /// Sends the environment's announcements that a crash or an outage left in the outbox.
    pub async fn flush_outbox(&self) -> Result<(), EngineError> {
        let journal = self.journal()?;
        for unsent in journal.unsent(self.environment(), None)? {
            let (events, fault) = send(&self.services, &journal, &[unsent.message]).await;
            fault.map_or(Ok(()), |fault| Err(EngineError::Broken(fault)))?;
            // A run that was reopened meanwhile sends it again, under the same id.
            if let Some(lease) = journal.lease(unsent.run, self.environment())? {
                journal.commit(&lease, |writer| {
                    writer.dequeue(unsent.id).and_then(|()| writer.append(Timestamp::now(), &events))
                })?;
            }
        }
        Ok(())
    }
}
