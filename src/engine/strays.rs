//! The warehouse jobs that another run has left at work.

use std::collections::HashMap;

use crate::journal::{Journal, Result};
use crate::model::{Job, NodeId, RunId, RunState};

/// The runs that have been searched, each with the number of its records that are read.
#[derive(Default)]
pub(super) struct Strays(HashMap<RunId, (RunState, usize)>);

impl Strays {
    /// The jobs of the node's last run, unless that is `own`, whose end is not known. They come without their digests,
    /// so that an attempt waits for them and never takes one for its own.
    pub fn of(&mut self, journal: &Journal, environment: &str, own: RunId, node: &NodeId) -> Result<Vec<Job>> {
        let Some(run) = journal.last_cut_short(environment, node)?.filter(|&run| run != own) else {
            return Ok(Vec::new());
        };
        let (state, read) = self.0.entry(run).or_insert_with(|| (RunState::narrow(), 0));
        journal.catch_up(run, state, read)?;
        let jobs = state.status_of(node).into_iter().flat_map(|status| &status.details.jobs);
        let open = jobs.filter(|job| job.bytes_billed.is_none());
        Ok(open.map(|job| Job { digest: String::new(), ..job.clone() }).collect())
    }
}
