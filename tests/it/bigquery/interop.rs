//! With the local-bigquery emulator, which `.ci/setup/bigquery.sh` installs, with dbt and with OpenSSL.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::rig::{INSERT, Rig, Running};
use crate::sandbox::{Output, Sandbox, eventually, repository};

/// An empty BigQuery on a free loopback port, until it is dropped.
pub struct Emulator {
    pub host: String,
    _process: Running,
    _data: Sandbox,
}

impl Emulator {
    pub fn start() -> Self {
        let home = PathBuf::from(std::env::var_os("LOCAL_BIGQUERY").expect("source .ci/setup/bigquery.sh first"));
        let free = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [port, grpc_port] = free.map(|listener| listener.local_addr().unwrap().port().to_string());
        let data = Sandbox::empty();
        let mut command = data.program(home.join("bin/local-bigquery"));
        command.args(["serve", "--host", "127.0.0.1", "--port", &port, "--grpc-port", &grpc_port, "--data-dir"]);
        let process = Running::start(command.arg(data.root()).env("HOME", home.join("home")));
        let host = format!("127.0.0.1:{port}");
        eventually("the emulator listens", || TcpStream::connect(&host).is_ok());
        Self { host, _process: process, _data: data }
    }
}

/// The sample, with two more environments: `cloud` on the emulator, and `laptop`, which samples it.
struct Shop {
    emulator: Emulator,
    rig: Rig,
}

impl Shop {
    fn start() -> Self {
        let rig = Rig::of(Sandbox::copy_of("sample-project"));
        let more = "  prod: {}
  cloud: {bigquery: {project: acme-cloud, location: US}}
  laptop: {defer_to: cloud, sample_rows: 1000}";
        rig.sandbox.write("dagdeck.yaml", rig.sandbox.read("dagdeck.yaml").replace("  prod: {}", more));
        Self { emulator: Emulator::start(), rig }
    }

    fn run(&self, environment: &str, args: &[&str]) -> Output {
        let mut command = self.rig.command(&["--json", "-e", environment]);
        Output::of(command.args(args).env("BIGQUERY_EMULATOR_HOST", &self.emulator.host))
    }

    /// In an order that does not depend on the warehouse.
    fn rows(&self, environment: &str, table: &str) -> Vec<Value> {
        let rows = self.run(environment, &["query", &format!("SELECT * FROM {table}")]).exits(0).json();
        let mut rows = rows.as_array().unwrap().clone();
        rows.sort_by_key(Value::to_string);
        rows
    }
}

#[test]
#[ignore = "needs the BigQuery emulator"]
fn the_whole_sample_gives_the_same_rows_as_on_the_embedded_warehouse() {
    let shop = Shop::start();
    // The second day merges into the incremental table that the first creates.
    for session in ["2027-05-02", "2027-05-03"] {
        let [here, there] = ["prod", "cloud"].map(|environment| {
            let output = shop.run(environment, &["run", "--session", session]).exits(0);
            assert_eq!(output.announced(), ["ACCOUNT", "CUSTOMER", "SALES"]);
            output.nodes("succeeded").into_iter().collect::<std::collections::BTreeSet<_>>()
        });
        assert_eq!(here, there);
    }
    let compiled = shop.run("prod", &["compile"]).exits(0).json();
    let name = |table: &Value| ["schema", "name"].map(|part| table["target"][part].as_str().unwrap()).join(".");
    let mut tables: Vec<String> = compiled["tables"].as_array().unwrap().iter().map(name).collect();
    assert!(tables.contains(&"shop.fct_orders".to_owned()), "{tables:?}");
    tables.push("raw.orders".to_owned());
    for table in tables {
        let rows = shop.rows("prod", &table);
        assert!(!rows.is_empty(), "{table}");
        assert_eq!(shop.rows("cloud", &table), rows, "{table}");
    }

    let sampled = shop.run("laptop", &["run", "rpt_daily_sales"]).exits(0);
    assert_eq!(sampled.events("run").last().unwrap()["sampled"], true);
    assert_eq!(shop.rows("laptop", "shop.rpt_daily_sales"), shop.rows("cloud", "shop.rpt_daily_sales"));
}

#[test]
#[ignore = "needs the BigQuery emulator"]
fn a_failed_assertion_stops_the_sample_and_a_retry_goes_on() {
    let shop = Shop::start();
    let failed =
        shop.run("cloud", &["run", "account", "--var", "bad_row=true"]).exits(1).says("the assertion found 1 row");
    assert_eq!(failed.state("account/build"), "skipped");
    shop.run("cloud", &["query", "DELETE FROM raw.accounts WHERE account_id = 99"]).exits(0);
    assert_eq!(shop.run("cloud", &["retry"]).exits(0).announced(), ["ACCOUNT"]);
    shop.run("cloud", &["doctor"]).exits(0);
    assert!(shop.run("cloud", &["plan", "account", "--cost"]).exits(0).json()["bytes"].is_u64());
}

#[test]
#[ignore = "needs openssl"]
fn a_service_account_signs_its_own_token() {
    let rig = Rig::sql(INSERT, "");
    let key = Output::of(rig.sandbox.program("openssl").args(["genpkey", "-algorithm", "RSA"])).exits(0).stdout;
    let account = json!({
        "type": "service_account", "project_id": "acme", "client_email": "etl@example.com",
        "private_key_id": "1", "private_key": key,
    });
    rig.sandbox.write("key.json", account.to_string());
    Output::of(rig.signed(&["run"]).env("GOOGLE_APPLICATION_CREDENTIALS", rig.sandbox.path("key.json"))).exits(0);
    let token = rig.mock.server.requests()[0].headers["authorization"].clone();
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap()).unwrap();
    let claims: Value = serde_json::from_slice(&claims).unwrap();
    assert_eq!(
        [&claims["iss"], &claims["scope"]],
        ["etl@example.com", "https://www.googleapis.com/auth/cloud-platform"]
    );
}

#[test]
#[ignore = "needs dbt"]
fn doctor_says_where_each_dbt_node_comes_from() {
    let rig = Rig::of(Sandbox::with_config(
        "environments: {dev: {dbt_target: dev, defer_to: prod}, prod: {dbt_target: prod}}
dbt: {manifest: {path: state/manifest.json}}
areas: {a: {steps: {id: s, dbt: run}}}",
    ));
    let shop = &rig.sandbox;
    shop.write("dbt_project.yml", "name: shop\nprofile: shop");
    shop.write("profiles.yml", std::fs::read(repository("sample-project/dbt/profiles.yml")).unwrap());
    shop.write("models/kept.sql", "select 1 as id").write("models/edited.sql", "select 1 as id");
    let bin = std::env::var("DBT_BIN").expect("source .ci/setup/dbt.sh first");
    let path = format!("{bin}:{}", std::env::var("PATH").unwrap());
    Output::of(shop.program(format!("{bin}/dbt")).args(["run", "-t", "prod", "--target-path", "state"])).exits(0);
    shop.write("models/edited.sql", "select 2 as id");
    let output = Output::of(rig.command(&["doctor"]).env("PATH", path)).exits(0);
    output.says("1 modified: edited").says("1 read from production: kept");
}
