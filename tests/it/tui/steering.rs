//! Keys that run, stop and hold back work.

use super::terminal::{ESC, Terminal};
use super::{chain, ran, remove};
use crate::sandbox::{Output, Sandbox, eventually};

#[test]
fn a_failure_is_read_mended_and_retried_and_the_chain_finishes() {
    let sandbox = chain();
    sandbox.write("broken", "email");
    let mut tui = Terminal::open(&sandbox, &["run"]);
    tui.run_is(1, "failed").shows("customer/load", "failed").sees("column email is missing").sees("exit status 7");
    assert_eq!(ran(&sandbox), "account");
    remove(&sandbox, "broken");
    tui.keys("r").run_is(1, "succeeded");
    assert_eq!(ran(&sandbox), "account customer sales");
    tui.find("customer/load").sees("attempt 2 of 2").no_longer_sees("column email");
    tui.keys("[").sees("attempt 1 of 2").sees("column email is missing").keys("]").sees("attempt 2 of 2");
    tui.keys("q").exits(0).sees("run 1 succeeded");
}

#[test]
fn nothing_runs_until_a_key_says_so() {
    let sandbox = chain();
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.sees("no run yet").shows("account", "idle").keys("l").shows("customer", "idle");
    assert_eq!(ran(&sandbox), "");
    tui.keys("t").run_is(1, "succeeded");
    assert_eq!(ran(&sandbox), "customer");
    tui.keys("T").run_is(2, "succeeded");
    assert_eq!(ran(&sandbox), "customer customer sales");
    tui.keys("A").run_is(3, "succeeded").keys("q").exits(0);
    assert_eq!(ran(&sandbox), "customer customer sales account customer sales");
}

#[test]
fn a_deferred_node_is_passed_over_until_it_is_undeferred() {
    let sandbox = chain();
    Terminal::open(&sandbox, &[]).find("customer").keys("d").shows("customer", "deferred").keys("q").exits(0);
    let mut tui = Terminal::open(&sandbox, &["run"]);
    tui.run_is(1, "succeeded").find("customer/load").shows("customer/load", "deferred");
    assert_eq!(ran(&sandbox), "account sales");
    tui.keys("d").sees("deferred as part of customer").find("customer").sees("undefer");
    tui.keys("d").no_longer_sees("undefer").keys("t").run_is(2, "succeeded");
    assert_eq!(ran(&sandbox), "account sales customer");
}

#[test]
fn a_hold_stops_the_chain_until_it_is_released() {
    let sandbox = chain();
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.find("customer").keys("z").shows("customer", "held").sees("held until released");
    tui.keys("A").run_is(1, "1/3").find("sales").sees("waits for customer");
    assert_eq!(ran(&sandbox), "account");
    tui.find("customer").keys("z").run_is(1, "succeeded").no_longer_sees("held until released");
    assert_eq!(ran(&sandbox), "account customer sales");
}

#[test]
fn a_hold_for_a_time_counts_down_and_ends_by_itself() {
    let sandbox = chain();
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.keys("Z").sees("Hold account").keys("soon\r").sees("`soon` is not a duration");
    tui.keys("\x151h\r").sees("released in 59m").keys("A").run_is(1, "in progress");
    assert_eq!(ran(&sandbox), "");
    tui.keys("Z").sees("Hold account").keys("200ms\r").run_is(1, "succeeded");
}

#[test]
fn a_cancelled_node_can_be_marked_so_that_the_rest_goes_on() {
    let sandbox = chain();
    sandbox.write("slow", "");
    let mut tui = Terminal::open(&sandbox, &["run"]);
    tui.shows("customer", "running").sees("reading the customers").find("customer/load");
    tui.keys("x").shows("customer/load", "cancelled").no_longer_sees("in progress");
    tui.keys("s").sees("as succeeded").keys("loaded by hand\r").run_is(1, "succeeded").sees("marked: loaded by hand");
    assert_eq!(ran(&sandbox), "account sales");
}

#[test]
fn the_whole_run_is_cancelled_after_a_question_and_retried_with_one_key() {
    let sandbox = chain();
    sandbox.write("slow", "");
    let mut tui = Terminal::open(&sandbox, &["run"]);
    tui.sees("reading the customers").keys("X").sees("Cancel the run").keys("y").run_is(1, "cancelled");
    remove(&sandbox, "slow");
    tui.keys("R").run_is(1, "succeeded");
    assert_eq!(ran(&sandbox), "account customer sales");
}

#[test]
fn a_key_that_cannot_apply_says_why() {
    let sandbox = Sandbox::with_config("areas:\n  a: {steps: [{id: s, run: 'true'}]}\n");
    let mut tui = Terminal::open(&sandbox, &[]);
    let refusals = [
        ("r", "nothing to retry: a is idle"),
        ("R", "nothing to retry in this run"),
        ("x", "nothing to cancel"),
        ("X", "no run is under way"),
        ("s", "nothing to mark"),
        ("p", "nothing is waiting"),
        ("d", "defer_to"),
        ("m", "no dbt manifest"),
        ("e", "only environment"),
        ("n", "no search yet"),
        ("O", "a has no log"),
        ("y", "nothing to copy"),
        ("L", "no timeline"),
    ];
    for (key, why) in refusals {
        tui.keys(key).sees(why);
    }
}

#[test]
fn a_protected_environment_is_named_and_only_y_agrees() {
    let sandbox = chain();
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.keys("e").sees("Environment").keys("prod\r").sees("prod · PROTECTED");
    tui.keys("t").sees("Run account in the protected environment prod?");
    tui.keys("\rt\x1b[200~y\x1b[201~n").no_longer_sees("protected environment");
    tui.keys("t").sees("protected environment").keys(ESC).no_longer_sees("protected environment");
    tui.keys("lt").sees("Run customer in the protected").keys("y").run_is(1, "succeeded");
    assert_eq!(ran(&sandbox), "customer");
}

#[test]
fn a_run_in_a_protected_environment_that_is_declined_runs_nothing() {
    let sandbox = chain();
    let mut tui = Terminal::open(&sandbox, &["run", "-e", "prod"]);
    tui.sees("in the protected environment").keys("n").no_longer_sees("protected environment").keys("q").exits(2);
    assert_eq!(ran(&sandbox), "");
}

#[test]
fn pasted_text_is_never_taken_for_keys() {
    let sandbox = chain();
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.keys("\x1b[200~tAq\x1b[201~/\x1b[200~sales\n\x1b[201~").sees("› sales").keys("\r").shows("sales", "idle");
    tui.sees("no run yet").keys("q").exits(0);
    assert_eq!(ran(&sandbox), "");
}

#[test]
fn a_headless_run_is_watched_and_steered_and_outlives_the_tui() {
    let sandbox = chain();
    sandbox.write("slow", "");
    let mut command = sandbox.command(&["run", "--json"]);
    let headless = std::thread::spawn(move || Output::of(&mut command));
    eventually("the step runs", || !sandbox.read("pid").is_empty());
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.sees("attached to another process").sees("reading the customers");
    tui.find("sales").keys("d").shows("sales", "pending · deferred").keys("q").exits(0);
    remove(&sandbox, "slow");
    assert_eq!(headless.join().unwrap().exits(0).state("sales"), "deferred");
    assert_eq!(ran(&sandbox), "account customer");
}

#[test]
fn a_backoff_counts_down_and_a_retry_cuts_it_short() {
    let sandbox =
        Sandbox::with_config("areas:\n  a: {steps: [{id: s, run: test -e mended, retries: 1, retry_delay: 50m}]}\n");
    let mut tui = Terminal::open(&sandbox, &["run"]);
    tui.sees("retry in 49m");
    sandbox.write("mended", "");
    tui.find("a").keys("r").run_is(1, "succeeded").no_longer_sees("retry in");
}

#[test]
fn an_earlier_run_is_opened_with_its_logs_and_retried() {
    let sandbox = chain();
    sandbox.write("broken", "email").run(&["run"]).exits(1);
    remove(&sandbox, "broken");
    sandbox.run(&["run", "account"]).exits(0);
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.run_is(2, "succeeded").keys("H").sees("2 of 2").keys("j\r").run_is(1, "failed").sees("an earlier run");
    tui.keys("!").shows("customer/load", "failed").sees("column email is missing");
    tui.keys("r").until("the retry end", |_| ran(&sandbox).ends_with("sales")).no_longer_sees("an earlier run");
    assert_eq!(ran(&sandbox), "account account customer sales");
}
