//! The `bq_wait` step.

use super::{Attempt, Context, Failure};

/// The polls that the waits of one process share.
#[derive(Default)]
pub struct Shared {}

impl Shared {
    pub fn poll_now(&self) {
        todo!()
    }
}

pub async fn run(_: &Context, _: &crate::config::Wait, _: &Attempt) -> Result<(), Failure> {
    todo!()
}
