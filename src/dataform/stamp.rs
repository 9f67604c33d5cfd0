//! Which files a compile can read, and a cheap sign of whether they have changed.

use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use walkdir::WalkDir;

use super::compiler::PACKAGES;

/// Differs between two states of a folder if a source file has changed, or packages have been installed or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp(u64);

fn holds_sources(folder: &OsStr) -> bool {
    folder != PACKAGES && !folder.as_encoded_bytes().starts_with(b".")
}

/// Whether `Sources::Files` needs the file at this relative path.
pub fn is_source(path: &Path) -> bool {
    let extensions = ["sqlx", "js", "cjs", "sql", "json", "yaml", "yml", "md", "ipynb"];
    path.extension().is_some_and(|extension| extensions.iter().any(|known| extension == *known))
        && path.parent().is_some_and(|folder| folder.iter().all(holds_sources))
}

/// Reads only names, sizes and times.
pub fn stamp(dir: &Path) -> Stamp {
    // A compile reads nothing through a link that leaves the project, and every other target is walked anyway.
    let walk = WalkDir::new(dir).min_depth(1).into_iter();
    let sources = walk.filter_entry(|entry| !entry.file_type().is_dir() || holds_sources(entry.file_name()));
    let sources = sources.flatten().filter(|entry| entry.path_is_symlink() || is_source(Path::new(entry.file_name())));
    let packages = WalkDir::new(dir.join(PACKAGES)).max_depth(2).into_iter().flatten();
    let hash = |entry: walkdir::DirEntry| {
        let mut hasher = DefaultHasher::new();
        let file = std::fs::metadata(entry.path()).ok();
        (entry.path(), file.map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))).hash(&mut hasher);
        hasher.finish()
    };
    // A sum does not depend on the order in which a folder is listed.
    Stamp(sources.chain(packages).map(hash).fold(0, u64::wrapping_add))
}
