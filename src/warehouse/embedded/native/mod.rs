//! The functions that DuckDB lacks or reads otherwise, which translated SQL calls as `dagdeck('name', …)`.
//!
//! Each goes from text to text and gives NULL for a NULL. Bytes travel as hexadecimal digits, times as microseconds.
//! An error here is one that BigQuery gives too, because `SAFE.` turns it into NULL.

mod encode;
mod format;
mod json;
mod json_path;
mod numbers;
mod register;
mod strftime;
mod strptime;
mod text;
mod time;

use std::str::FromStr;

pub use json::canonical as canonical_json;
pub use register::{Instance, open};
pub use time::{Interval, parse_stored};

type Answer = Result<Option<String>, String>;
pub type Native = fn(&Arguments) -> Answer;

pub struct Arguments<'a>(pub &'a [&'a str]);

impl<'a> Arguments<'a> {
    fn optional(&self, at: usize) -> Option<&'a str> {
        self.0.get(at).copied()
    }

    fn text(&self, at: usize) -> &'a str {
        self.optional(at).unwrap_or_default()
    }

    fn number<T: FromStr>(&self, at: usize) -> Result<T, String> {
        self.text(at).parse().map_err(|_| format!("{} is not a number", self.text(at)))
    }
}

fn answer(value: impl ToString) -> Answer {
    Ok(Some(value.to_string()))
}

pub fn function(name: &str) -> Option<Native> {
    let tables = [numbers::ALL, text::ALL, time::ALL, json_path::ALL, encode::ALL];
    tables.into_iter().flatten().find(|(known, _)| *known == name).map(|(_, function)| *function)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

fn unhex(digits: &str) -> Vec<u8> {
    (0..digits.len()).step_by(2).filter_map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok()).collect()
}
