//! All that is known of one node.

use ratatui::text::{Line, Span};
use serde_json::Value;

use super::canvas::Pen;
use crate::model::{Details, Evidence, Ix, State, duration};
use crate::projection::Look;
use crate::tui::text;
use crate::tui::theme::Ink;

const LABEL: usize = 11;
const MOST_NAMED: usize = 12;

/// Labelled facts, each wrapped under its own value.
struct Facts<'a> {
    pen: Pen<'a>,
    width: usize,
    lines: Vec<Line<'static>>,
}

impl Facts<'_> {
    fn styled(&mut self, mut label: &str, values: impl IntoIterator<Item = Line<'static>>) {
        let width = self.width.saturating_sub(LABEL).max(8);
        for row in values.into_iter().flat_map(|value| text::wrap(&value, width)) {
            let label = self.pen.muted(format!("{:<LABEL$}", std::mem::take(&mut label)));
            self.lines.push(std::iter::once(label).chain(row.spans).collect());
        }
    }

    fn add(&mut self, label: &str, values: impl IntoIterator<Item = String>) {
        let pen = self.pen;
        self.styled(label, values.into_iter().flat_map(|value| pen.lines(Ink::Text, &value)));
    }

    fn nodes(&mut self, label: &str, nodes: &[Ix]) {
        let pen = self.pen;
        let named = |&ix: &Ix| -> Line<'static> {
            let name = pen.plain(format!(" {}", pen.seen.graph.id(ix).name()));
            vec![pen.glyph(pen.seen.look(ix, pen.now).state), name].into()
        };
        let more =
            nodes.len().checked_sub(MOST_NAMED + 1).map(|more| pen.muted(format!("and {} more", more + 1)).into());
        let items = nodes.iter().take(MOST_NAMED).map(named).chain(more).collect();
        self.styled(label, text::flow(items, &Span::raw("  "), self.width.saturating_sub(LABEL)));
    }
}

pub fn lines(pen: Pen<'_>, node: Ix, width: usize) -> Vec<Line<'static>> {
    let (seen, look) = (pen.seen, pen.seen.look(node, pen.now));
    let mut facts = Facts { pen, width, lines: Vec::new() };
    facts.styled("state", [pen.dotted([pen.word(&look)].into_iter().chain(pen.tags(&look))).into()]);
    let ink = if look.state == Some(State::Failed) { Ink::Failed } else { Ink::Text };
    facts.styled("why", seen.why(node, pen.now).iter().flat_map(|why| pen.lines(ink, why)));
    facts.styled("error", look.error.iter().flat_map(|error| pen.lines(Ink::Failed, error)));
    if let Some(evidence) = look.status.and_then(|status| status.details.evidence.as_ref()) {
        facts.lines.extend([Line::default()].into_iter().chain(table(pen, node, evidence)).chain([Line::default()]));
    }
    progress(&mut facts, &look);
    if let Some(status) = look.status {
        reported(&mut facts, &status.details);
    }
    definition(&mut facts, node);
    facts.lines
}

fn progress(facts: &mut Facts<'_>, look: &Look<'_>) {
    let pen = facts.pen;
    let hold = look.held_by.as_ref().map(|(by, hold)| match hold.until {
        Some(until) => format!("{by}, until {}", pen.clock(until)),
        None => format!("{by}, until released"),
    });
    facts.add("hold", hold);
    facts.add("progress", look.progress.map(|progress| progress.to_string()));
    facts.add("ended", look.earlier.map(|seen| pen.clock(seen.time)));
    let Some((status, elapsed)) = look.status.zip(pen.elapsed(look)) else { return };
    let attempt = if status.attempt > 1 { format!(", attempt {}", status.attempt) } else { String::new() };
    facts.add("time", status.started.map(|started| format!("{elapsed} from {}{attempt}", pen.clock(started))));
    facts.add(if status.backoff { "retry at" } else { "deadline" }, status.until.map(|until| pen.clock(until)));
}

fn reported(facts: &mut Facts<'_>, details: &Details) {
    let pen = facts.pen;
    facts.add("defer", details.borrows.iter().map(|borrow| borrow.describe(pen.now)));
    facts.add("dbt target", details.dbt_target.clone());
    for job in &details.jobs {
        facts.add("job", [job.id.clone()]);
        facts.styled("", pen.lines(Ink::Accent, &job.link));
    }
    facts.add("billed", details.bytes_billed().map(text::bytes));
    let mut outputs = Vec::new();
    details.outputs.iter().flatten().for_each(|(name, value)| flatten(name, value, &mut outputs));
    facts.add("outputs", outputs);
}

/// Each value under the dotted path by which later steps read it.
fn flatten(path: &str, value: &Value, into: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            members.iter().for_each(|(name, value)| flatten(&format!("{path}.{name}"), value, into))
        }
        value => into.push(format!("{path} = {value}")),
    }
}

fn definition(facts: &mut Facts<'_>, node: Ix) {
    let (pen, seen) = (facts.pen, facts.pen.seen);
    let (node, spec) = (&seen.graph[node], &seen.graph[node].spec);
    facts.add("kind", [spec.kind.word().to_owned()]);
    facts.add("table", spec.target.as_ref().map(ToString::to_string));
    facts.add("source", spec.source.as_ref().map(|source| source.display().to_string()));
    facts.add("tags", [spec.tags.join(", ")]);
    let policy = [
        spec.policy.timeout.map(|timeout| format!("times out after {}", duration::short(timeout))),
        (spec.policy.retries > 0).then(|| format!("retries: {}", spec.policy.retries)),
        spec.policy.allow_failure.then(|| "may fail".to_owned()),
    ];
    facts.add("policy", [policy.into_iter().flatten().collect::<Vec<_>>().join(", ")]);
    if let Some(schedule) = seen.project.areas.get(spec.id.as_str()).and_then(|area| area.schedule.as_ref()) {
        let slot = seen.slots().iter().find(|(area, _)| *area == spec.id);
        let next = slot.map(|(_, slot)| format!(", next in {}", pen.until_slot(*slot))).unwrap_or_default();
        facts.add("schedule", [format!("{}{next}", schedule.text)]);
    }
    let needed = |name: &&String| node.needs.iter().any(|&need| seen.graph.id(need).name() == **name);
    let elsewhere = spec.inputs.iter().filter(|name| !needed(name)).take(MOST_NAMED).cloned();
    facts.add("reads", [elsewhere.collect::<Vec<_>>().join(", ")]);
    facts.nodes("needs", &node.needs);
    facts.nodes("feeds", &node.dependents);
}

pub fn table(pen: Pen<'_>, node: Ix, evidence: &Evidence) -> Vec<Line<'static>> {
    let mut title = Line::from(pen.bold(evidence.title.clone()));
    if pen.seen.look(node, pen.now).sampled {
        title.extend([pen.dot(), pen.ink(Ink::Highlight, "sampled")]);
    }
    let row = |(index, row): (usize, String)| match index {
        0 => pen.strong(Ink::Accent, row),
        1 => pen.ink(Ink::Faint, row.replace('-', "─")),
        _ => pen.plain(row),
    };
    std::iter::once(title).chain(evidence.lines().into_iter().enumerate().map(row).map(Line::from)).collect()
}
