//! `dagdeck dbt`.

use super::{Common, Outcome};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _common: &Common) -> Outcome {
    todo!()
}

#[derive(clap::Args)]
pub struct FetchArgs {}

pub fn fetch(_args: FetchArgs, _common: &Common) -> Outcome {
    todo!()
}
