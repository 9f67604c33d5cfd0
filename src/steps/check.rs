//! The `check` step.

use super::{Attempt, Context, Failure};

pub async fn run(_: &Context, _: &Attempt) -> Result<(), Failure> {
    todo!()
}

/// A problem in the project's models.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Finding {
    /// A warning does not fail the check.
    pub warning: bool,
    /// Relative to the project's root.
    pub file: Option<std::path::PathBuf>,
    pub line: Option<u32>,
    pub message: String,
}
