//! Checking, with no warehouse, that the areas cover the Dataform project and run it in a sound order.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;

use super::catalog::{Entry, Ix};
use super::compiles::{self, Compiled, Folder};
use crate::config::{Project, Step};
use crate::dataform::{self, CompileError, Options};
use crate::model::{Graph, NodeId, RunOptions};
use crate::steps::check::Finding;
use crate::steps::{Context, Failure, Services};

/// A step with what it selects.
struct Part<'a> {
    step: &'a Step,
    folder: Folder,
    compiled: Arc<Compiled>,
    selected: Vec<Ix>,
}

/// One line for each compile error, each action in no area or in two, and each `ref` into an area that is not upstream.
pub async fn check(services: &Arc<Services>, options: &RunOptions) -> Vec<Finding> {
    let project = &services.project;
    let options = &Arc::new(options.clone());
    let mut findings = Vec::new();
    let mut folders: IndexMap<PathBuf, Vec<Part>> = IndexMap::new();
    for (step, selection) in compiles::steps(project) {
        let at_step = |failure: Failure| {
            let file = project.file.as_deref().and_then(|file| file.strip_prefix(&project.root).ok());
            Finding {
                warning: false,
                file: file.map(Into::into),
                line: None,
                message: format!("{}: {failure}", step.id),
            }
        };
        let part = async {
            let context = preview(services, options, step).map_err(|failure| vec![at_step(failure)])?;
            let folder = Folder::of(project, step, &context.variables).map_err(|failure| vec![at_step(failure)])?;
            let compiled = folder.compile_for(&context, compiles::options(&context)).await.map_err(compile_errors)?;
            let selected =
                compiled.selected(project, selection, &context.variables).map_err(|failure| vec![at_step(failure)])?;
            Ok::<_, Vec<Finding>>(Part { step, folder, compiled, selected })
        };
        match part.await {
            Ok(part) => folders.entry(part.folder.dir.clone()).or_default().push(part),
            Err(errors) => findings.extend(errors),
        }
    }
    if compiles::steps(project).next().is_none() && dataform::is_project(&project.dataform.dir) {
        let options = Options::new(project, &services.environment, &options.vars, options.schema_suffix.as_deref());
        let outcome = Folder::new(project, project.dataform.dir.clone()).compile(services, options, None).await;
        findings.extend(outcome.err().map(compile_errors).unwrap_or_default());
    }
    // While a step cannot say what it selects, its actions would only seem to be in no area.
    let all_selected = findings.is_empty();
    for parts in folders.values() {
        let mut owners: HashMap<&str, Vec<&NodeId>> = HashMap::new();
        for part in parts.iter().filter(|part| {
            project
                .areas
                .get(part.step.id.area())
                .is_some_and(|area| area.steps.values().any(|step| step.id == part.step.id))
        }) {
            part.selected
                .iter()
                .for_each(|&ix| owners.entry(&part.compiled.catalog[ix].name).or_default().push(&part.step.id));
        }
        findings.extend(coverage(project, parts, &owners, all_selected));
        findings.extend(order(project, parts, &owners));
    }
    let mut seen = HashSet::new();
    findings.retain(|finding| seen.insert((finding.file.clone(), finding.line, finding.message.clone())));
    findings
}

/// The step's context before any run, in which vars that hold the outputs of earlier steps have no value yet.
fn preview(services: &Arc<Services>, options: &Arc<RunOptions>, step: &Step) -> Result<Context, Failure> {
    let variables = services.project.variables(options, None, Some(step.id.area()));
    let mut step = step.clone();
    step.vars.values_mut().filter(|template| variables.fill(template).is_err()).for_each(String::clear);
    Context::new(services.clone(), options.clone(), None, step, variables)
}

fn compile_errors(error: CompileError) -> Vec<Finding> {
    let finding = |problem: dataform::Problem| Finding {
        warning: false,
        file: Some(problem.file_name).filter(|file| !file.is_empty()).map(Into::into),
        line: problem.line.and_then(|line| line.try_into().ok()),
        message: problem.message,
    };
    error.0.into_iter().map(finding).collect()
}

fn runs(entry: &Entry) -> bool {
    entry.definition.kind().is_some() && !entry.definition.is_disabled()
}

fn areas(steps: &[&NodeId]) -> Vec<String> {
    steps.iter().map(|step| step.area().to_owned()).collect::<BTreeSet<_>>().into_iter().collect()
}

fn coverage(
    project: &Project,
    parts: &[Part],
    owners: &HashMap<&str, Vec<&NodeId>>,
    all_selected: bool,
) -> Vec<Finding> {
    let Some(Part { folder, compiled, .. }) = parts.first() else { return Vec::new() };
    let handled: HashSet<&str> =
        parts.iter().flat_map(|part| part.selected.iter().map(|&ix| part.compiled.catalog[ix].name.as_str())).collect();
    let has_external = project.areas.values().any(|area| area.external);
    let finding = |entry: &Entry| {
        let (name, is_test) = (&entry.name, entry.definition.is_test());
        let areas = areas(owners.get(name.as_str()).map_or(&[], Vec::as_slice));
        let message = match areas.as_slice() {
            [] if !all_selected || handled.contains(name.as_str()) => return None,
            [] if is_test => {
                format!("the unit test {name} is in no area; a step with `dataform: {{test: true}}` runs it")
            }
            [] if has_external => format!("{name} is in no area here; it runs only if an external area builds it"),
            [] => format!("{name} is in no area, so it never runs; give it a tag that a step selects"),
            [_] => return None,
            _ if is_test => return None,
            several => format!("{name} is in more than one area: {}", several.join(", ")),
        };
        let warning = is_test || (areas.is_empty() && has_external);
        Some(Finding { warning, file: Some(folder.show(entry.definition.file())), line: None, message })
    };
    compiled.catalog.entries.iter().filter(|entry| runs(entry)).filter_map(finding).collect()
}

fn order(project: &Project, parts: &[Part], owners: &HashMap<&str, Vec<&NodeId>>) -> Vec<Finding> {
    let mut outline = Graph::default();
    outline.set_outline(&project.outline());
    let mut findings = Vec::new();
    for part in parts {
        let (id, catalog) = (&part.step.id, &part.compiled.catalog);
        if outline.find(id.as_str()).is_none_or(|step| outline[step].spec.handler) {
            continue;
        }
        let mut before = outline.upstream(outline.find(id.as_str()));
        before.extend(outline.upstream(outline.find(id.area())));
        let is_before = |step: &&NodeId| {
            let unit = if step.area() == id.area() { step.as_str() } else { step.area() };
            outline.find(unit).is_some_and(|unit| before.contains(&unit))
        };
        for reader in part.selected.iter().map(|&ix| &catalog[ix]).filter(|entry| runs(entry)) {
            for upstream in reader.needs.iter().map(|&need| &catalog[need]).filter(|entry| runs(entry)) {
                let Some(steps) = owners.get(upstream.name.as_str()).filter(|steps| !steps.iter().any(is_before))
                else {
                    continue;
                };
                let (reads, area) = (format!("{} reads {}", reader.name, upstream.name), id.area());
                let sibling = steps.iter().find(|step| step.area() == area);
                let message = match sibling {
                    Some(step) => format!("{reads}, but {id} does not come after {step}, which builds it"),
                    None => format!("{reads} of the area {}, but {area} is not `after` it", areas(steps).join(" or ")),
                };
                let file = Some(part.folder.show(reader.definition.file()));
                findings.push(Finding {
                    warning: sibling.is_some(),
                    file,
                    line: line_of(&part.folder, reader, upstream),
                    message,
                });
            }
        }
    }
    findings
}

/// The first line of the reader's file that has the upstream's name in quotes.
fn line_of(folder: &Folder, reader: &Entry, upstream: &Entry) -> Option<u32> {
    let name = &upstream.definition.header()?.canonical_target.name;
    let text = std::fs::read_to_string(folder.dir.join(reader.definition.file())).ok()?;
    let quoted = [format!("\"{name}\""), format!("'{name}'")];
    text.lines().zip(1..).find(|(line, _)| quoted.iter().any(|name| line.contains(name))).map(|(_, number)| number)
}
