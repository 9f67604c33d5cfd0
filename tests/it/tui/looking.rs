//! Moving about, and what the panes show of a real project.

use super::terminal::{ESC, Terminal};
use super::{CHAIN, chain, ran};
use crate::sandbox::Sandbox;

#[test]
fn keys_go_along_the_graph_and_in_and_out_of_it() {
    let sandbox = chain();
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.keys("\x1b[C").shows("customer", "idle").keys("l").shows("sales", "idle").keys("h").shows("customer", "idle");
    tui.keys("\r").shows("customer/load", "idle").keys(ESC).shows("customer", "idle");
    tui.keys("\r").shows("customer/load", "idle").keys("\x1bl").shows("sales", "idle");
    tui.keys("v").sees("Tree").keys("k").shows("customer/load", "idle").keys("g").shows("account", "idle");
}

#[test]
fn a_large_project_opens_as_a_tree_that_stays_one_while_keys_move_through_it() {
    let area = |number| format!("  a{number}: {{steps: [{{id: s, run: 'true'}}]}}\n");
    let sandbox = Sandbox::with_config(&format!("areas:\n{}", (0..500).map(area).collect::<String>()));
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.sees("Tree").keys("j").shows("a0/s", "idle").keys("G").shows("a499/s", "idle").sees("Tree");
    tui.keys("t").run_is(1, "succeeded").keys("L").sees("critical path").keys("L").sees("Tree");
    tui.keys("hv").sees("the nearest 1 of 500");
}

#[test]
fn find_puts_an_exact_name_first() {
    let sandbox = Sandbox::with_config(
        "areas:\n  loader: {steps: [{id: load-all, run: 'true'}]}\n  z: {steps: [{id: load, run: 'true'}]}\n",
    );
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.keys("/load\r").shows("z/load", "idle").keys("/ldall\r").shows("loader/load-all", "idle");
    tui.keys("/nothing\rt").sees("› nothingt").sees("No node matches").sees("no run yet");
}

#[test]
fn the_mouse_selects_opens_and_presses_keys() {
    let sandbox = chain();
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.click("· sales").shows("sales", "idle").click("· sales").shows("sales/report", "idle");
    tui.click("Code").sees("echo sales >> ran").click("· report").click("trigger").run_is(1, "succeeded");
    assert_eq!(ran(&sandbox), "sales");
}

#[test]
fn the_palette_runs_an_action_and_help_lists_the_keys() {
    let sandbox = chain();
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.keys("?").sees("trigger it and its downstream").keys("?").no_longer_sees("trigger it and");
    tui.keys(":trigger\r").run_is(1, "succeeded").keys(":timeline\r").sees("critical path: 1 node");
    assert_eq!(ran(&sandbox), "account");
}

#[test]
fn a_resize_redraws_and_a_tiny_window_is_survived() {
    let sandbox = chain();
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.resize(200, 50).sees("Outline").resize(50, 20).sees("Tree");
    tui.resize(12, 3).keys("?").sees("Keys").keys("?").resize(80, 24).sees("Areas").shows("account", "idle");
    tui.keys("q").exits(0);
}

#[test]
fn no_key_is_lost_beside_a_resize_or_in_a_burst() {
    let sandbox = chain();
    let mut tui = Terminal::open(&sandbox, &[]);
    for round in 0..20 {
        tui.resize(90 + round, 30).keys("?").sees("Keys").keys("?").resize(120, 40).no_longer_sees("Keys");
    }
    tui.keys(&format!("{}G", "g".repeat(3000))).shows("sales", "idle");
}

#[test]
fn edits_to_the_config_show_up_and_so_do_its_errors() {
    let sandbox = chain();
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.keys("\x12").sees("reading the project again");
    edit_until(&sandbox, &mut tui, &format!("{CHAIN}  finance: {{stepz: []}}\n"), "config error");
    tui.sees("stepz").shows("account", "idle");
    sandbox.write("dagdeck.yaml", format!("{CHAIN}  finance: {{steps: [{{id: s, run: 'true'}}]}}\n"));
    tui.no_longer_sees("config error").find("finance/s");
}

/// The watcher starts in the background, so it may miss the first save.
fn edit_until(sandbox: &Sandbox, tui: &mut Terminal, config: &str, text: &str) {
    crate::sandbox::eventually(text, || {
        sandbox.write("dagdeck.yaml", config);
        std::thread::sleep(std::time::Duration::from_millis(300));
        tui.text().contains(text)
    });
}

#[test]
fn a_protected_environment_takes_edits_only_when_asked() {
    let sandbox = chain();
    let mut tui = Terminal::open(&sandbox, &["-e", "prod"]);
    edit_until(&sandbox, &mut tui, &CHAIN.replace("sales:", "revenue:"), "files changed");
    assert!(!tui.text().contains("revenue"));
    tui.keys("\x12").sees("revenue").no_longer_sees("files changed");
}

#[test]
fn the_editor_gets_the_source_and_the_keys() {
    let sandbox = Sandbox::with_config("areas:\n  a: {steps: [{id: s, sql_file: my $(query).sql}]}\n");
    sandbox.write("my $(query).sql", "SELECT 1").write("edit.sh", "echo editing; read line; echo \"$line\" > \"$1\"");
    let mut tui = Terminal::of(sandbox.command(&[]).env("EDITOR", "sh edit.sh"));
    tui.find("a/s").keys("c").sees("SELECT 1").keys("o").sees("editing").keys("SELECT 22\r");
    tui.shows("a/s", "idle").sees("SELECT 22").keys("q").exits(0);
    assert_eq!(sandbox.read("my $(query).sql"), "SELECT 22\n");
}

#[test]
fn a_missing_editor_is_reported() {
    let sandbox = chain();
    let mut tui = Terminal::of(sandbox.command(&[]).env("EDITOR", "no-such-editor"));
    tui.keys("o").sees("`no-such-editor` ended with").keys("q").exits(0);
}
