//! The journal's rules for joins.

use dagdeck::config::{self, Project, Retention};
use dagdeck::journal::inbox::{Announcement, Joined};
use dagdeck::journal::{Journal, StateDir};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::rig::SHOP;
use crate::sandbox::Sandbox;

const DAY: i64 = 86_400;

/// The inbox of `sales`, which is after `customer` and `billing`.
struct Inbox {
    project: Project,
    journal: Journal,
    _sandbox: Sandbox,
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

impl Inbox {
    fn new() -> Self {
        let sandbox = Sandbox::with_config(SHOP);
        let journal = Journal::open(&StateDir::at(sandbox.path(".dagdeck"))).unwrap();
        Self { project: config::load_without_vars(&sandbox.root()).unwrap(), journal, _sandbox: sandbox }
    }

    /// An announcement's publish time is also its id.
    fn hear(&self, upstream: &str, session: i64, published: i64, covered: bool) -> Joined {
        let (area, id) = (&self.project.areas["sales"], &published.to_string());
        let news = Announcement { area, upstream, id, session_time: at(session), published: at(published), covered };
        self.journal.receive("dev", &[news], at(published)).unwrap().remove(0)
    }

    /// The sessions of the queued starts, which it takes.
    fn starts(&self) -> Vec<i64> {
        let next = || self.journal.next_start("dev", "sales").unwrap();
        let taken = std::iter::from_fn(next).inspect(|start| self.journal.finish_start(start).unwrap());
        taken.map(|start| start.session_time.as_second()).collect()
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_complete_set_fires_once_whatever_the_order_and_the_duplicates(
        arrivals in prop::collection::vec((0..2i64, 0..4i64), 0..24),
    ) {
        let inbox = Inbox::new();
        for &(upstream, session) in &arrivals {
            inbox.hear(["customer", "billing"][upstream as usize], session, session * 2 + upstream, false);
        }
        let mut started = inbox.starts();
        started.sort_unstable();
        let complete = |session: &i64| (0..2).all(|upstream| arrivals.contains(&(upstream, *session)));
        prop_assert_eq!(started, (0..4).filter(complete).collect::<Vec<_>>());
    }
}

#[test]
fn a_newer_announcement_fires_again_and_an_older_one_does_not() {
    let inbox = Inbox::new();
    assert_eq!(inbox.hear("customer", 0, 10, false), Joined::Waits(vec!["billing".into()]));
    assert_eq!(inbox.hear("customer", 0, 20, false), Joined::Waits(vec!["billing".into()]));
    assert_eq!(inbox.hear("billing", 0, 30, false), Joined::Fired);
    assert_eq!(inbox.hear("customer", 0, 15, false), Joined::Outdated);
    assert_eq!(inbox.hear("customer", 0, 40, false), Joined::Fired);
    assert_eq!(inbox.starts(), [0, 0]);
}

#[test]
fn a_covered_announcement_counts_toward_a_join_but_never_fires_it() {
    // Whether the one that was published last is covered decides, in either order of arrival.
    for (covered_at, starts) in [(10, 1), (30, 0)] {
        for reversed in [false, true] {
            let inbox = Inbox::new();
            let mut arrivals = [("customer", covered_at, true), ("billing", 20, false)];
            arrivals.rotate_left(reversed.into());
            arrivals.into_iter().for_each(|(upstream, time, covered)| _ = inbox.hear(upstream, 0, time, covered));
            assert_eq!(inbox.starts().len(), starts);
            assert_eq!(inbox.hear("customer", 0, 40, true), Joined::Covered);
        }
    }
}

#[test]
fn pruning_never_touches_an_open_join_or_a_queued_start() {
    let inbox = Inbox::new();
    inbox.hear("customer", 1, 1, false);
    inbox.hear("customer", 2, 2, false);
    inbox.hear("billing", 2, 3, false);
    let prune = |day| inbox.journal.prune("dev", Retention { keep_runs: 1, keep_days: 0 }, at(day * DAY)).unwrap();
    prune(30);
    assert_eq!(inbox.hear("billing", 2, 3, false), Joined::Duplicate);
    prune(400);
    assert_eq!(inbox.hear("billing", 1, 400 * DAY, false), Joined::Fired);
    assert_eq!(inbox.hear("billing", 2, 3, false), Joined::Waits(vec!["customer".into()]));
    assert_eq!(inbox.starts(), [2, 1]);
}
