//! dbt's command line, files and log, and the production manifest that it defers to.

mod arguments;
pub mod auto_defer;
pub mod events;
pub mod fetch;
mod jinja;
mod manifest;
pub mod models;
mod order;
mod project;
mod select;
pub mod settings;
mod text;
mod vars;
pub mod wrapper;
mod writes;

use std::fmt::Display;
use std::path::Path;

pub use arguments::Arguments;
pub use jinja::Scope;
pub use manifest::{MANIFEST, Manifest, Metadata, Node, Resource, only_nodes};
pub use order::needs;
pub use project::{ProjectFile, Target, find_project, use_target};
pub use select::selectors;
pub use vars::merge_vars;
pub use writes::Writes;

/// One line that names the thing and the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct DbtError(String);

impl DbtError {
    fn at(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }
}

impl From<crate::git::GitError> for DbtError {
    fn from(error: crate::git::GitError) -> Self {
        Self(error.to_string())
    }
}
