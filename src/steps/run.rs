//! The `run` step.

use super::{Attempt, Context, Failure};

pub async fn run(_: &Context, _: &crate::config::CommandLine, _: &Attempt) -> Result<(), Failure> {
    todo!()
}
