//! Importing Digdag workflows: each `.dig` file becomes an area.

mod operators;
mod query;
mod schedule;
mod scope;
mod tasks;

use std::path::PathBuf;

use tasks::Workflow;

use super::draft::{Area, Draft, Step, node_name};
use super::source::Source;
use super::{Imported, MigrateError, Settings};

pub fn import(files: &[PathBuf], settings: &Settings) -> Result<Imported, MigrateError> {
    let mut draft = Draft::for_import(settings);
    draft.vars = settings.vars.clone();
    let mut names = Vec::new();
    for file in files {
        let source = Source::read(file)?;
        let name = node_name(&source.stem());
        if names.contains(&name) {
            return Err(MigrateError(format!("{}: another of the files is also the workflow `{name}`", source.shown)));
        }
        let (dir, area) = (source.folder().to_owned(), Area::default());
        let mut workflow =
            Workflow { draft: &mut draft, given: &settings.vars, dir, area, shared: Default::default(), tasks: 0 };
        workflow.import(source)?;
        let mut area = workflow.area;
        if area.steps.is_empty() {
            area.add("done", Step::new("run", ["true"].as_slice()));
        }
        draft.require_values(&mut area);
        draft.areas.insert(name.clone(), area);
        names.push(name);
    }
    if settings.chain {
        draft.chain(&names);
    }
    let required: Vec<String> = draft.areas.values().flat_map(|area| area.after.clone()).collect();
    for name in required {
        draft.areas.entry(name).or_insert_with(Area::external);
    }
    draft.timezone.take_if(|zone| zone == "UTC");
    Ok(draft.finish("Digdag"))
}
