//! The name of a table in a warehouse.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TableName {
    /// `None` means the environment's own.
    pub project: Option<String>,
    pub dataset: String,
    pub table: String,
}

impl TableName {
    /// The name as one quoted BigQuery identifier.
    pub fn quoted(&self) -> String {
        format!("`{}`", self.to_string().replace('\\', "\\\\").replace('`', "\\`"))
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(project) = &self.project {
            write!(f, "{project}.")?;
        }
        write!(f, "{}.{}", self.dataset, self.table)
    }
}
