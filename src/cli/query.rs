//! `dagdeck query`.

use super::{Common, Outcome};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _common: &Common) -> Outcome {
    todo!()
}
