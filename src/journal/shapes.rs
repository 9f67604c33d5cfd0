//! The events that list a graph, which are stored once for all runs under their digest.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rusqlite::{Connection, OptionalExtension, params};
use sha2::{Digest, Sha256};

use super::database::{json_at, to_json};
use crate::model::{Event, Outline};

/// The outline that was last written and the one last read, each with its digest. Most runs have the same outline and
/// need little of it, so without these each run of one area would pay for all areas.
#[derive(Default)]
pub(super) struct Shapes {
    written: Remembered,
    read: Remembered,
}

type Remembered = Mutex<Option<(Vec<u8>, Outline)>>;

fn lock(remembered: &Remembered) -> MutexGuard<'_, Option<(Vec<u8>, Outline)>> {
    remembered.lock().unwrap_or_else(PoisonError::into_inner)
}

fn find(connection: &Connection, digest: &[u8]) -> rusqlite::Result<Option<i64>> {
    let mut query = connection.prepare_cached("SELECT id FROM shapes WHERE digest = ?")?;
    query.query_row([digest], |row| row.get(0)).optional()
}

impl Shapes {
    /// The number under which the event is stored.
    pub fn store(&self, connection: &Connection, event: &Event) -> rusqlite::Result<i64> {
        let mut written = lock(&self.written);
        if let (Event::Outline(outline), Some((digest, last))) = (event, &*written)
            && outline.is(last)
            && let Some(id) = find(connection, digest)?
        {
            return Ok(id);
        }
        let text = to_json(event)?;
        let digest = Sha256::digest(&text).to_vec();
        if let Event::Outline(outline) = event {
            *written = Some((digest.clone(), outline.clone()));
        }
        let sql = "INSERT INTO shapes (digest, event) VALUES (?, ?)";
        find(connection, &digest)?.map_or_else(|| connection.prepare_cached(sql)?.insert(params![digest, text]), Ok)
    }

    pub fn load(&self, connection: &Connection, digest: Vec<u8>) -> rusqlite::Result<Event> {
        let mut read = lock(&self.read);
        if let Some((_, outline)) = read.as_ref().filter(|(last, _)| *last == digest) {
            return Ok(Event::Outline(outline.clone()));
        }
        let mut query = connection.prepare_cached("SELECT event FROM shapes WHERE digest = ?")?;
        let event = query.query_row([&digest], |row| json_at(row, 0))?;
        if let Event::Outline(outline) = &event {
            *read = Some((digest, outline.clone()));
        }
        Ok(event)
    }
}
