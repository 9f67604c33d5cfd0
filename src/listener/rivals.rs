//! Which open runs have an area, so that the listener never makes one overlap itself.

use std::collections::BTreeMap;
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
            if !known.contains_key(&run) {
                let Some(options) = journal.run(run)?.map(|summary| summary.options) else { continue };
                let only = options.selectors.into_iter().next();
                let only = only.filter(|_| matches!(options.cause, Cause::Message | Cause::Schedule));
                known.insert(run, Rival { only, state: Box::new(RunState::narrow()), records_read: 0 });
            }
            let rival = known.get_mut(&run).filter(|rival| rival.only.as_ref().is_none_or(|only| only == area));
            let Some(Rival { state, records_read, .. }) = rival else { continue };
            journal.recover_run(run)?;
            journal.catch_up(run, state, records_read)?;
            if state.status_of(&NodeId::new(area)).is_some_and(|status| !status.state.has_ended()) {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }
}
