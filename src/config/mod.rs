//! From `dagdeck.yaml` to a validated project.

mod project;

use std::path::Path;

pub use project::*;

use crate::model::Vars;

/// All that is wrong with a config. Its `Display` gives each fault with file, line and cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

/// Loads the project in or above `dir`. `vars` are those of `--var`, which templates may name.
pub fn load(_dir: &Path, _vars: &Vars) -> Result<Project, ConfigError> {
    todo!()
}
