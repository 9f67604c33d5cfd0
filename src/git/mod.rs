//! Reading a repository with git2, and fetching with the user's own `git`.

use std::path::{Path, PathBuf};

use crate::model::Changed;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct GitError(String);

/// The commit that is checked out, or `None` outside a repository. Cheap: every run calls it.
pub fn head_commit(_dir: &Path) -> Option<String> {
    todo!()
}

/// Fails, saying what differs, unless `dir` is a clean checkout of `branch`.
pub fn require_clean_branch(_dir: &Path, _branch: &str) -> Result<(), GitError> {
    todo!()
}

/// The files below `dir` as they are at `base`, with paths relative to `dir`. Only those that `keep` accepts are read.
pub fn files_at(
    _dir: &Path,
    _base: &Changed,
    _keep: &dyn Fn(&Path) -> bool,
) -> Result<Vec<(PathBuf, Vec<u8>)>, GitError> {
    todo!()
}
