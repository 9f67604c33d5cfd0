//! The right to write to a run, which the operating system ends when its process dies.
//!
//! An owner has two locks on the run's file. The one on the whole file (`flock`) is the lease. A child shares that one
//! until it has become its step's program, which is also when it gets the token by which it is found, so a run whose
//! owner has died stays locked until all its processes can be stopped. The record lock (`fcntl`) is the owner's alone,
//! and so tells that moment from a living owner.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{StateDir, record_lock};
use crate::model::RunId;

/// How long the children of a dead owner may take to start their programs.
const HANDOVER: Duration = Duration::from_secs(5);

/// Set once a child has outlasted that. It is stuck, and waiting again at every look would freeze this process.
static WAITED_IN_VAIN: AtomicBool = AtomicBool::new(false);

/// This process's leases by state folder. Closing any handle to a file drops the process's record lock on it, so lock
/// files are opened and closed only under this mutex, and never a second time.
static HELD: Mutex<Held> = Mutex::new(BTreeMap::new());

type Held = BTreeMap<PathBuf, BTreeMap<RunId, File>>;

fn held() -> MutexGuard<'static, Held> {
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Lease {
    pub run: RunId,
    pub(super) environment: String,
    folder: PathBuf,
}

enum Found {
    Taken,
    Owned,
    /// Locked with no living owner.
    Passing,
}

pub(super) fn path(state: &StateDir, run: RunId) -> PathBuf {
    state.locks().join(format!("run-{run}.lock"))
}

/// Leaves out the runs that this process has.
pub(super) fn retain_foreign(state: &StateDir, runs: &mut Vec<RunId>) {
    if let Some(own) = held().get(state.path()) {
        runs.retain(|run| !own.contains_key(run));
    }
}

fn try_lock(folder: &Path, path: &Path, run: RunId) -> io::Result<Found> {
    let mut held = held();
    let own = held.entry(folder.to_owned()).or_default();
    if own.contains_key(&run) {
        return Ok(Found::Owned);
    }
    let file = crate::private::append(path)?;
    match file.try_lock() {
        Ok(()) => {
            // Where the two kinds of lock are one (macOS, NFS), this is refused, and the first is seen in its place.
            let _ = record_lock::take(&file, 0);
            own.insert(run, file);
            Ok(Found::Taken)
        }
        Err(TryLockError::WouldBlock) if matches!(record_lock::holder(&file, 0), Ok(None)) => Ok(Found::Passing),
        Err(TryLockError::WouldBlock) => Ok(Found::Owned),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

impl Lease {
    /// `None` while the run has an owner, in this process or another.
    pub(super) fn take(state: &StateDir, run: RunId, environment: &str) -> io::Result<Option<Self>> {
        let (folder, path, limit) = (state.path(), path(state, run), Instant::now() + HANDOVER);
        loop {
            match try_lock(folder, &path, run)? {
                Found::Taken => return Ok(Some(Self { run, environment: environment.into(), folder: folder.into() })),
                Found::Passing if Instant::now() > limit => WAITED_IN_VAIN.store(true, Ordering::Relaxed),
                Found::Passing if !WAITED_IN_VAIN.load(Ordering::Relaxed) => {
                    std::thread::sleep(Duration::from_millis(2));
                    continue;
                }
                Found::Passing | Found::Owned => {}
            }
            return Ok(None);
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut held = held();
        if let Some(file) = held.get_mut(&self.folder).and_then(|own| own.remove(&self.run)) {
            // Closing would leave the lock with a child that is just starting.
            let _ = file.unlock();
        }
    }
}
