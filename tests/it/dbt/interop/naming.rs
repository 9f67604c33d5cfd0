//! Naming rules during a run, beside dbt's own idea of a model, and as a pre-commit hook.

use super::{FIRST, Shop, actions, after, tool};
use crate::dbt::naming::{odd_project, offenders};
use crate::dbt::shell;
use crate::sandbox::{Output, repository};

fn example() -> Shop {
    let shop = Shop::empty();
    let config = "naming: {dimensions: dim_, staging: stg_}\nareas: {s: {steps: [{id: dbt, dbt: run}]}}";
    shop.write("dagdeck.yaml", config)
        .write("models/staging/stg_users.sql", FIRST)
        .write("models/dimensions/dim_users.sql", after("stg_users"))
        .write("models/fct_users.sql", after("dim_users"))
        .write("models/dimensions/customers.sql", after("stg_users"));
    shop
}

#[test]
#[ignore = "needs dbt"]
fn three_pass_and_one_fails_before_it_is_built() {
    let shop = example();
    let output = shop
        .dagdeck("run --json")
        .exits(1)
        .says("models/dimensions/customers.sql: the name customers lacks the prefix dim_");
    assert_eq!(actions(&output, "succeeded"), ["dim_users", "fct_users", "stg_users"]);
    assert_eq!(actions(&output, "failed"), ["customers"]);

    shop.write("models/report.sql", after("customers"));
    assert_eq!(actions(&shop.dagdeck("run --json").exits(1), "skipped"), ["report"]);
    assert_eq!(shop.tables("dev"), ["dim_users", "fct_users", "stg_users"]);

    shell(&shop, "mv models/dimensions/customers.sql models/dimensions/dim_customers.sql");
    shop.write("models/report.sql", after("dim_customers"));
    assert_eq!(actions(&shop.dagdeck("retry --json").exits(0), "succeeded"), ["dim_customers", "report"]);
}

#[test]
#[ignore = "needs dbt"]
fn check_and_dbt_agree_on_which_files_are_models() {
    let shop = Shop::empty();
    odd_project(&shop);
    let listed = Output::of(&mut shop.start(tool("dbt"), "ls -q --resource-type model -s package:shop --output path"));
    let mut theirs: Vec<String> = listed.exits(0).stdout.lines().map(Into::into).collect();
    theirs.sort();
    assert_eq!(offenders(&shop.dagdeck("check --json")), theirs);
}

#[test]
#[ignore = "needs pre-commit"]
fn the_pre_commit_hook_refuses_a_misnamed_model() {
    let shop = example();
    shop.write("../hooks/.pre-commit-hooks.yaml", std::fs::read(repository(".pre-commit-hooks.yaml")).unwrap());
    shell(&shop, "for folder in . ../hooks; do (cd $folder; git init -q; git add .; git commit -qm start); done");
    let hook = || {
        let mut command = shop.start(tool("pre-commit"), "try-repo ../hooks dagdeck-check");
        Output::of(command.env("PRE_COMMIT_HOME", shop.path("../pre-commit")))
    };
    hook().exits(1).says("rename it to dim_customers");
    shell(&shop, "git mv models/dimensions/customers.sql models/dimensions/dim_customers.sql");
    hook().exits(0).says("Passed");
}
