//! The errors of the embedded warehouse, and DuckDB's in the same words.

use std::fmt::Display;

use crate::warehouse::{Fault, WarehouseError};

/// Starts each message that translated SQL or a native function raises, so that it can be told from DuckDB's own.
pub const RAISED: &str = "dagdeck: ";

/// BigQuery would refuse this too.
pub fn invalid(message: impl Display) -> WarehouseError {
    WarehouseError::new(Fault::Query, message.to_string())
}

/// BigQuery may take this, but its answer is not known here.
pub fn unsupported(what: impl Display) -> WarehouseError {
    invalid(format!("the embedded warehouse does not support {what}"))
}

/// Whether BigQuery might have given no error.
pub fn is_refusal(error: &WarehouseError) -> bool {
    error.message.contains("the embedded warehouse")
}

pub fn cancelled() -> WarehouseError {
    WarehouseError::new(Fault::Cancelled, "the query was cancelled")
}

impl From<duckdb::Error> for WarehouseError {
    fn from(error: duckdb::Error) -> Self {
        let text = error.to_string();
        // What follows points into the translated SQL, which the user never wrote.
        let text = text.split("\n\nLINE ").next().unwrap_or_default();
        if let Some((_, raised)) = text.split_once(RAISED) {
            return invalid(raised.rsplit_once("' to BOOL").map_or(raised, |(message, _)| message));
        }
        let (class, cause) = text.split_once(" Error: ").unwrap_or(("", text));
        let cause = cause.lines().next().unwrap_or_default();
        match class {
            "INTERRUPT" => cancelled(),
            _ if cause.contains("onflict") && class.starts_with("Transaction") => {
                Self::new(Fault::Passing, format!("another statement changed the table at the same time: {cause}"))
            }
            _ if cause.contains("must appear in the GROUP BY") => {
                invalid("an expression reads a column that is neither grouped nor aggregated")
            }
            _ if cause.starts_with("More than one row returned") => {
                invalid("a scalar subquery produced more than one element")
            }
            "Binder" | "Catalog" | "INTERNAL" | "Not implemented" | "Parser" => {
                invalid(format!("the embedded warehouse cannot run this statement: {cause}"))
            }
            _ => invalid(cause),
        }
    }
}
