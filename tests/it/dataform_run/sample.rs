//! The sample shop, as its README tells it.

use serde_json::json;

use super::{actions, dagdeck, exists, rows};
use crate::background::Background;
use crate::config::manual::{blocks, paste};
use crate::sandbox::Sandbox;

const REVENUE: &str = "SELECT region, orders, revenue FROM shop.rpt_daily_sales ORDER BY order_date, region";

fn shop() -> Sandbox {
    Sandbox::copy_of("sample-project")
}

fn one_day() -> serde_json::Value {
    json!([["AMER", 1, 177.0], ["EMEA", 4, 402.5], ["OTHER", 1, 111.0]])
}

#[test]
fn a_fresh_checkout_builds_the_three_areas_in_order_and_again() {
    let shop = shop();
    for _ in 0..2 {
        let run = dagdeck(&shop, "run --session 2028-03-01").exits(0);
        assert_eq!(run.announced(), ["ACCOUNT", "CUSTOMER", "SALES"]);
        assert!(actions(&run, "succeeded").len() >= 12);
        assert_eq!(rows(&shop, "dev", REVENUE), one_day());
    }
    let top = rows(&shop, "dev", "SELECT place, account_name FROM shop.rpt_top_accounts ORDER BY place LIMIT 2");
    assert_eq!(top, json!([[1, "Corner Bakery"], [2, "Night Owl Diner"]]));
    assert!(!exists(&shop, "prod", "shop.dim_accounts"));
}

#[test]
fn it_runs_with_no_options_and_passes_its_own_check() {
    let shop = shop();
    shop.run(&["check"]).exits(0);
    shop.run(&["run", "--no-tui"]).exits(0);
    assert_eq!(rows(&shop, "dev", REVENUE), one_day());
}

#[test]
fn each_session_adds_its_day_in_any_order() {
    let shop = shop();
    dagdeck(&shop, "run --session 2028-03-01").exits(0);
    dagdeck(&shop, "run sales --session 2027-01-01").exits(0);
    let days = rows(&shop, "dev", "SELECT order_date, COUNT(*) AS n FROM shop.fct_orders GROUP BY 1 ORDER BY 1");
    assert_eq!(days, json!([["2026-12-31", 6], ["2028-02-29", 6]]));
}

#[test]
fn one_area_runs_and_announces_alone() {
    let shop = shop();
    dagdeck(&shop, "run account").exits(0);
    let run = dagdeck(&shop, "run customer").exits(0);
    assert_eq!(run.announced(), ["CUSTOMER"]);
    assert!(run.nodes("running").iter().all(|node| node.starts_with("customer")));
}

#[test]
fn the_bad_row_stops_the_chain_until_it_is_deleted() {
    let shop = shop();
    let run = dagdeck(&shop, "run --var bad_row=true").exits(1).says("Overdrawn Ltd");
    assert_eq!(actions(&run, "failed"), ["shop_checks.accounts_are_valid"]);
    assert_eq!([run.state("account/build"), run.state("customer"), run.state("sales")], ["skipped"; 3]);
    assert!(run.announced().is_empty());

    shop.run(&["query", "DELETE FROM raw.accounts WHERE account_id = 99"]).exits(0);
    let retry = dagdeck(&shop, "retry").exits(0);
    assert_eq!(retry.announced(), ["ACCOUNT", "CUSTOMER", "SALES"]);
    assert!(!actions(&retry, "running").contains(&"raw.accounts".to_owned()));
}

#[test]
fn the_commands_of_its_readme_do_what_it_says() {
    let shop = shop();
    let readme = shop.read("README.md").replace("cd sample-project\n", "");
    let scripts: Vec<&str> = blocks(&readme).into_iter().map(|(_, script)| script).collect();
    let [first, bad_row, mend, late, release, borrow] = scripts[..] else { panic!("{scripts:?}") };
    paste(&shop, first).exits(0).says("Corner Bakery");
    paste(&shop, bad_row).exits(1).says("Overdrawn Ltd");
    paste(&shop, mend).exits(0).says("subjectArea=SALES");
    paste(&shop, bad_row).exits(1);
    shop.run(&["run"]).exits(0);

    let mut waiting = Background::start(&mut shop.command(&late.split_whitespace().skip(1).collect::<Vec<_>>()));
    waiting.hears("sales/landed waiting");
    let late_day = "SELECT amount_cents FROM shop.fct_orders WHERE order_date = '2027-05-01' AND category = 'equipment' \
                    AND customer_id = 10";
    assert_eq!(rows(&shop, "dev", late_day), json!([]));
    paste(&shop, release).exits(0);
    waiting.wait().exits(0);
    assert_eq!(rows(&shop, "dev", late_day), json!([[5900]]));

    paste(&shop, borrow).exits(0).says("shop.fct_orders from prod");
    assert_eq!(rows(&shop, "dev", REVENUE), one_day());
}

#[test]
fn with_only_prod_built_one_table_in_dev_has_the_right_rows_and_nothing_else_is_built() {
    let shop = shop();
    dagdeck(&shop, "run -e prod").exits(0);
    let run = dagdeck(&shop, "run rpt_daily_sales").exits(0).says("shop.fct_orders from prod");
    assert_eq!(actions(&run, "running"), ["shop.rpt_daily_sales"]);
    assert_eq!(rows(&shop, "dev", REVENUE), one_day());
    assert!(!exists(&shop, "dev", "shop.fct_orders") && !exists(&shop, "dev", "shop.dim_customers"));
}
