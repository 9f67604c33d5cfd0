//! How a run ended: counts, each failure with its last lines, and the command that goes on from there.

use super::paint::one_line;
use super::{Paint, plain};
use crate::journal::logs;
use crate::model::{Ix, Phase, RunId, RunState, State, duration};
use crate::steps::Services;

const LAST_LINES: usize = 15;
const MOST_FAILURES: usize = 20;

pub fn of(services: &Services, run: RunId, state: &RunState, paint: Paint) -> String {
    let mut text = String::from("\n");
    let failures = failures(state);
    for &ix in failures.iter().take(MOST_FAILURES) {
        text += &failure(services, run, state, ix, paint);
    }
    if failures.len() > MOST_FAILURES {
        text += &format!("and {} more failures\n\n", failures.len() - MOST_FAILURES);
    }
    let phase = state.phase.unwrap_or(Phase::Started);
    text += &format!("run {run} {}", paint.phase(phase));
    text.extend(state.opened.zip(state.ended).map(|(start, end)| format!(" in {}", duration::between(start, end))));
    let states: Vec<State> =
        state.leaves().filter(|&ix| !is_outdated(state, ix)).map(|ix| state.status(ix).state).collect();
    let count = |wanted: State| {
        Some((states.iter().filter(|&&state| state == wanted).count(), wanted)).filter(|(count, _)| *count > 0)
    };
    let mut facts: Vec<String> =
        State::ALL.into_iter().filter_map(count).map(|(count, state)| format!("{count} {state}")).collect();
    facts.extend(state.bytes_billed.map(plain::billed));
    facts.extend(state.sampled.then(|| "on sampled data, so nothing more was announced".to_owned()));
    text += &format!(": {}\n", facts.join(", "));
    text.extend(state.reason.as_ref().map(|reason| format!("{}\n", one_line(reason))));
    if phase != Phase::Succeeded {
        text += &format!("to run what is missing: {}\n", retry_command(services, run));
    }
    text
}

/// The innermost nodes that failed.
fn failures(state: &RunState) -> Vec<Ix> {
    let failed = |ix: &Ix| state.status(*ix).selected && state.status(*ix).state == State::Failed;
    let innermost = |ix: &Ix| state.graph[*ix].parent.is_some() && !state.graph[*ix].children.iter().any(failed);
    state.graph.walk().into_iter().filter(failed).filter(innermost).filter(|&ix| !is_outdated(state, ix)).collect()
}

/// Whether the node is part of an `on_failure` call for a failure that a retry has since mended.
fn is_outdated(state: &RunState, ix: Ix) -> bool {
    let mended = |step: Ix| state.graph[step].parent.is_some_and(|area| state.status(area).state.ended_well());
    state.graph.lineage(ix).any(|step| state.is_aside(step) && mended(step))
}

fn failure(services: &Services, run: RunId, state: &RunState, ix: Ix, paint: Paint) -> String {
    let (id, status) = (state.graph.id(ix), state.status(ix));
    let allowed = state.graph.lineage(ix).any(|outer| state.graph[outer].spec.policy.allow_failure);
    let reason = logs::plain(status.reason.as_deref().unwrap_or_default().trim_end().as_bytes());
    let mut text = format!("{} {}", paint.node(&id.as_str()), paint.state(State::Failed));
    text += &format!("{}: {}\n", if allowed { " (allowed)" } else { "" }, reason.replace('\n', "\n  "));
    let mut lines = logs::tail(&logs::path(&services.state, run, id, status.attempt), LAST_LINES);
    // Some steps end their log with the reason.
    while lines.last().is_some_and(|last| reason.lines().any(|line| line == last)) {
        lines.pop();
    }
    text.extend(lines.iter().map(|line| format!("  | {line}\n")));
    text + "\n"
}

/// As it can be typed in the current folder.
pub fn retry_command(services: &Services, run: RunId) -> String {
    let root = &services.project.root;
    let here = std::env::current_dir().unwrap_or_default();
    let mut words = vec!["dagdeck".to_owned()];
    if !here.starts_with(root) {
        words.extend(["-C".to_owned(), root.strip_prefix(&here).unwrap_or(root).display().to_string()]);
    }
    words.extend(["retry", "-e", &services.environment.name, "--run", &run.to_string()].map(str::to_owned));
    words.extend(services.environment.protected.then(|| "--yes".to_owned()));
    one_line(&shell_words::join(words))
}
