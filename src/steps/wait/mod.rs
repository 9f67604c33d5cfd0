//! The `bq_wait` step.

mod condition;
mod polls;

use jiff::Timestamp;
use serde_json::json;

pub use condition::{Condition, Verdict};
pub use polls::{Shared, WaitError, Watch};

use super::{Attempt, Context, Failure, Report};
use crate::config::Wait;
use crate::model::{Details, WaitStatus};

/// The one sentence that says why a wait goes on.
pub fn reason(status: &WaitStatus) -> String {
    format!("waiting for {}: {}", status.target, status.missing)
}

pub async fn run(context: &Context, wait: &Wait, attempt: &Attempt) -> Result<(), Failure> {
    let target = context.variables.fill(&wait.target)?;
    let watch = Watch {
        condition: Condition::new(&target, &context.options.session_time, wait.updated_after).map_err(Failure::last)?,
        credentials: wait.credentials.clone(),
        interval: wait.poll,
        deadline: attempt.deadline.unwrap_or(Timestamp::MAX),
    };
    let services = &context.services;
    let waited = services.waits.wait(&services.warehouses, &watch, |status| {
        attempt.log.line(&reason(status));
        attempt.report(Report::Details(Details { wait: Some(status.clone()), ..Details::default() }));
        attempt.report(Report::Waiting(format!("{}: {}", status.target, status.missing)));
    });
    let object = match attempt.stop.requested.run_until_cancelled(waited).await {
        Some(Ok(object)) => object,
        Some(Err(WaitError::TimedOut(why))) => return Err(Failure::new(why)),
        Some(Err(WaitError::Hopeless(why))) => return Err(Failure::last(why)),
        None => return Err(Failure::new("cancelled")),
    };
    attempt.log.line(&format!("found {}", watch.condition.target));
    let outputs = [("bq_wait".to_owned(), json!({"last_object": object}))].into_iter().collect();
    attempt.report(Report::Details(Details { outputs: Some(outputs), ..Details::default() }));
    Ok(())
}
