//! From messages and schedules to runs.
//!
//! A message or a slot first becomes a queued start in the journal; only then is it acknowledged. Each area works
//! through its queue one run at a time.

mod backfill;
mod current;
mod keyed;
mod posts;
mod reading;
mod rivals;
mod service;
mod status;
mod worker;

pub use backfill::Backfill;
pub use service::{Listener, Settings};
pub use status::{AreaStatus, Logger, Status};
