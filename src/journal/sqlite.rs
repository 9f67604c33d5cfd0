//! Setting up an SQLite file that several processes share.

use std::io;
use std::path::Path;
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
