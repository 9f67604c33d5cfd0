//! Which environment each model reads from.

use serde_json::Value;

use super::{Shop, actions, after};
use crate::dbt::{WRAPPER, beside, shell};
use crate::sandbox::{DAGDECK, Output};

#[test]
#[ignore = "needs dbt"]
fn the_wrapper_builds_c_in_dev_from_prods_b() {
    let shop = Shop::chain().deployed();
    Output::of(&mut shop.start(WRAPPER, "dbt run -s c")).exits(1);
    Output::of(&mut shop.start(WRAPPER, "dbt run -s c --defer")).exits(0);
    assert_eq!((shop.tables("dev"), shop.trail("dev.c")), (vec!["c".into()], "prod>prod>dev".into()));

    shop.write("models/b.sql", after("a"));
    assert_eq!(shop.dagdeck("dbt ls -q -s state:modified+ --output name").exits(0).stdout, "b\nc\n");
}

#[test]
#[ignore = "needs dbt"]
fn a_step_reads_from_prod_what_is_missing_deferred_or_favoured() {
    let shop = Shop::chain().deployed();
    let output = shop.dagdeck("run c --json").exits(0).says("reads shop.prod.b from prod");
    assert_eq!(actions(&output, "succeeded"), ["c"]);
    assert_eq!((shop.tables("dev"), shop.trail("dev.c")), (vec!["c".into()], "prod>prod>dev".into()));
    shop.dagdeck("run c --no-defer").exits(1);

    let cases = [
        ("run", "dev>dev>dev"),
        ("run --defer-node b", "prod>prod>dev"),
        ("run c", "dev>dev>dev"),
        ("run b+ --favor-state", "prod>dev>dev"),
    ];
    for (line, trail) in cases {
        shop.dagdeck(line).exits(0);
        assert_eq!(shop.trail("dev.c"), trail, "{line}");
    }
    assert_eq!(shop.trail("prod.c"), "prod>prod>prod");
}

#[test]
#[ignore = "needs dbt"]
fn a_retry_that_favours_prod_still_reads_what_the_run_has_built() {
    let shop = Shop::chain().deployed();
    shop.write("models/c.sql", after("b") + "where error('not yet')");
    shop.dagdeck("run b+ --favor-state").exits(1);
    shop.write("models/c.sql", after("b"));
    assert_eq!(actions(&shop.dagdeck("retry --json").exits(0), "succeeded"), ["c"]);
    assert_eq!(shop.trail("dev.c"), "prod>dev>dev");
}

#[test]
#[ignore = "needs dbt"]
fn plan_and_changed_follow_a_macro_as_dbt_does() {
    let shop = Shop::chain();
    let macro_file = |body: &str| format!("{{% macro keep() %}}{body}{{% endmacro %}}");
    shop.write("macros/keep.sql", macro_file("true")).write("models/b.sql", after("a") + "where {{ keep() }}");
    let shop = shop.deployed();
    shop.dagdeck("run --changed").exits(0).says("nothing has changed");

    shop.write("macros/keep.sql", macro_file("1 = 1"));
    assert_eq!(actions(&shop.dagdeck("run --changed --json").exits(0), "succeeded"), ["b", "c"]);
    assert_eq!(shop.trail("dev.c"), "prod>dev>dev");

    let plan = shop.dagdeck("plan --json").exits(0).json();
    let field = |name: &str| {
        plan["nodes"].as_array().unwrap().iter().filter_map(|node| node.get(name)).collect::<Vec<&Value>>()
    };
    assert_eq!(field("origin"), ["borrowed", "modified", "built_here"]);
    assert_eq!(field("dbt_target"), ["dev"]);
    assert_eq!(plan["manifest"]["commit"], shell(&shop, "git rev-parse origin/gh-pages").trim());
    assert_eq!(plan["manifest"]["dbt_version"], "1.12.6");

    // Prod has no manifest to compare with, so it compares with a commit.
    assert_eq!(actions(&shop.dagdeck("run -e prod --changed=HEAD --json").exits(0), "succeeded"), ["b", "c"]);
}

#[test]
#[ignore = "needs dbt"]
fn without_its_remote_a_step_stops_unless_told_not_to_fetch() {
    let shop = Shop::chain().deployed();
    Output::of(&mut shop.start(DAGDECK, "fetch-files")).exits(0);
    std::fs::remove_dir_all(beside(&shop, "remote.git")).unwrap();
    shop.dagdeck("run c").exits(1).says("cannot fetch from origin/gh-pages").says("--no-fetch");
    shop.dagdeck("retry --no-fetch").exits(0);
    assert_eq!(shop.trail("dev.c"), "prod>prod>dev");
}

#[test]
#[ignore = "needs dbt"]
fn hooks_and_operations_in_dev_do_not_write_to_prod() {
    let shop = Shop::chain().deployed();
    shop.write("macros/wipe.sql", "{% macro wipe(name) %}{% if execute %}{% do run_query('drop table if exists ' ~ ref(name)) %}{% do adapter.commit() %}{% endif %}{% endmacro %}");
    shop.write("models/c.sql", "{{ config(post_hook=\"DELETE FROM {{ ref('b') }}\") }}".to_owned() + &after("b"));
    shop.dagdeck("run c").exits(1).says("b is not read from production, because this step writes to it");
    shop.dagdeck("run c --defer-node b").exits(1).says("b is deferred, but this step writes to it");

    for write in ["{{ wipe('b') }}", "{% do adapter.truncate_relation(ref('b')) if execute %}"] {
        shop.write("models/c.sql", write.to_owned() + &after("b"));
        shop.dagdeck("run c").exits(1).says("b is not read from production, because this step writes to it");
    }
    // dbt's own macros that only read a table leave it deferred.
    let reads = "{% set columns = adapter.get_columns_in_relation(ref('b')) %}{% do load_relation(ref('b')) %}";
    shop.write("models/c.sql", reads.to_owned() + &after("b"));
    shop.dagdeck("run c").exits(0).says("reads shop.prod.b from prod");

    let hook = "on-run-end: \"drop table if exists {{ ref('a') | string }}\"";
    shop.write("models/c.sql", after("b")).write("dbt_project.yml", shop.read("dbt_project.yml") + hook);
    shop.set_steps("{id: dbt, dbt: run -s c}, {id: wipe, dbt: \"run-operation wipe --args '{name: b}'\"}");
    shop.dagdeck("run").exits(0);
    assert_eq!(["prod.a", "prod.b", "dev.c"].map(|table| shop.trail(table)), ["prod", "prod>prod", "prod>prod>dev"]);
}

#[test]
#[ignore = "needs dbt"]
fn a_step_can_clone_select_by_state_and_be_deferred_whole() {
    let shop = Shop::chain().deployed();
    shop.write("models/c.sql", after("b") + "-- edited");
    shop.set_steps("{id: copy, dbt: clone -s a}, {id: middle, dbt: run -s b}, {id: slim, dbt: run -s state:modified}");
    assert_eq!(actions(&shop.dagdeck("run --json").exits(0), "succeeded"), ["a", "b", "c"]);
    assert_eq!(shop.trail("dev.c"), "prod>dev>dev");
    shop.dagdeck("run slim --defer-node middle").exits(0);
    assert_eq!(shop.trail("dev.c"), "prod>prod>dev");
}
