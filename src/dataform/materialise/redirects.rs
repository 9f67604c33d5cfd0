//! Pointing the references in compiled SQL at other tables.

use std::collections::HashMap;

use crate::model::TableName;

/// For each name as `ref` writes it, the table to read instead.
#[derive(Clone, Debug, Default)]
pub struct Redirects(pub HashMap<String, TableName>);

/// Each piece of text between two backticks, with what follows it. A `ref` is one of them wherever it stands, also in
/// a string that is run by `EXECUTE IMMEDIATE`, or after a stray backtick in a comment.
pub fn quoted_names(sql: &str) -> impl Iterator<Item = (&str, &str)> {
    let pieces = sql.split('`');
    pieces.clone().skip(1).zip(pieces.skip(2))
}

impl Redirects {
    /// The new SQL, and the tables that it now names.
    pub fn apply(&self, sql: &str) -> (String, Vec<TableName>) {
        let mut named = Vec::new();
        let mut result = String::with_capacity(sql.len());
        let mut rest = sql;
        while let Some((before, after)) = rest.split_once('`') {
            result.push_str(before);
            match after.split_once('`').and_then(|(name, after)| Some((self.0.get(name)?, after))) {
                Some((table, after)) => {
                    result.push_str(&table.quoted());
                    named.push(table.clone());
                    rest = after;
                }
                None => {
                    result.push('`');
                    rest = after;
                }
            }
        }
        result.push_str(rest);
        named.sort();
        named.dedup();
        (result, named)
    }
}
