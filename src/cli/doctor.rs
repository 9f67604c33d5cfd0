//! `dagdeck doctor`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::{Common, Error, Exit, Outcome};
use crate::config::{self, CommandLine, Compiler, ManifestSource, Project, StepKind};
use crate::engine::{Engine, Request};
use crate::google::{Access, Service};
use crate::journal::{Journal, Secrets, StateDir};
use crate::steps::{self, Failure, Services};
use crate::{bus, git};

/// `dagdeck plan` lists them all.
const SHOWN_NODES: usize = 5;

/// Test the tools, the journal, and each environment's credentials, warehouse and bus
#[derive(clap::Args)]
pub struct Args {
    /// Create the Pub/Sub topics and subscriptions that are missing
    #[arg(long)]
    fix: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    /// Worth knowing, though nothing is broken.
    Note,
    Failed,
}

#[derive(Serialize)]
struct Finding {
    /// `None` for the project as a whole.
    environment: Option<String>,
    check: &'static str,
    status: Status,
    message: String,
}

fn finding(check: &'static str, result: Result<String, impl Display>) -> Finding {
    let (status, message) = result.map_or_else(|error| (Status::Failed, error.to_string()), |text| (Status::Ok, text));
    Finding { environment: None, check, status, message }
}

fn note(check: &'static str, message: impl Display) -> Finding {
    Finding { environment: None, check, status: Status::Note, message: message.to_string() }
}

pub async fn run(args: Args, common: &Common) -> Outcome {
    let project = config::load_without_vars(&common.dir())?;
    let environments = match &common.env {
        Some(name) => vec![project.environment(Some(name)).map_err(Error::usage)?],
        None => project.environments.values().collect(),
    };
    let request = common.request(&project)?;
    let examined = environments.into_iter().map(|environment| async {
        let findings = match Engine::new(project.clone(), Some(&environment.name)) {
            Ok(engine) => examine(&engine, &request, args.fix, common.yes).await,
            Err(error) => vec![finding("config", Err(error))],
        };
        findings.into_iter().map(|finding| Finding { environment: Some(environment.name.clone()), ..finding })
    });
    let mut findings = examine_project(&project);
    findings.extend(futures::future::join_all(examined).await.into_iter().flatten());
    let secrets = Secrets::of(&project);
    findings.iter_mut().for_each(|finding| finding.message = secrets.mask(&finding.message).into_owned());

    let failures = findings.iter().filter(|finding| finding.status == Status::Failed).count();
    let mut out = std::io::stdout().lock();
    if common.json {
        writeln!(out, "{}", serde_json::to_string(&findings).map_err(Error::failed)?)?;
    } else {
        print(&mut out, &project, &findings)?;
        match failures {
            0 => writeln!(out, "no problems found")?,
            1 => writeln!(out, "1 problem found")?,
            _ => writeln!(out, "{failures} problems found")?,
        }
    }
    Ok(if failures == 0 { Exit::OK } else { Exit::FAILED })
}

fn print(out: &mut impl Write, project: &Project, findings: &[Finding]) -> std::io::Result<()> {
    for group in findings.chunk_by(|a, b| a.environment == b.environment) {
        match group.first().and_then(|finding| finding.environment.as_ref()) {
            Some(name) => writeln!(out, "environment {name}")?,
            None => writeln!(out, "project {}", project.name)?,
        }
        for Finding { check, status, message, .. } in group {
            let word = match status {
                Status::Ok => "ok",
                Status::Note => "note",
                Status::Failed => "FAILED",
            };
            writeln!(out, "  {word:<6}  {check:<11}  {}", message.replace('\n', &format!("\n{:23}", "")))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn has_step(project: &Project, test: impl Fn(&StepKind) -> bool) -> bool {
    project.steps().any(|step| test(&step.kind))
}

fn uses_dbt(project: &Project) -> bool {
    has_step(project, |kind| matches!(kind, StepKind::Dbt(_)))
}

fn examine_project(project: &Project) -> Vec<Finding> {
    let defers = project.environments.values().any(|environment| environment.defer_to.is_some());
    let manifest_in_git = matches!(project.dbt.manifest, None | Some(ManifestSource::Branch { .. }));
    let tools = [
        ("bash", has_step(project, |kind| matches!(kind, StepKind::Run(CommandLine::Shell(_)))), "`run` steps need it"),
        ("dbt", uses_dbt(project), "`dbt` steps need it; install it or activate its virtual environment"),
        ("git", uses_dbt(project) && defers && manifest_in_git, "it fetches the manifest that dbt defers to"),
        ("dataform", project.dataform.compiler == Compiler::Cli, "`compiler: cli` needs @dataform/cli"),
    ];
    let used = tools.into_iter().filter(|(_, used, _)| *used);
    let tools =
        used.map(|(name, _, why)| finding(name, on_path(name).ok_or(format!("`{name}` is not on PATH; {why}"))));
    std::iter::once(finding("journal", journal(&StateDir::of(&project.root)))).chain(tools).collect()
}

/// It runs nothing, since `dbt --version` takes seconds and calls home.
fn on_path(program: &str) -> Option<String> {
    let path = std::env::var_os("PATH")?;
    let runnable = |file: &std::fs::Metadata| file.is_file() && file.permissions().mode() & 0o111 != 0;
    let mut candidates = std::env::split_paths(&path).map(|dir| dir.join(program));
    Some(candidates.find(|file| file.metadata().is_ok_and(|file| runnable(&file)))?.display().to_string())
}

fn journal(state: &StateDir) -> Result<String, String> {
    let folder = state.path().ancestors().find(|folder| folder.exists()).unwrap_or(state.path());
    tempfile::tempfile_in(folder).map_err(|error| format!("cannot write in {}: {error}", folder.display()))?;
    let path = state.journal();
    let latest =
        Journal::open_existing(state).and_then(|journal| journal.map(|journal| journal.runs(None, 1)).transpose());
    Ok(match latest.map_err(|error| error.to_string())?.unwrap_or_default().first() {
        Some(run) => format!("{}, up to run {}", path.display(), run.id),
        None => format!("{}, with no runs yet", path.display()),
    })
}

async fn examine(engine: &Engine, request: &Request, fix: bool, yes: bool) -> Vec<Finding> {
    let Services { project, environment, warehouses, .. } = &*engine.services;
    let mut findings = vec![finding("warehouse", warehouses.own.probe().await)];
    if let Some(bigquery) = &environment.bigquery {
        let of_waits = project.steps().filter_map(|step| match &step.kind {
            StepKind::Wait(wait) => wait.credentials.as_deref(),
            _ => None,
        });
        for file in of_waits.filter(|file| Some(*file) != bigquery.credentials.as_deref()).collect::<BTreeSet<_>>() {
            let access = Access::open(Service::BigQuery.emulator(), Some(file)).await;
            findings.push(finding("credentials", access.map(|access| format!("a wait uses {}", access.source))));
        }
    }

    let may_fix = fix && (yes || !environment.protected);
    let on_bus = bus::examine(project, environment, may_fix).await;
    let unmended = fix && !may_fix && on_bus.iter().any(|found| !found.ok);
    if on_bus.is_empty() {
        findings.push(finding("bus", Ok::<_, String>("embedded".to_owned())));
    }
    findings.extend(
        on_bus.into_iter().map(|found| finding("bus", if found.ok { Ok(found.text) } else { Err(found.text) })),
    );
    if unmended {
        findings.push(note("bus", "the environment is protected, so --fix needs --yes"));
    }

    if let Some(branch) = &environment.branch {
        findings.push(match git::require_clean_branch(&project.root, branch) {
            Ok(()) => finding("branch", Ok::<_, String>(format!("a clean checkout of {branch}"))),
            Err(error) => note("branch", format!("a run would be refused from here: {error}")),
        });
    }
    if uses_dbt(project)
        && let Some(state) = steps::dbt::manifest_state(&engine.services, false).await.transpose()
    {
        let can_compare = state.is_ok() && on_path("dbt").is_some();
        findings.push(finding("manifest", state.map(|state| state.describe(Timestamp::now()))));
        if can_compare {
            findings.push(finding("dbt nodes", origins(engine, request).await));
        }
    }
    findings
}

/// A line for each origin that the nodes of the dbt steps have, with the first of their names.
async fn origins(engine: &Engine, request: &Request) -> Result<String, Failure> {
    let options = Arc::new(engine.options(request));
    let mut names = BTreeMap::<_, BTreeSet<String>>::new();
    for step in engine.project().steps().filter(|step| matches!(step.kind, StepKind::Dbt(_))) {
        for (node, origin) in engine.preview(&options, &step.id).await?.origins().await? {
            names.entry(origin.words()).or_default().insert(node.name().to_owned());
        }
    }
    let line = |(origin, names): (&str, BTreeSet<String>)| {
        let shown: Vec<&str> = names.iter().take(SHOWN_NODES).map(String::as_str).collect();
        format!("{} {origin}: {}{}", names.len(), shown.join(", "), if names.len() > SHOWN_NODES { ", …" } else { "" })
    };
    let lines: Vec<String> = names.into_iter().map(line).collect();
    Ok(if lines.is_empty() { "none that builds a table".to_owned() } else { lines.join("\n") })
}
