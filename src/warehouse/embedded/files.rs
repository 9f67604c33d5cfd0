//! Making a warehouse's file, and clearing away what a dead process left beside it.

use std::fs::{self, File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use duckdb::Connection;
use nix::errno::Errno;
use nix::unistd::Pid;

use super::quote;
use crate::warehouse::WarehouseError;

/// DuckDB's logs, by what it adds to the name of their database.
const LOGS: [&str; 3] = ["wal", "wal.checkpoint", "wal.recovery"];

const SPILL: &str = "spill-";

/// A process in another container looks dead, so its folder must also have been left alone for this long.
const SPILL_AGE: Duration = Duration::from_secs(24 * 3600);

type Fallible = Result<(), Box<dyn std::error::Error>>;

/// Makes an empty database unless there is one. It appears whole or not at all: DuckDB writes its headers one by one,
/// and refuses ever after a file that lacks one.
pub fn create(connection: &Connection, dir: &Path, path: &Path) -> Fallible {
    crate::private::create_dir(dir)?;
    let folder = File::open(dir)?;
    folder.lock()?;
    let made = if path.exists() { Ok(()) } else { make(connection, &dir.join("draft"), path) };
    folder.unlock()?;
    made.and_then(|()| Ok(folder.sync_all()?))
}

fn make(connection: &Connection, draft: &Path, path: &Path) -> Fallible {
    // The log of a database that was deleted would be replayed into the new one.
    let logs = LOGS.map(|extension| path.with_added_extension(extension));
    for stale in logs.iter().map(PathBuf::as_path).chain([draft]) {
        fs::remove_file(stale)
            .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
    }
    // Each table takes a block at least, and DuckDB's usual one is four times this size.
    let attach = format!("ATTACH {} AS \"#\" (TYPE duckdb, BLOCK_SIZE 65536)", quote::text(&draft.to_string_lossy()));
    connection.execute_batch(&format!("{attach}; DETACH \"#\"")).map_err(WarehouseError::from)?;
    fs::set_permissions(draft, Permissions::from_mode(0o600))?;
    Ok(fs::rename(draft, path)?)
}

/// The folder for what this process's queries cannot keep in memory. Those of dead processes are removed.
pub fn spill_folder(dir: &Path) -> PathBuf {
    let is_abandoned = |entry: &fs::DirEntry| {
        let owner = entry.file_name().to_str()?.strip_prefix(SPILL)?.parse().ok()?;
        let age = entry.metadata().ok()?.modified().ok()?.elapsed().ok()?;
        Some(age > SPILL_AGE && nix::sys::signal::kill(Pid::from_raw(owner), None) == Err(Errno::ESRCH))
    };
    for entry in fs::read_dir(dir).into_iter().flatten().flatten().filter(|entry| is_abandoned(entry) == Some(true)) {
        let _ = fs::remove_dir_all(entry.path());
    }
    dir.join(format!("{SPILL}{}", std::process::id()))
}
