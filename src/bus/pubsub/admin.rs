//! Looking up and creating topics and subscriptions.
//!
//! These are two plain HTTP calls. The library's own leaves `name` out of the body, which an emulator refuses.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::StreamExt;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::{FIX, access, endpoint, subscription_path, topic_path, unusable};
use crate::bus::{BusError, check_topic};
use crate::config::{Environment, Project, PubSubConfig, StepKind};
use crate::google::{Access, root_cause};

const CALL_LIMIT: Duration = Duration::from_secs(10);
const CALLS_AT_ONCE: usize = 16;

/// One line of `dagdeck doctor`.
#[derive(Clone, Debug)]
pub struct Finding {
    pub ok: bool,
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("does not exist; {FIX}")]
    Missing,
    #[error("is attached to {0}, not to this environment's topic; delete it, and {FIX} anew")]
    OtherTopic(String),
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    /// The least roles that publish and subscribe may not look anything up.
    #[error("cannot be looked up with these credentials ({0}); that takes roles/pubsub.viewer")]
    Hidden(String),
    #[error("cannot be used: {0}")]
    Other(String),
}

pub(super) struct Admin {
    access: Access,
    http: reqwest::Client,
}

impl Admin {
    pub fn new(access: Access) -> Result<Self, BusError> {
        let builder = reqwest::Client::builder().timeout(CALL_LIMIT);
        let builder = if access.emulator.is_some() { builder.no_proxy() } else { builder };
        Ok(Self { http: builder.build().map_err(|error| unusable(&error))?, access })
    }

    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<(StatusCode, Value), Fault> {
        let headers = self.access.headers().await.map_err(|error| Fault::Unreachable(error.message))?;
        let url = format!("{}/v1/{}", endpoint(&self.access), path.replace('%', "%25").replace('+', "%2B"));
        let mut request = self.http.request(method, url).headers(headers);
        if let Some(body) = body {
            request = request.json(&body);
        }
        let reply = request.send().await.map_err(|error| match root_cause(&error) {
            cause if error.is_connect() || error.is_timeout() => Fault::Unreachable(cause),
            cause if self.access.emulator.is_some() => Fault::Other(format!(
                "{cause}. If the emulator has a port of its own for HTTP, name that one in PUBSUB_EMULATOR_HOST"
            )),
            cause => Fault::Other(cause),
        })?;
        Ok((reply.status(), reply.json().await.unwrap_or_default()))
    }

    /// Whether a topic exists, or with `topic`, a subscription to that topic.
    pub async fn find(&self, path: &str, topic: Option<&str>) -> Result<(), Fault> {
        match self.call(Method::GET, path, None).await? {
            (StatusCode::OK, found) => match (found["topic"].as_str(), topic) {
                // The project can be named by id on one side and by number on the other.
                (Some(has), Some(wanted)) if has.rsplit('/').next() != wanted.rsplit('/').next() => {
                    Err(Fault::OtherTopic(has.to_owned()))
                }
                _ => Ok(()),
            },
            (StatusCode::NOT_FOUND, _) => Err(Fault::Missing),
            (status @ StatusCode::FORBIDDEN, reply) => Err(Fault::Hidden(complaint(status, &reply))),
            (status, reply) => Err(Fault::Other(complaint(status, &reply))),
        }
    }

    async fn create(&self, path: &str, topic: Option<&str>) -> Result<(), String> {
        let body = match topic {
            None => json!({"name": path}),
            // By default a subscription vanishes after 31 idle days, which a monthly area can reach.
            Some(topic) => json!({"name": path, "topic": topic, "ackDeadlineSeconds": 60, "expirationPolicy": {}}),
        };
        match self.call(Method::PUT, path, Some(body)).await.map_err(|fault| format!("it {fault}"))? {
            (status, _) if status.is_success() || status == StatusCode::CONFLICT => Ok(()),
            (status, reply) => Err(complaint(status, &reply)),
        }
    }

    async fn examine(&self, path: &str, topic: Option<&str>, fix: bool) -> Finding {
        let (ok, verdict) = match self.find(path, topic).await {
            Ok(()) => (true, "exists".to_owned()),
            Err(Fault::Missing) if fix => match self.create(path, topic).await {
                Ok(()) => (true, "was created".to_owned()),
                Err(cause) => (false, format!("does not exist and cannot be created: {cause}")),
            },
            Err(fault) => (matches!(fault, Fault::Hidden(_)), fault.to_string()),
        };
        let kind = if topic.is_some() { "subscription" } else { "topic" };
        Finding { ok, text: format!("{kind} {path} {verdict}") }
    }
}

fn complaint(status: StatusCode, reply: &Value) -> String {
    reply["error"]["message"].as_str().map_or_else(|| format!("HTTP {status}"), str::to_owned)
}

/// Looks up the environment's topics, and a subscription for each area that follows another. With `fix`, creates those
/// that are missing. The embedded bus has nothing to look up.
pub async fn examine(project: &Project, environment: &Environment, fix: bool) -> Vec<Finding> {
    let Some(config) = &environment.pubsub else { return Vec::new() };
    let admin = match access(config).await.and_then(Admin::new) {
        Ok(admin) => admin,
        Err(error) => return vec![Finding { ok: false, text: error.to_string() }],
    };
    let own = topic_path(config, &config.topic);
    let mut findings = vec![admin.examine(&own, None, fix).await];
    for topic in step_topics(project, environment, config).iter().filter(|topic| **topic != own) {
        findings.push(admin.examine(topic, None, fix).await);
    }
    let followers = project.areas.values().filter(|area| !area.external && !area.after.is_empty());
    let lookups =
        followers.map(|area| async { admin.examine(&subscription_path(config, &area.name), Some(&own), fix).await });
    findings
        .extend(futures::stream::iter(lookups.collect::<Vec<_>>()).buffered(CALLS_AT_ONCE).collect::<Vec<_>>().await);
    findings
}

/// The topics of `publish` steps that are known before a run.
fn step_topics(project: &Project, environment: &Environment, config: &PubSubConfig) -> BTreeSet<String> {
    let named = project.steps().filter_map(|step| match &step.kind {
        StepKind::Publish(publish) => publish.topic.as_deref(),
        _ => None,
    });
    let own = named.filter(|topic| !topic.contains('$') && check_topic(project, environment, topic).is_ok());
    own.map(|topic| topic_path(config, topic)).collect()
}
