//! A listener that is stopped, killed or doubled, and a project that changes under it.

use nix::sys::signal::Signal;

use super::rig::{SHOP, announce, lines, lines_up_to, listen};
use crate::background::Background;
use crate::process::is_alive;
use crate::sandbox::{Sandbox, eventually};

const SLOW: &str = r#"
areas:
  account: {external: true}
  customer:
    after: account
    steps:
      - {id: first, run: 'echo first $session_date >> trace'}
      - {id: slow, run: 'echo $$ > pid; until [ -e go ]; do sleep 0.01; done; echo slow $session_date >> trace'}
"#;

fn slow_step(sandbox: &Sandbox) -> String {
    eventually("the slow step runs", || sandbox.read("pid").ends_with('\n'));
    sandbox.read("pid")
}

#[test]
fn a_run_that_ended_with_its_listener_goes_on_under_the_next() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGKILL] {
        let sandbox = Sandbox::with_config(SLOW);
        let listener = listen(&sandbox, &[]);
        announce(&sandbox, "ACCOUNT", "2026-05-01", "a");
        let step = slow_step(&sandbox);
        let output = listener.stop(signal);
        if signal != Signal::SIGKILL {
            output.exits(128 + signal as i32);
            assert!(!is_alive(&step));
        }
        let mut next = listen(&sandbox, &[]);
        eventually("the step runs again", || sandbox.read("pid") != step);
        assert!(!is_alive(&step));
        sandbox.write("go", "");
        next.ends_runs(1);
        assert_eq!(lines(&sandbox, "trace"), ["first 2026-05-01", "slow 2026-05-01"], "{signal}");
        assert!(next.output().events("run").iter().all(|event| event["run"] == 1));
    }
}

#[test]
fn a_listener_killed_between_receipt_and_start_loses_nothing() {
    let sandbox = Sandbox::with_config(SHOP);
    let mut listener = listen(&sandbox, &["customer"]);
    sandbox.write("dagdeck.yaml", "areas: [");
    announce(&sandbox, "ACCOUNT", "2026-05-01", "a");
    listener.hears("cannot run customer for now");
    listener.stop(Signal::SIGKILL);
    // Only the journal has the message now.
    std::fs::remove_dir_all(sandbox.path(".dagdeck/bus")).unwrap();

    let _listener = listen(sandbox.write("dagdeck.yaml", SHOP), &["customer"]);
    announce(&sandbox, "ACCOUNT", "2026-05-02", "b");
    assert_eq!(lines_up_to(&sandbox, "customer", "2026-05-02"), ["2026-05-01", "2026-05-02"]);
}

#[test]
fn an_open_join_outlasts_a_restart() {
    let sandbox = Sandbox::with_config(SHOP);
    let mut listener = listen(&sandbox, &["sales"]);
    announce(&sandbox, "CUSTOMER", "2026-05-01", "c");
    listener.hears("still waits for billing");
    listener.stop(Signal::SIGKILL);
    announce(&sandbox, "BILLING", "2026-05-01", "b");
    listen(&sandbox, &["sales"]).ends_runs(1);
    assert_eq!(lines(&sandbox, "sales"), ["2026-05-01"]);
}

#[test]
fn a_second_listener_stands_by_and_takes_over() {
    let sandbox = Sandbox::with_config(SHOP);
    let (mut first, mut second) = (listen(&sandbox, &["customer"]), listen(&sandbox, &["customer"]));
    second.hears(&format!("process {} listens for customer", first.id()));
    announce(&sandbox, "ACCOUNT", "2026-05-01", "a");
    first.ends_runs(1);
    first.stop(Signal::SIGKILL);
    announce(&sandbox, "ACCOUNT", "2026-05-02", "b");
    assert_eq!(lines_up_to(&sandbox, "customer", "2026-05-02"), ["2026-05-01", "2026-05-02"]);
}

#[test]
fn an_area_never_overlaps_itself_whoever_started_it() {
    let sandbox = Sandbox::with_config(SLOW);
    let by_hand = Background::start(&mut sandbox.command(&["run", "--session", "2026-05-01"]));
    slow_step(&sandbox);
    let mut listener = listen(&sandbox, &[]);
    announce(&sandbox, "ACCOUNT", "2026-05-02", "a");
    announce(&sandbox, "ACCOUNT", "2026-05-03", "b");
    listener.hears(&format!("customer waits for run 1 (process {})", by_hand.id()));
    sandbox.write("go", "");
    listener.ends_runs(2);
    let expected = [1, 2, 3].map(|day| ["first", "slow"].map(|step| format!("{step} 2026-05-0{day}")));
    assert_eq!(lines(&sandbox, "trace"), expected.concat());
    by_hand.wait().exits(0);
}

#[test]
fn each_run_uses_the_config_as_it_is_then() {
    let sandbox = Sandbox::with_config(SHOP);
    let mut listener = listen(&sandbox, &["customer"]);
    sandbox.write("dagdeck.yaml", SHOP.replace(">> customer", ">> edited"));
    announce(&sandbox, "ACCOUNT", "2026-05-01", "a");
    listener.ends_runs(1);
    assert_eq!(lines(&sandbox, "edited"), ["2026-05-01"]);
    assert!(!listener.output().stderr.contains("restart"));

    sandbox.write("dagdeck.yaml", SHOP.replace("[customer, billing]", "customer"));
    announce(&sandbox, "ACCOUNT", "2026-05-02", "b");
    listener.hears("restart the listener to follow it");
    listener.ends_runs(2);

    sandbox.write("dagdeck.yaml", format!("environments: {{dev: {{protected: true}}}}{SHOP}"));
    announce(&sandbox, "ACCOUNT", "2026-05-03", "c");
    listener.hears("environment dev has become protected");
    assert_eq!(lines(&sandbox, "customer"), ["2026-05-02"]);
}

#[test]
fn a_listener_sends_an_announcement_that_an_outage_left_behind() {
    let sandbox = Sandbox::with_config(SHOP);
    listen(&sandbox, &["customer"]).stop(Signal::SIGTERM);
    let (bus, aside) = (sandbox.path(".dagdeck/bus"), sandbox.path("aside"));
    std::fs::rename(&bus, &aside).unwrap();
    sandbox.write(&bus, "");
    sandbox.run(&["run", "account", "--session", "2026-05-01"]).exits(1).says("could not announce");
    std::fs::remove_file(&bus).and_then(|()| std::fs::rename(&aside, &bus)).unwrap();

    listen(&sandbox, &["customer"]).ends_runs(1);
    assert_eq!([lines(&sandbox, "account"), lines(&sandbox, "customer")], [["2026-05-01"], ["2026-05-01"]]);
}

/// Each area's first step ends only when all have begun.
#[cfg(target_os = "linux")]
#[test]
fn many_areas_at_once_cost_neither_the_whole_graph_each_nor_more_files_than_may_be_open() {
    use crate::process::floods::kilobytes;
    use crate::sandbox::DAGDECK;

    const AREAS: usize = 150;
    let first = "{id: first, run: 'echo >> begun; flock -s gate true'}";
    let rest: String = (0..30).map(|step| format!(", {{id: s{step}, run: 'true'}}")).collect();
    let areas: String = (0..AREAS).map(|area| format!("  a{area}: {{after: up, steps: [{first}{rest}]}}\n")).collect();
    let sandbox = Sandbox::with_config(&format!("areas:\n  up: {{external: true}}\n{areas}"));
    let gate = std::fs::File::create(sandbox.path("gate")).unwrap();
    gate.lock().unwrap();
    let mut limited = sandbox.program("bash");
    let listener = Background::listening(limited.args(["-c", r#"ulimit -Sn 128; exec "$0" listen "$@""#, DAGDECK]));
    let peak = || kilobytes(&std::fs::read_to_string(format!("/proc/{}/status", listener.id())).unwrap());
    let before = peak();
    announce(&sandbox, "UP", "2026-05-01", "a");
    eventually("all have begun", || lines(&sandbox, "begun").len() == AREAS);
    let grown = peak() - before;
    assert!(grown < 60_000, "{grown} kB");
    listener.stop(Signal::SIGTERM).exits(143);
}

#[test]
fn areas_that_were_last_served_at_different_times_each_get_what_they_missed() {
    let area = |name: &str| format!("  {name}: {{after: up, steps: {{run: 'echo $session_date >> {name}'}}}}\n");
    let names = ["middle", "oldest", "newest"];
    let sandbox = Sandbox::with_config(&format!("areas:\n  up: {{external: true}}\n{}", names.map(area).concat()));
    for (name, day) in [("oldest", "2026-05-01"), ("middle", "2026-05-02"), ("newest", "2026-05-03")] {
        listen(&sandbox, &[name]).stop(Signal::SIGTERM);
        announce(&sandbox, "UP", day, day);
    }
    let mut listener = listen(&sandbox, &[]);
    listener.ends_runs(6);
    listener.stop(Signal::SIGTERM);
    let mut listener = listen(&sandbox, &[]);
    announce(&sandbox, "UP", "2026-05-04", "last");
    for (name, first) in names.into_iter().zip([2, 1, 3]) {
        let days: Vec<String> = (first..=4).map(|day| format!("2026-05-0{day}")).collect();
        assert_eq!(lines_up_to(&sandbox, name, "2026-05-04"), days);
    }
    assert!(!listener.output().stderr.contains("duplicate"));
}
