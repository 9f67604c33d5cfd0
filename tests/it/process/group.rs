//! Starting and stopping a process with all that it starts.

use std::os::unix::fs::PermissionsExt;

use dagdeck::process::{self, Spec, Stop};

use super::is_alive;
use crate::sandbox::{Sandbox, eventually};

fn bash(script: &str) -> Spec {
    Spec { program: "bash".into(), args: vec!["-c".into(), script.into()], ..Spec::default() }
}

/// How the process ended and what it wrote. `on_ready` is called once it has written `ready`.
async fn run(spec: Spec, on_ready: impl Fn(&Stop) + Sync) -> (String, String) {
    let (stop, mut output) = (Stop::default(), String::new());
    let result = process::run(spec, &stop, |bytes| {
        output.push_str(&String::from_utf8_lossy(bytes));
        if output.contains("ready") {
            on_ready(&stop);
        }
    });
    (result.await.map_or_else(|error| error.to_string(), process::describe), output)
}

fn request(stop: &Stop) {
    stop.requested.cancel();
}

fn pids(output: &str) -> Vec<&str> {
    let pids: Vec<&str> = output.split_whitespace().filter(|word| word.parse::<u32>().is_ok()).collect();
    assert!(!pids.is_empty(), "{output}");
    pids
}

#[tokio::test]
async fn both_outputs_arrive_in_the_order_of_writing() {
    let ended = run(bash("echo one; echo two >&2; printf three; exit 7"), |_| {}).await;
    assert_eq!(ended, ("exit status 7".to_owned(), "one\ntwo\nthree".to_owned()));
}

#[tokio::test]
async fn all_output_of_a_quick_process_arrives() {
    for size in [1, 511, 512, 513, 65_536, 3_000_000] {
        let (_, output) = run(bash(&format!("head -c {size} /dev/zero")), |_| {}).await;
        assert_eq!(output.len(), size);
    }
}

#[tokio::test]
async fn a_signal_is_named() {
    assert_eq!(run(bash("kill -KILL $$"), |_| {}).await.0, "killed by SIGKILL");
}

#[tokio::test]
async fn a_closed_pipe_ends_a_writer_as_in_a_shell() {
    assert_eq!(run(bash("yes | head -1; echo ${PIPESTATUS[0]}"), |_| {}).await.1, "y\n141\n");
}

#[tokio::test]
async fn a_background_child_that_holds_the_output_neither_hangs_nor_survives() {
    for script in ["sleep 600 & echo $!", "sleep 600 >/dev/null 2>&1 & echo $!", "yes & echo $!"] {
        let (stop, mut start) = (Stop::default(), Vec::new());
        let keep_pid = |bytes: &[u8]| start.extend(bytes.iter().filter(|byte| byte.is_ascii_digit()));
        assert!(process::run(bash(script), &stop, keep_pid).await.unwrap().success());
        assert!(!is_alive(&String::from_utf8(start).unwrap()), "{script}");
    }
}

#[tokio::test]
async fn a_stop_reaches_children_in_groups_of_their_own() {
    let (end, output) = run(bash("sleep 600 & echo $!; set -m; sleep 600 & echo $!; echo ready; wait"), request).await;
    assert_eq!(end, "killed by SIGTERM");
    assert_eq!(pids(&output).into_iter().filter(|pid| is_alive(pid)).count(), 0);
}

#[tokio::test]
async fn a_process_can_tidy_up_when_stopped() {
    let script = "trap 'sleep 0.1; echo tidied; exit 3' INT; echo ready; while :; do sleep 0.05; done";
    let (end, output) = run(Spec { interrupt: true, ..bash(script) }, request).await;
    assert_eq!((end.as_str(), output.as_str()), ("exit status 3", "ready\ntidied\n"));
}

#[tokio::test]
async fn a_group_that_ignores_the_request_is_killed_after_the_grace() {
    let (end, output) = run(bash("trap '' TERM; sleep 600 & echo $! ready; wait"), request).await;
    assert_eq!(end, "killed by SIGKILL");
    assert!(!is_alive(pids(&output)[0]));
}

#[tokio::test]
async fn a_forced_stop_leaves_no_time_to_tidy_up() {
    let script = "trap 'sleep 3; echo tidied' TERM; echo ready; sleep 600 & wait";
    let (end, output) =
        run(bash(script), |stop| [&stop.requested, &stop.forced].iter().for_each(|stage| stage.cancel())).await;
    assert_eq!((end.as_str(), output.contains("tidied")), ("killed by SIGKILL", false));
}

#[tokio::test]
async fn dropping_the_future_kills_the_group() {
    let (sender, mut output) = tokio::sync::mpsc::unbounded_channel();
    let stop = Stop::default();
    let sink = |bytes: &[u8]| sender.send(String::from_utf8_lossy(bytes).into_owned()).unwrap();
    let pid = tokio::select! {
        _ = process::run(bash("sleep 600 & echo $!; wait"), &stop, sink) => unreachable!(),
        pid = output.recv() => pid.unwrap(),
    };
    eventually("the child is gone", || !is_alive(&pid));
}

#[tokio::test(flavor = "multi_thread")]
async fn leftovers_are_found_by_their_token_and_nothing_else_is_touched() {
    let sandbox = Sandbox::empty();
    let token = uuid::Uuid::new_v4().to_string();
    let start = |name: &str, token: String| {
        let script = format!("env -i sleep 600 & echo $! > {name}; wait");
        let (spec, stop) = (Spec { token: Some(token), dir: sandbox.root(), ..bash(&script) }, Stop::default());
        let task = tokio::spawn(async move { process::run(spec, &stop, |_| {}).await });
        eventually("it has started", || sandbox.read(name).ends_with('\n'));
        task
    };
    let (left, other) = (start("left", token.clone()), start("other", format!("{token}0")));

    assert_eq!(process::stop_leftovers(std::slice::from_ref(&token)), 2);
    assert!(!is_alive(&sandbox.read("left")));
    assert!(is_alive(&sandbox.read("other")));
    assert_eq!(process::stop_leftovers(&[token]), 0);
    assert!(!left.await.unwrap().unwrap().success());
    other.abort();
}

/// dbt cancels its queries only on SIGINT.
#[tokio::test(flavor = "multi_thread")]
async fn a_leftover_is_stopped_with_the_signal_that_its_step_would_have_got() {
    let sandbox = Sandbox::empty();
    let tokens = [("plain", false), ("dbt", true)].map(|(name, interrupt)| {
        let traps = format!("trap 'echo INT > {name}; exit' INT; trap 'echo TERM > {name}; exit' TERM");
        let script = bash(&format!("{traps}; : > {name}; while :; do sleep 0.01; done"));
        let token = uuid::Uuid::new_v4().to_string();
        let spec = Spec { token: Some(token.clone()), dir: sandbox.root(), interrupt, ..script };
        tokio::spawn(async move { process::run(spec, &Stop::default(), |_| {}).await });
        eventually("it has started", || sandbox.path(name).exists());
        token
    });
    process::stop_leftovers(&tokens);
    assert_eq!(["plain", "dbt"].map(|name| sandbox.read(name)), ["TERM\n", "INT\n"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_leftover_is_found_even_between_two_programs() {
    let sandbox = Sandbox::empty();
    sandbox.write("again", "exec sh again");
    for round in 0..20 {
        let token = uuid::Uuid::new_v4().to_string();
        let spec = Spec { token: Some(token.clone()), dir: sandbox.root(), ..bash(&format!(": > {round}; . again")) };
        let task = tokio::spawn(async move { process::run(spec, &Stop::default(), |_| {}).await });
        eventually("it has started", || sandbox.path(round.to_string()).exists());
        assert_eq!(process::stop_leftovers(&[token]), 1);
        assert!(!task.await.unwrap().unwrap().success());
    }
}

#[tokio::test]
async fn a_program_is_found_from_its_own_folder_and_on_its_own_path() {
    let sandbox = Sandbox::empty();
    sandbox.write("my bin/tool", "#!/bin/sh\necho \"$PWD $WHO\"\n");
    std::fs::set_permissions(sandbox.path("my bin/tool"), PermissionsExt::from_mode(0o755)).unwrap();
    let env = [("PATH", "my bin"), ("WHO", "first"), ("WHO", "last")].map(|(name, value)| (name.into(), value.into()));
    for program in ["tool", "./my bin/tool"] {
        let spec = Spec { program: program.into(), dir: sandbox.root(), env: env.to_vec(), ..Spec::default() };
        assert_eq!(run(spec, |_| {}).await.1, format!("{} last\n", sandbox.root().display()));
    }
}

#[tokio::test]
async fn a_program_that_cannot_start_says_why() {
    let sandbox = Sandbox::empty();
    for (name, text, mode) in [("plain", "echo", 0o644), ("bare", "echo", 0o755), ("crlf", "#!/bin/sh\r\n", 0o755)] {
        sandbox.write(name, text);
        std::fs::set_permissions(sandbox.path(name), PermissionsExt::from_mode(mode)).unwrap();
    }
    for (program, dir, cause) in [
        ("no-such-program", "", "cannot run `no-such-program`: it is not on PATH"),
        ("./absent", "", "there is no file"),
        ("./plain", "", "chmod +x"),
        ("./bare", "", "has no #! line"),
        ("./crlf", "", "CRLF"),
        ("true", "absent", "there is no folder"),
        ("./a\0b", "", "NUL"),
    ] {
        let (end, _) = run(Spec { program: program.into(), dir: sandbox.path(dir), ..Spec::default() }, |_| {}).await;
        assert!(end.contains(cause), "{end}");
    }
}
