//! DuckDB plans the body of a lambda twice, so its time and memory double with each lambda inside another.

use super::error::invalid;
use crate::warehouse::Result;

/// A BigQuery column has 15 levels at most.
const MAX_DEPTH: usize = 16;

/// The SQL, if DuckDB can plan it.
pub fn within_limit(sql: &str) -> Result<&str> {
    match sql.contains("lambda ") && lambda_depth(sql) > MAX_DEPTH {
        true => Err(invalid(format!(
            "function calls and arrays nest deeper than the embedded warehouse's limit of {MAX_DEPTH} levels"
        ))),
        false => Ok(sql),
    }
}

/// How deep lambdas lie in each other's bodies, outside quotes.
fn lambda_depth(sql: &str) -> usize {
    let (mut open, mut lambdas, mut deepest, mut quote) = (0_usize, Vec::new(), 0, None);
    for (at, byte) in sql.bytes().enumerate() {
        match (byte, quote) {
            (_, Some(closing)) => quote = quote.filter(|_| byte != closing),
            (b'\'' | b'"', _) => quote = Some(byte),
            (b'(', _) => open += 1,
            (b')', _) => {
                lambdas.pop_if(|level| *level == open);
                open = open.saturating_sub(1);
            }
            (b'l', _) if sql[at..].starts_with("lambda ") => {
                lambdas.push(open);
                deepest = deepest.max(lambdas.len());
            }
            _ => {}
        }
    }
    deepest
}
