//! A first `dagdeck.yaml` for a folder: proposed from its Dataform or dbt project, or a small one to build on.

mod dataform;
mod dbt;
mod grouping;
mod sample;

use std::path::{Path, PathBuf};

use grouping::Group;
pub use sample::sample;

use super::MigrateError;
use super::draft::{Area, Draft, Step, node_name};
use crate::config::{self, holds_dataform, holds_dbt};
use crate::model::Vars;

/// What one job may be billed for.
const DEV_CAP: &str = "100GB";
const PROD_CAP: &str = "1TB";

pub struct Started {
    /// The config comes first.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    pub notes: Vec<String>,
}

/// `root` is absolute. `vars` are those of `--var`, which the project may need to compile.
pub fn propose(root: &Path, vars: &Vars) -> Result<Started, MigrateError> {
    let mut draft = Draft { root: root.to_owned(), vars: vars.clone(), ..Draft::default() };
    if let Some(dir) = find(&mut draft, holds_dataform) {
        draft.dataform_dir = draft.relative(&dir);
        dataform::propose(&mut draft, &dir)?;
    }
    if let Some(dir) = find(&mut draft, holds_dbt) {
        draft.dbt_dir = draft.relative(&dir);
        dbt::propose(&mut draft, &dir)?;
    }
    if draft.areas.is_empty() {
        starter(&mut draft);
    }
    draft.dev.max_bytes_billed = Some(DEV_CAP);
    draft.prod().max_bytes_billed = Some(PROD_CAP);
    suggest_import(&mut draft);
    let proposal = draft.checked("Proposed by `dagdeck init`. `dagdeck plan` shows what a run would do.");
    Ok(Started { files: config_files(root, &proposal.yaml), notes: proposal.notes })
}

/// The config, with the schema that its first line points editors to.
fn config_files(root: &Path, yaml: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let file = config::config_in(root).unwrap_or_else(|| root.join(config::FILE_NAME));
    vec![
        (file, format!("{}\n{yaml}", config::editor_line()).into()),
        (root.join(config::SCHEMA_FILE), format!("{:#}\n", config::schema()).into()),
    ]
}

/// What a folder holds, by name.
fn listing(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The project in the config's folder, else in the first folder just below it.
fn find(draft: &mut Draft, holds: fn(&Path) -> bool) -> Option<PathBuf> {
    if holds(&draft.root) {
        return Some(draft.root.clone());
    }
    let mut found = listing(&draft.root).into_iter().filter(|dir| holds(dir));
    let first = found.next()?;
    for other in found {
        draft.note(&config::shown(&other), "this further project is left out; a step's `dir` can name it");
    }
    Some(first)
}

/// Adds an area for each group, under a name whose announcement no other area has.
fn add_areas(draft: &mut Draft, groups: &[Group], mut steps: impl FnMut(&Group, &mut Area)) {
    let mut taken: std::collections::HashSet<_> = draft.areas.keys().map(|name| name.to_uppercase()).collect();
    let mut names: Vec<String> = Vec::new();
    for group in groups {
        let base = node_name(&group.name);
        let numbered = (2..).map(|number| format!("{base}-{number}"));
        let name = [base.clone()].into_iter().chain(numbered).find(|name| taken.insert(name.to_uppercase()));
        let name = name.unwrap_or_default();
        let mut area = Area::default();
        area.after.extend(group.after.iter().map(|&index| names[index].clone()));
        steps(group, &mut area);
        if group.tags.len() > 1 {
            let tags = group.tags.join(", ");
            draft.note(config::FILE_NAME, format_args!("the tags {tags} depend on each other, so they share an area"));
        }
        if !group.others.is_empty() {
            let advice = "lists by name what has no tag of an area; tags would keep up with new files";
            draft.note(config::FILE_NAME, format_args!("the area `{name}` {advice}"));
        }
        draft.areas.insert(name.clone(), area);
        names.push(name);
    }
}

fn starter(draft: &mut Draft) {
    let mut area = Area::default();
    area.add("greet", Step::new("run", "echo \"running for $session_date in $environment\""));
    let sql = "CREATE SCHEMA IF NOT EXISTS demo;\nCREATE OR REPLACE TABLE demo.days AS SELECT @session_date AS day\n";
    area.add("build", Step { needs: vec!["greet".to_owned()], ..Step::new("sql", sql) });
    draft.areas.insert("main".to_owned(), area);
    let why = "there is no Dataform or dbt project here, so it has two steps to replace; --sample writes a whole one";
    draft.note(config::FILE_NAME, why);
}

/// Existing pipelines say more about areas and their order than tags do.
fn suggest_import(draft: &mut Draft) {
    for path in listing(&draft.root) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let tool = match path.extension().and_then(|extension| extension.to_str()) {
            Some("dig") => "digdag",
            Some("yaml" | "yml" | "json") if name.starts_with("cloudbuild") => "cloudbuild",
            _ => continue,
        };
        return draft.note(&name, format_args!("`dagdeck import {tool}` would take areas and steps from such files"));
    }
}
