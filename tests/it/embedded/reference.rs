//! BigQuery's answers, from the files in `cases/`.
//!
//! A case is an expression or a script, then `-->` and one of: its value as JSON (a script's rows as arrays), which may
//! follow the type; `error:` and part of the message; `refused:` and the name that the refusal gives; or `ok`.
//! The cases of a file share a warehouse. `CASES=FILE` runs that file alone.

use std::path::{Path, PathBuf};

use dagdeck::warehouse::embedded::Embedded;
use serde_json::Value;

use super::execute;
use crate::sandbox::repository;

#[rustfmt::skip]
const STATEMENTS: [&str; 18] = [
    "ALTER", "ASSERT", "BEGIN", "CALL", "CREATE", "DECLARE", "DELETE", "DROP", "EXECUTE", "EXPORT", "FROM", "INSERT",
    "LOAD", "MERGE", "SELECT", "TRUNCATE", "UPDATE", "WITH",
];

struct Case {
    line: usize,
    sql: String,
    expected: String,
}

fn files() -> Vec<PathBuf> {
    let all = std::fs::read_dir(repository("tests/it/embedded/cases")).unwrap();
    all.map(|entry| entry.unwrap().path()).collect()
}

fn cases(file: &Path) -> Vec<Case> {
    let (mut cases, mut sql) = (Vec::new(), String::new());
    for (line, text) in (1..).zip(std::fs::read_to_string(file).unwrap().lines()) {
        match text.split_once("--> ") {
            Some((last, expected)) => {
                cases.push(Case {
                    line,
                    sql: (std::mem::take(&mut sql) + last).trim().to_owned(),
                    expected: expected.to_owned(),
                });
            }
            None if text.starts_with("-- ") => {}
            None => sql += &format!("{text}\n"),
        }
    }
    assert!(sql.trim().is_empty() && !cases.is_empty(), "{} does not end with a case", file.display());
    cases
}

/// What came out, if that is not what the case expects.
async fn fault(warehouse: &Embedded, case: &Case) -> Option<String> {
    let is_script = STATEMENTS.contains(&case.sql.split_whitespace().next().unwrap().to_uppercase().as_str());
    let sql = if is_script { case.sql.clone() } else { format!("SELECT {}", case.sql) };
    let rows = match execute(warehouse, &sql).await {
        Ok(response) => response.rows,
        Err(error) => {
            let refused = error.message.contains("the embedded warehouse does not support");
            let broken = error.message.contains("the embedded warehouse cannot run");
            let part = case.expected.strip_prefix(if refused { "refused: " } else { "error: " });
            return (broken || !part.is_some_and(|part| error.message.contains(part)))
                .then(|| format!("error: {error}"));
        }
    };
    let ty = rows.columns.first().map(|column| column.sql_type().replace('`', "")).unwrap_or_default();
    let mut value = Value::from(rows.rows);
    if !is_script {
        value = value[0][0].take();
    }
    let expected = serde_json::from_str::<Value>(case.expected.strip_prefix(&ty).unwrap_or(&case.expected));
    (case.expected != "ok" && expected.ok().as_ref() != Some(&value)).then(|| format!("{ty} {value}"))
}

#[tokio::test]
async fn every_case_gives_bigquerys_answer_or_is_refused_by_name() {
    let chosen = std::env::var_os("CASES").map(|file| vec![PathBuf::from(file)]);
    let run = async |file: PathBuf| {
        let (dir, mut faults) = (tempfile::tempdir().unwrap(), 0);
        let warehouse = Embedded::new(dir.path(), "dev", &[]);
        for case in cases(&file) {
            if let Some(found) = fault(&warehouse, &case).await {
                let (name, start) = (file.file_name().unwrap().display(), case.sql.lines().last().unwrap());
                println!(
                    "{name}:{}: {start}\n  expected {}\n  found    {}",
                    case.line,
                    case.expected,
                    found.replace('\n', " ")
                );
                faults += 1;
            }
        }
        faults
    };
    let faults = futures::future::join_all(chosen.unwrap_or_else(files).into_iter().map(run)).await;
    assert_eq!(faults.iter().sum::<usize>(), 0);
}

#[test]
fn every_supported_function_has_a_case_with_a_value() {
    let all = files().iter().flat_map(|file| cases(file)).collect::<Vec<_>>();
    let valued =
        all.iter().filter(|case| !["error", "refused", "ok"].iter().any(|word| case.expected.starts_with(word)));
    let text: String = valued.map(|case| format!(" {}", case.sql)).collect();
    let words = text.split_inclusive(|character: char| !character.is_alphanumeric() && !"_.".contains(character));
    let called: Vec<_> = words.filter_map(|word| word.strip_suffix('(')).collect();
    let mut unchecked = dagdeck::warehouse::embedded::supported_functions();
    unchecked.retain(|name| !called.contains(&name.as_str()));
    assert_eq!(unchecked, [""; 0]);
}
