//! The embedded bus: an SQLite file for each environment, and a bell file whose change wakes its listeners.

use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use indexmap::IndexMap;
use jiff::{SignedDuration, Timestamp};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use rusqlite::{Connection, TransactionBehavior, params};
use tokio::sync::Notify;

use super::{Bus, BusError, Delivery, News, Receiver, check_message};
use crate::config::Environment;
use crate::journal::{Secrets, file_name, sqlite};
use crate::model::{Message, attribute};

/// As long as Pub/Sub can keep a message.
const RETENTION: SignedDuration = SignedDuration::from_hours(31 * 24);

/// Old messages are deleted by one publish in this many.
const PRUNE_EVERY: i64 = 256;

const MOST_AT_ONCE: u32 = 256;

/// Looking unasked catches a message whose publisher died before ringing, and file systems that report no changes.
const POLL_WITH_BELL: Duration = Duration::from_secs(2);
const POLL_WITHOUT_BELL: Duration = Duration::from_millis(25);

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Clone)]
pub struct Embedded(Arc<Files>);

struct Files {
    database: PathBuf,
    log: sqlite::Log,
    bell: PathBuf,
    topic: String,
    secrets: Secrets,
    connection: Mutex<Option<Connection>>,
}

impl Embedded {
    pub fn new(environment: &Environment, dir: &Path, secrets: Secrets) -> Self {
        let name = file_name(&environment.name);
        let database = dir.join(format!("{name}.sqlite"));
        Self(Arc::new(Files {
            log: sqlite::Log::of(&database),
            database,
            bell: dir.join(format!("{name}.bell")),
            topic: environment.topic().to_owned(),
            secrets,
            connection: Mutex::new(None),
        }))
    }

    /// Off the async threads, since another process may have the file locked.
    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection, &Files) -> Fallible<T> + Send + 'static,
    ) -> Result<T, BusError> {
        let files = self.0.clone();
        let task = tokio::task::spawn_blocking(move || {
            let mut slot = files.connection.lock().unwrap_or_else(PoisonError::into_inner);
            let connection = match &mut *slot {
                Some(connection) => connection,
                empty => empty.insert(connect(&files.database)?),
            };
            work(connection, &files)
        });
        let result = task.await.unwrap_or_else(|error| Err(error.into()));
        result.map_err(|cause| self.error(&cause))
    }

    fn error(&self, cause: &dyn std::fmt::Display) -> BusError {
        BusError(format!("cannot use the embedded bus {}: {cause}", self.0.database.display()))
    }
}

/// The file lies beside the journal and only listeners read it, so all that they do not act on is masked.
fn masked(message: &Message, secrets: &Secrets) -> Message {
    use attribute::{COVERS, ENVIRONMENT, ID, SESSION_TIME, SUBJECT_AREA};
    let mut message = message.clone();
    let acted_on = |name: &str| [SUBJECT_AREA, SESSION_TIME, ENVIRONMENT, ID, COVERS].contains(&name);
    let values = message.attributes.iter_mut().filter(|(name, _)| !acted_on(name)).map(|(_, value)| value);
    for text in values.chain(Some(&mut message.data).filter(|data| **data != Message::SUCCESS)) {
        *text = secrets.mask(text).into_owned();
    }
    message
}

fn connect(path: &Path) -> Fallible<Connection> {
    sqlite::create(path)?;
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(sqlite::BUSY_LIMIT)?;
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    match connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? {
        0 => {
            sqlite::enable_wal(&connection)?;
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction.execute_batch(include_str!("embedded.sql"))?;
            transaction.commit()?;
        }
        1 => {}
        newer => return Err(format!("it has format {newer}, from a newer dagdeck; upgrade dagdeck").into()),
    }
    Ok(connection)
}

#[async_trait]
impl Bus for Embedded {
    async fn publish(&self, message: &Message) -> Result<(), BusError> {
        check_message(message)?;
        let message = masked(message, &self.0.secrets);
        self.with(move |connection, files| {
            let now = Timestamp::now();
            let sql = "INSERT INTO messages (id, published, topic, data, attributes) VALUES (?, ?, ?, ?, ?)";
            let (id, attributes) = (uuid::Uuid::new_v4().to_string(), serde_json::to_string(&message.attributes)?);
            let values = params![id, now.as_microsecond(), message.topic, message.data, attributes];
            if connection.prepare_cached(sql)?.insert(values)? % PRUNE_EVERY == 0 {
                connection.execute("DELETE FROM messages WHERE published < ?", [(now - RETENTION).as_microsecond()])?;
            }
            // There is a bell only once someone has listened.
            if let Ok(mut bell) = std::fs::File::options().write(true).open(&files.bell) {
                let _ = bell.write_all(b"\n");
            }
            Ok(())
        })
        .await
    }

    async fn flush(&self) -> Result<(), BusError> {
        self.0.log.flush().await.map_err(|cause| self.error(&cause))
    }

    /// Only listeners read this bus, and they drop repeats.
    fn at_once(&self) -> usize {
        MOST_AT_ONCE as usize
    }

    async fn receiver(&self) -> Result<Box<dyn Receiver>, BusError> {
        self.with(|_, files| Ok(crate::private::append(&files.bell)?)).await?;
        let rung = Arc::new(Notify::new());
        let ring = rung.clone();
        let watcher = notify::recommended_watcher(move |_| ring.notify_one())
            .and_then(|mut watcher| watcher.watch(&self.0.bell, RecursiveMode::NonRecursive).map(|()| watcher));
        Ok(Box::new(Cursors { bus: self.clone(), positions: IndexMap::new(), rung, watcher: watcher.ok() }))
    }
}

struct Cursors {
    bus: Embedded,
    /// For each area, the last message that was given out.
    positions: IndexMap<String, i64>,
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
        Ok((row.get(0)?, Delivery { areas: Vec::new(), id: row.get(1)?, published, message }))
    })?;
    rows.collect()
}

#[async_trait]
impl Receiver for Cursors {
    async fn subscribe(&mut self, area: &str) -> Result<(), BusError> {
        // As on Pub/Sub, a new subscription gets only what is published after it.
        let sql = "INSERT INTO subscriptions VALUES (?, (SELECT coalesce(max(position), 0) FROM messages))
                   ON CONFLICT DO UPDATE SET position = position RETURNING position";
        let name = area.to_owned();
        let position = self.bus.with(move |connection, _| Ok(connection.query_one(sql, [name], |row| row.get(0))?));
        self.positions.insert(area.to_owned(), position.await?);
        Ok(())
    }

    async fn next(&mut self) -> Result<News, BusError> {
        let Some(&oldest) = self.positions.values().min() else { return std::future::pending().await };
        loop {
            let found =
                self.bus.with(move |connection, files| messages_after(connection, &files.topic, oldest)).await?;
            if !found.is_empty() {
                let deliveries = found.into_iter().map(|(position, mut delivery)| {
                    for (area, given) in self.positions.iter_mut().filter(|(_, given)| **given < position) {
                        *given = position;
                        delivery.areas.push(area.clone());
                    }
                    delivery
                });
                return Ok(News::Deliveries(deliveries.collect()));
            }
            let pause = if self.watcher.is_some() { POLL_WITH_BELL } else { POLL_WITHOUT_BELL };
            let _ = tokio::time::timeout(pause, self.rung.notified()).await;
        }
    }

    async fn acknowledge(&mut self) -> Result<(), BusError> {
        let positions = self.positions.clone();
        let save = move |connection: &mut Connection, _: &Files| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (area, position) in positions {
                let sql = "UPDATE subscriptions SET position = ? WHERE area = ?";
                transaction.prepare_cached(sql)?.execute(params![position, area])?;
            }
            Ok(transaction.commit()?)
        };
        self.bus.with(save).await
    }

    async fn close(self: Box<Self>) {}
}
