//! The embedded bus: an SQLite file for each environment, and a bell file whose change wakes its listeners.

mod receiver;

use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, TransactionBehavior, params};

use super::{Bus, BusError, Receiver, check_message};
use crate::config::Environment;
use crate::journal::{Secrets, file_name, sqlite};
use crate::model::{Message, attribute};

/// As long as Pub/Sub can keep a message.
const RETENTION: SignedDuration = SignedDuration::from_hours(31 * 24);

/// Old messages are deleted by one publish in this many.
const PRUNE_EVERY: i64 = 256;

const MOST_AT_ONCE: u32 = 256;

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
            transaction.execute_batch(include_str!("schema.sql"))?;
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
        Ok(Box::new(receiver::Cursor::new(self.clone())))
    }
}
