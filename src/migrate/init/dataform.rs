//! Areas and environments for a Dataform project.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::grouping::{self, group};
use crate::config::{FILE_NAME, names};
use crate::dataform::{self, Action, Graph, Options, Settings, Sources};
use crate::migrate::draft::{Draft, PROD, Step};
use crate::migrate::{MigrateError, calls};
use crate::model::TableName;

pub fn propose(draft: &mut Draft, dir: &Path) -> Result<(), MigrateError> {
    let options = Options { vars: draft.vars.clone(), ..Options::default() };
    let graph = dataform::compile(&Sources::Folder(dir.to_owned()), &options)
        .map_err(|error| MigrateError(format!("the Dataform project does not compile:\n{error}")))?;
    environments(draft, &graph.project_config);
    areas(draft, &graph);
    Ok(())
}

/// Prod is what the settings describe, and dev the same project with datasets of its own.
fn environments(draft: &mut Draft, settings: &Settings) {
    let given = |setting: &Option<String>| setting.clone().filter(|text| !text.is_empty());
    let suffix = given(&settings.schema_suffix);
    draft.dev.defer_to = Some(PROD);
    let Some(project) = given(&settings.default_database).and_then(|id| names::project(&id).ok()) else {
        let why = "Dataform's settings name no valid project, so both environments use the embedded warehouse";
        return draft.note(FILE_NAME, why);
    };
    let own = suffix.as_ref().map_or("dev".to_owned(), |suffix| format!("{suffix}_dev"));
    let local = "take out its `bigquery` to run on the embedded warehouse";
    draft.note(FILE_NAME, format_args!("dev builds in `{project}`, in datasets that end in `_{own}`; {local}"));
    draft.dev.schema_suffix = Some(own);
    (draft.dev.project, draft.dev.location) = (Some(project.clone()), given(&settings.default_location));
    let prod = draft.prod();
    (prod.project, prod.location, prod.schema_suffix) = (Some(project), given(&settings.default_location), suffix);
}

fn areas(draft: &mut Draft, graph: &Graph) {
    let runs = |action: &Action| matches!(action, Action::Table(_) | Action::Operation(_) | Action::Assertion(_));
    let actions: Vec<Action> = graph.actions().filter(runs).collect();
    let places: HashMap<_, _> = actions.iter().zip(0..).map(|(it, at)| (it.header().target.to_string(), at)).collect();
    let creators = creators(&actions);
    let described = actions.iter().enumerate().map(|(at, &action)| {
        let targets = &action.header().dependency_targets;
        let mut needs: Vec<usize> = targets.iter().filter_map(|it| places.get(&it.to_string()).copied()).collect();
        let named = sql(action).iter().filter(|_| !creators.is_empty()).flat_map(|sql| tables_named(sql));
        needs.extend(named.filter_map(|table| creators.get(&table).copied()).filter(|&creator| creator != at));
        grouping::Action { tags: &action.header().tags, needs, is_check: matches!(action, Action::Assertion(_)) }
    });
    let groups = group(&described.collect::<Vec<_>>());
    let tests = graph.tests.iter().filter_map(|test| places.get(&test.tested_target.as_ref()?.to_string()));
    let tested: HashSet<usize> = tests.copied().collect();
    super::add_areas(draft, &groups, |group, area| {
        let targets = group.others.iter().map(|&at| &actions[at].header().canonical_target);
        let listed: Vec<_> = targets.map(|target| format!("{}.{}", target.schema, target.name)).collect();
        let call = calls::Dataform { tags: group.tags.clone(), actions: listed, ..Default::default() };
        let (selection, mut needs): (Value, _) = (call.selection(), Vec::new());
        if group.members.iter().any(|member| tested.contains(member)) {
            let mut tests = selection.clone();
            tests["test"] = json!(true);
            needs.push(area.add("unit-tests", Step::new("dataform", tests)));
        }
        area.add("build", Step { needs, ..Step::new("dataform", selection) });
    });
}

fn sql(action: Action<'_>) -> &[String] {
    match action {
        Action::Table(table) => std::slice::from_ref(&table.query),
        Action::Assertion(assertion) => std::slice::from_ref(&assertion.query),
        Action::Operation(operation) => &operation.queries,
        _ => &[],
    }
}

/// The `dataset.table` at the end of each dotted name in the SQL.
fn tables_named(sql: &str) -> impl Iterator<Item = String> {
    sql.split(|c: char| !c.is_alphanumeric() && !"_-.`".contains(c)).filter_map(|word| {
        let name = TableName::split(&word.replace('`', ""))?;
        Some(format!("{}.{}", name.dataset, name.table))
    })
}

/// The operation that creates each table. No `ref` leads to one without an output, yet its readers must follow it.
fn creators(actions: &[Action]) -> HashMap<String, usize> {
    static CREATE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i)\bCREATE\s+(?:OR\s+REPLACE\s+)?(?:\w+\s+)?(?:TABLE|VIEW)\s+(?:IF\s+NOT\s+EXISTS\s+)?(\S+)")
            .ok()
    });
    let mut creators = HashMap::new();
    for (at, &action) in actions.iter().enumerate().filter(|(_, action)| matches!(action, Action::Operation(_))) {
        for found in sql(action).iter().flat_map(|sql| CREATE.iter().flat_map(|create| create.captures_iter(sql))) {
            creators.extend(tables_named(&found[1]).next().map(|table| (table, at)));
        }
    }
    creators
}
