//! Areas and environments for a dbt project.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::process::{Command, Stdio};

use super::grouping::{self, Group, group};
use crate::config::{self, FILE_NAME};
use crate::dbt::{self, Arguments, DbtError, MANIFEST, Manifest, ProjectFile, Resource, Scope};
use crate::migrate::MigrateError;
use crate::migrate::draft::{Draft, PROD, Step};
use crate::model::Vars;

const COMMAND: &str = "build";
const PRODUCTION: [&str; 4] = ["prod", "production", "prd", "live"];

pub fn propose(draft: &mut Draft, dir: &Path) -> Result<(), MigrateError> {
    environments(draft, dir).map_err(|error| MigrateError(error.to_string()))?;
    let manifest = parse(dir, &draft.vars).unwrap_or_else(|why| {
        let earlier = dir.join("target").join(MANIFEST);
        let manifest = Manifest::read(&earlier).ok();
        let instead = match manifest {
            Some(_) => format!("the areas come from {}", config::shown(&earlier)),
            None => "its tags are not known, and it is one area".to_owned(),
        };
        draft.note(FILE_NAME, format_args!("dbt could not parse the project ({why}), so {instead}"));
        manifest.unwrap_or_default()
    });
    areas(draft, &manifest);
    Ok(())
}

fn environments(draft: &mut Draft, dir: &Path) -> Result<(), DbtError> {
    let scope = Scope::new(&draft.vars, Vars::new(), dir);
    let read = |arguments: &[&str]| ProjectFile::read(dir, &Arguments::parse(arguments), scope.clone());
    let ProjectFile { target: default, targets, .. } = read(&[])?;
    let is_production =
        |name: &String| PRODUCTION.iter().any(|word| name.to_lowercase().split(['_', '-']).any(|it| it == *word));
    let prod = targets.iter().find(|name| is_production(name)).map_or(PROD, String::as_str);
    let dev = default.map(|target| target.name).into_iter().chain(["dev".to_owned()]);
    let dev =
        dev.filter(|name| targets.contains(name)).chain(targets.iter().cloned()).find(|name| !is_production(name));
    let dev = dev.as_deref().unwrap_or("dev");
    for name in [dev, prod].into_iter().filter(|name| !targets.iter().any(|known| known == name)) {
        draft.note(FILE_NAME, format_args!("dbt's profile has no target `{name}`; add it, or change `dbt_target`"));
    }
    draft.prod();
    // Dataform's settings, where there are any, have already said where each environment is.
    let is_placed = draft.dev.defer_to.is_some();
    let environments = [&mut draft.dev].into_iter().chain(&mut draft.prod);
    for (environment, name) in environments.zip([dev, prod]) {
        environment.dbt_target = Some(name.to_owned());
        let target = read(&["--target", name])?.target;
        if let Some(target) = target.filter(|target| !is_placed && target.adapter.as_deref() == Some("bigquery")) {
            (environment.project, environment.location) = (target.project, target.location);
        }
    }
    if draft.dev.project.is_some() || draft.prod().project.is_some() {
        draft.note(FILE_NAME, "dbt's own jobs are capped by `maximum_bytes_billed` in its profile, not by this file");
    }
    let can_read_prod = draft.dev.project.is_none() || draft.prod().project.is_some();
    if can_read_prod && dir.join(dbt::settings::FILE).is_file() {
        draft.dev.defer_to = Some(PROD);
    }
    Ok(())
}

/// A fresh manifest, made outside the project's folder.
fn parse(dir: &Path, vars: &Vars) -> Result<Manifest, String> {
    let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
    let mut command = Command::new("dbt");
    command.args(["parse", "--quiet", "--no-use-colors"]).current_dir(dir).stdin(Stdio::null());
    command.arg("--target-path").arg(scratch.path()).arg("--log-path").arg(scratch.path());
    if let Some(vars) = dbt::merge_vars(vars, None, &Vars::new()).map_err(|error| error.to_string())? {
        command.args(["--vars", &vars]);
    }
    let output = command.output().map_err(|error| format!("cannot run dbt: {error}"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        return Err(said.split_whitespace().take(60).collect::<Vec<_>>().join(" "));
    }
    Manifest::read(&scratch.path().join(MANIFEST)).map_err(|error| error.to_string())
}

fn areas(draft: &mut Draft, manifest: &Manifest) {
    let nodes = &manifest.nodes;
    // A unit test always runs with its model.
    let is_built = |at: &usize| nodes[*at].is_built_by(COMMAND) && nodes[*at].resource_type != Resource::UnitTest;
    let built: Vec<usize> = (0..nodes.len()).filter(is_built).collect();
    let places: HashMap<usize, usize> = built.iter().copied().zip(0..).collect();
    let described = built.iter().zip(dbt::needs(manifest, COMMAND, &built)).map(|(&at, needs)| {
        let is_check = nodes[at].resource_type.is_test();
        // dbt also runs a test wherever it builds the test's models, so the test's own tags cannot place it.
        let tags = if is_check { &[][..] } else { &nodes[at].tags[..] };
        grouping::Action { tags, needs: needs.iter().map(|need| places[need]).collect(), is_check }
    });
    let mut groups = group(&described.collect::<Vec<_>>());
    let mut has_crossing_tests = false;
    for Group { members, others, .. } in &mut groups {
        let inside: HashSet<usize> = members.iter().map(|&member| built[member]).collect();
        others.retain(|&other| {
            let node = &nodes[built[other]];
            let is_test = node.resource_type.is_test() && !node.parents.is_empty();
            let follows = is_test && node.parents.iter().all(|parent| inside.contains(parent));
            has_crossing_tests |= is_test && !follows && node.parents.len() > 1;
            !follows
        });
    }
    let folders: HashSet<&String> = nodes.iter().flat_map(|node| node.fqn.iter().rev().skip(1)).collect();
    super::add_areas(draft, &groups, |group, area| {
        // A bare name also selects a folder of that name.
        let is_plain = |at: &usize| {
            let name = &nodes[*at].name;
            nodes[*at].label == *name
                && !folders.contains(name)
                && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        let (plain, unclear): (Vec<usize>, Vec<usize>) = group.others.iter().map(|&it| built[it]).partition(is_plain);
        let mut criteria: Vec<String> = group.tags.iter().map(|tag| format!("tag:{tag}")).collect();
        criteria.extend(plain.into_iter().map(|at| nodes[at].name.clone()));
        criteria.extend(dbt::selectors(manifest, COMMAND, &unclear));
        let mut words = vec![COMMAND];
        words.extend((!criteria.is_empty()).then_some("--select"));
        words.extend(criteria.iter().map(String::as_str));
        if has_crossing_tests {
            // Otherwise a test of two areas' models would run in the earlier one, before the later one is built.
            words.extend(["--indirect-selection", "cautious"]);
        }
        area.add("build", Step::new("dbt", shell_words::join(words)));
    });
}
