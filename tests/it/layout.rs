//! The shape of the source tree.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use petgraph::Graph;
use regex::Regex;

use crate::sandbox::repository;

fn rust_files(folder: &str) -> Vec<(PathBuf, String)> {
    let root = repository(folder);
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let files = files.filter(|path| path.extension().is_some_and(|ending| ending == "rs"));
    files.map(|path| (path.strip_prefix(&root).unwrap().to_owned(), fs::read_to_string(path).unwrap())).collect()
}

/// Each module's row in the table of `docs/architecture.md`.
fn rows() -> HashMap<String, usize> {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let table =
        page.lines().skip_while(|line| !line.starts_with("| module |")).take_while(|line| line.starts_with('|'));
    let names = |line: &str| line.split('|').nth(1).unwrap().split('`').skip(1).step_by(2).map(str::to_owned).collect();
    table
        .map(names)
        .enumerate()
        .flat_map(|(row, names): (_, Vec<_>)| names.into_iter().map(move |name| (name, row)))
        .collect()
}

/// The top-level modules that a file names, by `crate::x` or `crate::{x, y::z}`.
fn imports(source: &str) -> BTreeSet<String> {
    let paths = Regex::new(r"\bcrate::(\w+|\{[^;]*\};)").unwrap();
    let inner = Regex::new(r"::(\{[^}]*\}|\w+)").unwrap();
    let heads =
        paths.captures_iter(source).map(|path| inner.replace_all(&path[1], "").into_owned()).collect::<Vec<_>>();
    heads
        .iter()
        .flat_map(|list| list.split(['{', '}', ',', ';']))
        .map(|name| name.trim().to_owned())
        .filter(|name| !name.is_empty())
        .collect()
}

#[test]
fn modules_import_only_from_rows_above_or_without_cycles_from_their_own() {
    let rows = rows();
    let mut graph = Graph::<&str, ()>::new();
    let nodes: HashMap<&str, _> = rows.keys().map(|name| (name.as_str(), graph.add_node(name))).collect();
    for (path, source) in rust_files("src") {
        let module = Path::new(path.iter().next().unwrap()).file_stem().unwrap().to_str().unwrap();
        if ["lib", "main", "bin"].contains(&module) {
            continue;
        }
        let row = rows.get(module).unwrap_or_else(|| panic!("docs/architecture.md does not list `{module}`"));
        for import in imports(&source).into_iter().filter(|import| import != module) {
            assert!(rows[&import] <= *row, "src/{} imports `{import}`, which is below it", path.display());
            graph.update_edge(nodes[module], nodes[import.as_str()], ());
        }
    }
    assert!(graph.edge_count() > rows.len());
    let cycle = petgraph::algo::toposort(&graph, None).err().map(|cycle| graph[cycle.node_id()]);
    assert_eq!(cycle, None, "this module is part of a cycle");
}

#[test]
fn the_scheduler_does_no_io_and_reads_no_clock() {
    let impure = Regex::new(r"tokio|std::(fs|io|env|process|thread)|Instant|::now\(").unwrap();
    for (path, source) in rust_files("src/scheduler") {
        assert_eq!(impure.find(&source).map(|found| found.as_str()), None, "{}", path.display());
    }
}

#[test]
fn every_file_begins_by_saying_its_job() {
    for (path, source) in ["src", "tests", "benches"].into_iter().flat_map(rust_files) {
        assert!(source.starts_with("//! "), "{}", path.display());
    }
}
