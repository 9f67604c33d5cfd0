//! Templates, and the check that each name in one will be there.

use dagdeck::config;
use dagdeck::model::{Variables, Vars};
use serde_json::json;

use super::{load, project, refuses, with_steps};
use crate::sandbox::Sandbox;

fn vars(pairs: &[(&str, &str)]) -> Vars {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

#[test]
fn a_value_is_filled_in_once_and_stays_a_value() {
    let variables = Variables(vars(&[("x", "${y}"), ("y", "é")]));
    assert_eq!(variables.fill("t$${x} $y {y} ${y}$").unwrap(), "t$${y} $y {y} é$");
    assert!(variables.fill("${z}").unwrap_err().0.contains("unknown variable `z`"));
    assert!(variables.fill("a ${x").unwrap_err().0.contains("no closing"));
}

#[test]
fn an_identifier_cannot_carry_sql() {
    let fill = |value| Variables(vars(&[("x", value)])).fill_identifiers("d_${x}.t");
    assert_eq!(fill("eu-1_a").unwrap(), "d_eu-1_a.t");
    for value in ["a; DROP TABLE t", "a`", "a'", "a.b", "a b", "a--", "a\n"] {
        assert!(fill(value).is_err(), "{value}");
    }
}

#[test]
fn outputs_are_named_by_their_paths_and_a_later_one_replaces_an_earlier() {
    let mut variables = Variables::default();
    variables.add_outputs(json!({"w": {"partition": "1"}}).as_object().unwrap());
    variables.add_outputs(json!({"w": {"table": {"name": "t"}, "at": 1581084640102u64}}).as_object().unwrap());
    assert_eq!(variables.fill("${w.table.name} ${w.at} ${w.table}").unwrap(), r#"t 1581084640102 {"name":"t"}"#);
    assert!(variables.fill("${w.partition}").is_err());
}

#[test]
fn an_unknown_name_is_refused_wherever_it_stands() {
    for step in [
        "run: [echo, '${nope}']",
        "{run: x, env: {A: '${nope}'}}",
        "{run: x, dir: '${nope}'}",
        "{run: x, vars: {nope: '${nope}'}}",
        "sql: SELECT * FROM ${nope}.t",
        "sql: SELECT 1 WHERE x=@nope",
        "dbt: run -s ${nope}",
        "bq_wait: d.t$${nope}",
        "dataform: {tags: '${nope}'}",
        "publish: {attributes: {a: '${nope}'}}",
    ] {
        refuses(&with_steps(&[&format!("{step} # <-")]), "unknown variable `nope`");
    }
    refuses(&with_steps(&["sql: |\n          SELECT 1\n          FROM ${nope} # <-"]), "unknown variable `nope`");
}

#[test]
fn shell_scripts_and_sql_strings_name_no_variables() {
    project(&with_steps(&["run: echo ${HOME} ${x:-1} ${", "sql: SELECT 'a@b.c', @@row_count, @RUN_ID -- @nobody"]));
}

#[test]
fn an_sql_file_is_checked_with_its_own_line() {
    let sandbox = Sandbox::with_config(&with_steps(&["sql_file: my queries/q.sql"]));
    sandbox.write("my queries/q.sql", "\u{feff}SELECT 1\r\nFROM ${sesion_date}");
    assert!(
        load(&sandbox).unwrap_err().contains("q.sql:2:6: unknown variable `sesion_date`; did you mean `session_date`?")
    );
}

#[test]
fn a_waits_output_is_known_only_downstream_of_it() {
    let user = "run: [echo, '${bq_wait.last_object.table.table}']";
    project(&with_steps(&["bq_wait: d.t", "sql: SELECT 1", user]));
    refuses(&with_steps(&[&format!("{user} # <-"), "bq_wait: d.t"]), "downstream of a `bq_wait`");
    refuses(&with_steps(&["bq_wait: d.t", &format!("{{needs: [], {user}}} # <-")]), "downstream of a `bq_wait`");
    refuses(&with_steps(&["bq_wait: d.t", "run: [echo, '${bq_wait.last_object.rows}'] # <-"]), "num_rows");
    refuses(&with_steps(&["run: [echo, '${reason}'] # <-"]), "only `on_failure`");
}

#[test]
fn a_name_may_come_from_the_command_line() {
    let sandbox = Sandbox::with_config(&with_steps(&["run: [echo, '${who}']"]));
    assert!(load(&sandbox).unwrap_err().contains("--var who=VALUE"));
    config::load(&sandbox.root(), &vars(&[("who", "x")])).unwrap();
    config::load_without_vars(&sandbox.root()).unwrap();
}

#[test]
fn a_name_that_only_one_environment_sets_is_refused_in_the_others() {
    let steps = with_steps(&["run: [echo, '${bucket}']"]);
    let project = project(&format!("{steps}environments: {{dev: {{}}, prod: {{vars: {{bucket: b}}}}}}"));
    assert!(project.environment(Some("prod")).is_ok());
    let error = project.environment(None).unwrap_err();
    assert!(error.contains("dagdeck.yaml:4:") && error.contains("`bucket` in environment `dev`"), "{error}");
}

#[test]
fn a_step_whose_wait_did_not_run_says_so() {
    let sandbox = Sandbox::with_config(&with_steps(&["bq_wait: d.t", "run: [echo, '${bq_wait.last_object.type}']"]));
    sandbox.run(&["run", "a/run"]).exits(1).says("has no value, since the wait before this step found nothing");
}

#[test]
fn a_parameter_is_told_from_text_in_any_kind_of_string() {
    let strings = r#"SELECT r'\'@a', '\\', '', """ " @b """, `@c`, /* ' @d */ # ' @e"#;
    project(&with_steps(&[&format!("sql: |\n          {strings}")]));
    refuses(&with_steps(&[&format!("sql: |\n          {strings}\n          @nope # <-")]), "unknown variable `nope`");
}
