//! The listener's loop: it journals messages and slots, and wakes the areas' workers.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use jiff::{Timestamp, ZonedDateTime};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::task::JoinSet;

use super::current::Current;
use super::posts::Posts;
use super::reading::Reader;
use super::status::{Board, Logger, Shown, Subject};
use super::worker::{Crew, STARTING_AT_ONCE};
use super::{AreaStatus, Status};
use crate::bus::{BusError, Delivery, News, Receiver};
use crate::config::{Area, Project};
use crate::engine::{Engine, EngineError, Observer, Request};
use crate::journal::inbox::{Announcement, Joined};
use crate::model::{session, suggest};
use crate::process::Stop;

/// A timer stands still while the machine sleeps and does not follow a clock that is set, so none is longer.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);

/// How often an area that another listener has is asked for.
const STANDBY_POLL: Duration = Duration::from_secs(1);

const FLUSH_EVERY: Duration = Duration::from_secs(15);

pub struct Settings {
    /// None means all that have `after` or a `schedule`.
    pub areas: Vec<String>,
    /// Shapes each run.
    pub defaults: Request,
    pub observer: Arc<dyn Observer>,
    pub logger: Logger,
    /// Ends the listener and cancels its runs, which the next listener resumes.
    pub stop: Stop,
}

/// An area that this process listens for.
struct Post {
    /// Its place in `Status::areas`.
    row: usize,
    queued: Arc<Notify>,
    next_slot: Option<Timestamp>,
}

pub struct Listener {
    crew: Arc<Crew>,
    locks: Posts,
    posts: IndexMap<String, Post>,
    /// The areas that another listener has, with their rows.
    standby: Vec<(usize, String)>,
    /// `None` where no area follows another, so that schedules alone need no bus.
    receiver: Option<Box<dyn Receiver>>,
    shown: Shown,
    tasks: JoinSet<()>,
    /// How many of `posts` have a worker.
    staffed: usize,
}

fn bus_error(error: BusError) -> EngineError {
    EngineError::Broken(error.to_string())
}

fn choose<'p>(project: &'p Project, names: &[String]) -> Result<Vec<&'p Area>, String> {
    let can_start = |area: &Area| !area.external && (area.schedule.is_some() || !area.after.is_empty());
    for name in names {
        let hint = || suggest::hint(name, project.areas.keys().map(String::as_str));
        let area = project.areas.get(name).ok_or_else(|| format!("there is no area `{name}`{}", hint()))?;
        if area.external {
            return Err(format!("area {name} is external: it runs elsewhere, and is known here only by its message"));
        }
    }
    let wanted = project.areas.values().filter(|area| names.is_empty() || names.contains(&area.name));
    let areas: Vec<&Area> = wanted.filter(|area| can_start(area)).collect();
    if areas.is_empty() {
        let which = if names.is_empty() { "no area".to_owned() } else { format!("none of {}", names.join(", ")) };
        return Err(format!("there is nothing to listen for: {which} has `after` or a `schedule`"));
    }
    Ok(areas)
}

impl Listener {
    /// Every message that is published after this returns will be seen. No run starts before `run`.
    pub async fn open(engine: Engine, settings: Settings) -> Result<Self, EngineError> {
        let Settings { areas: names, defaults, observer, logger, stop } = settings;
        let services = engine.services.clone();
        let areas = choose(&services.project, &names).map_err(EngineError::Refused)?;
        engine.check_branch()?;
        let journal = engine.journal()?;
        let locks = Posts::open(&services.state, engine.environment()).map_err(|error| lock_error(&engine, error))?;
        let follows = areas.iter().any(|area| !area.after.is_empty());
        let receiver = if follows { Some(services.bus.receiver().await.map_err(bus_error)?) } else { None };

        let row = |area: &&Area| AreaStatus {
            area: area.name.clone(),
            next_slot: None,
            session_time: None,
            waits_for: area.after.clone(),
        };
        let status = Status { areas: areas.iter().map(row).collect(), ..Status::default() };
        let board = Board::new(status, services.secrets.clone(), logger);
        for name in names.iter().filter(|&name| areas.iter().all(|area| area.name != *name)) {
            board.log(&format!("{name} has no `after` and no `schedule`, so only `dagdeck run` starts it"));
        }
        for area in &areas {
            let silent = |name: &&String| services.project.areas.get(*name).is_some_and(|up| up.announce.is_none());
            if let Some(upstream) = area.after.iter().find(silent) {
                board.trouble(
                    Subject::Area(area.name.clone()),
                    &format!("no message will start {}: {upstream} has `announce: false`", area.name),
                );
            }
        }
        let mut listener = Self {
            crew: Arc::new(Crew {
                current: Current::new(engine.clone()),
                engine,
                journal,
                rivals: Default::default(),
                starting: Semaphore::new(STARTING_AT_ONCE),
                defaults,
                observer,
                board,
                stop,
            }),
            locks,
            posts: IndexMap::new(),
            standby: areas.iter().map(|area| area.name.clone()).enumerate().collect(),
            receiver,
            shown: Shown::default(),
            tasks: JoinSet::new(),
            staffed: 0,
        };
        listener.take_posts().await?;
        listener.serve_slots()?;
        Ok(listener)
    }

    pub fn status(&self) -> watch::Receiver<Status> {
        self.crew.board.status.subscribe()
    }

    /// Returns after a stop, or a fault that it cannot work around, once its runs have ended.
    pub async fn run(mut self) -> Result<(), EngineError> {
        self.tasks.spawn(flush_outbox(self.crew.clone()));
        let result = self.listen().await;
        self.crew.stop.requested.cancel();
        if let Some(receiver) = self.receiver {
            receiver.close().await;
        }
        self.tasks.join_all().await;
        result
    }

    async fn listen(&mut self) -> Result<(), EngineError> {
        let crew = self.crew.clone();
        let reader = Reader::new(crew.engine.project(), &crew.engine.options(&crew.defaults));
        loop {
            // Slots come first, so that after downtime the latest replaces one that is still queued.
            self.serve_slots()?;
            for (area, post) in self.posts.iter().skip(self.staffed) {
                self.tasks.spawn(crew.clone().work(area.clone(), post.queued.clone()));
            }
            self.staffed = self.posts.len();
            let pause = self.pause();
            let news = async {
                match &mut self.receiver {
                    Some(receiver) => receiver.next().await,
                    None => std::future::pending().await,
                }
            };
            match crew.stop.requested.run_until_cancelled(tokio::time::timeout(pause, news)).await {
                None => return Ok(()),
                Some(Ok(news)) => match news.map_err(bus_error)? {
                    News::Deliveries(deliveries) => self.receive(&reader, &deliveries).await?,
                    News::Notice(text) => crew.board.trouble(Subject::Bus, &text),
                },
                Some(Err(_)) => {}
            }
            self.take_posts().await?;
        }
    }

    fn pause(&self) -> Duration {
        let longest = if self.standby.is_empty() { LONGEST_SLEEP } else { STANDBY_POLL };
        let slot = self.posts.values().filter_map(|post| post.next_slot).min();
        let until = |slot: Timestamp| Duration::try_from(slot.duration_since(Timestamp::now())).unwrap_or_default();
        slot.map_or(longest, |slot| longest.min(until(slot)))
    }

    /// Takes each area that no other process has.
    async fn take_posts(&mut self) -> Result<(), EngineError> {
        let crew = self.crew.clone();
        for (row, name) in std::mem::take(&mut self.standby) {
            if let Some(process) = self.locks.take(&name).map_err(|error| lock_error(&crew.engine, error))? {
                crew.board.trouble(
                    Subject::Standby(row),
                    &format!("process {process} listens for {name}; this one stands by"),
                );
                self.standby.push((row, name));
                continue;
            }
            crew.board.mended(Subject::Standby(row));
            let area = &crew.engine.project().areas[&name];
            if let Some(receiver) = self.receiver.as_mut().filter(|_| !area.after.is_empty()) {
                receiver.subscribe(&name).await.map_err(bus_error)?;
                crew.board.log(&format!("{name} starts after {}", area.after.join(" and ")));
            }
            if let Some(schedule) = &area.schedule {
                crew.board.log(&format!("{name} starts on the schedule {}", schedule.text));
            }
            let next_slot = area.schedule.as_ref().map(|_| Timestamp::MIN);
            self.posts.insert(name, Post { row, queued: Arc::default(), next_slot });
            self.show_join(area)?;
        }
        Ok(())
    }

    fn serve_slots(&mut self) -> Result<(), EngineError> {
        let Crew { engine, journal, board, .. } = &*self.crew;
        let now = self.zoned(Timestamp::now());
        let due = |post: &Post| post.next_slot.is_some_and(|slot| slot <= now.timestamp());
        for (name, post) in self.posts.iter_mut().filter(|(_, post)| due(post)) {
            let Some(schedule) = &engine.project().areas[name].schedule else { continue };
            if let Some(slot) = schedule.latest(&now) {
                // The same words name other instants in another time zone.
                let identity = format!("{} {}", schedule.text, now.time_zone().iana_name().unwrap_or_default());
                let session_time = schedule.session_of(&slot).timestamp();
                if journal.serve_slot(engine.environment(), name, &identity, slot.timestamp(), session_time)? {
                    board.log(&format!("slot {}: {name} is due", session::format(&slot)));
                    post.queued.notify_one();
                }
            }
            post.next_slot = schedule.next(&now).map(|slot| slot.timestamp());
            board.status.send_modify(|status| status.areas[post.row].next_slot = post.next_slot);
        }
        Ok(())
    }

    async fn receive(&mut self, reader: &Reader<'_>, deliveries: &[Delivery]) -> Result<(), EngineError> {
        let crew = self.crew.clone();
        crew.board.mended(Subject::Bus);
        let mut announcements = Vec::new();
        let mut readings = Vec::new();
        for delivery in deliveries {
            let first = announcements.len();
            let read = reader.read(delivery).map(|success| announcements.extend(success.announcements()));
            readings.push((first..announcements.len(), read.err()));
        }
        let joined = crew.journal.receive(crew.engine.environment(), &announcements, Timestamp::now())?;
        for (delivery, (range, useless)) in deliveries.iter().zip(readings) {
            let outcomes: Vec<String> = range.map(|at| self.describe(&announcements[at], &joined[at])).collect();
            let otherwise = useless.map_or("starts nothing here".to_owned(), |why| format!("ignored: {why}"));
            self.shown.add(&crew.board, delivery, &outcomes, &otherwise);
        }
        for (news, _) in announcements.iter().zip(&joined).filter(|(_, joined)| **joined == Joined::Fired) {
            self.posts[&news.area.name].queued.notify_one();
        }
        if !announcements.is_empty() {
            crew.journal.flush().await?;
        }
        if let Some(receiver) = &mut self.receiver {
            receiver.acknowledge().await.map_err(bus_error)?;
        }
        let touched: HashMap<&str, &Area> = announcements.iter().map(|news| (&*news.area.name, news.area)).collect();
        touched.into_values().try_for_each(|area| self.show_join(area))
    }

    fn describe(&self, news: &Announcement, joined: &Joined) -> String {
        let (area, upstream) = (&news.area.name, news.upstream);
        let time = session::format(&self.zoned(news.session_time));
        match joined {
            Joined::Fired => format!("starts {area} for {time}"),
            Joined::Waits(missing) => format!("{area} for {time} still waits for {}", missing.join(" and ")),
            Joined::Covered => format!("{area} is built by the run that announced"),
            Joined::Duplicate => format!("a duplicate, dropped for {area}"),
            Joined::Outdated => format!("{area} has a later one of {upstream} for {time}"),
        }
    }

    fn show_join(&self, area: &Area) -> Result<(), EngineError> {
        let open = self.crew.journal.open_join(self.crew.engine.environment(), area)?;
        self.crew.board.status.send_modify(|status| {
            let row = &mut status.areas[self.posts[&area.name].row];
            row.session_time = open.as_ref().map(|(time, _)| session::format(&self.zoned(*time)));
            row.waits_for = open.map_or_else(|| area.after.clone(), |(_, missing)| missing);
        });
        Ok(())
    }

    fn zoned(&self, time: Timestamp) -> ZonedDateTime {
        time.to_zoned_datetime(self.crew.engine.project().timezone.clone())
    }
}

fn lock_error(engine: &Engine, error: std::io::Error) -> EngineError {
    EngineError::Broken(format!("cannot take a lock in {}: {error}", engine.services.state.locks().display()))
}

/// Sends what an outage or a crash has left in the outbox.
async fn flush_outbox(crew: Arc<Crew>) {
    let Crew { engine, board, stop, .. } = &*crew;
    let rounds = async {
        loop {
            match engine.flush_outbox().await {
                Ok(()) => board.mended(Subject::Outbox),
                Err(error) => board
                    .trouble(Subject::Outbox, &format!("an announcement is unsent, and will be tried again: {error}")),
            }
            tokio::time::sleep(FLUSH_EVERY).await;
        }
    };
    stop.requested.run_until_cancelled(rounds).await;
}
