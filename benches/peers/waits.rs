//! How soon waits notice a change, and how hard they poll, as a local server sees it.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/it/bigquery/server.rs"]
mod server;

use std::collections::HashMap;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::sandbox::Sandbox;
use crate::{report, tools};
use server::{Reply, Request, Server};

const WATCHED: Duration = Duration::from_secs(15);

/// The polls of waits for this many tables that never come, oldest first.
fn polls(waits: usize) -> Vec<Request> {
    let steps: String = (0..waits).map(|n| format!("{{id: w{n}, needs: [], bq_wait: raw.t{n}}},")).collect();
    let environments = "environments: {cloud: {bigquery: {project: acme-cloud}}}";
    let project = Sandbox::with_config(&format!("{environments}\nareas: {{a: {{steps: [{steps}]}}}}"));
    let server = Server::start(|_| Reply::Html(404));
    let mut command = tools::dagdeck(&project, &["run"]);
    let mut run = command.env("BIGQUERY_EMULATOR_HOST", server.host()).stdout(Stdio::null()).spawn().unwrap();
    std::thread::sleep(WATCHED);
    run.kill().unwrap();
    assert_eq!(run.wait().unwrap().code(), None, "the run ended by itself");
    let mut polls = server.requests();
    polls.sort_by_key(|poll| poll.arrived);
    polls
}

pub fn run() {
    for waits in [1, 70] {
        let mut last = HashMap::<String, Instant>::new();
        let gaps =
            polls(waits).into_iter().filter_map(|poll| Some(poll.arrived - last.insert(poll.path, poll.arrived)?));
        let job = format!("longest time between two polls of a table, of {waits} waited for");
        report::alone(&job, gaps.max().unwrap(), Some(Duration::from_secs(5)));
    }
    let times: Vec<Instant> = polls(500).iter().map(|poll| poll.arrived).collect();
    let in_a_second =
        |(n, start): (usize, &Instant)| times[n..].partition_point(|time| (*time - *start).as_secs() == 0);
    let peak = times.iter().enumerate().map(in_a_second).max().unwrap();
    println!("| most requests in any second, 500 waits | {peak} | | | < 20 | {} |", report::verdict(peak < 20));
}
