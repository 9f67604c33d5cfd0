//! Whose token goes with a call. Tokens come from loopback servers, and the mock stands for BigQuery itself.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::mock::{Call, Fault, error, table};
use super::rig::{INSERT, Rig, STAGE};
use super::server::{Reply, Server};
use crate::sandbox::Output;

const SECRET: &str = "a-secret-of-the-key-file";
const ADC: &str = "GOOGLE_APPLICATION_CREDENTIALS";

/// Gives tokens that are named after the first part of the path, and numbered.
fn token_server() -> Server {
    let count = AtomicUsize::new(1);
    Server::start(move |request| {
        let name = request.path.split('/').nth(1).unwrap();
        let token = format!("token-{name}-{}", count.fetch_add(1, Ordering::SeqCst));
        let granted = json!({
            "access_token": token, "token_type": "Bearer", "expires_in": 3600,
            "issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
            "accessToken": token, "expireTime": "2100-01-01T00:00:00Z",
        });
        match name {
            "revoked" => Reply::Json(400, json!({"error": "invalid_grant"})),
            _ => Reply::Json(200, granted),
        }
    })
}

fn user(tokens: &Server, name: &str) -> Value {
    json!({
        "type": "authorized_user", "client_id": "id", "client_secret": SECRET, "refresh_token": SECRET,
        "token_uri": format!("{}/{name}", tokens.url()),
    })
}

/// Runs the command, and gives the token of its last call to BigQuery.
#[track_caller]
fn bearer(rig: &Rig, command: &mut Command) -> String {
    Output::of(command).exits(0);
    rig.mock.server.requests().pop().unwrap().headers["authorization"].strip_prefix("Bearer ").unwrap().to_owned()
}

/// A run with these Application Default Credentials.
fn run_as(rig: &Rig, credentials: impl ToString) -> Command {
    rig.sandbox.write("key.json", credentials.to_string());
    let mut command = rig.signed(&["run"]);
    command.env(ADC, rig.sandbox.path("key.json"));
    command
}

#[test]
fn the_steps_credentials_come_first_then_the_environments_then_the_default_ones() {
    let tokens = token_server();
    let environments =
        "own: {bigquery: {project: acme-one, credentials: env.json}}, bare: {bigquery: {project: acme-two}}";
    let rig = Rig::new(
        environments,
        "{id: with, bq_wait: acme.raw.t, credentials: step.json}\n{id: without, bq_wait: acme.raw.t}",
    );
    rig.mock.set_table("acme.raw.t", table(1, "2027-01-01T00:00:00Z"));
    for name in ["step", "env", "flag", "variable"] {
        rig.sandbox.write(format!("{name}.json"), user(&tokens, name).to_string());
    }
    rig.sandbox.write("gcloud/application_default_credentials.json", user(&tokens, "gcloud").to_string());
    let used = |args: &[&str]| bearer(&rig, rig.signed(args).env(ADC, rig.sandbox.path("variable.json")));
    assert_eq!(used(&["run", "with"]), "token-step-1");
    assert_eq!(used(&["run", "without"]), "token-env-2");
    assert_eq!(used(&["wait", "acme.raw.t", "--credentials", "flag.json"]), "token-flag-3");
    assert_eq!(used(&["run", "without", "-e", "bare"]), "token-variable-4");
    assert_eq!(bearer(&rig, rig.signed(&["run", "without", "-e", "bare"]).env_remove(ADC)), "token-gcloud-5");
}

#[test]
fn a_users_token_and_quota_project_go_with_every_call_and_are_stored_nowhere() {
    let (tokens, rig) = (token_server(), Rig::sql("SELECT 1", ""));
    let mut credentials = user(&tokens, "user");
    credentials["quota_project_id"] = json!("acme-quota");
    let output = Output::of(&mut run_as(&rig, format!("\u{feff}{credentials:#}").replace('\n', "\r\n"))).exits(0);
    let requests = rig.mock.server.requests();
    assert_eq!((requests.len(), tokens.requests().len()), (2, 1));
    for request in requests {
        assert_eq!(request.headers["authorization"], "Bearer token-user-1");
        assert_eq!(request.headers["x-goog-user-project"], "acme-quota");
    }
    let files = walkdir::WalkDir::new(rig.sandbox.path(".dagdeck")).into_iter();
    let stored = files.filter_map(|file| std::fs::read(file.unwrap().path()).ok()).flatten().collect::<Vec<u8>>();
    let all = format!("{output:?}{}", String::from_utf8_lossy(&stored));
    assert!(all.contains("dagdeck_") && !all.contains(SECRET) && !all.contains("token-user"));
}

#[test]
fn an_impersonated_account_uses_the_token_that_its_source_was_given() {
    let (tokens, rig) = (token_server(), Rig::sql(INSERT, ""));
    let url = format!("{}/v1/projects/-/serviceAccounts/etl@example.com:generateAccessToken", tokens.url());
    let credentials = json!({
        "type": "impersonated_service_account",
        "service_account_impersonation_url": url,
        "source_credentials": user(&tokens, "user"),
    });
    assert_eq!(bearer(&rig, &mut run_as(&rig, credentials)), "token-v1-2");
    assert_eq!(tokens.requests()[1].headers["authorization"], "Bearer token-user-1");
}

#[test]
fn a_workload_identity_trades_its_own_token() {
    let (tokens, rig) = (token_server(), Rig::sql(INSERT, ""));
    rig.sandbox.write("oidc", "the-ci-jobs-token");
    let credentials = json!({
        "type": "external_account",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/ci/providers/ci",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("{}/sts", tokens.url()),
        "credential_source": {"file": rig.sandbox.path("oidc")},
    });
    assert_eq!(bearer(&rig, &mut run_as(&rig, credentials)), "token-sts-1");
    assert!(tokens.requests()[0].text.contains("subject_token=the-ci-jobs-token"));
}

#[test]
fn on_google_cloud_the_machines_own_account_is_used() {
    let (tokens, rig) = (token_server(), Rig::sql(INSERT, ""));
    let token = bearer(&rig, rig.signed(&["run"]).env_remove(ADC).env("GCE_METADATA_HOST", tokens.host()));
    assert!(token.starts_with("token-computeMetadata-"), "{token}");
}

#[test]
fn with_no_credentials_the_message_says_what_to_do() {
    let rig = Rig::new(STAGE, "{id: s, sql: SELECT 1}\n{id: w, needs: [], bq_wait: raw.orders}");
    let output = Output::of(rig.signed(&["run", "--json"]).env_remove(ADC)).exits(1);
    assert_eq!([output.state("a/s"), output.state("a/w")], ["failed"; 2]);
    assert!(!output.stdout.contains("dagdeck_"), "no job was sent, so none is shown");
    output.says("no Google credentials were found").says("gcloud auth application-default login");
    assert!(rig.mock.server.requests().iter().all(|request| request.path.starts_with("/computeMetadata")));
}

#[test]
fn bad_credentials_are_named_and_never_quoted() {
    let (tokens, rig) = (token_server(), Rig::sql(INSERT, ""));
    let key = json!({"type": "service_account", "client_email": "a@example.com", "private_key_id": "1", "project_id": "p", "private_key": SECRET});
    let cases = [
        (SECRET.to_owned(), "not a JSON object"),
        (json!({"type": SECRET}).to_string(), "not a kind of Google credential"),
        (json!({"type": "authorized_user", "client_id": "id"}).to_string(), "missing field"),
        (json!({"type": "external_account", "credential_source": SECRET}).to_string(), "not valid"),
        (key.to_string(), "no token from service account credentials"),
        (user(&tokens, "revoked").to_string(), "gcloud auth application-default login"),
        (" ".repeat(2 << 20), "larger than 1 MiB"),
    ];
    for (text, cause) in cases {
        let output = Output::of(&mut run_as(&rig, text)).exits(1).says("key.json").says(cause);
        assert!(!format!("{output:?}").contains(SECRET), "{output:?}");
    }
    assert!(rig.mock.server.requests().is_empty());
}

#[test]
fn a_token_that_stops_working_is_replaced_once() {
    let (tokens, rig) = (token_server(), Rig::new(STAGE, "{id: w, bq_wait: raw.orders, poll: 10ms}"));
    rig.mock.fault(Call::GetTable, Fault::Before(error(404, "notFound", "no table")));
    rig.mock.state().outages.insert(Call::GetTable, error(401, "authError", "Invalid Credentials"));
    Output::of(&mut run_as(&rig, user(&tokens, "user"))).exits(1).says("Invalid Credentials");
    let used: Vec<_> =
        rig.mock.server.requests().iter().map(|request| request.headers["authorization"].clone()).collect();
    assert_eq!(used, ["Bearer token-user-1", "Bearer token-user-1", "Bearer token-user-2"]);
}

#[test]
fn an_emulator_gets_no_credentials() {
    let (tokens, rig) = (token_server(), Rig::sql("SELECT 1", ""));
    let url = format!("{}/bigquery/v2/", rig.mock.server.url());
    Output::of(run_as(&rig, user(&tokens, "user")).env("BIGQUERY_EMULATOR_HOST", url)).exits(0);
    assert!(tokens.requests().is_empty());
}

#[test]
fn a_token_is_never_sent_in_the_clear() {
    let (tokens, rig) = (token_server(), Rig::sql("SELECT 1", ""));
    // A name could stand for any machine, so even this one is refused.
    let url = rig.mock.server.url().replace("127.0.0.1", "localhost");
    Output::of(run_as(&rig, user(&tokens, "user")).env("DAGDECK_BIGQUERY_ENDPOINT", url)).exits(1).says("https://");
    assert!(tokens.requests().is_empty() && rig.mock.server.requests().is_empty());
}
