//! Typed values out of the YAML tree. A wrong one is noted and skipped, so that one pass finds every fault.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::faults::{Fault, MAX_SHOWN, Position};
use super::keys::{self, Shape};
use super::yaml::{Entry, Node, Value};
use crate::model::{Vars, duration, suggest};

pub struct Reader<'a> {
    pub root: &'a Path,
    pub faults: Vec<Fault>,
}

impl Reader<'_> {
    pub fn fault(&mut self, at: Position, message: impl Into<String>) {
        self.faults.push(Fault::new(at, message));
    }

    /// Whether a further fault would be shown, and so is worth a search for a suggestion or a position.
    pub fn has_room(&self) -> bool {
        self.faults.len() < MAX_SHOWN
    }

    pub fn checked<T>(&mut self, at: Position, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.fault(at, message)).ok()
    }

    pub fn hint<S: AsRef<str>>(&self, typed: &str, known: impl IntoIterator<Item = S>) -> String {
        if self.has_room() { suggest::hint(typed, known) } else { String::new() }
    }

    fn mismatch(&mut self, node: &Node, subject: &str, expected: &str) {
        let found = match &node.value {
            _ if node.is_null() => "nothing".to_owned(),
            Value::Text(text, _) => format!("`{}`", text.chars().take(60).collect::<String>()),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "a mapping (text that holds `: ` or starts with `{` needs quotes)".to_owned(),
        };
        self.fault(node.at, format!("{subject} takes {expected}, not {found}"));
    }

    /// Notes each key that the shape lacks, and each that it needs. False if the node is no mapping at all.
    pub fn fields(&mut self, node: &Node, shape: &Shape) -> bool {
        if !node.is_map() && !node.is_null() {
            self.mismatch(node, shape.name, &format!("keys such as `{}`", shape.names().next().unwrap_or_default()));
            return false;
        }
        let extensible = shape.name == keys::PROJECT.name;
        let mut meant = Vec::new();
        for Entry { key, at, .. } in node.entries() {
            if shape.names().any(|name| name == key) || (extensible && key.starts_with(keys::EXTENSION_PREFIX)) {
                continue;
            }
            let hint = match suggest::likely(key, shape.names()) {
                Some(name) => {
                    meant.push(name);
                    format!("did you mean `{name}`?")
                }
                None => format!(
                    "the nearest is `{}`, of: {}",
                    suggest::nearest(key, shape.names()).unwrap_or_default(),
                    shape.names().collect::<Vec<_>>().join(", ")
                ),
            };
            self.fault(*at, format!("unknown key `{key}` in {}; {hint}", shape.name));
        }
        for key in shape.required.iter().filter(|key| node.get(key).is_none() && !meant.contains(key)) {
            self.fault(node.locate(&[key]), format!("{} needs `{key}`", shape.name));
        }
        true
    }

    /// The mapping under `key`, with its keys checked.
    pub fn section<'n>(&mut self, parent: &'n Node, key: &str, shape: &Shape) -> Option<&'n Node> {
        parent.get(key).filter(|node| self.fields(node, shape))
    }

    /// The entries of a mapping whose keys the user chooses.
    pub fn named<'n>(&mut self, parent: &'n Node, key: &str) -> &'n [Entry] {
        let Some(node) = parent.get(key) else { return &[] };
        if !node.is_map() {
            self.mismatch(node, &format!("`{key}`"), "a mapping of `name: value`");
        }
        node.entries()
    }

    /// The text of `node`, which stands under `key`.
    pub fn scalar<'n>(&mut self, node: &'n Node, key: &str) -> Option<&'n str> {
        let Some(text) = node.text() else {
            self.mismatch(node, &format!("`{key}`"), "text");
            return None;
        };
        if text.contains('\0') {
            self.fault(node.at, format!("`{key}` holds a NUL character"));
            return None;
        }
        Some(text)
    }

    /// Text that is not blank, given to `parse`.
    pub fn parsed<T>(&mut self, parent: &Node, key: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        let node = parent.get(key)?;
        let text = self.scalar(node, key)?;
        self.checked(node.at, if text.trim().is_empty() { Err(format!("`{key}` is empty")) } else { parse(text) })
    }

    pub fn text(&mut self, parent: &Node, key: &str) -> Option<String> {
        self.parsed(parent, key, |text| Ok(text.to_owned()))
    }

    /// A list of texts, or one, each with its position.
    pub fn spots<'n>(&mut self, parent: &'n Node, key: &str) -> Vec<(&'n str, Position)> {
        let items = parent.get(key).map(Node::items).unwrap_or_default();
        items.iter().filter_map(|item| Some((self.scalar(item, key)?, item.at))).collect()
    }

    pub fn texts(&mut self, parent: &Node, key: &str) -> Vec<String> {
        self.spots(parent, key).into_iter().map(|(text, _)| text.to_owned()).collect()
    }

    pub fn flag(&mut self, parent: &Node, key: &str) -> bool {
        parent.get(key).is_some_and(|node| {
            node.flag().unwrap_or_else(|| {
                self.mismatch(node, &format!("`{key}`"), "true or false");
                false
            })
        })
    }

    pub fn count(&mut self, parent: &Node, key: &str, least: u32) -> Option<u32> {
        self.parsed(parent, key, |text| {
            let count = text.replace('_', "").parse().ok().filter(|count| *count >= least);
            count.ok_or_else(|| format!("`{key}` takes a whole number from {least} to {}, not `{text}`", u32::MAX))
        })
    }

    pub fn word<T: Copy>(&mut self, parent: &Node, key: &str, words: &[(&str, T)]) -> Option<T> {
        self.parsed(parent, key, |text| {
            let found = words.iter().find(|(word, _)| text.eq_ignore_ascii_case(word));
            found.map(|(_, value)| *value).ok_or_else(|| {
                let words: Vec<_> = words.iter().map(|(word, _)| format!("`{word}`")).collect();
                format!("`{key}` takes {}, not `{text}`", words.join(" or "))
            })
        })
    }

    pub fn duration(&mut self, parent: &Node, key: &str) -> Option<Duration> {
        self.parsed(parent, key, |text| if text == "0" { Ok(Duration::ZERO) } else { duration::parse(text) })
    }

    /// Absolute, and without `.` parts. A leading `~/` is the user's home.
    pub fn path(&mut self, parent: &Node, key: &str) -> Option<PathBuf> {
        let text = self.text(parent, key)?;
        let at_home = text.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        Some(at_home.unwrap_or_else(|| self.root.join(text)).components().collect())
    }

    /// `name: value` pairs that can also be environment variables.
    pub fn vars(&mut self, parent: &Node, key: &str) -> Vars {
        let entries = self.named(parent, key);
        let pair = |Entry { key: name, at, node }: &Entry| {
            if name.is_empty() || name.contains(|c: char| c.is_control() || "={}".contains(c)) {
                self.fault(*at, format!("`{name}` cannot be a name in `{key}`: it is empty or holds `=` or a brace"));
            }
            (name.clone(), self.scalar(node, name).unwrap_or_default().to_owned())
        };
        entries.iter().map(pair).collect()
    }
}
