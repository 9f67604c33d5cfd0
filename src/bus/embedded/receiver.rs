//! Receiving from the embedded bus: one place in its messages, for any number of subscriptions.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use jiff::Timestamp;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use rusqlite::{Connection, params};
use tokio::sync::Notify;

use super::{Embedded, Fallible, MOST_AT_ONCE};
use crate::bus::{BusError, Delivery, News, Receiver};
use crate::model::Message;

/// Looking unasked catches a message whose publisher died before ringing, and file systems that report no changes.
const POLL_WITH_BELL: Duration = Duration::from_secs(2);
const POLL_WITHOUT_BELL: Duration = Duration::from_millis(25);

/// Saving writes a row for each area. What a killed listener had not saved comes again, and is dropped as a duplicate.
const SAVE_EVERY: Duration = Duration::from_secs(1);

pub struct Cursor {
    bus: Embedded,
    areas: Arc<HashSet<String>>,
    /// The last message that was given out, which every area has had.
    position: i64,
    /// The areas that have had later ones too, each with the last of those.
    ahead: Vec<(String, i64)>,
    /// What `position` was at the last acknowledgement, while that is not saved.
    unsaved: Option<i64>,
    saved_at: Option<Instant>,
    rung: Arc<Notify>,
    watcher: Option<RecommendedWatcher>,
}

fn messages_after(connection: &Connection, topic: &str, position: i64) -> Fallible<Vec<(i64, Delivery)>> {
    let sql = "SELECT position, id, published, data, attributes FROM messages
               WHERE position > ? AND topic = ? ORDER BY position LIMIT ?";
    let mut statement = connection.prepare_cached(sql)?;
    let rows = statement.query_and_then(params![position, topic, MOST_AT_ONCE], |row| {
        let attributes = serde_json::from_str(row.get_ref(4)?.as_str()?)?;
        let message = Message { topic: topic.to_owned(), data: row.get(3)?, attributes };
        let published = Timestamp::from_microsecond(row.get(2)?)?;
        Ok((row.get(0)?, Delivery { areas: Arc::default(), id: row.get(1)?, published, message }))
    })?;
    rows.collect()
}

impl Cursor {
    pub fn new(bus: Embedded) -> Self {
        let rung = Arc::new(Notify::new());
        let ring = rung.clone();
        let watcher = notify::recommended_watcher(move |_| ring.notify_one())
            .and_then(|mut watcher| watcher.watch(&bus.0.bell, RecursiveMode::NonRecursive).map(|()| watcher));
        let (areas, ahead) = Default::default();
        Self { bus, areas, position: i64::MAX, ahead, unsaved: None, saved_at: None, rung, watcher: watcher.ok() }
    }

    /// Moves on to a message, and gives the areas that have not had it.
    fn advance(&mut self, position: i64) -> Arc<HashSet<String>> {
        self.position = position;
        self.ahead.retain(|(_, had)| *had >= position);
        let mut areas = self.areas.clone();
        self.ahead.iter().for_each(|(area, _)| _ = Arc::make_mut(&mut areas).remove(area));
        areas
    }

    /// Safe to cancel.
    async fn save(&mut self) -> Result<(), BusError> {
        let Some(position) = self.unsaved else { return Ok(()) };
        let sql =
            "UPDATE subscriptions SET position = ?1 WHERE position < ?1 AND area IN (SELECT value FROM json_each(?2))";
        let areas = self.areas.clone();
        let save = move |connection: &mut Connection, _: &_| {
            Ok(connection.execute(sql, params![position, serde_json::to_string(&areas)?])?)
        };
        self.bus.with(save).await?;
        (self.unsaved, self.saved_at) = (None, Some(Instant::now()));
        Ok(())
    }

    async fn save_if_due(&mut self) -> Result<(), BusError> {
        if self.saved_at.is_none_or(|last| last.elapsed() >= SAVE_EVERY) { self.save().await } else { Ok(()) }
    }
}

#[async_trait]
impl Receiver for Cursor {
    async fn subscribe(&mut self, area: &str) -> Result<(), BusError> {
        // What was acknowledged so far is not the new area's to skip.
        self.save().await?;
        // As on Pub/Sub, a new subscription gets only what is published after it.
        let sql = "INSERT INTO subscriptions VALUES (?, (SELECT coalesce(max(position), 0) FROM messages))
                   ON CONFLICT DO UPDATE SET position = position RETURNING position";
        let name = area.to_owned();
        let position = self.bus.with(move |connection, _| Ok(connection.query_one(sql, [name], |row| row.get(0))?));
        let position: i64 = position.await?;
        if position < self.position {
            let ahead: HashSet<&String> = self.ahead.iter().map(|(area, _)| area).collect();
            let level = self.areas.iter().filter(|area| !ahead.contains(area));
            let level: Vec<_> = level.map(|area| (area.clone(), self.position)).collect();
            self.ahead.extend(level);
            self.position = position;
        } else if position > self.position {
            self.ahead.push((area.to_owned(), position));
        }
        Arc::make_mut(&mut self.areas).insert(area.to_owned());
        Ok(())
    }

    async fn next(&mut self) -> Result<News, BusError> {
        loop {
            let last = self.position;
            let found = self.bus.with(move |connection, files| messages_after(connection, &files.topic, last)).await?;
            if !found.is_empty() {
                let given = |(position, delivery)| Delivery { areas: self.advance(position), ..delivery };
                return Ok(News::Deliveries(found.into_iter().map(given).collect()));
            }
            self.save_if_due().await?;
            let pause = if self.watcher.is_some() { POLL_WITH_BELL } else { POLL_WITHOUT_BELL };
            let _ = tokio::time::timeout(pause, self.rung.notified()).await;
        }
    }

    async fn acknowledge(&mut self) -> Result<(), BusError> {
        self.unsaved = Some(self.position);
        self.save_if_due().await
    }

    async fn close(mut self: Box<Self>) {
        let _ = self.save().await;
    }
}
