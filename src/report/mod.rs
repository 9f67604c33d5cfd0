//! Headless output: a run as plain lines or JSON events, its summary, plans and history.

mod events;
pub mod history;
mod json;
mod paint;
mod plain;
pub mod plan;
pub mod summary;

pub use events::{observer, say};
pub use paint::Paint;
