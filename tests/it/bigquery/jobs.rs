//! What a job carries, and what comes back from it.

use serde_json::{Value, json};

use super::mock::{BILLED, Call, Course, LOCATION, list, row, table};
use super::rig::{INSERT, Rig, STAGE, last_event};

#[test]
fn a_job_carries_its_location_labels_limit_and_time_out() {
    let environment = "stage: {bigquery: {project: acme-stage, location: europe-west3, max_bytes_billed: 5GB}}";
    let rig = Rig::new(environment, &format!("{{id: Load-{}, sql: '{INSERT}', timeout: 1h}}", "X".repeat(59)));
    rig.run(&["run"]).exits(0).says("3 rows changed");
    let sent = &rig.mock.jobs()[0].sent;
    assert_eq!(sent["jobReference"]["projectId"], "acme-stage");
    assert_eq!(sent["jobReference"]["location"], LOCATION);
    let configuration = &sent["configuration"];
    assert_eq!(configuration["labels"], json!({"area": "a", "step": format!("load-{}", "x".repeat(58)), "run": "1"}));
    assert_eq!(configuration["query"]["maximumBytesBilled"], "5000000000");
    let timeout: u64 = configuration["jobTimeoutMs"].as_str().unwrap().parse().unwrap();
    assert!((3_000_000..=3_600_000).contains(&timeout), "{timeout}");
}

#[test]
fn values_travel_as_parameters_and_only_those_that_are_named() {
    let sql = "DELETE FROM raw.orders WHERE region = @region AND day = @SESSION_DATE -- not @unused";
    let rig = Rig::sql(sql, ", vars: {region: emea, unused: x}");
    rig.run(&["run", "--session", "2027-03-01", "--var", "region=it's; -- text"]).exits(0);
    assert_eq!(rig.mock.ran(), [sql]);
    let parameter =
        |name, value| json!({"name": name, "parameterType": {"type": "STRING"}, "parameterValue": {"value": value}});
    assert_eq!(
        rig.mock.jobs()[0].sent["configuration"]["query"]["queryParameters"],
        json!([parameter("region", "it's; -- text"), parameter("session_date", "2027-03-01")])
    );
}

#[test]
fn sql_that_dagdeck_cannot_parse_goes_as_written() {
    let sql = "GRAPH fin.g MATCH (p:Person {id: 1})-[e]->{1,3}(q) RETURN q.name";
    let rig = Rig::sql(sql, "");
    rig.run(&["run"]).exits(0);
    assert_eq!(rig.mock.ran(), [sql]);
}

#[test]
fn each_node_shows_its_job_bytes_and_link_and_the_run_its_total() {
    let rig = Rig::new(STAGE, "{id: one, sql: SELECT 1}\n{id: two, sql: SELECT 2}");
    let output = rig.run(&["run", "--json"]).exits(0);
    let (event, id) = (last_event(&output, "a/two"), rig.mock.jobs()[1].id.clone());
    let link = |id| {
        format!("https://console.cloud.google.com/bigquery?project=acme-stage&j=bq:{LOCATION}:{id}&page=queryresults")
    };
    assert_eq!((&event["jobs"][0]["id"], &event["jobs"][0]["link"]), (&json!(id), &json!(link(id.clone()))));
    assert_eq!(event["bytes_billed"], BILLED);
    assert_eq!(output.events("run").last().unwrap()["bytes_billed"], 2 * BILLED);

    let plain = rig.run(&["run"]).exits(0).says("10.0 MiB billed").says("20.0 MiB billed");
    plain.says(&link(rig.mock.jobs()[3].id.clone()));
    rig.run(&["runs"]).exits(0).says("20.0 MiB");
}

#[test]
fn with_no_location_in_the_config_the_jobs_own_goes_with_every_call() {
    let rig = Rig::new("stage: {bigquery: {project: acme-stage}}", "{id: s, sql: SELECT 1}");
    rig.mock.next_job(Course::running());
    let run = rig.start(&["run"]);
    crate::sandbox::eventually("the job is polled", || !rig.mock.calls(Call::GetJob).is_empty());
    rig.mock.finish_jobs();
    run.end().exits(0).says(&format!("bq:{LOCATION}:"));
}

#[test]
fn a_project_id_may_carry_a_domain() {
    let steps = "{id: w, bq_wait: 'example.com:acme.raw.orders'}\n{id: s, sql: SELECT 1}";
    let rig = Rig::new("stage: {bigquery: {project: 'example.com:acme', location: europe-west3}}", steps);
    rig.mock.set_table("example.com:acme.raw.orders", table(1, "2027-01-01T00:00:00Z"));
    rig.run(&["run"]).exits(0);
    assert_eq!(rig.mock.calls(Call::Insert)[0].path, "/bigquery/v2/projects/example.com:acme/jobs");
}

fn numbers(count: u64) -> Course {
    Course::giving(json!([{"name": "n", "type": "INTEGER"}]), (0..count).map(|n| row([json!(n.to_string())])))
}

#[test]
fn query_reads_every_page() {
    let rig = Rig::sql("SELECT 1", "");
    rig.mock.next_job(numbers(7));
    let rows = rig.run(&["query", "--json", "SELECT n FROM raw.numbers"]).exits(0).json();
    assert_eq!(rows, (0..7).map(|n| json!({"n": n})).collect::<Value>());
}

#[test]
fn a_step_reads_only_the_rows_that_it_shows() {
    let rig = Rig::sql("SELECT n FROM raw.numbers", "");
    rig.mock.next_job(numbers(1000));
    rig.run(&["run"]).exits(0).says("the first 10 of 1000 rows");
    assert_eq!(rig.mock.calls(Call::Results).len(), 5);
}

#[test]
fn every_type_comes_back_as_json() {
    let cases = [
        ("INTEGER", json!("9223372036854775807"), json!(i64::MAX)),
        ("INTEGER", json!(null), json!(null)),
        ("FLOAT", json!("1.5E3"), json!(1500.0)),
        ("FLOAT", json!("NaN"), json!("NaN")),
        ("NUMERIC", json!("12.50"), json!(12.5)),
        ("NUMERIC", json!("100"), json!(100)),
        ("BIGNUMERIC", json!("0.12345678901234567890123"), json!("0.12345678901234567890123")),
        ("BOOLEAN", json!("false"), json!(false)),
        ("STRING", json!("007"), json!("007")),
        ("BYTES", json!("AAE="), json!("AAE=")),
        ("DATE", json!("2027-01-04"), json!("2027-01-04")),
        ("DATETIME", json!("2027-01-04T06:00:00.500000"), json!("2027-01-04T06:00:00.5")),
        ("TIME", json!("06:00:00"), json!("06:00:00")),
        ("TIMESTAMP", json!("1799042400000001"), json!("2027-01-04T06:00:00.000001Z")),
        ("TIMESTAMP", json!("1.7990424E9"), json!("2027-01-04T06:00:00Z")),
        ("TIMESTAMP", json!("253402300799999999"), json!("9999-12-31T23:59:59.999999Z")),
        ("JSON", json!(r#"{"a":[1]}"#), json!({"a": [1]})),
        ("GEOGRAPHY", json!("POINT(1 2)"), json!("POINT(1 2)")),
        ("RANGE", json!("[2027-01-01, UNBOUNDED)"), json!("[2027-01-01, UNBOUNDED)")),
    ];
    let mut fields: Vec<Value> =
        cases.iter().enumerate().map(|(n, (kind, ..))| json!({"name": format!("c{n}"), "type": kind})).collect();
    let members = json!([{"name": "tags", "type": "STRING", "mode": "REPEATED"}, {"name": "n", "type": "INTEGER"}]);
    fields.push(json!({"name": "items", "type": "RECORD", "mode": "REPEATED", "fields": members}));
    let items = list([row([list([json!("x")]), json!("1")]), row([list([]), json!(null)])]);
    let rig = Rig::sql("SELECT 1", "");
    rig.mock.next_job(Course::giving(fields.into(), [row(cases.iter().map(|case| case.1.clone()).chain([items]))]));

    let rows = rig.run(&["query", "--json", "SELECT * FROM raw.everything"]).exits(0).json();
    for (n, (kind, _, expected)) in cases.iter().enumerate() {
        assert_eq!(&rows[0][format!("c{n}")], expected, "{kind}");
    }
    assert_eq!(rows[0]["items"], json!([{"tags": ["x"], "n": 1}, {"tags": [], "n": null}]));
    assert_eq!(rig.mock.jobs().len(), 1, "the client library rejects a reply with a RANGE column");
}

#[test]
fn dataform_builds_in_the_environments_project_and_keeps_what_a_schema_had() {
    let config = r#"config {type: "table", description: "Orders", columns: {ID: "The key"}} SELECT 1 AS id"#;
    let rig = Rig::dataform(STAGE, &[("orders", config)]);
    let field = json!({"name": "id", "type": "INTEGER", "defaultValueExpression": "0"});
    rig.mock.set_table("acme-stage.shop.orders", json!({"schema": {"fields": [field]}}));
    rig.run(&["run"]).exits(0);
    assert!(rig.mock.ran()[0].contains("`acme-stage.shop.orders`"), "{:?}", rig.mock.ran());
    assert_eq!(rig.mock.calls(Call::InsertDataset)[0].body["location"], LOCATION);
    let field = json!({"name": "id", "type": "INTEGER", "defaultValueExpression": "0", "description": "The key"});
    assert_eq!(
        rig.mock.calls(Call::PatchTable)[0].body,
        json!({"description": "Orders", "schema": {"fields": [field]}})
    );

    rig.run(&["run"]).exits(0);
    assert_eq!(rig.mock.calls(Call::InsertDataset).len(), 1, "a dataset that exists needs no right to create one");
}
