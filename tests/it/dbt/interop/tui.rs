//! Steering dbt's nodes from the TUI.

use super::{FIRST, Shop};
use crate::dbt::shell;
use crate::sandbox::DAGDECK;
use crate::tui::terminal::Terminal;

#[test]
#[ignore = "needs dbt"]
fn a_trigger_builds_c_in_dev_from_prods_b() {
    let shop = Shop::chain().deployed();
    let mut tui = Terminal::of(&shop.start(DAGDECK, ""));
    tui.sees("dbt target dev").sees("origin/gh-pages").sees(&shell(&shop, "git rev-parse origin/gh-pages")[..7]);
    tui.find("s/dbt/b").sees("read from prod");
    tui.find("s/dbt/c").keys("t").run_is(1, "succeeded").sees("reads shop.prod.b from prod").sees("built here");
    tui.keys("q").exits(0);
    assert_eq!((shop.tables("dev"), shop.trail("dev.c")), (vec!["c".into()], "prod>prod>dev".into()));
}

#[test]
#[ignore = "needs dbt"]
fn one_model_is_cancelled_and_then_deferred_while_the_others_go_on() {
    let shop = Shop::chain().deployed();
    shop.write("models/d.sql", format!("-- after {{{{ ref('a') }}}}\n{FIRST}"));
    let mut tui = Terminal::of(shop.start(DAGDECK, "run").env("SLOW", "1"));
    tui.find("s/dbt/b").shows("s/dbt/b", "running").keys("x").shows("s/dbt/b", "cancelled");
    tui.find("s/dbt/d").shows("s/dbt/d", "succeeded").find("s/dbt/c").shows("s/dbt/c", "skipped");
    tui.find("s/dbt/b").keys("d").shows("s/dbt/b", "deferred").keys("R").run_is(1, "succeeded").keys("q").exits(0);
    assert_eq!(shop.tables("dev"), ["a", "c", "d"]);
    assert_eq!(shop.trail("dev.c"), "prod>prod>dev");
}
