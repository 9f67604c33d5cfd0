//! A forecast as text, JSON, Mermaid or Graphviz.

use bytesize::ByteSize;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::paint::one_line;
use super::plain;
use crate::config::Environment;
use crate::engine::Forecast;
use crate::model::{Ix, Level, NodeKind, RunState, session};

/// The selected nodes in the order in which one job would run them, each parent before its children.
fn in_order(state: &RunState, parent: Option<Ix>, nodes: &mut Vec<Ix>) {
    for ix in state.graph.ordered(parent).into_iter().filter(|&ix| state.status(ix).selected) {
        nodes.push(ix);
        in_order(state, Some(ix), nodes);
    }
}

fn selected(state: &RunState) -> Vec<Ix> {
    let mut nodes = Vec::new();
    in_order(state, None, &mut nodes);
    nodes
}

/// What the run does with a node: `run`, `defer` or `hold`.
fn fate(state: &RunState, ix: Ix) -> &'static str {
    let id = state.graph.id(ix);
    match (state.marks.held_by(id, Timestamp::now()), state.marks.deferred_by(id)) {
        (Some(_), _) => "hold",
        (None, Some(_)) => "defer",
        (None, None) => "run",
    }
}

fn selected_needs(state: &RunState, ix: Ix) -> impl Iterator<Item = Ix> {
    state.graph[ix].needs.iter().copied().filter(|&need| state.status(need).selected)
}

pub fn text(forecast: &Forecast, environment: &Environment) -> String {
    let (state, now) = (&forecast.state, Timestamp::now());
    let mut lines: Vec<String> =
        state.options.iter().map(|options| format!("plan {}", plain::setting(options))).collect();
    lines.extend(environment.protected.then(|| "the environment is protected".to_owned()));
    let defers = state.options.as_ref().is_some_and(|options| options.defer);
    lines.extend(
        environment
            .defer_to
            .iter()
            .filter(|_| defers)
            .map(|there| format!("what is missing here is read from {there}")),
    );
    lines.extend(forecast.manifest.iter().map(|manifest| format!("dbt manifest: {}", manifest.describe(now))));
    lines.extend(forecast.notes.iter().map(|note| format!("note: {note}")));
    for ix in selected(state) {
        let (id, spec) = (state.graph.id(ix), &state.graph[ix].spec);
        let indent = "  ".repeat(id.level() as usize);
        let mut facts = Vec::new();
        match spec.kind {
            NodeKind::Area => {
                lines.push(String::new());
                let after: Vec<&str> = selected_needs(state, ix).map(|need| state.graph.id(need).as_str()).collect();
                facts.extend((!after.is_empty()).then(|| format!("after {}", after.join(" and "))));
            }
            kind => facts.push(kind.word().to_owned()),
        }
        facts.extend(forecast.dbt_targets.get(id).map(|target| format!("target {target}")));
        facts.extend(forecast.origins.get(id).map(|origin| origin.words().to_owned()));
        match fate(state, ix) {
            "defer" => facts.push(format!("deferred to {}", environment.defer_to.as_deref().unwrap_or("nowhere"))),
            "hold" => facts.push("held".to_owned()),
            _ => {}
        }
        facts.extend(forecast.costs.iter().filter_map(|costs| costs.get(id)).map(|cost| match cost {
            Ok(bytes) => ByteSize(*bytes).display().iec().to_string(),
            Err(why) => format!("cannot estimate: {why}"),
        }));
        lines.push(if facts.is_empty() {
            format!("{indent}{id}")
        } else {
            format!("{indent}{id}  ({})", facts.join(", "))
        });
        lines.extend(
            forecast.borrows.get(id).into_iter().flatten().map(|borrow| format!("{indent}  {}", borrow.describe(now))),
        );
        lines.extend(
            forecast
                .faults
                .get(id)
                .into_iter()
                .flat_map(|fault| fault.lines())
                .map(|line| format!("{indent}  error: {line}")),
        );
    }
    lines.push(String::new());
    lines.extend(forecast.messages.iter().map(|message| format!("announces {}", plain::message(message))));
    lines.extend(forecast.messages.is_empty().then(|| "announces nothing".to_owned()));
    if let Some((bytes, unknown)) = total(forecast) {
        let rest = if unknown > 0 { format!(", and {unknown} nodes that cannot be estimated") } else { String::new() };
        lines.push(format!("estimated cost: {} ({bytes} bytes){rest}", ByteSize(bytes).display().iec()));
    }
    lines.iter().map(|line| one_line(line) + "\n").collect()
}

/// The sum of the estimates, and how many nodes have none.
fn total(forecast: &Forecast) -> Option<(u64, usize)> {
    let costs = forecast.costs.as_ref()?;
    Some((
        costs.values().flatten().copied().fold(0, u64::saturating_add),
        costs.values().filter(|cost| cost.is_err()).count(),
    ))
}

pub fn json(forecast: &Forecast, environment: &Environment) -> Value {
    let state = &forecast.state;
    let node = |ix: Ix| {
        let (id, spec) = (state.graph.id(ix), &state.graph[ix].spec);
        let cost = forecast.costs.as_ref().and_then(|costs| costs.get(id));
        let mut node = json!({
            "node": id,
            "kind": spec.kind,
            "action": fate(state, ix),
            "needs": selected_needs(state, ix).map(|need| state.graph.id(need)).collect::<Vec<_>>(),
            "target": spec.target.as_ref().map(ToString::to_string),
            "borrows": forecast.borrows.get(id),
            "origin": forecast.origins.get(id),
            "dbt_target": forecast.dbt_targets.get(id),
            "bytes": cost.and_then(|cost| cost.as_ref().ok()),
            "cannot_estimate": cost.and_then(|cost| cost.as_ref().err()),
            "error": forecast.faults.get(id),
        });
        node.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        node
    };
    json!({
        "environment": environment.name,
        "session_time": state.options.as_ref().map(|options| session::format(&options.session_time)),
        "defer_to": environment.defer_to,
        "manifest": forecast.manifest,
        "notes": forecast.notes,
        "nodes": selected(state).into_iter().map(node).collect::<Vec<_>>(),
        "messages": forecast.messages,
        "bytes": total(forecast).map(|(bytes, _)| bytes),
    })
}

/// The words of a diagram language.
struct Dialect {
    escape: fn(&str) -> String,
    open: fn(Ix, &str) -> String,
    close: &'static str,
    node: fn(Ix, &str) -> String,
    /// From, to, and whether each is a group.
    edge: fn((Ix, bool), (Ix, bool)) -> String,
}

fn draw(state: &RunState, dialect: &Dialect, parent: Option<Ix>, text: &mut String) {
    let is_group = |ix: Ix| state.graph[ix].children.iter().any(|&child| state.status(child).selected);
    let nodes: Vec<Ix> = state.graph.ordered(parent).into_iter().filter(|&ix| state.status(ix).selected).collect();
    let indent = "  ".repeat(parent.map_or(0, |parent| state.graph.id(parent).level() as usize + 1) + 1);
    for &ix in &nodes {
        let id = state.graph.id(ix);
        let name = if id.level() == Level::Area { id.as_str() } else { id.name() };
        let mark = match fate(state, ix) {
            "defer" => " (deferred)",
            "hold" => " (held)",
            _ => "",
        };
        let label = (dialect.escape)(&one_line(&format!("{name}{mark}")));
        if is_group(ix) {
            *text += &format!("{indent}{}\n", (dialect.open)(ix, &label));
            draw(state, dialect, Some(ix), text);
            *text += &format!("{indent}{}\n", dialect.close);
        } else {
            *text += &format!("{indent}{}\n", (dialect.node)(ix, &label));
        }
    }
    let groups: std::collections::HashSet<Ix> = nodes.iter().copied().filter(|&ix| is_group(ix)).collect();
    for &ix in &nodes {
        for need in selected_needs(state, ix) {
            *text +=
                &format!("{indent}{}\n", (dialect.edge)((need, groups.contains(&need)), (ix, groups.contains(&ix))));
        }
    }
}

pub fn mermaid(forecast: &Forecast) -> String {
    let dialect = Dialect {
        escape: |label| {
            label.chars().map(|c| if "#\"<>&`".contains(c) { format!("#{};", c as u32) } else { c.into() }).collect()
        },
        open: |ix, label| format!("subgraph n{ix} [\"{label}\"]"),
        close: "end",
        node: |ix, label| format!("n{ix}[\"{label}\"]"),
        edge: |(from, _), (to, _)| format!("n{from} --> n{to}"),
    };
    let mut text = "flowchart LR\n".to_owned();
    draw(&forecast.state, &dialect, None, &mut text);
    text
}

pub fn dot(forecast: &Forecast) -> String {
    let dialect = Dialect {
        escape: |label| label.replace('\\', "\\\\").replace('"', "\\\""),
        // Edges join nodes, so a cluster has an unseen one to be joined by.
        open: |ix, label| format!("subgraph cluster_{ix} {{ label=\"{label}\"; n{ix} [shape=point, style=invis];"),
        close: "}",
        node: |ix, label| format!("n{ix} [label=\"{label}\"];"),
        edge: |(from, from_group), (to, to_group)| {
            let ends =
                [from_group.then(|| format!("ltail=cluster_{from}")), to_group.then(|| format!("lhead=cluster_{to}"))];
            format!("n{from} -> n{to} [{}];", ends.into_iter().flatten().collect::<Vec<_>>().join(", "))
                .replace(" []", "")
        },
    };
    let mut text = "digraph plan {\n  rankdir=LR; compound=true; node [shape=box];\n".to_owned();
    draw(&forecast.state, &dialect, None, &mut text);
    text + "}\n"
}
