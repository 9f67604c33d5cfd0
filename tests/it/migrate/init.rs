//! `dagdeck init`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{CLOUD_BUILD, yaml};
use crate::sandbox::{Output, Sandbox};

fn files(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(root).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file());
    entries.map(|it| (it.path().strip_prefix(root).unwrap().to_owned(), std::fs::read(it.path()).unwrap())).collect()
}

/// A Dataform project of views, each as its name, tags and the names that it reads.
fn views(views: &[(&str, &str, &str)]) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write("workflow_settings.yaml", "defaultProject: p\ndefaultDataset: d\ndefaultLocation: EU\n");
    for (name, tags, reads) in views {
        let (tags, reads) = [tags, reads].map(|it| json!(it.split_whitespace().collect::<Vec<_>>())).into();
        let config = format!("config {{ type: 'view', tags: {tags}, dependencies: {reads} }}\nSELECT 1 AS n");
        sandbox.write(format!("definitions/{name}.sqlx"), config);
    }
    sandbox
}

/// Each area's upstreams and what its last step selects.
#[track_caller]
fn proposal(sandbox: &Sandbox, kind: &str) -> Value {
    let areas = yaml(sandbox, "dagdeck.yaml")["areas"].as_object().unwrap().clone();
    let summary = |area: &Value| json!([area["after"], area["steps"].as_array().unwrap().last().unwrap()[kind]]);
    areas.iter().map(|(name, area)| (name, summary(area))).collect()
}

#[test]
fn the_sample_is_written_whole_and_runs() {
    let sandbox = Sandbox::empty();
    sandbox.run(&["init", "--sample", "my shop"]).exits(0).says("dagdeck -C 'my shop' run");
    let (mut written, mut original) =
        (files(&sandbox.path("my shop")), files(&Sandbox::copy_of("sample-project").root()));
    original.retain(|path, _| !path.starts_with("dbt") && !path.starts_with("README.md"));
    let config = [&mut written, &mut original].map(|files| files.remove(Path::new("dagdeck.yaml")).unwrap());
    assert_eq!(config[0], [b"# yaml-language-server: $schema=./dagdeck.schema.json\n", &config[1][..]].concat());
    assert_eq!(written.remove(Path::new("dagdeck.schema.json")).unwrap(), sandbox.run(&["schema"]).stdout.as_bytes());
    assert!(written == original, "{:?} is not {:?}", written.keys(), original.keys());
    let output = sandbox.run(&["-C", "my shop", "run", "--json"]).exits(0);
    assert_eq!(output.announced(), ["ACCOUNT", "CUSTOMER", "SALES"]);
}

#[test]
fn nothing_is_written_if_a_file_is_in_the_way() {
    for (file, args) in [("workflow_settings.yaml", &["init", "--sample"][..]), ("dagdeck.yml", &["init"])] {
        let sandbox = Sandbox::empty();
        sandbox.write(file, "mine");
        sandbox.run(args).exits(2).says(file).says("--force");
        assert_eq!(files(&sandbox.root()), [(file.into(), b"mine".to_vec())].into());
    }
}

#[test]
fn an_empty_folder_gets_a_config_that_runs() {
    let sandbox = Sandbox::empty();
    sandbox.run(&["init"]).exits(0).says("--sample");
    sandbox.run(&["run", "--session", "2027-01-04"]).exits(0);
    assert_eq!(sandbox.query("dev", "SELECT day FROM demo.days"), json!([{"day": "2027-01-04"}]));
}

#[test]
fn a_dataform_project_gets_ordered_areas_and_capped_environments() {
    let sandbox = Sandbox::copy_of(CLOUD_BUILD);
    sandbox.run(&["init"]).exits(0).says("dagdeck import cloudbuild");
    let config = yaml(&sandbox, "dagdeck.yaml");
    assert_eq!(
        config["areas"],
        json!({
            "load": {"steps": [{"id": "build", "dataform": {"tags": ["load"]}}]},
            "stock": {"after": ["load"], "steps": [{"id": "build", "dataform": {"tags": ["stock"]}}]},
            "shipping": {"after": ["stock"], "steps": [
                {"id": "unit-tests", "dataform": {"tags": ["shipping"], "test": true}},
                {"id": "build", "dataform": {"tags": ["shipping"]}},
            ]},
        })
    );
    let bigquery = |cap| json!({"project": "depot-live", "location": "EU", "max_bytes_billed": cap});
    assert_eq!(
        config["environments"],
        json!({
            "dev": {"bigquery": bigquery("100GB"), "schema_suffix": "dev", "defer_to": "prod"},
            "prod": {"bigquery": bigquery("1TB"), "protected": true},
        })
    );
    sandbox.run(&["check"]).exits(0);
}

#[test]
fn dev_never_gets_the_suffix_that_the_settings_give_prod() {
    let sandbox = views(&[("a", "", "")]);
    sandbox.write("workflow_settings.yaml", sandbox.read("workflow_settings.yaml") + "datasetSuffix: dev\n");
    sandbox.run(&["init"]).exits(0);
    let environments = &yaml(&sandbox, "dagdeck.yaml")["environments"];
    assert_eq!(["dev", "prod"].map(|name| &environments[name]["schema_suffix"]), ["dev_dev", "dev"]);
    assert_eq!(proposal(&sandbox, "dataform"), json!({"main": [null, {}]}));
}

#[test]
fn untagged_actions_get_a_home_and_tags_that_read_each_other_share_an_area() {
    let sandbox = views(&[
        ("calendar", "", ""),
        ("hr", "hr all", "calendar"),
        ("hr_report", "all", "hr"),
        ("orders", "sales all", "calendar"),
        ("invoices", "billing all", "orders"),
        ("paid", "sales all", "invoices"),
        ("board", "all", "hr paid"),
    ]);
    sandbox.run(&["init"]).exits(0).says("sales, billing depend on each other");
    assert_eq!(
        proposal(&sandbox, "dataform"),
        json!({
            "shared": [null, {"actions": ["d.calendar"]}],
            "sales": [["shared"], {"tags": ["sales", "billing"]}],
            "hr": [["shared"], {"tags": ["hr"], "actions": ["d.hr_report"]}],
            "other": [["sales", "hr"], {"actions": ["d.board"]}],
        })
    );
}

#[test]
fn a_project_that_does_not_compile_is_refused_with_its_fault() {
    let sandbox = views(&[("a", "", "absent")]);
    sandbox.run(&["init"]).exits(2).says("definitions/a.sqlx");
    assert!(!sandbox.path("dagdeck.yaml").exists());
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 25, ..crate::config::seeded() })]

    #[test]
    fn any_proposal_passes_check(actions in prop::collection::vec(("([a-dA] |daily ){0,2}", any::<[u8; 2]>()), 1..12)) {
        let owned: Vec<_> = actions.iter().zip(0u8..).map(|((tags, reads), index)| {
            let reads = reads.iter().map(|read| read % (2 * index + 1)).filter(|&read| read < index);
            (format!("v{index}"), tags, reads.map(|read| format!("v{read} ")).collect::<String>())
        }).collect();
        let sandbox = views(&owned.iter().map(|(name, tags, reads)| (&**name, &***tags, &**reads)).collect::<Vec<_>>());
        sandbox.run(&["init"]).exits(0);
        sandbox.run(&["check"]).exits(0);
    }
}

/// Customers and orders, with a test of both, and a profile on DuckDB.
fn dbt_project() -> Sandbox {
    let sandbox = Sandbox::empty();
    let profile = "shop:\n  target: mine\n  outputs:\n    mine: {type: duckdb, path: mine.duckdb}\n    \
        production: {type: duckdb, path: production.duckdb}\n";
    let tests = "models:\n- name: orders\n  columns:\n  - name: id\n    data_tests:\n    - not_null\n    \
        - relationships: {name: known, arguments: {to: ref('customers'), field: id}}\n";
    sandbox
        .write("dbt/dbt_project.yml", "name: shop\nprofile: shop\nmodels: {shop: {crm: {+tags: [crm]}}}\n")
        .write("dbt/profiles.yml", profile)
        .write("dbt/models/base.sql", "SELECT 1 AS id")
        .write("dbt/models/crm/customers.sql", "SELECT id FROM {{ ref('base') }}")
        .write("dbt/models/orders.sql", "{{ config(tags=['sales']) }} SELECT id FROM {{ ref('customers') }}")
        .write("dbt/models/tests.yml", tests);
    sandbox
}

#[test]
fn without_dbt_its_profile_still_gives_the_environments() {
    let sandbox = dbt_project();
    let output = |project| format!("{{type: bigquery, project: \"{project}\", location: EU, dataset: d}}");
    let (prod, mine) = (output("live"), output("{{ env_var('ABSENT', 'sandbox') }}"));
    sandbox.write("dbt/profiles.yml", format!("shop: {{target: prod, outputs: {{prod: {prod}, mine: {mine}}}}}"));
    Output::of(sandbox.command(&["init"]).env("PATH", "")).exits(0).says("cannot run dbt");
    let config = yaml(&sandbox, "dagdeck.yaml");
    let bigquery = |project, cap| json!({"project": project, "location": "EU", "max_bytes_billed": cap});
    assert_eq!(
        config["environments"],
        json!({
            "dev": {"bigquery": bigquery("sandbox", "100GB"), "dbt_target": "mine"},
            "prod": {"bigquery": bigquery("live", "1TB"), "dbt_target": "prod", "protected": true},
        })
    );
    assert_eq!(
        [&config["dbt"], &proposal(&sandbox, "dbt")],
        [&json!({"dir": "dbt"}), &json!({"main": [null, "build"]})]
    );
}

mod interop {
    use super::*;

    #[test]
    #[ignore = "needs dbt"]
    fn a_dbt_project_gets_areas_that_run_each_node_once() {
        let sandbox = dbt_project();
        let path = format!("{}:{}", std::env::var("DBT_BIN").unwrap(), std::env::var("PATH").unwrap());
        let run = |args: &[&str]| Output::of(sandbox.command(args).env("PATH", &path)).exits(0);
        run(&["init"]);
        assert!(!sandbox.path("dbt/target").exists());
        let select = |what| format!("build --select {what} --indirect-selection cautious");
        assert_eq!(
            proposal(&sandbox, "dbt"),
            json!({
                "shared": [null, select("base")],
                "crm": [["shared"], select("tag:crm")],
                "sales": [["crm"], select("tag:sales known")],
            })
        );
        let mut built = run(&["run", "--json"]).nodes("succeeded");
        built.retain(|node| node.matches('/').count() == 2);
        built.sort();
        let sales = ["known", "not_null_orders_id", "orders"].map(|name| format!("sales/build/{name}"));
        assert_eq!(built, ["crm/build/customers", &sales[0], &sales[1], &sales[2], "shared/build/base"]);
    }
}
