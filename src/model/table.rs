//! The name of a table in a warehouse, or of one of its partitions.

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
    /// Splits `[project.]dataset.table`, where `:` may follow the project and the project may carry a domain.
    pub fn split(path: &str) -> Option<Self> {
        let (rest, table) = path.rsplit_once('.')?;
        let (project, dataset) = match rest.rsplit_once(['.', ':']) {
            Some((project, dataset)) => (Some(project.to_owned()), dataset),
            None => (None, rest),
        };
        Some(Self { project, dataset: dataset.to_owned(), table: table.to_owned() })
    }

    /// The name with `project` in place of a missing one.
    pub fn in_project(&self, project: &str) -> Self {
        Self { project: Some(self.project.clone().unwrap_or_else(|| project.to_owned())), ..self.clone() }
    }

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

/// What a `bq_wait` waits for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WaitTarget {
    pub table: TableName,
    pub partition: Option<String>,
}

/// BigQuery's own limit, for a dataset and for a table.
const MAX_NAME_BYTES: usize = 1024;

impl WaitTarget {
    /// Reads `[project.]dataset.table[$partition]`, also spelled with `:` or backticks. Variables are filled in first.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > 4 * MAX_NAME_BYTES {
            return Err(format!("the table's name has {} bytes, far more than BigQuery allows", text.len()));
        }
        Self::read(text.trim())
            .map_err(|cause| format!("`{}` is not a table to wait for: {cause}", text.escape_debug()))
    }

    fn read(text: &str) -> Result<Self, &'static str> {
        const FORM: &str = "write it as [project.]dataset.table[$partition]";
        if text.contains('*') {
            return Err("a wildcard has no change time of its own; name one table");
        }
        if text.matches('`').count() % 2 == 1 {
            return Err("a backtick is not closed");
        }
        let bare = text.replace('`', "");
        let (path, partition) = bare.split_once('$').map_or((&*bare, None), |(path, id)| (path, Some(id)));
        let table = TableName::split(path).ok_or(FORM)?;
        if !table.project.as_deref().is_none_or(is_project) {
            return Err(FORM);
        }
        if !is_name(&table.dataset, |c| c.is_ascii_alphanumeric() || c == '_') {
            return Err("a dataset's name has only letters, digits and `_`");
        }
        let in_table = |c: char| c.is_ascii_alphanumeric() || "_- ".contains(c) || !(c.is_ascii() || c.is_control());
        if !is_name(&table.table, in_table) || table.table.trim() != table.table {
            return Err("a table's name has only letters, digits, `_`, `-` and spaces");
        }
        if !partition.is_none_or(is_partition) {
            return Err("a partition is yyyymmddhh, yyyymmdd, yyyymm, yyyy or the start of a range");
        }
        Ok(Self { table, partition: partition.map(str::to_owned) })
    }
}

fn is_name(name: &str, allowed: impl Fn(char) -> bool) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(allowed)
}

fn is_project(project: &str) -> bool {
    let is_word = |word| is_name(word, |c| c.is_ascii_alphanumeric() || "_-".contains(c));
    match project.split_once(':') {
        Some((domain, id)) => domain.split('.').all(is_word) && is_word(id),
        None => is_word(project),
    }
}

fn is_partition(id: &str) -> bool {
    matches!(id, "__NULL__" | "__UNPARTITIONED__") || (!id.starts_with('+') && id.parse::<i64>().is_ok())
}

impl fmt::Display for WaitTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table.fmt(f)?;
        self.partition.iter().try_for_each(|id| write!(f, "${id}"))
    }
}
