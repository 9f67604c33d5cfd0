//! The `run` and `publish` steps, through the binary.

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use serde_json::json;

use crate::sandbox::{DAGDECK, Sandbox};

fn with_steps(steps: &str) -> Sandbox {
    Sandbox::with_config(&format!("vars: {{who: nobody}}\nareas:\n  account:\n    steps:\n{steps}"))
}

#[test]
fn a_variable_stays_a_value_in_a_script_and_in_a_list() {
    let sandbox = with_steps(
        r#"
      - {id: script, run: 'printf "%s\n" "$who" "$GREETING" $session_date > script', env: {GREETING: "hi ${who}"}}
      - {id: list, dir: "in side", run: [touch, "${who}"]}
"#,
    );
    sandbox.write("in side/.keep", "");
    let who = "a b; $(touch hacked) ${session_date}";
    sandbox.run(&["run", "--var", &format!("who={who}"), "--session", "2027-01-04"]).exits(0);
    assert_eq!(sandbox.read("script"), format!("{who}\nhi {who}\n2027-01-04\n"));
    assert!(sandbox.path("in side").join(who).exists() && !sandbox.path("hacked").exists());
}

#[test]
fn a_script_fails_at_its_first_failure_even_inside_a_pipe() {
    let sandbox = with_steps("      - {id: pipe, run: '(exit 7) | cat; touch reached'}");
    let output = sandbox.run(&["run", "--json"]).exits(1);
    assert!(output.events("node").iter().any(|event| event["reason"] == "exit status 7"));
    assert!(!sandbox.path("reached").exists());
}

#[test]
fn a_step_has_no_input_and_no_terminal_even_when_dagdeck_has_one() {
    let sandbox = with_steps(
        "      - {id: ask, run: 'read -r line || echo no input > seen; (: </dev/tty) || echo no terminal >> seen'}",
    );
    let terminal = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new(DAGDECK);
    command.args(["run", "--no-tui"]);
    command.cwd(sandbox.root());
    sandbox.environment().into_iter().for_each(|(name, value)| command.env(name, value));
    assert!(terminal.slave.spawn_command(command).unwrap().wait().unwrap().success());
    assert_eq!(sandbox.read("seen"), "no input\nno terminal\n");
}

#[test]
fn a_publish_step_fills_in_its_message() {
    let sandbox = with_steps(
        r#"      - {id: tell, publish: {topic: finance, message: "READY ${who}", attributes: {day: "${session_date}"}}}"#,
    );
    let message = sandbox.run(&["run", "--json", "--session", "2027-01-04"]).exits(0).events("message").remove(0);
    assert_eq!(
        json!([message["topic"], message["data"], message["attributes"]]),
        json!(["finance", "READY nobody", {"day": "2027-01-04"}])
    );
}

#[test]
fn the_embedded_bus_refuses_what_pub_sub_would() {
    let sandbox = with_steps(r#"      - {id: tell, publish: {message: READY, attributes: {note: "${who}"}}}"#);
    sandbox.run(&["run", "--var", &format!("who={}", "x".repeat(1025))]).exits(1).says("the limit is 1024");
}

#[test]
fn dev_cannot_publish_to_a_topic_of_prod() {
    let sandbox = Sandbox::with_config(
        r#"
vars: {to: finance}
environments:
  dev: {pubsub: {project: acme, topic: dev-done}}
  prod: {pubsub: {project: acme, topic: done}, protected: true}
areas:
  account:
    steps: [{id: tell, publish: {topic: "${to}", message: READY}}]
"#,
    );
    sandbox.run(&["run", "--var", "to=done"]).exits(1).says("belongs to environment prod");
    sandbox.run(&["run", "--var", "to=projects/acme/topics/done"]).exits(2).says("the environment's own project");
}
