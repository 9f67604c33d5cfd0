//! One area's queue of starts, worked through in order and one run at a time.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, Semaphore};

use super::current::{Current, start_alike};
use super::keyed::{Keyed, start_or_resume};
use super::rivals::Rivals;
use super::status::{Board, Subject};
use crate::engine::{Engine, EngineError, Observer, Request, RunHandle};
use crate::journal::Journal;
use crate::journal::inbox::Start;
use crate::model::{Phase, RunId};
use crate::process::Stop;

/// The pause after a start was refused. It stays queued, since a dirty checkout or a full disk can be mended.
const TRY_AGAIN_AFTER: Duration = Duration::from_secs(5);

/// How often a run that the listener does not own is looked at.
const WATCH_EVERY: Duration = Duration::from_millis(500);

/// How many runs may be in their `HEAD_START` at once. Thousands of short runs that all began together would only slow
/// each other, while one that lasts longer is likely to be waiting, and holds up no other.
pub const STARTING_AT_ONCE: usize = 64;
const HEAD_START: Duration = Duration::from_secs(1);

/// A queued start has a cancelled run only if stopping its listener cancelled it.
const CUT_OFF: [Phase; 2] = [Phase::Interrupted, Phase::Cancelled];

/// What all workers of a listener share.
pub struct Crew {
    /// With the config that the listener started with, which decides what starts when.
    pub engine: Engine,
    pub current: Current,
    pub journal: Journal,
    pub rivals: Rivals,
    pub starting: Semaphore,
    pub defaults: Request,
    pub observer: Arc<dyn Observer>,
    pub board: Board,
    pub stop: Stop,
}

impl Crew {
    /// Returns once `stop` is requested and the area's run has ended. `queued` says that there is a new start.
    pub async fn work(self: Arc<Self>, area: String, queued: Arc<Notify>) {
        let stopping = &self.stop.requested;
        while !stopping.is_cancelled() {
            match self.serve_next(&area).await {
                Ok(true) => {}
                Ok(false) => _ = stopping.run_until_cancelled(queued.notified()).await,
                Err(error) => {
                    self.board.trouble(
                        Subject::Area(area.clone()),
                        &format!("cannot run {area} for now, and will try again: {error}"),
                    );
                    stopping.run_until_cancelled(tokio::time::sleep(TRY_AGAIN_AFTER)).await;
                }
            }
        }
    }

    /// Says whether there was a start.
    async fn serve_next(&self, area: &str) -> Result<bool, EngineError> {
        let Some(turn) = self.stop.requested.run_until_cancelled(self.starting.acquire()).await else {
            return Ok(false);
        };
        let Some(start) = self.journal.next_start(self.engine.environment(), area)? else { return Ok(false) };
        if let Some(run) = self.other_run_of(area, &start)? {
            drop(turn);
            self.board.trouble(
                Subject::Area(area.to_owned()),
                &format!("{area} waits for run {run} (process {}), which has it", self.journal.owner_pid(run)?),
            );
            self.stop.requested.run_until_cancelled(tokio::time::sleep(WATCH_EVERY)).await;
            return Ok(true);
        }
        let (engine, request) = (self.engine_now()?, self.request(area, &start));
        let finished = match start_or_resume(&engine, &request, &CUT_OFF, Some(self.observer.clone())).await? {
            Keyed::Ours(run) => {
                self.board.mended(Subject::Area(area.to_owned()));
                self.board.status.send_modify(|status| status.running += 1);
                self.stop.requested.run_until_cancelled(tokio::time::timeout(HEAD_START, run.ended())).await;
                drop(turn);
                let phase = self.see_through(&run).await;
                self.board.status.send_modify(|status| status.running -= 1);
                phase? != Some(Phase::Cancelled) || !self.stop.requested.is_cancelled()
            }
            Keyed::Elsewhere(_) => {
                drop(turn);
                self.watch(&start).await?
            }
            Keyed::Ended => true,
        };
        if finished {
            self.journal.finish_start(&start)?;
        }
        Ok(true)
    }

    /// A run that is not this start's own, and has not finished with the area.
    fn other_run_of(&self, area: &str, start: &Start) -> Result<Option<RunId>, EngineError> {
        let (environment, journal) = (self.engine.environment(), &self.journal);
        let own = journal.run_with_key(environment, &start.key)?.map(|run| run.id);
        Ok(self.rivals.of(journal, environment, area, own)?)
    }

    fn engine_now(&self) -> Result<Engine, EngineError> {
        let (engine, reloaded) = self.current.engine(&self.defaults)?;
        if reloaded {
            self.board.log("the config has changed, and runs use it from now on");
            if !start_alike(&self.engine, &engine) {
                self.board.trouble(
                    Subject::Config,
                    "the config now says otherwise what starts when; restart the listener to follow it",
                );
            }
        }
        Ok(engine)
    }

    fn request(&self, area: &str, start: &Start) -> Request {
        Request {
            selectors: vec![area.to_owned()],
            session_time: Some(start.session_time.to_zoned_datetime(self.engine.project().timezone.clone())),
            cause: start.cause,
            key: Some(start.key.clone()),
            ..self.defaults.clone()
        }
    }

    async fn see_through(&self, run: &RunHandle) -> Result<Option<Phase>, EngineError> {
        for stage in [&self.stop.requested, &self.stop.forced] {
            if stage.run_until_cancelled(run.ended()).await.is_some() {
                break;
            }
            run.stop();
        }
        Ok(run.ended().await?.phase)
    }

    /// Waits for a run that another process has, and says whether that process brought it to an end.
    async fn watch(&self, start: &Start) -> Result<bool, EngineError> {
        while self.stop.requested.run_until_cancelled(tokio::time::sleep(WATCH_EVERY)).await.is_some() {
            match self.engine.run_with_key(&start.key).await?.map(|run| run.phase) {
                Some(Phase::Started) => {}
                phase => return Ok(phase != Some(Phase::Interrupted)),
            }
        }
        Ok(false)
    }
}
