//! Moving the selection, by keys or by following the run.

use super::action::Action;
use super::app::{App, Mode, Pane};
use crate::model::{Ix, State};

/// Below this width a graph's boxes leave no room for its wires.
const NARROWEST_GRAPH: u16 = 60;

#[derive(Default)]
pub(super) struct Follow {
    /// A key has moved the selection.
    off: bool,
    /// The run was triggered here, so the next key must find an area selected, as this one did.
    areas_only: bool,
    /// A run that had ended before the TUI opened leaves the selection at the start.
    saw_it_live: bool,
    /// The projection's version when the selection last caught up.
    version: u64,
}

impl Follow {
    pub fn resume(&mut self) {
        *self = Self::default();
    }

    pub fn keep_to_areas(&mut self) {
        self.areas_only = true;
    }
}

/// Where a move leads in a list.
pub(super) fn step(action: Action, at: usize, length: usize, page: usize) -> usize {
    let wanted = match action {
        Action::Up => at.saturating_sub(1),
        Action::Down => at + 1,
        Action::PageUp => at.saturating_sub(page),
        Action::PageDown => at + page,
        Action::Top => 0,
        Action::Bottom => usize::MAX,
        _ => at,
    };
    wanted.min(length.saturating_sub(1))
}

impl App {
    /// The chosen node, or the nearest one around it while a compile or an edit has taken it away.
    pub(super) fn selected(&self) -> Option<Ix> {
        let graph = &self.seen.graph;
        let first = graph.children(None).first().copied()?;
        Some(graph.lineage(self.wanted).find(|&ix| graph[ix].present).unwrap_or(first))
    }

    pub(super) fn select(&mut self, node: Ix) {
        (self.wanted, self.follow.off) = (node, true);
    }

    pub(super) fn mode(&mut self, node: Ix) -> Mode {
        if self.timeline {
            return Mode::Timeline;
        }
        let fits = self.window.width >= NARROWEST_GRAPH && self.scenes.level(&self.seen, node).is_drawable;
        self.chosen_mode.unwrap_or(if fits { Mode::Graph } else { Mode::Tree })
    }

    /// Goes with the work at the outermost level that has more than one node, and in the end to what failed.
    /// It runs just before a frame, so a key acts on the node that was seen to be selected.
    pub(super) fn follow_run(&mut self) {
        let is_busy = self.dialog.is_some() || !self.log.follows();
        if self.follow.off || is_busy || self.follow.version == self.seen.version {
            return;
        }
        self.follow.version = self.seen.version;
        let (seen, graph) = (&self.seen, &self.seen.graph);
        let shown = |leaf: Ix| {
            let mut lineage: Vec<Ix> = graph.lineage(leaf).collect();
            lineage.reverse();
            let has_company = |ix: &Ix| self.follow.areas_only || graph.children(graph[*ix].parent).len() > 1;
            lineage.into_iter().find(has_company).unwrap_or(leaf)
        };
        let busiest = |state: State| {
            let work: Vec<Ix> = seen.work(|other| other == state).map(|(leaf, _)| shown(leaf)).collect();
            work.iter().find(|&&ix| ix == self.wanted).or(work.first()).copied()
        };
        let failure = || seen.failures().first().map(|&leaf| if self.follow.areas_only { shown(leaf) } else { leaf });
        let last = || seen.work(State::has_ended).max_by_key(|(_, status)| status.ended).map(|(leaf, _)| shown(leaf));
        let next = busiest(State::Running).or_else(|| busiest(State::Waiting)).or_else(failure);
        let next = next.or_else(|| busiest(State::Held)).or_else(|| last().filter(|_| self.follow.saw_it_live));
        self.follow.saw_it_live |= seen.is_live();
        self.wanted = next.unwrap_or(self.wanted);
    }

    pub(super) fn enter(&mut self, node: Ix) {
        if self.focus != Pane::Nodes {
            return self.focus_on(self.focus);
        }
        let children = self.seen.graph.ordered(Some(node));
        let first =
            |state| children.iter().find(|&&ix| self.seen.status(ix).is_some_and(|status| status.state == state));
        match [State::Failed, State::Running, State::Waiting].into_iter().find_map(first).or(children.first()) {
            Some(&child) => self.select(child),
            None => {
                self.select(node);
                self.focus_on(Pane::Log);
            }
        }
    }

    pub(super) fn next_failure(&mut self, node: Ix) {
        let failures = self.seen.failures();
        let after = failures.iter().position(|&ix| ix == node).and_then(|at| failures.get(at + 1));
        if let Some(&next) = after.or(failures.first()) {
            self.select(next);
        }
    }

    pub(super) fn move_in(&mut self, pane: Pane, action: Action) {
        let Some(node) = self.selected() else { return };
        match pane {
            Pane::Nodes => {
                let next = self.neighbour(node, action).unwrap_or(node);
                // A tree must not turn into a graph while keys move through it.
                if self.mode(node) == Mode::Tree && self.mode(next) == Mode::Graph {
                    self.chosen_mode = Some(Mode::Tree);
                }
                self.select(next);
            }
            Pane::Log => self.scroll_log(action),
            _ => self.sheet.scroll(action),
        }
    }

    fn neighbour(&mut self, node: Ix, action: Action) -> Option<Ix> {
        let page = usize::from(self.scenes.room.height).max(1);
        let along = |list: &[Ix]| match list.iter().position(|&ix| ix == node) {
            Some(at) => list.get(step(action, at, list.len(), page)).copied(),
            None => list.first().copied(),
        };
        match (self.mode(node), action) {
            (Mode::Graph, Action::Left | Action::Right | Action::Up | Action::Down) => {
                let beside = self.scenes.graph(&self.seen, node).neighbour(&self.seen.graph, node, action);
                beside.or_else(|| along(&self.scenes.level(&self.seen, node).nodes))
            }
            (Mode::Graph, _) => along(&self.scenes.level(&self.seen, node).nodes),
            (Mode::Tree, Action::Left) => self.seen.graph[node].parent,
            (Mode::Tree, Action::Right) => self.seen.graph.ordered(Some(node)).first().copied(),
            (Mode::Tree, _) => along(self.scenes.tree(&self.seen, node)),
            (Mode::Timeline, _) => {
                along(&self.seen.timeline(self.now).bars.iter().map(|bar| bar.node).collect::<Vec<_>>())
            }
        }
    }
}
