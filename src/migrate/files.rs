//! Writing generated files without destroying the user's own.

use std::fs;
use std::path::{Path, PathBuf};

use super::MigrateError;

/// Writes the files, or none if one is there already with other contents and `overwrite` is not set.
pub fn write_all(files: &[(PathBuf, impl AsRef<[u8]>)], overwrite: bool) -> Result<(), MigrateError> {
    let changed = files.iter().filter(|(path, bytes)| !fs::read(path).is_ok_and(|old| old == bytes.as_ref()));
    let changed: Vec<_> = changed.collect();
    let taken = changed.iter().filter(|(path, _)| !overwrite && path.symlink_metadata().is_ok());
    let taken: Vec<_> = taken.map(|(path, _)| crate::config::shown(path)).collect();
    if !taken.is_empty() {
        let (verb, them) = if taken.len() == 1 { ("exists", "it") } else { ("exist", "them") };
        return Err(MigrateError(format!("{} already {verb}; add --force to overwrite {them}", taken.join(", "))));
    }
    changed.into_iter().try_for_each(|(path, bytes)| write(path, bytes.as_ref()))
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), MigrateError> {
    // Renaming would put a plain file in the place of a device such as /dev/null.
    if path.metadata().is_ok_and(|old| !old.is_file()) {
        return fs::write(path, bytes)
            .map_err(|error| MigrateError(format!("{}: cannot write: {error}", path.display())));
    }
    crate::dbt::fetch::replace(&absolute(path), bytes).map_err(|error| MigrateError(error.to_string()))
}

/// The real path, of which the end need not exist yet.
pub fn absolute(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = path.ancestors().find_map(|known| Some((known.canonicalize().ok()?, path.strip_prefix(known).ok()?)));
    real.map_or_else(|| path.clone(), |(known, rest)| known.components().chain(rest.components()).collect())
}
