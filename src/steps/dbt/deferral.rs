//! Which tables a batch reads from production, and the dbt options that make it so.
//!
//! dbt has one switch for all unselected parents: production if missing here, or with `--favor-state` production
//! always. To choose for each parent, dagdeck favours a copy of the manifest that holds only those to be read there.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::call::{Call, SELECTION_OPTIONS};
use super::{DbtStep, blocking, listing, production, table_of};
use crate::config::StepKind;
use crate::dbt::events::Event;
use crate::dbt::fetch::replace;
use crate::dbt::{self, Arguments, MANIFEST, Manifest};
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
    favor_state: bool,
    /// The parents outside the batch that production has.
    pub remotes: HashMap<usize, Remote>,
    /// Parents that are marked as deferred, and those that this run has built.
    forced: HashSet<usize>,
    built: HashSet<usize>,
}

impl Call {
    /// Whether a parent that is missing here is read from production.
    fn defers(&self) -> Result<bool, Failure> {
        let services = &self.context.services;
        let environment = &services.environment;
        let asked = self.wishes.defer;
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
        let clones_from_own = call.arguments.command() == "clone" && call.wishes.defer_state.is_some();
        if !defers && forced.is_empty() && !clones_from_own {
            return Ok(Self::default());
        }
        if let Some(&node) = forced.iter().next().filter(|_| !defers && call.wishes.defer.is_none())
            && !call.has_source()?
        {
            let label = &step.node(node).label;
            return Err(Failure::last(format!("{label} is deferred, but `dbt.manifest` names no production manifest")));
        }

        let is_self_contained = !members.is_empty() && forced.is_empty() && outside.is_subset(&built);
        let dir = match call.manifest_to_defer_to(attempt).await {
            Ok(dir) => dir,
            Err(failure) if is_self_contained => {
                log_and_stop(attempt).0.line(&format!("going on without deferring, as nothing needs it: {failure}"));
                return Ok(Self::default());
            }
            Err(failure) => return Err(failure),
        };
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
        Ok(Self { manifest: Some(dir), favor_state, remotes, forced, built })
    }

    /// Why a member cannot be built: left to itself, dbt would quietly read the deferred table from here.
    pub fn obstacle(&self, step: &DbtStep, member: usize) -> Option<String> {
        let mut reads = step.manifest.reads(member).into_iter();
        let lost = reads.find(|parent| self.forced.contains(parent) && !self.remotes.contains_key(parent))?;
        Some(format!("{} is deferred, but the production manifest has no such table", step.node(lost).label))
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
        let Some(whole) = self.manifest.clone() else {
            arguments.set_flag("--no-defer").set_flag("--no-favor-state");
            return Ok(());
        };
        let must_choose = !self.forced.is_empty() || (self.favor_state && !self.built.is_empty());
        if !must_choose || arguments.command() == "clone" {
            let favor = if self.favor_state { "--favor-state" } else { "--no-favor-state" };
            arguments.set("--defer-state", [whole]).set_flag(favor).set_flag("--defer");
            return Ok(());
        }
        let borrowed = self.borrowed(step, Some(attempt)).await?;
        let keep: HashSet<String> = borrowed.into_iter().map(|at| step.node(at).unique_id.clone()).collect();
        let dir = step.call.work_dir("deferred");
        let part = dir.join(MANIFEST);
        blocking(move || replace(&part, &dbt::only_nodes(&whole.join(MANIFEST), &keep)?)).await?;
        arguments.set("--defer-state", [dir]).set_flag("--favor-state").set_flag("--defer");
        Ok(())
    }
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
