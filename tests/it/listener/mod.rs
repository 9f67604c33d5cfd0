//! Listening for messages and schedules, and backfills.

mod backfill;
pub mod interop;
mod joins;
mod lifetime;
mod messages;
mod pubsub;
mod rig;
mod schedules;
mod terminal;
