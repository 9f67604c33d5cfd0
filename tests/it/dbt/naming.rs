//! Naming rules as `dagdeck check` and the `check` step apply them, with no dbt.

use super::{examples, shell};
use crate::sandbox::{Output, Sandbox};

const AREAS: &str = "areas: {a: {steps: [{id: names, check: naming}, {id: next, run: 'true'}]}}";

fn project(naming: &str, models: &[&str]) -> Sandbox {
    let project = Sandbox::with_config(&format!("{naming}\n{AREAS}"));
    project.write("dbt_project.yml", "name: shop\n");
    for model in models {
        project.write(format!("models/{model}"), "select 1");
    }
    project
}

/// The files that `check` finds fault with.
pub fn offenders(output: &Output) -> Vec<String> {
    let report = output.json();
    let errors = report["findings"].as_array().unwrap().iter().filter(|finding| finding["level"] == "error");
    errors.map(|finding| finding["file"].as_str().unwrap().to_owned()).collect()
}

/// Files that are models and files that only look like it. The rule refuses every name, so `check` lists the models.
pub fn odd_project(project: &Sandbox) -> Vec<String> {
    let settings = "name: shop
profile: shop
model-paths: [models, \"{{ env_var('MORE_MODELS', 'absent') }}\", \"{{ var('extra', 'by var') }}\"]
vars: {wanted: false}
models:
  shop:
    retired: {+enabled: false}
    prod_only: {+enabled: \"{{ target.name == 'prod' }}\"}";
    let properties = "models:
  - {name: off_in_yaml, config: {enabled: false}}
  - {name: versioned, latest_version: 2, versions: [{v: 1, defined_in: old_file}, {v: 2}]}";
    project
        .write("dagdeck.yaml", format!("naming: {{models: x_, more: x_, by var: x_}}\n{AREAS}"))
        .write("dbt_project.yml", settings)
        .write("profiles.yml", "shop: {target: dev, outputs: {dev: {type: duckdb}}}")
        .write(".env", "MORE_MODELS=more\n")
        .write(".dbtignore", "drafts/\r\n*_old.sql\r\n")
        .write("models/properties.yml", properties)
        .write("elsewhere/linked_into.sql", "select 1");
    let python = |config: &str| format!("def model(dbt, session):\n    {config}\n    return session.sql('select 1')\n");
    let models = [
        ("by var/from_var.sql", "select 1"),
        ("models/.hidden/in_hidden.sql", "select 1"),
        ("models/LOUD.SQL", "select 1"),
        ("models/aliased.sql", "{{ config(alias='x_fine') }} select 1"),
        ("models/commented.sql", "{# {{ config(enabled=false) }} #} select 1 as enabled"),
        ("models/deep/e r/nésted.sql", "select 1"),
        ("models/empty.sql", ""),
        ("models/old_file.sql", "select 1"),
        ("models/retired/revived.sql", "{{ config(enabled=true) }} select 1"),
        ("models/snake.py", &python("pass")),
        ("models/versioned_v2.sql", "select 1"),
        ("more/from_env.sql", "select 1"),
    ];
    let others = [
        ("models/.dotted.sql", "select 1"),
        ("models/#saved.sql", "select 1"),
        ("models/~backup.sql", "select 1"),
        ("models/notes.md", ""),
        ("models/drafts/draft.sql", "select 1"),
        ("models/thing_old.sql", "select 1"),
        (
            "models/off.sql",
            "{{\r\n config(materialized='table',\r\n enabled = False) }} select * from {{ ref('empty') }}",
        ),
        ("models/off_later.sql", "{% set l = [] %}{% do l.append(this) %}{{ config(enabled=false) }} select 1"),
        ("models/off_by_var.sql", "{{ config(enabled=var('wanted')) }} select 1"),
        ("models/off_in_python.py", &python("dbt.config(enabled=False)")),
        ("models/off_in_yaml.sql", "select 1"),
        ("models/retired/gone.sql", "select 1"),
        ("models/prod_only/later.sql", "select 1"),
        ("packages.yml", "packages: [{local: dbt_packages/theirs}]"),
        ("dbt_packages/theirs/dbt_project.yml", "name: theirs"),
        ("dbt_packages/theirs/models/foreign.sql", "select 1"),
    ];
    for (path, code) in models.iter().chain(&others) {
        project.write(path, code);
    }
    shell(project, "ln -s ../elsewhere/linked_into.sql models/link.sql; ln -s ../elsewhere models/linked_folder");
    let mut paths: Vec<String> =
        models.iter().map(|model| model.0).chain(["models/link.sql"]).map(Into::into).collect();
    paths.sort();
    paths
}

#[test]
fn only_what_dbt_takes_for_a_model_is_checked() {
    let project = Sandbox::empty();
    let models = odd_project(&project);
    let output = Output::of(project.command(&["check", "--json"]).env("PATH", "/nowhere")).exits(1);
    assert_eq!(offenders(&output), models);
    output.says("models/old_file.sql\",\"line\":null,\"message\":\"the name versioned lacks");
}

#[test]
fn the_example_of_the_manual_prints_what_the_manual_says() {
    let models = ["dimensions/dim_users.sql", "staging/stg_users.sql", "fct_users.sql", "dimensions/customers.sql"];
    let project = project(&examples("docs/naming.md", "yaml")[0], &models);
    assert_eq!(project.run(&["check"]).exits(1).stdout, examples("docs/naming.md", "text")[0]);
    assert!(!project.path(".dagdeck").exists());
}

#[test]
fn a_rule_covers_its_folder_at_any_depth_and_the_deepest_wins() {
    let naming =
        "naming: {staging: [stg_, base_], dimensions: dim_, marts: m_, marts/finance: {pattern: '^fct_', except: old}}";
    let good = [
        "staging/base_a.sql",
        "eu/staging/crm/stg_b.sql",
        "staging/dimensions/dim_c.sql",
        "dimensions/staging/stg_d.sql",
        "marts/finance/eu/fct_e.sql",
        "marts/finance/old.sql",
        "finance/free.sql",
        "staging_area/free_too.sql",
    ];
    let bad = ["Staging/f.sql", "eu/staging/crm/g.sql", "marts/finance/m_h.sql", "staging/dimensions/stg_i.sql"];
    let output = project(naming, &[good.as_slice(), &bad].concat()).run(&["check", "--json"]).exits(1);
    assert_eq!(offenders(&output), bad.map(|path| format!("models/{path}")));
    output.says("rename it to stg_g").says("rename it to fct_h").says("rename it to dim_i");
}

#[test]
fn a_rule_that_matches_no_folder_only_warns() {
    let project = project("naming: {stagign: stg_}", &["staging/users.sql"]);
    project.run(&["check"]).exits(0).says("warning: dagdeck.yaml: the naming rule for stagign matches no folder");
    project.run(&["run"]).exits(0).says("stagign matches no folder");
}

#[test]
fn the_step_lists_every_offender_before_anything_runs() {
    let output =
        project("naming: {staging: stg_}", &["staging/a.sql", "staging/b.sql"]).run(&["run", "--json"]).exits(1);
    assert_eq!([output.state("a/names"), output.state("a/next")], ["failed", "skipped"]);
    assert_eq!(output.events("log").len(), 2);
    output.says("rename it to stg_a").says("rename it to stg_b");
}

#[test]
fn dataform_tables_and_views_go_by_their_compiled_names() {
    let project = Sandbox::with_config("naming: {staging: stg_}\nareas: {a: {steps: [{id: s, dataform: {}}]}}");
    project.write("workflow_settings.yaml", "defaultProject: p\ndefaultDataset: d\ndefaultLocation: US\n");
    let files = [
        ("renamed", "config {type: 'table', name: 'stg_fine'} SELECT 1 AS a"),
        ("stg_hidden", "config {type: 'view', name: 'hidden'} SELECT 1 AS a"),
        ("table", "config {type: 'incremental'} SELECT 1 AS a"),
        ("off", "config {type: 'table', disabled: true} SELECT 1 AS a"),
        ("source", "config {type: 'declaration'}"),
        ("rule", "config {type: 'assertion'} SELECT 1 AS a LIMIT 0"),
    ];
    for (name, code) in files {
        project.write(format!("definitions/staging/{name}.sqlx"), code);
    }
    let output = project.run(&["check", "--json"]).exits(1);
    assert_eq!(offenders(&output), ["definitions/staging/stg_hidden.sqlx", "definitions/staging/table.sqlx"]);
}

#[test]
fn github_gets_annotations_with_paths_from_the_top_of_the_repository() {
    let project = project("naming: {staging: stg_}", &["staging/a,b\n::stop.sql"]);
    shell(&project, "git init -q ..");
    let output = Output::of(project.command(&["check"]).env("GITHUB_ACTIONS", "true")).exits(1);
    let start =
        "::error file=project/models/staging/a%2Cb%0A%3A%3Astop.sql::the name a,b%0A::stop lacks the prefix stg_";
    assert!(output.stdout.starts_with(start) && output.stdout.lines().count() == 2, "{}", output.stdout);
    assert_eq!(project.run(&["check", "--format", "github"]).stdout, output.stdout);
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let project = project("naming: {staging: stg_}", &[]);
    let settings = "\u{feff}name: shop\r\nname: shop\r\nx: &paths {model-paths: [my models]}\r\n<<: *paths\r\n";
    project.write("dbt_project.yml", settings).write("my models/staging/a.sql", "select 1");
    project.write("my models/staging/b.sql", "\u{feff}{{ config(enabled=false) }}\r\nselect 1");
    assert_eq!(offenders(&project.run(&["check", "--json"])), ["my models/staging/a.sql"]);
}

#[test]
fn a_broken_dbt_project_is_named_with_its_cause() {
    let project = project("naming: {staging: stg_}", &[]);
    let aliases = (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1));
    let cases = [
        ("name: shop\nmodel-paths: [models".to_owned(), "line 2"),
        ("name: shop\nmodel-paths: [\"{{ env_var('UNSET_FOLDER') }}\"]".to_owned(), "UNSET_FOLDER is not set"),
        (format!("name: {}", "[".repeat(1000)), "dbt_project.yml"),
        (format!("a0: &a0 [x]\n{}", aliases.collect::<String>()), "limit"),
    ];
    for (settings, cause) in cases {
        project.write("dbt_project.yml", settings);
        project.run(&["check"]).exits(1).says("dbt_project.yml").says(cause);
    }
}

#[test]
fn a_model_that_would_loop_for_ever_does_not_hang_the_check() {
    let project = project("naming: {staging: stg_}", &[]);
    let loops = "{% for a in range(9999) %}{% for b in range(9999) %}{% for c in range(9999) %}enabled";
    project.write("models/staging/a.sql", format!("{loops}{}", "{% endfor %}".repeat(3)));
    assert_eq!(offenders(&project.run(&["check", "--json"])), ["models/staging/a.sql"]);
}

#[test]
fn a_broken_config_is_a_finding_too_where_a_program_reads_them() {
    let output = Sandbox::with_config("areas: {}\nnamign: {}").run(&["check", "--json"]).exits(2);
    assert!(output.json()["findings"][0]["message"].as_str().unwrap().contains("namign"));
}
