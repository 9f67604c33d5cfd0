//! An area's success message, and its way from the outbox to the bus.

use jiff::Timestamp;

use super::{Engine, EngineError, masking};
use crate::journal::{Journal, Unsent};
use crate::model::{Event, Message, NodeId, Phase, RunId, RunOptions, Vars, attribute, session};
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

/// Puts a stored message on the bus, and gives the event that records it.
pub(super) async fn send(services: &Services, stored: &Message) -> Result<Event, String> {
    let message = Message { attributes: masking::reveal(&stored.attributes)?, ..stored.clone() };
    let sent = services.bus.publish(&message).await;
    sent.map_err(|error| masking::text(&services.secrets, &error.to_string()))?;
    Ok(Event::Message(masking::message(&services.secrets, &message)))
}

/// The announcements that `run` should send: its own, and those of runs that have ended.
pub(super) fn left_over(journal: &Journal, environment: &str, run: Option<RunId>) -> Result<Vec<Unsent>, EngineError> {
    let mut left = Vec::new();
    for unsent in journal.unsent(environment)? {
        if Some(unsent.run) == run || journal.run(unsent.run)?.is_some_and(|summary| summary.phase != Phase::Started) {
            left.push(unsent);
        }
    }
    Ok(left)
}

impl Engine {
    /// Sends the environment's announcements that a crash or an outage left in the outbox.
    pub async fn flush_outbox(&self) -> Result<(), EngineError> {
        let journal = self.journal()?;
        for unsent in left_over(&journal, self.environment(), None)? {
            let event = send(&self.services, &unsent.message).await.map_err(EngineError::Broken)?;
            // A run that was reopened meanwhile sends it again, under the same id.
            if let Some(lease) = journal.lease(unsent.run, self.environment())? {
                journal.commit(&lease, |writer| {
                    writer.dequeue(unsent.id).and_then(|()| writer.append(Timestamp::now(), &[event]))
                })?;
            }
        }
        Ok(())
    }
}
