//! `dagdeck check` on how the areas cover a Dataform project.

use super::{define, project};
use crate::sandbox::Sandbox;

fn sound() -> Sandbox {
    project(
        "areas:
  first: {steps: [{id: build, dataform: {tags: first}}]}
  between: {after: first, steps: [{id: nothing, run: 'true'}]}
  last: {after: between, steps: [{id: build, dataform: {tags: last}}]}
",
        &[
            ("source", r#"type: "declaration""#, ""),
            ("off", r#"type: "table", disabled: true"#, "SELECT 1 AS n"),
            ("a", r#"type: "view", tags: ["first"]"#, r#"SELECT * FROM ${ref("source")}"#),
            ("z", r#"type: "view", tags: ["last"]"#, r#"SELECT * FROM ${ref("a")}"#),
        ],
    )
}

#[test]
fn a_sound_project_passes_with_no_warehouse() {
    let sandbox = sound();
    sandbox.run(&["check"]).exits(0);
    assert!(!sandbox.path(".dagdeck/warehouse").exists());
}

#[test]
fn every_fault_of_coverage_and_order_is_reported_at_once() {
    let sandbox = sound();
    define(&sandbox, "orphan", r#"type: "view""#, "SELECT 1 AS n");
    define(&sandbox, "twice", r#"type: "view", tags: ["first", "last"]"#, "SELECT 1 AS n");
    define(&sandbox, "early", r#"type: "view", tags: ["first"]"#, "SELECT *\nFROM ${ref(\"z\")}");
    let check = sandbox.run(&["check"]).exits(1).says("d.orphan is in no area");
    let check = check.says("d.twice is in more than one area: first, last");
    check.says("d.early reads d.z of the area last, but first is not `after` it").says("definitions/early.sqlx:3");
}

#[test]
fn a_compile_error_is_reported_once_however_many_steps_meet_it() {
    let sandbox = sound();
    define(&sandbox, "broken", r#"type: "view""#, "SELECT ${nothing}");
    let check = sandbox.run(&["check"]).exits(1);
    assert_eq!((check.stdout + &check.stderr).matches("definitions/broken.sqlx:2").count(), 1);
}

#[test]
fn an_action_that_an_external_area_may_build_is_only_a_warning() {
    let sandbox = sound();
    define(&sandbox, "theirs", r#"type: "view""#, "SELECT 1 AS n");
    sandbox.write("dagdeck.yaml", sandbox.read("dagdeck.yaml") + "  elsewhere: {external: true}\n");
    sandbox.run(&["check"]).exits(0).says("d.theirs is in no area here");
}
