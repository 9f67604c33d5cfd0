//! What dagdeck keeps on disk: the journal of runs and their log files.

mod inbox;
pub mod logs;
mod secrets;
mod state_dir;

pub use secrets::Secrets;
pub use state_dir::StateDir;
