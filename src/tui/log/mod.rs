//! Reading logs of any size with flat memory: windows of files, searched and copied off the thread that draws.

pub mod ansi;
mod document;
mod file;
mod search;
mod viewer;

pub use document::{Document, Position};
pub use search::{Query, Search};
pub use viewer::{Row, Viewer};
