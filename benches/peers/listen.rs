//! A listener on the embedded bus: how soon it starts an area, and what many areas cost it.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use dagdeck::bus::{self, Bus};
use dagdeck::config::{DEFAULT_TOPIC, Environment};
use dagdeck::journal::{Secrets, StateDir};
use dagdeck::model::{Message, attribute};

use crate::measure::{percentile, reap};
use crate::sandbox::Sandbox;
use crate::{report, tools};

const MESSAGES: usize = 200;

/// It listens for what comes after `account`.
struct Listener {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    bus: Arc<dyn Bus>,
    runtime: tokio::runtime::Runtime,
    _project: Sandbox,
}

impl Listener {
    fn start(areas: &str) -> Self {
        let project = Sandbox::with_config(&format!("areas:\n  account: {{external: true}}\n{areas}"));
        let mut child = tools::dagdeck(&project, &["listen", "--no-tui"]).stdout(Stdio::piped()).spawn().unwrap();
        let environment = Environment { name: "dev".into(), ..Default::default() };
        let mut listener = Self {
            lines: BufReader::new(child.stdout.take().unwrap()).lines(),
            child,
            bus: bus::open(&environment, &StateDir::at(project.path(".dagdeck")).buses(), &Secrets::default()),
            runtime: tokio::runtime::Builder::new_current_thread().build().unwrap(),
            _project: project,
        };
        listener.until("listening in dev");
        listener
    }

    fn until(&mut self, text: &str) {
        assert!(self.lines.any(|line| line.unwrap().contains(text)), "it never said `{text}`");
    }

    /// Gives the moment before.
    fn announce(&self) -> Instant {
        let attributes = [(attribute::SUBJECT_AREA.into(), "ACCOUNT".into())].into();
        let message = Message { topic: DEFAULT_TOPIC.into(), data: Message::SUCCESS.into(), attributes };
        let start = Instant::now();
        self.runtime.block_on(self.bus.publish(&message)).unwrap();
        start
    }

    /// Gives its peak memory.
    fn kill(mut self) -> u64 {
        self.child.kill().unwrap();
        reap(self.child).1
    }
}

fn delays() {
    let mut listener = Listener::start("  customer: {after: account, steps: [{id: first, run: [echo, begun]}]}");
    let mut delays = Vec::new();
    for _ in 0..MESSAGES {
        let start = listener.announce();
        listener.until("| begun");
        delays.push(start.elapsed());
        listener.until("1 succeeded");
        // Each message finds the listener asleep.
        std::thread::sleep(Duration::from_millis(20));
    }
    listener.kill();
    for (name, percent) in [("median", 50), ("99th percentile", 99)] {
        let job = format!("from a message to the downstream area's first output, {name}");
        report::alone(&job, percentile(delays.clone(), percent), Some(Duration::from_millis(50)));
    }
}

/// Areas of ten processes, all of which one message starts.
fn at_once(areas: usize) -> (Duration, u64) {
    let steps: String = (0..10).map(|step| format!("{{id: s{step}, run: [/usr/bin/true]}}, ")).collect();
    let config: String = (0..areas).map(|area| format!("  a{area}: {{after: account, steps: [{steps}]}}\n")).collect();
    let mut listener = Listener::start(&config);
    let start = listener.announce();
    (0..areas).for_each(|_| listener.until("10 succeeded"));
    (start.elapsed(), listener.kill())
}

pub fn run() {
    delays();
    let (time, memory) = at_once(200);
    report::alone("200 areas of 10 processes started by one message, time", time, None);
    report::alone("200 areas of 10 processes started by one message, memory", memory, None);
    let (more_time, more_memory) = at_once(2000);
    report::alone("2000 such areas, time", more_time, Some(time * 12));
    report::alone("2000 such areas, memory", more_memory, Some(memory * 12));
}
