//! `dagdeck compile`.

use std::io::{self, BufWriter, Write};

use super::{Common, Error, Exit, Outcome};
use crate::config;
use crate::dataform::{self, Action, CompileError, Graph, Options, Sources, Table, Target};
use crate::journal::logs::plain;
use crate::model::{Evidence, suggest};

/// Compile the Dataform project, and list its actions or print their SQL
#[derive(clap::Args)]
pub struct Args {
    /// Print the SQL of these actions or unit tests: `name`, `dataset.name` or a file's path
    #[arg(value_name = "ACTION")]
    names: Vec<String>,
}

pub fn run(args: Args, common: &Common) -> Outcome {
    if common.json && !args.names.is_empty() {
        return Err(Error::usage("--json prints the whole graph, so it takes no action's name"));
    }
    let project = config::load_without_vars(&common.dir())?;
    let environment = project.environment(common.env.as_deref()).map_err(Error::usage)?;
    let dir = &project.dataform.dir;
    if !dataform::is_project(dir) {
        return Err(Error::usage(dataform::compiler::not_a_project(dir)));
    }
    let options = Options::new(&project, environment, &common.vars(), common.schema_suffix.as_deref());
    let graph = dataform::compile_with_errors(&Sources::Folder(dir.clone()), &options);

    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    let printed = if common.json { print_json(&mut out, &graph) } else { Ok(()) };
    // A reader that has gone away must not turn a failed compile into a success.
    if !graph.graph_errors.compilation_errors.is_empty() {
        let mut problems = graph.graph_errors.compilation_errors;
        let folder = dir.strip_prefix(&project.root).unwrap_or(dir);
        for problem in problems.iter_mut().filter(|problem| !problem.file_name.is_empty()) {
            problem.file_name = folder.join(&problem.file_name).display().to_string();
        }
        return Err(Error::failed(CompileError(problems).to_string().replace('\n', "\n       ")));
    }
    printed?;
    if !common.json {
        let text = if args.names.is_empty() { listing(&graph) } else { sql_of(&graph, &args.names)? };
        text.iter()
            .flat_map(|text| text.split('\n'))
            .try_for_each(|line| writeln!(out, "{}", plain(line.as_bytes())))?;
        out.flush()?;
    }
    Ok(Exit::OK)
}

fn print_json(out: &mut impl Write, graph: &Graph) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, graph)?;
    writeln!(out)?;
    out.flush()
}

fn short_name(target: &Target) -> String {
    format!("{}.{}", target.schema, target.name)
}

fn listing(graph: &Graph) -> Vec<String> {
    let action_row = |action: Action<'_>| {
        let header = action.header();
        let kind = format!("{}{}", action.word(), if header.disabled { " (disabled)" } else { "" });
        vec![short_name(&header.target), kind, header.tags.join(", "), header.file_name.display().to_string()]
    };
    let test_rows = graph.tests.iter().map(|test| {
        vec![test.name.clone(), "unit test".to_owned(), test.tags.join(", "), test.file_name.display().to_string()]
    });
    let table = Evidence {
        columns: ["name", "type", "tags", "file"].map(str::to_owned).into(),
        rows: graph.actions().map(action_row).chain(test_rows).collect(),
        ..Evidence::default()
    };
    let count = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let (actions, tests) = (count(graph.actions().count(), "action"), count(graph.tests.len(), "unit test"));
    let mut lines = table.lines();
    lines.push(format!("\nCompiled {actions} and {tests}."));
    lines
}

/// An action's SQL, in the order in which it runs, each piece with a label.
fn parts(action: Action<'_>) -> Vec<(&'static str, &String)> {
    fn labelled<'a>(label: &'static str, all: &'a [String]) -> Vec<(&'static str, &'a String)> {
        all.iter().map(|sql| (label, sql)).collect()
    }
    match action {
        Action::Table(table @ Table { query, incremental_query, filter, .. }) => [
            labelled("pre-operation", &table.pre_ops),
            vec![("query", query)],
            labelled("post-operation", &table.post_ops),
            labelled("incremental pre-operation", &table.incremental_pre_ops),
            vec![("incremental query", incremental_query), ("incremental filter", filter)],
            labelled("incremental post-operation", &table.incremental_post_ops),
        ]
        .concat(),
        Action::Operation(operation) => labelled("statement", &operation.queries),
        Action::Assertion(assertion) => vec![("query", &assertion.query)],
        Action::Declaration(_) | Action::Notebook(_) | Action::DataPreparation(_) => Vec::new(),
    }
}

fn sql_of(graph: &Graph, names: &[String]) -> Result<Vec<String>, Error> {
    let mut text = Vec::new();
    let mut print = |name: &str, kind: &str, parts: Vec<(&str, &String)>| {
        text.push(format!("-- {name} ({kind})"));
        let written = parts.into_iter().filter(|(_, sql)| !sql.trim().is_empty());
        text.extend(written.map(|(label, sql)| format!("-- {label}\n{}\n", sql.trim())));
    };
    for name in names {
        let is_file = |file: &std::path::Path| file == std::path::Path::new(name.trim_start_matches("./"));
        let goes_by = |target: &Target| [target.name.clone(), short_name(target), target.to_string()].contains(name);
        let mut is_found = false;
        for (action, header) in graph.actions().map(|action| (action, action.header())) {
            if goes_by(&header.target) || goes_by(&header.canonical_target) || is_file(&header.file_name) {
                print(&header.target.to_string(), action.word(), parts(action));
                is_found = true;
            }
        }
        for test in graph.tests.iter().filter(|test| test.name == *name || is_file(&test.file_name)) {
            print(
                &test.name,
                "unit test",
                vec![("query", &test.test_query), ("expected", &test.expected_output_query)],
            );
            is_found = true;
        }
        if !is_found {
            let known = graph.actions().map(|action| &action.header().target.name);
            let hint = suggest::hint(name, known.chain(graph.tests.iter().map(|test| &test.name)));
            return Err(Error::usage(format!("no action or unit test is named `{name}`{hint}")));
        }
    }
    Ok(text)
}
