//! Which tables a batch reads from production, and the dbt options that make it so.
//!
//! dbt has one switch for every `ref`, a hook's too: production if missing here, or with `--favor-state` production
//! always. To choose for each table, dagdeck gives it a copy of the manifest with only those that may be read there.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::call::{Call, SELECTION_OPTIONS};
use super::{DbtStep, blocking, listing, production, table_of};
use crate::config::StepKind;
use crate::dbt::events::Event;
use crate::dbt::fetch::replace;
use crate::dbt::{self, Arguments, MANIFEST, Manifest, Resource};
use crate::model::{Borrow, NodeId};
use crate::steps::{Attempt, Context, Failure, Ledger, Provenance, log_and_stop};

/// A table as production has it.
#[derive(Clone)]
pub struct Remote {
    /// As dbt writes it in SQL.
    pub relation: String,
    pub borrow: Borrow,
}

#[derive(Default)]
pub struct Deferral {
    /// The folder of the manifest to defer to.
    manifest: Option<PathBuf>,
    /// Whether dbt gets all of that manifest, for a command whose reads are not known.
    whole: bool,
    favor_state: bool,
    /// The parents outside the batch that production has.
    pub remotes: HashMap<usize, Remote>,
    /// Parents that are marked as deferred, and those that this run has built.
    forced: HashSet<usize>,
    built: HashSet<usize>,
    /// Parents that the batch writes to, which are therefore never production's.
    written: HashSet<usize>,
}

impl Call {
    /// Whether a parent that is missing here is read from production.
    fn defers(&self) -> Result<bool, Failure> {
        let services = &self.context.services;
        let environment = &services.environment;
        // An operation usually writes to what it refers to, so it defers only when it says so.
        let asked = self.wishes.defer.or((self.arguments.command() == "run-operation").then_some(false));
        if environment.defer_to.is_none() {
            // A step is written once for all environments, and production has nothing to defer to.
            let mut others = services.project.environments.values();
            return Ok(asked == Some(true) && others.all(|other| other.defer_to.as_ref() != Some(&environment.name)));
        }
        Ok(self.context.options.defer && asked.map_or_else(|| self.has_source(), Ok)?)
    }

    pub fn has_source(&self) -> Result<bool, Failure> {
        Ok(production::configured(&self.context.services, &self.project.dir)?.is_some())
    }

    async fn manifest_to_defer_to(&self, attempt: Option<&Attempt>) -> Result<PathBuf, Failure> {
        let own_state = self.wishes.state.as_ref().filter(|_| self.wishes.defer == Some(true));
        match self.wishes.defer_state.as_ref().or(own_state) {
            Some(own) => Ok(self.project.dir.join(own)),
            None => production::copy(self, attempt, false).await,
        }
    }
}

impl Deferral {
    pub async fn plan(
        step: &DbtStep,
        members: &[usize],
        ledger: &Ledger,
        attempt: Option<&Attempt>,
    ) -> Result<Self, Failure> {
        let call = &step.call;
        let inside: HashSet<usize> = members.iter().copied().collect();
        let reads = members.iter().flat_map(|&member| step.manifest.reads(member));
        let outside: HashSet<usize> = reads.filter(|parent| !inside.contains(parent)).collect();
        let (forced, built) = provenance(step, &outside, ledger).await?;
        let defers = call.defers()?;
        // `clone` copies from that manifest, whether or not it defers.
        let clones = call.arguments.command() == "clone";
        let clones_from_own = clones && call.wishes.defer_state.is_some();
        if !defers && forced.is_empty() && !clones_from_own {
            return Ok(Self::default());
        }
        if let Some(&node) = forced.iter().next().filter(|_| !defers && call.wishes.defer.is_none())
            && !call.has_source()?
        {
            let label = &step.node(node).label;
            return Err(Failure::last(format!("{label} is deferred, but `dbt.manifest` names no production manifest")));
        }

        let whole = clones || members.is_empty();
        let mut parents = members.iter().flat_map(|&member| &step.node(member).parents);
        let calls_function =
            parents.any(|at| step.node(*at).resource_type == Resource::Function && !inside.contains(at));
        if !whole && !calls_function && forced.is_empty() && outside.is_subset(&built) {
            return Ok(Self::default());
        }

        let dir = call.manifest_to_defer_to(attempt).await?;
        let mut remotes = HashMap::new();
        if !outside.is_empty() {
            let path = dir.join(MANIFEST);
            let theirs = blocking(move || Manifest::read(&path)).await?;
            remotes.extend(outside.iter().filter_map(|&at| Some((at, remote(step, at, &theirs)?))));
        }
        let favor_state = defers && (call.wishes.favor_state || call.context.options.favor_state);
        if !defers {
            remotes.retain(|at, _| forced.contains(at));
        }
        let written = written(step, members, &outside);
        for &at in written.iter().filter(|at| remotes.remove(at).is_some()) {
            let label = &step.node(at).label;
            log_and_stop(attempt)
                .0
                .line(&format!("{label} is not read from production, because this step writes to it"));
        }
        Ok(Self { manifest: Some(dir), whole, favor_state, remotes, forced, built, written })
    }

    /// Why a member cannot be built: left to itself, dbt would quietly read the deferred table from here.
    pub fn obstacle(&self, step: &DbtStep, member: usize) -> Option<String> {
        let mut reads = step.manifest.reads(member).into_iter();
        let lost = reads.find(|parent| self.forced.contains(parent) && !self.remotes.contains_key(parent))?;
        let why = match self.written.contains(&lost) {
            true => "this step writes to it",
            false => "the production manifest has no such table",
        };
        Some(format!("{} is deferred, but {why}", step.node(lost).label))
    }

    /// The parents that are read from production. May ask the warehouse, so the caller holds the project's lock.
    async fn borrowed(&self, step: &DbtStep, attempt: Option<&Attempt>) -> Result<HashSet<usize>, Failure> {
        let open = |at: &usize| !self.forced.contains(at) && !self.built.contains(at);
        let mut undecided: HashSet<usize> = self.remotes.keys().copied().filter(open).collect();
        if !self.favor_state && !undecided.is_empty() {
            let here = present(step, attempt).await?;
            undecided.retain(|at| !here.contains(at));
            *step.just_probed.lock().await = attempt.is_none().then_some(here);
        }
        Ok(undecided.into_iter().chain(self.remotes.keys().copied().filter(|at| self.forced.contains(at))).collect())
    }

    /// Adds the options. The caller holds the locks of the project and of the step's target path.
    pub async fn apply(&self, step: &DbtStep, arguments: &mut Arguments, attempt: &Attempt) -> Result<(), Failure> {
        let Some(mut dir) = self.manifest.clone() else {
            arguments.set_flag("--no-defer").set_flag("--no-favor-state");
            return Ok(());
        };
        let favors = self.favor_state || (!self.whole && !self.forced.is_empty());
        if !self.whole {
            let keep = match favors {
                true => self.borrowed(step, Some(attempt)).await?,
                false => self.remotes.keys().copied().collect(),
            };
            let keep: HashSet<String> = keep.into_iter().map(|at| step.node(at).unique_id.clone()).collect();
            let all = std::mem::replace(&mut dir, step.call.work_dir("deferred")).join(MANIFEST);
            let part = dir.join(MANIFEST);
            blocking(move || replace(&part, &dbt::only_nodes(&all, &keep)?)).await?;
        }
        let favor = if favors { "--favor-state" } else { "--no-favor-state" };
        arguments.set("--defer-state", [dir]).set_flag(favor).set_flag("--defer");
        Ok(())
    }
}

/// Of these parents, those that a member or a hook of the project writes to.
fn written(step: &DbtStep, members: &[usize], parents: &HashSet<usize>) -> HashSet<usize> {
    let hooks = step.manifest.nodes.iter().filter(|node| node.resource_type == Resource::Operation);
    let writers = members.iter().map(|&member| step.node(member)).chain(hooks);
    let mut writes = dbt::Writes::new(&step.manifest);
    let names: HashSet<&str> = writers.flat_map(|node| writes.of(node)).collect();
    parents.iter().copied().filter(|&at| names.contains(step.node(at).name.as_str())).collect()
}

pub fn remote(step: &DbtStep, at: usize, theirs: &Manifest) -> Option<Remote> {
    let node = &theirs.nodes[theirs.find(&step.node(at).unique_id)?];
    let environment = step.call.context.services.environment.defer_to.as_deref().unwrap_or("production").to_owned();
    let borrow = Borrow { table: table_of(node)?, environment, modified: None, sampled_rows: None };
    Some(Remote { relation: node.relation_name.clone().unwrap_or_else(|| borrow.table.to_string()), borrow })
}

/// Of these parents, those that are deferred and those that the run has built, in any dbt step of the same project.
async fn provenance(
    step: &DbtStep,
    parents: &HashSet<usize>,
    ledger: &Ledger,
) -> Result<(HashSet<usize>, HashSet<usize>), Failure> {
    let (mut forced, mut built) = (HashSet::new(), HashSet::new());
    let own = &step.call.context;
    let project = &own.services.project;
    let steps = project.areas.values().flat_map(|area| area.steps.values());
    for other in steps.filter(|other| other.dir == own.step.dir && !parents.is_empty()) {
        let StepKind::Dbt(words) = &other.kind else { continue };
        // A step that is deferred whole is never listed, so the ledger cannot know what it holds.
        let mut holds = None;
        if ledger.provenance(&other.id) == Provenance::Deferred {
            let variables = project.variables(&own.options, own.run, Some(other.id.area()));
            let context = Context::new(own.services.clone(), own.options.clone(), own.run, other.clone(), variables)?;
            holds = Some(DbtStep::new(context, words, None).await?.by_label);
        }
        for &parent in parents {
            let label = &step.node(parent).label;
            match ledger.provenance(&other.id.child(label)) {
                Provenance::Deferred if holds.as_ref().is_none_or(|holds| holds.contains_key(label)) => {
                    forced.insert(parent)
                }
                Provenance::Built => built.insert(parent),
                _ => continue,
            };
        }
    }
    Ok((forced, built))
}

/// The nodes whose tables exist in this environment's warehouse. The caller holds the project's lock.
pub async fn present(step: &DbtStep, attempt: Option<&Attempt>) -> Result<HashSet<usize>, Failure> {
    const MARK: &str = "dagdeck-present ";
    let probe = format!(
        "{{% if execute %}}{{% for node in graph.nodes.values() \
         if node.resource_type in ['model', 'seed', 'snapshot'] and node.config.materialized != 'ephemeral' \
         and adapter.get_relation(node.database, node.schema, node.alias) %}}\
         {{{{ log('{MARK}' ~ node.unique_id, info=true) }}}}{{% endfor %}}{{% endif %}}select 1"
    );
    let call = &step.call;
    let mut arguments = call.for_command("compile");
    arguments.remove(SELECTION_OPTIONS).set("--inline", [probe]).set_flag("--no-write-json");
    let dir = call.work_dir("probe");
    let _alone = call.lock_dir(&dir, attempt).await?;
    listing::share_parse(call, &dir);
    let mut found = HashSet::new();
    let collect = |event: Event| found.extend(event.message.strip_prefix(MARK).and_then(|id| step.manifest.find(id)));
    call.invoke(arguments, &dir, attempt, collect).await?.check()?;
    Ok(found)
}

pub async fn borrows(step: &DbtStep, members: &[usize], ledger: &Ledger) -> Result<Vec<(NodeId, Borrow)>, Failure> {
    if members.is_empty() {
        return Ok(Vec::new());
    }
    let deferral = Deferral::plan(step, members, ledger, None).await?;
    if deferral.remotes.is_empty() {
        return Ok(Vec::new());
    }
    let _project = step.call.lock_project(None).await?;
    let borrowed = deferral.borrowed(step, None).await?;
    let reads = members.iter().flat_map(|&member| step.manifest.reads(member).into_iter().map(move |at| (member, at)));
    let reads = reads.filter(|(_, parent)| borrowed.contains(parent));
    Ok(reads.filter_map(|(member, at)| Some((step.id(member), deferral.remotes.get(&at)?.borrow.clone()))).collect())
}
