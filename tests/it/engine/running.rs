//! Order, selection, parallelism and what follows a failure.

use super::{chain, sorted, take_trace};
use crate::sandbox::Sandbox;

#[test]
fn areas_run_in_order_and_each_announces_once() {
    let project = chain();
    let run = project.run(&["run", "--json", "--exclude", "stock", "--session", "2027-03-01"]).exits(0);
    assert_eq!(take_trace(&project), ["load", "clean", "join", "report"]);
    assert_eq!(run.announced(), ["ACCOUNT", "CUSTOMER", "SALES"]);
    let first = &run.events("message")[0];
    assert_eq!((&first["topic"], &first["data"]), (&"dataform-deployments".into(), &"SUCCESS".into()));
    assert_eq!(first["attributes"]["sessionTime"], "2027-03-01T00:00:00+00:00");
    assert_eq!(first["attributes"]["environment"], "dev");
    assert_eq!(first["attributes"]["covers"], "customer");
}

#[test]
fn selectors_take_a_node_alone_or_with_its_upstream_or_downstream() {
    let project = chain();
    for (selector, steps, announced) in [
        ("customer", &["join"][..], &["CUSTOMER"][..]),
        ("customer+", &["join", "report"], &["CUSTOMER", "SALES"]),
        ("+customer", &["load", "clean", "join"], &["ACCOUNT", "CUSTOMER"]),
        ("clean", &["clean"], &[]),
        ("account/load", &["load"], &[]),
        ("clean+,+customer", &["clean", "join"], &["CUSTOMER"]),
        ("account/c*", &["clean"], &[]),
    ] {
        let run = project.run(&["run", "--json", selector]).exits(0);
        assert_eq!(take_trace(&project), steps, "{selector}");
        assert_eq!(run.announced(), announced, "{selector}");
    }
}

#[test]
fn a_selector_that_matches_nothing_runs_nothing() {
    let project = chain();
    project.run(&["run", "account", "custmer"]).exits(2).says("did you mean `customer`");
    assert!(take_trace(&project).is_empty());
}

#[test]
fn a_run_says_which_upstream_it_does_not_wait_for() {
    chain().run(&["run", "customer"]).exits(0).says("customer does not wait for account, which is not selected");
}

#[test]
fn order_is_kept_through_an_area_that_is_not_selected() {
    let project = chain();
    project.write("break-clean", "");
    assert_eq!(project.run(&["run", "--json", "account", "sales"]).exits(1).state("sales"), "skipped");
}

#[test]
fn a_failure_skips_its_dependents_and_other_branches_go_on() {
    let project = chain();
    project.write("break-load", "");
    let run = project.run(&["run", "--json"]).exits(1);
    assert_eq!(sorted(take_trace(&project)), ["count", "load"]);
    let states = ["account", "account/clean", "customer", "sales/report", "stock"].map(|node| run.state(node));
    assert_eq!(states, ["failed", "skipped", "skipped", "skipped", "succeeded"]);
    assert_eq!(run.announced(), ["STOCK"]);
    assert_eq!(run.events("run").last().unwrap()["state"], "failed");
}

#[test]
fn independent_steps_run_at_once() {
    let project = Sandbox::with_config(
        "areas:
  a:
    steps:
      - {id: one, timeout: 60s, run: 'touch one; until test -e two; do sleep 0.01; done'}
      - {id: two, timeout: 60s, needs: [], run: 'touch two; until test -e one; do sleep 0.01; done'}",
    );
    project.run(&["run", "-j", "2"]).exits(0);
}

#[test]
fn one_job_runs_one_step_at_a_time() {
    let steps: Vec<String> =
        (0..6).map(|step| format!("{{id: s{step}, needs: [], run: 'mkdir busy; sleep 0.02; rmdir busy'}}")).collect();
    Sandbox::with_config(&format!("areas: {{a: {{steps: [{}]}}}}", steps.join(", "))).run(&["run", "-j", "1"]).exits(0);
}

#[test]
fn retries_back_off_and_count_their_attempts() {
    let project = Sandbox::with_config(
        "areas: {a: {steps: [{id: s, retries: 2, retry_delay: 10ms, run: 'echo try >>trace; exit 7'}]}}",
    );
    let run = project.run(&["run", "--json"]).exits(1);
    assert_eq!(take_trace(&project).len(), 3);
    let ends = run.events("node").into_iter().filter(|event| event["node"] == "a/s" && event["reason"].is_string());
    let ends: Vec<String> = ends.map(|end| format!("{} {}", end["attempt"], end["reason"].as_str().unwrap())).collect();
    let expected =
        ["1 exit status 7; retry 1 of 2 after 10ms", "2 exit status 7; retry 2 of 2 after 20ms", "3 exit status 7"];
    assert_eq!(ends, expected);
}

#[test]
fn a_step_that_times_out_fails_even_if_it_exits_well() {
    let project = Sandbox::with_config(
        r#"areas: {a: {steps: [{id: s, timeout: 200ms, run: "trap 'exit 0' TERM; sleep 600 & wait"}]}}"#,
    );
    project.run(&["run"]).exits(1).says("timed out after 200ms");
}

#[test]
fn an_allowed_failure_lets_the_area_go_on_and_announce() {
    let project =
        Sandbox::with_config("areas: {a: {steps: [{id: s, allow_failure: true, run: 'false'}, {id: t, run: 'true'}]}}");
    let run = project.run(&["run", "--json"]).exits(0);
    assert_eq!([run.state("a/s"), run.state("a/t"), run.state("a")], ["failed", "succeeded", "succeeded"]);
    assert_eq!(run.announced(), ["A"]);
}

#[test]
fn on_failure_is_told_the_node_and_the_reason_and_runs_only_after_a_failure() {
    let project = Sandbox::with_config(
        r#"areas:
  a:
    on_failure: {run: 'echo "$failed_node: $reason" >>trace'}
    steps: [{id: s, run: 'test ! -e broken || exit 3'}]"#,
    );
    project.run(&["run"]).exits(0);
    project.write("broken", "");
    project.run(&["run", "--fail-fast"]).exits(1);
    assert_eq!(take_trace(&project), ["a/s: exit status 3"]);
}

#[test]
fn fail_fast_stops_work_under_way_and_starts_no_more() {
    let project = Sandbox::with_config(
        "areas:
  slow: {steps: [{id: s, run: 'touch began; sleep 600'}, {id: t, run: 'true'}]}
  bad: {steps: [{id: s, run: 'until test -e began; do sleep 0.01; done; false'}]}",
    );
    let run = project.run(&["run", "--json", "--fail-fast"]).exits(1);
    assert_eq!([run.state("bad/s"), run.state("slow/s"), run.state("slow/t")], ["failed", "cancelled", "skipped"]);
}

#[test]
fn announcements_can_be_renamed_or_switched_off() {
    let project = Sandbox::with_config(
        "areas:
  a: {announce: {subjectArea: CRM}, steps: [{id: s, run: 'true'}]}
  b: {announce: false, steps: [{id: s, run: 'true'}]}",
    );
    assert_eq!(project.run(&["run", "--json"]).exits(0).announced(), ["CRM"]);
    assert!(project.run(&["run", "--json", "--no-announce"]).exits(0).announced().is_empty());
}

#[test]
fn a_run_that_could_not_announce_fails_and_a_retry_sends_the_message_without_running_again() {
    let project = chain();
    project.write(".dagdeck/bus", "in the way");
    project.run(&["run", "stock"]).exits(1).says("could not announce");
    std::fs::remove_file(project.path(".dagdeck/bus")).unwrap();
    assert_eq!(project.run(&["retry", "--json"]).exits(0).announced(), ["STOCK"]);
    assert_eq!(take_trace(&project), ["count"]);
}

#[test]
fn vars_count_on_both_sides_of_the_command_and_the_last_one_wins() {
    let project = Sandbox::with_config("vars: {a: config}\nareas: {x: {steps: {run: 'echo $a $b $c >>trace'}}}");
    project.run(&["--var", "a=1", "--var=c=early", "run", "--var", "b=2", "x", "--var", "c=late"]).exits(0);
    assert_eq!(take_trace(&project), ["1 2 late"]);
}

#[test]
fn a_name_with_a_space_takes_part_in_any_selector() {
    let project = Sandbox::with_config(
        "areas:
  web shop: {steps: {id: load all, run: 'echo shop >>trace'}}
  sales: {after: web shop, steps: {run: 'echo sales >>trace'}}",
    );
    for (selector, steps) in
        [("web shop+", &["shop", "sales"][..]), ("load all", &["shop"]), ("+sales,web shop", &["shop"])]
    {
        project.run(&["run", selector]).exits(0);
        assert_eq!(take_trace(&project), steps, "{selector}");
    }
}

#[test]
fn dbts_depth_and_at_operators_are_refused_as_such() {
    for selector in ["1+sales", "account+1", "@customer"] {
        chain().run(&["run", selector]).exits(2).says("is not a selector");
    }
}

#[test]
fn changed_is_refused_where_nothing_can_be_compared() {
    chain().run(&["run", "--changed"]).exits(2).says("no step here runs either");
}

const FAULTY_ALARM: &str = "areas: {a: {on_failure: {run: 'test -e mended'}, steps: {id: s, run: 'test -e mended'}}}";

#[test]
fn on_failure_run_alone_decides_the_run_and_announces_nothing() {
    let project = Sandbox::with_config(FAULTY_ALARM);
    project.run(&["run", "a/on_failure"]).exits(1);
    project.write("mended", "");
    let retry = project.run(&["retry", "--json"]).exits(0);
    assert_eq!(retry.state("a/on_failure"), "succeeded");
    assert!(retry.announced().is_empty());
}

#[test]
fn the_summary_of_a_mended_run_leaves_out_its_past_on_failure() {
    let project = Sandbox::with_config(FAULTY_ALARM);
    project.run(&["run"]).exits(1).says(": 2 failed");
    project.write("mended", "");
    let retry = project.run(&["retry"]).exits(0).says(": 1 succeeded\n");
    assert!(!retry.stdout.contains("failed"), "{}", retry.stdout);
}
