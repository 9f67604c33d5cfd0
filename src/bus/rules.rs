//! What may be published, and where. Both buses follow Pub/Sub's rules, so what passes in dev passes in prod.

use super::BusError;
use crate::config::{self, Environment, Project};
use crate::model::Message;

const MOST_ATTRIBUTES: usize = 100;
const LONGEST_KEY: usize = 256;
const LONGEST_VALUE: usize = 1024;
const LONGEST_DATA: usize = 10_000_000;

/// `projects/PROJECT/topics/NAME` as its two parts; a bare name is in `project`.
pub(super) fn split_topic<'a>(project: &'a str, topic: &'a str) -> (&'a str, &'a str) {
    let (named, name) = config::split_topic(topic);
    (named.unwrap_or(project), name)
}

/// Whether a topic or a subscription can be called so.
pub(super) fn is_resource_name(name: &str) -> bool {
    (1..=255).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~+%".contains(&byte))
}

pub fn check_message(message: &Message) -> Result<(), BusError> {
    let refuse = |why: String| Err(BusError(format!("cannot publish to {}: {why}", message.topic)));
    if !is_resource_name(split_topic("", &message.topic).1) {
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

/// Refuses a topic that belongs to another environment: its announcements', or any in a project that only it uses.
pub fn check_topic(project: &Project, environment: &Environment, topic: &str) -> Result<(), BusError> {
    // The embedded bus reaches nobody else, whatever the topic is called.
    let Some(own) = &environment.pubsub else { return Ok(()) };
    let target = split_topic(&own.project, topic);
    let is_in = |environment: &Environment| {
        environment.pubsub.as_ref().is_some_and(|pubsub| pubsub.project == target.0)
            || environment.bigquery.as_ref().is_some_and(|bigquery| bigquery.project == target.0)
    };
    let owner = project.environments.values().filter(|other| other.name != environment.name).find(|other| {
        let announces =
            other.pubsub.as_ref().is_some_and(|pubsub| split_topic(&pubsub.project, &pubsub.topic) == target);
        announces || (is_in(other) && !is_in(environment))
    });
    match owner {
        Some(other) => Err(BusError(format!(
            "environment {} may not publish to {topic}, which belongs to environment {}",
            environment.name, other.name
        ))),
        None => Ok(()),
    }
}
