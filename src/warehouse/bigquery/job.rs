//! Running a request exactly once: journal the job's id, send it under that id alone, and follow it to its end.

use std::sync::PoisonError;
use std::time::Duration;

use reqwest::Method;
use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::api::{ApiResult, Call};
use super::error::{ApiError, fault_of, needs_new_job};
use super::{BigQuery, commits, reply, statement, values};
use crate::model::Job;
use crate::warehouse::{Fault, Request, Response, Result, Script, WarehouseError};

/// How many jobs one request may use when BigQuery itself fails them.
const MAX_JOBS: u32 = 3;
/// How long a running job is followed through an outage.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(600);
/// After a cancel: for a request under way to come back, and then for the job to end.
const SEND_GRACE: Duration = Duration::from_secs(3);
const STOP_GRACE: Duration = Duration::from_secs(7);
const LONG_POLL_MS: u32 = 10_000;

pub struct Execution<'a> {
    warehouse: &'a BigQuery,
    request: &'a Request,
    script: Script,
}

impl<'a> Execution<'a> {
    pub fn new(warehouse: &'a BigQuery, request: &'a Request) -> Self {
        Self { warehouse, request, script: Script::read(&request.sql) }
    }

    pub async fn run(&self) -> Result<Response> {
        let mut sent = 0;
        loop {
            let interrupted = self.claim(|job| job.digest == self.request.digest());
            let attaching = interrupted.is_some();
            let mut job = match interrupted {
                Some(job) => job,
                None => self.new_job().await?,
            };
            sent += u32::from(!attaching);
            let ended = self.see_through(&mut job, attaching).await?;
            let Some(error) = ended.error() else { return self.response(&job, &ended).await };
            let reason = error.reason.as_deref().unwrap_or_default();
            let message = error.message.clone().unwrap_or_else(|| format!("the job failed ({reason})"));
            if let Some(committed) = commits::describe(&self.warehouse.api, &job, &self.script, &message).await {
                return Err(WarehouseError::new(Fault::PartlyCommitted, format!("{message}\n{committed}")));
            }
            if self.request.cancel.is_cancelled() {
                return Err(cancelled());
            }
            // An earlier attempt's job that failed and changed nothing does not stand in this attempt's way.
            if !attaching && (!needs_new_job(reason) || sent == MAX_JOBS) {
                let advice = match reason {
                    "bytesBilledLimitExceeded" => " The limit is the environment's `max_bytes_billed`.",
                    _ => "",
                };
                return Err(WarehouseError::new(fault_of(reason), message + advice));
            }
            self.pause(Duration::from_millis(500) * sent).await;
        }
    }

    /// The first such job of the interrupted attempt that no request has taken. Two equal statements take two jobs.
    fn claim(&self, wanted: impl Fn(&Job) -> bool) -> Option<Job> {
        let mut claimed = self.warehouse.claimed.lock().unwrap_or_else(PoisonError::into_inner);
        self.interrupted().into_iter().find(|job| wanted(job) && claimed.insert(job.id.clone()))
    }

    fn interrupted(&self) -> Vec<Job> {
        self.request.watcher.as_ref().map(|watcher| watcher.interrupted_jobs()).unwrap_or_default()
    }

    async fn new_job(&self) -> Result<Job> {
        // The SQL may have been edited since the crash, while the old job still writes the same table.
        for mut old in self.interrupted().into_iter().filter(|job| job.bytes_billed.is_none()) {
            if let Some(reply) = self.find(&mut old).await?.filter(|reply| !reply.is_done()) {
                self.waiting(Some(format!("job {} of the interrupted attempt is still running", old.id)));
                self.follow(&old, reply).await?;
                self.waiting(None);
            }
        }
        let config = &self.warehouse.config;
        let mut job = Job {
            id: format!("dagdeck_{}", uuid::Uuid::new_v4().simple()),
            project: config.project.clone(),
            location: None,
            digest: self.request.digest(),
            bytes_billed: None,
            link: String::new(),
        };
        locate(&mut job, config.location.clone());
        Ok(job)
    }

    /// The job's last state. The journal has the job before it is sent, and again once its end is known.
    async fn see_through(&self, job: &mut Job, attaching: bool) -> Result<reply::Job> {
        if self.request.cancel.is_cancelled() && !attaching {
            return Err(cancelled());
        }
        self.journal(job).await.map_err(|cause| {
            let fault = if attaching { self.unknown(job, &cause).fault } else { Fault::Passing };
            WarehouseError::new(fault, format!("the job was not sent, since the journal cannot keep its id: {cause}"))
        })?;
        let known_location = job.location.clone();
        let grace = async {
            self.request.cancel.cancelled().await;
            sleep(SEND_GRACE).await;
        };
        let accepted = tokio::select! {
            accepted = self.submit(job, attaching) => Some(accepted),
            () = grace => None,
        };
        if job.location != known_location {
            // A failed journal ends the run by itself, and the job must be followed either way.
            let _ = self.journal(job).await;
        }
        let ended = match accepted {
            Some(Ok(reply)) => self.follow(job, reply).await,
            Some(Err(error)) => Err(error),
            None => self.stop(job).await,
        };
        if !matches!(&ended, Err(error) if error.fault == Fault::PartlyCommitted) {
            let billed = ended.as_ref().ok().and_then(|reply| reply.count("/query/totalBytesBilled"));
            job.bytes_billed = Some(billed.unwrap_or(0));
            let _ = self.journal(job).await;
        }
        ended
    }

    async fn journal(&self, job: &Job) -> std::result::Result<(), String> {
        match &self.request.watcher {
            Some(watcher) => watcher.job(job.clone()).await,
            None => Ok(()),
        }
    }

    /// Returns once BigQuery has the job. Every try carries the same id and body, so at most one takes effect.
    async fn submit(&self, job: &mut Job, attaching: bool) -> Result<reply::Job> {
        if attaching && let Some(reply) = self.find(job).await? {
            return Ok(reply);
        }
        let api = &self.warehouse.api;
        let mut body = statement::job(&self.warehouse.config, self.request, Some(&job.id));
        if let Some(reference) = &mut body.job_reference {
            (reference.project_id, reference.location) = (Some(job.project.clone()), job.location.clone());
        }
        let (mut pauses, mut doubt) = (api.pauses(), false);
        let error = loop {
            let error = match api.insert_job::<reply::Job>(&job.project, &body).await {
                Ok(reply) => return Ok(located(job, reply)),
                Err(error) if error.is(409) => {
                    locate(job, location_in(&error.to_string(), &job.id));
                    return Ok(reply::Job::default());
                }
                Err(error) => error,
            };
            doubt |= error.leaves_doubt();
            match pauses.next().filter(|_| error.is_repeatable()) {
                Some(pause) if self.pause(pause).await => {}
                _ => break error,
            }
        };
        if doubt && let Some(reply) = self.find(job).await? {
            return Ok(reply);
        }
        match &error {
            _ if self.request.cancel.is_cancelled() => Err(cancelled()),
            ApiError::Answer { reason, message, .. } if needs_new_job(reason) => {
                Ok(reply::Job::failed(reason, message))
            }
            // With no location, "not found" covers only the US and the EU.
            _ if doubt && job.location.is_none() && !api.is_emulator() => Err(self.unknown(job, &error.to_string())),
            _ => Err(error.into()),
        }
    }

    /// `None` if BigQuery has no such job.
    async fn find(&self, job: &mut Job) -> Result<Option<reply::Job>> {
        match self.warehouse.api.send(&call(job, "jobs")).await {
            Ok(reply) => Ok(Some(located(job, reply))),
            Err(error) if error.is(404) => Ok(None),
            Err(error) => Err(self.unknown(job, &error.to_string())),
        }
    }

    async fn follow(&self, job: &Job, reply: reply::Job) -> Result<reply::Job> {
        if reply.is_done() {
            return Ok(reply);
        }
        match self.request.cancel.run_until_cancelled(self.poll(job)).await {
            Some(ended) => ended.map_err(|error| self.unknown(job, &error.to_string())),
            None => self.stop(job).await,
        }
    }

    async fn poll(&self, job: &Job) -> ApiResult<reply::Job> {
        let api = &self.warehouse.api;
        let long_poll = call(job, "queries").with("maxResults", Some(0)).with("timeoutMs", Some(LONG_POLL_MS));
        let (mut gap, mut outage) = (Duration::from_millis(50), None::<Instant>);
        loop {
            let started = Instant::now();
            // This call returns as soon as the job ends, but its errors mix the job's with its own.
            let _ = api.send_once::<IgnoredAny>(&long_poll).await;
            match api.send_once::<reply::Job>(&call(job, "jobs")).await {
                Ok(reply) => {
                    if outage.take().is_some() {
                        self.waiting(None);
                    }
                    if reply.is_done() {
                        return Ok(reply);
                    }
                }
                Err(error) if !error.is_repeatable() => return Err(error),
                Err(error) if outage.is_some_and(|since| since.elapsed() > OUTAGE_PATIENCE) => return Err(error),
                Err(_) if outage.is_some() => {}
                Err(error) => {
                    outage = Some(started);
                    self.waiting(Some(format!("still following job {}: {error}", job.id)));
                }
            }
            sleep_until(started + gap).await;
            gap = (gap * 2).min(Duration::from_secs(5));
        }
    }

    /// Cancels the job and learns how it ended, since it may have finished first.
    async fn stop(&self, job: &Job) -> Result<reply::Job> {
        let api = &self.warehouse.api;
        let cancel = Call::new(Method::POST, &[&job.project, "jobs", &job.id, "cancel"]);
        let cancel = cancel.with("location", job.location.as_ref());
        let stopped = async {
            api.send::<IgnoredAny>(&cancel).await?;
            self.poll(job).await
        };
        match timeout(STOP_GRACE, stopped).await {
            Ok(ended) => ended.map_err(|error| self.unknown(job, &format!("it could not be cancelled: {error}"))),
            Err(_) => Err(self.unknown(job, "it was asked to stop, and has not yet")),
        }
    }

    async fn response(&self, job: &Job, ended: &reply::Job) -> Result<Response> {
        let affected_rows = ended.count("/query/numDmlAffectedRows");
        let (limit, writes) = (self.request.max_rows, self.script.writes());
        if writes && limit == Some(0) {
            return Ok(Response { affected_rows, ..Response::default() });
        }
        let pages = values::read_pages(&self.warehouse.api, || call(job, "queries"), Vec::new(), limit);
        let error = match self.request.cancel.run_until_cancelled(pages).await {
            Some(Ok((rows, total_rows))) => return Ok(Response { rows, total_rows, affected_rows, sampled: false }),
            Some(Err(error)) => error.into(),
            None => cancelled(),
        };
        let committed = format!("job {} has committed, but its result was not read: {error}", job.id);
        Err(if writes { WarehouseError::new(Fault::PartlyCommitted, committed) } else { error })
    }

    /// A write whose end is unknown must not be sent again under a new id.
    fn unknown(&self, job: &Job, cause: &str) -> WarehouseError {
        let Job { id, link, .. } = job;
        let message = format!("the outcome of job {id} is unknown: {cause}");
        match self.script.writes() {
            true => {
                WarehouseError::new(Fault::PartlyCommitted, format!("{message}\nIt may have committed; see {link}"))
            }
            false => WarehouseError::new(Fault::Passing, message),
        }
    }

    /// Returns whether it ran its length with no cancel.
    async fn pause(&self, length: Duration) -> bool {
        self.request.cancel.run_until_cancelled(sleep(length)).await.is_some()
    }

    fn waiting(&self, reason: Option<String>) {
        if let Some(watcher) = &self.request.watcher {
            watcher.waiting(reason);
        }
    }
}

fn cancelled() -> WarehouseError {
    WarehouseError::new(Fault::Cancelled, "cancelled")
}

/// Outside the US and the EU a job is found only with its location.
fn call(job: &Job, collection: &str) -> Call {
    Call::get(&[&job.project, collection, &job.id]).with("location", job.location.as_ref())
}

fn locate(job: &mut Job, location: Option<String>) {
    job.location = job.location.take().or(location);
    let Job { id, project, location, .. } = &*job;
    let place = location.as_ref().map(|location| format!("{location}:")).unwrap_or_default();
    job.link =
        format!("https://console.cloud.google.com/bigquery?project={project}&j=bq:{place}{id}&page=queryresults");
}

fn located(job: &mut Job, reply: reply::Job) -> reply::Job {
    locate(job, reply.job_reference.as_ref().and_then(|reference| reference.location.clone()));
    reply
}

/// A 409 reads `Already Exists: Job project:location.id`.
fn location_in(message: &str, id: &str) -> Option<String> {
    let (before, _) = message.split_once(&format!(".{id}"))?;
    Some(before.rsplit_once(':')?.1.to_owned())
}
