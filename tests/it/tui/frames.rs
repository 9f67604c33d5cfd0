//! Each view as text, in a small and a large window, and any keys in any window.

use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use dagdeck::engine::session::Update;
use dagdeck::listener::{AreaStatus, Status};
use dagdeck::model::Message;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::story::{Story, at};

const VIEWS: [(&str, &str); 9] = [
    ("areas", "/account\r"),
    ("actions", "!"),
    ("details", "!i"),
    ("code", "!c"),
    ("tree", "!v"),
    ("timeline", "L"),
    ("find", "/cust"),
    ("help", "?"),
    ("quit", "q"),
];

fn view(theme: &str, keys: &str, width: u16, height: u16) -> String {
    let mut story = Story::new(theme);
    story.frame(width, height);
    story.keys(keys).frame(width, height)
}

#[test]
fn each_view_looks_as_it_did() {
    for (width, height) in [(80, 24), (200, 50)] {
        let frames = VIEWS.map(|(name, keys)| format!("== {name}\n{}", view("default", keys, width, height)));
        insta::assert_snapshot!(format!("{width}x{height}"), frames.join("\n\n"));
    }
}

#[test]
fn the_ascii_theme_draws_only_ascii() {
    for (name, keys) in VIEWS {
        let frame = view("ascii", keys, 200, 50).replace("山田", "");
        assert!(frame.is_ascii(), "{name}:\n{frame}");
    }
}

#[test]
fn a_wait_is_in_sight_in_every_pane_and_moves_with_the_clock() {
    let mut story = Story::new("default");
    for keys in ["", "!", "i", "v", "L", "+"] {
        let frame = story.keys(keys).frame(80, 24);
        let facts = ["raw.orders$20270103", "is stale", "newer than 05:00:00", "last seen 03:56:40", "3m55s left"];
        assert!(facts.iter().chain(&["elapsed 1m05s", "next poll 25s"]).all(|fact| frame.contains(fact)), "{frame}");
    }
    story.now = at(125);
    let frame = story.frame(80, 24);
    assert!(["3m25s left", "elapsed 1m35s", "next poll 25s"].iter().all(|fact| frame.contains(fact)), "{frame}");
}

#[test]
fn the_critical_path_is_the_chain_that_ended_last() {
    let frame = view("default", "L+", 120, 30);
    let marked = frame.lines().filter(|line| line.contains('◆') && !line.contains("critical path"));
    let names: Vec<&str> = marked.filter_map(|line| line.split_whitespace().find(|word| word.contains('/'))).collect();
    assert_eq!(names, ["account/fetch", "account/build/shop.dim_accounts", "orders/landed"], "{frame}");
}

#[test]
fn a_listener_shows_its_messages_and_what_each_area_waits_for() {
    let mut story = Story::new("default");
    let attributes = [("subjectArea".to_owned(), "ACCOUNT".to_owned())].into();
    let message = Message { topic: "deployments".into(), data: "SUCCESS".into(), attributes };
    let area =
        AreaStatus { area: "customer".into(), next_slot: None, session_time: None, waits_for: vec!["billing".into()] };
    let (messages, notice) = (vec![(at(30), message, "noted".into())], Some("the bus is away".into()));
    story.app.listen(Status { areas: vec![area], messages, notice, running: 1 });
    story.update(Update::Working(false));
    assert!(story.frame(120, 40).contains("the bus is away"));
    assert!(story.keys("q").frame(120, 40).contains("Work is under way"));
    story.keys("n");
    let frame = story.frame(120, 40);
    assert!(frame.contains("customer  waits for billing") && frame.contains("09:30:30 ACCOUNT SUCCESS"), "{frame}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn no_key_or_click_in_a_window_of_any_size_panics(
        steps in prop::collection::vec(("[hjkl\r\r\t\t\x1b\x1b/!-~山]{3}", prop_oneof![0..12u16, 0..210u16], 0..30u16), 25),
    ) {
        let mut story = Story::new("default");
        for (keys, width, height) in steps {
            prop_assert!(story.keys(&keys).frame(width, height).lines().count() <= height.into());
            let (kind, modifiers) = (MouseEventKind::Down(MouseButton::Left), KeyModifiers::NONE);
            if width % 3 == 0 {
                story.input(&Event::Mouse(MouseEvent { kind, column: width / 2, row: height / 2, modifiers }));
            }
        }
    }
}
