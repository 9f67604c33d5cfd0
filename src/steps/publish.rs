//! The `publish` step.

use super::{Attempt, Context, Failure};

pub async fn run(_: &Context, _: &crate::config::Publish, _: &Attempt) -> Result<(), Failure> {
    todo!()
}
