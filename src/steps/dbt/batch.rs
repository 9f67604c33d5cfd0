//! Running exactly the members of a batch. `dbt retry` is never used: after an interrupt it leaves models unbuilt.

use std::collections::HashSet;

use super::call::{BUILD_OPTIONS, SELECTION_OPTIONS};
use super::deferral::Deferral;
use super::watch::Watch;
use super::{DbtStep, listing, production};
use crate::dbt::{self, Arguments, Resource};
use crate::steps::{Attempt, Failure};

pub async fn run(step: &DbtStep, attempt: &Attempt) -> Result<(), Failure> {
    let call = &step.call;
    let command = call.arguments.command();
    call.introduce(attempt);
    let has_nodes = !Resource::built_by(command).is_empty();
    if has_nodes && attempt.members.is_empty() {
        attempt.log.line(&format!("nothing to do: the selection holds nothing for `dbt {command}`"));
        return Ok(());
    }

    let mut watch = Watch::new(step, attempt)?;
    watch.refuse(|at| misnamed(step, at));
    if has_nodes && watch.pending().is_empty() {
        return Ok(());
    }
    let deferral = match has_nodes || COMPILING_COMMANDS.contains(&command) {
        true => Deferral::plan(step, &watch.pending(), &attempt.ledger, Some(attempt)).await?,
        false => Deferral::default(),
    };
    watch.refuse(|at| deferral.obstacle(step, at));

    let mut arguments = call.arguments.clone();
    if let Some(state) = production::for_comparing(call, Some(attempt)).await? {
        arguments.set("--state", [state]);
    }
    let _project = call.lock_project(Some(attempt)).await?;
    let _target = call.lock_dir(&call.target_path(), Some(attempt)).await?;
    deferral.apply(step, &mut arguments, attempt).await?;
    if !has_nodes {
        return pass(step, arguments, &[], &deferral, &mut watch).await;
    }

    // `dbt build` runs a unit test only together with its model.
    let pending: HashSet<usize> = watch.pending().into_iter().collect();
    let is_stray = |&at: &usize| {
        let node = step.node(at);
        command == "build"
            && node.resource_type == Resource::UnitTest
            && !node.parents.iter().any(|m| pending.contains(m))
    };
    let main: Vec<usize> = watch.pending().into_iter().filter(|at| !is_stray(at)).collect();
    if !main.is_empty() {
        let mut arguments = arguments.clone();
        if main.len() < step.selected.len() {
            select(step, &mut arguments, &main);
        }
        pass(step, arguments, &main, &deferral, &mut watch).await?;
    }
    watch.refuse(|_| None);
    let strays = watch.pending();
    if !strays.is_empty() {
        select(step, arguments.set_command("test").remove(BUILD_OPTIONS), &strays);
        pass(step, arguments, &strays, &deferral, &mut watch).await?;
    }
    Ok(())
}

/// Commands with no nodes of their own that can still read another environment's tables.
const COMPILING_COMMANDS: [&str; 4] = ["compile", "docs", "run-operation", "show"];

fn misnamed(step: &DbtStep, at: usize) -> Option<String> {
    let node =
        Some(step.node(at)).filter(|node| node.resource_type == Resource::Model && step.manifest.is_own(node))?;
    let rules = &step.call.context.services.project.naming;
    rules.check(&node.original_file_path, &node.name).err().map(|offence| offence.to_string())
}

fn select(step: &DbtStep, arguments: &mut Arguments, nodes: &[usize]) {
    let values = dbt::selectors(&step.manifest, arguments.command(), nodes);
    arguments.remove(SELECTION_OPTIONS).set("--indirect-selection", ["empty"]).set("--select", values);
}

/// One dbt process, which should report on each of `nodes`.
async fn pass(
    step: &DbtStep,
    mut arguments: Arguments,
    nodes: &[usize],
    deferral: &Deferral,
    watch: &mut Watch<'_>,
) -> Result<(), Failure> {
    let (call, attempt) = (&step.call, watch.attempt);
    let target = call.target.as_deref().unwrap_or("the profile's default");
    attempt.log.line(&format!("dbt {}, target {target}", arguments.command()));
    // `run_results.json` would hold the vars in clear text.
    let vars = call.context.user_vars.values().map(String::as_str).chain(call.arguments.values("--vars"));
    if !nodes.is_empty() && vars.into_iter().any(|value| call.context.services.secrets.mask(value) != value) {
        arguments.set_flag("--no-write-json");
    }
    if call.verbose {
        attempt.log.line(&arguments.to_string());
    }

    let target_path = call.target_path();
    listing::share_parse(call, &target_path);
    let failures_before = watch.failures;
    let ending = call.invoke(arguments, &target_path, Some(attempt), |event| watch.see(event, deferral)).await?;
    watch.release(ending.status.success());
    let silent: Vec<usize> = nodes.iter().copied().filter(|&at| watch.is_pending(at)).collect();
    if attempt.stop.requested.is_cancelled() && (!silent.is_empty() || !ending.status.success()) {
        return Err(Failure::new("dbt was stopped"));
    }
    // Status 1 says only that a node failed, and that node has said why.
    if ending.status.code() == Some(1) && watch.failures > failures_before {
        silent.into_iter().for_each(|at| watch.skip(at, "dbt stopped at the first failure".to_owned()));
        return Ok(());
    }
    ending.check()?;
    match silent.first() {
        Some(&at) => Err(Failure::new(format!("dbt ended without running {}", step.node(at).label))),
        None => Ok(()),
    }
}
