//! The native compiler. SQLX is split in Rust and becomes JavaScript, which QuickJS runs with the rest of the project's.
//! `js/` holds the objects that the project's code sees; the rules of configs, names and the graph are all in Rust.

mod action_files;
mod config;
mod convert;
mod data;
mod draft;
mod field;
mod files;
mod heap;
mod host;
mod js_scan;
mod limits;
mod link;
mod modules;
mod passes;
mod plain;
mod reference;
mod report;
pub mod script;
mod session;
mod settings;
pub mod sqlx;
mod trace;
mod validate;

use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use rquickjs::{Context, Runtime};

use self::files::Files;
pub use self::files::PACKAGES;
use self::host::{Host, Mode};
use self::limits::Budget;
use self::report::{Place, Report, Reports};
use self::session::Session;
pub use self::settings::not_a_project;
use super::{Graph, Options, Problem, Settings, Sources};

/// QuickJS cannot interrupt every built-in function. So the caller looks this often at whether the compile still checks
/// its budget, and gives up on one that has not for the whole time allowed.
const WATCH: Duration = Duration::from_secs(1);

pub fn settings(sources: &Sources) -> Result<Settings, Vec<Problem>> {
    let files = Files::open(sources).map_err(|report| problems(report, &Files::default()))?;
    settings::read(&files).map_err(|report| problems(report, &files))
}

fn problems(report: Report, files: &Files) -> Vec<Problem> {
    let mut reports = Reports::default();
    reports.add(report);
    reports.into_problems(files)
}

/// The graph holds its own faults. The error is for a compile that gave no graph at all.
pub fn compile(sources: &Sources, options: &Options) -> Result<Graph, Vec<Problem>> {
    let fail = |message: String| vec![Problem { message, ..Problem::default() }];
    let files = Arc::new(Files::open(sources).map_err(|report| fail(report.message))?);
    let settings = settings::effective(&files, options).map_err(|report| problems(report, &files))?;
    let time = limits::time_allowed().map_err(fail)?;

    // A thread of its own has a stack of known size, and frees the JavaScript heap after the caller has gone on.
    let (sender, receiver) = mpsc::channel();
    let pulse = Arc::new(AtomicBool::new(true));
    let watched = pulse.clone();
    let work = move || {
        let mut mode = Mode::Quick;
        loop {
            let budget = Rc::new(Budget::new(time, pulse.clone()));
            let context = sandbox(budget.clone());
            let host = Host::new(files.clone(), Session::new(settings.clone()), budget.clone(), mode);
            let graph = context.as_ref().map(|context| graph(context, host));
            match graph.as_ref().ok().and_then(second_mode) {
                Some(second) if mode == Mode::Quick && budget.passed().is_none() => mode = second,
                _ => {
                    sender.send(graph.map_err(|error| format!("cannot start the JavaScript engine: {error}"))).ok();
                    break;
                }
            }
        }
    };
    let thread = std::thread::Builder::new().name("dataform".into()).stack_size(2 * limits::MAX_STACK);
    thread.spawn(work).map_err(|error| fail(format!("cannot start the compile: {error}")))?;
    let mut silence = Duration::ZERO;
    while silence <= time {
        match receiver.recv_timeout(WATCH) {
            Ok(graph) => return graph.map_err(fail),
            Err(mpsc::RecvTimeoutError::Timeout) if watched.swap(false, Ordering::Relaxed) => silence = Duration::ZERO,
            Err(mpsc::RecvTimeoutError::Timeout) => silence += WATCH,
            Err(mpsc::RecvTimeoutError::Disconnected) => {
                return Err(fail(report::unsupported("a result for this project")));
            }
        }
    }
    Err(fail(limits::out_of_time(time)))
}

/// How to compile a project again whose quick compile has faults, which either places or mends them.
fn second_mode(graph: &Graph) -> Option<Mode> {
    let faults = &graph.graph_errors.compilation_errors;
    let may_be_strictness =
        |fault: &Problem| ["ReferenceError", "SyntaxError"].iter().any(|kind| fault.message.starts_with(kind));
    (!faults.is_empty()).then(|| if faults.iter().any(may_be_strictness) { Mode::Sloppy } else { Mode::Strict })
}

/// The language and its standard objects. QuickJS itself has no files, processes or sockets.
fn sandbox(budget: Rc<Budget>) -> rquickjs::Result<Context> {
    let runtime = Runtime::new_with_alloc(heap::Heap::new(budget.clone()))?;
    runtime.set_max_stack_size(limits::MAX_STACK);
    // Nearly all that a compile allocates lives to its end, so collecting early is wasted work.
    runtime.set_gc_threshold(64 << 20);
    runtime.set_interrupt_handler(Some(Box::new(move || budget.passed().is_some())));
    Context::full(&runtime)
}

fn graph(context: &Context, host: Host) -> Graph {
    let host = Rc::new(host);
    let ids = context.with(|ctx| passes::run(&ctx, &host));
    let session = host.session.replace(Session::new(Settings::default()));
    let (mut graph, mut reports) = link::link(session, &ids, &host.budget);
    if let Some(limit) = host.budget.passed().filter(|limit| !reports.mention(limit)) {
        reports.add(Report::new(Place::default(), limit));
    }
    graph.graph_errors.compilation_errors = reports.into_problems(&host.files);
    graph
}
