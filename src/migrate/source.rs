//! A YAML file that is being imported.

use std::path::{Path, PathBuf};

use super::MigrateError;
use crate::config::faults::{self, Position};
use crate::config::{self, yaml};

pub struct Source {
    /// Absolute.
    pub path: PathBuf,
    pub shown: String,
    pub bytes: usize,
    /// Never empty.
    pub documents: Vec<yaml::Node>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, MigrateError> {
        let unreadable = |error| MigrateError(format!("cannot read {}: {error}", config::shown(path)));
        let text = yaml::read(path).map_err(unreadable)?;
        let path = path.canonicalize().map_err(unreadable)?;
        let shown = config::shown(&path);
        let invalid = |faults| MigrateError(faults::render(&shown, &text, faults));
        let document = yaml::parse(&text).map_err(|fault| invalid(vec![fault]))?;
        if !document.faults.is_empty() {
            return Err(invalid(document.faults));
        }
        Ok(Self {
            documents: [document.root].into_iter().chain(document.further).collect(),
            path,
            shown,
            bytes: text.len(),
        })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn stem(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// `file:line`.
    pub fn at(&self, position: Position) -> String {
        format!("{}:{}", self.shown, position.line)
    }
}
