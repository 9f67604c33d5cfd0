//! `dagdeck logs`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::sandbox::{Sandbox, eventually};

const CONFIG: &str = r#"
areas:
  account:
    steps:
      - {id: greet, run: 'echo "hello from run $run_id"'}
      - {id: flaky, run: 'echo x >> tries; echo "try $(grep -c x tries)"; [ $(grep -c x tries) != 1 ]', retries: 1, retry_delay: 1ms}
      - {id: quiet, run: ["true"]}
  customer:
    steps:
      - {id: greet, run: 'printf "\033[1mbold\033[0m\377"'}
"#;

#[test]
fn it_prints_the_last_attempt_of_the_last_run_that_has_the_node() {
    let sandbox = Sandbox::with_config(CONFIG);
    for selector in ["account", "account/greet", "customer"] {
        sandbox.run(&["run", selector]).exits(0);
    }
    let logs = |args: &[&str]| sandbox.run(&[&["logs"], args].concat()).exits(0).stdout;
    assert_eq!(logs(&["account/greet"]), "hello from run 2\n");
    assert_eq!(logs(&["account/greet", "--run", "1"]), "hello from run 1\n");
    assert_eq!(logs(&["flaky"]), "try 2\n");
    assert_eq!(logs(&["flaky", "--attempt", "1"]), "try 1\n");
    assert_eq!(logs(&["account", "--run", "1"]), "account/greet | hello from run 1\naccount/flaky | try 2\n");
}

#[test]
fn one_nodes_bytes_are_exact_and_lines_are_plain() {
    let sandbox = Sandbox::with_config(CONFIG);
    sandbox.run(&["run", "customer"]).exits(0);
    assert_eq!(sandbox.command(&["logs", "customer/greet"]).output().unwrap().stdout, b"\x1b[1mbold\x1b[0m\xff");
    assert_eq!(sandbox.run(&["logs", "customer"]).stdout, "customer/greet | bold\u{fffd}\n");
    assert_eq!(sandbox.run(&["logs", "customer", "--json"]).events("log")[0]["line"], "bold\u{fffd}");
}

#[test]
fn it_says_why_there_is_nothing_to_print() {
    let sandbox = Sandbox::with_config(CONFIG);
    sandbox.run(&["logs", "flaky"]).exits(2).says("nothing has run yet");
    assert!(!sandbox.path(".dagdeck").exists());
    sandbox.run(&["run", "account"]).exits(0);
    assert_eq!(sandbox.run(&["logs", "quiet"]).exits(0).says("wrote nothing in run 1").stdout, "");
    sandbox.run(&["logs", "flakey"]).exits(2).says("did you mean `flaky`");
    sandbox.run(&["logs", "greet"]).exits(2).says("account/greet, customer/greet");
    sandbox.run(&["logs", "customer"]).exits(2).says("has not run in environment dev");
    sandbox.run(&["logs", "flaky", "--attempt", "3"]).exits(2).says("no attempt 3");
    sandbox.run(&["logs", "flaky", "--run", "9"]).exits(2).says("no run 9");
}

#[test]
fn following_goes_through_retries_and_ends_with_the_node() {
    let sandbox = Sandbox::with_config(
        r#"
areas:
  account:
    steps:
      - id: slow
        run: if [ -e started ]; then echo second; else echo first; touch started; until [ -e go ]; do sleep 0.01; done; exit 1; fi
        retries: 1
        retry_delay: 1ms
      - {id: later, run: 'until [ -e end ]; do sleep 0.01; done'}
"#,
    );
    let mut run = sandbox.command(&["run"]).stdout(Stdio::null()).spawn().unwrap();
    eventually("the step runs", || sandbox.path("started").exists());
    let mut follower = sandbox.command(&["logs", "slow", "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "first");
    sandbox.write("go", "");
    assert_eq!(lines.collect::<Vec<_>>(), ["second"]);
    assert!(follower.wait().unwrap().success());
    sandbox.write("end", "");
    assert!(run.wait().unwrap().success());
}

#[test]
fn a_step_shows_the_logs_of_its_actions() {
    let sandbox = Sandbox::with_config("areas: {shop: {steps: [{id: build, dataform: {}}]}}");
    sandbox.write("workflow_settings.yaml", "defaultProject: acme\ndefaultDataset: shop\n");
    sandbox.write("definitions/orders.sqlx", "config { type: \"table\" }\nSELECT 1 AS id\n");
    sandbox.run(&["run"]).exits(0);
    let own = sandbox.run(&["logs", "orders"]).exits(0).stdout;
    sandbox.run(&["logs", "build"]).exits(0).says(&format!("shop/build/shop.orders | {}", own.lines().next().unwrap()));
}
