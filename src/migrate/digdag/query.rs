//! A `bq>` query with its options, as SQL that needs none.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use sqlparser::ast::{ObjectName, Query, Visit, Visitor};
use sqlparser::dialect::BigQueryDialect;
use sqlparser::parser::Parser;

use crate::migrate::draft::Draft;
use crate::migrate::marked;
use crate::model::Variables;

pub const OPTIONS: [&str; 6] =
    ["dataset", "destination_table", "write_disposition", "create_disposition", "location", "use_legacy_sql"];

/// Values are marked text.
pub type Options = HashMap<&'static str, String>;

/// Digdag's `[project:][dataset.]table`, with dots and a dataset.
pub fn qualified(table: &str, dataset: Option<&str>) -> Result<String, String> {
    let (project, rest) = table.rsplit_once(':').map_or((None, table), |(project, rest)| (Some(project), rest));
    let (default_project, dataset) = match dataset.map(|dataset| dataset.rsplit_once(':').ok_or(dataset)) {
        Some(Ok((project, dataset))) => (Some(project), Some(dataset)),
        other => (None, other.and_then(Result::err)),
    };
    let spelled = marked::as_identifiers(rest);
    let dataset = match dataset {
        _ if spelled.contains('.') => None,
        None if marked::is_fixed(rest) => return Err(format!("the table `{table}` has no dataset")),
        dataset => dataset,
    };
    let project = project.or(default_project).filter(|_| spelled.matches('.').count() < 2);
    Ok([project, dataset, Some(rest)].into_iter().flatten().collect::<Vec<_>>().join("."))
}

/// The marked SQL, and how it differs from what Digdag would do.
pub fn statement(sql: &str, options: &Options, draft: &Draft) -> Result<(String, Option<&'static str>), String> {
    let fixed = |name: &str| options.get(name).map(|value| draft.resolve(value));
    if fixed("use_legacy_sql").as_deref() == Some("true") {
        return Err("legacy SQL is not supported".to_owned());
    }
    let dataset = options.get("dataset").map(String::as_str);
    let sql = dataset.map_or_else(|| Ok(sql.to_owned()), |dataset| in_dataset(sql, dataset, draft))?;
    let Some(destination) = options.get("destination_table") else {
        return Ok((values_as_parameters(&sql, draft)?, None));
    };
    if destination.contains('$') {
        return Err("a `destination_table` that is one partition needs a MERGE, or a DELETE and an INSERT".to_owned());
    }
    let table = format!("`{}`", qualified(destination, dataset)?);
    let query = sql.trim_end().trim_end_matches(';');
    let may_create = fixed("create_disposition").as_deref() != Some("CREATE_NEVER");
    let insert = format!("INSERT INTO {table}\n{query}\n");
    let by_position = Some("rows are now inserted by the position of their columns, not by name");
    let (sql, caveat) = match (fixed("write_disposition").as_deref().unwrap_or("WRITE_EMPTY"), may_create) {
        ("WRITE_TRUNCATE", true) => (format!("CREATE OR REPLACE TABLE {table} AS\n{query}\n"), None),
        ("WRITE_TRUNCATE", false) => (
            format!("BEGIN TRANSACTION;\nDELETE FROM {table} WHERE TRUE;\n{insert};\nCOMMIT TRANSACTION;\n"),
            by_position,
        ),
        ("WRITE_APPEND", true) => (
            format!("CREATE TABLE IF NOT EXISTS {table} AS SELECT * FROM (\n{query}\n) LIMIT 0;\n{insert}"),
            by_position,
        ),
        ("WRITE_APPEND", false) => (insert, by_position),
        ("WRITE_EMPTY", true) => (
            format!("CREATE TABLE {table} AS\n{query}\n"),
            Some("with WRITE_EMPTY, the step now also fails where the table is there but empty"),
        ),
        (other, _) => return Err(format!("`write_disposition: {other}` is not supported with these options")),
    };
    Ok((values_as_parameters(&sql, draft)?, caveat))
}

/// The tables that a query names without a dataset, and the names of its own subqueries.
#[derive(Default)]
struct BareNames {
    tables: Vec<(String, u64, u64)>,
    subqueries: HashSet<String>,
}

impl Visitor for BareNames {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let own = query.with.iter().flat_map(|with| &with.cte_tables);
        self.subqueries.extend(own.map(|subquery| subquery.alias.name.value.to_lowercase()));
        ControlFlow::Continue(())
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<()> {
        if let [part] = &name.0[..]
            && let Some(ident) = part.as_ident().filter(|ident| !ident.value.contains('.'))
        {
            self.tables.push((ident.value.to_lowercase(), ident.span.start.line, ident.span.start.column));
        }
        ControlFlow::Continue(())
    }
}

/// The query with the default dataset written before each table that lacks one.
fn in_dataset(sql: &str, dataset: &str, draft: &Draft) -> Result<String, String> {
    const MAX_PARSED_BYTES: usize = 1 << 16;
    let plain = marked::as_identifiers(sql);
    let is_small = plain.len() <= MAX_PARSED_BYTES && !plain.to_uppercase().contains("TEMP");
    let Some(statements) = is_small.then(|| Parser::parse_sql(&BigQueryDialect, &plain).ok()).flatten() else {
        return Err("the query's tables could not be told apart, so name the `dataset` of each".to_owned());
    };
    let mut names = BareNames::default();
    let _ = statements.visit(&mut names);
    let tables = names.tables.iter().filter(|(name, ..)| !names.subqueries.contains(name));
    let starts: HashSet<_> = tables.map(|(_, line, column)| (*line, *column)).collect();
    let prefix =
        dataset.rsplit_once(':').map_or(dataset.to_owned(), |(project, dataset)| format!("`{project}`.{dataset}"));
    let (mut qualified, mut at) = (String::new(), (1, 1));
    for c in sql.chars() {
        if starts.contains(&at) && draft.allowance.spend(prefix.len()) {
            qualified.extend([&prefix, "."]);
        }
        qualified.push(c);
        at = if c == '\n' { (at.0 + 1, 1) } else { (at.0, at.1 + 1) };
    }
    Ok(qualified)
}

/// `${name}` in dagdeck's SQL takes only an identifier. Any other value becomes a parameter, or is written out.
fn values_as_parameters(sql: &str, draft: &Draft) -> Result<String, String> {
    static LITERAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let variable = marked::variable(r"\w+");
        Regex::new(&format!(r#"(?i)(?:\b(DATE|DATETIME|TIMESTAMP)\s*)?(?:'({variable})'|"({variable})")"#)).ok()
    });
    let Draft { vars, allowance, .. } = draft;
    let fits = |name: &str| match allowance.value(vars, name) {
        Some(value) => Variables([("v".to_owned(), value)].into()).fill_identifiers("${v}").is_ok(),
        None => ["_date", "_date_compact", "_unixtime", "run_id"].iter().any(|form| name.ends_with(form)),
    };
    let parameter = |found: &Captures| {
        let name = found.get(2).or(found.get(3)).and_then(|variable| marked::names(variable.as_str()).next());
        match (name.filter(|name| !fits(name)), found.get(1)) {
            (Some(name), Some(kind)) => format!("CAST(@{name} AS {})", kind.as_str()),
            (Some(name), None) => format!("@{name}"),
            (None, _) => found[0].to_owned(),
        }
    };
    let sql = LITERAL.as_ref().map_or(sql.into(), |literal| literal.replace_all(sql, parameter));
    let sql = marked::resolve(&sql, |name| {
        allowance.value(vars, name).filter(|_| !fits(name)).map(|value| marked::literal(&value))
    });
    match marked::names(&sql).find(|name| !fits(name)) {
        Some(name) => Err(format!("`${{{name}}}` stands inside a longer SQL string; use CONCAT with @{name}")),
        None => Ok(sql.clone()),
    }
}
