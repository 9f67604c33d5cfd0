//! What may be published, and where. Both buses follow Pub/Sub's rules, so what passes in dev passes in prod.

use super::BusError;
use crate::config::{Environment, Project};
use crate::model::Message;

const MOST_ATTRIBUTES: usize = 100;
const LONGEST_KEY: usize = 256;
const LONGEST_VALUE: usize = 1024;
const LONGEST_DATA: usize = 10_000_000;

/// Whether a topic or a subscription can be called so.
pub(super) fn is_resource_name(name: &str) -> bool {
    (1..=255).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~+%".contains(&byte))
}

pub fn check_message(message: &Message) -> Result<(), BusError> {
    let refuse = |why: String| Err(BusError(format!("cannot publish to {}: {why}", message.topic)));
    if !is_resource_name(&message.topic) {
        return refuse("a topic's name takes up to 255 letters, digits and - _ . ~ + %".to_owned());
    }
    if message.data.is_empty() && message.attributes.is_empty() {
        return refuse("a message needs text or an attribute".to_owned());
    }
    if message.data.len() > LONGEST_DATA {
        return refuse(format!("the message has {} bytes, and the limit is {LONGEST_DATA}", message.data.len()));
    }
    if message.attributes.len() > MOST_ATTRIBUTES {
        return refuse(format!("it has {} attributes, and the limit is {MOST_ATTRIBUTES}", message.attributes.len()));
    }
    for (key, value) in &message.attributes {
        if key.is_empty() || key.len() > LONGEST_KEY || key.starts_with("goog") {
            return refuse(format!(
                "attribute `{key}` needs a name of 1 to {LONGEST_KEY} bytes, not starting in `goog`"
            ));
        }
        if value.len() > LONGEST_VALUE {
            return refuse(format!("attribute `{key}` has {} bytes, and the limit is {LONGEST_VALUE}", value.len()));
        }
    }
    Ok(())
}

/// Refuses the topic that another environment announces on.
pub fn check_topic(project: &Project, environment: &Environment, topic: &str) -> Result<(), BusError> {
    // The embedded bus reaches nobody else, whatever the topic is called.
    let Some(own) = &environment.pubsub else { return Ok(()) };
    let mut others = project.environments.values().filter(|other| other.name != environment.name);
    let owner =
        others.find(|other| other.pubsub.as_ref().is_some_and(|its| its.project == own.project && its.topic == topic));
    match owner {
        Some(other) => Err(BusError(format!(
            "environment {} may not publish to {topic}, which belongs to environment {}",
            environment.name, other.name
        ))),
        None => Ok(()),
    }
}
