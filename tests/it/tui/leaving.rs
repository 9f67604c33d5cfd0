//! Every way out restores the terminal and leaves no step running.

use dagdeck::engine::session::Session;
use dagdeck::engine::{Engine, Request};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::terminal::Terminal;
use super::{chain, script};
use crate::sandbox::{Sandbox, eventually};

#[track_caller]
fn assert_stopped(sandbox: &Sandbox) {
    let pid = Pid::from_raw(sandbox.read("pid").trim().parse().unwrap());
    eventually("the step has gone", || kill(pid, None).is_err());
}

fn at_work() -> (Sandbox, Terminal) {
    let sandbox = chain();
    sandbox.write("slow", "");
    let mut tui = Terminal::open(&sandbox, &["run"]);
    tui.shows("customer", "running").until("the step start", |_| !sandbox.read("pid").is_empty());
    (sandbox, tui)
}

#[test]
fn the_summary_and_each_failure_stay_in_the_scrollback() {
    let sandbox = chain();
    sandbox.write("broken", "email");
    let mut tui = Terminal::open(&sandbox, &["run"]);
    tui.run_is(1, "failed").keys("q").exits(1);
    tui.sees("customer/load failed").sees("column email is missing").sees("dagdeck retry");
}

#[test]
fn quitting_with_work_under_way_asks() {
    let (sandbox, mut tui) = at_work();
    tui.keys("q").sees("Work is under way").keys("n").no_longer_sees("Work is under way").run_is(1, "in progress");
    tui.keys("q").sees("Work is under way").keys("y").exits(1).sees("run 1 cancelled");
    assert_stopped(&sandbox);
}

#[test]
fn the_question_answers_itself_when_the_work_ends() {
    let (sandbox, mut tui) = at_work();
    tui.keys("q").sees("Work is under way");
    super::remove(&sandbox, "slow");
    tui.exits(0).sees("run 1 succeeded");
}

#[test]
fn a_signal_stops_the_steps_and_restores_the_terminal() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let (sandbox, mut tui) = at_work();
        tui.signal(signal).exits(128 + signal as u32);
        assert_stopped(&sandbox);
    }
}

#[test]
fn ctrl_c_ends_a_step_that_ignores_signals() {
    let sandbox = script("trap '' INT TERM HUP; echo $$ > pid; echo stubborn; while :; do sleep 0.1; done");
    let mut tui = Terminal::open(&sandbox, &["run"]);
    tui.sees("stubborn").keys("\x03").sees("Work is under way").keys("\x03").sees("again skips the grace");
    tui.keys("\x03").exits(1);
    assert_stopped(&sandbox);
}

/// No input makes the binary panic, so this test runs itself in a terminal, where it shows a run and then panics.
#[test]
fn a_panic_restores_the_terminal_and_stops_the_steps() {
    const INSIDE: &str = "DAGDECK_TEST_PANICS";
    if std::env::var_os(INSIDE).is_some() {
        std::thread::spawn(|| {
            eventually("the test says so", || std::path::Path::new("panic").exists());
            panic!("a fault in some thread");
        });
        return tokio::runtime::Runtime::new().unwrap().block_on(async {
            let engine = Engine::new(dagdeck::config::load(".".as_ref(), &Default::default()).unwrap(), None).unwrap();
            let plan = engine.plan(&Request::default()).await.unwrap();
            let (session, updates) = Session::open(engine, Request::default(), Some(plan), false);
            assert!(dagdeck::tui::run(&session, updates, None).await.is_err());
        });
    }
    let sandbox = chain();
    sandbox.write("slow", "");
    let mut command = sandbox.program(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]).env(INSIDE, "1");
    let mut tui = Terminal::of(command.env("RUST_BACKTRACE", "0"));
    tui.shows("customer", "running").until("the step start", |_| !sandbox.read("pid").is_empty());
    sandbox.write("panic", "");
    tui.exits(0).sees("a fault in some thread");
    assert_stopped(&sandbox);
}
