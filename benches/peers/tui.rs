//! The TUI in a pseudo-terminal of 200×50: its first frame, the time from a key to its frame, a flood of log lines
//! beside mprocs, and what it costs while idle.

use std::process::Command;
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::measure::{Sample, percentile, race, time};
use crate::pty::Pty;
use crate::sandbox::Sandbox;
use crate::{report, tools};

const FRAME: Duration = Duration::from_millis(16);
const LINES: usize = 2_000_000;

fn spawn(command: &Command) -> Pty {
    Pty::spawn(command, 200, 50)
}

fn see(pty: &Pty, text: &str) {
    pty.until(text, |display| display.text().contains(text));
}

fn open(project: &Sandbox, args: &[&str], text: &str) -> Pty {
    let pty = spawn(&tools::dagdeck(project, args));
    see(&pty, text);
    pty
}

/// The program's resident size, and the processor time that it has used.
fn usage(pty: &Pty) -> (u64, Duration) {
    let (mut system, pid) = (System::new().unwrap(), Pid::from_u32(pty.child.process_id().unwrap()));
    let wanted = ProcessRefreshKind::nothing().with_memory().with_cpu();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
    let process = system.process(pid).unwrap();
    (process.memory(), Duration::from_millis(process.accumulated_cpu_time()))
}

/// From the start until the text is on the screen, with the largest resident size seen meanwhile.
fn until_shown(command: &Command, text: &str) -> (Sample, Pty) {
    let start = Instant::now();
    let pty = spawn(command);
    let mut memory = 0;
    while !pty.within(Duration::from_millis(20), |display| display.text().contains(text)) {
        assert!(start.elapsed() < Duration::from_secs(600) && !pty.display().closed, "{}", pty.display().text());
        memory = memory.max(usage(&pty).0);
    }
    (Sample { wall: start.elapsed(), memory: memory.max(usage(&pty).0) }, pty)
}

pub fn opening(job: &str, project: &Sandbox, text: &str, limit: u64) {
    let [own] = race(15, [&mut || until_shown(&tools::dagdeck(project, &[]), text).0]);
    report::alone(job, own.wall, Some(Duration::from_millis(limit)));
}

/// Presses the keys in turn, 600 times in all. Each has a text that shows that its frame has been drawn.
fn latency(job: &str, pty: &mut Pty, keys: &[(&str, &str)]) {
    let press = |(key, text): &(&str, &str)| {
        std::thread::sleep(Duration::from_millis(3));
        assert!(!pty.display().text().contains(text), "`{text}` is there before its key");
        let start = Instant::now();
        pty.write(key);
        see(pty, text);
        start.elapsed()
    };
    let times = keys.iter().cycle().take(600).map(press).collect();
    report::alone(&format!("TUI key to frame, 99th percentile, {job}"), percentile(times, 99), Some(FRAME));
}

/// One step of 5,000 views, each reading two earlier ones.
fn many_actions() -> Sandbox {
    let project = Sandbox::empty();
    project.write("workflow_settings.yaml", "defaultProject: bench\ndefaultDataset: d\ndefaultLocation: US\n");
    for view in 0..5_000 {
        let needs = if view > 0 { format!("'v{:04}', 'v{:04}'", (view - 1) / 2, view / 7) } else { String::new() };
        let text = format!("config {{ type: 'view', dependencies: [{needs}] }}\nSELECT {view} AS id");
        project.write(format!("definitions/v{view:04}.sqlx"), text);
    }
    project
}

fn keys_among_actions() {
    let project = many_actions();
    let mut pty = open(&project, &[], " quit");
    pty.write("/v0000");
    see(&pty, "main/build/d.v0000");
    pty.write("\r");
    see(&pty, "d.v0000  idle");
    let keys = [
        ("j", "d.v0001  idle"),
        ("G", "d.v4999  idle"),
        ("v", "the nearest"),
        ("v", "Tree"),
        ("/", "Find a node"),
        ("v", "5000 of 5002"),
        ("0000", "› v0000"),
        ("\r", "d.v0000  idle"),
    ];
    latency("5,000 actions", &mut pty, &keys);
}

fn flood() {
    let config = "areas: {flood: {steps: [{id: lines, run: cat lines.txt}]}}";
    let line = |number| format!("{number:08} INFO loaded a batch of rows into the warehouse\n");
    let text = (1..=LINES).map(line).collect::<String>() + "the last line\n";
    let project = Sandbox::with_config(config);
    project.write("lines.txt", &text);
    let platform = if cfg!(target_os = "linux") { "linux-{}-musl" } else { "darwin-{}" };
    let mprocs = format!("mprocs/mprocs-0.9.6-{}/mprocs", platform.replace("{}", std::env::consts::ARCH));
    let mut peer = project.program(tools::npm(&["mprocs@0.9.6"]).join(mprocs));
    peer.arg("cat lines.txt; sleep 600");
    let mut own = || {
        // The round before has left a log with the same last line.
        let _ = std::fs::remove_dir_all(project.path(".dagdeck"));
        let (sample, pty) = until_shown(&tools::dagdeck(&project, &["run"]), "the last line");
        see(&pty, "✓ succeeded");
        assert!(tools::dagdeck(&project, &["logs", "flood/lines"]).output().unwrap().stdout == text.as_bytes());
        sample
    };
    let [own, peer] = race(1, [&mut own, &mut || until_shown(&peer, "the last line").0]);
    report::against("TUI, 2,000,000 log lines shown and kept", own.wall, ("mprocs", peer.wall), Some(2.0));
    report::alone("TUI, memory in that flood", own.memory, Some(100_000_000));

    project.write("dagdeck.yaml", config.replace("cat lines.txt", "while cat lines.txt; do sleep 0.01; done"));
    let mut pty = open(&project, &["run"], "following");
    pty.write("1");
    latency("in a flood", &mut pty, &[("\x15", "paused"), ("G", "following")]);
}

fn idle(job: &str, pty: &Pty, limit: Option<Duration>) {
    std::thread::sleep(Duration::from_secs(2));
    let before = usage(pty).1;
    std::thread::sleep(Duration::from_secs(20));
    report::alone(&format!("TUI processor time in 20 s, {job}"), usage(pty).1 - before, limit);
}

pub fn run() {
    let sample = Sandbox::copy_of("sample-project");
    time(&mut tools::dagdeck(&sample, &["run", "--no-tui"]));
    opening("TUI first frame, the sample after a run", &sample, "✓ succeeded", 50);
    idle("idle", &open(&sample, &[], "✓ succeeded"), Some(Duration::from_millis(100)));
    let sleeper = Sandbox::with_config("areas: {a: {steps: [{id: s, run: sleep 600}]}}");
    idle("a silent step running", &open(&sleeper, &["run"], "running"), None);
    keys_among_actions();
    flood();
}

/// In the project of the `history` job, after its first run.
pub fn keys_among_steps(project: &Sandbox) {
    let keys = [("j", " a0/s0  "), ("G", " a499/s9  "), ("L", "critical path"), ("L", "Tree"), ("g", " a0  succ")];
    latency("5,500 nodes after a run", &mut open(project, &[], "✓ succeeded"), &keys);
}
