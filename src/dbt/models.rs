//! Which files are a project's models, and what dbt calls them, found without dbt.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use regex::Regex;
use serde_yaml::Value;

use super::{DbtError, ProjectFile, text};

pub struct Models<'a> {
    project: &'a ProjectFile,
    /// Disabled ones too: finding that out reads the model's file, so it is left to `is_enabled`.
    pub files: Vec<Model>,
    /// Every folder under the model paths, relative to the project.
    pub folders: Vec<PathBuf>,
    /// The property files that may set `enabled`, parsed only if someone asks.
    switches: Vec<String>,
    switched: OnceCell<HashMap<String, bool>>,
}

#[derive(Debug)]
pub struct Model {
    pub name: String,
    /// Relative to the project.
    pub path: PathBuf,
    /// The folders between the model path and the file, then the name and any version.
    fqn: Vec<String>,
    /// What a versioned model's YAML says.
    enabled: Option<bool>,
}

impl<'a> Models<'a> {
    pub fn find(project: &'a ProjectFile) -> Result<Self, DbtError> {
        let mut models =
            Self { project, files: vec![], folders: vec![], switches: vec![], switched: OnceCell::default() };
        let ignored = dbtignore(&project.dir)?;
        let allows_jinja = project.yaml["flags"]["allow_jinja_file_extensions"] == true;
        let mut versioned = Vec::new();
        let mut seen = HashSet::new();
        for folder in project.paths("model-paths", "models")? {
            let folder: PathBuf = folder.components().filter(|part| *part != Component::CurDir).collect();
            let root = project.dir.join(&folder);
            for entry in walkdir::WalkDir::new(&root) {
                let entry = match entry {
                    Ok(entry) => entry,
                    Err(_) if !root.exists() => break,
                    Err(error) => return Err(DbtError(error.to_string())),
                };
                let below = entry.path().strip_prefix(&root).unwrap_or(entry.path());
                let path = folder.join(below);
                if entry.file_type().is_dir() {
                    models.folders.push(path);
                    continue;
                }
                let file_name = entry.file_name().to_string_lossy();
                let is_dropped = file_name.starts_with(['.', '#', '~'])
                    || (entry.path_is_symlink() && !entry.path().is_file())
                    || (path.is_relative() && ignored.matched_path_or_any_parents(&path, false).is_ignore());
                if is_dropped {
                    continue;
                }
                if let Some(stem) = model_stem(&file_name, allows_jinja).filter(|_| seen.insert(path.clone())) {
                    let folders = below.parent().into_iter().flatten().map(|name| name.to_string_lossy().into_owned());
                    let fqn = folders.chain([stem.to_owned()]).collect();
                    models.files.push(Model { name: stem.to_owned(), path, fqn, enabled: None });
                } else if strip_extension(&file_name, &["yml", "yaml"]).is_some() {
                    let properties = text::read(entry.path())?;
                    if may_have_key(&properties, "versions") {
                        versioned.push(text::yaml(&properties).map_err(|error| DbtError::at(entry.path(), error))?);
                    }
                    if may_have_key(&properties, "enabled") {
                        models.switches.push(properties);
                    }
                }
            }
        }
        models.files.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        models.name_versions(&versioned);
        Ok(models)
    }

    /// A version lives in `defined_in`, else in `NAME_vN`; the latest may also live in `NAME`.
    fn name_versions(&mut self, files: &[Value]) {
        let stems = self.files.iter().enumerate().filter(|_| !files.is_empty());
        let mut by_stem: HashMap<String, usize> = stems.map(|(at, model)| (model.name.clone(), at)).collect();
        let scope = &self.project.scope;
        for entry in files.iter().flat_map(|file| text::items(&file["models"])) {
            let Some(name) = entry["name"].as_str() else { continue };
            for version in text::items(&entry["versions"]) {
                let number = match &version["v"] {
                    Value::Number(number) => number.to_string(),
                    other => other.as_str().unwrap_or_default().to_owned(),
                };
                let stem = version["defined_in"].as_str().map_or_else(|| format!("{name}_v{number}"), str::to_owned);
                let Some(at) = by_stem.remove(&stem).or_else(|| by_stem.remove(name)) else { continue };
                let model = &mut self.files[at];
                model.name = name.to_owned();
                model.fqn.pop();
                model.fqn.extend([name.to_owned(), format!("v{number}")]);
                model.enabled = [version, entry].iter().find_map(|part| scope.truth(&part["config"]["enabled"]));
            }
        }
    }

    /// The model's own file decides, else its properties, else the deepest setting in `dbt_project.yml`.
    pub fn is_enabled(&self, model: &Model) -> bool {
        let in_properties = || self.switched.get_or_init(|| self.read_switches()).get(&model.name).copied();
        self.enabled_in_file(model).or(model.enabled).or_else(in_properties).unwrap_or_else(|| self.inherited(model))
    }

    fn enabled_in_file(&self, model: &Model) -> Option<bool> {
        static PYTHON: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"(?m)^[^#\n]*dbt\.config\([^)]*enabled\s*=\s*(True|False)").ok());
        let code = text::read(&self.project.dir.join(&model.path)).ok().filter(|code| code.contains("enabled"))?;
        match model.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("py")) {
            true => PYTHON.as_ref()?.captures(&code).map(|found| &found[1] == "True"),
            false => self.project.scope.enabled_in(&code),
        }
    }

    fn read_switches(&self) -> HashMap<String, bool> {
        let files: Vec<Value> = self.switches.iter().filter_map(|properties| text::yaml(properties).ok()).collect();
        let entries = files.iter().flat_map(|file| text::items(&file["models"]));
        let switch = |entry: &Value| self.project.scope.truth(&entry["config"]["enabled"]);
        entries.filter_map(|entry| Some((entry["name"].as_str()?.to_owned(), switch(entry)?))).collect()
    }

    fn inherited(&self, model: &Model) -> bool {
        let mut names = [&self.project.name].into_iter().chain(&model.fqn);
        let levels = std::iter::successors(Some(&self.project.yaml["models"]), |level| level.get(names.next()?));
        let settings = levels.flat_map(|level| [&level["enabled"], &level["+enabled"]]);
        settings.filter_map(|setting| self.project.scope.truth(setting)).last().unwrap_or(true)
    }
}

/// Parsing every property file would take many times longer than the rest of a check.
fn may_have_key(yaml: &str, key: &str) -> bool {
    yaml.split(key).skip(1).any(|after| after.trim_start_matches(['"', '\'', ' ', '\t']).starts_with(':'))
}

fn model_stem(file_name: &str, allows_jinja: bool) -> Option<&str> {
    let templated = strip_extension(file_name, &["j2", "jinja", "jinja2"]).filter(|_| allows_jinja);
    templated.map_or_else(|| strip_extension(file_name, &["sql", "py"]), |inner| strip_extension(inner, &["sql"]))
}

fn strip_extension<'n>(file_name: &'n str, extensions: &[&str]) -> Option<&'n str> {
    let (stem, extension) = file_name.rsplit_once('.')?;
    extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)).then_some(stem)
}

fn dbtignore(dir: &Path) -> Result<Gitignore, DbtError> {
    let path = dir.join(".dbtignore");
    let mut builder = GitignoreBuilder::new(".");
    if path.exists() {
        for (number, line) in text::read(&path)?.lines().enumerate() {
            let fail = |error| DbtError::at(&path, format_args!("line {}: {error}", number + 1));
            builder.add_line(None, line).map_err(fail)?;
        }
    }
    builder.build().map_err(|error| DbtError::at(&path, error))
}
