//! From a message on the embedded bus to the first output of the downstream area's process.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use dagdeck::journal::{Secrets, StateDir};
use dagdeck::model::{Message, attribute};
use dagdeck::{bus, config};

use crate::measure::percentile;
use crate::sandbox::Sandbox;
use crate::{report, tools};

const MESSAGES: usize = 200;

const CONFIG: &str = "
areas:
  account: {external: true}
  customer: {after: account, steps: [{id: first, run: [echo, begun]}]}
";

pub fn run() {
    let project = Sandbox::with_config(CONFIG);
    let mut listener = tools::dagdeck(&project, &["listen", "--no-tui"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(listener.stdout.take().unwrap()).lines();
    let mut until = |text: &str| assert!(lines.any(|line| line.unwrap().contains(text)), "it never said `{text}`");
    until("listening in dev");

    let environment = config::Environment { name: "dev".into(), ..Default::default() };
    let bus = bus::open(&environment, &StateDir::at(project.path(".dagdeck")).buses(), &Secrets::default());
    let attributes = [(attribute::SUBJECT_AREA.into(), "ACCOUNT".into())].into();
    let message = Message { topic: environment.topic().into(), data: Message::SUCCESS.into(), attributes };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let mut delays = Vec::new();
    for _ in 0..MESSAGES {
        let start = Instant::now();
        runtime.block_on(bus.publish(&message)).unwrap();
        until("| begun");
        delays.push(start.elapsed());
        until("1 succeeded");
        // Each message finds the listener asleep.
        std::thread::sleep(Duration::from_millis(20));
    }
    listener.kill().and_then(|()| listener.wait()).unwrap();
    for (name, percent) in [("median", 50), ("99th percentile", 99)] {
        let job = format!("from a message to the downstream area's first output, {name}");
        report::alone(&job, percentile(delays.clone(), percent), Some(Duration::from_millis(50)));
    }
}
