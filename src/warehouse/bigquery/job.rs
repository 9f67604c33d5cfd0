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
    digest: String,
}

/// One job of a request.
struct Flight {
    job: Job,
    /// An earlier attempt sent it.
    inherited: bool,
    /// It may yet take effect, or has done so though the request fails. The next attempt must then use the same id.
    unsettled: bool,
}

impl<'a> Execution<'a> {
    pub fn new(warehouse: &'a BigQuery, request: &'a Request) -> Self {
        Self { warehouse, request, script: Script::read(&request.sql), digest: request.digest() }
    }

    pub async fn run(&self) -> Result<Response> {
        let mut sent = 0;
        loop {
            let mut flight = match self.claim() {
                Some(job) => Flight { job, inherited: true, unsettled: true },
                None => Flight { job: self.new_job().await?, inherited: false, unsettled: false },
            };
            let ended = self.see_through(&mut flight).await;
            sent += u32::from(!flight.inherited);
            let billed = ended.as_ref().ok().and_then(|reply| reply.count("/query/totalBytesBilled"));
            let outcome = match ended {
                Ok(ended) => self.outcome(&mut flight, &ended, sent).await,
                Err(error) => Err(error),
            };
            if !(flight.unsettled && self.script.writes()) {
                flight.job.bytes_billed = Some(billed.unwrap_or(0));
                // A failed journal ends the run by itself.
                let _ = self.journal(&flight.job).await;
            }
            if let Some(response) = outcome? {
                return Ok(response);
            }
            self.pause(Duration::from_millis(500) * sent).await;
        }
    }

    /// What a job that has ended means for the request. `None` if it changed nothing and another should be sent.
    async fn outcome(&self, flight: &mut Flight, ended: &reply::Job, sent: u32) -> Result<Option<Response>> {
        flight.unsettled = false;
        let Some(error) = ended.error() else { return self.response(flight, ended).await };
        let reason = error.reason.as_deref().unwrap_or_default();
        let message = error.message.clone().unwrap_or_else(|| format!("the job failed ({reason})"));
        if let Some(committed) = commits::describe(&self.warehouse.api, &flight.job, &self.script, &message).await {
            return Err(WarehouseError::new(Fault::PartlyCommitted, format!("{message}\n{committed}")));
        }
        if self.request.cancel.is_cancelled() {
            return Err(cancelled());
        }
        if flight.inherited || (needs_new_job(reason) && sent < MAX_JOBS) {
            return Ok(None);
        }
        let advice = match reason {
            "bytesBilledLimitExceeded" => " The limit is the environment's `max_bytes_billed`.",
            _ => "",
        };
        Err(WarehouseError::new(fault_of(reason), message + advice))
    }

    /// The first job of the interrupted attempt that is this request's and is free. Two equal statements take two jobs.
    fn claim(&self) -> Option<Job> {
        let mut attached = self.request.attached.lock().unwrap_or_else(PoisonError::into_inner);
        self.interrupted().into_iter().find(|job| job.digest == self.digest && attached.insert(job.id.clone()))
    }

    fn interrupted(&self) -> Vec<Job> {
        self.request.watcher.as_ref().map(|watcher| watcher.interrupted_jobs()).unwrap_or_default()
    }

    async fn new_job(&self) -> Result<Job> {
        // Without credentials there will be no job, so none is shown.
        self.request.cancel.run_until_cancelled(self.warehouse.api.sign_in()).await.ok_or_else(cancelled)??;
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
            digest: self.digest.clone(),
            bytes_billed: None,
            link: String::new(),
        };
        locate(&mut job, config.location.clone());
        Ok(job)
    }

    /// The job's last state. The journal has the job before it is sent.
    async fn see_through(&self, flight: &mut Flight) -> Result<reply::Job> {
        if !flight.inherited {
            self.journal(&flight.job).await.map_err(|cause| {
                let why = format!("the job was not sent, since the journal cannot keep its id: {cause}");
                WarehouseError::new(Fault::Passing, why)
            })?;
        }
        let known_location = flight.job.location.clone();
        let accepted = self.until_cancelled(SEND_GRACE, self.submit(flight)).await.transpose()?;
        flight.unsettled = true;
        if flight.job.location != known_location {
            let _ = self.journal(&flight.job).await;
        }
        match accepted {
            Some(reply) => self.follow(&flight.job, reply).await,
            None => self.stop(&flight.job).await,
        }
    }

    /// `None` if the work is still under way `grace` after a cancel.
    async fn until_cancelled<T>(&self, grace: Duration, work: impl Future<Output = T>) -> Option<T> {
        let given_up = async {
            self.request.cancel.cancelled().await;
            sleep(grace).await;
        };
        tokio::select! {
            done = work => Some(done),
            () = given_up => None,
        }
    }

    async fn journal(&self, job: &Job) -> std::result::Result<(), String> {
        match &self.request.watcher {
            Some(watcher) => watcher.job(job.clone()).await,
            None => Ok(()),
        }
    }

    /// Returns once BigQuery has the job. Every try carries the same id and body, so at most one takes effect.
    async fn submit(&self, flight: &mut Flight) -> Result<reply::Job> {
        let Flight { job, inherited, unsettled } = flight;
        if *inherited && let Some(reply) = self.find(job).await? {
            return Ok(reply);
        }
        if self.request.cancel.is_cancelled() {
            return Err(cancelled());
        }
        *inherited = false;
        let api = &self.warehouse.api;
        let mut body = statement::job(&self.warehouse.config, self.request, Some(&job.id));
        if let Some(reference) = &mut body.job_reference {
            (reference.project_id, reference.location) = (Some(job.project.clone()), job.location.clone());
        }
        let mut pauses = api.pauses();
        let error = loop {
            let error = match api.insert_job::<reply::Job>(&job.project, &body).await {
                Ok(reply) => return Ok(located(job, reply)),
                Err(error) if error.is(409) => {
                    locate(job, location_in(&error.to_string(), &job.id));
                    return Ok(reply::Job::default());
                }
                Err(error) => error,
            };
            *unsettled |= error.leaves_doubt();
            match pauses.next().filter(|_| error.is_repeatable()) {
                Some(pause) if self.pause(pause).await => {}
                _ => break error,
            }
        };
        if *unsettled && let Some(reply) = self.find(job).await? {
            return Ok(reply);
        }
        match &error {
            _ if self.request.cancel.is_cancelled() => Err(cancelled()),
            ApiError::Answer { reason, message, .. } if needs_new_job(reason) => {
                Ok(reply::Job::failed(reason, message))
            }
            // With no location, "not found" covers only the US and the EU.
            _ if *unsettled && job.location.is_none() && !api.is_emulator() => {
                Err(self.unknown(job, &error.to_string()))
            }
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

    async fn response(&self, flight: &mut Flight, ended: &reply::Job) -> Result<Option<Response>> {
        let affected_rows = ended.count("/query/numDmlAffectedRows");
        let no_rows = Response { affected_rows, ..Response::default() };
        let (limit, writes) = (self.request.max_rows, self.script.writes());
        let gives_rows = matches!(ended.text("/query/statementType"), None | Some("SELECT" | "SCRIPT" | "CALL"));
        if writes && (limit == Some(0) || !gives_rows) {
            return Ok(Some(no_rows));
        }
        let job = &flight.job;
        let pages = values::read_pages(&self.warehouse.api, || call(job, "queries"), Vec::new(), limit);
        let error = match self.until_cancelled(if writes { SEND_GRACE } else { Duration::ZERO }, pages).await {
            Some(Ok((rows, total_rows))) => return Ok(Some(Response { rows, total_rows, ..no_rows })),
            // BigQuery keeps a result for a day. A read can be made again, and a write stays done.
            Some(Err(error)) if error.is(404) && flight.inherited => return Ok(writes.then_some(no_rows)),
            Some(Err(error)) => error.into(),
            None => cancelled(),
        };
        flight.unsettled = true;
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
