//! Opening the journal's SQLite file, and the transactions that all access goes through.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use rusqlite::types::Type;
use rusqlite::{Connection, ErrorCode, Row, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::shapes::Shapes;
use super::{StateDir, sqlite};

/// Entry N takes a journal from format N to format N + 1. Released entries never change.
const MIGRATIONS: &[&[&str]] = &[&[include_str!("schema.sql"), include_str!("inbox.sql")]];

/// A commit changes a few rows, and writes each of their pages whole.
const PAGE_SIZE: u32 = 1024;

/// A checkpoint waits for the disk, and no step starts meanwhile. Closing the journal makes one too.
const CHECKPOINT_PAGES: u32 = 8192;

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("cannot use {}: {cause}{}", .path.display(), file_advice(.cause))]
    File { path: PathBuf, cause: std::io::Error },
    #[error("cannot use the journal {}: {cause}{}", .path.display(), advice(.cause))]
    Database { path: PathBuf, cause: rusqlite::Error },
    #[error(
        "the journal {} has format {found}, from a newer dagdeck (this one reads up to {}); upgrade dagdeck",
        .path.display(),
        MIGRATIONS.len()
    )]
    Newer { path: PathBuf, found: usize },
}

const FULL: &str = ". The disk may be full; free some space, then `dagdeck retry` goes on from what was committed";
const READ_ONLY: &str = ". Make its folder writable, or move it with DAGDECK_STATE_DIR";

fn file_advice(cause: &std::io::Error) -> &'static str {
    match cause.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => FULL,
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => READ_ONLY,
        _ => "",
    }
}

fn advice(cause: &rusqlite::Error) -> &'static str {
    const DAMAGED: &str = ". It is damaged and was left as it is; restore it, or move it aside to start a new history";
    match (cause, cause.sqlite_error_code()) {
        (_, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) => DAMAGED,
        (rusqlite::Error::FromSqlConversionFailure(..), _) => DAMAGED,
        (_, Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure)) => FULL,
        (_, Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)) => READ_ONLY,
        _ => "",
    }
}

pub type Result<T> = std::result::Result<T, JournalError>;

/// One connection, which clones share.
#[derive(Clone)]
pub struct Journal {
    connection: Arc<Mutex<Connection>>,
    log: Arc<sqlite::Log>,
    pub(super) shapes: Arc<Shapes>,
    pub(super) state: StateDir,
}

impl Journal {
    /// Opens the journal, creating it if need be, and marks the runs of dead processes as interrupted.
    pub fn open(state: &StateDir) -> Result<Self> {
        let path = state.journal();
        state.create().map_err(file_error(state.path()))?;
        sqlite::create(&path).map_err(file_error(&path))?;
        let log = Arc::new(sqlite::Log::of(&path));
        let connection = Connection::open(&path).map_err(|cause| JournalError::Database { path, cause })?;
        let connection = Arc::new(Mutex::new(connection));
        let journal = Self { connection, log, shapes: Arc::default(), state: state.clone() };
        journal.migrate()?;
        journal.recover()?;
        Ok(journal)
    }

    /// As `open`, but where there is no journal yet, nothing is created.
    pub fn open_existing(state: &StateDir) -> Result<Option<Self>> {
        state.journal().exists().then(|| Self::open(state)).transpose()
    }

    pub fn state(&self) -> &StateDir {
        &self.state
    }

    fn migrate(&self) -> Result<()> {
        let version = |connection: &Connection| {
            connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).map(|found| found as usize)
        };
        let found = self.read(|connection| {
            connection.busy_timeout(sqlite::BUSY_LIMIT)?;
            connection.set_prepared_statement_cache_capacity(64);
            version(connection)
        })?;
        if found > MIGRATIONS.len() {
            return Err(JournalError::Newer { path: self.state.journal(), found });
        }
        // A commit is in the operating system's hands when it returns, so it survives the death of any process.
        // `flush` makes it survive a power cut too.
        self.read(|connection| connection.pragma_update(None, "synchronous", "NORMAL"))?;
        self.read(|connection| connection.pragma_update(None, "wal_autocheckpoint", CHECKPOINT_PAGES))?;
        if found == MIGRATIONS.len() {
            return Ok(());
        }
        self.read(|connection| connection.pragma_update(None, "page_size", PAGE_SIZE))?;
        self.read(sqlite::enable_wal)?;
        self.write(|transaction| {
            for script in MIGRATIONS.iter().skip(version(transaction)?).copied().flatten() {
                transaction.execute_batch(script)?;
            }
            transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)
        })
    }

    fn lock(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn error(&self, cause: rusqlite::Error) -> JournalError {
        JournalError::Database { path: self.state.journal(), cause }
    }

    pub(super) fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        query(&self.lock()).map_err(|cause| self.error(cause))
    }

    /// Runs `change` in one transaction, which is rolled back if it fails.
    pub(super) fn write<T>(&self, change: impl FnOnce(&rusqlite::Transaction) -> rusqlite::Result<T>) -> Result<T> {
        let mut connection = self.lock();
        let result = connection.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|transaction| {
            let value = change(&transaction)?;
            transaction.commit().map(|()| value)
        });
        result.map_err(|cause| self.error(cause))
    }

    /// Returns once the disk has every commit so far. Commits go on meanwhile.
    pub async fn flush(&self) -> Result<()> {
        self.log.flush().await.map_err(file_error(&self.state.journal()))
    }

    /// A number that changes whenever another connection commits.
    pub fn version(&self) -> Result<i64> {
        self.read(|connection| connection.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0)))
    }
}

pub(super) fn file_error(path: &Path) -> impl FnOnce(std::io::Error) -> JournalError {
    let path = path.to_owned();
    |cause| JournalError::File { path, cause }
}

pub(super) fn to_json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn unreadable(column: usize, error: impl std::error::Error + Send + Sync + 'static) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into())
}

pub(super) fn json_at<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let text = row.get_ref(column)?.as_str().map_err(|error| unreadable(column, error))?;
    serde_json::from_str(text).map_err(|error| unreadable(column, error))
}

/// A state or a phase, which is stored as its word.
pub(super) fn word_at<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_value(row.get::<_, String>(column)?.into()).map_err(|error| unreadable(column, error))
}

pub(super) fn time_at(row: &Row, column: usize) -> rusqlite::Result<Timestamp> {
    Timestamp::from_microsecond(row.get(column)?).map_err(|error| unreadable(column, error))
}
