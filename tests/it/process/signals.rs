//! Signals to dagdeck, and what becomes of its steps.

use std::os::fd::AsFd;

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::is_alive;
use crate::background::Background;
use crate::sandbox::{Sandbox, eventually};

#[test]
fn each_signal_stops_every_process_group() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let sandbox = Sandbox::with_config(
            r#"
areas:
  one: {steps: [{id: child, run: 'sleep 600 & echo $$ $! >> pids; wait'}]}
  two: {steps: [{id: own-group, run: 'set -m; sleep 600 & echo $$ $! >> pids; wait'}]}
  three: {steps: [{id: own-session, run: 'perl -MPOSIX -e "setsid; system q(echo \$PPID >> pids); sleep 600" & wait'}]}
  four: {after: one, steps: [{id: later, run: touch later}]}
"#,
        );
        let run = Background::start(&mut sandbox.command(&["run"]));
        eventually("all steps run", || sandbox.read("pids").split_whitespace().count() == 5);
        run.stop(signal).exits(128 + signal as i32);
        assert_eq!(sandbox.read("pids").split_whitespace().filter(|pid| is_alive(pid)).count(), 0, "{signal}");
        assert!(!sandbox.path("later").exists());
    }
}

#[test]
fn a_second_signal_skips_the_grace() {
    let script = "trap 'touch asked; sleep 4; touch tidied; exit' TERM; touch ready; sleep 600 & wait";
    let sandbox = Sandbox::with_config(&format!("areas: {{one: {{steps: [{{id: slow, run: \"{script}\"}}]}}}}"));
    let run = Background::start(&mut sandbox.command(&["run"]));
    for file in ["ready", "asked"] {
        eventually(file, || sandbox.path(file).exists());
        run.signal(Signal::SIGINT);
    }
    run.wait().exits(130);
    assert!(!sandbox.path("tidied").exists());
}

#[test]
fn a_background_child_that_holds_the_output_does_not_hang_the_run() {
    let sandbox = Sandbox::with_config(
        "areas: {one: {steps: [{id: serve, run: 'sleep 600 & echo $! > pid'}, {id: next, run: touch next}]}}",
    );
    sandbox.run(&["run"]).exits(0).says("stopped the processes that were left in the background");
    assert!(sandbox.path("next").exists() && !is_alive(&sandbox.read("pid")));
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_with_a_session_and_an_output_of_its_own_outlives_its_step() {
    let sandbox =
        Sandbox::with_config("areas: {one: {steps: [{id: serve, run: 'setsid -f sh server >server.log 2>&1'}]}}");
    sandbox.write("server", "for _ in $(seq 600); do [ -e ended ] && exec echo alive; sleep 0.1; done");
    sandbox.run(&["run"]).exits(0);
    sandbox.write("ended", "");
    eventually("it answers", || sandbox.read("server.log") == "alive\n");
}

#[test]
fn a_reader_that_has_stalled_does_not_keep_a_signal_from_stopping_the_steps() {
    let areas = ["one", "two", "three"]
        .map(|name| format!("{name}: {{steps: [{{id: flood, run: 'echo $$ >> pids; exec yes'}}]}}"));
    let sandbox = Sandbox::with_config(&format!("areas: {{{}}}", areas.join(", ")));
    for format in ["--no-tui", "--json"] {
        let (_unread, output) = std::io::pipe().unwrap();
        let mut command = sandbox.write("pids", "").command(&["run", format]);
        let mut run = command.stdout(output.try_clone().unwrap()).stderr(output.try_clone().unwrap()).spawn().unwrap();
        eventually("the pipe is full", || poll(&mut [PollFd::new(output.as_fd(), PollFlags::POLLOUT)], 0u8) == Ok(0));
        kill(Pid::from_raw(run.id().cast_signed()), Signal::SIGTERM).unwrap();
        eventually("dagdeck has ended", || run.try_wait().unwrap().is_some());
        assert_eq!(run.wait().unwrap().code(), Some(143));
        assert_eq!(sandbox.read("pids").lines().filter(|pid| is_alive(pid)).count(), 0);
    }
}
