//! What `dagdeck compile` prints, and the options that it takes.

use super::{action, compile, fails, graph, project, words};
use crate::sandbox::{Output, Sandbox, repository};

const VIEW: (&str, &str) =
    ("a.sqlx", "config { type: 'view', tags: ['daily'] } SELECT '${dataform.projectConfig.vars.x}'");

#[test]
fn the_sample_project_compiles() {
    let sample = Sandbox::copy_of("sample-project");
    sample.run(&["compile"]).exits(0).says("definitions/sales/fct_orders.sqlx").says("unit test");
    assert_eq!(action(&graph(&sample), "fct_orders")["type"], "incremental");
}

#[test]
fn with_no_name_it_lists_the_actions() {
    let output = project(&[VIEW]).run(&["compile"]).exits(0).says("Compiled 1 action and 0 unit tests.");
    let row: Vec<_> = output.stdout.lines().nth(2).unwrap().split_whitespace().collect();
    assert_eq!(row, ["d.a", "view", "daily", "definitions/a.sqlx"]);
}

#[test]
fn a_name_or_a_file_prints_its_sql() {
    let project = project(&[VIEW, ("orders.sqlx", "SELECT 'other'")]);
    for name in ["a", "d.a", "p.d.a", "./definitions/a.sqlx"] {
        let output = project.run(&["compile", name, "--var", "x=1"]).exits(0);
        assert_eq!(output.stdout, "-- p.d.a (view)\n-- query\nSELECT '1'\n\n");
    }
    project.run(&["compile", "odrers"]).exits(2).says("did you mean `orders`?");
}

#[test]
fn sql_cannot_steer_the_terminal() {
    let output = project(&[("a.sqlx", "SELECT '\u{1b}]0;title\u{7}'")]).run(&["compile", "a"]).exits(0);
    assert!(!output.stdout.contains('\u{1b}'));
}

#[test]
fn the_environment_and_the_options_override_the_settings_file() {
    let project = project(&[VIEW]);
    project.write("workflow_settings.yaml", format!("{}vars: {{x: file, y: kept}}", super::SETTINGS)).write(
        "dagdeck.yaml",
        "vars: {x: project}\nareas: {all: {steps: [{id: build, dataform: {}}]}}\nenvironments:\n  dev: {}\n  \
         stage: {vars: {x: stage}, schema_suffix: s, bigquery: {project: staging, location: EU}}",
    );
    for (options, target, sql) in [
        (&[][..], "p.d", "SELECT 'project'"),
        (&["-e", "stage"], "staging.d_s", "SELECT 'stage'"),
        (&["-e", "stage", "--var", "x=a,b=c", "--schema-suffix", "pr"], "staging.d_pr", "SELECT 'a,b=c'"),
    ] {
        let graph = project.run(&[&["compile", "--json"], options].concat()).exits(0).json();
        let found = &action(&graph, "a")["target"];
        assert_eq!(format!("{}.{}", words(&found["database"]), words(&found["schema"])), target);
        assert_eq!(words(&action(&graph, "a")["query"]), sql);
        assert_eq!(graph["projectConfig"]["vars"]["y"], "kept");
    }
}

#[test]
fn a_failed_compile_still_prints_what_compiled() {
    let project = project(&[VIEW, ("b.sqlx", "\n${nope}")]);
    let output = compile(&project).exits(1);
    assert_eq!(output.stderr, "error: definitions/b.sqlx:2: ReferenceError: nope is not defined\n");
    assert_eq!(action(&output.json(), "a")["type"], "view");
}

#[test]
fn a_fault_is_placed_from_the_folder_of_the_config() {
    let project = Sandbox::with_config("dataform: {dir: models}\nareas: {all: {steps: [{id: a, dataform: {}}]}}");
    project.write("models/workflow_settings.yaml", super::SETTINGS).write("models/definitions/b.sqlx", "${nope}");
    project.run(&["compile"]).exits(1).says("error: models/definitions/b.sqlx:1:");
}

#[test]
fn a_folder_with_no_dataform_project_is_wrong_usage() {
    Sandbox::with_config("areas: {all: {steps: [{id: a, run: 'true'}]}}").run(&["compile"]).exits(2).says("Dataform");
}

#[test]
fn a_compile_writes_nothing() {
    let project = project(&[VIEW]);
    graph(&project);
    assert_eq!(walkdir::WalkDir::new(project.root()).min_depth(1).into_iter().count(), 3);
}

const THROUGH_THE_CLI: &str = "dataform: {compiler: cli}\nareas: {all: {steps: [{id: a, dataform: {}}]}}";

#[test]
fn a_missing_official_cli_is_named_with_the_command_that_installs_it() {
    let project = project(&[VIEW, ("dagdeck.yaml", THROUGH_THE_CLI)]);
    Output::of(project.command(&["compile"]).env("PATH", project.root())).exits(1).says("npm install -g @dataform/cli");
}

#[test]
fn a_variable_that_the_official_cli_would_split_is_refused() {
    let project = project(&[VIEW, ("dagdeck.yaml", &format!("vars: {{x: 'a,b=c'}}\n{THROUGH_THE_CLI}"))]);
    fails(&project, "", "cannot take the variable `x`");
}

#[test]
fn the_manuals_example_prints_what_the_manual_shows() {
    let manual = std::fs::read_to_string(repository("docs/dataform.md")).unwrap();
    let blocks: Vec<_> = manual.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect();
    let project = Sandbox::empty();
    let files = blocks.iter().filter_map(|(info, text)| Some((info.split_once(' ')?.1, text)));
    for (file, text) in files {
        project.write(file, text);
    }
    let sessions = blocks.iter().filter(|(info, _)| *info == "console");
    let commands: Vec<_> = sessions.flat_map(|(_, text)| text.split("$ dagdeck ").skip(1)).collect();
    assert_eq!(commands.len(), 2);
    for (command, shown) in commands.iter().filter_map(|command| command.split_once('\n')) {
        let output = project.run(&command.split(' ').collect::<Vec<_>>()).exits(0);
        assert_eq!(output.stdout.trim(), shown.trim());
    }
}
