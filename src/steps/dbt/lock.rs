//! File locks that keep dbt calls, of this process and others, from getting in each other's way.

use std::fs::{File, TryLockError};
use std::time::Duration;

use super::call::cannot_write;
use crate::steps::{Attempt, Failure, Report, Services, log_and_stop};

#[derive(Clone, Copy)]
pub enum Mode {
    Alone,
    Shared,
}

/// Holds the lock until dropped.
pub struct Guard {
    _file: File,
}

/// Waits for the lock, showing `reason` meanwhile.
pub async fn take(
    services: &Services,
    name: &str,
    mode: Mode,
    reason: &str,
    attempt: Option<&Attempt>,
) -> Result<Guard, Failure> {
    let path = services.state.dbt().join("locks").join(name);
    let file = services.state.create().and_then(|()| crate::private::append(&path));
    let file = file.map_err(|error| cannot_write(&path, error))?;
    let (_, stop) = log_and_stop(attempt);
    let tell = |report| attempt.inspect(|attempt| attempt.report(report));
    let mut has_waited = false;
    loop {
        let tried = match mode {
            Mode::Alone => file.try_lock(),
            Mode::Shared => file.try_lock_shared(),
        };
        match tried {
            Ok(()) => break,
            Err(TryLockError::Error(error)) => return Err(cannot_write(&path, error)),
            Err(TryLockError::WouldBlock) => {}
        }
        if !std::mem::replace(&mut has_waited, true) {
            tell(Report::Waiting(reason.to_owned()));
        }
        let pause = stop.requested.run_until_cancelled(tokio::time::sleep(Duration::from_millis(50)));
        pause.await.ok_or_else(|| Failure::new("stopped before dbt could start"))?;
    }
    if has_waited {
        tell(Report::Running);
    }
    Ok(Guard { _file: file })
}
