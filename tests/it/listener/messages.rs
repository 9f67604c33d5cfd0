//! Which messages start an area, on the embedded bus.

use jiff::Timestamp;
use nix::sys::signal::Signal;

use super::rig::{SHOP, announce, lines, lines_up_to, listen, publish};
use crate::sandbox::{Sandbox, repository};

#[test]
fn an_area_starts_when_all_its_upstreams_have_announced_one_session() {
    let sandbox = Sandbox::with_config(SHOP);
    let mut listener = listen(&sandbox, &[]);
    sandbox.run(&["run", "account", "--session", "2026-05-01"]).exits(0);
    listener.hears("sales for 2026-05-01T00:00:00+00:00 still waits for billing");
    announce(&sandbox, "BILLING", "2026-05-02", "b2");
    listener.hears("sales for 2026-05-02T00:00:00+00:00 still waits for customer");
    assert!(!sandbox.path("sales").exists());

    announce(&sandbox, "BILLING", "2026-05-01T02:00:00+02:00", "b1");
    listener.ends_runs(2);
    assert_eq!([lines(&sandbox, "customer"), lines(&sandbox, "sales")], [["2026-05-01"], ["2026-05-01"]]);
    assert_eq!(listener.stop(Signal::SIGTERM).exits(143).announced(), ["CUSTOMER", "SALES"]);
}

#[test]
fn a_duplicate_is_dropped_even_after_a_restart() {
    let sandbox = Sandbox::with_config(SHOP);
    let mut listener = listen(&sandbox, &["customer"]);
    (0..3).for_each(|_| announce(&sandbox, "ACCOUNT", "2026-05-01", "one"));
    listener.ends_runs(1);
    listener.stop(Signal::SIGKILL);

    announce(&sandbox, "ACCOUNT", "2026-05-01", "one");
    announce(&sandbox, "ACCOUNT", "2026-05-02", "two");
    listen(&sandbox, &["customer"]).ends_runs(1);
    assert_eq!(lines_up_to(&sandbox, "customer", "2026-05-02"), ["2026-05-01", "2026-05-02"]);
}

#[test]
fn a_rerun_of_an_upstream_starts_its_downstream_again() {
    let sandbox = Sandbox::with_config(SHOP);
    let mut listener = listen(&sandbox, &[]);
    announce(&sandbox, "BILLING", "2026-05-01", "b");
    for round in 1..=2 {
        sandbox.run(&["run", "account", "--session", "2026-05-01"]).exits(0);
        listener.ends_runs(2 * round);
    }
    assert_eq!(lines(&sandbox, "sales"), ["2026-05-01", "2026-05-01"]);
}

#[test]
fn an_area_that_the_announcing_run_builds_is_left_alone() {
    let sandbox = Sandbox::with_config(SHOP);
    let _listener = listen(&sandbox, &["customer"]);
    sandbox.run(&["run", "account", "customer", "--session", "2026-05-01"]).exits(0);
    publish(&sandbox, "SUCCESS", &[("subjectArea", "ACCOUNT"), ("sessionTime", "2026-05-02"), ("covers", "*")]);
    publish(&sandbox, "SUCCESS", &[("subjectArea", "ACCOUNT"), ("sessionTime", "2026-05-03"), ("covers", "customers")]);
    assert_eq!(lines_up_to(&sandbox, "customer", "2026-05-03"), ["2026-05-01", "2026-05-03"]);
}

#[test]
fn a_message_of_gcloud_has_quotes_and_gets_the_session_of_its_publish_time() {
    let sandbox = Sandbox::with_config(
        "areas:
  account: {external: true}
  customer: {after: account, steps: [{id: note, run: 'echo $session_time >> customer'}]}",
    );
    let mut listener = listen(&sandbox, &[]);
    let midnight = || Timestamp::now().strftime("%Y-%m-%dT00:00:00+00:00").to_string();
    let before = midnight();
    publish(&sandbox, "\"SUCCESS\"", &[("subjectArea", "\"ACCOUNT\"")]);
    publish(&sandbox, "SUCCESS", &[("subjectArea", "ACCOUNT"), ("sessionTime", "")]);
    listener.ends_runs(2);
    assert_eq!(lines(&sandbox, "customer").iter().filter(|&time| *time == before || *time == midnight()).count(), 2);
}

#[test]
fn a_message_that_is_of_no_use_is_logged_and_passed_over() {
    let sandbox = Sandbox::with_config(SHOP);
    let mut listener = listen(&sandbox, &["customer"]);
    let account = ("subjectArea", "ACCOUNT");
    for (data, attributes, why) in [
        ("\x1b[2Jhello", &[][..], "message `hello`: ignored: it has no subjectArea"),
        ("SUCCESS", &[("subjectArea", "ACCOUNT_X")], "no area announces that subjectArea"),
        ("FAILURE", &[account], "it does not say SUCCESS"),
        ("SUCCESS", &[account, ("environment", "prod")], "it is for environment prod"),
        ("SUCCESS", &[account, ("sessionTime", "yesterday")], "`yesterday` is not a time"),
        ("SUCCESS", &[("subjectArea", "SALES")], "starts nothing here"),
    ] {
        publish(&sandbox, data, attributes);
        listener.hears(why);
    }
    announce(&sandbox, "ACCOUNT", "2026-05-01", "a");
    assert_eq!(lines_up_to(&sandbox, "customer", "2026-05-01"), ["2026-05-01"]);
}

#[test]
fn another_environment_has_a_bus_of_its_own() {
    let sandbox = Sandbox::with_config(&format!("environments: {{dev: {{}}, prod: {{protected: true}}}}{SHOP}"));
    sandbox.run(&["listen", "-e", "prod"]).exits(2).says("add --yes");
    let _listener = listen(&sandbox, &["customer", "-e", "prod", "--yes"]);
    sandbox.run(&["run", "account", "--session", "2026-05-01"]).exits(0);
    sandbox.run(&["run", "account", "--session", "2026-05-02", "-e", "prod", "--yes"]).exits(0);
    assert_eq!(lines_up_to(&sandbox, "customer", "2026-05-02"), ["2026-05-02"]);
}

#[test]
fn an_upstream_is_known_by_the_subject_that_it_announces() {
    let sandbox = Sandbox::with_config(&SHOP.replace("  account:\n", "  account:\n    announce: {subjectArea: CRM}\n"));
    let _listener = listen(&sandbox, &["customer"]);
    announce(&sandbox, "ACCOUNT", "2026-05-01", "a");
    sandbox.run(&["run", "account", "--session", "2026-05-02"]).exits(0);
    assert_eq!(lines_up_to(&sandbox, "customer", "2026-05-02"), ["2026-05-02"]);
}

#[test]
fn listeners_for_different_areas_each_get_every_message() {
    let sandbox = Sandbox::with_config(SHOP);
    let (_customer, mut sales) = (listen(&sandbox, &["customer"]), listen(&sandbox, &["sales"]));
    announce(&sandbox, "BILLING", "2026-05-01", "b");
    announce(&sandbox, "ACCOUNT", "2026-05-01", "a");
    sales.ends_runs(1);
    assert_eq!(sales.output().announced(), ["SALES"]);
}

#[test]
fn a_failed_run_announces_nothing_until_it_is_retried() {
    let sandbox = Sandbox::with_config(&SHOP.replace(">> customer", ">> customer; test -e mended"));
    let mut listener = listen(&sandbox, &[]);
    announce(&sandbox, "BILLING", "2026-05-01", "b");
    announce(&sandbox, "ACCOUNT", "2026-05-01", "a");
    listener.ends_runs(1);
    assert!(listener.output().announced().is_empty());
    sandbox.write("mended", "").run(&["retry", "customer"]).exits(0);
    assert_eq!(lines_up_to(&sandbox, "sales", "2026-05-01"), ["2026-05-01"]);
}

#[test]
fn wrong_usage_is_refused_with_its_cause() {
    let sandbox = Sandbox::with_config(SHOP);
    for (args, cause) in [
        (&["custmer"][..], "did you mean `customer`"),
        (&["billing"], "is external"),
        (&["account"], "nothing to listen for"),
        (&["--session", "2026-05-01"], "not from --session"),
    ] {
        sandbox.run(&[&["listen"], args].concat()).exits(2).says(cause);
    }
}

#[test]
fn the_manuals_example_runs() {
    let manual = std::fs::read_to_string(repository("docs/listening.md")).unwrap();
    let block = |language: &str| manual.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();
    let sandbox = Sandbox::with_config(block("yaml"));
    let mut listener = listen(&sandbox, &[]);
    for command in block("sh").lines().filter_map(|line| line.strip_prefix("dagdeck run ")) {
        sandbox.run(&[vec!["run"], command.split_whitespace().collect()].concat()).exits(0);
    }
    listener.ends_runs(1);
    block("text").lines().for_each(|line| listener.hears(line));
    assert_eq!(listener.output().announced(), ["CUSTOMER"]);
}
