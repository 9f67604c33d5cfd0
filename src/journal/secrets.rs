//! Masking secret values.

use std::borrow::Cow;

use crate::config::Project;

/// Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Secrets;

impl Secrets {
    /// The values of the project's `secrets:` and the private parts of its credential files.
    pub fn of(_project: &Project) -> Self {
        todo!()
    }

    pub fn is_empty(&self) -> bool {
        todo!()
    }

    pub fn mask<'a>(&self, _text: &'a str) -> Cow<'a, str> {
        todo!()
    }
}
