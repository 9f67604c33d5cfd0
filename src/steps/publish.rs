//! The `publish` step.

use super::{Attempt, Context, Failure, Report};
use crate::bus;
use crate::config::Publish;
use crate::model::Message;

pub async fn run(context: &Context, publish: &Publish, attempt: &Attempt) -> Result<(), Failure> {
    let services = &context.services;
    let topic = publish.topic.as_deref().map(|topic| context.variables.fill(topic)).transpose()?;
    let message = Message {
        topic: topic.unwrap_or_else(|| services.environment.topic().to_owned()),
        data: context.variables.fill(&publish.message)?,
        attributes: context.variables.fill_values(&publish.attributes)?,
    };
    bus::check_message(&message).map_err(Failure::last)?;
    bus::check_topic(&services.project, &services.environment, &message.topic).map_err(Failure::last)?;
    let sent = attempt.stop.requested.run_until_cancelled(services.bus.publish(&message)).await;
    sent.ok_or_else(|| Failure::new("stopped before the bus answered"))?.map_err(Failure::new)?;
    services.bus.flush().await.map_err(Failure::new)?;
    attempt.log.line(&format!("published to {}", message.topic));
    attempt.report(Report::Published(message));
    Ok(())
}
