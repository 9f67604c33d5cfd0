//! The only way in which a compile reads files: nothing outside the project can be had through it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use super::report::{Place, Report};
use crate::dataform::Sources;

const MAX_FILE_BYTES: u64 = 32 << 20;

pub const PACKAGES: &str = "node_modules";

/// Every path is relative to the project.
#[derive(Debug, Default)]
pub struct Files {
    root: PathBuf,
    /// Stands in for all of the folder but its packages.
    memory: Option<BTreeMap<PathBuf, Vec<u8>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    File,
    Folder,
}

fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

impl Files {
    pub fn open(sources: &Sources) -> Result<Self, Report> {
        Ok(match sources {
            Sources::Folder(dir) => {
                let unreadable = |error| Report::new(Place::default(), format!("{}: {error}", dir.display()));
                Self { root: dir.canonicalize().map_err(unreadable)?, memory: None }
            }
            Sources::Files { dir, files } => Self {
                root: dir.canonicalize().unwrap_or_else(|_| dir.clone()),
                memory: Some(files.iter().cloned().collect()),
            },
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn memory_for(&self, path: &Path) -> Option<&BTreeMap<PathBuf, Vec<u8>>> {
        self.memory.as_ref().filter(|_| !path.starts_with(PACKAGES))
    }

    /// The path with its links followed. Fails if that is outside the project.
    pub fn real(&self, path: &Path) -> io::Result<PathBuf> {
        let outside = || io::Error::other("it leads outside the project, which a compile may not read");
        if !path.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(outside());
        }
        if self.memory_for(path).is_some() {
            return Ok(path.to_owned());
        }
        let real = self.root.join(path).canonicalize()?;
        real.strip_prefix(&self.root).map(Path::to_owned).map_err(|_| outside())
    }

    pub fn entry(&self, path: &Path) -> Option<Entry> {
        match self.memory_for(path) {
            Some(files) => {
                let (next, _) = files.range(path.to_owned()..).next()?;
                next.starts_with(path).then_some(if next == path { Entry::File } else { Entry::Folder })
            }
            None => match fs::metadata(self.root.join(path)).ok()? {
                metadata if metadata.is_dir() => Some(Entry::Folder),
                metadata => metadata.is_file().then_some(Entry::File),
            },
        }
    }

    /// The files below a folder, down to `depth`, in order of name. Each is known to be in the project.
    pub fn list(&self, folder: &str, depth: usize) -> Result<Vec<String>, Report> {
        let mut found = Vec::new();
        if let Some(files) = &self.memory {
            let wanted = |path: &&PathBuf| {
                path.starts_with(folder)
                    && path.iter().count() <= depth.saturating_add(1)
                    && !path.iter().any(is_hidden)
            };
            found.extend(files.keys().filter(wanted).map(|path| path.to_string_lossy().into_owned()));
        } else if self.entry(Path::new(folder)).is_some() {
            let walk = WalkDir::new(self.root.join(folder)).max_depth(depth).follow_links(true);
            for entry in walk.into_iter().filter_entry(|entry| !is_hidden(entry.file_name())) {
                let entry = match entry {
                    Ok(entry) => entry,
                    // An editor's lock file is a hidden link to nothing.
                    Err(error) if error.path().and_then(Path::file_name).is_some_and(is_hidden) => continue,
                    Err(error) => return Err(Report::new(Place::file(folder), error.to_string())),
                };
                let path = entry.path().strip_prefix(&self.root).unwrap_or(entry.path());
                let name = path.to_string_lossy().into_owned();
                if entry.path_is_symlink() {
                    self.real(path).map_err(|error| Report::new(Place::file(&name), error.to_string()))?;
                }
                if entry.file_type().is_file() {
                    found.push(name);
                }
            }
        }
        found.sort_unstable();
        Ok(found)
    }

    /// `path` must have come from `list` or `real`.
    pub fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let check = |size: u64| match size {
            ..=MAX_FILE_BYTES => Ok(()),
            _ => Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20))),
        };
        if let Some(files) = self.memory_for(path) {
            let bytes = files.get(path).ok_or(io::ErrorKind::NotFound)?;
            return check(bytes.len() as u64).map(|()| bytes.clone());
        }
        let file = fs::File::open(self.root.join(path))?;
        let size = file.metadata()?.len();
        check(size)?;
        let mut bytes = Vec::with_capacity(size as usize + 1);
        file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The text of a file from `list` or `real`, with no byte order mark and with `\n` for every line ending.
    pub fn text(&self, file: &str) -> Result<String, Report> {
        let bytes = self.bytes(Path::new(file)).map_err(|error| unreadable(file, &error))?;
        let not_text = |bytes: &[u8], at: usize| {
            let line = 1 + memchr::memchr_iter(b'\n', &bytes[..at]).count();
            Report::new(Place::line(file, line), "this is not UTF-8 text; save the file as UTF-8")
        };
        if let Some(at) = memchr::memchr(0, &bytes) {
            return Err(not_text(&bytes, at));
        }
        let mut text =
            String::from_utf8(bytes).map_err(|error| not_text(error.as_bytes(), error.utf8_error().valid_up_to()))?;
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
    }

    /// As `text`, for a path that nothing has vouched for.
    pub fn checked_text(&self, file: &str) -> Result<String, Report> {
        let real = self.real(Path::new(file)).map_err(|error| unreadable(file, &error))?;
        match self.entry(&real) {
            Some(Entry::File) => self.text(file),
            _ => Err(Report::new(Place::file(file), "cannot be read: there is no such file")),
        }
    }
}

fn unreadable(file: &str, error: &io::Error) -> Report {
    Report::new(Place::file(file), format!("cannot be read: {error}"))
}

/// A file's name without its folder and from its first dot on, which names an action.
pub fn stem(file: &str) -> &str {
    let name = file.rsplit('/').next().unwrap_or(file);
    name.split('.').next().unwrap_or(name)
}

pub fn folder_of(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `relative`, as the file `from` means it.
pub fn beside(from: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder_of(from).split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts.join("/")
}
