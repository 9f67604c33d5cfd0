//! The scheduler alone, driven by random graphs, outcomes and commands.

mod properties;
mod simulation;
pub mod world;
