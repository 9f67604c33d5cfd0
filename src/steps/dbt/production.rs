//! The copy of the production manifest that steps share, fetched once for each run.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::blocking;
use super::call::{Call, cannot_write, folder_name};
use crate::dbt::fetch::{Fetch, is_switched_off, replace};
use crate::dbt::settings::{Settings, Source};
use crate::dbt::{MANIFEST, Metadata};
use crate::model::{ManifestState, RunId};
use crate::process::{self, Spec};
use crate::steps::{Attempt, Failure, Services, log_and_stop};

const COMMIT: &str = ".commit";

/// For each copy, the run that last fetched it in this process; `None` for a preview.
pub type Fetches = tokio::sync::Mutex<HashMap<PathBuf, Option<RunId>>>;

/// The source that the project names, if it names one.
pub fn configured(services: &Services, dbt_dir: &Path) -> Result<Option<Source>, Failure> {
    let project = &services.project;
    let own = project.dbt.manifest.as_ref().map(|manifest| Settings::of_project(manifest, &project.root));
    let layers = own.into_iter().chain(Settings::find(&[dbt_dir, &project.root]).map_err(Failure::last)?);
    Ok(layers.reduce(Settings::over).map(|settings| settings.source(dbt_dir)))
}

/// The folder of an up-to-date copy, from the configured source or else the default one.
pub async fn copy(call: &Call, attempt: Option<&Attempt>, afresh: bool) -> Result<PathBuf, Failure> {
    let (services, dir) = (&call.context.services, &call.project.dir);
    let source = configured(services, dir)?.unwrap_or_else(|| Settings::default().source(dir));
    fetch(services, &source, attempt, afresh).await
}

/// What the step passes as `--state`, where it needs one whether or not it defers.
pub async fn for_comparing(call: &Call, attempt: Option<&Attempt>) -> Result<Option<PathBuf>, Failure> {
    match &call.wishes.state {
        Some(own) => Ok(Some(call.project.dir.join(own))),
        None if call.wishes.compares => copy(call, attempt, false).await.map(Some),
        None => Ok(None),
    }
}

fn folder(services: &Services, source: &Source) -> PathBuf {
    let digest = folder_name(&format!("{source:?}"));
    services.state.dbt().join(format!("production-{}", digest.rsplit('-').next().unwrap_or_default()))
}

async fn fetch(
    services: &Services,
    source: &Source,
    attempt: Option<&Attempt>,
    afresh: bool,
) -> Result<PathBuf, Failure> {
    let out = folder(services, source);
    let run = attempt.map(|attempt| attempt.run);
    let (log, stop) = log_and_stop(attempt);
    let fetches = stop.requested.run_until_cancelled(services.dbt.fetches.lock()).await;
    let mut fetches = fetches.ok_or_else(|| Failure::new("stopped before dbt could start"))?;
    if !afresh && fetches.get(&out).is_some_and(|last| run.is_none() || *last == run) && out.join(MANIFEST).is_file() {
        return Ok(out);
    }
    let made = services.state.create().and_then(|()| crate::private::create_dir(&out));
    made.map_err(|error| cannot_write(&out, error))?;

    let (runtime, token) = (tokio::runtime::Handle::current(), attempt.map(|attempt| attempt.token.clone()));
    let (from, to) = (source.clone(), out.clone());
    blocking(move || {
        let runner = |mut spec: Spec| {
            spec.token.clone_from(&token);
            spec.env.push(("GIT_TERMINAL_PROMPT".to_owned(), "0".to_owned()));
            let mut printed = Vec::new();
            let keep = |chunk: &[u8]| printed.extend(chunk.iter().take(MOST_PRINTED.saturating_sub(printed.len())));
            let status = runtime.block_on(process::run(spec, &stop, keep)).map_err(|error| error.to_string())?;
            Ok((status, String::from_utf8_lossy(&printed).into_owned()))
        };
        let online = !is_switched_off();
        let commit = Fetch { source: &from, out: &to, online, runner: &runner, trace: &|_| {} }.run()?;
        replace(&to.join(COMMIT), commit.unwrap_or_default().as_bytes())
    })
    .await?;

    let state = describe(source, &out).await?;
    log.line(&format!("production manifest: {}", state.describe(Timestamp::now())));
    fetches.insert(out.clone(), run);
    Ok(out)
}

const MOST_PRINTED: usize = 1 << 20;

async fn describe(source: &Source, out: &Path) -> Result<ManifestState, Failure> {
    let path = out.join(MANIFEST);
    if !path.is_file() {
        return Err(Failure::last(format!("none of the files taken from {source} is called {MANIFEST}")));
    }
    let fetched = fs::metadata(&path).and_then(|file| file.modified()).ok();
    let metadata = blocking(move || Metadata::read(&path)).await?;
    Ok(ManifestState {
        source: source.to_string(),
        commit: fs::read_to_string(out.join(COMMIT)).ok().filter(|commit| !commit.is_empty()),
        generated_at: metadata.generated_at.and_then(|time| time.parse().ok()),
        fetched_at: fetched.and_then(|time| Timestamp::try_from(time).ok()),
        dbt_version: metadata.dbt_version,
    })
}

pub async fn state(services: &Services, refresh: bool) -> Result<Option<ManifestState>, Failure> {
    let dbt = &services.project.dbt;
    if services.environment.defer_to.is_none() || (dbt.manifest.is_none() && !crate::config::holds_dbt(&dbt.dir)) {
        return Ok(None);
    }
    let Some(source) = configured(services, &dbt.dir)? else { return Ok(None) };
    let out = fetch(services, &source, None, refresh).await?;
    describe(&source, &out).await.map(Some)
}
