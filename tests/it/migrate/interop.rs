//! Exported files against Cloud Build's published schemas, and their commands against the emulators.

use std::collections::BTreeMap;

use reqwest::Method;
use serde_json::{Value, json};

use super::manual::follow;
use super::{CLOUD_BUILD, yaml};
use crate::sandbox::{DAGDECK, Output, Sandbox};
use crate::{bigquery, listener};

fn tool(path: &str) -> String {
    format!("{}/{path}", std::env::var("CLOUD_BUILD_SCHEMAS").expect("source .ci/setup/config.sh first"))
}

/// Google's API description as a JSON Schema that allows no other keys.
fn strict(description: &Value) -> Value {
    let Some(keys) = description.as_object() else { return description.clone() };
    let mut schema = json!({});
    for (key, value) in keys {
        schema[key] = match (key.as_str(), value) {
            ("$ref", Value::String(name)) => json!(format!("#/schemas/{name}")),
            ("id" | "format", Value::String(_)) => continue,
            ("type", Value::String(kind)) if kind == "any" => continue,
            _ => strict(value),
        };
    }
    if keys.contains_key("properties") && description["type"] == "object" {
        schema["additionalProperties"] = json!(false);
    }
    schema
}

/// Does what Cloud Build does with the files in `cloudbuild/`, with the emulators as its cloud.
struct Service {
    repository: Sandbox,
    project: &'static str,
    bigquery: bigquery::interop::Emulator,
    pubsub: listener::interop::Emulator,
}

impl Service {
    /// Commits the files, and taps the project's topic `builds`.
    fn start(repository: Sandbox, project: &'static str) -> Self {
        let commit = "git init -qb main && git add . && git -c user.name=a -c user.email=a@example.com commit -qm all";
        Output::of(repository.program("sh").args(["-c", commit])).exits(0);
        let pubsub = listener::interop::Emulator::start();
        let (topic, tap) =
            (format!("projects/{project}/topics/builds"), format!("projects/{project}/subscriptions/tap"));
        pubsub.call(Method::PUT, &topic, json!({}));
        pubsub.call(Method::PUT, &tap, json!({"name": tap, "topic": topic, "ackDeadlineSeconds": 600}));
        Self { repository, project, bigquery: bigquery::interop::Emulator::start(), pubsub }
    }

    fn execute(&self, sandbox: &Sandbox, program: &str, args: &[String]) -> Output {
        let mut command = sandbox.program(if program == "dagdeck" { DAGDECK } else { program });
        command.env("BIGQUERY_EMULATOR_HOST", &self.bigquery.host).env("PUBSUB_EMULATOR_HOST", &self.pubsub.grpc);
        Output::of(command.args(args)).exits(0)
    }

    fn query(&self, sql: &str) -> Output {
        self.execute(&self.repository, "dagdeck", &["query", "--json", "--yes", "-e", "prod", sql].map(str::to_owned))
    }

    /// The attributes of the messages since the last call.
    fn messages(&self) -> Vec<Value> {
        let path = format!("projects/{}/subscriptions/tap:pull", self.project);
        let reply = self.pubsub.call(Method::POST, &path, json!({"maxMessages": 100}));
        reply["receivedMessages"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| it["message"]["attributes"].clone())
            .collect()
    }

    /// Runs the area's build in a fresh checkout, if the trigger's filter lets the message through.
    fn fire(&self, area: &str, attributes: &Value) -> bool {
        let trigger = yaml(&self.repository, &format!("cloudbuild/trigger_{area}.yaml"));
        let build = yaml(&self.repository, trigger["filename"].as_str().unwrap());
        let branch = trigger["sourceToBuild"]["ref"].as_str().unwrap().strip_prefix("refs/heads/").unwrap();
        let mut values = BTreeMap::from([("BRANCH_NAME", branch)]);
        for (name, value) in [&build, &trigger].into_iter().flat_map(|file| file["substitutions"].as_object().unwrap())
        {
            let value = value.as_str().unwrap();
            let bound = value.strip_prefix("$(body.message.attributes.").and_then(|rest| rest.strip_suffix(')'));
            values.insert(name, bound.map_or(value, |key| attributes[key].as_str().unwrap_or_default()));
        }
        if trigger["filter"].as_str().is_some_and(|filter| !passes(&self.repository, filter, &values)) {
            return false;
        }
        let checkout = Sandbox::empty();
        let fetch = "git init -qb other && git fetch -q --depth=1 \"$0\" \"$1\" && git reset -q --hard FETCH_HEAD";
        Output::of(checkout.program("sh").args(["-c", fetch]).arg(self.repository.root()).arg(branch)).exits(0);
        let fill = |arg: &Value| {
            let text = arg.as_str().unwrap().to_owned();
            values.iter().fold(text, |text, (name, value)| text.replace(&format!("${{{name}}}"), value))
        };
        for step in build["steps"].as_array().unwrap() {
            let args: Vec<_> = step["args"].as_array().unwrap().iter().map(fill).collect();
            self.execute(&checkout, step["entrypoint"].as_str().unwrap(), &args);
        }
        true
    }
}

/// Evaluates a filter, which is in the Common Expression Language.
fn passes(sandbox: &Sandbox, filter: &str, values: &BTreeMap<&str, &str>) -> bool {
    let mut command = sandbox.program(tool("bin/python"));
    command.args(["-m", "celpy", "--null-input", filter]);
    command.args(values.iter().map(|(name, value)| format!("--arg={name}:string={value}")));
    Output::of(&mut command).exits(0).json().as_bool().unwrap()
}

/// The sample with its `prod` on Google Cloud, exported.
fn exported_sample() -> Sandbox {
    let sandbox = Sandbox::copy_of("sample-project");
    let prod =
        "prod: {bigquery: {project: acme, location: US}, pubsub: {topic: builds}, protected: true, branch: main}";
    sandbox.write("dagdeck.yaml", sandbox.read("dagdeck.yaml").replace("prod: {}", prod));
    let options = "--repository https://github.com/o/r --service-account ci@example.com";
    crate::config::manual::paste(&sandbox, &format!("dagdeck export cloudbuild -o cloudbuild {options}")).exits(0);
    sandbox
}

#[test]
#[ignore = "needs Cloud Build's schemas"]
fn exported_files_agree_with_the_published_schemas() {
    let sandbox = exported_sample();
    let api: Value = serde_json::from_slice(&std::fs::read(tool("cloudbuild.v1.json")).unwrap()).unwrap();
    let check = |options: &[&str], kind: &str| {
        let files = ["account", "customer", "sales"].map(|area| format!("cloudbuild/{kind}_{area}.yaml"));
        Output::of(sandbox.program(tool("bin/check-jsonschema")).args(options).args(files))
    };
    check(&["--builtin-schema", "vendor.cloudbuild"], "cloudbuild").exits(0);
    for (name, kind, other) in [("Build", "cloudbuild", "trigger"), ("BuildTrigger", "trigger", "cloudbuild")] {
        let schema = json!({"$ref": format!("#/schemas/{name}"), "schemas": strict(&api["schemas"])});
        sandbox.write("schema.json", schema.to_string());
        check(&["--schemafile", "schema.json"], kind).exits(0);
        check(&["--schemafile", "schema.json"], other).exits(1).says("Additional properties are not allowed");
    }
}

#[test]
#[ignore = "needs the emulators"]
fn exported_builds_run_the_sample_area_by_area_with_one_session_time() {
    let service = Service::start(exported_sample(), "acme");
    // A root's session time is the default one, unless it is started with another.
    service.fire("account", &Value::Null);
    let mut message = service.messages().pop().unwrap();
    assert_eq!(message["subjectArea"], "ACCOUNT");
    message["sessionTime"] = json!("2026-05-02T00:00:00+00:00");
    for (area, subject) in [("customer", "CUSTOMER"), ("sales", "SALES")] {
        let fired: Vec<_> = ["customer", "sales"].into_iter().filter(|area| service.fire(area, &message)).collect();
        assert_eq!(fired, [area]);
        [message] = service.messages().try_into().unwrap();
        assert_eq!([&message["subjectArea"], &message["sessionTime"]], [subject, "2026-05-02T00:00:00+00:00"]);
    }
    let local = Sandbox::copy_of("sample-project");
    local.run(&["run", "--session", "2026-05-02"]).exits(0);
    let sql = "SELECT * FROM shop.rpt_daily_sales ORDER BY 1, 2";
    assert_ne!(local.query("dev", sql), json!([]));
    assert_eq!(service.query(sql).json(), local.query("dev", sql));
}

#[test]
#[ignore = "needs the emulators"]
fn an_old_builds_message_starts_the_area_that_has_moved() {
    let service = Service::start(follow("Moving one area", CLOUD_BUILD).0, "depot-live");
    service.query("CREATE SCHEMA depot; CREATE TABLE depot.items AS SELECT 7 AS units");
    assert!(!service.fire("shipping", &json!({"subjectArea": "\"RESTOCK\""})));
    assert!(service.fire("shipping", &json!({"subjectArea": "\"STOCK\""})));
    assert_eq!(service.messages()[0]["subjectArea"], "SHIPPING");
    assert_eq!(service.query("SELECT units FROM depot.parcels").json(), json!([{"units": 7}]));
}

#[test]
#[ignore = "needs an evaluator for filters"]
fn a_trigger_leaves_alone_an_area_that_the_announcing_run_builds_itself() {
    let areas = "{a: {steps: {run: x}}, b: {after: a, steps: {run: x}}, bb: {after: a, steps: {run: x}}}";
    let sandbox = Sandbox::with_config(&format!("environments: {{prod: {{pubsub: {{project: p}}}}}}\nareas: {areas}"));
    sandbox.run(&["export", "cloudbuild", "-o", "."]).exits(0);
    let trigger = yaml(&sandbox, "trigger_b.yaml");
    for (covers, fires) in [("", true), ("bb", true), ("b", false), ("bb,b", false)] {
        let values = [("_SUBJECT_AREA", "A"), ("_COVERS", covers)].into();
        assert_eq!(passes(&sandbox, trigger["filter"].as_str().unwrap(), &values), fires, "{covers}");
    }
}
