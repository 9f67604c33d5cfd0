//! Which actions a step selects, and the order among them.

use std::collections::HashMap;

use globset::Glob;

use super::catalog::{Catalog, Ix};
use crate::config::DataformStep;
use crate::model::selector::{SelectorError, no_match};

/// The actions of a step, in the catalog's order. Declarations and hosted actions are among them if they match.
pub fn select(catalog: &Catalog, step: &DataformStep) -> Result<Vec<Ix>, String> {
    let everything = step.tags.is_empty() && step.actions.is_empty();
    let mut chosen = vec![everything; catalog.entries.len()];
    for tag in &step.tags {
        let found = matches(catalog.tags(), tag).map_err(|error| format!("the tag {error}"))?;
        found.into_iter().for_each(|ix| chosen[ix] = true);
    }
    for name in &step.actions {
        let found = called(catalog, name, step.test).map_err(|error| format!("the action {error}"))?;
        found.into_iter().for_each(|ix| chosen[ix] = true);
    }
    if step.include_deps {
        catalog.spread(&mut chosen, |entry| &entry.needs);
    }
    if step.include_dependents {
        catalog.spread(&mut chosen, |entry| &entry.dependents);
    }
    let wanted = |&ix: &Ix| {
        let entry = &catalog[ix];
        entry.definition.is_test() == step.test && (chosen[ix] || entry.subject.is_some_and(|subject| chosen[subject]))
    };
    let selected: Vec<Ix> = (0..chosen.len()).filter(wanted).collect();
    if selected.iter().any(|&ix| catalog[ix].definition.kind().is_some()) || (everything && !step.test) {
        return Ok(selected);
    }
    Err(match (step.test, everything) {
        (true, true) => "the project has no unit tests",
        (true, false) => "no unit test is among the step's tags and actions, or tests one of them",
        (false, _) => "the step's tags and actions match nothing that can be built; unit tests need `test: true`",
    }
    .to_owned())
}

fn is_wild(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

fn matches(index: &HashMap<String, Vec<Ix>>, pattern: &str) -> Result<Vec<Ix>, SelectorError> {
    let found: Vec<Ix> = match index.get(pattern) {
        Some(exact) => exact.clone(),
        None if is_wild(pattern) => {
            let glob = Glob::new(pattern).map_err(|_| SelectorError::Malformed(pattern.to_owned()))?.compile_matcher();
            index.iter().filter(|(name, _)| glob.is_match(name)).flat_map(|(_, found)| found).copied().collect()
        }
        None => Vec::new(),
    };
    if found.is_empty() {
        Err(no_match(pattern, index.keys().collect::<std::collections::BTreeSet<_>>()))
    } else {
        Ok(found)
    }
}

fn called(catalog: &Catalog, name: &str, tests: bool) -> Result<Vec<Ix>, SelectorError> {
    if let Some(ix) = catalog.named(name).filter(|&ix| tests || !catalog[ix].definition.is_test()) {
        return Ok(vec![ix]);
    }
    let mut found = matches(catalog.aliases(), name)?;
    let can_be_built = |&ix: &Ix| catalog[ix].definition.kind().is_some() && !catalog[ix].definition.is_test();
    if !is_wild(name) && found.iter().any(can_be_built) {
        // A model often has the name of the declared source that it reads.
        found.retain(can_be_built);
    }
    if found.len() > 1 && !is_wild(name) {
        let candidates = found.iter().take(12).map(|&ix| catalog[ix].name.clone()).collect();
        return Err(SelectorError::Ambiguous { selector: name.to_owned(), candidates });
    }
    Ok(found)
}

/// For each selected action, the selected ones that it depends on, directly or through unselected ones, and its
/// own unit tests.
pub fn order(catalog: &Catalog, selected: &[Ix]) -> Vec<Vec<Ix>> {
    let count = catalog.entries.len();
    let mut is_selected = vec![false; count];
    selected.iter().for_each(|&ix| is_selected[ix] = true);
    // Only what lies below a selected action can lead to one.
    let mut leads = is_selected.clone();
    catalog.spread(&mut leads, |entry| &entry.dependents);
    let leading = |ix: Ix| catalog[ix].needs.iter().copied().filter(|&need| leads[need]);

    // An unselected chain is walked once, however many actions hang from it.
    let mut shortcuts: Vec<Option<Ix>> = vec![None; count];
    let mut skip_chain = |start: Ix| {
        let (mut at, mut passed) = (start, Vec::new());
        while !is_selected[at] && shortcuts[at] != Some(at) {
            let mut needs = leading(at);
            let only = needs.next().filter(|_| needs.next().is_none());
            passed.push(at);
            match shortcuts[at].or(only) {
                Some(next) => at = next,
                None => break,
            }
        }
        passed.into_iter().for_each(|ix| shortcuts[ix] = Some(at));
        at
    };

    let mut seen_from = vec![None; count];
    let mut nearest = |from: Ix| {
        let (mut found, mut stack) = (Vec::new(), leading(from).collect::<Vec<_>>());
        while let Some(ix) = stack.pop().map(&mut skip_chain) {
            match seen_from[ix].replace(from) == Some(from) {
                true => {}
                false if is_selected[ix] => found.push(ix),
                false => stack.extend(leading(ix)),
            }
        }
        found.extend(catalog[from].tests.iter().filter(|&&test| is_selected[test]));
        found.sort_unstable();
        found
    };
    selected.iter().map(|&ix| nearest(ix)).collect()
}
