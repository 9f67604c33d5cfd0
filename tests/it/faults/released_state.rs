//! The state folder as each released format has it. These tests and their fixtures must keep passing unchanged.

use std::fs;

use serde_json::json;

use super::{phases, until};
use crate::engine::take_trace;
use crate::sandbox::Sandbox;

/// Run 1 built `orders` in prod while a listener was up. Run 2 built a view over that in dev and then failed. Run 3 was killed.
#[test]
fn the_state_folder_of_format_1_opens_whole() {
    let project = Sandbox::copy_of("tests/fixtures/state-1");
    fs::rename(project.path("state"), project.path(".dagdeck")).unwrap();

    assert_eq!(phases(&project), ["interrupted", "failed", "succeeded"]);
    assert_eq!(project.run(&["logs", "send", "--run", "2"]).exits(0).stdout, "sending drafts for 2027-01-04\n");
    project.run(&["logs", "orders", "-e", "prod"]).exits(0).says("found mart.orders$20270103");

    let order = json!({"id": 1, "day": "2027-01-03", "amount": 9.5, "lines": [{"item": "tea", "count": 2}]});
    assert_eq!(project.query("prod", "SELECT * FROM mart.orders"), json!([order]));
    let weekday = json!({"id": 1, "weekday": "Sunday", "half": 4.75, "item": "tea"});
    assert_eq!(project.query("dev", "SELECT * FROM mart.weekdays"), json!([weekday]));
    let fresh = ["wait", "mart.orders$20270103", "-e", "prod", "--session", "2027-01-01", "--updated-after", "PT0S"];
    project.run(&[&fresh[..], &["--timeout", "1s"]].concat()).exits(0);

    project.write("mended", "");
    let retry = project.run(&["retry", "--run", "2", "--json"]).exits(0).says("sending drafts for 2027-01-04");
    assert_eq!(retry.nodes("succeeded"), ["reports/send", "reports"]);
    assert_eq!(project.run(&["retry", "--run", "3", "--json"]).exits(0).announced(), ["SLOW"]);
    assert_eq!(take_trace(&project), ["second"]);

    // The listener's join has `orders` already, so `billing` completes it.
    let mut listener = until(&project, &["listen", "reports", "-e", "prod", "--json"], r#"{"event":"listening"}"#);
    let billing = "{message: SUCCESS, attributes: {subjectArea: BILLING, sessionTime: '2027-01-04T00:00:00Z'}}";
    project
        .write("dagdeck.yaml", format!("{}  bill: {{steps: {{publish: {billing}}}}}\n", project.read("dagdeck.yaml")));
    project.run(&["run", "bill", "-e", "prod"]).exits(0);
    listener.ends_runs(1);
    assert_eq!(listener.output().announced(), ["REPORTS"]);
}
