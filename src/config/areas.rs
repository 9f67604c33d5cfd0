//! Reading `areas`: their steps in order, their upstreams and their schedules.

use std::collections::{BTreeSet, HashMap};

use indexmap::{IndexMap, IndexSet};

use super::faults::Position;
use super::order::{order, spell};
use super::reader::Reader;
use super::scope::{Place, Scope, Source};
use super::yaml::{Entry, Node};
use super::{Area, HANDLER, Step, keys, names, steps};
use crate::model::{NodeId, Schedule, SessionRounding, Vars, attribute};

/// Areas and steps together.
pub const MAX_NODES: usize = 100_000;

/// Looking at fewer of a join's schedules can only miss a fault, and keeps the check linear.
const MAX_JOINED_SCHEDULES: usize = 16;

pub fn read(reader: &mut Reader, scope: &mut Scope, root: &Node) -> IndexMap<String, Area> {
    let entries = reader.named(root, "areas");
    let size = |entry: &Entry| 1 + entry.node.get("steps").map_or(0, |steps| steps.items().len());
    let nodes: usize = entries.iter().map(size).sum();
    if nodes > MAX_NODES {
        reader.fault(root.locate(&["areas"]), format!("{nodes} areas and steps are past the limit of {MAX_NODES}"));
        return IndexMap::new();
    }
    if nodes == 0 && root.get("areas").is_some_and(Node::is_map) {
        reader.fault(root.locate(&["areas"]), "`areas` is empty; a project needs at least one");
    }
    let known: IndexSet<&str> = entries.iter().map(|entry| entry.key.as_str()).collect();
    let mut areas = IndexMap::with_capacity(entries.len());
    let mut upstreams = Vec::with_capacity(entries.len());
    let mut subjects = HashMap::new();
    for entry in entries {
        let mut area = area(reader, scope, entry);
        let after = resolve(reader, &entry.node, "after", &known, |name| format!("unknown area `{name}`"));
        area.after = after.iter().map(|&index| known[index].to_owned()).collect();
        if let Some(other) = area.announce.as_ref().and_then(|_| subjects.insert(area.subject(), &entry.key)) {
            let (name, subject) = (&area.name, area.subject());
            let message = format!("areas `{other}` and `{name}` would both announce the subjectArea `{subject}`");
            reader.fault(entry.at, message);
        }
        upstreams.push(after);
        areas.insert(entry.key.clone(), area);
    }
    let after_at = |index: usize| entries[index].node.locate(&["after"]);
    let order = order(&upstreams);
    for cycle in &order.cycles {
        reader.fault(after_at(cycle[0]), format!("`after` forms a cycle: {}", spell(cycle, |index| known[index])));
    }
    inherit_schedules(&mut areas, &upstreams, &order.sorted);
    check_joins(reader, &areas, &upstreams, &order.sorted, after_at);
    areas
}

/// The positions in `known` of the names under `key`, each once.
fn resolve(
    reader: &mut Reader,
    node: &Node,
    key: &str,
    known: &IndexSet<&str>,
    unknown: impl Fn(&str) -> String,
) -> Vec<usize> {
    let mut found = IndexSet::new();
    for (name, at) in reader.spots(node, key) {
        match known.get_index_of(name) {
            Some(index) => drop(found.insert(index)),
            None => reader.fault(at, unknown(name) + &reader.hint(name, known)),
        }
    }
    found.into_iter().collect()
}

fn area(reader: &mut Reader, scope: &mut Scope, Entry { key: name, at, node }: &Entry) -> Area {
    reader.checked(*at, names::node("an area", name));
    let faults = reader.faults.len();
    reader.fields(node, &keys::AREA);
    let external = reader.flag(node, "external");
    let items = node.get("steps").map(Node::items).unwrap_or_default();
    if external {
        for key in
            ["steps", "on_failure"].into_iter().filter(|key| node.get(key).is_some_and(|n| !n.items().is_empty()))
        {
            reader
                .fault(node.locate(&[key]), format!("`{name}` is external and runs elsewhere, so it takes no `{key}`"));
        }
    } else if items.is_empty() && reader.faults.len() == faults {
        reader.fault(*at, format!("area `{name}` needs `steps`, or `external: true` if it runs elsewhere"));
    }
    let roundings = [("slot", SessionRounding::Slot), ("hour", SessionRounding::Hour), ("day", SessionRounding::Day)];
    let rounding = reader.word(node, "session", &roundings);
    if rounding.is_some() && node.get("schedule").is_none() && reader.faults.len() == faults {
        reader.fault(node.locate(&["session"]), "`session` rounds the slots of a `schedule`, and this area has none");
    }
    let id = NodeId::new(name);
    let on_failure = node.get("on_failure").and_then(|handler| {
        if let Some(needs) = handler.entry("needs") {
            reader.fault(needs.at, "`on_failure` takes no `needs`: it runs after any step has failed");
        }
        steps::read(reader, scope, handler, id.child(HANDLER), Place { handler: true, after_wait: false })
    });
    Area {
        name: name.clone(),
        after: Vec::new(),
        external,
        schedule: reader.parsed(node, "schedule", |text| Schedule::parse(text, rounding.unwrap_or_default())),
        schedule_from: None,
        announce: announce(reader, scope, node),
        steps: ordered_steps(reader, scope, &id, items),
        on_failure,
    }
}

fn announce(reader: &mut Reader, scope: &mut Scope, area: &Node) -> Option<Vars> {
    let Some(node) = area.get("announce") else { return Some(Vars::new()) };
    if let Some(on) = node.flag() {
        return on.then(Vars::new);
    }
    for Entry { key, at, node } in node.entries() {
        if key == attribute::ID || key == attribute::COVERS {
            reader.fault(*at, format!("dagdeck sets `{key}` itself, since listeners rely on it"));
        } else if key == attribute::SUBJECT_AREA
            && node.text().is_some_and(|text| text.is_empty() || text.contains("${"))
        {
            reader.fault(*at, "listeners know an area by its `subjectArea`, so it must be fixed text");
        } else {
            scope.template(reader, Source::Value(node), &Vars::new(), Place::default());
        }
    }
    Some(steps::attributes(reader, area, "announce"))
}

fn ordered_steps(reader: &mut Reader, scope: &mut Scope, area: &NodeId, items: &[Node]) -> IndexMap<String, Step> {
    let mut known = IndexSet::with_capacity(items.len());
    let mut nodes: Vec<&Node> = Vec::with_capacity(items.len());
    for node in items {
        let given = node.get("id").and_then(|id| reader.scalar(id, "id"));
        let name = given.or_else(|| Some(steps::kinds(node).next()?.key.as_str()));
        let at = node.locate(&["id"]);
        let is_new = name.is_some_and(|name| {
            reader.checked(at, names::node("a step", name));
            if name == HANDLER {
                reader.fault(at, format!("the id `{HANDLER}` is kept for the area's own `{HANDLER}` step"));
            }
            let (index, is_new) = known.insert_full(name);
            if !is_new {
                let (line, why) = (nodes[index].locate(&["id"]).line, given.map_or("; give this step an `id`", |_| ""));
                reader.fault(at, format!("duplicate step id `{name}` in area `{area}`, first on line {line}{why}"));
            }
            is_new
        });
        if is_new {
            nodes.push(node);
        } else {
            steps::read(
                reader,
                scope,
                node,
                area.child(name.unwrap_or("?")),
                Place { after_wait: true, handler: false },
            );
        }
    }
    let unknown = |name: &str| match name.contains('/') {
        true => format!("unknown step `{name}`: `needs` takes bare ids of this area, and `after` orders areas"),
        false => format!("unknown step `{name}` in area `{area}`"),
    };
    let needs: Vec<Vec<usize>> = (nodes.iter().enumerate())
        .map(|(index, node)| match node.get("needs") {
            Some(_) => resolve(reader, node, "needs", &known, unknown),
            None => index.checked_sub(1).into_iter().collect(),
        })
        .collect();
    let order = order(&needs);
    for cycle in &order.cycles {
        let stated = cycle.iter().find_map(|&index| nodes[index].entry("needs")).map(|entry| entry.at);
        let path = spell(cycle, |index| known[index]);
        reader.fault(stated.unwrap_or_default(), format!("`needs` forms a cycle in area `{area}`: {path}"));
    }
    let mut after_wait = vec![false; nodes.len()];
    for &index in &order.sorted {
        after_wait[index] = needs[index].iter().any(|&need| after_wait[need] || nodes[need].entry("bq_wait").is_some());
    }
    let ids: Vec<NodeId> = known.iter().map(|name| area.child(name)).collect();
    let mut steps = IndexMap::with_capacity(nodes.len());
    for (index, node) in nodes.into_iter().enumerate() {
        let place = Place { after_wait: after_wait[index], handler: false };
        if let Some(mut step) = steps::read(reader, scope, node, ids[index].clone(), place) {
            step.needs = needs[index].iter().map(|&need| ids[need].clone()).collect();
            steps.insert(known[index].to_owned(), step);
        }
    }
    steps
}

/// Of two upstream schedules equally near, the one listed first in `after` wins.
fn inherit_schedules(areas: &mut IndexMap<String, Area>, upstreams: &[Vec<usize>], sorted: &[usize]) {
    let mut nearest: Vec<Option<(usize, usize)>> = vec![None; areas.len()];
    for &index in sorted {
        let inherited = upstreams[index].iter().filter_map(|&up| nearest[up]).min_by_key(|(distance, _)| *distance);
        nearest[index] = match areas[index].schedule {
            Some(_) => Some((0, index)),
            None => inherited.map(|(distance, source)| (distance + 1, source)),
        };
        areas[index].schedule_from = nearest[index].map(|(_, source)| areas[source].name.clone());
    }
}

/// A join fires when all upstreams announce one session time, so their schedules must have one in common.
fn check_joins(
    reader: &mut Reader,
    areas: &IndexMap<String, Area>,
    upstreams: &[Vec<usize>],
    sorted: &[usize],
    after_at: impl Fn(usize) -> Position,
) {
    // For each area, the scheduled areas whose session times bound those that it can announce.
    let mut bounds: Vec<BTreeSet<usize>> = vec![BTreeSet::new(); areas.len()];
    let mut verdicts = HashMap::new();
    for &index in sorted {
        let joined: BTreeSet<usize> = upstreams[index].iter().flat_map(|&up| &bounds[up]).copied().collect();
        let mut distinct = IndexMap::new();
        for (source, schedule) in joined.iter().filter_map(|&source| Some((source, areas[source].schedule.as_ref()?))) {
            distinct.entry((&schedule.text, schedule.rounding)).or_insert((source, schedule));
        }
        distinct.truncate(MAX_JOINED_SCHEDULES);
        let can_fire = distinct.len() < 2
            || *verdicts.entry(distinct.keys().copied().collect::<Vec<_>>()).or_insert_with(|| {
                Schedule::share_a_session(&distinct.values().map(|(_, schedule)| *schedule).collect::<Vec<_>>())
            });
        if !can_fire {
            let spelled =
                |(source, schedule): &(usize, &Schedule)| format!("`{}` ({})", areas[*source].name, schedule.text);
            let schedules = distinct.values().map(spelled).collect::<Vec<_>>().join(" and ");
            let cause = format!("the schedules of {schedules} can never share a session time");
            let fix = "give them one schedule, or `session: day`";
            reader.fault(after_at(index), format!("`{}` would never start: {cause}; {fix}", areas[index].name));
            continue;
        }
        let area = &areas[index];
        bounds[index] = match area.schedule {
            Some(_) if area.after.is_empty() => [index].into(),
            // It runs both for its own slots and for its upstreams'.
            Some(_) => BTreeSet::new(),
            None => distinct.values().map(|(source, _)| *source).collect(),
        };
    }
}
