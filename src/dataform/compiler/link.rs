//! From finished drafts to the graph: dependencies, unique names, no cycles.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use petgraph::graph::{DiGraph, NodeIndex};
use serde_json::{Map, Value};

use super::draft::{Draft, Kind};
use super::limits::Budget;
use super::reference::Index;
use super::report::{Report, Reports};
use super::session::Session;
use super::validate;
use crate::dataform::{Assertion, Declaration, Graph, Hosted, OnSchemaChange, Operation, Settings, TableType, Target};

/// The release of Dataform whose graphs these are checked against.
pub const CORE_VERSION: &str = "3.0.52";

/// `ids` are the actions of the graph, in order, each once.
pub fn link(mut session: Session, ids: &[usize], budget: &Budget) -> (Graph, Reports) {
    let ids_of = |is_test: bool| -> Vec<usize> {
        ids.iter().copied().filter(|id| (session.drafts[*id].kind == Kind::Test) == is_test).collect()
    };
    let (actions, tests) = (ids_of(false), ids_of(true));
    let targets: Vec<Target> = session.drafts.iter().map(|draft| session.final_target(draft)).collect();
    let edges = dependencies(&mut session, &actions, &targets, budget);
    for &id in &actions {
        inherit(&mut session, id);
        validate::check(&session.drafts[id], &targets[id], &mut session.reports);
    }
    let Session { settings, drafts, mut reports, .. } = session;
    let name_clashes = duplicates(&drafts, &actions, |id| targets[id].to_string());
    let canonical_clashes = duplicates(&drafts, &actions, |id| drafts[id].table.header.canonical_target.to_string());
    let test_clashes = duplicates(&drafts, &tests, |id| drafts[id].target().name.clone());
    let clashes = if name_clashes.is_empty() { canonical_clashes } else { name_clashes };
    clashes.into_iter().chain(test_clashes).chain(cycles(&drafts, &edges)).for_each(|report| reports.add(report));

    let mut graph = Graph { dataform_core_version: CORE_VERSION.to_owned(), ..Graph::default() };
    graph.targets = actions.iter().map(|id| drafts[*id].target().clone()).collect();
    graph.other.insert("jitData".into(), Map::new().into());
    let mut drafts: Vec<_> = drafts.into_iter().map(Some).collect();
    for (id, mut draft) in ids.iter().filter_map(|id| Some((*id, drafts[*id].take()?))) {
        draft.table.header.target = targets[id].clone();
        draft.table.header.dependency_targets = edges[id].iter().map(|upstream| targets[*upstream].clone()).collect();
        add(&mut graph, draft, &targets, &settings);
    }
    graph.project_config = settings;
    (graph, reports)
}

/// A built-in assertion has its table's tags, and is off when its table is.
fn inherit(session: &mut Session, id: usize) {
    if let Some((table, _)) = session.drafts[id].check {
        let table = &session.drafts[table].table.header;
        let (tags, disabled) = (table.tags.clone(), table.disabled);
        let header = &mut session.drafts[id].table.header;
        header.tags.splice(..0, tags);
        header.disabled |= disabled;
    }
}

/// What each draft depends on, by id.
fn dependencies(session: &mut Session, actions: &[usize], targets: &[Target], budget: &Budget) -> Vec<IndexSet<usize>> {
    // As in Dataform, an assertion is found by the name that it wrote for a table, not by the table.
    let mut assertions = Index::default();
    if actions.iter().flat_map(|id| &session.drafts[*id].dependencies).any(|(_, with_assertions)| *with_assertions) {
        for &id in actions.iter().filter(|id| session.drafts[**id].kind == Kind::Assertion) {
            session.drafts[id].dependencies.iter().for_each(|(reference, _)| assertions.insert(reference, id));
        }
    }
    let members: HashSet<usize> = actions.iter().copied().collect();
    let mut edges = vec![IndexSet::new(); session.drafts.len()];
    for &id in actions {
        let draft = &session.drafts[id];
        for (reference, with_assertions) in &draft.dependencies {
            let mut fault = |message: String| session.reports.add(draft.fault(&reference.name, message));
            if *with_assertions
                && draft.kind != Kind::Assertion
                && draft.dependencies.contains(&(reference.clone(), false))
            {
                fault(format!("`{reference}` is depended on both with and without `includeDependentAssertions`"));
            }
            match session.find(reference) {
                Ok(upstream) if members.contains(&upstream) => drop(edges[id].insert(upstream)),
                // It has a fault of its own, which is reported.
                Ok(_) => {}
                Err(report) => {
                    session.reports.add(Report { place: draft.place.clone(), ..report }.near(&reference.name))
                }
            }
            if *with_assertions {
                edges[id].extend(assertions.find(reference));
            }
        }
        // The graph will hold a copy of a target for each.
        let size = |Target { schema, name, database }: &Target| {
            size_of::<Target>() + schema.len() + name.len() + database.as_ref().map_or(0, String::len)
        };
        if budget.copy(edges[id].iter().map(|upstream| size(&targets[*upstream])).sum()).is_err() {
            return vec![IndexSet::new(); edges.len()];
        }
    }
    edges
}

fn duplicates(drafts: &[Draft], ids: &[usize], name_of: impl Fn(usize) -> String) -> Vec<Report> {
    let mut first_by_name = HashMap::with_capacity(ids.len());
    let clash = |&id: &usize| {
        let first = *first_by_name.entry(name_of(id)).or_insert(id);
        (first != id).then(|| {
            let message = format!("duplicate name: `{}` is also defined at {}", name_of(id), drafts[first].place);
            Report::new(drafts[id].place.clone(), message)
        })
    };
    ids.iter().filter_map(clash).collect()
}

/// One cycle of each knot of actions that depend on each other.
fn cycles(drafts: &[Draft], edges: &[IndexSet<usize>]) -> Vec<Report> {
    let pairs = edges.iter().enumerate().flat_map(|(from, all)| all.iter().map(move |to| (from, *to)));
    let graph = DiGraph::<(), (), usize>::from_edges(pairs);
    let cycle = |knot: Vec<NodeIndex<usize>>| {
        let mut at = knot.iter().min()?.index();
        if knot.len() == 1 && !edges[at].contains(&at) {
            return None;
        }
        let members: HashSet<usize> = knot.iter().map(|node| node.index()).collect();
        let mut path = IndexSet::new();
        while path.insert(at) {
            at = *edges[at].iter().find(|next| members.contains(next))?;
        }
        let ring: Vec<&Target> =
            path.iter().skip_while(|id| **id != at).chain([&at]).map(|id| drafts[*id].target()).collect();
        let names: Vec<String> = ring.iter().map(|target| format!("{}.{}", target.schema, target.name)).collect();
        Some(drafts[at].fault(&ring.get(1)?.name, format!("circular dependency: {}", names.join(" -> "))))
    };
    petgraph::algo::kosaraju_scc(&graph).into_iter().filter_map(cycle).collect()
}

fn add(graph: &mut Graph, draft: Draft, targets: &[Target], settings: &Settings) {
    let is_incremental = draft.is_incremental();
    let Draft { kind, mut table, queries, has_output, hermetic, check, test, .. } = draft;
    let mut other = std::mem::take(&mut table.other);
    let mut print = |key: &str, value: Value| drop(other.insert(key.to_owned(), value));
    if let Some(hermetic) = hermetic {
        print("hermeticity", if hermetic { "HERMETIC" } else { "NON_HERMETIC" }.into());
    }
    if matches!(kind, Kind::Operation | Kind::Assertion) {
        table.header.tags = table.header.tags.into_iter().collect::<IndexSet<_>>().into_iter().collect();
    }
    match kind {
        Kind::Table => {
            let enum_type = match table.kind {
                TableType::Table => "TABLE",
                TableType::View => "VIEW",
                TableType::Incremental => "INCREMENTAL",
            };
            print("enumType", enum_type.into());
            // The official CLI prints these defaults, which the fields themselves leave out.
            for (key, is_default, value) in [
                ("disabled", !table.header.disabled, Value::from(false)),
                ("protected", is_incremental && !table.protected, false.into()),
                ("onSchemaChange", is_incremental && table.on_schema_change == OnSchemaChange::Ignore, "IGNORE".into()),
            ] {
                if is_default {
                    print(key, value);
                }
            }
            const GOVERNANCE: &str = "preserveGovernanceControls";
            let preserves = table.bigquery.other.shift_remove(GOVERNANCE).or(settings.other.get(GOVERNANCE).cloned());
            if table.kind == TableType::Table && preserves == Some(true.into()) {
                table.bigquery.other.insert(GOVERNANCE.into(), true.into());
            }
            table.other = other;
            graph.tables.push(table);
        }
        Kind::Operation => graph.operations.push(Operation { header: table.header, queries, has_output, other }),
        Kind::Assertion => {
            table.header.disabled |= settings.other.contains_key("disableAssertions");
            let parent_action = check.map(|(table, _)| targets[table].clone());
            graph.assertions.push(Assertion { header: table.header, query: table.query, parent_action, other });
        }
        Kind::Declaration => graph.declarations.push(Declaration { header: table.header }),
        Kind::Notebook => graph.notebooks.push(Hosted { header: table.header, other }),
        Kind::Test => graph.tests.extend(test.map(|test| *test)),
    }
}
