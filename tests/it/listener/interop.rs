//! Areas chained through the Pub/Sub emulator, each in a process with a state folder of its own.

use std::net::{TcpListener, TcpStream};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::{Value, json};

use super::pubsub::shop;
use super::rig::{block_on, lines, lines_up_to};
use crate::background::Background;
use crate::sandbox::{Output, Sandbox, eventually};

/// The emulator's other services, which get any free port.
const UNUSED: [&str; 9] =
    ["GCS", "FIRESTORE", "SECRETMANAGER", "TASKS", "BIGQUERY", "SPANNER", "LOGGING", "SCHEDULER", "ADMIN"];

pub struct Emulator {
    pub grpc: String,
    rest: String,
    _process: Background,
    _home: Sandbox,
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

impl Emulator {
    pub fn start() -> Self {
        let home = Sandbox::empty();
        let (grpc, rest) = (free_address(), free_address());
        let port = |address: &str| address.rsplit(':').next().unwrap().to_owned();
        let folder = std::env::var("CLOUDBOX").expect("source .ci/setup/bus.sh first");
        let mut command = home.program(format!("{folder}/bin/cloudbox"));
        command.env("CLOUDBOX_HOST", "127.0.0.1").env("CLOUDBOX_LOG_LEVEL", "warning");
        command.envs(UNUSED.map(|service| (format!("CLOUDBOX_{service}_PORT"), "0")));
        command.env("CLOUDBOX_PUBSUB_PORT", port(&grpc)).env("CLOUDBOX_PUBSUB_REST_PORT", port(&rest));
        let process = Background::start(&mut command);
        eventually("the emulator is up", || [&grpc, &rest].iter().all(|address| TcpStream::connect(address).is_ok()));
        Self { grpc, rest, _process: process, _home: home }
    }

    pub fn call(&self, method: Method, path: &str, body: Value) -> Value {
        block_on(async {
            let client = reqwest::Client::builder().no_proxy().build().unwrap();
            let reply = client.request(method, format!("http://{}/v1/{path}", self.rest)).json(&body).send().await;
            reply.unwrap().error_for_status().unwrap().json().await.unwrap()
        })
    }

    /// A message that is taken and not acknowledged comes again after ten seconds.
    fn subscribe(&self, name: &str) {
        let name = format!("projects/acme/subscriptions/{name}");
        self.call(
            Method::PUT,
            &name,
            json!({"name": name, "topic": "projects/acme/topics/done", "ackDeadlineSeconds": 10}),
        );
    }

    fn publish(&self, data: &str, attributes: Value) {
        let messages = json!({"messages": [{"data": BASE64_STANDARD.encode(data), "attributes": attributes}]});
        self.call(Method::POST, "projects/acme/topics/done:publish", messages);
    }

    fn announce(&self, subject: &str, session: &str) {
        let id = format!("{subject} {session}");
        self.publish("SUCCESS", json!({"subjectArea": subject, "sessionTime": session, "announcementId": id}));
    }

    /// The messages that wait in a subscription.
    pub fn pull(&self, name: &str) -> Vec<Value> {
        let path = format!("projects/acme/subscriptions/{name}");
        let reply = self.call(Method::POST, &format!("{path}:pull"), json!({"maxMessages": 100}));
        let received = reply["receivedMessages"].as_array().cloned().unwrap_or_default();
        let ids: Vec<&Value> = received.iter().map(|one| &one["ackId"]).collect();
        self.call(Method::POST, &format!("{path}:acknowledge"), json!({"ackIds": ids}));
        received.iter().map(|one| one["message"].clone()).collect()
    }

    fn dagdeck(&self, sandbox: &Sandbox, args: &[&str]) -> Command {
        let mut command = sandbox.command(args);
        // This emulator takes administration on a port of its own.
        command.env("PUBSUB_EMULATOR_HOST", if args[0] == "doctor" { &self.rest } else { &self.grpc });
        command
    }

    fn run(&self, sandbox: &Sandbox, args: &[&str]) -> Output {
        Output::of(&mut self.dagdeck(sandbox, args))
    }

    #[track_caller]
    fn listen(&self, sandbox: &Sandbox, area: &str) -> Background {
        Background::listening(&mut self.dagdeck(sandbox, &["listen", area]))
    }
}

#[test]
#[ignore = "needs the Pub/Sub emulator"]
fn three_processes_run_each_area_once_through_duplicates_reordering_and_kills() {
    let emulator = Emulator::start();
    let [account, customer, sales] = [shop(), shop(), shop()];
    emulator.call(Method::PUT, "projects/acme/topics/done", json!({}));
    ["dagdeck.done.customer", "dagdeck.done.sales", "tap"].into_iter().for_each(|name| emulator.subscribe(name));
    let (mut of_customer, mut of_sales) = (emulator.listen(&customer, "customer"), emulator.listen(&sales, "sales"));
    let run_account = |day| emulator.run(&account, &["run", "account", "--session", day]).exits(0);

    // Billing's messages come in the opposite order to customer's.
    emulator.announce("BILLING", "2026-05-02");
    run_account("2026-05-01");
    run_account("2026-05-02");
    of_sales.ends_runs(1);
    emulator.announce("BILLING", "2026-05-01");
    of_sales.ends_runs(2);
    of_customer.ends_runs(2);
    assert_eq!(lines(&sales, "sales"), ["2026-05-02", "2026-05-01"]);

    // All that was ever published comes twice more, newest first, to listeners that were killed meanwhile.
    let published = emulator.pull("tap");
    assert_eq!(published.len(), 8);
    [of_customer, of_sales].into_iter().for_each(|listener| _ = listener.stop(Signal::SIGKILL));
    for message in published.iter().chain(&published).rev() {
        emulator.publish("SUCCESS", message["attributes"].clone());
    }
    let (mut of_customer, of_sales) = (emulator.listen(&customer, "customer"), emulator.listen(&sales, "sales"));

    // One listener is killed after receipt and before the start, which a broken config holds up.
    let config = customer.read("dagdeck.yaml");
    customer.write("dagdeck.yaml", "areas: [");
    run_account("2026-05-03");
    of_customer.hears("cannot run customer for now");
    of_customer.stop(Signal::SIGKILL);
    // The other is frozen when its message is sent to it, and killed before the journal has that.
    of_sales.signal(Signal::SIGSTOP);
    emulator.announce("BILLING", "2026-05-03");
    let mut of_customer = emulator.listen(customer.write("dagdeck.yaml", config), "customer");
    of_customer.ends_runs(1);
    of_sales.stop(Signal::SIGKILL);
    let _of_sales = emulator.listen(&sales, "sales");
    lines_up_to(&sales, "sales", "2026-05-03");

    emulator.announce("BILLING", "2026-05-04");
    run_account("2026-05-04");
    assert_eq!(lines_up_to(&sales, "sales", "2026-05-04"), ["2026-05-02", "2026-05-01", "2026-05-03", "2026-05-04"]);
    assert_eq!(lines(&customer, "customer"), ["2026-05-01", "2026-05-02", "2026-05-03", "2026-05-04"]);
    assert!(!account.path("customer").exists() && !customer.path("sales").exists());
}

#[test]
#[ignore = "needs the Pub/Sub emulator"]
fn a_run_that_could_not_announce_fails_and_its_retry_only_announces() {
    let (emulator, sandbox) = (Emulator::start(), shop());
    let account = ["run", "account", "--session", "2026-05-01"];
    sandbox.run(&account).exits(1).says("could not announce");
    emulator.run(&sandbox, &["retry"]).exits(1).says("`dagdeck doctor --fix` creates it");
    emulator.run(&sandbox, &["listen", "customer"]).exits(1).says("`dagdeck doctor --fix` creates it");

    emulator.run(&sandbox, &["doctor", "--fix"]).exits(0).says("dagdeck.done.sales was created");
    emulator.run(&sandbox, &["doctor"]).exits(0);
    emulator.run(&sandbox, &["retry"]).exits(0);
    assert_eq!(lines(&sandbox, "account"), ["2026-05-01"]);
    let [message] = &emulator.pull("dagdeck.done.customer")[..] else { panic!("not one message") };
    assert_eq!(message["data"], BASE64_STANDARD.encode("SUCCESS"));
    let attributes = ["subjectArea", "sessionTime", "environment"].map(|name| &message["attributes"][name]);
    assert_eq!(attributes, ["ACCOUNT", "2026-05-01T00:00:00+00:00", "dev"]);
}

#[test]
#[ignore = "needs the Pub/Sub emulator"]
fn a_message_of_cloud_build_starts_an_area_and_is_acknowledged() {
    let (emulator, sandbox) = (Emulator::start(), shop());
    emulator.run(&sandbox, &["doctor", "--fix"]).exits(0);
    let mut listener = emulator.listen(&sandbox, "customer");
    emulator.publish("\u{0}\u{fffd}", json!({}));
    emulator.publish("\"SUCCESS\"", json!({"subjectArea": "\"ACCOUNT\""}));
    listener.hears("from CUSTOMER: starts nothing here");
    listener.stop(Signal::SIGTERM).exits(143).says("ignored: it has no subjectArea");
    assert_eq!(lines(&sandbox, "customer").len(), 1);
    // Leaving gives back at once whatever is not acknowledged.
    assert_eq!(emulator.pull("dagdeck.done.customer"), [] as [Value; 0]);
}
