//! The state folder and what lies where in it.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct StateDir(PathBuf);

impl StateDir {
    /// `DAGDECK_STATE_DIR`, else `.dagdeck` in the project's root. Nothing is created.
    pub fn of(root: &Path) -> Self {
        match std::env::var_os("DAGDECK_STATE_DIR").filter(|dir| !dir.is_empty()) {
            Some(dir) => Self(std::path::absolute(&dir).unwrap_or_else(|_| dir.into())),
            None => Self(root.join(".dagdeck")),
        }
    }

    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    /// Creates the folder, open to its owner alone and ignored by git.
    pub fn create(&self) -> io::Result<()> {
        crate::private::create_dir(&self.0)?;
        let ignore = self.0.join(".gitignore");
        // A crash or a full disk can leave it empty.
        if ignore.metadata().is_ok_and(|file| file.len() > 0) {
            return Ok(());
        }
        io::Write::write_all(&mut crate::private::append(&ignore)?, b"*\n")
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn journal(&self) -> PathBuf {
        self.0.join("journal.sqlite")
    }

    pub fn locks(&self) -> PathBuf {
        self.0.join("locks")
    }

    pub fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    pub fn warehouses(&self) -> PathBuf {
        self.0.join("warehouse")
    }

    pub fn buses(&self) -> PathBuf {
        self.0.join("bus")
    }

    pub fn dbt(&self) -> PathBuf {
        self.0.join("dbt")
    }
}
