//! The rate at which waits may call BigQuery.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

/// Spaces calls evenly, first come first served, and saves up no burst while idle.
#[derive(Debug, Default)]
pub struct Pace {
    next: Mutex<Option<Instant>>,
}

impl Pace {
    /// At most 17 calls in any second: a sixth of what BigQuery allows one user.
    pub const GAP: Duration = Duration::from_millis(60);

    /// Returns when the caller may make one call. One that gives up uses no turn.
    pub async fn turn(&self) {
        let mut next = self.next.lock().await;
        if let Some(next) = *next {
            tokio::time::sleep_until(next).await;
        }
        *next = Some(Instant::now() + Self::GAP);
    }
}
