//! Dataform runs on the embedded warehouse that are killed, or that meet other processes.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::{ONE_STEP, actions, dagdeck, define, project, rows};
use crate::background::Background;
use crate::sandbox::{Output, Sandbox};

const ROUND: &str = "${dataform.projectConfig.vars.round}";
const LINKS: usize = 8;
const ROWS: usize = 3000;

/// A chain of every kind of table. Each link has `ROWS` rows that tell the round in which they were made.
fn chain() -> Sandbox {
    let first = format!("SELECT id, {ROUND} AS round FROM UNNEST(GENERATE_ARRAY(1, {ROWS})) AS id");
    let sandbox = project(&format!("vars: {{round: '0'}}\n{ONE_STEP}"), &[("t0", r#"type: "table""#, &first)]);
    let kinds = [r#""incremental", uniqueKey: ["id"]"#, r#""table", assertions: {uniqueKey: ["id"]}"#, r#""view""#];
    for (link, kind) in (1..LINKS).zip(kinds.iter().cycle()) {
        let query = format!("SELECT id, round FROM ${{ref('t{}')}}", link - 1);
        define(&sandbox, &format!("t{link}"), &format!("type: {kind}"), &query);
    }
    let newer = "${when(incremental(), `WHERE round > (SELECT MAX(round) FROM ${self()})`)}";
    let query = format!("SELECT DISTINCT round FROM ${{ref('t{}')}} {newer}", LINKS - 1);
    define(&sandbox, "history", r#"type: "incremental""#, &query);
    sandbox
}

/// Kills a run once so many of its actions have started, and gives all that it printed.
fn killed(sandbox: &Sandbox, round: usize, started: usize) -> Output {
    let mut command = sandbox.command(&["run", "--json", "--var", &format!("round={round}")]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut output = Output { code: None, stdout: String::new(), stderr: String::new() };
    for line in BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap) {
        output.stdout.extend(line.ends_with('}').then(|| line + "\n"));
        if actions(&output, "running").len() >= started {
            // This spreads the kills over the stages of a statement.
            std::thread::sleep(std::time::Duration::from_micros(700 * round as u64));
            child.kill().unwrap();
        }
    }
    child.wait().unwrap();
    output
}

/// The round of each of these links, which must be whole.
#[track_caller]
fn rounds(sandbox: &Sandbox, links: usize) -> Vec<u64> {
    let one = |link| format!("SELECT {link} AS link, round, COUNT(*) AS n FROM d.t{link} GROUP BY round");
    let sql = (0..links).map(one).collect::<Vec<_>>().join(" UNION ALL ") + " ORDER BY link";
    let found = rows(sandbox, "dev", &sql).as_array().unwrap().clone();
    assert!(found.len() == links && found.iter().all(|row| row[2] == ROWS), "{found:?}");
    found.iter().map(|row| row[1].as_u64().unwrap()).collect()
}

#[test]
fn a_kill_leaves_every_table_whole_and_a_retry_builds_only_the_rest() {
    let sandbox = chain();
    let stages = [3, 1, 2, 4, 5, 7, 9, 11];
    for (round, started) in (1..).zip(stages) {
        let run = killed(&sandbox, round, started);
        let done = actions(&run, "succeeded");
        let built = done.iter().filter(|name| name.starts_with("d.t")).count();
        let found = rounds(&sandbox, if round == 1 { built } else { LINKS });
        assert!(found[..built].iter().all(|&found| found == round as u64), "{done:?} but {found:?}");

        let again = actions(&dagdeck(&sandbox, "retry").exits(0), "running");
        assert!(again.iter().all(|name| !done.contains(name)), "{again:?} after {done:?}");
        assert_eq!(rounds(&sandbox, LINKS), [round as u64; LINKS]);
    }
    let history: Vec<[usize; 1]> = (1..=stages.len()).map(|round| [round]).collect();
    assert_eq!(rows(&sandbox, "dev", "SELECT round FROM d.history ORDER BY round"), json!(history));
}

#[test]
fn runs_in_several_processes_each_add_their_rows_once() {
    let sandbox = project(&format!("vars: {{round: '0'}}\n{ONE_STEP}"), &[]);
    for table in 0..6 {
        define(&sandbox, &format!("t{table}"), r#"type: "incremental""#, &format!("SELECT {ROUND} AS round"));
    }
    let start = |round| Background::start(&mut sandbox.command(&["run", "--var", &format!("round={round}")]));
    let runs = [1, 2, 3].map(start);
    sandbox.query("dev", "CREATE TABLE d.beside AS SELECT 1 AS n");
    runs.into_iter().for_each(|run| _ = run.wait().exits(0));
    let counts = rows(&sandbox, "dev", "SELECT round, COUNT(*) AS n FROM `d.t*` GROUP BY round ORDER BY round");
    assert_eq!(counts, json!([[1, 6], [2, 6], [3, 6]]));
}

#[test]
fn dev_borrows_whole_tables_while_another_process_builds_prod() {
    let sandbox = chain();
    let environments = "environments: {dev: {defer_to: prod}, prod: {}}";
    sandbox.write("dagdeck.yaml", format!("{environments}\nvars: {{round: '1'}}\n{ONE_STEP}"));
    dagdeck(&sandbox, "run -e prod").exits(0);
    let prod = Background::start(&mut sandbox.command(&["run", "-e", "prod", "--var", "round=2"]));
    dagdeck(&sandbox, "run t2").exits(0).says("d.t1 from prod");
    prod.wait().exits(0);
    assert_eq!(rows(&sandbox, "dev", "SELECT COUNT(*) AS n FROM d.t2 GROUP BY round"), json!([[ROWS]]));
}
