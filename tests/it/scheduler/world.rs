//! Random projects: areas, steps of every sort, their actions, and a selection.

use std::collections::HashMap;
use std::time::Duration;

use dagdeck::model::{NodeId, NodeKind, NodeSpec, Policy, RunOptions, TableName};
use proptest::prelude::*;

/// A stream of random numbers. proptest shrinks it towards zeroes, which choose the simplest case.
pub struct Dice(std::vec::IntoIter<u16>);

impl Dice {
    pub fn new(rolls: Vec<u16>) -> Self {
        Self(rolls.into_iter())
    }

    pub fn strategy(most: usize) -> impl Strategy<Value = Vec<u16>> {
        prop::collection::vec(any::<u16>(), 0..most)
    }

    pub fn is_spent(&self) -> bool {
        self.0.len() == 0
    }

    pub fn below(&mut self, limit: usize) -> usize {
        usize::from(self.0.next().unwrap_or(0)) % limit
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    pub fn pick<T: Clone>(&mut self, from: &[T]) -> T {
        from[self.below(from.len())].clone()
    }

    fn some_of(&mut self, from: &[NodeId]) -> Vec<NodeId> {
        from.iter().filter(|_| self.one_in(2)).cloned().collect()
    }
}

pub struct World {
    pub outline: Vec<NodeSpec>,
    pub actions: HashMap<NodeId, Vec<NodeSpec>>,
    /// Every area, step and action, but for `on_failure` steps.
    pub nodes: Vec<NodeId>,
    pub selection: Vec<NodeId>,
    pub options: RunOptions,
}

impl World {
    pub fn new(dice: &mut Dice) -> Self {
        let options =
            RunOptions { jobs: 1 + dice.below(4), fail_fast: dice.one_in(5), announce: true, ..RunOptions::default() };
        let mut world = Self { outline: vec![], actions: HashMap::new(), nodes: vec![], selection: vec![], options };
        let mut areas = Vec::new();
        for number in 0..=dice.below(5) {
            let area = NodeId::new(&format!("a{number}"));
            world.outline.push(NodeSpec { needs: dice.some_of(&areas), ..NodeSpec::new(area.clone(), NodeKind::Area) });
            world.add_steps(&area, dice);
            areas.push(area);
        }
        world.nodes.extend(areas.clone());
        if dice.one_in(2) {
            world.selection = world.nodes.iter().filter(|_| dice.one_in(4)).cloned().collect();
        }
        if world.selection.is_empty() {
            world.selection = areas;
        }
        world
    }

    fn add_steps(&mut self, area: &NodeId, dice: &mut Dice) {
        let mut steps = Vec::new();
        for number in 0..=dice.below(4) {
            let step = area.child(&format!("s{number}"));
            let kind = dice.pick(&[NodeKind::Run, NodeKind::Sql, NodeKind::Wait, NodeKind::Dataform, NodeKind::Dbt]);
            let policy = Policy {
                timeout: dice.one_in(4).then_some(Duration::from_secs(30)),
                retries: dice.pick(&[0, 0, 1, 2]),
                retry_delay: None,
                allow_failure: dice.one_in(6),
            };
            self.outline.push(NodeSpec { needs: dice.some_of(&steps), policy, ..NodeSpec::new(step.clone(), kind) });
            if kind.expands() {
                self.add_actions(&step, dice);
            }
            steps.push(step);
        }
        self.nodes.extend(steps);
        if dice.one_in(3) {
            self.outline.push(NodeSpec { handler: true, ..NodeSpec::new(area.child("on_failure"), NodeKind::Run) });
        }
    }

    /// Steps share a few tables, so their actions have to take turns.
    fn add_actions(&mut self, step: &NodeId, dice: &mut Dice) {
        let (mut ids, mut specs) = (Vec::new(), Vec::new());
        for number in 0..dice.below(5) {
            let action = step.child(&format!("m{number}"));
            let table = TableName { project: None, dataset: "shared".into(), table: format!("m{number}") };
            let target = dice.one_in(2).then_some(table);
            specs.push(NodeSpec {
                needs: dice.some_of(&ids),
                target,
                ..NodeSpec::new(action.clone(), NodeKind::Table)
            });
            ids.push(action);
        }
        self.nodes.extend(ids);
        self.actions.insert(step.clone(), specs);
    }
}
