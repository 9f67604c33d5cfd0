//! `dagdeck import cloudbuild`.

use serde_json::{Value, json};

use super::{CLOUD_BUILD, import, notes_each_marked_line};
use crate::sandbox::Sandbox;

const FILES: [&str; 4] = ["cloudbuild", "cloudbuild_shipping.yaml", "cloudbuild_stock.yaml", "triggers/shipping.yaml"];

/// Imports one build, the area `job`, whose steps start on line 2.
#[track_caller]
fn build(steps: &[&str], rest: &str) -> (Sandbox, Value, String) {
    let sandbox = Sandbox::empty();
    let steps: String = steps.iter().map(|step| format!("- {step}\n")).collect();
    sandbox.write("job.yaml", format!("steps:\n{steps}{rest}"));
    let (config, notes) = import(&sandbox, &["cloudbuild", "job.yaml"]);
    notes_each_marked_line(&sandbox, "job.yaml", &notes);
    (sandbox, config, notes)
}

#[test]
fn builds_become_areas_of_native_steps_in_the_order_of_their_triggers() {
    let (config, _) = import(&Sandbox::copy_of(CLOUD_BUILD), &FILES);
    assert_eq!(
        config["areas"]["stock"],
        json!({"announce": {"team": "${_TEAM}"}, "steps": [
            {"id": "tests", "dataform": {"test": true}},
            {"id": "load", "dataform": {"tags": ["load"]}},
            {"id": "build", "dataform": {"tags": ["stock"]}, "timeout": "600s"},
        ]})
    );
    assert_eq!(config["areas"]["shipping"]["after"], json!(["stock"]));
    assert_eq!(config["areas"]["shipping"]["steps"][1]["needs"], json!([]));
    assert_eq!(config["vars"], json!({"_CARRIER": "road", "_TAG": "shipping", "_TEAM": "north"}));
    assert_eq!(
        config["environments"],
        json!({"dev": {}, "prod": {
            "bigquery": {"project": "depot-live", "location": "EU"},
            "pubsub": {"project": "depot-live", "topic": "builds"},
            "protected": true,
        }})
    );
}

#[test]
fn the_result_runs_on_the_embedded_warehouse_and_announces_each_area_once() {
    let sandbox = Sandbox::copy_of(CLOUD_BUILD);
    import(&sandbox, &FILES);
    let output = sandbox.run(&["run", "--json"]).exits(0);
    assert_eq!(output.announced(), ["STOCK", "SHIPPING"]);
    assert_eq!(output.events("message")[0]["attributes"]["team"], "north");
    assert_eq!(sandbox.query("dev", "SELECT units FROM depot.parcels"), json!([{"units": 10}]));
    assert_eq!(sandbox.read("label.txt"), "road/shipping\n");
    sandbox.run(&["run", "shipping/label", "--var", "_CARRIER='; touch pwned; '"]).exits(0);
    assert_eq!(sandbox.read("label.txt"), "'; touch pwned; '/shipping\n");
}

#[test]
fn without_triggers_the_order_comes_from_chain() {
    let sandbox = Sandbox::copy_of(CLOUD_BUILD);
    let (config, notes) = import(&sandbox, &FILES[..3]);
    assert!(config["areas"]["stock"]["after"].is_null() && notes.contains("--chain"));
    let (config, _) = import(&sandbox, &[&FILES[..3], &["--chain"]].concat());
    assert_eq!(config["areas"]["stock"]["after"], json!(["shipping"]));
}

#[test]
fn an_upstream_with_no_build_is_external() {
    let (config, _) = import(&Sandbox::copy_of(CLOUD_BUILD), &[FILES[0], FILES[1], FILES[3]]);
    assert_eq!(config["areas"]["stock"], json!({"external": true}));
}

#[test]
fn no_file_is_overwritten_unasked() {
    let sandbox = Sandbox::copy_of(CLOUD_BUILD);
    sandbox.write("dagdeck.yaml", "mine");
    sandbox.run(&["import", FILES[0], FILES[1]]).exits(0).says("areas:");
    sandbox.run(&["import", FILES[0], FILES[1], "-o", "dagdeck.yaml"]).exits(2).says("--force");
    assert_eq!(sandbox.read("dagdeck.yaml"), "mine");
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let sandbox = Sandbox::copy_of(CLOUD_BUILD);
    let clean = import(&sandbox, &FILES);
    for file in FILES[1..].iter().chain(&["ci/dataform.sh"]) {
        sandbox.write(file, format!("\u{feff}{}", sandbox.read(file).replace('\n', "\r\n")));
    }
    assert_eq!(import(&sandbox, &FILES), clean);
}

#[test]
fn a_file_that_is_no_build_is_refused_with_its_line() {
    let sandbox = Sandbox::empty();
    sandbox.write("other.yaml", "name: x\n").write("broken.yaml", "steps:\n- name: [\n").write("empty.yaml", "");
    for (file, cause) in [
        ("other.yaml", "other.yaml:1: this is neither"),
        ("broken.yaml", "broken.yaml:2:"),
        ("empty.yaml", "empty.yaml: this is neither"),
        ("absent.yaml", "cannot read absent.yaml"),
    ] {
        sandbox.run(&["import", "cloudbuild", file]).exits(2).says(cause);
    }
}

#[test]
fn wait_for_becomes_needs() {
    let step = |keys: &str| format!("{{name: ubuntu, args: ['true'], {keys}}}");
    let steps = ["id: a", "id: b, waitFor: ['-']", "id: c, waitFor: [a]", "id: d"].map(step);
    let (_, config, _) = build(&steps.each_ref().map(String::as_str), "");
    let needs: Vec<_> = config["areas"]["job"]["steps"].as_array().unwrap().iter().map(|it| &it["needs"]).collect();
    assert_eq!(json!(needs), json!([null, [], ["a"], ["b", "c"]]));
}

#[test]
fn what_is_not_carried_over_is_named_with_its_line() {
    build(
        &[
            "{name: ubuntu, args: ['true'], volumes: [{name: v, path: /v}]} # <- `volumes`",
            "{name: ubuntu, args: ['true'], secretEnv: [TOKEN]} # <- TOKEN",
            "{name: ubuntu, args: [echo, $_UNSET]} # <- `_UNSET`",
            "{name: ubuntu, args: ['true'], waitFor: [later]} # <- `later`",
            "{name: dataformco/dataform, args: [run, --timeout, 5m]} # <- `--timeout`",
            "{id: a/b, name: ubuntu, args: ['true']} # <- `a-b`",
        ],
        "timeout: 7200s # <- `timeout`\nimages: [x] # <- `images`\noptions:\n  machineType: E2 # <- machineType\n",
    );
}

#[test]
fn unknown_work_fails_its_area_rather_than_being_dropped() {
    let (sandbox, ..) = build(&["{name: gcr.io/p/loader, args: [--all]} # <- gcr.io/p/loader"], "");
    assert!(sandbox.run(&["run", "--json"]).exits(1).says("not imported").announced().is_empty());
}

#[test]
fn a_cloud_tool_does_not_run_outside_prod() {
    let (sandbox, ..) = build(&["{name: bash, args: [-c, 'touch ran; ./bin/gsutil rm x']} # <- only in prod"], "");
    sandbox.run(&["run"]).exits(0).says("skipped outside prod");
    assert!(!sandbox.path("ran").exists());
    sandbox.run(&["run", "-e", "prod", "--yes", "--no-announce"]).exits(1).says("./bin/gsutil: No such file");
}

#[test]
fn allowed_exit_codes_override_allow_failure() {
    for (code, expected) in [(3, 0), (4, 1)] {
        let step = format!("{{name: bash, args: [-c, 'exit {code}'], allowExitCodes: [3], allowFailure: true}}");
        build(&[&step], "").0.run(&["run"]).exits(expected);
    }
}

#[test]
fn a_dbt_call_becomes_a_step_and_its_target_is_prods_alone() {
    let step = "{id: models, name: ghcr.io/dbt-labs/dbt-bigquery, args: [build, -s, 'tag:$_TAG', --target, live]}";
    let (_, config, _) = build(&[step], "substitutions: {_TAG: stock}");
    assert_eq!(config["areas"]["job"]["steps"], json!([{"id": "models", "dbt": "build -s tag:${_TAG}"}]));
    assert_eq!(["dev", "prod"].map(|name| &config["environments"][name]["dbt_target"]), ["dev", "live"]);
}

#[test]
fn a_script_that_does_more_than_call_dataform_stays_a_command() {
    let step = "{name: bash, args: [-c, 'dataform run && ./after.py']} # <- `after.py` keeps this script";
    let (_, config, _) = build(&[step], "");
    assert!(config["areas"]["job"]["steps"][0]["run"].as_str().unwrap().ends_with("dataform run && ./after.py"));
}

#[test]
fn only_the_closing_message_is_the_announcement() {
    let publish = |rest: &str| format!("{{name: gcloud, args: [pubsub, topics, publish, {rest}]}}");
    let steps = [publish("audit, --message=STARTED"), publish("t, --message=SUCCESS, --attribute=subjectArea=Crm")];
    let (sandbox, config, _) = build(&[&steps[0], &steps[1]], "");
    assert_eq!(config["areas"]["crm"]["announce"], json!({"subjectArea": "Crm"}));
    let output = sandbox.run(&["run", "--json"]).exits(0);
    assert_eq!(
        output.events("message").iter().map(|it| it["data"].clone()).collect::<Vec<_>>(),
        ["STARTED", "SUCCESS"]
    );
    assert_eq!(output.announced(), ["Crm"]);
}

#[test]
fn substitutions_are_filled_in_as_cloud_build_does() {
    let step = "{name: ubuntu, args: [printf, '%s|', $_A, '${_A}x', '$$_A', '$lower', '$${kept}', '${_B}']}";
    let (sandbox, ..) = build(&[step], "substitutions: {_A: 007, _B: '${_A}-b'}");
    sandbox.run(&["run"]).exits(0).says("007|007x|$_A|$lower|${kept}|007-b|");
}

#[test]
fn a_wrapper_keeps_its_other_options_or_stays_a_command() {
    let wrapped = |script: &str, env: &str| {
        let step = format!("{{name: bash, env: [{env}], args: [-c, 'x=${{DATAFORM_TAGS//,/ }}; {script}']}}");
        build(&[&step], "").1["areas"]["job"]["steps"][0].clone()
    };
    let step = wrapped("dataform run $(echo $x | xargs) --vars a=1 --full-refresh", "'DATAFORM_TAGS=a,b'");
    assert_eq!(
        step,
        json!({"id": "step-1", "dataform": {"tags": ["a", "b"], "full_refresh": true}, "vars": {"a": "1"}})
    );
    assert_eq!(wrapped("dataform run $x", "")["dataform"], json!({}));
    for script in ["dataform run $x --schema-suffix $y", "dataform run $x --dry-run", "y=$(./load); dataform run $x"] {
        assert!(wrapped(script, "DATAFORM_TAGS=a")["run"].is_string(), "{script}");
    }
}

#[test]
fn steps_still_share_files_through_the_workspace() {
    let (sandbox, ..) = build(
        &[
            "{name: bash, args: [-c, 'mkdir -p /workspace/sub && echo x/workspace > /workspace/note']}",
            "{name: ubuntu, dir: sub, args: [cp, /workspace/note, copy]}",
            "{name: bash, args: [-c, 'cd sub; echo /workspace']} # <- make the path relative",
        ],
        "",
    );
    sandbox.run(&["run"]).exits(0);
    assert_eq!(sandbox.read("sub/copy"), "x/workspace\n");
}

#[test]
fn a_substitution_that_no_file_sets_stops_the_area_until_it_is_given() {
    let (sandbox, ..) = build(&["{name: ubuntu, args: [touch, '${_DIR}out$SHORT_SHA']} # <- `_DIR`"], "");
    sandbox.run(&["run"]).exits(1).says("_DIR: set it under vars");
    assert!(!sandbox.path("out").exists());
    sandbox.run(&["run", "--var", "_DIR=my-"]).exits(0);
    assert!(sandbox.path("my-out").exists());
}

#[test]
fn project_id_is_prods_project_even_where_a_later_step_names_that() {
    let publish = "{name: gcloud, args: [pubsub, topics, publish, projects/pp/topics/t, --attribute=subjectArea=A]}";
    let (_, config, _) = build(&["{name: ubuntu, args: [echo, $PROJECT_ID]}", publish], "");
    assert_eq!(["dev", "prod"].map(|name| &config["environments"][name]["vars"]["PROJECT_ID"]), ["dev", "pp"]);
}
