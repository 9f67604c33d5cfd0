//! What a step selects, and in which order.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{actions, dagdeck, define, project};
use crate::sandbox::Sandbox;

fn step(selection: &str) -> String {
    format!("areas:\n  main:\n    steps: [{{id: build, dataform: {selection}}}]\n")
}

/// a → b → c, and a → side; none reads a table, so any can run alone.
fn chain() -> Sandbox {
    project(
        "",
        &[
            ("a", r#"type: "table", tags: ["ends"]"#, "SELECT 1 AS n"),
            ("b", r#"type: "table", dependencies: ["a"]"#, "SELECT 1 AS n"),
            ("c", r#"type: "table", tags: ["ends"], dependencies: ["b"]"#, "SELECT 1 AS n"),
            ("side", r#"type: "table", dependencies: ["a"]"#, "SELECT 1 AS n"),
            ("source", r#"type: "declaration""#, ""),
            ("a_test", r#"type: "test", dataset: "a""#, "SELECT 1 AS n"),
            ("b_test", r#"type: "test", dataset: "b""#, "SELECT 1 AS n"),
        ],
    )
}

#[test]
fn names_and_tags_form_a_union_that_dependencies_and_then_dependents_widen() {
    let sandbox = chain();
    for (selection, selected) in [
        ("{}", "d.a d.b d.c d.side"),
        ("{tags: ends, actions: side}", "d.a d.c d.side"),
        ("{actions: [d.b, acme.d.c]}", "d.b d.c"),
        ("{actions: 's*'}", "d.side"),
        ("{actions: b, include_deps: true}", "d.a d.b"),
        ("{actions: b, include_dependents: true}", "d.b d.c"),
        ("{actions: b, include_deps: true, include_dependents: true}", "d.a d.b d.c d.side"),
        ("{test: true}", "a_test b_test"),
        ("{test: true, tags: ends}", "a_test"),
        ("{test: true, actions: [a_test, b]}", "a_test b_test"),
    ] {
        sandbox.write("dagdeck.yaml", step(selection));
        assert_eq!(actions(&dagdeck(&sandbox, "run").exits(0), "succeeded").join(" "), selected, "{selection}");
    }
}

#[test]
fn a_name_or_tag_that_matches_nothing_is_an_error() {
    let sandbox = chain();
    define(&sandbox, "other", r#"type: "table", schema: "e", name: "side""#, "SELECT 1 AS n");
    for (selection, cause) in [
        ("{tags: [ends, edns]}", "`edns` matches nothing; did you mean `ends`?"),
        ("{actions: [a, missing]}", "`missing` matches nothing"),
        ("{actions: side}", "could mean any of"),
        ("{actions: source}", "nothing that can be built"),
        ("{test: true, actions: c}", "no unit test"),
    ] {
        sandbox.write("dagdeck.yaml", step(selection));
        assert!(actions(&dagdeck(&sandbox, "run").exits(1).says(cause), "running").is_empty());
    }
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_failure_skips_exactly_its_descendants_also_through_unselected_actions(
        graph in prop::collection::vec((any::<bool>(), prop::collection::vec(any::<prop::sample::Index>(), 0..3)), 30),
    ) {
        let sandbox = project(&step("{tags: run}"), &[("t0", r#"type: "table", tags: ["run"]"#, "SELECT ERROR('no') AS n")]);
        let (mut below, mut skipped) = (vec![true], Vec::new());
        for (selected, needs) in graph {
            let number = below.len();
            let needs: Vec<usize> = needs.iter().map(|need| need.index(number)).collect();
            let names: Vec<String> = needs.iter().map(|need| format!("t{need}")).collect();
            let config = format!(r#"type: "view", tags: ["{}"], dependencies: {names:?}"#, if selected { "run" } else { "no" });
            define(&sandbox, &format!("t{number}"), &config, "SELECT 1 AS n");
            below.push(needs.iter().any(|&need| below[need]));
            skipped.extend((selected && below[number]).then(|| format!("d.t{number}")));
        }
        skipped.sort();
        prop_assert_eq!(actions(&dagdeck(&sandbox, "run").exits(1), "skipped"), skipped);
    }
}
