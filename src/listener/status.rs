//! What a listener shows of itself.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use jiff::Timestamp;
use tokio::sync::watch;

use crate::bus::Delivery;
use crate::journal::Secrets;
use crate::journal::logs::plain;
use crate::model::Message;

const MOST_MESSAGES: usize = 200;

/// In characters. Anyone who may publish chooses these texts.
const LONGEST_TEXT: usize = 300;

/// It is published on a `tokio::sync::watch` channel. Every text in it is plain and masked.
#[derive(Clone, Debug, Default)]
pub struct Status {
    /// The latest messages, oldest first, each with what came of it.
    pub messages: Vec<(Timestamp, Message, String)>,
    pub areas: Vec<AreaStatus>,
    /// The latest trouble that is not mended.
    pub notice: Option<String>,
    /// How many runs it has under way, which end with it.
    pub running: usize,
}

#[derive(Clone, Debug)]
pub struct AreaStatus {
    pub area: String,
    pub next_slot: Option<Timestamp>,
    /// For the latest open join, its session time; `waits_for` has the upstreams that have not announced it.
    pub session_time: Option<String>,
    pub waits_for: Vec<String>,
}

/// Takes one line for a person to read.
pub type Logger = Arc<dyn Fn(&str) + Send + Sync>;

/// What a trouble is about.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Area(String),
    /// The area in this row, which another listener has.
    Standby(usize),
    Bus,
    Config,
    Outbox,
}

/// Writes to the status and to the log.
pub(super) struct Board {
    pub status: watch::Sender<Status>,
    secrets: Secrets,
    logger: Logger,
    /// Oldest first.
    troubles: Mutex<IndexMap<Subject, String>>,
}

impl Board {
    pub fn new(status: Status, secrets: Secrets, logger: Logger) -> Self {
        Self { status: watch::Sender::new(status), secrets, logger, troubles: Mutex::default() }
    }

    fn clean(&self, text: &str) -> String {
        plain(self.secrets.mask(text).replace(['\n', '\r'], " ").as_bytes()).into_owned()
    }

    fn shorten(&self, text: &str) -> String {
        self.clean(text).chars().take(LONGEST_TEXT).collect()
    }

    pub fn log(&self, line: &str) {
        (self.logger)(&self.clean(line));
    }

    /// Shows a trouble until `mended` is called for its subject. It is logged once, however often it is met.
    pub fn trouble(&self, subject: Subject, text: &str) {
        let text = self.clean(text);
        self.change_troubles(|troubles| {
            if troubles.get(&subject) != Some(&text) {
                (self.logger)(&text);
                troubles.shift_remove(&subject);
                troubles.insert(subject, text);
            }
        });
    }

    pub fn mended(&self, subject: Subject) {
        self.change_troubles(|troubles| _ = troubles.shift_remove(&subject));
    }

    fn change_troubles(&self, change: impl FnOnce(&mut IndexMap<Subject, String>)) {
        let mut troubles = self.troubles.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut troubles);
        let latest = troubles.last().map(|(_, text)| text.clone());
        self.status.send_if_modified(|status| std::mem::replace(&mut status.notice, latest.clone()) != latest);
    }
}

/// The bus's ids of `Status::messages`. On Pub/Sub a message comes once for each area, and is shown once.
#[derive(Default)]
pub(super) struct Shown(VecDeque<String>);

impl Shown {
    /// `outcomes` are what the areas made of it; with none, `otherwise` is said, unless the message is known.
    pub fn add(&mut self, board: &Board, delivery: &Delivery, outcomes: &[String], otherwise: &str) {
        let known = self.0.iter().rposition(|id| *id == delivery.id);
        let text = match (outcomes, known) {
            ([], Some(_)) => return,
            ([], None) => board.shorten(otherwise),
            _ => board.clean(&outcomes.join("; ")),
        };
        let Message { topic, data, attributes } = &delivery.message;
        let attributes = attributes.iter().map(|(name, value)| (board.shorten(name), board.shorten(value)));
        let message = Message { topic: topic.clone(), data: board.shorten(data), attributes: attributes.collect() };
        let subject = message.attributes.get(crate::model::attribute::SUBJECT_AREA);
        let subject = subject.map(|subject| format!(" from {subject}")).unwrap_or_default();
        board.log(&format!("message `{}`{subject}: {text}", message.data));
        board.status.send_modify(|status| match known.and_then(|at| status.messages.get_mut(at)) {
            Some((.., said)) if said == otherwise => *said = text,
            Some((.., said)) if said.contains(&text) => {}
            Some((.., said)) => *said = format!("{said}; {text}"),
            None => {
                if self.0.len() == MOST_MESSAGES {
                    self.0.pop_front();
                    status.messages.remove(0);
                }
                self.0.push_back(delivery.id.clone());
                status.messages.push((Timestamp::now(), message, text));
            }
        });
    }
}
