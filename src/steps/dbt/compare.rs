//! How the project differs from production, or from a commit. Only dbt can say: a checksum misses macros and configs.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::call::{Call, SELECTION_OPTIONS, cannot_write};
use super::{DbtStep, blocking, deferral, listing, production};
use crate::dbt::fetch::replace;
use crate::dbt::{MANIFEST, Manifest};
use crate::git;
use crate::model::{Changed, NodeId, Origin};
use crate::steps::Failure;

/// The step's nodes that are in `state:modified+`.
pub async fn changed(step: &DbtStep, base: &Changed) -> Result<Vec<NodeId>, Failure> {
    let call = &step.call;
    if step.selected.is_empty() {
        return Ok(Vec::new());
    }
    let defers = call.context.services.environment.defer_to.is_some() && call.has_source()?;
    let _alone = call.lock_dir(&call.work_dir("base"), None).await?;
    let state = match base {
        Changed::MergeBase if defers => Some(production::copy(call, None, true).await?),
        _ => parse_commit(call, base).await?,
    };
    let nodes = match state {
        Some(state) => select(step, "state:modified+", &state, "changed").await?,
        None => step.selected.iter().copied().collect(),
    };
    Ok(step.selected.iter().filter(|at| nodes.contains(at)).map(|&at| step.id(at)).collect())
}

pub async fn origins(step: &DbtStep) -> Result<Vec<(NodeId, Origin)>, Failure> {
    let call = &step.call;
    let tables: Vec<usize> = step.selected.iter().copied().filter(|&at| step.node(at).is_relation()).collect();
    if tables.is_empty() || call.context.services.environment.defer_to.is_none() || !call.has_source()? {
        return Ok(Vec::new());
    }
    let state = production::copy(call, None, false).await?;
    let here = async {
        if let Some(here) = step.just_probed.lock().await.take() {
            return Ok(here);
        }
        let _project = call.lock_project(None).await?;
        deferral::present(step, None).await
    };
    let (modified, here) = tokio::try_join!(select(step, "state:modified", &state, "modified"), here)?;
    let theirs = blocking(move || Manifest::read(&state.join(MANIFEST))).await?;
    let origin = |at: usize| match at {
        _ if modified.contains(&at) => Some(Origin::Modified),
        _ if here.contains(&at) => Some(Origin::BuiltHere),
        _ => deferral::remote(step, at, &theirs).map(|_| Origin::Borrowed),
    };
    Ok(tables.into_iter().filter_map(|at| Some((step.id(at), origin(at)?))).collect())
}

async fn select(step: &DbtStep, criterion: &str, state: &Path, purpose: &str) -> Result<HashSet<usize>, Failure> {
    let mut arguments = step.call.for_command("ls");
    // Under `--warn-error`, finding nothing modified would be a failure.
    arguments.remove(SELECTION_OPTIONS).remove(&["--warn-error", "--warn-error-options"]);
    arguments.set("--select", [criterion]).set("--state", [state]);
    let listing = listing::list(&step.call, arguments, purpose, None).await?;
    Ok(listing.nodes.iter().filter_map(|&at| step.manifest.find(&listing.manifest.nodes[at].unique_id)).collect())
}

/// The folder of a manifest of the project as it was at `base`; `None` if there was no project yet.
async fn parse_commit(call: &Call, base: &Changed) -> Result<Option<PathBuf>, Failure> {
    let work = call.work_dir("base");
    let (copy, target_path) = (work.join("project"), work.join("target"));
    let _ = fs::remove_dir_all(&work);
    crate::private::create_dir(&copy).map_err(|error| cannot_write(&copy, error))?;
    let (dir, base, into) = (call.project.dir.clone(), base.clone(), copy.clone());
    blocking(move || {
        let files = git::files_at(&dir, &base, &is_source)?;
        files.iter().try_for_each(|(path, bytes)| replace(&into.join(path), bytes))
    })
    .await?;
    if !crate::config::holds_dbt(&copy) {
        return Ok(None);
    }
    // Installed packages are seldom committed. Where they are, the link is not needed and not made.
    let packages = call.project.packages_dir();
    if call.project.dir.join(&packages).is_dir() {
        let _ = std::os::unix::fs::symlink(call.project.dir.join(&packages), copy.join(&packages));
    }
    let mut arguments = call.for_command("parse");
    arguments.remove(SELECTION_OPTIONS).set("--project-dir", [&copy]).set_flag("--write-json");
    call.invoke(arguments, &target_path, None, drop).await?.check()?;
    Ok(Some(target_path))
}

fn is_source(path: &Path) -> bool {
    let known = ["sql", "py", "yml", "yaml", "csv", "md", "j2", "jinja", "jinja2"];
    let extension = path.extension().unwrap_or_default();
    path.ends_with(".dbtignore") || known.iter().any(|known| extension.eq_ignore_ascii_case(known))
}
