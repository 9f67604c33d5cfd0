//! The `sql` step.

use super::{Attempt, Context, Failure};

pub async fn run(_: &Context, _: &crate::config::SqlSource, _: &Attempt) -> Result<(), Failure> {
    todo!()
}

/// The bytes that the step would be billed for.
pub async fn estimate(_: &Context, _: &crate::config::SqlSource) -> Result<u64, Failure> {
    todo!()
}
