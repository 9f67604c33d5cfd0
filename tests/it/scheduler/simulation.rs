//! Stands in for the engine, and checks the scheduler's promises at every turn from its events and effects alone.

use std::collections::{BTreeMap, HashMap};

use dagdeck::model::{Command, Event, Hold, Ix, NodeId, NodeKind, Phase, RunState, State};
use dagdeck::scheduler::{AttemptId, Claims, Effect, News, Outcome, Scheduler, Work};
use jiff::{SignedDuration, Timestamp};

use super::world::{Dice, World};

#[derive(Default)]
struct Keys(HashMap<String, AttemptId>);

impl Claims for Keys {
    fn claim(&mut self, holder: AttemptId, keys: Vec<(String, NodeId)>) -> Result<(), String> {
        if let Some((key, _)) = keys.iter().find(|(key, _)| self.0.contains_key(key)) {
            return Err(format!("another attempt has {key}"));
        }
        self.0.extend(keys.into_iter().map(|(key, _)| (key, holder)));
        Ok(())
    }

    fn release(&mut self, holder: AttemptId) {
        self.0.retain(|_, held_by| *held_by != holder);
    }
}

struct Flight {
    node: NodeId,
    expands: bool,
    /// For a batch, those that have not reported yet, in order.
    members: Option<Vec<NodeId>>,
    /// The members that did not succeed.
    lost: Vec<NodeId>,
    stopping: bool,
}

pub struct Simulation<'a> {
    world: &'a World,
    scheduler: Scheduler,
    keys: Keys,
    flights: BTreeMap<AttemptId, Flight>,
    finished: Vec<(AttemptId, NodeId)>,
    now: Timestamp,
    /// Once a command has put an upstream back in line, only the direct needs of a node are sure to be done.
    steered: bool,
    /// The run as the journal would give it back.
    pub journal: RunState,
    /// Each node whose own work began, in order.
    pub started: Vec<NodeId>,
    pub announced: Vec<NodeId>,
}

impl<'a> Simulation<'a> {
    pub fn new(world: &'a World) -> Self {
        let (mut scheduler, now) = (Scheduler::new(RunState::narrow()), Timestamp::UNIX_EPOCH);
        scheduler.record(Event::Started(Box::new(world.options.clone())), now);
        scheduler.record(Event::Outline(world.outline.clone().into()), now);
        scheduler.record(Event::Selected(world.selection.clone()), now);
        let mut simulation = Self {
            world,
            scheduler,
            keys: Keys::default(),
            flights: BTreeMap::new(),
            finished: Vec::new(),
            now,
            steered: false,
            journal: RunState::default(),
            started: Vec::new(),
            announced: Vec::new(),
        };
        simulation.turn();
        simulation
    }

    fn ix(&self, node: &NodeId) -> Ix {
        self.journal.graph.find(node.as_str()).unwrap()
    }

    /// Returns how many events there were.
    fn turn(&mut self) -> usize {
        let turn = self.scheduler.advance(self.now, &mut self.keys);
        for event in &turn.events {
            if let Event::Node(change) = event {
                let ix = self.ix(&change.node);
                let is_member = self.journal.graph[ix].parent.is_some_and(|step| self.kind(step).batches());
                if change.attempt > self.journal.status(ix).attempt && !is_member {
                    self.check_needs(ix, &[]);
                }
            }
            self.journal.apply(self.now, event);
        }
        turn.effects.into_iter().for_each(|effect| self.carry_out(effect));
        let slots = self.flights.values().filter(|flight| self.kind(self.ix(&flight.node)) != NodeKind::Wait).count();
        assert!(slots <= self.world.options.jobs, "{slots} jobs at once");
        turn.events.len()
    }

    fn kind(&self, ix: Ix) -> NodeKind {
        self.journal.graph[ix].spec.kind
    }

    fn check_needs(&self, ix: Ix, batch: &[NodeId]) {
        let (run, graph) = (&self.journal, &self.journal.graph);
        let needs = match self.steered {
            true => graph[ix].needs.clone(),
            false => {
                graph.upstream(graph.lineage(ix).flat_map(|outer| graph[outer].needs.clone())).into_iter().collect()
            }
        };
        for need in needs.into_iter().filter(|&need| run.status(need).selected) {
            let passed_over = !batch.is_empty() && run.marks.deferred_by(graph.id(need)).is_some();
            let done = run.clears(need) || batch.contains(graph.id(need)) || passed_over;
            assert!(done, "{} started while {} was {}", graph.id(ix), graph.id(need), run.status(need).state);
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Start { attempt, node, work } => self.start(attempt, node, work),
            Effect::Stop(attempt) => {
                self.flights.get_mut(&attempt).into_iter().for_each(|flight| flight.stopping = true)
            }
            Effect::Announce { area, .. } => {
                let (run, ix) = (&self.journal, self.ix(&area));
                for &step in run.graph[ix].children.iter().filter(|&&step| !run.graph[step].spec.handler) {
                    let status = run.status(step);
                    let done = status.selected && run.clears(step) && status.state != State::Deferred;
                    assert!(done, "{area} announced while {} was {}", run.graph.id(step), status.state);
                }
                self.announced.push(area);
            }
            Effect::Kill | Effect::PollNow => {}
        }
    }

    fn start(&mut self, attempt: AttemptId, node: NodeId, work: Work) {
        let members: Option<Vec<NodeId>> = match &work {
            Work::Batch(members) => Some(members.iter().map(|(id, _)| id.clone()).collect()),
            _ => None,
        };
        for id in members.iter().flatten().chain([&node]) {
            let target = |id: &NodeId| self.journal.graph[self.ix(id)].spec.target.clone();
            let clashes = |other: &NodeId| other == id || (target(id).is_some() && target(id) == target(other));
            let mut at_work =
                self.flights.values().flat_map(|flight| flight.members.iter().flatten().chain([&flight.node]));
            assert!(!at_work.any(clashes), "{id}, or its table, is worked on twice at once");
            assert!(self.journal.status(self.ix(id)).selected, "{id} started without being selected");
        }
        for member in members.iter().flatten() {
            self.check_needs(self.ix(member), members.as_deref().unwrap_or_default());
        }
        self.started.extend(matches!(work, Work::Step | Work::Action).then(|| node.clone()));
        let flight = Flight { node, expands: work == Work::Expand, members, lost: Vec::new(), stopping: false };
        self.flights.insert(attempt, flight);
    }

    /// Moves one piece of work on, and says whether there was any.
    pub fn work(&mut self, dice: &mut Dice, may_fail: bool) -> bool {
        let Some(&attempt) = self.flights.keys().nth(dice.below(self.flights.len().max(1))) else { return false };
        let mut flight = self.flights.remove(&attempt).unwrap();
        let fails = (may_fail && dice.one_in(5)) || (flight.stopping && !dice.one_in(3));
        let next = flight.members.as_mut().filter(|members| !(members.is_empty() || fails && dice.one_in(2)));
        if let Some(member) = next.map(|members| members.remove(0)) {
            self.report(attempt, &mut flight, member, fails);
            self.flights.insert(attempt, flight);
        } else {
            let outcome = match (fails, flight.expands) {
                (true, _) => Outcome::Failed { reason: "it broke".to_owned(), retryable: !dice.one_in(4) },
                (false, true) => Outcome::Expanded(self.world.actions[&flight.node].clone()),
                (false, false) => Outcome::Succeeded,
            };
            self.scheduler.finish(attempt, outcome, self.now);
            self.finished.push((attempt, flight.node));
        }
        self.turn();
        true
    }

    /// As dbt does, a batch skips what comes after a member that failed.
    fn report(&mut self, attempt: AttemptId, flight: &mut Flight, member: NodeId, fails: bool) {
        let graph = &self.journal.graph;
        let skipped = graph.upstream([self.ix(&member)]).into_iter().any(|up| flight.lost.contains(graph.id(up)));
        if !skipped {
            self.scheduler.report(attempt, &member, News::Running, self.now);
            self.started.push(member.clone());
        }
        let news = match (skipped, fails) {
            (true, _) => News::Skipped("skipped by dbt".to_owned()),
            (false, true) => News::Failed("it broke".to_owned()),
            (false, false) => News::Succeeded,
        };
        self.scheduler.report(attempt, &member, news, self.now);
        flight.lost.extend((skipped || fails).then_some(member));
    }

    pub fn pass_time(&mut self, seconds: usize) {
        self.now += SignedDuration::from_secs(seconds as i64);
        self.turn();
    }

    /// Repeats the end of work that has ended already.
    pub fn echo(&mut self, dice: &mut Dice) {
        let Some((attempt, node)) = self.finished.get(dice.below(self.finished.len().max(1))).cloned() else { return };
        self.scheduler.report(attempt, &node, News::Running, self.now);
        self.scheduler.finish(attempt, Outcome::Succeeded, self.now);
        assert_eq!(self.turn(), 0, "a late outcome for {node} changed the run");
    }

    pub fn command(&mut self, command: &Command) {
        self.steered = true;
        let refusal = self.scheduler.command(command, self.now).err();
        // The scheduler folds only the areas that it needs, and the journal all of them.
        let unknown = refusal.as_deref().and_then(|why| why.strip_prefix("this run has no node "));
        assert!(unknown.is_none_or(|node| self.journal.graph.find(node).is_none()), "{refusal:?}");
        assert!(self.turn() == 0 || refusal.is_none(), "{command:?} was refused and yet changed the run");
    }

    pub fn any_command(&mut self, dice: &mut Dice) {
        let node = dice.pick(&self.world.nodes);
        let until = dice.one_in(2).then(|| self.now + SignedDuration::from_secs(20));
        self.command(&match dice.below(33) {
            0..6 => Command::Trigger { nodes: vec![node] },
            6..10 => Command::Retry { nodes: vec![node] },
            10..12 => Command::Retry { nodes: Vec::new() },
            12..16 => Command::Defer { node },
            16..18 => Command::Undefer { node },
            18..22 => Command::Hold { node, hold: Hold { until } },
            22..24 => Command::Release { node },
            24..29 => Command::Cancel { node },
            29..32 => Command::Mark { node, reason: "mended".to_owned() },
            _ => Command::Stop,
        });
    }

    /// Releases every hold and lets all work end.
    pub fn finish(&mut self, dice: &mut Dice, may_fail: bool) -> Phase {
        for node in self.journal.marks.held.clone().into_keys() {
            self.command(&Command::Release { node });
        }
        for _ in 0..5_000 {
            if self.work(dice, may_fail) {
                continue;
            }
            if let Some(phase) = self.scheduler.verdict() {
                let run = &self.journal;
                let is_open = |ix: &Ix| run.status(*ix).selected && !run.status(*ix).state.has_ended();
                assert!(!run.graph.walk().iter().any(is_open), "the run ended with open nodes:\n{}", self.picture());
                assert!(self.keys.0.is_empty(), "the run ended with claims on {:?}", self.keys.0);
                return phase;
            }
            self.now =
                self.scheduler.next_deadline().unwrap_or_else(|| panic!("the run is stuck:\n{}", self.picture()));
            self.turn();
        }
        panic!("the run does not end:\n{}", self.picture());
    }

    /// Goes on as a new process would, from the journal alone.
    pub fn reopen(&mut self) {
        self.scheduler = Scheduler::new(self.journal.clone());
        self.finished.clear();
        self.command(&Command::Retry { nodes: Vec::new() });
    }

    pub fn picture(&self) -> String {
        let run = &self.journal;
        let line =
            |ix: Ix| format!("{} {:?} {}: {}\n", run.graph.id(ix), self.kind(ix), run.status(ix).state, run.why(ix));
        run.graph.walk().into_iter().map(line).collect()
    }
}
