//! `dagdeck logs`.

mod locate;
mod printer;

use std::io::Write;
use std::num::NonZeroU32;
use std::time::Duration;

use super::{Common, Error, Exit, Outcome};
use crate::config;
use crate::journal::{Journal, StateDir, logs};
use crate::model::{NodeId, Phase, RunId, RunState};
use printer::Printer;

const FOLLOW_EVERY: Duration = Duration::from_millis(100);

/// Print a node's output; for an area or a step, that of all inside it
#[derive(clap::Args)]
pub struct Args {
    /// A node's id, or its bare name where that is unique
    node: String,
    /// The run [default: the environment's last that has the node]
    #[arg(long, value_name = "N")]
    run: Option<RunId>,
    /// The attempt, counted from 1 [default: the last]
    #[arg(long, value_name = "N")]
    attempt: Option<NonZeroU32>,
    /// Go on printing until the node has ended
    #[arg(short, long)]
    follow: bool,
}

pub fn run(args: Args, common: &Common) -> Outcome {
    let project = config::load_without_vars(&common.dir())?;
    let state_dir = StateDir::of(&project.root);
    let journal = Journal::open_existing(&state_dir)?;
    let journal = journal.ok_or_else(|| Error::usage("nothing has run yet, so there are no logs"))?;
    let (run, node) = match args.run {
        Some(run) => (run, locate::in_run(&journal, run, &args.node)?),
        None => locate::latest(&journal, &project, common.env.as_deref(), &args.node)?,
    };
    let attempt = args.attempt.map(u32::from);
    let mut printer = Printer::new(state_dir, run, node.clone(), attempt, common.json);
    let (mut state, mut seen) = (RunState::default(), 0);
    loop {
        // The state is read before the files, so a node that shows as ended has all its output in them.
        journal.recover_run(run)?;
        journal.catch_up(run, &mut state, &mut seen)?;
        let last = !args.follow || is_over(&state, &node, attempt);
        printer.print(&state, last)?;
        if last {
            break;
        }
        std::thread::sleep(FOLLOW_EVERY);
    }
    if !printer.has_printed() {
        let why = silence(&state, run, &node, attempt)?;
        let _ = writeln!(std::io::stderr(), "{}", logs::plain(why.as_bytes()));
    }
    Ok(Exit::OK)
}

fn is_over(state: &RunState, node: &NodeId, attempt: Option<u32>) -> bool {
    let passed = |now: u32| attempt.is_some_and(|wanted| now > wanted);
    state.phase != Some(Phase::Started)
        || state.status_of(node).is_some_and(|status| status.state.has_ended() || passed(status.attempt))
}

/// Why there was nothing to print. Asking for an attempt that never was is an error.
fn silence(state: &RunState, run: RunId, node: &NodeId, attempt: Option<u32>) -> Result<String, Error> {
    let Some(ix) = state.graph.find(node.as_str()) else { return Ok(format!("{node} has not started in run {run}")) };
    let made = state.graph.subtree(ix).into_iter().map(|ix| state.status(ix).attempt).max().unwrap_or(0);
    match attempt {
        Some(wanted) if wanted > made => {
            Err(Error::usage(format!("{node} has no attempt {wanted} in run {run}, where it made {made}")))
        }
        _ if made == 0 => Ok(format!("{node} has not started in run {run}: {}", state.why(ix))),
        _ => Ok(format!("{node} wrote nothing in run {run}: {}", state.why(ix))),
    }
}
