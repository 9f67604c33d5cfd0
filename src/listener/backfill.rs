//! A backfill: the session times in a range, and where an earlier try at them stopped.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::{SignedDuration, ZonedDateTime};

use super::keyed::{Keyed, start_or_resume};
use crate::config::Project;
use crate::engine::{Engine, EngineError, Observer, Plan, Request, RunHandle};
use crate::journal::digest;
use crate::model::{Cause, Phase, Schedule, SessionRounding, session};

/// Over eleven years of an hourly schedule.
const MOST_SLOTS: usize = 100_000;

const UNFINISHED: [Phase; 3] = [Phase::Failed, Phase::Cancelled, Phase::Interrupted];

pub struct Backfill {
    engine: Engine,
    request: Request,
    /// The start of each run's key: the same for the same first slot, selection and options.
    series: String,
    /// Oldest first, and never empty.
    pub sessions: Vec<ZonedDateTime>,
}

/// A session is in the range if its time or its slot is.
fn sessions_of(schedule: &Schedule, from: &ZonedDateTime, to: &ZonedDateTime) -> Vec<ZonedDateTime> {
    let first = from.checked_sub(SignedDuration::from_secs(1)).ok().and_then(|before| schedule.next(&before));
    let all = std::iter::successors(first.map(|slot| schedule.session_of(&slot)), |time| schedule.session_after(time));
    all.take_while(|time| time <= to).take(MOST_SLOTS + 1).collect()
}

fn sessions(
    project: &Project,
    plan: &Plan,
    from: &ZonedDateTime,
    to: &ZonedDateTime,
) -> Result<Vec<ZonedDateTime>, String> {
    let mut schedules = IndexMap::new();
    for area in plan.selection.iter().map(|node| node.area()) {
        if let Some(schedule) = project.schedule_of(area) {
            schedules.entry((&schedule.text, schedule.rounding)).or_insert((area, schedule));
        }
    }
    let daily = Schedule::parse("0 0 * * *", SessionRounding::Day)?;
    let (area, schedule) = schedules.first().map_or(("", &daily), |(_, first)| *first);
    let found = sessions_of(schedule, from, to);
    let range = format!("from {} to {}", session::format(from), session::format(to));
    if found.len() > MOST_SLOTS {
        return Err(format!("there are more than {MOST_SLOTS} slots {range}, which is the limit of one backfill"));
    }
    if let Some((other, its)) = schedules.values().skip(1).find(|(_, other)| sessions_of(other, from, to) != found) {
        return Err(format!(
            "{area} ({}) and {other} ({}) have different session times; backfill them one after the other",
            schedule.text, its.text
        ));
    }
    if found.is_empty() {
        return Err(format!("the schedule {} has no slot {range}", schedule.text));
    }
    Ok(found)
}

impl Backfill {
    /// `plan` is the request's, for any session time.
    pub fn new(
        engine: Engine,
        request: Request,
        plan: &Plan,
        from: &ZonedDateTime,
        to: &ZonedDateTime,
    ) -> Result<Self, EngineError> {
        let sessions = sessions(engine.project(), plan, from, to).map_err(EngineError::Refused)?;
        let options = &plan.options;
        // Even the digest of a secret stays out of the journal.
        let vars: Vec<_> =
            options.vars.iter().map(|(name, value)| (name, engine.services.secrets.mask(value))).collect();
        let identity = serde_json::json!([
            sessions[0].timestamp(),
            plan.selection.iter().collect::<BTreeSet<_>>(),
            vars,
            options.schema_suffix,
            options.deferred,
            [options.defer, options.favor_state, options.full_refresh, options.announce],
        ]);
        let series = format!("{}/{:016x}/", Cause::Backfill.word(), digest(&identity.to_string()));
        Ok(Self { engine, request: Request { cause: Cause::Backfill, ..request }, series, sessions })
    }

    fn key(&self, time: &ZonedDateTime) -> String {
        format!("{}{}", self.series, time.timestamp())
    }

    /// Makes the next try start at the first slot.
    pub fn forget(&self) -> Result<(), EngineError> {
        Ok(self.engine.journal()?.forget_keys(self.engine.environment(), &self.series)?)
    }

    /// How many slots earlier tries have finished. Slots run in order, so this holds after their runs are pruned.
    pub fn done(&self) -> Result<usize, EngineError> {
        let Some(journal) = self.engine.existing_journal()? else { return Ok(0) };
        for (place, time) in self.sessions.iter().enumerate().rev() {
            if let Some(run) = journal.run_with_key(self.engine.environment(), &self.key(time))? {
                return Ok(place + usize::from(run.phase == Phase::Succeeded));
            }
        }
        Ok(0)
    }

    /// Starts the slot's run, or retries the one that it has. `None` if that has succeeded meanwhile.
    pub async fn start(
        &self,
        time: &ZonedDateTime,
        observer: Arc<dyn Observer>,
    ) -> Result<Option<RunHandle>, EngineError> {
        let request = Request { session_time: Some(time.clone()), key: Some(self.key(time)), ..self.request.clone() };
        match start_or_resume(&self.engine, &request, &UNFINISHED, Some(observer)).await? {
            Keyed::Ours(run) => Ok(Some(run)),
            Keyed::Ended => Ok(None),
            Keyed::Elsewhere(run) => {
                let process = self.engine.journal()?.owner_pid(run)?;
                Err(EngineError::Refused(format!("process {process} is at work on this backfill, in run {run}")))
            }
        }
    }
}
