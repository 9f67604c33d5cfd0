//! Folder rules for the names of models.

use std::path::Path;

#[derive(Clone, Debug, Default)]
pub struct Rules(pub Vec<Rule>);

/// A name passes if it has one of the prefixes, matches the pattern, or is an exception.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Such as `marts/finance`.
    pub folder: String,
    pub prefixes: Vec<String>,
    pub pattern: Option<regex::Regex>,
    pub except: Vec<String>,
}

/// A misnamed model. Its `Display` gives the path, what the name lacks and a suggestion.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Offence(String);

impl Rules {
    /// `path` is the model's file, relative to its dbt or Dataform project.
    pub fn check(&self, _path: &Path, _name: &str) -> Result<(), Offence> {
        todo!()
    }
}
