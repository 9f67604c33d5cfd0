//! Setting up an SQLite file that several processes share, and bringing its commits to the disk.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode};

/// How long a transaction waits for another process's.
pub const BUSY_LIMIT: Duration = Duration::from_secs(60);

/// Makes an empty file that is its owner's alone, unless there is one.
///
/// SQLite would let the umask choose the mode, and gives its side files that of the database.
pub fn create(path: &Path) -> io::Result<()> {
    // Closing a second handle to an existing file would drop the locks of this process's other connections.
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    if !path.exists() {
        crate::private::append(path)?;
    }
    Ok(())
}

/// SQLite does not wait for this change when two processes make it at once.
pub fn enable_wal(connection: &Connection) -> rusqlite::Result<()> {
    let limit = Instant::now() + BUSY_LIMIT;
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && Instant::now() < limit => {
                std::thread::sleep(Duration::from_millis(2));
            }
            result => return result,
        }
    }
}

/// A database's write-ahead log. A commit is on the disk once that is, so no connection has to wait for it.
pub struct Log {
    path: PathBuf,
    asked: AtomicU64,
    /// How many calls of `flush` had been made when the last one that reached the disk began.
    served: tokio::sync::Mutex<u64>,
}

impl Log {
    pub fn of(database: &Path) -> Self {
        let mut path = database.to_owned();
        path.as_mut_os_string().push("-wal");
        Self { path, asked: AtomicU64::new(0), served: tokio::sync::Mutex::new(0) }
    }

    /// Calls that come while the disk is busy share the next write. The database must be open.
    pub async fn flush(&self) -> io::Result<()> {
        let turn = self.asked.fetch_add(1, Ordering::SeqCst);
        let mut served = self.served.lock().await;
        if *served <= turn {
            let (asked, path) = (self.asked.load(Ordering::SeqCst), self.path.clone());
            // SQLite has no lock on this file, so closing it drops none.
            match tokio::task::spawn_blocking(move || std::fs::File::open(path)?.sync_data()).await? {
                // A database that was restored by `VACUUM INTO` keeps no log, and each of its commits waits for the disk.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                result => result?,
            }
            *served = asked;
        }
        Ok(())
    }
}
