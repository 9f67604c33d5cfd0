//! Faults that strace injects into system calls, and the order in which dagdeck waits for the disk.
#![cfg(target_os = "linux")]

use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{journal, phases, promises};
use crate::background::Background;
use crate::engine::take_trace;
use crate::listener::rig::{SHOP, announce};
use crate::sandbox::{DAGDECK, Output, Sandbox, eventually};

/// strace, which writes these calls to the file `calls`. It lets go of each step at its start.
fn tracer(project: &Sandbox, calls: &str, fault: Option<&str>) -> Command {
    let mut strace = project.program(std::env::var_os("STRACE").unwrap_or("strace".into()));
    strace.args(["-f", "-I1", "-b", "execve", "-qq", "-y", "-s", "4096", "-o", "calls"]);
    strace.arg(format!("--trace={calls}")).args(fault.map(|fault| format!("--inject={calls}:{fault}")));
    strace
}

fn traced(project: &Sandbox, calls: &str, fault: Option<&str>, args: &[&str]) -> Command {
    let mut strace = tracer(project, calls, fault);
    strace.arg(DAGDECK).args(args);
    strace
}

/// Gives its process id. Opening the journal as dagdeck does could already mark the run.
fn signal_owner(project: &Sandbox, signal: Signal) -> String {
    let journal = rusqlite::Connection::open(project.path(".dagdeck/journal.sqlite")).unwrap();
    let owner = journal.query_one("SELECT pid FROM runs", [], |row| row.get(0)).unwrap();
    kill(Pid::from_raw(owner), signal).unwrap();
    owner.to_string()
}

#[test]
#[ignore = "needs strace"]
fn a_kill_while_a_step_is_being_started_leaves_an_interrupted_run_whose_step_is_found() {
    let script = "test -e first || { touch first; exec sleep 600; }; echo again >>trace";
    let project = Sandbox::with_config(&format!("areas: {{a: {{steps: [{{id: s, run: '{script}'}}]}}}}"));
    // The child makes this call before it becomes bash, while it still has dagdeck's files and variables.
    let strace = Background::start(&mut traced(&project, "setsid", Some("delay_enter=1500ms"), &["run"]));
    eventually("the child is held up", || project.read("calls").contains("setsid("));
    let owner = signal_owner(&project, Signal::SIGKILL);
    eventually("dagdeck is gone", || !std::path::Path::new("/proc").join(&owner).exists());
    assert_eq!(phases(&project), ["interrupted"]);
    eventually("the step runs", || project.path("first").exists());
    project.run(&["retry"]).exits(0).says("left running");
    assert_eq!(take_trace(&project), ["again"]);
    strace.wait();
}

/// strace counts each thread's writes apart, and a node takes about this many.
const WRITES_FOR_A_NODE: usize = 12;

#[test]
#[ignore = "needs strace"]
fn no_kill_in_the_middle_of_a_commit_breaks_a_promise() {
    promises::hold_through("interrupted", |project, args, left, dice| {
        let fault = format!("signal=KILL:when={}", 1 + dice.below(100 + WRITES_FOR_A_NODE * left));
        let output = Output::of(&mut traced(project, "pwrite64", Some(&fault), args));
        (output.stdout, output.code != Some(0))
    });
}

#[test]
#[ignore = "needs strace"]
fn no_failed_write_breaks_a_promise_and_each_names_its_file() {
    promises::hold_through("interrupted", |project, args, left, dice| {
        let (error, lasts) = (dice.pick(&["ENOSPC", "EIO"]), dice.pick(&["", "+"]));
        let fault = format!("error={error}:when={}{lasts}", 1 + dice.below(100 + WRITES_FOR_A_NODE * left));
        let output = Output::of(&mut traced(project, "pwrite64", Some(&fault), args));
        let failed = output.code != Some(0);
        (if failed { output.exits(1).says(".sqlite") } else { output }.stdout, failed)
    });
}

/// The first table is made in a new file, and the second in one that is opened again.
#[test]
#[ignore = "needs strace"]
fn a_kill_or_a_full_disk_at_any_write_to_the_warehouse_is_mended_by_a_retry() {
    let project = Sandbox::with_config(
        "areas: {a: {steps: [
           {id: one, sql: 'CREATE OR REPLACE TABLE d.t AS SELECT x FROM UNNEST(GENERATE_ARRAY(1, 5000)) x'},
           {id: rest, run: sleep 0.2},
           {id: two, sql: 'CREATE OR REPLACE TABLE d.t AS SELECT x FROM d.t WHERE x > 1000'}]}}",
    );
    let files = ["draft", "dev.duckdb", "dev.duckdb.wal"].map(|name| project.path(".dagdeck/warehouse").join(name));
    for fault in ["signal=KILL", "error=ENOSPC"] {
        for call in ["pwrite64", "write", "fsync", "rename"] {
            let mut hits = 0;
            for nth in 1..=4 {
                let _ = std::fs::remove_dir_all(project.path(".dagdeck"));
                let mut strace = tracer(&project, call, Some(&format!("{fault}:when={nth}")));
                files.iter().for_each(|file| _ = strace.arg("-P").arg(file));
                hits += usize::from(Output::of(strace.args([DAGDECK, "run"])).code != Some(0));
                project.run(&["retry"]).exits(0);
                assert_eq!(project.query("dev", "SELECT COUNT(*) AS n FROM d.t")[0]["n"], 4000, "{fault} {call} {nth}");
            }
            assert!(hits > 0, "{fault} never hit {call}");
        }
    }
}

/// The logs of the two databases.
const JOURNAL: &str = "journal.sqlite-wal>";
const BUS: &str = "/bus/dev-";

/// Asserts that the first write to `file` which holds `text` has reached the disk before a call that `is_next`.
#[track_caller]
fn is_on_disk_first(project: &Sandbox, (file, text): (&str, &str), is_next: impl Fn(&str) -> bool) {
    let calls = project.read("calls");
    let after = calls.lines().skip_while(|call| !writes(call, (file, text)));
    let (mut flushing, mut flushed) = (Vec::new(), false);
    for call in after {
        let thread = call.split(' ').next();
        if call.contains("sync(") && call.contains(file) && call.contains("-wal>") {
            flushing.push(thread);
        }
        // A call that is interleaved with another thread's ends on a line of its own.
        flushed |= flushing.contains(&thread) && !call.ends_with("<unfinished ...>");
        if is_next(call) {
            return assert!(flushed, "`{text}` was not on the disk before {call}");
        }
    }
    panic!("no write of `{text}` to {file}, or nothing after it");
}

fn writes(call: &str, (file, text): (&str, &str)) -> bool {
    call.contains("pwrite64(") && call.contains(file) && call.contains(text)
}

#[test]
#[ignore = "needs strace"]
fn a_success_is_on_the_disk_before_its_announcement_and_that_before_it_counts_as_sent() {
    let project = Sandbox::with_config(SHOP);
    // An open connection keeps the run from making a checkpoint as it leaves.
    let _reader = journal(&project);
    Output::of(&mut traced(&project, "pwrite64,fsync,fdatasync,exit_group", None, &["run", "account"])).exits(0);
    let (queued, published) = ((JOURNAL, "announcementId"), (BUS, "announcementId"));
    is_on_disk_first(&project, queued, |call| writes(call, published));
    is_on_disk_first(&project, published, |call| writes(call, (JOURNAL, r#"{\"message\":"#)));
    is_on_disk_first(&project, (JOURNAL, r#"{\"ended\":"#), |call| call.contains("exit_group("));
}

#[test]
#[ignore = "needs strace"]
fn a_success_reaches_the_disk_while_the_run_goes_on() {
    let steps = "[{id: first, run: 'true'}, {id: second, run: exec sleep 600}]";
    let project = Sandbox::with_config(&format!("areas: {{a: {{steps: {steps}}}}}"));
    let strace = Background::start(&mut traced(&project, "pwrite64,fdatasync", None, &["run"]));
    eventually("the success is flushed", || {
        let calls = project.read("calls");
        let mut after = calls.lines().skip_while(|call| !writes(call, (JOURNAL, "succeeded")));
        after.any(|call| call.contains("fdatasync(") && call.contains(JOURNAL))
    });
    signal_owner(&project, Signal::SIGTERM);
    strace.wait().exits(143);
}

#[test]
#[ignore = "needs strace"]
fn a_message_is_on_the_disk_before_it_is_acknowledged() {
    let project = Sandbox::with_config(SHOP);
    let mut listener =
        Background::listening(&mut traced(&project, "pwrite64,fsync,fdatasync", None, &["listen", "customer"]));
    announce(&project, "ACCOUNT", "2026-05-01", "the-one-id");
    listener.ends_runs(1);
    signal_owner(&project, Signal::SIGTERM);
    listener.wait().exits(143);
    is_on_disk_first(&project, (JOURNAL, "the-one-id"), |call| writes(call, (BUS, "customer")));
}
