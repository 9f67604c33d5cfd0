//! The `dbt` step.

use super::{Attempt, Context, Failure};

#[derive(Default)]
pub struct Shared {}

pub async fn expand(
    _: Context,
    _: Vec<String>,
    _: Option<&Attempt>,
) -> Result<std::sync::Arc<dyn super::Actions>, Failure> {
    todo!()
}

/// The manifest that the environment defers to, fetched anew if `refresh`. `None` where it defers to none.
pub async fn manifest_state(
    _: &super::Services,
    _refresh: bool,
) -> Result<Option<crate::model::ManifestState>, Failure> {
    Ok(None)
}

pub fn target(_: &Context) -> Option<String> {
    todo!()
}
