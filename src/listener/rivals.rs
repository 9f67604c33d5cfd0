//! Which open runs have an area, so that the listener never makes one overlap itself.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::{Mutex, PoisonError};

use crate::journal::{Journal, Result};
use crate::model::{Cause, NodeId, RunId, RunState};

/// The open runs as far as they have been read. All workers share it, so each event is read once.
#[derive(Default)]
pub struct Rivals(Mutex<BTreeMap<RunId, Rival>>);

struct Rival {
    /// A listener's run is for the one area that it names, so only that area's worker needs to read it.
    only: Option<String>,
    state: Box<RunState>,
    records_read: usize,
}

impl Rivals {
    /// A run other than `own` that has not finished with the area.
    pub fn of(&self, journal: &Journal, environment: &str, area: &str, own: Option<RunId>) -> Result<Option<RunId>> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let open = journal.open_runs(environment)?;
        if known.len() > 2 * open.len() {
            known.retain(|run, _| open.binary_search(run).is_ok());
        }
        for run in open.into_iter().filter(|&run| Some(run) != own) {
            let Rival { only, state, records_read } = match known.entry(run) {
                Entry::Occupied(rival) => rival.into_mut(),
                Entry::Vacant(place) => {
                    let options = journal.run(run)?.map(|summary| summary.options).unwrap_or_default();
                    let only = options.selectors.into_iter().next();
                    let only = only.filter(|_| matches!(options.cause, Cause::Message | Cause::Schedule));
                    place.insert(Rival { only, state: Box::new(RunState::narrow()), records_read: 0 })
                }
            };
            if only.as_ref().is_some_and(|only| only != area) {
                continue;
            }
            journal.recover_run(run)?;
            journal.catch_up(run, state, records_read)?;
            if state.status_of(&NodeId::new(area)).is_some_and(|status| !status.state.has_ended()) {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }
}
