//! The scheduler's promises. `Simulation` also checks order, exclusion, job slots and announcements at every turn.

use dagdeck::model::{NodeId, Phase, RunState, State};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::simulation::Simulation;
use super::world::{Dice, World};

fn succeeded(run: &RunState) -> Vec<NodeId> {
    run.leaves().filter(|&ix| run.status(ix).state == State::Succeeded).map(|ix| run.graph.id(ix).clone()).collect()
}

fn has_repeats(nodes: &[NodeId]) -> bool {
    nodes.iter().enumerate().any(|(position, node)| nodes[..position].contains(node))
}

fn steer_at_random(simulation: &mut Simulation, dice: &mut Dice) {
    while !dice.is_spent() {
        match dice.below(10) {
            0..6 => _ = simulation.work(dice, true),
            6..8 => simulation.any_command(dice),
            8 => simulation.pass_time(dice.below(25)),
            _ => simulation.echo(dice),
        }
    }
}

proptest! {
    // `PROPTEST_CASES` asks for more cases.
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn where_nothing_fails_each_node_runs_once_after_all_its_upstream(shape in Dice::strategy(400), order in Dice::strategy(200)) {
        let world = World::new(&mut Dice::new(shape));
        let mut simulation = Simulation::new(&world);
        prop_assert_eq!(simulation.finish(&mut Dice::new(order), false), Phase::Succeeded);
        prop_assert!(!has_repeats(&simulation.started) && !has_repeats(&simulation.announced));
        let run = &simulation.journal;
        for ix in run.leaves().filter(|&ix| !run.graph[ix].spec.kind.expands()) {
            prop_assert!(simulation.started.contains(run.graph.id(ix)), "{} never ran", run.graph.id(ix));
        }
        for area in world.selection.iter().filter(|node| node.step().is_none()) {
            prop_assert!(simulation.announced.contains(area), "{area} did not announce");
        }
    }

    #[test]
    fn after_any_failures_a_retry_runs_only_what_is_missing(shape in Dice::strategy(400), order in Dice::strategy(400)) {
        let (world, mut dice) = (World::new(&mut Dice::new(shape)), Dice::new(order));
        let mut simulation = Simulation::new(&world);
        simulation.finish(&mut dice, true);
        let done = succeeded(&simulation.journal);
        simulation.started.clear();
        simulation.reopen();
        prop_assert_eq!(simulation.finish(&mut dice, false), Phase::Succeeded, "{}", simulation.picture());
        prop_assert!(!simulation.started.iter().any(|node| done.contains(node)), "{:?} ran again", simulation.started);
        prop_assert!(!has_repeats(&simulation.announced));
    }

    #[test]
    fn under_any_commands_no_node_starts_early_or_twice_at_once_and_the_run_ends(shape in Dice::strategy(400), script in Dice::strategy(500)) {
        let (world, mut dice) = (World::new(&mut Dice::new(shape)), Dice::new(script));
        let mut simulation = Simulation::new(&world);
        steer_at_random(&mut simulation, &mut dice);
        simulation.finish(&mut dice, true);
        simulation.reopen();
        prop_assert_eq!(simulation.finish(&mut dice, false), Phase::Succeeded, "{}", simulation.picture());
    }
}
