//! What `docs/embedded-warehouse.md` says.

use dagdeck::warehouse::embedded::supported_functions;

use crate::sandbox::repository;

fn section(title: &str) -> String {
    let manual = std::fs::read_to_string(repository("docs/embedded-warehouse.md")).unwrap();
    manual.split("\n## ").find(|section| section.starts_with(title)).unwrap().to_owned()
}

#[test]
fn it_lists_exactly_the_supported_functions() {
    let rows = section("Functions");
    let rows = rows.lines().filter(|line| line.starts_with('|'));
    let mut listed: Vec<&str> = rows.flat_map(|row| row.split('`').skip(1).step_by(2)).collect();
    listed.sort_unstable();
    assert_eq!(listed, supported_functions());
}

#[test]
fn its_queries_print_what_it_shows() {
    let (sandbox, text) = (super::project(), section("Querying"));
    let session = text.split("```").nth(1).unwrap();
    let examples: Vec<_> = session.split("\n$ ").skip(1).map(|example| example.split_once('\n').unwrap()).collect();
    assert!(examples.len() > 1);
    for (command, shown) in examples {
        let words = shell_words::split(command).unwrap();
        let output = sandbox.run(&words.iter().skip(1).map(String::as_str).collect::<Vec<_>>()).exits(0);
        assert_eq!(output.stdout.trim(), shown.trim(), "{command}");
    }
}
