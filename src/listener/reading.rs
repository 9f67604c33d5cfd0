//! Understanding a message: dagdeck's own announcements, and those of `gcloud pubsub topics publish`.

use std::collections::HashMap;

use jiff::ZonedDateTime;

use crate::bus::Delivery;
use crate::config::{Area, Project};
use crate::journal::inbox::Announcement;
use crate::model::{Message, RunOptions, attribute, session};

/// Cloud Build runs `--attribute=subjectArea="ACCOUNT"` with no shell, so the quotes arrive with the value.
fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// A trigger that binds an attribute which its message lacked passes on an empty one.
fn value<'a>(message: &'a Message, name: &str) -> Option<&'a str> {
    message.attributes.get(name).map(|value| unquoted(value)).filter(|value| !value.is_empty())
}

pub struct Reader<'p> {
    project: &'p Project,
    /// By `subjectArea`, each with the `environment` that it announces here.
    areas: HashMap<String, (&'p Area, String)>,
    /// By area, those that are after it.
    followers: HashMap<&'p str, Vec<&'p Area>>,
}

/// An area's success.
pub struct Success<'a> {
    project: &'a Project,
    delivery: &'a Delivery,
    upstream: &'a Area,
    followers: &'a [&'a Area],
    session_time: Option<ZonedDateTime>,
}

impl<'p> Reader<'p> {
    pub fn new(project: &'p Project, options: &RunOptions) -> Self {
        let announcing = project.areas.values().filter_map(|area| {
            let renamed = area.announce.as_ref()?.get(attribute::ENVIRONMENT);
            let renamed = renamed.and_then(|name| project.variables(options, None, Some(&area.name)).fill(name).ok());
            let environment = renamed.as_deref().map_or(options.environment.as_str(), unquoted);
            Some((unquoted(&area.subject()).to_owned(), (area, environment.to_owned())))
        });
        let mut followers: HashMap<_, Vec<_>> = HashMap::new();
        for area in project.areas.values() {
            area.after.iter().for_each(|upstream| followers.entry(upstream.as_str()).or_default().push(area));
        }
        Self { project, areas: announcing.collect(), followers }
    }

    /// The error says why the message is of no use.
    pub fn read<'a>(&'a self, delivery: &'a Delivery) -> Result<Success<'a>, String> {
        let message = &delivery.message;
        let subject = value(message, attribute::SUBJECT_AREA).ok_or("it has no subjectArea")?;
        let (upstream, here) = self.areas.get(subject).ok_or("no area announces that subjectArea")?;
        if !unquoted(&message.data).eq_ignore_ascii_case(Message::SUCCESS) {
            return Err(format!("it does not say {}", Message::SUCCESS));
        }
        if let Some(other) = value(message, attribute::ENVIRONMENT).filter(|name| name != here) {
            return Err(format!("it is for environment {other}"));
        }
        let stated = value(message, attribute::SESSION_TIME).map(|text| session::parse(text, &self.project.timezone));
        let session_time = stated.transpose().map_err(|error| format!("{}: {error}", attribute::SESSION_TIME))?;
        let followers = self.followers.get(upstream.name.as_str()).map_or(&[][..], Vec::as_slice);
        Ok(Success { project: self.project, delivery, upstream, followers, session_time })
    }
}

impl<'a> Success<'a> {
    /// The success as each area sees it that it was delivered to and that is after it.
    pub fn announcements(&self) -> impl Iterator<Item = Announcement<'a>> {
        let Self { project, delivery, upstream, followers, .. } = *self;
        followers.iter().filter(move |area| delivery.areas.contains(&area.name)).map(move |&area| {
            let session_time = self.session_time.clone().unwrap_or_else(|| {
                // An upstream with no schedule joins the session of those that have one.
                let schedule = project.schedule_of(&upstream.name).or_else(|| project.schedule_of(&area.name));
                session::default_at(&delivery.published.to_zoned_datetime(project.timezone.clone()), schedule)
            });
            let covers = value(&delivery.message, attribute::COVERS).unwrap_or_default();
            Announcement {
                area,
                upstream: &upstream.name,
                id: value(&delivery.message, attribute::ID).unwrap_or(&delivery.id),
                session_time: session_time.timestamp(),
                published: delivery.published,
                covered: covers.split(',').any(|name| [area.name.as_str(), "*"].contains(&name.trim())),
            }
        })
    }
}
