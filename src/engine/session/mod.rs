//! An interactive front end's link to the engine: it follows the latest run, whoever owns it, and steers it.

mod follow;
mod project;
mod protocol;
mod steer;
mod watch;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{Notify, mpsc};

pub use crate::journal::LastSeen;
pub use protocol::{Intent, Owner, Update};

use super::{Engine, EngineError, Observer, Plan, Request, RunHandle};
use crate::journal::logs::Tap;
use crate::model::{Graph, NodeId, Record, RunId, RunState};
use follow::Follower;
use project::Background;
use steer::Order;

/// How often the session looks for other processes' commits.
const POLL: Duration = Duration::from_millis(200);
/// How many runs the history lists.
const HISTORY: u32 = 200;

#[derive(Clone)]
pub struct Session {
    intents: mpsc::UnboundedSender<Intent>,
    owned: Owned,
}

/// The runs that the session has started or reopened, oldest first.
#[derive(Clone, Default)]
struct Owned(Arc<Mutex<Vec<RunHandle>>>);

impl Owned {
    fn all(&self) -> Vec<RunHandle> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn add(&self, handle: RunHandle) {
        let mut handles = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        handles.retain(|handle| !handle.has_ended());
        handles.push(handle);
    }

    fn open(&self, run: RunId) -> Option<RunHandle> {
        self.all().into_iter().find(|handle| handle.id == run && !handle.has_ended())
    }
}

impl Session {
    /// `defaults` shapes the runs that triggers start. `first` starts at once (in a protected environment, after a
    /// confirmation). With `confirmed` (`--yes`), nothing is asked.
    pub fn open(
        engine: Engine,
        defaults: Request,
        first: Option<Plan>,
        confirmed: bool,
    ) -> (Self, mpsc::UnboundedReceiver<Update>) {
        Self::begin(engine, defaults, first.map(|plan| Order::Start(Box::new(plan))), confirmed)
    }

    /// As `open`, but first gives a command to an earlier run.
    pub fn reopen(
        engine: Engine,
        defaults: Request,
        (run, command): (RunId, crate::model::Command),
        confirmed: bool,
    ) -> (Self, mpsc::UnboundedReceiver<Update>) {
        Self::begin(engine, defaults, Some(Order::Reopen(run, command)), confirmed)
    }

    fn begin(
        engine: Engine,
        defaults: Request,
        first: Option<Order>,
        confirmed: bool,
    ) -> (Self, mpsc::UnboundedReceiver<Update>) {
        let (intents, intent_queue) = mpsc::unbounded_channel();
        let (updates, update_queue) = mpsc::unbounded_channel();
        let (background, background_queue) = mpsc::unbounded_channel();
        let owned = Owned::default();
        let keeper = Keeper {
            config_text: project::config_text(&engine),
            graph: Graph::default(),
            engine,
            defaults,
            confirmed,
            updates,
            background,
            follower: Follower::default(),
            owned: owned.clone(),
            committed: Arc::default(),
            unconfirmed: None,
            previews: None,
            watcher: None,
            quitting: false,
        };
        tokio::spawn(keeper.run(first, intent_queue, background_queue));
        (Self { intents, owned }, update_queue)
    }

    pub fn send(&self, intent: Intent) {
        // The session only goes away after `Update::Closed`.
        let _ = self.intents.send(intent);
    }

    /// The last run that this session started or reopened.
    pub fn last_run(&self) -> Option<RunHandle> {
        self.owned.all().pop()
    }
}

/// Wakes the session when one of its own runs commits, so that it need not wait for the next poll.
#[derive(Default)]
struct Bell(Notify);

impl Observer for Bell {
    fn events(&self, _: &[Record], _: &RunState) {
        self.0.notify_one();
    }

    fn tap(&self, _: RunId, _: &NodeId) -> Option<Tap> {
        None
    }
}

/// The task behind a session.
struct Keeper {
    engine: Engine,
    defaults: Request,
    confirmed: bool,
    updates: mpsc::UnboundedSender<Update>,
    background: mpsc::UnboundedSender<Background>,
    follower: Follower,
    owned: Owned,
    committed: Arc<Bell>,
    /// What the open question is about.
    unconfirmed: Option<Order>,
    /// The outline with the latest previews.
    graph: Graph,
    config_text: Option<Vec<u8>>,
    previews: Option<project::Previews>,
    watcher: Option<watch::Watcher>,
    quitting: bool,
}

impl Keeper {
    async fn run(
        mut self,
        first: Option<Order>,
        mut intents: mpsc::UnboundedReceiver<Intent>,
        mut background: mpsc::UnboundedReceiver<Background>,
    ) {
        self.show_project();
        // The order goes first, so that the run before it is never shown in its place.
        let mut result = match first {
            Some(order) => self.order(order).await,
            None => Ok(()),
        };
        result = result.and(self.follow(true));
        self.look_at_files();
        let mut poll = tokio::time::interval(POLL);
        poll.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let (mut listening, mut working, mut last_fault) = (true, false, None);
        loop {
            if let Err(error) = result {
                self.tell(Update::Refused(error.to_string()));
            }
            // A journal that cannot be read would say so on every poll.
            let fault = self.follow(false).err().map(|error| error.to_string());
            if let Some(fault) = fault.clone().filter(|_| fault != last_fault) {
                self.tell(Update::Refused(fault));
            }
            last_fault = fault;
            let busy = self.owned.all().into_iter().find(|handle| !handle.has_ended());
            if std::mem::replace(&mut working, busy.is_some()) != working {
                self.tell(Update::Working(working));
            }
            if self.quitting && busy.is_none() {
                return self.tell(Update::Closed);
            }
            let bell = self.committed.clone();
            result = tokio::select! {
                intent = intents.recv(), if listening => {
                    listening = intent.is_some();
                    self.obey(intent.unwrap_or(Intent::Quit)).await
                }
                Some(news) = background.recv() => self.hear(news),
                () = bell.0.notified() => Ok(()),
                Some(ended) = async { Some(busy?.ended().await) } => ended.map(drop),
                _ = poll.tick() => Ok(()),
            };
        }
    }

    fn tell(&self, update: Update) {
        let _ = self.updates.send(update);
    }

    async fn obey(&mut self, intent: Intent) -> Result<(), EngineError> {
        match intent {
            Intent::Steer(command) => return self.order(Order::Steer(command)).await,
            Intent::TriggerDownstream(node) => return self.order(self.with_downstream(node)).await,
            Intent::Confirm(agreed) => {
                if let Some(order) = self.unconfirmed.take().filter(|_| agreed) {
                    return self.carry_out(order).await;
                }
            }
            Intent::SwitchEnvironment(name) => {
                self.engine = Engine::new(self.engine.project().clone(), Some(&name))?;
                (self.unconfirmed, self.follower) = (None, Follower::default());
                // `--yes` was given for the environment that the command named.
                self.confirmed = false;
                self.show_project();
                self.follow(true)?;
                self.look_at_files();
            }
            Intent::Reload => {
                self.reload();
            }
            Intent::RefreshManifest => self.load_manifest(true),
            Intent::ListRuns => {
                let journal = self.engine.existing_journal()?;
                let runs = journal.map(|journal| journal.runs(Some(self.engine.environment()), HISTORY)).transpose()?;
                self.tell(Update::Runs(runs.unwrap_or_default()));
            }
            Intent::Show(run) => return self.pin(run),
            Intent::PreviewRows(node) => self.preview_rows(node),
            Intent::Quit => {
                self.quitting = true;
                self.owned.all().iter().for_each(RunHandle::stop);
            }
        }
        Ok(())
    }
}
