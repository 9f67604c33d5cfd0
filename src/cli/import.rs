//! `dagdeck import`.

use super::{Common, Outcome};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _common: &Common) -> Outcome {
    todo!()
}
