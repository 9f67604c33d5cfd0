//! The `dbt` step: its nodes, its retries and what it passes to dbt.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use dagdeck::dbt::Manifest;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{FIRST, Shop, actions, after, tool};
use crate::sandbox::{DAGDECK, Output};

#[test]
#[ignore = "needs dbt"]
fn every_kind_of_node_reports_and_a_failed_test_holds_back_what_follows() {
    let shop = Shop::empty();
    let properties = "models: [{name: clean, columns: [{name: id, data_tests: [unique]}]}]
snapshots: [{name: history, relation: ref('clean'), config: {unique_key: id, strategy: check, check_cols: all}}]
unit_tests: [{name: keeps_ids, model: last, given: [{input: ref('clean'), rows: [{id: 1}]}], expect: {rows: [{id: 1}]}}]";
    let batches = "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='seen', batch_size='year', begin='2024-01-01') }}";
    shop.write("seeds/raw.csv", "id\n1\n1\n")
        .write("models/inlined.sql", "{{ config(materialized='ephemeral') }} select id from {{ ref('raw') }}")
        .write("models/clean.sql", "select id from {{ ref('inlined') }}")
        .write("models/last.sql", "select id from {{ ref('clean') }}")
        .write("models/batched.sql", format!("{batches} select timestamp '2024-02-02' as seen"))
        .write("models/empty.sql", "")
        .write("models/properties.yml", properties);

    // There is no dagdeck.yaml.
    let output = shop.dagdeck("run --json").exits(1).says("\"dbt_target\":\"dev\"");
    assert_eq!(actions(&output, "succeeded"), ["batched", "clean", "inlined", "raw"]);
    assert_eq!(actions(&output, "failed"), ["unique_clean_id"]);
    assert_eq!(actions(&output, "skipped"), ["history", "keeps_ids", "last"]);
    assert_eq!(actions(&output, "running"), ["batched", "clean", "inlined", "raw", "unique_clean_id"]);
    let log = shop.dagdeck("logs clean").exits(0).says("OK created sql table model dev.clean").stdout;
    assert!(!log.contains("dev.raw"), "{log}");
    shop.dagdeck("logs unique_clean_id").exits(0).says("Got 1 result");

    shop.write("models/clean.sql", "select distinct id from {{ ref('inlined') }}");
    let output = shop.dagdeck("retry --json").exits(0);
    assert_eq!(actions(&output, "succeeded"), ["clean", "history", "keeps_ids", "last", "unique_clean_id"]);
    assert_eq!(actions(&shop.dagdeck("run keeps_ids --json").exits(0), "succeeded"), ["keeps_ids"]);
}

#[test]
#[ignore = "needs dbt"]
fn an_interrupted_step_resumes_and_leaves_nothing_unbuilt() {
    for (signal, code) in [(Signal::SIGINT, Some(130)), (Signal::SIGKILL, None)] {
        let shop = Shop::chain();
        shop.write("models/a.sql", "select uuid()::text as trail");
        let mut child =
            shop.start(DAGDECK, "run -e prod --json").env("SLOW", "1").stdout(Stdio::piped()).spawn().unwrap();
        let mut events = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert!(events.any(|event| event.contains(r#""node":"s/dbt/b","state":"running""#)));
        kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
        events.for_each(drop);
        assert_eq!(child.wait().unwrap().code(), code);

        let output = shop.dagdeck("retry -e prod --json").exits(0);
        assert_eq!(actions(&output, "running"), ["b", "c"], "{signal}");
        assert_eq!(output.announced(), ["S"]);
        assert_eq!(shop.trail("prod.c"), shop.trail("prod.a") + ">prod>prod");
    }
}

#[test]
#[ignore = "needs dbt"]
fn one_node_runs_alone_whatever_shares_its_name() {
    let shop = Shop::empty();
    let selectors = "selectors: [{name: usual, default: true, definition: {union: ['fqn:*', {exclude: [never]}]}}]";
    for model in ["orders", "orders/lines", "my folder/spaced", "my folder/other", "never"] {
        shop.write(format!("models/{model}.sql"), FIRST);
    }
    shop.write("selectors.yml", selectors);
    shop.dagdeck("run orders spaced").exits(0);
    assert_eq!(shop.tables("dev"), ["orders", "spaced"]);
    shop.dagdeck("run --exclude other").exits(0);
    assert_eq!(shop.tables("dev"), ["lines", "orders", "spaced"]);
}

#[test]
#[ignore = "needs dbt"]
fn steps_side_by_side_keep_their_own_vars_and_files() {
    let shop = Shop::empty();
    let model = "select $${{ var('word') }}|{{ var('day', '-') }}|{{ 'on' if var('flag') else 'off' }}$$ as trail";
    let config = r#"vars: {word: project, flag: false}
secrets: [TOKEN]
environments: {live: {dbt_target: prod}}
areas:
  s:
    steps:
      - {id: one, dbt: run -s one, vars: {word: 'it''s "a": {b}, --defer', day: "${session_date}"}}
      - {id: two, needs: [], dbt: "run -fs two --vars '{day: typed}' --target-path kept"}
      - {id: macro, dbt: run-operation tell}
      - {id: docs, dbt: docs generate}"#;
    shop.write("models/one.sql", model).write("models/two.sql", model).write("dagdeck.yaml", config);
    shop.write("macros/tell.sql", "{% macro tell() %}{{ log('token ' ~ env_var('TOKEN'), info=true) }}{% endmacro %}");
    let output =
        Output::of(shop.start(DAGDECK, "run --json --session 2027-01-04").env("TOKEN", "hunter2-hunter2")).exits(0);
    assert!(output.stdout.contains("\"token ") && !output.stdout.contains("hunter2"), "{}", output.stdout);
    assert_eq!(shop.trail("prod.one"), r#"it's "a": {b}, --defer|2027-01-04|off"#);
    assert_eq!(shop.trail("prod.two"), "project|typed|off");
    assert!(shop.read("kept/run_results.json").contains("model.shop.two"));
    assert!(!shop.path("target").exists() && !shop.path("logs").exists());
}

#[test]
#[ignore = "needs dbt"]
fn a_parse_error_or_a_mistyped_selection_is_no_success() {
    let shop = Shop::chain();
    shop.dagdeck("run -e prod").exits(0);
    shop.write("models/c.sql", after("absent"));
    let output = shop.dagdeck("run -e prod --json").exits(1).says("models/c.sql").says("absent");
    assert!(output.nodes("succeeded").is_empty());

    shop.write("models/c.sql", after("b"));
    shop.set_steps("{id: dbt, dbt: build -s tag:dialy}");
    shop.dagdeck("run -e prod").exits(1).says("the dbt selection `tag:dialy` matches nothing");
}

#[test]
#[ignore = "needs dbt"]
fn a_large_batch_is_selected_exactly_with_few_values() {
    let shop = Shop::empty();
    for number in 0..200 {
        let folder = ["", "shop/", "a b/", "m1/", "x,y[z]+/"][number % 5];
        shop.write(format!("models/{folder}m{number}.sql"), FIRST);
    }
    Output::of(&mut shop.start(tool("dbt"), "parse")).exits(0);
    let manifest = Manifest::read(&shop.path("target/manifest.json")).unwrap();
    for (stride, most_values) in [(3, 134), (67, 80)] {
        let wanted: Vec<usize> = (0..manifest.nodes.len()).filter(|at| at % stride != 2).collect();
        let values = dagdeck::dbt::selectors(&manifest, "run", &wanted);
        assert!(values.len() <= most_values, "{values:?}");
        let listed = Output::of(shop.start(tool("dbt"), "ls -q --output name -s").args(values)).exits(0).stdout;
        let expected: BTreeSet<&str> = wanted.iter().map(|&at| manifest.nodes[at].name.as_str()).collect();
        assert_eq!(listed.lines().collect::<BTreeSet<_>>(), expected);
    }
}

#[test]
#[ignore = "needs dbt"]
fn a_failed_hook_of_the_project_fails_the_step_also_on_a_retry() {
    for hook in ["on-run-start", "on-run-end"] {
        let shop = Shop::chain();
        let settings = shop.read("dbt_project.yml");
        shop.write("dbt_project.yml", format!("{settings}{hook}: select error('no grant')"));
        assert!(shop.dagdeck("run -e prod --json").exits(1).says("no grant").announced().is_empty());
        assert!(shop.dagdeck("retry -e prod --json").exits(1).says("no grant").announced().is_empty());
        shop.write("dbt_project.yml", settings);
        assert_eq!(shop.dagdeck("retry -e prod --json").exits(0).announced(), ["S"]);
    }
}
