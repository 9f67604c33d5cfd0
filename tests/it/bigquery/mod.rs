//! BigQuery and waits, against a scripted mock and, in `interop`, against an emulator.

mod cost;
mod credentials;
mod defer;
mod doctor;
mod embedded_waits;
mod faults;
mod guard;
pub mod interop;
mod jobs;
mod mock;
mod recovery;
mod rig;
mod scripts;
mod server;
mod waits;
