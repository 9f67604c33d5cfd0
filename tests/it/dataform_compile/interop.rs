//! Comparing with the official CLI, and compiling through it.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{FIXTURES, action, fails, fixture, graph, project, words};
use crate::sandbox::{Output, Sandbox};

/// Gives a project the official core and CLI as its own packages, and returns the CLI.
fn install(project: &Sandbox) -> PathBuf {
    let packages = PathBuf::from(std::env::var_os("DATAFORM_PACKAGES").expect("source .ci/setup/compiler.sh"));
    for file in ["package.json", "bundle.js"] {
        let file = format!("@dataform/core/{file}");
        project.write(format!("node_modules/{file}"), std::fs::read(packages.join(&file)).unwrap());
    }
    if !project.path("package.json").exists() {
        project.write("package.json", "{}");
    }
    let settings = project.read("workflow_settings.yaml");
    if settings.contains("dataformCoreVersion") {
        project.write("workflow_settings.yaml", settings.replace("dataformCoreVersion", "#"));
    }
    std::fs::create_dir(project.path("node_modules/.bin")).unwrap();
    let cli = project.path("node_modules/.bin/dataform");
    std::os::unix::fs::symlink(packages.join(".bin/dataform"), &cli).unwrap();
    cli
}

fn without_additions(mut graph: Value) -> Value {
    for test in graph.get_mut("tests").and_then(Value::as_array_mut).into_iter().flatten() {
        test.as_object_mut().unwrap().retain(|key, _| !["testedTarget", "preOps", "tags"].contains(&key.as_str()));
    }
    for declaration in graph.get_mut("declarations").and_then(Value::as_array_mut).into_iter().flatten() {
        declaration.as_object_mut().unwrap().retain(|_, value| value != "definitions/actions.yaml");
    }
    without_defaults(&mut graph);
    graph
}

/// The official CLI prints an empty value or leaves it out, by how the config was written.
fn without_defaults(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(without_defaults),
        Value::Object(fields) => fields.retain(|_, value| {
            without_defaults(value);
            ![json!(""), json!({}), json!(false)].contains(value)
        }),
        _ => {}
    }
}

/// Every field of every action, with its SQL to the byte.
fn compare(project: &Sandbox) {
    let cli = install(project);
    for (own, theirs) in [
        (&[][..], &[][..]),
        (&["--schema-suffix=pr7", "--var=branch=south"], &["--schema-suffix=pr7", "--vars=branch=south"]),
    ] {
        let own = without_additions(project.run(&[&["compile", "--json"], own].concat()).exits(0).json());
        let official = Output::of(project.program(&cli).args(["compile", "--json", "--timeout=5m"]).args(theirs));
        let official = without_additions(official.exits(0).json());
        for (key, list) in official.as_object().unwrap() {
            for (index, item) in list.as_array().into_iter().flatten().enumerate() {
                assert!(&own[key][index] == item, "{}\nis not the official\n{item}", own[key][index]);
            }
        }
        assert_eq!(own, official);
    }
}

#[test]
#[ignore = "needs the official CLI"]
fn each_fixture_compiles_as_the_official_cli_compiles_it() {
    FIXTURES.into_iter().for_each(|name| compare(&fixture(name)));
}

#[test]
#[ignore = "needs the official CLI"]
fn what_only_the_official_cli_has_compiles_and_runs_through_it() {
    let project = project(&[
        ("price.js", "publish('price', {type: 'table'}).query(`SELECT '${(1234.5).toLocaleString('en-US')}' AS a`);"),
        (
            "shown.sqlx",
            "config { type: 'view' } SELECT a, '${dataform.projectConfig.vars.unit}' AS b FROM ${ref('price')}",
        ),
    ]);
    let config = "vars: {unit: EUR}\nareas: {all: {steps: [{id: build, dataform: {}}]}}\n";
    project.write("dagdeck.yaml", config);
    assert!(super::faults(&project)[0].contains("compiler: cli"));

    install(&project);
    project.write("dagdeck.yaml", format!("dataform: {{compiler: cli}}\n{config}"));
    assert_eq!(words(&action(&graph(&project), "price")["query"]), "SELECT '1,234.5' AS a");
    project.run(&["run", "--no-tui", "--schema-suffix=x"]).exits(0);
    assert_eq!(project.query("dev", "SELECT * FROM d_x.shown"), json!([{"a": "1,234.5", "b": "EUR"}]));

    project.write("definitions/price.js", "publish('price', 'SELECT 1;');");
    fails(&project, "definitions/price.js", "Semi-colons");
}
