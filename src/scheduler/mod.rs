//! The pure state machine that decides what runs: commands, outcomes and the time go in; events and effects come out.
//!
//! It does no I/O and reads no clock. Its lasting state is a `RunState`, changed only by the events that it emits, so
//! replaying the journal restores it. The work for each input grows with what that input changes, not with the graph.

mod commands;
mod dispatch;
mod endings;
mod gates;
mod outcomes;
mod rules;

use std::collections::{BTreeSet, HashMap, VecDeque};

use jiff::Timestamp;

pub use commands::mark_events;
use gates::Track;

use crate::model::{Details, Event, Ix, NodeId, NodeKind, NodeSpec, Phase, RunState, State};

/// Names one piece of work. An outcome for work that has already ended changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AttemptId(pub u64);

#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    /// A step with no actions.
    Step,
    /// Compile a step into its actions.
    Expand,
    Action,
    /// These actions of a step in one process, each with its attempt number.
    Batch(Vec<(NodeId, u32)>),
}

/// To be carried out once the events of the same turn are committed.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Start {
        attempt: AttemptId,
        node: NodeId,
        work: Work,
    },
    Stop(AttemptId),
    /// Stop all work without grace.
    Kill,
    PollNow,
    /// Goes into the outbox in the same commit. `covers` are the areas just downstream that this run builds itself.
    Announce {
        area: NodeId,
        covers: Vec<NodeId>,
    },
}

/// News of a node from work under way.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "one is passed on and dropped, never stored")]
pub enum News {
    Running,
    Waiting(String),
    Details(Details),
    /// These three are for the members of a batch.
    Succeeded,
    Failed(String),
    Skipped(String),
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Succeeded,
    Expanded(Vec<NodeSpec>),
    Failed { reason: String, retryable: bool },
}

/// Keeps two attempts, of this run or any other, off the same node or table.
pub trait Claims {
    /// Takes all of the keys for `holder`, or none of them and says who has one.
    fn claim(&mut self, holder: AttemptId, keys: Vec<(String, NodeId)>) -> Result<(), String>;
    fn release(&mut self, holder: AttemptId);
}

#[derive(Debug, Default)]
pub struct Turn {
    pub events: Vec<Event>,
    pub effects: Vec<Effect>,
}

/// Why work was asked to stop, which decides what becomes of its node.
#[derive(Clone, Debug, PartialEq)]
enum Ending {
    Cancel(String),
    Timeout(String),
    Mark(String),
    /// The node goes back in line, where a hold or defer mark may meet it.
    Requeue,
}

#[derive(Debug)]
struct Flight {
    node: Ix,
    takes_slot: bool,
    expands: bool,
    /// For a batch: the members that have not ended, with their attempt numbers and dbt's word on a skip.
    members: Option<HashMap<Ix, (u32, Option<String>)>>,
    stopping: bool,
}

pub struct Scheduler {
    run: RunState,
    tracks: Vec<Track>,
    flights: HashMap<AttemptId, Flight>,
    next_attempt: u64,
    slots_taken: usize,
    /// Nodes to look at again.
    dirty: VecDeque<Ix>,
    /// Steps and areas (`true`) whose children may all have ended.
    due: BTreeSet<(bool, Ix)>,
    /// Nodes that may start, in the graph's order; those that need a job slot are apart from those that do not.
    ready: BTreeSet<Ix>,
    ready_waits: BTreeSet<Ix>,
    /// Nodes that wait for another attempt's claim.
    contended: BTreeSet<Ix>,
    timers: BTreeSet<(Timestamp, Ix)>,
    released: Vec<AttemptId>,
    open_areas: usize,
    /// The failure after which `--fail-fast` starts nothing more.
    halted_by: Option<NodeId>,
    stopped: bool,
    now: Timestamp,
    turn: Turn,
}

impl Scheduler {
    /// Takes over a run in which no work is under way.
    pub fn new(run: RunState) -> Self {
        let mut scheduler = Self {
            run,
            tracks: Vec::new(),
            flights: HashMap::new(),
            next_attempt: 0,
            slots_taken: 0,
            dirty: VecDeque::new(),
            due: BTreeSet::new(),
            ready: BTreeSet::new(),
            ready_waits: BTreeSet::new(),
            contended: BTreeSet::new(),
            timers: BTreeSet::new(),
            released: Vec::new(),
            open_areas: 0,
            halted_by: None,
            stopped: false,
            now: Timestamp::UNIX_EPOCH,
            turn: Turn::default(),
        };
        scheduler.recount_all();
        scheduler
    }

    pub fn run(&self) -> &RunState {
        &self.run
    }

    pub fn into_run(self) -> RunState {
        self.run
    }

    /// Adds an event that the scheduler does not decide itself, such as a new outline or a note.
    pub fn record(&mut self, event: Event, now: Timestamp) {
        self.now = now;
        let reshapes = matches!(event, Event::Outline(_) | Event::Selected(_) | Event::Marks(_));
        self.emit(event);
        if reshapes {
            self.recount_all();
        }
    }

    fn emit(&mut self, event: Event) {
        self.run.apply(self.now, &event);
        self.turn.events.push(event);
    }

    /// When `advance` has something to do without any other input.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.timers.first().map(|(time, _)| *time)
    }

    /// Whether a node waits for a claim, so that `advance` should be called again before long.
    pub fn is_contended(&self) -> bool {
        !self.contended.is_empty()
    }

    /// How the run has ended, once nothing is left to do.
    pub fn verdict(&self) -> Option<Phase> {
        if self.open_areas > 0 || !self.flights.is_empty() || !self.dirty.is_empty() {
            return None;
        }
        let areas = self.run.graph.children(None).iter().map(|&area| self.run.status(area));
        let states: Vec<State> = areas.filter(|status| status.selected).map(|status| status.state).collect();
        Some(if states.iter().all(|state| state.ended_well()) {
            Phase::Succeeded
        } else if states.contains(&State::Failed) && !self.stopped {
            Phase::Failed
        } else {
            Phase::Cancelled
        })
    }

    fn kind(&self, ix: Ix) -> NodeKind {
        self.run.graph[ix].spec.kind
    }

    fn id(&self, ix: Ix) -> NodeId {
        self.run.graph.id(ix).clone()
    }

    fn state(&self, ix: Ix) -> State {
        self.run.status(ix).state
    }

    fn is_handler(&self, ix: Ix) -> bool {
        self.run.graph[ix].spec.handler
    }

    /// The selected nodes directly inside a node.
    fn members(&self, ix: Ix) -> Vec<Ix> {
        self.run.graph[ix].children.iter().copied().filter(|&child| self.run.status(child).selected).collect()
    }

    /// A node and the selected nodes inside it, innermost first.
    fn inside_out(&self, ix: Ix) -> Vec<Ix> {
        self.run.graph.subtree(ix).into_iter().rev().filter(|&ix| self.run.status(ix).selected).collect()
    }

    /// The step that runs this action as part of a batch.
    fn batching_parent(&self, ix: Ix) -> Option<Ix> {
        self.run.graph[ix].parent.filter(|&parent| self.kind(parent).batches())
    }
}
