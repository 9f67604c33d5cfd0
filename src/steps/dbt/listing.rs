//! Asking `dbt ls` what a selection holds. The answer is kept, on disk too, while nothing that it rests on changes.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::call::Call;
use super::{blocking, production};
use crate::dbt::events::{Event, Level};
use crate::dbt::fetch::replace;
use crate::dbt::{Arguments, MANIFEST, Manifest};
use crate::steps::{Attempt, Failure, log_and_stop};

const PARTIAL_PARSE: &str = "partial_parse.msgpack";
const ANSWER: &str = "listed.json";
/// The purpose of the folder in which a step's own selection is listed.
const OWN: &str = "list";

#[derive(Clone, Default)]
pub struct Listing {
    pub manifest: Arc<Manifest>,
    pub nodes: Vec<usize>,
}

/// The last listing made in each folder, with its key.
pub type Cache = Mutex<HashMap<PathBuf, (u64, Listing)>>;

#[derive(Serialize, Deserialize)]
struct Answer {
    key: u64,
    unique_ids: Vec<String>,
}

/// The step's own selection.
pub async fn of_step(call: &Call, attempt: Option<&Attempt>) -> Result<Listing, Failure> {
    let mut arguments = call.for_command("ls");
    // For `ls` alone, `--models` leaves out the tests.
    let criteria: Vec<String> =
        arguments.values("--select").chain(arguments.values("--models")).map(Into::into).collect();
    if arguments.has("--models") {
        arguments.remove(&["--models"]).set("--select", &criteria);
    }
    if let Some(state) = production::for_comparing(call, attempt).await? {
        arguments.set("--state", [state]);
    }
    let listing = list(call, arguments, OWN, attempt).await?;

    // dbt only warns of a mistyped name, and the area would then announce that it had been built.
    let selection = Some(criteria.join(" ")).filter(|typed| !typed.is_empty());
    let selection = call.arguments.value("--selector").map(str::to_owned).or(selection);
    let narrowed = ["--resource-type", "--exclude-resource-type", "--exclude"].iter().any(|o| call.arguments.has(o));
    match selection.filter(|_| listing.nodes.is_empty() && !call.wishes.selects_by_state && !narrowed) {
        Some(selection) => Err(Failure::last(format!("the dbt selection `{selection}` matches nothing"))),
        None => Ok(listing),
    }
}

/// Runs `arguments`, an `ls`, in the step's folder for `purpose`.
pub async fn list(
    call: &Call,
    mut arguments: Arguments,
    purpose: &str,
    attempt: Option<&Attempt>,
) -> Result<Listing, Failure> {
    arguments.set("--output", ["json"]).set("--output-keys", ["unique_id"]).set_flag("--write-json");
    let dir = call.work_dir(purpose);
    let _alone = call.lock_dir(&dir, attempt).await?;
    let key = key(call, &arguments)?;
    let cache = || call.context.services.dbt.listings.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, listing)) = cache().get(&dir).filter(|(known, _)| *known == key) {
        return Ok(listing.clone());
    }

    let kept = fs::read(dir.join(ANSWER)).ok().and_then(|bytes| serde_json::from_slice::<Answer>(&bytes).ok());
    let kept = match kept.filter(|answer| answer.key == key) {
        Some(answer) => load(&dir, answer).await.ok(),
        None => None,
    };
    let listing = match kept {
        Some(listing) => listing,
        None => load(&dir, ask(call, arguments, &dir, key, attempt).await?).await?,
    };
    cache().insert(dir, (key, listing.clone()));
    Ok(listing)
}

async fn ask(
    call: &Call,
    arguments: Arguments,
    dir: &Path,
    key: u64,
    attempt: Option<&Attempt>,
) -> Result<Answer, Failure> {
    #[derive(Deserialize)]
    struct Listed {
        unique_id: String,
    }
    // A parse that fails leaves the files of the one before.
    for stale in [ANSWER, MANIFEST] {
        let _ = fs::remove_file(dir.join(stale));
    }
    if !dir.join(PARTIAL_PARSE).exists() {
        copy_parse(&call.environment_dir(), dir);
    }
    let (mut unique_ids, mut said) = (Vec::new(), Vec::new());
    let collect = |event: Event| match serde_json::from_str::<Listed>(&event.message) {
        Ok(listed) => unique_ids.push(listed.unique_id),
        Err(_) if event.level != Level::Debug && said.len() < MOST_LINES_KEPT => said.push(event.message),
        Err(_) => {}
    };
    let ending = call.invoke(arguments, dir, attempt, collect).await?;
    if !ending.status.success() {
        let (log, _) = log_and_stop(attempt);
        said.iter().for_each(|line| log.line(line));
        return Err(ending.failure());
    }
    copy_parse(dir, &call.environment_dir());
    let answer = Answer { key, unique_ids };
    replace(&dir.join(ANSWER), &serde_json::to_vec(&answer).map_err(Failure::new)?)?;
    Ok(answer)
}

const MOST_LINES_KEPT: usize = 1000;

async fn load(dir: &Path, answer: Answer) -> Result<Listing, Failure> {
    let path = dir.join(MANIFEST);
    let manifest = blocking(move || Manifest::read(&path)).await?;
    let nodes = answer.unique_ids.iter().filter_map(|id| manifest.find(id)).collect();
    Ok(Listing { manifest: Arc::new(manifest), nodes })
}

/// Lets a call in `dir` start from the step's last parse.
pub fn share_parse(call: &Call, dir: &Path) {
    copy_parse(&call.work_dir(OWN), dir);
}

/// dbt checks a saved parse before it trusts one, so a missing or unfitting one costs only time.
fn copy_parse(from: &Path, to: &Path) {
    if let (Ok(bytes), Ok(())) = (fs::read(from.join(PARTIAL_PARSE)), crate::private::create_dir(to)) {
        let _ = replace(&to.join(PARTIAL_PARSE), &bytes);
    }
}

/// Covers the arguments, the files, dbt itself, and the environment, any part of which `env_var` may read.
fn key(call: &Call, arguments: &Arguments) -> Result<u64, Failure> {
    let mut hasher = DefaultHasher::new();
    (arguments.words(), &call.dir).hash(&mut hasher);
    let is_steady = |name: &std::ffi::OsString| !["_", "OLDPWD", "PWD", "SHLVL"].iter().any(|known| name == known);
    std::env::vars_os().filter(|(name, _)| is_steady(name)).collect::<BTreeMap<_, _>>().hash(&mut hasher);
    call.project.stamp(&mut hasher)?;

    let search = call.env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    let programs = std::env::split_paths(&search).map(|folder| folder.join("dbt"));
    let state = arguments.value("--state").map(|state| call.project.dir.join(state));
    let state = state.iter().flat_map(|dir| [MANIFEST, "run_results.json", "sources.json"].map(|name| dir.join(name)));
    for path in programs.chain(state) {
        fs::metadata(path).ok().map(|file| (file.len(), file.ctime(), file.ctime_nsec())).hash(&mut hasher);
    }
    Ok(hasher.finish())
}
