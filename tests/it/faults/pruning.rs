//! Which old runs are forgotten.

use nix::sys::signal::Signal;

use super::{phases, until};
use crate::sandbox::Sandbox;

fn project(history: &str) -> Sandbox {
    Sandbox::with_config(&format!(
        "history: {history}
areas:
  quick: {{steps: [{{id: s, run: echo quick}}]}}
  slow: {{steps: [{{id: s, run: 'echo inside; sleep 600'}}]}}"
    ))
}

fn run_quick(project: &Sandbox, times: usize) {
    (0..times).for_each(|_| _ = project.run(&["run", "quick"]).exits(0));
}

#[test]
fn old_runs_go_with_their_logs_but_an_interrupted_one_stays() {
    let project = project("{keep_runs: 2, keep_days: 0}");
    until(&project, &["run", "slow"], "inside").stop(Signal::SIGKILL);
    run_quick(&project, 5);
    assert_eq!(phases(&project), ["succeeded", "succeeded", "succeeded", "interrupted"]);
    let kept = [1, 2, 3, 4].map(|run| project.path(format!(".dagdeck/logs/{run}")).exists());
    assert_eq!(kept, [true, false, false, true]);
}

#[test]
fn runs_of_one_config_share_its_graph_until_the_last_of_them_goes() {
    let project = project("{keep_runs: 2, keep_days: 0}");
    let shapes = || -> u32 {
        let journal = rusqlite::Connection::open(project.path(".dagdeck/journal.sqlite")).unwrap();
        journal.query_row("SELECT count(*) FROM shapes", [], |row| row.get(0)).unwrap()
    };
    run_quick(&project, 2);
    assert_eq!(shapes(), 1);
    project.write("dagdeck.yaml", project.read("dagdeck.yaml").replace("slow", "other"));
    run_quick(&project, 2);
    assert_eq!(shapes(), 2);
    project.run(&["logs", "quick", "--run", "2"]).exits(0).says("quick");
    run_quick(&project, 1);
    assert_eq!(shapes(), 1);
}

#[test]
fn young_runs_stay_however_many_there_are() {
    let project = project("{keep_runs: 1}");
    run_quick(&project, 4);
    assert_eq!(phases(&project).len(), 4);
}
