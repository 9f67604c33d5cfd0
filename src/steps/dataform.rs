//! The `dataform` step.

use super::{Attempt, Context, Failure};

/// Compiles that steps share while the files are unchanged.
#[derive(Default)]
pub struct Shared {}

pub async fn expand(
    _: Context,
    _: crate::config::DataformStep,
    _: Option<&Attempt>,
) -> Result<std::sync::Arc<dyn super::Actions>, Failure> {
    todo!()
}

/// One line for each compile error, each action in no area or in two, and each `ref` into an area that is not upstream.
pub async fn check(_: &std::sync::Arc<super::Services>, _: &crate::model::RunOptions) -> Vec<super::check::Finding> {
    todo!()
}
