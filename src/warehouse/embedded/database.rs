//! The process's one DuckDB instance for a warehouse folder, and the files that it has attached.
//!
//! DuckDB lets one process write a file, or many read it. So a file is attached only as it is needed, and let go of
//! soon after.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use duckdb::Connection;

use super::contents::Contents;
use super::error::invalid;
use super::{files, native, quote};
use crate::warehouse::{Result, WarehouseError};

/// How long a file stays attached after it was opened or written, since more statements are likely to follow.
/// Reads do not renew it, or a wait that polls would keep other processes out.
const LINGER: Duration = Duration::from_millis(100);

pub struct Database {
    dir: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    instance: Option<native::Instance>,
    files: HashMap<String, Attached>,
    reaping: bool,
}

struct Attached {
    contents: Arc<Contents>,
    writable: bool,
    users: usize,
    until: Instant,
    /// Until then no reader may join, because a writer waits for those that there are.
    draining: Instant,
}

/// Keeps an environment's file attached.
pub struct Lease {
    database: Arc<Database>,
    environment: String,
    writes: bool,
    pub contents: Arc<Contents>,
}

pub enum Attempt {
    Leased(Lease),
    /// There is no file, and a reader makes none.
    Missing,
    /// With the reason, if another process has the file.
    Busy(Option<String>),
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Database {
    /// Starts nothing yet.
    pub fn of(dir: &Path) -> Arc<Self> {
        static ALL: Mutex<Vec<Weak<Database>>> = Mutex::new(Vec::new());
        let dir = std::path::absolute(dir).unwrap_or_else(|_| dir.to_owned());
        let mut all = lock(&ALL);
        all.retain(|database| database.strong_count() > 0);
        all.iter().filter_map(Weak::upgrade).find(|database| database.dir == dir).unwrap_or_else(|| {
            let database = Arc::new(Self { dir, state: Mutex::default() });
            all.push(Arc::downgrade(&database));
            database
        })
    }

    pub fn path(&self, environment: &str) -> PathBuf {
        self.dir.join(format!("{}.duckdb", environment.replace('%', "%25").replace('/', "%2F")))
    }

    pub fn connect(&self) -> Result<Connection> {
        Ok(self.instance(&mut lock(&self.state))?.try_clone()?)
    }

    fn instance<'s>(&self, state: &'s mut State) -> Result<&'s Connection> {
        let instance = match state.instance.take() {
            Some(instance) => instance,
            None => {
                let instance = native::open()?;
                let path = |path: PathBuf| quote::text(&path.to_string_lossy());
                instance.execute_batch(&format!(
                    "SET autoinstall_known_extensions = false; SET autoload_known_extensions = false; \
                     SET GLOBAL TimeZone = 'UTC'; SET GLOBAL max_expression_depth = 100000; SET temp_directory = {}; \
                     SET allowed_directories = [{}]; SET enable_external_access = false; SET lock_configuration = true",
                    path(files::spill_folder(&self.dir)),
                    path(self.dir.clone()),
                ))?;
                instance
            }
        };
        Ok(state.instance.insert(instance))
    }

    pub fn try_lease(self: &Arc<Self>, environment: &str, writes: bool) -> Result<Attempt> {
        let (mut state, now) = (lock(&self.state), Instant::now());
        match state.files.get_mut(environment) {
            Some(file) if writes && !file.writable && file.users > 0 => {
                file.draining = now + LINGER;
                return Ok(Attempt::Busy(None));
            }
            Some(file) if writes && !file.writable => state.detach(environment),
            Some(file) if file.draining > now => return Ok(Attempt::Busy(None)),
            _ => {}
        }
        if !state.files.contains_key(environment) {
            let path = self.path(environment);
            let existed = path.try_exists().map_err(|error| cannot_open(&path, error))?;
            if !existed && !writes {
                return Ok(Attempt::Missing);
            }
            let connection = self.instance(&mut state)?;
            if !existed {
                files::create(connection, &self.dir, &path).map_err(|error| cannot_open(&path, error))?;
            }
            let (alias, mode) = (alias(environment), if writes { "READ_WRITE" } else { "READ_ONLY" });
            let attach = format!(
                "ATTACH {} AS {} (TYPE duckdb, {mode})",
                quote::text(&path.to_string_lossy()),
                quote::name(&alias)
            );
            match connection.execute_batch(&attach) {
                Err(error) if error.to_string().contains("Could not set lock") => {
                    return Ok(Attempt::Busy(Some(holder(environment, &error.to_string()))));
                }
                attached => attached.map_err(|error| cannot_open(&path, WarehouseError::from(error)))?,
            }
            let contents = Contents::read(connection, &alias).inspect_err(|_| drop(detach(connection, &alias)));
            let contents = contents.map_err(|error| cannot_open(&path, error))?;
            let file = Attached {
                contents: Arc::new(contents),
                writable: writes,
                users: 0,
                until: Instant::now() + LINGER,
                draining: now,
            };
            state.files.insert(environment.to_owned(), file);
        }
        let Some(file) = state.files.get_mut(environment) else { return Ok(Attempt::Missing) };
        file.users += 1;
        let contents = file.contents.clone();
        Ok(Attempt::Leased(Lease { database: self.clone(), environment: environment.to_owned(), writes, contents }))
    }

    /// Lets go of each file that nothing uses.
    pub fn release(&self) {
        lock(&self.state).release(Instant::now() + 2 * LINGER);
    }

    fn reap(database: &Weak<Self>) {
        loop {
            std::thread::sleep(LINGER / 4);
            let Some(database) = database.upgrade() else { return };
            let mut state = lock(&database.state);
            state.release(Instant::now());
            if state.files.values().all(|file| file.users > 0) {
                state.reaping = false;
                return;
            }
        }
    }
}

impl State {
    fn release(&mut self, now: Instant) {
        let idle = self.files.iter().filter(|(_, file)| file.users == 0 && file.until <= now);
        for environment in idle.map(|(environment, _)| environment.clone()).collect::<Vec<_>>() {
            self.detach(&environment);
        }
    }

    fn detach(&mut self, environment: &str) {
        self.files.remove(environment);
        // After a fatal error, such as a full disk, DuckDB takes no more statements. What was committed is in its log.
        if self.instance.as_ref().is_some_and(|instance| detach(instance, &alias(environment)).is_err()) {
            self.files.clear();
            self.instance = None;
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = lock(&self.database.state);
        let own = |file: &&mut Attached| Arc::ptr_eq(&file.contents, &self.contents);
        let Some(file) = state.files.get_mut(&self.environment).filter(own) else { return };
        file.users -= 1;
        if self.writes {
            file.until = Instant::now() + LINGER;
        }
        state.release(Instant::now());
        if !state.reaping {
            let database = Arc::downgrade(&self.database);
            state.reaping = std::thread::Builder::new().spawn(move || Database::reap(&database)).is_ok();
        }
    }
}

fn detach(connection: &Connection, alias: &str) -> duckdb::Result<()> {
    connection.execute_batch(&format!("DETACH {}", quote::name(alias)))
}

/// As a rule the name that other tools give the file too, so that they can read its views.
fn alias(environment: &str) -> String {
    let taken = ["main", "memory", "system", "temp"].contains(&environment);
    if taken || environment.contains(char::is_uppercase) {
        native::hex(environment.as_bytes()) + "#"
    } else {
        environment.to_owned()
    }
}

fn holder(environment: &str, error: &str) -> String {
    let process = error.split_once("(PID ").and_then(|(_, rest)| rest.split_once(')'));
    let who = process.map_or("another process".to_owned(), |(id, _)| format!("process {id}"));
    format!("waiting for {who} to let go of the warehouse of environment {environment}")
}

fn cannot_open(path: &Path, cause: impl std::fmt::Display) -> WarehouseError {
    invalid(format!("cannot open the warehouse {}: {cause}", path.display()))
}
