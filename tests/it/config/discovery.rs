//! Which project a folder belongs to.

use dagdeck::config::{self, Project, StepKind};
use dagdeck::model::{NodeId, Vars};

use crate::sandbox::Sandbox;

fn found(sandbox: &Sandbox, dir: &str) -> Project {
    config::load(&sandbox.path(dir), &Vars::new()).unwrap()
}

#[test]
fn a_dataform_or_dbt_project_needs_no_config() {
    for (marker, is_dbt) in [("workflow_settings.yaml", false), ("dataform.json", false), ("dbt_project.yml", true)] {
        let sandbox = Sandbox::empty();
        sandbox.write(marker, "").write("models/a.sql", "");
        let project = found(&sandbox, "models");
        assert_eq!((&project.root, &project.file), (&sandbox.root(), &None));
        assert_eq!(matches!(project.step(&NodeId::new("main/build")).unwrap().kind, StepKind::Dbt(_)), is_dbt);
    }
}

#[test]
fn a_config_above_counts_only_if_it_knows_the_nearer_project() {
    let sandbox = Sandbox::with_config("dbt: {dir: ./mine/}\nareas: {a: {steps: {dbt: build}}}");
    sandbox.write("mine/dbt_project.yml", "").write("other/dbt_project.yml", "");
    assert_eq!(found(&sandbox, "mine").root, sandbox.root());
    assert_eq!(found(&sandbox, "other").root, sandbox.path("other"));
}

#[test]
fn the_search_stops_at_the_top_of_a_repository() {
    let sandbox = Sandbox::with_config("areas: {a: {steps: {run: x}}}");
    sandbox.write("clone/.git/HEAD", "");
    let error = config::load(&sandbox.path("clone"), &Vars::new()).unwrap_err();
    assert!(error.is_no_project() && error.to_string().contains("dagdeck init"));
}
