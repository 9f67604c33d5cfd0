//! A dbt command line, grouped as dbt would group it, so that options can be read, removed and added.

use std::ffi::OsString;

/// Takes every word up to the next option.
const TAKES_MANY: &[&str] =
    &["--select", "--models", "--exclude", "--resource-type", "--exclude-resource-type", "--output-keys"];

/// Takes the next word, whatever it looks like. Any option in neither list is a flag.
const TAKES_ONE: &[&str] = &[
    "--add-package",
    "--args",
    "--defer-state",
    "--event-time-end",
    "--event-time-start",
    "--host",
    "--indirect-selection",
    "--inline",
    "--inline-direct",
    "--limit",
    "--log-file-max-bytes",
    "--log-format",
    "--log-format-file",
    "--log-level",
    "--log-level-file",
    "--log-path",
    "--maximum-seed-size-mib",
    "--output",
    "--partial-parse-file-path",
    "--port",
    "--printer-width",
    "--profile",
    "--profiles-dir",
    "--project-dir",
    "--record-timing-info",
    "--sample",
    "--selector",
    "--source",
    "--sql",
    "--sqlparse",
    "--target",
    "--target-path",
    "--threads",
    "--v2-parser",
    "--vars",
    "--warn-error-options",
];

const COMMANDS: &[&str] = &[
    "build",
    "clean",
    "clone",
    "compile",
    "debug",
    "deps",
    "docs",
    "init",
    "list",
    "ls",
    "parse",
    "retry",
    "run",
    "run-operation",
    "seed",
    "show",
    "snapshot",
    "source",
    "test",
];

/// What is not edited comes out byte for byte as it went in, valid or not.
#[derive(Clone, Debug, Default)]
pub struct Arguments {
    items: Vec<Item>,
    /// `--` and all after it.
    rest: Vec<OsString>,
}

/// An option with its values, or a plain word.
#[derive(Clone, Debug)]
struct Item {
    /// The option's main long name; empty for a plain word.
    name: String,
    values: Vec<String>,
    words: Vec<OsString>,
}

fn main_name(name: &str) -> &str {
    match name {
        "-s" => "--select",
        "-m" | "--model" => "--models",
        "-t" => "--target",
        "-r" => "--record-timing-info",
        "-o" => "--output",
        "-f" => "--full-refresh",
        "-d" => "--debug",
        "-q" => "--quiet",
        "-x" => "--fail-fast",
        "-h" => "--help",
        "-v" | "-V" => "--version",
        "--resource-types" => "--resource-type",
        "--exclude-resource-types" => "--exclude-resource-type",
        other => other,
    }
}

fn takes_value(name: &str) -> bool {
    TAKES_ONE.contains(&name) || TAKES_MANY.contains(&name)
}

/// The option in a word and the value joined to it. Of a cluster such as `-xs`, the one that takes a value.
fn option_in(word: &str) -> (String, Option<String>) {
    if word.starts_with("--") {
        let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value.to_owned())));
        return (main_name(name).to_owned(), value);
    }
    for (at, letter) in word.char_indices().skip(1) {
        let name = main_name(&format!("-{letter}")).to_owned();
        if takes_value(&name) {
            let joined = word.get(at + letter.len_utf8()..).filter(|rest| !rest.is_empty());
            return (name, joined.map(str::to_owned));
        }
    }
    (main_name(word).to_owned(), None)
}

impl Arguments {
    pub fn parse(words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let mut words = words.into_iter().map(Into::<OsString>::into).peekable();
        let mut parsed = Self::default();
        let mut has_command = false;
        let is_plain = |word: &OsString| !word.as_encoded_bytes().starts_with(b"-");
        while let Some(word) = words.next_if(|word| word != "--") {
            let text = word.to_string_lossy().into_owned();
            if is_plain(&word) {
                has_command = true;
                parsed.items.push(Item { name: String::new(), values: vec![text], words: vec![word] });
                continue;
            }
            let (name, joined) = option_in(&text);
            let mut following = Vec::new();
            if joined.is_none() && takes_value(&name) {
                following.extend(words.next());
            } else if joined.is_none() && name == "--state" {
                // dagdeck lets this one go without a value.
                let is_command = |word: &OsString| !has_command && COMMANDS.iter().any(|command| word == command);
                following.extend(words.next_if(|word| is_plain(word) && !is_command(word)));
            }
            if TAKES_MANY.contains(&name.as_str()) {
                following.extend(std::iter::from_fn(|| words.next_if(is_plain)));
            }
            let values = joined.into_iter().chain(following.iter().map(|word| word.to_string_lossy().into_owned()));
            parsed.items.push(Item { name, values: values.collect(), words: [vec![word], following].concat() });
        }
        parsed.rest = words.collect();
        parsed
    }

    /// With `-fs a` as `-f -s a`, so that either option can be taken out alone.
    pub fn without_clusters(self) -> Self {
        let items = self.items.into_iter().flat_map(|item| {
            let cluster = item.words.first().and_then(|word| word.to_str()?.strip_prefix('-'));
            let Some(mut letters) = cluster.filter(|rest| !rest.is_empty() && !rest.starts_with('-')).map(str::chars)
            else {
                return item.words;
            };
            let mut words = Vec::new();
            while let Some(short) = letters.next().map(|letter| format!("-{letter}")) {
                let joined: String =
                    if takes_value(main_name(&short)) { letters.by_ref().collect() } else { String::new() };
                words.push(OsString::from(short + &joined));
            }
            [words.as_slice(), &item.words[1..]].concat()
        });
        Self::parse(items.chain(self.rest))
    }

    pub fn words(&self) -> Vec<OsString> {
        self.items.iter().flat_map(|item| &item.words).chain(&self.rest).cloned().collect()
    }

    /// The subcommand, such as `build`; empty if there is none.
    pub fn command(&self) -> &str {
        self.values("").next().unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        self.items.iter().any(|item| item.name == name)
    }

    /// The values of every use of an option.
    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.items.iter().filter(move |item| item.name == name).flat_map(|item| &item.values).map(String::as_str)
    }

    /// The value that counts, which is the last.
    pub fn value<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.values(name).filter(|value| !value.is_empty()).last()
    }

    /// Whether the last of `--NAME` and `--no-NAME` is the former.
    pub fn flag(&self, name: &str) -> Option<bool> {
        let negated = name.replacen("--", "--no-", 1);
        self.items.iter().rfind(|item| item.name == name || item.name == negated).map(|item| item.name == name)
    }

    /// The criteria of `--select` and `--exclude`, one by one.
    pub fn criteria(&self) -> impl Iterator<Item = &str> {
        let values = ["--select", "--models", "--exclude"].into_iter().flat_map(|name| self.values(name));
        values.flat_map(|value| value.split([' ', ',']))
    }

    pub fn remove(&mut self, names: &[&str]) -> &mut Self {
        self.items.retain(|item| !names.contains(&item.name.as_str()));
        self
    }

    /// Removes the uses of an option that have no value.
    pub fn remove_bare(&mut self, name: &str) -> &mut Self {
        self.items.retain(|item| item.name != name || item.values.iter().any(|value| !value.is_empty()));
        self
    }

    /// Adds an option at the end, in place of any use of it or of its `--no-` twin.
    pub fn set(&mut self, name: &str, values: impl IntoIterator<Item = impl Into<OsString>>) -> &mut Self {
        let positive = name.replacen("--no-", "--", 1);
        self.remove(&[&positive, &positive.replacen("--", "--no-", 1)]);
        let words: Vec<OsString> = [name.into()].into_iter().chain(values.into_iter().map(Into::into)).collect();
        let values = words.iter().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        self.items.push(Item { name: name.to_owned(), values, words });
        self
    }

    pub fn set_flag(&mut self, name: &str) -> &mut Self {
        self.set(name, None::<OsString>)
    }

    /// The same options for another subcommand.
    pub fn set_command(&mut self, command: &str) -> &mut Self {
        if let Some(item) = self.items.iter_mut().find(|item| item.name.is_empty()) {
            (item.values, item.words) = (vec![command.to_owned()], vec![command.into()]);
        }
        self
    }
}

/// The command line as a shell would take it.
impl std::fmt::Display for Arguments {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "dbt {}", shell_words::join(self.words().iter().map(|word| word.to_string_lossy())))
    }
}
