//! What must hold after any crash, checked on random graphs. `CRASH_POINTS` sets how many crashes, and `CRASH_SEED` which.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use dagdeck::model::{RunId, RunState, State};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::Value;

use super::{journal, phases};
use crate::sandbox::Sandbox;
use crate::scheduler::world::Dice;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Each step writes `start NODE PID` and `end NODE PID` to `trace`. Gives the number of nodes too.
fn random_project(dice: &mut Dice) -> (Sandbox, usize) {
    let earlier = |dice: &mut Dice, prefix: &str, count: usize| {
        (0..count).filter(|_| dice.one_in(2)).map(|number| format!("{prefix}{number}")).collect::<Vec<_>>().join(", ")
    };
    let (mut yaml, mut nodes) = (String::from("areas:\n"), 0);
    for area in 0..=dice.below(5) {
        writeln!(yaml, "  a{area}:\n    after: [{}]\n    steps:", earlier(dice, "a", area)).unwrap();
        let steps = 1 + dice.below(4);
        for step in 0..steps {
            let (node, pause) = (format!("a{area}/s{step}"), dice.pick(&[":", ":", "sleep 0.01", "sleep 0.1"]));
            let script = format!("echo start {node} $$ >>trace; {pause}; echo end {node} $$ >>trace");
            writeln!(yaml, "      - {{id: s{step}, needs: [{}], run: '{script}'}}", earlier(dice, "s", step)).unwrap();
        }
        nodes += steps + 1;
    }
    (Sandbox::with_config(&yaml), nodes)
}

pub fn trace(project: &Sandbox) -> Vec<[String; 3]> {
    let words = |line: &str| line.split(' ').map(str::to_owned).collect::<Vec<_>>().try_into().unwrap();
    project.read("trace").lines().map(words).collect()
}

fn has_succeeded(run: &RunState, node: &str) -> bool {
    run.graph.find(node).is_some_and(|ix| run.status(ix).state == State::Succeeded)
}

/// The areas that have announced, each once for every distinct announcement.
fn announcements(project: &Sandbox) -> Vec<String> {
    let path = project.path(format!(".dagdeck/bus/{}.sqlite", dagdeck::journal::file_name("dev")));
    let sql = "SELECT DISTINCT lower(attributes ->> 'subjectArea'), attributes ->> 'announcementId' FROM messages";
    let read = || rusqlite::Connection::open(&path)?.prepare(sql)?.query_map([], |row| row.get(0))?.collect();
    // A crash can come before the bus has its table.
    let areas: rusqlite::Result<Vec<String>> = read();
    crate::engine::sorted(areas.unwrap_or_default())
}

/// Checks the journal against what was seen, and gives the nodes that must not start again.
fn check_after_crash(project: &Sandbox, ending: &str, printed: &[Value]) -> BTreeSet<String> {
    let (started, phases) = (trace(project), phases(project));
    if phases.is_empty() {
        assert!(started.is_empty() && printed.is_empty(), "work began before its run was journalled");
        return BTreeSet::new();
    }
    assert!(phases == [ending] || phases == ["succeeded"], "{phases:?}");
    let run = journal(project).load(RunId(1)).unwrap();
    let graph = &run.graph;
    for event in printed.iter().filter(|event| event["event"] == "node" && event["state"] == "succeeded") {
        assert!(has_succeeded(&run, event["node"].as_str().unwrap()), "the journal lost {event}");
    }
    for [_, node, _] in started {
        for need in graph.lineage(graph.find(&node).unwrap()).flat_map(|ix| &graph[ix].needs) {
            assert!(
                has_succeeded(&run, graph.id(*need).as_str()),
                "{node} ran before {} was committed",
                graph.id(*need)
            );
        }
    }
    for area in announcements(project) {
        assert!(has_succeeded(&run, &area), "{area} announced before its success was committed");
    }
    graph.walk().into_iter().map(|ix| graph.id(ix).to_string()).filter(|node| has_succeeded(&run, node)).collect()
}

/// Runs these arguments and cuts them short, knowing how many nodes are left. Gives all that they printed, and whether
/// they were still going.
pub type Crash = fn(&Sandbox, &[&str], usize, &mut Dice) -> (String, bool);

/// Crashes one project up to three times and then finishes it. Gives the number of crashes that hit a live process.
fn crash_and_finish(dice: &mut Dice, ending: &str, crash: Crash) -> u64 {
    let (project, nodes) = random_project(dice);
    let next = || if phases(&project).is_empty() { "run" } else { "retry" };
    let (mut kills, mut committed) = (0, Vec::new());
    for _ in 0..=dice.below(3) {
        let left = nodes - committed.last().map_or(0, |(_, done): &(usize, BTreeSet<String>)| done.len());
        let (printed, killed) = crash(&project, &[next(), "--json", "-j", "3"], left, dice);
        let printed: Vec<Value> = printed.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        kills += u64::from(killed);
        let done = check_after_crash(&project, ending, &printed);
        committed.push((trace(&project).len(), done));
    }
    project.run(&[next()]).exits(0);
    assert_eq!(phases(&project), ["succeeded"]);

    let trace = trace(&project);
    for (position, done) in committed {
        let again = trace[position..].iter().find(|[_, node, _]| done.contains(node));
        assert!(again.is_none(), "{again:?} came after its success was committed");
    }
    let mut latest: HashMap<&String, (String, &String)> = HashMap::new();
    for [what, node, pid] in &trace {
        if what == "end" {
            assert_eq!(&latest[node].0, pid, "two attempts of {node} overlapped");
        }
        latest.insert(node, (pid.clone(), what));
    }
    let run = journal(&project).load(RunId(1)).unwrap();
    assert_eq!(latest.values().filter(|(_, what)| *what == "end").count(), run.leaves().count());
    let areas: Vec<String> = run.graph.children(None).iter().map(|&area| run.graph.id(area).to_string()).collect();
    assert_eq!(announcements(&project), areas);
    kills
}

/// `ending` is the phase of a run that was cut short.
pub fn hold_through(ending: &str, crash: Crash) {
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(setting("CRASH_SEED", 8)), ..ProptestConfig::default() };
    let mut runner = TestRunner::new(config);
    let mut kills = 0;
    while kills < setting("CRASH_POINTS", 30) {
        let rolls = prop::collection::vec(any::<u16>(), 200).new_tree(&mut runner).unwrap().current();
        kills += crash_and_finish(&mut Dice::new(rolls), ending, crash);
    }
}
