//! `listen` and `backfill` on a terminal.

use super::rig::{SHOP, announce, lines, lines_up_to};
use crate::process::is_alive;
use crate::sandbox::{DAGDECK, Sandbox, eventually};
use crate::tui::pty::Pty;
use crate::tui::terminal::Terminal;

/// For a command that does not begin with the TUI.
fn plain(sandbox: &Sandbox, args: &[&str]) -> Terminal {
    Terminal { pty: Pty::spawn(&sandbox.command(args), 120, 60) }
}

#[test]
fn the_tui_shows_messages_and_what_each_area_waits_for() {
    let sandbox = Sandbox::with_config(SHOP);
    let mut tui = Terminal::open(&sandbox, &["listen"]);
    tui.sees("waits for customer, billing");
    announce(&sandbox, "ACCOUNT", "2026-05-01", "a");
    tui.sees("starts customer for 2026-05-01").sees("waits for billing for 2026-05-01").run_is(1, "succeeded");
    tui.keys("q").exits(0).sees("customer: run 1 succeeded");
}

#[test]
fn quitting_asks_while_a_run_is_under_way_and_stops_it() {
    let sandbox = Sandbox::with_config(&SHOP.replace("echo $session_date >> customer", "echo $$ > pid; sleep 600"));
    let mut tui = Terminal::open(&sandbox, &["listen"]);
    announce(&sandbox, "ACCOUNT", "2026-05-01", "a");
    eventually("the step runs", || sandbox.read("pid").ends_with('\n'));
    tui.run_is(1, "in progress").keys("q").sees("Work is under way").keys("y").exits(0).sees("run 1 cancelled");
    assert!(!is_alive(&sandbox.read("pid")));
}

#[test]
fn a_protected_environment_asks_first() {
    let sandbox = Sandbox::with_config(&format!("environments: {{dev: {{protected: true}}}}{SHOP}"));
    let question = "in the protected environment dev? [y/N]";
    plain(&sandbox, &["listen", "-e", "dev"]).sees(question).keys("y\r").sees("Listening").keys("q").exits(0);
    let backfill = ["backfill", "-e", "dev", "--from", "2026-05-01", "--to", "2026-05-02", "account"];
    plain(&sandbox, &backfill).sees(&format!("Run 2 slots {question}")).keys("\r").exits(2);
    plain(&sandbox, &backfill).sees(question).keys("Y\r").exits(0);
    assert_eq!(lines(&sandbox, "account"), ["2026-05-01", "2026-05-02"]);
}

#[test]
fn a_backfills_bar_stays_below_the_output_and_leaves_no_trace() {
    let script = "echo at $session_date; until [ -e $session_date ]; do sleep 0.01; done; printf no end";
    let sandbox = Sandbox::with_config(&format!("areas: {{account: {{steps: [{{id: work, run: '{script}'}}]}}}}"));
    let mut terminal =
        plain(sandbox.write("2026-05-01", ""), &["backfill", "--from", "2026-05-01", "--to", "2026-05-02"]);
    terminal.until("the bar below the log", |screen| {
        let last: Vec<&str> = screen.trim_end().lines().rev().take(2).collect();
        matches!(last[..], [bar, log] if bar.contains("█░") && bar.contains("slot 2/2") && log.ends_with("at 2026-05-02"))
    });
    sandbox.write("2026-05-02", "");
    assert!(!terminal.exits(0).sees("2 of 2 slots done").text().contains('░'));
}

#[test]
fn under_nohup_a_listener_outlives_its_terminal() {
    let sandbox = Sandbox::with_config(SHOP);
    let mut command = sandbox.program("nohup");
    let mut terminal = Terminal { pty: Pty::spawn(command.args([DAGDECK, "listen", "customer"]), 80, 24) };
    eventually("it listens", || sandbox.read("nohup.out").contains("listening in dev"));
    terminal.signal(nix::sys::signal::Signal::SIGHUP);
    announce(&sandbox, "ACCOUNT", "2026-05-01", "a");
    lines_up_to(&sandbox, "customer", "2026-05-01");
    terminal.signal(nix::sys::signal::Signal::SIGTERM).exits(143);
}
