//! Log files: one for each attempt of a node.

mod text;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use text::{Lines, plain};

use super::secrets::Masker;
use super::{Secrets, StateDir};
use crate::model::{NodeId, RunId};

/// How far from its end `tail` looks into a log.
const TAIL_WINDOW: u64 = 256 * 1024;

/// In characters.
const LONGEST_TAIL_LINE: usize = 400;

/// Gets a log's bytes, masked, as they are written.
pub type Tap = Arc<dyn Fn(&[u8]) + Send + Sync>;

/// The folder of a run's logs.
pub fn run_dir(state: &StateDir, run: RunId) -> PathBuf {
    state.logs().join(run.to_string())
}

/// Always inside `run_dir`, whatever the node is called. An attempt that wrote nothing has no file.
pub fn path(state: &StateDir, run: RunId, node: &NodeId, attempt: u32) -> PathBuf {
    run_dir(state, run).join(format!("{}.{attempt}.log", super::file_name(node.as_str())))
}

/// The last lines of a log as plain text, each cut to a readable length, in bounded memory.
pub fn tail(path: &Path, lines: usize) -> Vec<String> {
    let window = || -> io::Result<Vec<u8>> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_WINDOW)))?;
        let mut bytes = Vec::new();
        file.take(TAIL_WINDOW).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = window().unwrap_or_default();
    let bytes = bytes.trim_ascii_end();
    if bytes.is_empty() {
        return Vec::new();
    }
    let shorten = |line: &[u8]| {
        let line = plain(line);
        match line.char_indices().nth(LONGEST_TAIL_LINE) {
            Some((cut, _)) => format!("{}…", &line[..cut]),
            None => line.into_owned(),
        }
    };
    let mut last: Vec<String> = bytes.rsplit(|&byte| byte == b'\n').take(lines).map(shorten).collect();
    last.reverse();
    last
}

/// Appends to one log file, masking secrets. Clones share the file; the default one discards.
#[derive(Clone, Default)]
pub struct Log(Option<Arc<Mutex<Appender>>>);

struct Appender {
    path: PathBuf,
    masker: Masker,
    tap: Option<Tap>,
    file: Option<File>,
    error: Option<io::Error>,
    mid_line: bool,
}

impl Log {
    /// The file is created by the first write.
    pub fn new(path: PathBuf, secrets: Secrets, tap: Option<Tap>) -> Self {
        let appender = Appender { path, masker: Masker::new(secrets), tap, file: None, error: None, mid_line: false };
        Self(Some(Arc::new(Mutex::new(appender))))
    }

    fn lock(&self) -> Option<MutexGuard<'_, Appender>> {
        self.0.as_ref().map(|appender| appender.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn write(&self, bytes: &[u8]) {
        if let Some(mut appender) = self.lock() {
            appender.append(bytes, false);
        }
    }

    /// Writes the text on a line of its own.
    pub fn line(&self, text: &str) {
        if let Some(mut appender) = self.lock() {
            let before = if appender.mid_line { "\n" } else { "" };
            appender.append(format!("{before}{text}\n").as_bytes(), false);
        }
    }

    /// Writes what masking held back, closes the file, and gives the first error that any write met.
    pub fn close(&self) -> io::Result<()> {
        let Some(mut appender) = self.lock() else { return Ok(()) };
        appender.append(b"", true);
        appender.file = None;
        match appender.error.take() {
            Some(error) => Err(io::Error::new(error.kind(), format!("{}: {error}", appender.path.display()))),
            None => Ok(()),
        }
    }
}

impl Appender {
    fn append(&mut self, bytes: &[u8], last: bool) {
        self.mid_line = bytes.last().map_or(self.mid_line, |&byte| byte != b'\n');
        let masked = self.masker.push(bytes, last);
        if masked.is_empty() {
            return;
        }
        // After an error the file stays as it is, so that it has an end but no gap.
        if self.error.is_none() {
            self.error = self.store(&masked).err();
        }
        if let Some(tap) = &self.tap {
            tap(&masked);
        }
    }

    fn store(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            empty => empty.insert(crate::private::append(&self.path)?),
        };
        file.write_all(bytes)
    }
}
