//! `dagdeck import digdag`.

use serde_json::{Value, json};

use super::{DIGDAG, import, notes_each_marked_line};
use crate::sandbox::Sandbox;

/// Imports one workflow, and gives its area.
#[track_caller]
fn workflow(text: &str) -> (Sandbox, Value) {
    let sandbox = Sandbox::empty();
    sandbox.write("job.dig", text).write("q.sql", "SELECT 1 AS n");
    let (config, notes) = import(&sandbox, &["digdag", "job.dig"]);
    notes_each_marked_line(&sandbox, "job.dig", &notes);
    (sandbox, config["areas"]["job"].clone())
}

fn each(area: &Value, key: &str) -> Value {
    area["steps"].as_array().unwrap().iter().map(|step| step[key].clone()).collect()
}

#[test]
fn a_workflow_becomes_an_area_that_runs_on_the_embedded_warehouse() {
    let sandbox = Sandbox::copy_of(DIGDAG);
    let (config, _) = import(&sandbox, &["digdag", "stock.dig"]);
    let area = &config["areas"]["stock"];
    assert_eq!([&config["timezone"], &area["schedule"], &area["session"]], ["Europe/Berlin", "0 7 * * *", "day"]);
    assert_eq!(each(area, "id"), json!(["load", "arrived", "count", "label", "done"]));
    assert_eq!(each(area, "needs"), json!([null, null, null, ["arrived"], ["count", "label"]]));
    assert_eq!(each(area, "retries"), json!([null, null, null, 2, null]));
    assert_eq!(area["steps"][1], json!({"id": "arrived", "bq_wait": "depot.raw_items", "updated_after": "-PT1H"}));

    sandbox.run(&["run", "--session", "2024-02-29"]).exits(0).says("loaded raw_items");
    assert_eq!(sandbox.read("label.txt"), "north-2024-02-29 north\n");
    assert_eq!(sandbox.query("dev", "SELECT * FROM depot.counts_20240229"), json!([{"zone": "north", "items": 1}]));
    let seen = "SELECT UNIX_SECONDS(seen) AS seen FROM depot.raw_items";
    assert_eq!(sandbox.query("dev", seen), json!([{"seen": 1_709_161_200}]));
}

#[test]
fn a_schedule_keeps_its_slots_and_its_session_time() {
    for (schedule, cron, session) in [
        ("hourly>: 30:00", "30 * * * *", json!("hour")),
        ("daily>: 07:05:09", "9 5 7 * * *", json!("day")),
        ("weekly>: Sun,09:00:00", "0 9 * * SUN", json!("day")),
        ("monthly>: 1,09:00:00", "0 9 1 * *", json!("day")),
        ("minutes_interval>: 15", "*/15 * * * *", Value::Null),
        ("cron>: 42 4 1 * *", "42 4 1 * *", Value::Null),
        ("cron>: 0 4 13 * FRI", "0 4 13 * +FRI", Value::Null),
    ] {
        let (_, area) = workflow(&format!("schedule:\n  {schedule}\n+a:\n  echo>: a\n"));
        assert_eq!((&area["schedule"], &area["session"]), (&json!(cron), &session));
    }
}

#[test]
fn what_is_not_carried_over_is_named_with_its_line_and_fails_its_step() {
    let (sandbox, area) = workflow(
        "sla: # <- `sla`\n  time: 02:00\n\
         schedule:\n  daily>: 25:00:00 # <- `daily>`\n\
         _export:\n  docker: {image: u} # <- `docker`\n\
         +a:\n  py>: tasks.Load # <- `py>`\n\
         +b:\n  sh>: echo ${moment(session_time).format()} # <- JavaScript\n\
         +c:\n  sh>: echo ${secret:token} # <- secrets\n\
         +d:\n  bq>: q.sql\n  priority: BATCH # <- `priority`\n\
         +e:\n  bq>: absent.sql # <- absent.sql\n\
         +f:\n  echo>: ${unset} # <- `unset`\n",
    );
    assert_eq!(each(&area, "id"), json!(["vars-are-set", "a", "b", "c", "d", "e", "f"]));
    assert!(
        sandbox
            .run(&["run", "--json", "--var", "unset=1"])
            .exits(1)
            .says("not imported: job.dig:8")
            .announced()
            .is_empty()
    );
}

#[test]
fn a_limit_on_parallel_tasks_runs_them_in_waves() {
    let (_, area) = workflow("_parallel: {limit: 2}\n+a: {echo>: a}\n+b: {echo>: b}\n+c: {echo>: c}\n");
    assert_eq!(each(&area, "needs"), json!([null, [], ["a", "b"]]));
}

#[test]
fn an_inner_export_holds_only_for_its_own_tasks() {
    let (sandbox, _) = workflow(
        "_export: {who: 1.10}\n+g:\n  _export: {who: it's}\n  +a: {sh>: 'echo \"$who\" >> out'}\n\
         +a: {sh>: 'echo ${who} >> out'}\n",
    );
    sandbox.run(&["run"]).exits(0);
    assert_eq!(sandbox.read("out"), "it's\n1.10\n");
}

#[test]
fn the_error_task_runs_after_a_failure() {
    let (sandbox, _) = workflow("+a: {sh>: exit 7}\n_error:\n  sh>: echo \"${error.message}\" > out\n");
    sandbox.run(&["run"]).exits(1);
    assert!(sandbox.read("out").contains("exit status 7"));
}

#[test]
fn each_write_disposition_does_what_bigquery_does() {
    for (disposition, second_run, rows) in [("WRITE_TRUNCATE", 0, 1), ("WRITE_APPEND", 0, 2), ("WRITE_EMPTY", 1, 1)] {
        let task = format!("+a: {{bq>: q.sql, destination_table: d.t, write_disposition: {disposition}}}");
        let (sandbox, _) = workflow(&task);
        sandbox.run(&["query", "CREATE SCHEMA d"]).exits(0);
        sandbox.run(&["run"]).exits(0);
        sandbox.run(&["run"]).exits(second_run);
        assert_eq!(sandbox.query("dev", "SELECT COUNT(*) AS n FROM d.t"), json!([{"n": rows}]));
    }
}

#[test]
fn a_required_workflow_goes_first() {
    let sandbox = Sandbox::empty();
    sandbox.write("a.dig", "+x: {require>: b}\n+y: {require>: c}\n+z: {echo>: z}").write("b.dig", "+x: {echo>: x}");
    let (config, _) = import(&sandbox, &["digdag", "a.dig", "b.dig"]);
    assert_eq!(
        [&config["areas"]["a"]["after"], &config["areas"]["c"]],
        [&json!(["b", "c"]), &json!({"external": true})]
    );
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let sandbox = Sandbox::copy_of(DIGDAG);
    let clean = import(&sandbox, &["digdag", "stock.dig"]);
    for file in ["stock.dig", "parts/bigquery.dig", "queries/load.sql", "queries/count.sql"] {
        sandbox.write(file, format!("\u{feff}{}", sandbox.read(file).replace('\n', "\r\n")));
    }
    assert_eq!(import(&sandbox, &["digdag", "stock.dig"]), clean);
}

#[test]
fn an_output_that_is_no_plain_file_is_never_replaced_by_one() {
    let sandbox = Sandbox::empty();
    let _socket = std::os::unix::net::UnixListener::bind(sandbox.path("out")).unwrap();
    sandbox.write("job.dig", "+a: {echo>: a}");
    sandbox.run(&["import", "digdag", "job.dig", "-o", "out", "--force"]).exits(2).says("out: cannot write");
    assert!(!sandbox.path("out").is_file());
}

#[test]
fn a_workflow_that_includes_or_calls_itself_is_refused() {
    for text in ["!include : job.dig", "+a: {call>: job}\n+b: {call>: job}"] {
        let sandbox = Sandbox::empty();
        sandbox.write("job.dig", text);
        sandbox.run(&["import", "digdag", "job.dig"]).exits(2).says("job.dig:1: the workflow is past the limit");
    }
}

#[test]
fn a_parameter_that_no_file_sets_stops_the_area_until_it_is_given() {
    let (sandbox, _) = workflow("_parallel: true\n+a: {echo>: a}\n+b:\n  sh>: touch ./${folder}out # <- `folder`");
    sandbox.run(&["run"]).exits(1).says("folder: set it under vars");
    assert!(!sandbox.path("out").exists());
    sandbox.run(&["run", "--var", "folder=my-"]).exits(0);
    assert!(sandbox.path("my-out").exists());
}

#[test]
fn a_parameter_called_environment_does_not_let_dev_reach_the_cloud() {
    let (sandbox, _) = workflow("_export: {environment: prod}\n+a: {sh>: 'touch ran; ./bin/bq rm t'}");
    sandbox.run(&["run"]).exits(0).says("skipped outside prod");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_time_zone_may_be_an_offset() {
    let (sandbox, _) = workflow("timezone: +09:00\n+a: {echo>: 'at ${session_time}'}");
    sandbox.run(&["run", "--session", "2027-01-04"]).exits(0).says("at 2027-01-04T00:00:00+09:00");
}

#[test]
fn two_wide_groups_meet_in_one_step() {
    let group = |name: &str| {
        let tasks: String = (0..30).map(|index| format!("  +{name}{index}: {{echo>: x}}\n")).collect();
        format!("+{name}:\n  _parallel: true\n{tasks}")
    };
    let (_, area) = workflow(&(group("a") + &group("b")));
    let (join, last) = (&area["steps"][30], &area["steps"][60]);
    assert_eq!((join["needs"].as_array().unwrap().len(), &last["needs"]), (30, &json!(["join"])));
}
