//! Masking secret values.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use serde_json::Value;

use crate::config::{Project, StepKind};
use crate::google;

const MASK: &[u8] = b"***";

/// A shorter line of a multi-line value, such as `}`, is masked only as part of the whole.
const SHORTEST_LINE: usize = 4;

/// The fields of Google's credential files that grant access.
const PRIVATE_FIELDS: [&str; 5] = ["private_key", "private_key_id", "client_secret", "refresh_token", "access_token"];

const LARGEST_CREDENTIALS: u64 = 1024 * 1024;

/// Cheap to clone.
#[derive(Clone, Default)]
pub struct Secrets(Option<Arc<Patterns>>);

struct Patterns {
    texts: BTreeSet<Vec<u8>>,
    searcher: AhoCorasick,
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secrets")
    }
}

impl Secrets {
    /// The values of the project's `secrets:` and the private parts of its credential files.
    pub fn of(project: &Project) -> Self {
        let environments = || project.environments.values();

        let mut values: Vec<Vec<u8>> =
            project.secrets.iter().filter_map(std::env::var_os).map(OsStringExt::into_vec).collect();
        // A step also gets its `env` and all `vars` as environment variables.
        let tables = project.steps().flat_map(|step| [&step.env, &step.vars]);
        for table in tables.chain(environments().map(|environment| &environment.vars)).chain([&project.vars]) {
            values.extend(project.secrets.iter().filter_map(|name| table.get(name)).map(|value| value.clone().into()));
        }

        let mut files: BTreeSet<PathBuf> = google::default_file().into_iter().collect();
        files.extend(environments().filter_map(|environment| environment.bigquery.as_ref()?.credentials.clone()));
        files.extend(environments().filter_map(|environment| environment.pubsub.as_ref()?.credentials.clone()));
        files.extend(project.steps().filter_map(|step| match &step.kind {
            StepKind::Wait(wait) => wait.credentials.clone(),
            _ => None,
        }));
        let inline = values.iter().filter_map(|value| serde_json::from_slice(value).ok());
        let keys: Vec<Value> = inline.chain(files.iter().filter_map(|file| read_credentials(file))).collect();
        keys.iter().for_each(|key| private_parts(key, &mut values));
        Self::new(values)
    }

    /// Each value is masked whole, line by line, and as JSON spells it.
    pub fn new(values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut texts = BTreeSet::new();
        for value in values {
            let value = value.as_ref().trim_ascii();
            let lines = value.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
            texts.extend(lines.filter(|line| line.len() >= SHORTEST_LINE).chain([value]).map(<[u8]>::to_vec));
            if let Ok(text) = str::from_utf8(value) {
                let quoted = Value::from(text).to_string();
                texts.insert(quoted[1..quoted.len() - 1].into());
            }
        }
        texts.remove(&b""[..]);
        if texts.is_empty() {
            return Self(None);
        }
        let searcher = AhoCorasick::new(&texts).expect("only gigabytes of patterns overflow the automaton");
        Self(Some(Arc::new(Patterns { texts, searcher })))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match &self.0 {
            Some(patterns) if patterns.searcher.is_match(text) => {
                let mut masked = Vec::new();
                patterns.mask(text.as_bytes(), text.len(), 0, &mut masked);
                String::from_utf8_lossy(&masked).into_owned().into()
            }
            _ => text.into(),
        }
    }
}

impl Patterns {
    /// Writes `bytes[..end]` with each secret that starts there masked; secrets that overlap share one mask.
    /// The first `covered` bytes are under an earlier mask. The result is the same count for `bytes[end..]`.
    fn mask(&self, bytes: &[u8], end: usize, mut covered: usize, masked: &mut Vec<u8>) -> usize {
        let found = self.searcher.find_overlapping_iter(bytes).filter(|found| found.start() < end);
        let mut spans: Vec<_> = found.map(|found| (found.start(), found.end())).collect();
        spans.sort_unstable();
        for (start, stop) in spans {
            if let Some(clear) = bytes.get(covered..start) {
                masked.extend_from_slice(clear);
                masked.extend_from_slice(MASK);
            }
            covered = covered.max(stop);
        }
        masked.extend_from_slice(bytes.get(covered..end).unwrap_or_default());
        covered.saturating_sub(end)
    }

    /// Where the longest ending of `bytes` starts that more bytes could turn into a secret.
    fn undecided_from(&self, bytes: &[u8]) -> usize {
        let starts = self.texts.iter().filter_map(|text| {
            let from = bytes.len().saturating_sub(text.len() - 1);
            let mut starts = memchr::memchr_iter(text[0], &bytes[from..]).map(|offset| from + offset);
            starts.find(|&start| text.starts_with(&bytes[start..]))
        });
        starts.min().unwrap_or(bytes.len())
    }
}

/// Masks a stream, with the same result wherever it is cut into chunks. It holds back only what may begin a secret.
#[derive(Default)]
pub(super) struct Masker {
    secrets: Secrets,
    held: Vec<u8>,
    covered: usize,
}

impl Masker {
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, ..Self::default() }
    }

    /// With `last`, nothing is held back.
    pub fn push<'a>(&mut self, bytes: &'a [u8], last: bool) -> Cow<'a, [u8]> {
        let Some(patterns) = &self.secrets.0 else { return bytes.into() };
        self.held.extend_from_slice(bytes);
        let end = if last { self.held.len() } else { patterns.undecided_from(&self.held) };
        let mut masked = Vec::with_capacity(end);
        self.covered = patterns.mask(&self.held, end, self.covered, &mut masked);
        self.held = self.held.split_off(end);
        masked.into()
    }
}

/// Only a regular file is read: reading a pipe would take the key away from the client that needs it.
fn read_credentials(path: &Path) -> Option<Value> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_CREDENTIALS)?;
    let text = std::fs::read_to_string(path).ok()?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
}

fn private_parts(key: &Value, parts: &mut Vec<Vec<u8>>) {
    for (name, value) in key.as_object().into_iter().flatten() {
        match value {
            Value::String(text) if PRIVATE_FIELDS.contains(&name.as_str()) => parts.push(text.clone().into()),
            _ => private_parts(value, parts),
        }
    }
}
