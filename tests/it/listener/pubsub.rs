//! Topics and subscriptions on a scripted server, and a Pub/Sub that does not answer.

use dagdeck::bus::subscription_path;
use dagdeck::config::PubSubConfig;
use serde_json::{Value, json};
use wiremock::matchers::{method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::rig::{SHOP, listen};
use crate::sandbox::{Output, Sandbox};

const TOPIC: &str = "projects/acme/topics/done";
const CUSTOMER: &str = "projects/acme/subscriptions/dagdeck.done.customer";
const SALES: &str = "projects/acme/subscriptions/dagdeck.done.sales";

pub fn shop() -> Sandbox {
    Sandbox::with_config(&format!("environments: {{dev: {{pubsub: {{project: acme, topic: done}}}}}}{SHOP}"))
}

/// It has these resources, and accepts any new one.
async fn server(resources: &[(&str, u16, Value)]) -> MockServer {
    let server = MockServer::start().await;
    for (name, status, body) in resources {
        let reply = ResponseTemplate::new(*status).set_body_json(body);
        Mock::given(method("GET")).and(path(format!("/v1/{name}"))).respond_with(reply).mount(&server).await;
    }
    Mock::given(method("PUT")).respond_with(ResponseTemplate::new(200)).mount(&server).await;
    server
}

fn run(server: &MockServer, args: &[&str]) -> Output {
    Output::of(shop().command(args).env("PUBSUB_EMULATOR_HOST", server.uri()))
}

async fn created(server: &MockServer) -> Vec<Value> {
    let requests = server.received_requests().await.unwrap();
    requests.iter().filter(|request| request.method == "PUT").map(|request| request.body_json().unwrap()).collect()
}

#[tokio::test]
async fn doctor_creates_only_what_is_missing_and_only_when_asked() {
    let server = server(&[(CUSTOMER, 200, json!({"topic": TOPIC}))]).await;
    run(&server, &["doctor"]).exits(1).says(&format!("subscription {SALES} does not exist"));
    assert!(created(&server).await.is_empty());
    run(&server, &["doctor", "--fix"]).exits(0).says(&format!("topic {TOPIC} was created"));
    let subscription = json!({"name": SALES, "topic": TOPIC, "ackDeadlineSeconds": 60, "expirationPolicy": {}});
    assert_eq!(created(&server).await, [json!({"name": TOPIC}), subscription]);
}

#[tokio::test]
async fn credentials_that_may_not_look_are_no_fault() {
    let denied = json!({"error": {"message": "User not authorized"}});
    let server = server(&[TOPIC, CUSTOMER, SALES].map(|name| (name, 403, denied.clone()))).await;
    run(&server, &["doctor", "--fix"]).exits(0).says("roles/pubsub.viewer");
    assert!(created(&server).await.is_empty());
}

#[tokio::test]
async fn a_listener_refuses_a_subscription_that_is_missing_or_on_another_topic() {
    let server = server(&[(CUSTOMER, 200, json!({"topic": "projects/acme/topics/other"}))]).await;
    run(&server, &["listen", "sales"]).exits(1).says("`dagdeck doctor --fix` creates it");
    run(&server, &["listen", "customer"]).exits(1).says("is attached to projects/acme/topics/other");
}

#[test]
fn a_listener_stays_up_while_pub_sub_cannot_be_reached() {
    let sandbox = shop();
    let mut listener = listen(&sandbox, &[]);
    listener.hears("Pub/Sub could not be reached");
    listener.stop(nix::sys::signal::Signal::SIGTERM).exits(143);
}

#[test]
fn each_area_has_a_valid_subscription_of_its_own() {
    let config = PubSubConfig { project: "acme".into(), topic: "done".into(), credentials: None };
    let long = "a".repeat(300);
    let paths = ["sales", "Sales", "a.b", "a b", "a_b", "kunden-ä", "kunden-ö", &long]
        .map(|area| subscription_path(&config, area));
    let valid = regex::Regex::new(r"^projects/acme/subscriptions/[a-z][-\w.&&[:ascii:]]{2,254}$").unwrap();
    assert!(paths.iter().all(|path| valid.is_match(path)), "{paths:?}");
    assert_eq!(paths.iter().collect::<std::collections::HashSet<_>>().len(), paths.len());
}
