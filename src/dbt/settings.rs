//! Where the production manifest comes from: options, over `dagdeck.yaml`, over `.dbt-auto-defer.json`.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{DbtError, text};
use crate::config::{CommandLine, ManifestSource};

pub const FILE: &str = ".dbt-auto-defer.json";

/// One layer of settings. Its paths are absolute.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub branch: Option<String>,
    pub repo: Option<PathBuf>,
    pub files: Option<Vec<String>>,
    pub out: Option<PathBuf>,
    /// A source that is not a branch.
    pub other: Option<Source>,
    /// Whether `branch` may be a local one, which is never fetched.
    pub local_branch: bool,
}

#[derive(Clone, Debug)]
pub enum Source {
    Branch {
        repo: PathBuf,
        branch: String,
        files: Vec<String>,
        may_be_local: bool,
    },
    /// A manifest, or a folder that holds one.
    Path(PathBuf),
    /// Prints the manifest.
    Command {
        line: CommandLine,
        dir: PathBuf,
    },
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Branch { branch, .. } => f.write_str(branch),
            Self::Path(path) => path.display().fmt(f),
            // The rest of a command may hold a token or a signed address.
            Self::Command { line, .. } => {
                let program = match line {
                    CommandLine::Shell(script) => script.split_whitespace().find(|word| !word.contains('=')),
                    CommandLine::Arguments(words) => words.first().map(String::as_str),
                };
                write!(f, "the command `{}`", program.unwrap_or_default())
            }
        }
    }
}

impl Settings {
    /// The settings file of the first of these folders that has one, or has one above it in its git repository.
    pub fn find(dirs: &[&Path]) -> Result<Option<Self>, DbtError> {
        // The file can name a command, so one that a stranger has left further up, say in /tmp, must not count.
        let mut folders = dirs.iter().flat_map(|dir| {
            let top = dir.ancestors().position(|folder| folder.join(".git").exists());
            dir.ancestors().take(top.unwrap_or(0) + 1)
        });
        let folder = folders.find(|folder| folder.join(FILE).exists());
        folder.map(|folder| Self::read(&folder.join(FILE), folder)).transpose()
    }

    /// Paths in the file start from `base`.
    pub fn read(path: &Path, base: &Path) -> Result<Self, DbtError> {
        let keys: Map<String, Value> = serde_json::from_str(&text::read(path)?).map_err(|e| DbtError::at(path, e))?;
        let mut settings = Self::default();
        for (key, value) in keys.iter().filter(|(_, value)| !value.is_null()) {
            let wrong = |kind: &str| DbtError::at(path, format_args!("`{key}` must be {kind}"));
            let one = || value.as_str().map(str::to_owned).ok_or_else(|| wrong("a string"));
            let many = || match value {
                Value::Array(items) => {
                    let items = items.iter().map(|item| item.as_str().map(str::to_owned));
                    items.collect::<Option<Vec<_>>>().ok_or_else(|| wrong("a list of strings"))
                }
                // The original iterates over whatever it is given, and its own tests give an object.
                Value::Object(items) => Ok(items.keys().cloned().collect()),
                _ => one().map(|item| vec![item]).map_err(|_| wrong("a list of strings")),
            };
            match key.as_str() {
                "branch" => settings.branch = Some(one()?),
                "repo" => settings.repo = Some(base.join(one()?)),
                "out" => settings.out = Some(base.join(one()?)),
                "files" => settings.files = Some(many()?),
                "path" => settings.other = Some(Source::Path(base.join(one()?))),
                "command" => {
                    let line = one().map(CommandLine::Shell).or_else(|_| many().map(CommandLine::Arguments))?;
                    settings.other = Some(Source::Command { line, dir: base.to_owned() });
                }
                // The original ignores other keys, so files in use have them. A near miss is a typo, though.
                _ => {
                    let known = ["branch", "repo", "out", "files", "path", "command"];
                    if let Some(meant) = known.iter().find(|known| strsim::damerau_levenshtein(known, key) == 1) {
                        return Err(DbtError::at(path, format_args!("unknown key `{key}`; did you mean `{meant}`?")));
                    }
                }
            }
        }
        if ["branch", "path", "command"].iter().filter(|key| keys.get(**key).is_some_and(|v| !v.is_null())).count() > 1
        {
            return Err(DbtError::at(path, "give only one of `branch`, `path` and `command`"));
        }
        Ok(settings)
    }

    /// The `dbt.manifest` of the project at `root`.
    pub fn of_project(manifest: &ManifestSource, root: &Path) -> Self {
        match manifest.clone() {
            ManifestSource::Branch { branch, repo, files } => Self {
                local_branch: branch.is_some(),
                branch: branch.or_else(|| Some(DEFAULT_BRANCH.to_owned())),
                files: Some(files).filter(|files| !files.is_empty()),
                repo,
                ..Self::default()
            },
            ManifestSource::Path(path) => Self { other: Some(Source::Path(path)), ..Self::default() },
            ManifestSource::Command(line) => {
                Self { other: Some(Source::Command { line, dir: root.to_owned() }), ..Self::default() }
            }
        }
    }

    /// These settings, with what they leave out taken from `lower`.
    pub fn over(self, lower: Self) -> Self {
        let names_source = self.branch.is_some() || self.other.is_some();
        Self {
            other: if names_source { self.other } else { lower.other },
            local_branch: if names_source { self.local_branch } else { lower.local_branch },
            branch: self.branch.or(lower.branch),
            repo: self.repo.or(lower.repo),
            files: self.files.or(lower.files),
            out: self.out.or(lower.out),
        }
    }

    /// `project` is the dbt project's folder.
    pub fn source(&self, project: &Path) -> Source {
        self.other.clone().unwrap_or_else(|| Source::Branch {
            repo: self.repo.clone().unwrap_or_else(|| project.to_owned()),
            branch: self.branch.clone().unwrap_or_else(|| DEFAULT_BRANCH.to_owned()),
            files: self.files.clone().unwrap_or_else(|| vec!["docs/manifest.json".to_owned()]),
            may_be_local: self.local_branch,
        })
    }

    pub fn out(&self, project: &Path) -> PathBuf {
        self.out.clone().unwrap_or_else(|| project.join("target_prod")).components().collect()
    }
}

const DEFAULT_BRANCH: &str = "origin/gh-pages";
