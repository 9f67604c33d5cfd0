//! The whole graph of each fixture. `interop` holds the same graphs to the official CLI's.

use super::{FIXTURES, fixture, graph};

#[test]
fn each_fixture_compiles_to_its_recorded_graph() {
    for name in FIXTURES {
        let graph = graph(&fixture(name));
        let lists = ["declarations", "operations", "tables", "assertions", "tests"].map(|kind| graph[kind].as_array());
        let actions = lists.into_iter().flatten().flatten();
        let lines: Vec<_> = [&graph["projectConfig"]].into_iter().chain(actions).map(ToString::to_string).collect();
        insta::assert_snapshot!(name, lines.join("\n"));
    }
}
