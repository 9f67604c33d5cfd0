//! Moving in and out of dagdeck: configs from other tools' files, and Cloud Build files from a config.

mod allowance;
mod calls;
pub mod cloudbuild;
pub mod digdag;
mod draft;
pub mod export;
pub mod files;
pub mod init;
mod marked;
mod script;
mod source;

pub use draft::{Imported, Settings};

/// Why nothing could be imported or exported, with file and line where there is one.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct MigrateError(String);
