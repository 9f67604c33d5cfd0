//! Variables, and the `${name}` templates that use them.

use std::collections::BTreeMap;

pub type Vars = BTreeMap<String, String>;

/// Every name that a step can use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variables(pub Vars);

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TemplateError(pub String);

impl Variables {
    /// Replaces each `${name}` by its value, which is not read again.
    pub fn fill(&self, _template: &str) -> Result<String, TemplateError> {
        todo!()
    }

    /// As `fill`, but a value may hold only letters, digits, `_` and `-`.
    pub fn fill_identifiers(&self, _template: &str) -> Result<String, TemplateError> {
        todo!()
    }

    /// Adds a step's outputs under their dotted paths.
    pub fn add_outputs(&mut self, _outputs: &serde_json::Map<String, serde_json::Value>) {
        todo!()
    }
}
