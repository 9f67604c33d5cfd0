//! Polling until a condition holds, with one poll serving every wait on the same target.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{Condition, Verdict};
use crate::model::{WaitStatus, WaitTarget};
use crate::warehouse::bigquery::Pace;
use crate::warehouse::{self, Fault, TableInfo, Warehouse, Warehouses};

const BIGQUERY_INTERVAL: Duration = Duration::from_secs(2);
const EMBEDDED_INTERVAL: Duration = Duration::from_secs(1);
/// How far past its deadline a wait goes for its first poll, which also fetches a token, once its turn has come.
const FIRST_POLL_GRACE: Duration = Duration::from_secs(6);
/// The same for the poll at the deadline itself.
const LAST_POLL_GRACE: Duration = Duration::from_secs(1);
/// Keeps every instant in range.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 86400);

/// One wait.
pub struct Watch {
    pub condition: Condition,
    pub credentials: Option<PathBuf>,
    /// `None` means the warehouse's default.
    pub interval: Option<Duration>,
    pub deadline: Timestamp,
}

/// A target, and the credentials that look at it.
type Key = (WaitTarget, Option<PathBuf>);

/// The polls that the waits of one process share.
#[derive(Default)]
pub struct Shared {
    sources: Mutex<HashMap<Key, Weak<Source>>>,
    nudge: watch::Sender<()>,
}

struct Source {
    warehouse: Arc<dyn Warehouse>,
    target: WaitTarget,
    /// Locked while a poll is under way, so that other waits take its result.
    latest: tokio::sync::Mutex<Option<Arc<Poll>>>,
}

struct Poll {
    started: Instant,
    ended: Instant,
    seen: warehouse::Result<Option<TableInfo>>,
}

impl Source {
    /// The latest poll if it is `usable`, else a new one.
    async fn look(&self, usable: impl Fn(&Poll) -> bool) -> Arc<Poll> {
        let mut latest = self.latest.lock().await;
        if let Some(poll) = latest.as_ref().filter(|poll| usable(poll)) {
            return poll.clone();
        }
        let started = Instant::now();
        let seen = self.warehouse.describe(&self.target.table, self.target.partition.as_deref()).await;
        latest.insert(Arc::new(Poll { started, ended: Instant::now(), seen })).clone()
    }
}

impl Shared {
    /// Makes every wait look again without waiting out its interval.
    pub fn poll_now(&self) {
        self.nudge.send_replace(());
    }

    /// How long a new poll may have to queue. On an emulator a partition takes up to three calls.
    fn queue(&self) -> Duration {
        let sources = self.sources.lock().unwrap_or_else(PoisonError::into_inner).len();
        Pace::GAP.saturating_mul(u32::try_from(3 * sources).unwrap_or(u32::MAX))
    }

    fn source(&self, warehouses: &Warehouses, watch: &Watch) -> Arc<Source> {
        let mut sources = self.sources.lock().unwrap_or_else(PoisonError::into_inner);
        let WaitTarget { table, partition } = &watch.condition.target;
        let target = WaitTarget { table: warehouses.full_name(table), partition: partition.clone() };
        let key = (target, watch.credentials.clone());
        sources.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            if sources.len() == sources.capacity() {
                sources.retain(|_, source| source.strong_count() > 0);
            }
            let warehouse = warehouses.watcher(watch.credentials.as_deref());
            let source = Arc::new(Source { warehouse, target: key.0.clone(), latest: Default::default() });
            sources.insert(key, Arc::downgrade(&source));
            source
        })
    }

    /// Gives `last_object`, or why the wait failed. `changed` hears each new reason to go on. Safe to cancel.
    pub async fn wait(
        &self,
        warehouses: &Warehouses,
        watch: &Watch,
        mut changed: impl FnMut(&WaitStatus),
    ) -> Result<Value, WaitError> {
        let Watch { condition, .. } = watch;
        let source = self.source(warehouses, watch);
        let default = if warehouses.is_embedded() { EMBEDDED_INTERVAL } else { BIGQUERY_INTERVAL };
        let interval = watch.interval.unwrap_or(default).min(LONGEST);
        // From the wall clock each time, because the monotonic one stands still while the machine sleeps.
        let left =
            || Duration::try_from(watch.deadline.duration_since(Timestamp::now())).unwrap_or_default().min(LONGEST);
        let mut nudge = self.nudge.subscribe();
        let mut status: Option<WaitStatus> = None;
        // What was seen before this wait began may no longer hold.
        let mut since = Instant::now();
        loop {
            let (asked, last) = (Instant::now(), left().is_zero());
            let grace = if status.is_none() { FIRST_POLL_GRACE + self.queue() } else { LAST_POLL_GRACE };
            let usable = |poll: &Poll| poll.started >= since && poll.ended + default >= asked;
            let Ok(poll) = timeout_at(asked + left() + grace, source.look(usable)).await else { break };
            let (missing, last_seen) = match &poll.seen {
                Ok(seen) => match condition.judge(seen.as_ref()) {
                    Verdict::Met(object) => return Ok(object),
                    Verdict::Never(why) => return Err(WaitError::Hopeless(why)),
                    Verdict::NotYet(missing) => (missing, seen.as_ref().and_then(|table| table.modified)),
                },
                Err(error) if error.fault == Fault::Passing => {
                    (format!("the last poll failed: {error}"), status.as_ref().and_then(|status| status.last_seen))
                }
                Err(error) => {
                    return Err(WaitError::Hopeless(format!("cannot wait for {}: {error}", condition.target)));
                }
            };
            if status.as_ref().is_none_or(|known| known.missing != missing) {
                changed(status.insert(WaitStatus {
                    target: condition.target.to_string(),
                    missing,
                    newer_than: condition.newer_than,
                    last_seen,
                    polled_at: Timestamp::now(),
                    interval_ms: u64::try_from(interval.as_millis()).unwrap_or(u64::MAX),
                }));
            }
            if last {
                break;
            }
            since = poll.ended;
            tokio::select! {
                () = sleep_until((poll.ended + interval).min(Instant::now() + left())) => {}
                _ = nudge.changed() => since = Instant::now(),
            }
        }
        let missing = status.map_or_else(|| "the warehouse did not answer".to_owned(), |status| status.missing);
        Err(WaitError::TimedOut(format!("timed out waiting for {}: {missing}", condition.target)))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum WaitError {
    #[error("{0}")]
    TimedOut(String),
    /// Such as a denied permission.
    #[error("{0}")]
    Hopeless(String),
}
