//! What dagdeck keeps on disk: the journal of runs and their log files.

mod claims;
mod database;
mod file_name;
mod history;
pub mod inbox;
mod lease;
pub mod logs;
mod mailbox;
mod outbox;
mod ownership;
mod prune;
pub mod record_lock;
mod secrets;
mod shapes;
pub(crate) mod sqlite;
mod state_dir;
mod writer;

pub use claims::Holder;
pub use database::{Journal, JournalError, Result};
pub use file_name::{digest, file_name};
pub use history::{LastSeen, RunSummary};
pub use lease::Lease;
pub use outbox::Unsent;
pub use secrets::Secrets;
pub use state_dir::StateDir;
pub use writer::Writer;
