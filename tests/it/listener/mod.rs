//! Listening for messages and schedules, and backfills.

mod backfill;
pub mod interop;
mod joins;
mod lifetime;
mod messages;
mod pubsub;
pub mod rig;
mod schedules;
mod terminal;
