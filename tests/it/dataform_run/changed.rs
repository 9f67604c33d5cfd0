//! `--changed`.

use super::defer::CONFIG;
use super::{actions, dagdeck, define, project};
use crate::sandbox::{Output, Sandbox};

const UP: &str = r#"type: "table", tags: ["up"]"#;
const DOWN: &str = r#"type: "table", tags: ["down"]"#;

fn git(sandbox: &Sandbox, words: &str) {
    let mut git = sandbox.program("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    Output::of(git.args(words.split(' '))).exits(0);
}

fn committed() -> Sandbox {
    let sandbox = project(
        CONFIG,
        &[
            ("a", UP, "SELECT 1 AS n"),
            ("b", UP, r#"SELECT n * ${rates.factor} AS n FROM ${ref("a")}"#),
            ("c", DOWN, r#"SELECT n FROM ${ref("b")}"#),
            ("apart", DOWN, r#"SELECT n FROM ${ref("a")}"#),
        ],
    );
    sandbox.write("includes/rates.js", "module.exports = { factor: 2 };");
    for words in ["init -q -b main", "add .", "commit -q -m first"] {
        git(&sandbox, words);
    }
    dagdeck(&sandbox, "run -e prod").exits(0);
    sandbox
}

#[track_caller]
fn changed(sandbox: &Sandbox) -> Vec<String> {
    actions(&dagdeck(sandbox, "run --changed=main --schema-suffix pr").exits(0), "succeeded")
}

#[test]
fn an_edited_include_selects_what_it_changes_and_all_downstream_in_any_area() {
    let sandbox = committed();
    sandbox.write("includes/rates.js", "module.exports = { factor: 3 };");
    assert_eq!(changed(&sandbox), ["d.b", "d.c"]);
    assert_eq!(super::rows(&sandbox, "dev", "SELECT n FROM d_pr.c"), serde_json::json!([[3]]));
}

#[test]
fn new_actions_and_changed_config_count() {
    let sandbox = committed();
    define(&sandbox, "fresh", DOWN, "SELECT 1 AS n");
    define(&sandbox, "c", &format!(r#"{DOWN}, bigquery: {{clusterBy: ["n"]}}"#), r#"SELECT n FROM ${ref("b")}"#);
    assert_eq!(changed(&sandbox), ["d.c", "d.fresh"]);
}

#[test]
fn a_moved_file_other_line_ends_and_a_comment_in_javascript_change_nothing() {
    let sandbox = committed();
    sandbox.write("definitions/moved/a.sqlx", sandbox.read("definitions/a.sqlx").replace('\n', "\r\n"));
    std::fs::remove_file(sandbox.path("definitions/a.sqlx")).unwrap();
    sandbox.write("includes/rates.js", "// doubled\nmodule.exports = { factor: 1 + 1 };");
    assert!(changed(&sandbox).is_empty());
}

#[test]
fn a_pull_request_check_announces_nothing_even_when_whole_areas_have_changed() {
    let sandbox = committed();
    define(&sandbox, "a", UP, "SELECT 2 AS n");
    assert!(dagdeck(&sandbox, "run --changed=main --schema-suffix pr").exits(0).announced().is_empty());
    assert_eq!(dagdeck(&sandbox, "run --changed=main").exits(0).announced(), ["UP", "DOWN"]);
}
