//! Importing Cloud Build files: each build becomes an area, and triggers give their order.

mod build;
mod step;
mod substitutions;
mod trigger;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::json;
use trigger::Trigger;

use super::draft::{Area, Draft, node_name};
use super::source::Source;
use super::{Imported, MigrateError, Settings};
use crate::config::yaml::Node;
use crate::config::{holds_dataform, holds_dbt};
use crate::model::attribute::SUBJECT_AREA;

/// A build, as one trigger (or none) starts it.
struct Job<'a> {
    source: &'a Source,
    build: &'a Node,
    trigger: Option<&'a Trigger<'a>>,
}

pub fn import(files: &[PathBuf], settings: &Settings) -> Result<Imported, MigrateError> {
    let mut sources = files.iter().map(|file| Source::read(file)).collect::<Result<Vec<_>, _>>()?;
    let mut seen = HashSet::new();
    sources.retain(|source| seen.insert(source.path.clone()));
    let mut draft = Draft::for_import(settings);
    let (mut builds, mut triggers) = (Vec::new(), Vec::new());
    for source in &sources {
        let found = builds.len() + triggers.len();
        for node in source.documents.iter().flat_map(Node::items) {
            if node.get("steps").is_some() {
                builds.push((source, node));
            } else if let Some(trigger) = Trigger::read(&mut draft, source, node) {
                triggers.push(trigger);
            } else {
                return Err(neither(&source.at(node.at)));
            }
        }
        if builds.len() + triggers.len() == found {
            return Err(neither(&source.shown));
        }
    }

    let mut subjects = HashMap::new();
    let mut imported: Vec<(String, Option<&Trigger>)> = Vec::new();
    for job in jobs(&mut draft, &builds, &triggers) {
        let (area, subject) = build::import(&mut draft, &job, settings)?;
        let name = subject.as_ref().map_or_else(|| job.name(), |subject| node_name(&subject.to_lowercase()));
        if draft.areas.contains_key(&name) {
            let place = job.trigger.map_or_else(|| job.source.at(job.build.at), |trigger| trigger.place.clone());
            draft
                .note(&place, format_args!("not imported: an earlier build or trigger already gave the area `{name}`"));
            continue;
        }
        subjects.insert(subject.unwrap_or_else(|| name.to_uppercase()), name.clone());
        draft.areas.insert(name.clone(), area);
        imported.push((name, job.trigger));
    }
    if imported.is_empty() {
        return Err(MigrateError("there are only triggers among the files; name their build files too".to_owned()));
    }
    for (name, trigger) in &imported {
        let Some(subject) = trigger.and_then(|trigger| trigger.upstream.as_ref()) else { continue };
        let upstream = subjects.entry(subject.clone()).or_insert_with(|| external(&mut draft, subject)).clone();
        draft.areas[name].after.insert(upstream);
    }
    if settings.chain {
        draft.chain(&imported.into_iter().map(|(name, _)| name).collect::<Vec<_>>());
    } else if triggers.is_empty() && imported.len() > 1 {
        let advice = "nothing orders the areas; import again with their trigger files, or with --chain";
        draft.note(crate::config::FILE_NAME, advice);
    }
    Ok(draft.finish("Cloud Build"))
}

fn neither(place: &str) -> MigrateError {
    MigrateError(format!("{place}: this is neither a Cloud Build file (with `steps`) nor a trigger (with `filename`)"))
}

/// Each build once for each of its triggers, in the order given, and then the builds written inside triggers.
fn jobs<'a>(draft: &mut Draft, builds: &[(&'a Source, &'a Node)], triggers: &'a [Trigger<'a>]) -> Vec<Job<'a>> {
    let mut started_by = vec![Vec::new(); builds.len()];
    let mut inline = Vec::new();
    for trigger in triggers {
        let named = Path::new(trigger.filename.trim_start_matches("./"));
        let same_name = || builds.iter().position(|(source, _)| source.path.file_name() == named.file_name());
        let found = builds.iter().position(|(source, _)| source.path.ends_with(named)).or_else(same_name);
        match (trigger.build, found) {
            (Some(build), _) => inline.push(Job { source: trigger.source, build, trigger: Some(trigger) }),
            (None, Some(index)) => started_by[index].push(Some(trigger)),
            (None, None) => {
                draft.note(&trigger.place, format_args!("not imported: `{}` is not among the files", trigger.filename));
            }
        }
    }
    let mut jobs = Vec::new();
    for (&(source, build), mut triggers) in builds.iter().zip(started_by) {
        // Where two triggers give one area, the one that orders it wins.
        triggers.sort_by_key(|trigger| trigger.is_none_or(|trigger| trigger.upstream.is_none()));
        triggers.resize(triggers.len().max(1), None);
        jobs.extend(triggers.into_iter().map(|trigger| Job { source, build, trigger }));
    }
    jobs.extend(inline);
    jobs
}

/// Adds an area that is known only by its message.
fn external(draft: &mut Draft, subject: &str) -> String {
    let mut name = node_name(&subject.to_lowercase());
    while draft.areas.contains_key(&name) {
        name.push_str("-external");
    }
    let mut area = Area::external();
    if name.to_uppercase() != subject {
        area.keys.insert("announce".to_owned(), json!({SUBJECT_AREA: subject}));
    }
    draft.areas.shift_insert(0, name.clone(), area);
    name
}

impl Job<'_> {
    /// For a build that announces no subject: what its file's name, its trigger's or its folder's says.
    fn name(&self) -> String {
        let stem = self.source.stem().replace("cloudbuild", "").replace("cloud_build", "").replace("cloud-build", "");
        let own = self.trigger.is_none_or(|trigger| trigger.build.is_none());
        let stem = Some(stem.trim_matches(['.', '_', '-'])).filter(|stem| own && !stem.is_empty());
        let folder = self.source.folder().file_name().and_then(|name| name.to_str());
        node_name(stem.or(self.trigger.and_then(|trigger| trigger.name)).or(folder).unwrap_or("main"))
    }

    /// The folder that the build sees as `/workspace`: the top of its repository.
    fn workspace(&self, root: &Path) -> PathBuf {
        let folder = self.source.folder();
        let inside = folder.starts_with(root);
        let mut above = folder.ancestors().take_while(|dir| !inside || dir.starts_with(root));
        let is_project = |dir: &&Path| holds_dataform(dir) || holds_dbt(dir);
        let top = above.clone().find(|dir| dir.join(".git").exists()).or_else(|| above.find(is_project));
        top.unwrap_or(if inside { root } else { folder }).to_owned()
    }
}
