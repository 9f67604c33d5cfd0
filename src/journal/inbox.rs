//! The listener's part of the journal: messages received, joins and schedule slots.

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension, params};

use super::database::{time_at, word_at};
use super::{Journal, Result};
use crate::config::{Area, Retention};
use crate::model::Cause;

/// No bus keeps a message longer, so no duplicate comes later.
const LEAST_DAYS: u32 = 31;

/// An upstream's success, as one of the areas after it hears of it.
#[derive(Clone, Debug)]
pub struct Announcement<'a> {
    pub area: &'a Area,
    pub upstream: &'a str,
    pub id: &'a str,
    pub session_time: Timestamp,
    pub published: Timestamp,
    /// The announcing run builds the area itself.
    pub covered: bool,
}

/// What an announcement did to its join.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Joined {
    Duplicate,
    /// The join has a later announcement of the same upstream.
    Outdated,
    /// These upstreams are still missing.
    Waits(Vec<String>),
    Covered,
    /// A start is queued.
    Fired,
}

/// A run that is due.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Start {
    pub id: i64,
    pub key: String,
    pub cause: Cause,
    pub session_time: Timestamp,
}

/// The upstreams that a join has, each with its publish time and whether it was covered.
fn members(connection: &Connection, environment: &str, area: &Area, session: i64) -> rusqlite::Result<Vec<Member>> {
    let sql = "SELECT upstream, published, covered FROM joins WHERE environment = ? AND area = ? AND session = ?";
    let member =
        |row: &rusqlite::Row| Ok(Member { upstream: row.get(0)?, published: row.get(1)?, covered: row.get(2)? });
    let mut statement = connection.prepare_cached(sql)?;
    let mut members =
        statement.query_map(params![environment, area.name, session], member)?.collect::<rusqlite::Result<Vec<_>>>()?;
    // The config may have changed since.
    members.retain(|member| area.after.contains(&member.upstream));
    Ok(members)
}

struct Member {
    upstream: String,
    published: i64,
    covered: bool,
}

fn missing(area: &Area, members: &[Member]) -> Vec<String> {
    area.after.iter().filter(|name| !members.iter().any(|member| member.upstream == **name)).cloned().collect()
}

fn queue(
    connection: &Connection,
    environment: &str,
    area: &str,
    cause: Cause,
    what: &str,
    session: i64,
) -> rusqlite::Result<()> {
    let key = format!("{}/{area}/{what}", cause.word());
    let sql = "INSERT INTO starts (environment, area, key, cause, session) VALUES (?, ?, ?, ?, ?)";
    connection.prepare_cached(sql)?.execute(params![environment, area, key, cause.word(), session]).map(drop)
}

fn join(connection: &Connection, environment: &str, news: &Announcement, now: i64) -> rusqlite::Result<Joined> {
    let execute = |sql: &str, values: &[&dyn rusqlite::ToSql]| connection.prepare_cached(sql)?.execute(values);
    let &Announcement { area, upstream, id, covered, .. } = news;
    let (session, published) = (news.session_time.as_microsecond(), news.published.as_microsecond());

    let sql = "INSERT OR IGNORE INTO received VALUES (?, ?, ?, ?, ?)";
    if execute(sql, params![environment, area.name, upstream, id, now])? == 0 {
        return Ok(Joined::Duplicate);
    }
    let before = members(connection, environment, area, session)?;
    if before.iter().any(|member| member.upstream == upstream && member.published > published) {
        return Ok(Joined::Outdated);
    }
    let sql = "INSERT OR REPLACE INTO joins VALUES (?, ?, ?, ?, ?, ?, NULL)";
    execute(sql, params![environment, area.name, session, upstream, published, covered])?;

    let mut lacking = missing(area, &before);
    let was_complete = lacking.is_empty();
    lacking.retain(|name| name != upstream);
    let sql = "UPDATE joins SET completed = ? WHERE environment = ? AND area = ? AND session = ?";
    execute(sql, params![lacking.is_empty().then_some(now), environment, area.name, session])?;
    if !lacking.is_empty() {
        return Ok(if covered { Joined::Covered } else { Joined::Waits(lacking) });
    }
    // The announcement that was published last decides, so the order of arrival does not matter.
    let later = before.iter().filter(|member| member.published > published).max_by_key(|member| member.published);
    if later.map_or(covered, |last| last.covered || (covered && was_complete)) {
        return Ok(Joined::Covered);
    }
    queue(connection, environment, &area.name, Cause::Message, &format!("{upstream}/{id}"), session)?;
    Ok(Joined::Fired)
}

impl Journal {
    /// Adds the announcements to their joins, and queues a start for each new complete set, all in one commit.
    pub fn receive(&self, environment: &str, announcements: &[Announcement], now: Timestamp) -> Result<Vec<Joined>> {
        if announcements.is_empty() {
            return Ok(Vec::new());
        }
        let now = now.as_microsecond();
        self.write(|transaction| announcements.iter().map(|news| join(transaction, environment, news, now)).collect())
    }

    /// The session time of the area's latest open join, and the upstreams that it lacks.
    pub fn open_join(&self, environment: &str, area: &Area) -> Result<Option<(Timestamp, Vec<String>)>> {
        let sql = "SELECT session FROM joins WHERE environment = ? AND area = ? AND completed IS NULL
                   ORDER BY session DESC LIMIT 1";
        self.read(|connection| {
            let latest = connection.prepare_cached(sql)?.query_row([environment, &area.name], |row| time_at(row, 0));
            let Some(session) = latest.optional()? else { return Ok(None) };
            Ok(Some((session, missing(area, &members(connection, environment, area, session.as_microsecond())?))))
        })
    }

    /// Queues a start for `slot`, the schedule's latest, unless it has been served; says whether it did.
    ///
    /// It takes the place of an earlier slot that has not started yet. A schedule that is new to the journal has
    /// missed nothing.
    pub fn serve_slot(
        &self,
        environment: &str,
        area: &str,
        schedule: &str,
        slot: Timestamp,
        session_time: Timestamp,
    ) -> Result<bool> {
        let slot = slot.as_microsecond();
        self.write(|transaction| {
            let sql = "SELECT served FROM slots WHERE environment = ? AND area = ? AND schedule = ?";
            let served: Option<i64> =
                transaction.query_row(sql, [environment, area, schedule], |row| row.get(0)).optional()?;
            if served.is_some_and(|served| served >= slot) {
                return Ok(false);
            }
            let sql = "INSERT OR REPLACE INTO slots VALUES (?, ?, ?, ?)";
            transaction.execute(sql, params![environment, area, schedule, slot])?;
            if served.is_some() {
                let sql = "DELETE FROM starts WHERE environment = ?1 AND area = ?2 AND cause = 'schedule'
                           AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.environment = ?1 AND runs.key = starts.key)";
                transaction.execute(sql, [environment, area])?;
                queue(
                    transaction,
                    environment,
                    area,
                    Cause::Schedule,
                    &slot.to_string(),
                    session_time.as_microsecond(),
                )?;
            }
            Ok(served.is_some())
        })
    }

    /// The area's oldest start whose run has not ended.
    pub fn next_start(&self, environment: &str, area: &str) -> Result<Option<Start>> {
        let sql = "SELECT id, key, cause, session FROM starts WHERE environment = ? AND area = ? ORDER BY id LIMIT 1";
        let start = |row: &rusqlite::Row| {
            Ok(Start { id: row.get(0)?, key: row.get(1)?, cause: word_at(row, 2)?, session_time: time_at(row, 3)? })
        };
        self.read(|connection| connection.prepare_cached(sql)?.query_row([environment, area], start).optional())
    }

    pub fn finish_start(&self, start: &Start) -> Result<()> {
        self.write(|transaction| transaction.execute("DELETE FROM starts WHERE id = ?", [start.id]).map(drop))
    }

    /// Parts ended runs from the keys that begin with `prefix`, so that each key can start a run anew.
    pub fn forget_keys(&self, environment: &str, prefix: &str) -> Result<()> {
        let sql = "UPDATE runs SET key = NULL WHERE environment = ? AND instr(key, ?) = 1 AND phase != 'started'";
        self.write(|transaction| transaction.execute(sql, [environment, prefix]).map(drop))
    }

    /// Forgets announcement ids and complete joins that are older than `keep_days` and than 31 days.
    /// An open join and a queued start stay, however old.
    pub(super) fn prune_inbox(&self, environment: &str, retention: Retention, now: Timestamp) -> Result<()> {
        let age = SignedDuration::from_hours(i64::from(retention.keep_days.max(LEAST_DAYS)) * 24);
        let values = params![environment, now.checked_sub(age).unwrap_or(Timestamp::MIN).as_microsecond()];
        self.write(|transaction| {
            transaction.execute("DELETE FROM received WHERE environment = ? AND time < ?", values)?;
            transaction.execute("DELETE FROM joins WHERE environment = ? AND completed < ?", values).map(drop)
        })
    }
}
