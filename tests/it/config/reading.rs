//! A right config gives the right project, however it was saved.

use std::time::Duration;

use dagdeck::config::{CommandLine, Compiler, ManifestSource, StepKind};
use dagdeck::model::{NodeId, NodeKind};

use super::{load, project, with_steps};
use crate::sandbox::Sandbox;

const EVERYTHING: &str = include_str!("../../fixtures/config/everything.yaml");

#[test]
fn every_section_reaches_the_project() {
    let project = project(EVERYTHING);
    assert_eq!((&*project.name, project.timezone.iana_name()), ("depot", Some("Europe/Berlin")));
    assert_eq!((project.history.keep_runs, project.history.keep_days), (50, 30));
    assert_eq!(project.secrets, ["API_TOKEN"]);
    assert_eq!(project.environments["dev"].sample_rows, Some(10_000));
    let live = &project.environments["live"];
    let (bigquery, pubsub) = (live.bigquery.as_ref().unwrap(), live.pubsub.as_ref().unwrap());
    assert_eq!(bigquery.max_bytes_billed, Some(500_000_000_000));
    assert_eq!(pubsub.credentials, Some(project.root.join("keys/live.json")));
    assert_eq!((&*pubsub.project, live.topic(), live.protected), ("depot-live", "builds", true));
    assert_eq!((project.dataform.compiler, &project.dataform.dir), (Compiler::Cli, &project.root));
    assert!(
        matches!(&project.dbt.manifest, Some(ManifestSource::Branch { files, .. }) if files == &["out/manifest.json"])
    );
    let folders: Vec<_> = project.naming.0.iter().map(|rule| (&*rule.folder, rule.prefixes.len())).collect();
    assert_eq!(folders, [("facts", 1), ("raw", 2), ("marts/stock", 0)]);
    assert_eq!(project.areas.values().map(|area| area.subject()).collect::<Vec<_>>(), ["STOCK", "CARRIERS", "SHIP"]);

    let steps = &project.areas["shipping"].steps;
    assert_eq!(steps["arrived"].policy.timeout, Some(Duration::from_secs(12 * 3600)));
    assert!(matches!(&steps["arrived"].kind, StepKind::Wait(wait) if wait.updated_after.unwrap().get_hours() == -1));
    assert!(matches!(&steps["models"].kind, StepKind::Dbt(args) if args == &["build", "-s", "tag:a tag:b", "--defer"]));
    let policy = &steps["export"].policy;
    assert_eq!((policy.retries, policy.retry_delay, policy.allow_failure), (2, Some(Duration::from_secs(10)), true));
}

#[test]
fn steps_follow_each_other_unless_they_say_needs() {
    let outline = project(EVERYTHING).outline();
    let lines = outline
        .iter()
        .map(|spec| format!("{} <{}>", spec.id, spec.needs.iter().map(NodeId::name).collect::<Vec<_>>().join(" ")));
    assert_eq!(
        lines.collect::<Vec<_>>().join(", "),
        "stock <>, stock/names <>, stock/tests <names>, stock/build <tests>, stock/on_failure <>, carriers <>, \
         shipping <stock carriers>, shipping/arrived <>, shipping/purge <arrived>, shipping/models <purge>, \
         shipping/export <arrived>, shipping/tell <>"
    );
    assert!(outline[4].handler && outline[5].kind == NodeKind::External);
}

#[test]
fn only_areas_is_required() {
    let project = project("areas: {a: {steps: {run: make}}}");
    assert_eq!(project.environment(None).unwrap().name, "dev");
    assert_eq!((&*project.name, project.timezone.iana_name()), ("project", Some("UTC")));
    assert_eq!((project.history.keep_runs, project.history.keep_days), (200, 30));
    assert!(project.step(&NodeId::new("a/run")).is_some());
}

#[test]
fn a_protected_environment_is_never_the_default() {
    let areas = with_steps(&["run: x"]);
    let mixed = project(&format!("environments:\n  prod: {{protected: true}}\n  test:\n{areas}"));
    assert_eq!(mixed.environment(None).unwrap().name, "test");
    assert!(mixed.environment(Some("prd")).unwrap_err().contains("did you mean `prod`"));
    let locked = project(&format!("environments:\n  prod: {{protected: true}}\n{areas}"));
    assert!(locked.environment(None).unwrap_err().contains("--env"));
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let clean = format!("{EVERYTHING}      - id: script\n        run: |\n          one\n          two\n");
    let sandbox = Sandbox::with_config(&clean);
    let expected = format!("{:?}", load(&sandbox).unwrap());
    sandbox.write("dagdeck.yaml", format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    assert_eq!(format!("{:?}", load(&sandbox).unwrap()), expected);
}

#[test]
fn numbers_and_dates_keep_their_spelling() {
    let vars =
        "vars: {a: 007, b: 1.10, c: 2027-01-04, d: 1e3, e: no, f: 0x1F, g: 12:30, h: 123456789012345678901234, 9: ü}";
    let project = project(&format!("{vars}\n{}", with_steps(&["{id: 01, run: [sleep, 0.50]}"])));
    let values: Vec<_> = project.vars.values().map(String::as_str).collect();
    assert_eq!(values, ["ü", "007", "1.10", "2027-01-04", "1e3", "no", "0x1F", "12:30", "123456789012345678901234"]);
    let kind = &project.areas["a"].steps["01"].kind;
    assert!(matches!(kind, StepKind::Run(CommandLine::Arguments(words)) if words == &["sleep", "0.50"]));
}

#[test]
fn own_keys_win_over_merged_ones_and_earlier_merges_over_later() {
    let project = project(
        "x-slow: &slow {timeout: 1h, retries: 1}\nx-flaky: &flaky {retries: 5, retry_delay: 2s, run: shared}\n\
         areas:\n  données:\n    steps:\n      - &first {id: 注文, timeout: 2h, <<: [*slow, *flaky]}\n      - {<<: *first, id: b}\n",
    );
    for step in project.areas["données"].steps.values() {
        assert_eq!((step.policy.timeout, step.policy.retries), (Some(Duration::from_secs(7200)), 1));
        assert_eq!(step.policy.retry_delay, Some(Duration::from_secs(2)));
    }
    assert_eq!(project.areas["données"].steps.keys().collect::<Vec<_>>(), ["注文", "b"]);
    assert_eq!(project.areas["données"].subject(), "DONNÉES");
}

#[test]
fn an_area_takes_the_nearest_upstream_schedule() {
    let project = project(
        "areas:\n  last: {after: [middle, near], steps: {run: x}}\n  middle: {after: far, steps: {run: x}}\n  \
         far: {schedule: '0 * * * *', external: true}\n  near: {schedule: '0 6 * * *', external: true}\n  \
         alone: {steps: {run: x}}",
    );
    let text = |area| project.schedule_of(area).map(|schedule| &*schedule.text);
    assert_eq!([text("last"), text("middle"), text("alone")], [Some("0 6 * * *"), Some("0 * * * *"), None]);
}
