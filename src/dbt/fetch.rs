//! Copying the production manifest into a folder. Whatever goes wrong, the last good copy stays.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use jiff::Timestamp;

use super::settings::Source;
use super::{DbtError, MANIFEST, Metadata};
use crate::config::CommandLine;
use crate::git::Checkout;
use crate::model::duration;
use crate::process::{self, Spec};

static SWITCHED_OFF: AtomicBool = AtomicBool::new(false);

/// `--no-fetch`, for the whole process: it is about this machine's network, so no run keeps it as an option.
pub fn switch_off() {
    SWITCHED_OFF.store(true, Ordering::Relaxed);
}

pub fn is_switched_off() -> bool {
    SWITCHED_OFF.load(Ordering::Relaxed)
}

/// Runs a process to its end, and gives its status and what it printed; or why it could not start.
pub type Runner<'a> = &'a dyn Fn(Spec) -> Result<(ExitStatus, String), String>;

pub struct Fetch<'a> {
    pub source: &'a Source,
    pub out: &'a Path,
    /// Whether to ask the remote or run the command. Without it, what is already on this machine is used.
    pub online: bool,
    pub runner: Runner<'a>,
    pub trace: &'a dyn Fn(&str),
}

impl Fetch<'_> {
    /// Gives the commit that the files came from, if they came from one.
    pub fn run(&self) -> Result<Option<String>, DbtError> {
        let manifest = self.out.join(MANIFEST);
        match self.source {
            Source::Branch { repo, branch, files, may_be_local } => {
                return self.copy_branch(repo, branch, files, *may_be_local).map(Some);
            }
            Source::Path(path) => {
                let path = if path.is_dir() { path.join(MANIFEST) } else { path.clone() };
                (self.trace)(&format!("copying {}", path.display()));
                let bytes = fs::read(&path).map_err(|error| DbtError::at(&path, error))?;
                Metadata::parse(&bytes).map_err(|error| DbtError::at(&path, error))?;
                replace(&manifest, &bytes)?;
            }
            Source::Command { .. } if !self.online && manifest.is_file() => {}
            Source::Command { .. } if !self.online => {
                return Err(DbtError::at(&manifest, "no copy yet; run without --no-fetch"));
            }
            Source::Command { line, dir } => {
                let bytes = self.capture(line, dir).map_err(|cause| self.unreachable(&cause, &manifest))?;
                Metadata::parse(&bytes).map_err(|error| DbtError(format!("the output of {}: {error}", self.source)))?;
                replace(&manifest, &bytes)?;
            }
        }
        Ok(None)
    }

    fn copy_branch(&self, repo: &Path, branch: &str, files: &[String], may_be_local: bool) -> Result<String, DbtError> {
        let copies = self.destinations(files)?;
        let checkout = Checkout::open(repo)?;
        let local = format!("refs/heads/{branch}");
        let revision = match checkout.remote_branch(branch) {
            Ok(remote) if self.online => {
                let first = copies.first().map_or(self.out, |(_, copy)| copy);
                self.git_fetch(checkout.fetch(&remote)).map_err(|cause| self.unreachable(&cause, first))?;
                remote.reference()
            }
            Ok(remote) => remote.reference(),
            Err(_) if may_be_local && checkout.commit(&local).is_some() => local,
            Err(_) if !self.online => branch.to_owned(),
            Err(error) => return Err(DbtError(format!("{error}, or use --no-fetch for a local branch"))),
        };
        let absent = || DbtError(format!("this clone has no branch {branch}; run without --no-fetch"));
        let commit = checkout.commit(&revision).ok_or_else(absent)?;

        // Every file is read and checked before any is replaced, so the copies always come from one commit.
        let mut notes = Notes::read(&checkout);
        let mut changes = Vec::new();
        for (file, copy) in &copies {
            let id = checkout.file(commit, file).ok_or_else(|| DbtError(format!("{branch} has no file {file}")))?;
            if notes.is_current(copy, &id.to_string()) {
                (self.trace)(&format!("{} is already {branch}:{file}", copy.display()));
                changes.push((copy, id, None));
                continue;
            }
            (self.trace)(&format!("copying {branch}:{file} to {}", copy.display()));
            let bytes = checkout.contents(id)?;
            if copy.ends_with(MANIFEST) {
                Metadata::parse(&bytes).map_err(|error| DbtError(format!("{branch}:{file}: {error}")))?;
            }
            changes.push((copy, id, Some(bytes)));
        }
        for (copy, id, bytes) in changes {
            match bytes {
                Some(bytes) => replace(copy, &bytes)?,
                // A copy's age is the time since the remote last confirmed it.
                None if self.online => drop(fs::File::open(copy).and_then(|file| file.set_modified(SystemTime::now()))),
                None => continue,
            }
            notes.record(copy, &id.to_string());
        }
        Ok(commit.to_string())
    }

    fn destinations<'f>(&self, files: &'f [String]) -> Result<Vec<(&'f str, PathBuf)>, DbtError> {
        if files.is_empty() {
            return Err(DbtError("`files` lists no file to copy".to_owned()));
        }
        let mut taken: HashMap<&OsStr, &str> = HashMap::new();
        let mut copies = Vec::new();
        for file in files {
            let name = Path::new(file).file_name().ok_or_else(|| DbtError(format!("`{file}` does not name a file")))?;
            match taken.insert(name, file) {
                None => copies.push((file.as_str(), self.out.join(name))),
                Some(other) if other == file => {}
                Some(other) => return Err(DbtError(format!("{other} and {file} would both be copied to {name:?}"))),
            }
        }
        Ok(copies)
    }

    fn git_fetch(&self, spec: Spec) -> Result<(), String> {
        let words: Vec<_> = spec.args.iter().map(|word| word.to_string_lossy()).collect();
        (self.trace)(&format!("running git {}", shell_words::join(words)));
        match self.execute(spec.clone()) {
            // Another call was moving the same ref, and has finished by now.
            Err(cause) if cause.contains("lock") => self.execute(spec),
            outcome => outcome,
        }
    }

    fn capture(&self, line: &CommandLine, dir: &Path) -> Result<Vec<u8>, String> {
        (self.trace)(&format!("running {}", self.source));
        let printed = tempfile::NamedTempFile::new().map_err(|error| error.to_string())?;
        let words = match line {
            CommandLine::Shell(script) => ["bash", "-eo", "pipefail", "-c", script].map(str::to_owned).to_vec(),
            CommandLine::Arguments(words) => words.clone(),
        };
        // A runner mixes the two outputs, so the manifest goes to a file.
        let redirect = ["-c".into(), r#"exec "${@:2}" >"$1""#.into(), "bash".into(), printed.path().into()];
        let args = redirect.into_iter().chain(words.into_iter().map(Into::into)).collect();
        self.execute(Spec { program: "bash".into(), args, dir: dir.to_owned(), ..Spec::default() })?;
        fs::read(printed.path()).map_err(|error| error.to_string())
    }

    fn execute(&self, spec: Spec) -> Result<(), String> {
        let (status, printed) = (self.runner)(spec)?;
        if status.success() {
            return Ok(());
        }
        let mut lines = printed.lines().map(str::trim).filter(|line| !line.is_empty());
        let first_error = lines.clone().find_map(|line| line.strip_prefix("fatal: ").or(line.strip_prefix("error: ")));
        let cause = first_error.or_else(|| lines.next_back());
        Err(cause.map_or_else(|| process::describe(status), |cause| cause.trim_end_matches('.').to_owned()))
    }

    fn unreachable(&self, cause: &str, copy: &Path) -> DbtError {
        let copied = fs::metadata(copy).and_then(|file| file.modified()).ok().and_then(|t| Timestamp::try_from(t).ok());
        let advice = match copied {
            Some(time) => {
                format!("the last copy is {} old; --no-fetch uses it", duration::between(time, Timestamp::now()))
            }
            None => "there is no earlier copy; --no-fetch uses what is already on this machine".to_owned(),
        };
        DbtError(format!("cannot fetch from {}: {cause} ({advice})", self.source))
    }
}

/// Readers see the old file or the new one, never a part.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), DbtError> {
    let write = || -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
        fs::metadata(path).map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| DbtError::at(path, format_args!("cannot write: {error}")))
}

/// Which blob each copy holds, so that a manifest of many megabytes is not unpacked and checked on every call.
/// Losing the notes costs only time.
struct Notes {
    path: PathBuf,
    copies: BTreeMap<PathBuf, String>,
}

impl Notes {
    fn read(checkout: &Checkout) -> Self {
        let path = checkout.git_dir().join("dagdeck-copies.json");
        let copies = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        Self { path, copies }
    }

    fn note(copy: &Path, blob: &str) -> Option<String> {
        let file = fs::metadata(copy).ok()?;
        Some(format!("{blob} {} {} {}.{}", file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
    }

    fn is_current(&self, copy: &Path, blob: &str) -> bool {
        self.copies.get(copy).is_some_and(|noted| Self::note(copy, blob).as_ref() == Some(noted))
    }

    fn record(&mut self, copy: &Path, blob: &str) {
        self.copies.retain(|copy, _| copy.exists());
        self.copies.extend(Self::note(copy, blob).map(|note| (copy.to_owned(), note)));
        if let Ok(bytes) = serde_json::to_vec(&self.copies) {
            let _ = replace(&self.path, &bytes);
        }
    }
}
