//! Headless output.

use std::sync::Arc;

use crate::engine::{Engine, Observer};

/// Prints each event and log line of any number of runs, plainly or as JSON, and a summary when one ends.
pub fn observer(_engine: &Engine, _json: bool) -> Arc<dyn Observer> {
    todo!()
}

/// Rows as aligned text, one string a line, with control characters made harmless.
pub fn table(_rows: &crate::model::Evidence) -> Vec<String> {
    todo!()
}
