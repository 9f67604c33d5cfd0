//! The sample shop in the TUI: actions, rows, waits and defer.

use super::terminal::Terminal;
use crate::sandbox::Sandbox;

const ACCOUNTS: &str = "definitions/sources/accounts.sqlx";

fn shop() -> Sandbox {
    Sandbox::copy_of("sample-project")
}

/// The word that follows a label on the screen.
fn after(screen: &str, label: &str) -> Option<String> {
    Some(screen.split(label).nth(1)?.split(' ').next()?.to_owned())
}

#[test]
fn a_failed_assertion_shows_its_rows_and_the_chain_finishes_once_the_file_is_mended() {
    let sandbox = shop();
    let (file, strict) = ("definitions/sources/accounts_are_valid.sqlx", "SELECT * FROM ${ref('accounts')}");
    let source = sandbox.read(file);
    sandbox.write(file, format!("config {{ type: 'assertion', tags: ['source_checks'] }}\n{strict}"));
    let mut tui = Terminal::open(&sandbox, &["run"]);
    tui.run_is(1, "failed").shows("account/checks/shop_checks.accounts_are_valid", "failed").sees("Summit Hostel");
    sandbox.write(file, source);
    tui.keys("r").run_is(1, "succeeded").keys("q").exits(0);
}

#[test]
fn an_action_shows_its_sql_and_its_rows() {
    let sandbox = shop();
    let mut tui = Terminal::open(&sandbox, &["run"]);
    tui.run_is(1, "succeeded").find("account/sources/raw.products").keys("c").sees("CREATE OR REPLACE");
    assert_ne!(tui.cell("CREATE").fgcolor(), vt100::Color::Default);
    tui.keys("P").sees("category   price_cents").sees("FILTER-100  supplies   425");
    tui.keys("M").sees("subjectArea=SALES");
}

#[test]
fn a_wait_ticks_and_passes_on_a_poll_once_its_partition_is_there() {
    let sandbox = shop();
    let config = sandbox.read("dagdeck.yaml").replace("timeout: 30m", "timeout: 30m\n        poll: 20m");
    sandbox.write("dagdeck.yaml", config);
    let mut tui = Terminal::open(&sandbox, &["run", "--var", "late_orders=true", "--session", "2027-01-04"]);
    tui.sees("sales/landed  raw.orders$20270103").sees("the partition is").sees("next poll 19m").sees(" left");
    let first = tui.text();
    for label in ["elapsed ", "next poll "] {
        tui.until("the clock move", |screen| after(screen, label).is_some_and(|now| Some(now) != after(&first, label)));
    }
    sandbox.run(&["query", "INSERT INTO raw.orders VALUES (DATE '2027-01-03', 1, 10, 'KETTLE', 1)"]).exits(0);
    tui.keys("p").run_is(1, "succeeded").no_longer_sees("Timers");
    tui.find("sales/landed").sees("bq_wait.last_object.");
}

#[test]
fn each_action_says_where_its_table_comes_from() {
    let sandbox = shop();
    sandbox.run(&["run", "-e", "prod", "--yes"]).exits(0);
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.sees("defers to prod").find("customer/build/shop.dim_customers").sees("read from prod");
    tui.keys("t").run_is(2, "succeeded").sees("succeeded · ▪ built here").sees("from prod (");
}

#[test]
fn a_compile_error_appears_in_place_and_goes_when_it_is_mended() {
    let sandbox = shop();
    let source = sandbox.read(ACCOUNTS);
    sandbox.write(ACCOUNTS, format!("{source}${{ref('nope')}}"));
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.sees("compile error").sees(ACCOUNTS).sees("`nope`");
    sandbox.write(ACCOUNTS, source);
    tui.keys("\x12").no_longer_sees("compile error").find("account/sources/raw.accounts");
}
