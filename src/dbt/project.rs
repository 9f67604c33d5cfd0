//! `dbt_project.yml` and `profiles.yml`, read without dbt.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_yaml::Value;

use super::auto_defer::option;
use super::{Arguments, DbtError, Scope, text};
use crate::config::Environment;

const FILE: &str = "dbt_project.yml";

/// The dbt project that holds `dir`.
pub fn find_project(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|folder| crate::config::holds_dbt(folder))
}

/// Makes a call use the environment's target, where it has one. An environment writes nowhere else.
pub fn use_target(arguments: &mut Arguments, environment: &Environment) -> Result<(), DbtError> {
    let Some(target) = &environment.dbt_target else { return Ok(()) };
    if let Some(typed) = arguments.value("--target").filter(|typed| typed != target) {
        let name = &environment.name;
        return Err(DbtError(format!(
            "dbt is given the target {typed}, but environment {name} has {target}; remove --target"
        )));
    }
    arguments.set("--target", [target]);
    Ok(())
}

pub struct ProjectFile {
    pub dir: PathBuf,
    pub name: String,
    /// `None` where the profile cannot be read without dbt.
    pub target: Option<Target>,
    /// The names of all the profile's targets.
    pub targets: Vec<String>,
    pub profiles: PathBuf,
    pub(super) yaml: Value,
    /// With the project's own vars and its target.
    pub scope: Scope,
}

#[derive(Clone, Debug)]
pub struct Target {
    pub name: String,
    /// Such as `bigquery`.
    pub adapter: Option<String>,
    /// The Google Cloud project, or what the adapter calls the database.
    pub project: Option<String>,
    pub location: Option<String>,
}

impl ProjectFile {
    /// The project as a dbt with these `arguments`, started in `start`, would see it.
    pub fn read(start: &Path, arguments: &Arguments, mut scope: Scope) -> Result<Self, DbtError> {
        let outer = scope.clone();
        let lookup = |name: &str| outer.env(name);
        let dir = super::auto_defer::project_dir(arguments, &lookup, start);
        let path = dir.join(FILE);
        let yaml = text::read_yaml(&path)?;
        if !yaml.is_mapping() {
            return Err(DbtError::at(&path, "expected settings such as `name: shop`"));
        }
        if let Ok(file) = text::read_yaml(&dir.join("vars.yml")) {
            scope.add_defaults(&file["vars"]);
        }
        let setting = |scope: &Scope, value: &Value| scope.render(value.as_str()?).ok();
        let name = setting(&scope, &yaml["name"]).unwrap_or_default();
        scope.add_defaults(&yaml["vars"][name.as_str()]);
        scope.add_defaults(&yaml["vars"]);

        let home = || std::env::home_dir().unwrap_or_default().join(".dbt");
        let beside = || Some(start.to_owned()).filter(|start| start.join("profiles.yml").exists());
        let profiles = option(arguments, &lookup, "--profiles-dir").map(|folder| start.join(folder));
        let profiles = profiles.or_else(beside).unwrap_or_else(home).join("profiles.yml");
        let all = text::read_yaml(&profiles).unwrap_or_default();
        let profile = option(arguments, &lookup, "--profile").or_else(|| setting(&scope, &yaml["profile"]));
        let profile = &all[profile.unwrap_or_default().as_str()];

        let target = option(arguments, &lookup, "--target").or_else(|| setting(&scope, &profile["target"]));
        let target = target.map(|name| {
            let output = &profile["outputs"][name.as_str()];
            let fields = ["type", "schema", "dataset", "database", "project", "location"].into_iter();
            let fields = fields.filter_map(|key| Some((key.to_owned(), setting(&scope, &output[key])?)));
            let mut fields: BTreeMap<_, _> = fields.collect();
            fields.insert("name".to_owned(), name.clone());
            let field = |key: &str| fields.get(key).cloned();
            let project = field("project").or_else(|| field("database"));
            let target = Target { name, adapter: field("type"), project, location: field("location") };
            scope.set_target(fields);
            target
        });
        let outputs = profile["outputs"].as_mapping().into_iter().flatten();
        let targets = outputs.filter_map(|(name, _)| Some(name.as_str()?.to_owned())).collect();
        Ok(Self { dir, name, target, targets, profiles, yaml, scope })
    }

    /// The folders of a setting such as `model-paths`, as written.
    pub(super) fn paths(&self, key: &str, default: &str) -> Result<Vec<PathBuf>, DbtError> {
        let fail = |cause: String| DbtError::at(&self.dir.join(FILE), format_args!("{key}: {cause}"));
        let listed = match &self.yaml[key] {
            Value::Null => return Ok(vec![default.into()]),
            Value::Sequence(items) => items.as_slice(),
            one => std::slice::from_ref(one),
        };
        let mut paths = Vec::new();
        for item in listed {
            let template = item.as_str().ok_or_else(|| fail("expected a list of folders".to_owned()))?;
            let rendered = self.scope.render(template).map_err(fail)?;
            // A template may give the whole list.
            match text::yaml(&rendered).ok().filter(|_| rendered != template) {
                Some(Value::Sequence(items)) => paths.extend(items.iter().filter_map(Value::as_str).map(PathBuf::from)),
                _ => paths.push(rendered.into()),
            }
        }
        Ok(paths)
    }

    pub fn packages_dir(&self) -> PathBuf {
        let listed = self.paths("packages-install-path", "dbt_packages").unwrap_or_default();
        listed.into_iter().next().unwrap_or_else(|| "dbt_packages".into())
    }

    /// Hashes the added environment, and the name, size and change time of every file that a parse can read.
    pub fn stamp(&self, hasher: &mut impl Hasher) -> Result<(), DbtError> {
        self.scope.env.iter().for_each(|variable| variable.hash(hasher));
        let kinds = [
            ("model-paths", "models"),
            ("seed-paths", "seeds"),
            ("snapshot-paths", "snapshots"),
            ("test-paths", "tests"),
            ("macro-paths", "macros"),
            ("analysis-paths", "analyses"),
            ("function-paths", "functions"),
            ("docs-paths", "docs"),
        ];
        let top = [FILE, "packages.yml", "dependencies.yml", "selectors.yml", "vars.yml", "catalogs.yml"];
        let mut roots: Vec<PathBuf> = top.into_iter().chain([".dbtignore"]).map(PathBuf::from).collect();
        roots.extend([self.packages_dir(), self.profiles.clone()]);
        for (key, default) in kinds {
            roots.extend(self.paths(key, default)?);
        }
        for root in roots {
            // Local packages are links; one may hold this very project, with its state.
            let walk = walkdir::WalkDir::new(self.dir.join(root)).follow_links(true).sort_by_file_name().into_iter();
            let walk = walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != ".dagdeck");
            for entry in walk.flatten().filter(|entry| entry.file_type().is_file()) {
                entry.path().hash(hasher);
                entry.metadata().ok().map(|file| (file.len(), file.ctime(), file.ctime_nsec())).hash(hasher);
            }
        }
        Ok(())
    }
}
