//! The SQL that creates, fills and drops an action's table.

use super::script::unterminated;
use crate::dataform::{IncrementalStrategy, Table, TableType};
use crate::model::TableName;
use crate::warehouse::{Column, TableKind};

/// The temporary table of a script that needs its rows twice, or before it drops anything.
const STAGED: &str = "dagdeck_staged_rows";

pub fn kind(table: &Table) -> TableKind {
    match table.kind {
        TableType::View if table.materialized => TableKind::MaterializedView,
        TableType::View => TableKind::View,
        TableType::Table | TableType::Incremental => TableKind::Table,
    }
}

pub fn keyword(kind: TableKind) -> &'static str {
    match kind {
        TableKind::Table => "TABLE",
        TableKind::View => "VIEW",
        TableKind::MaterializedView => "MATERIALIZED VIEW",
        TableKind::External => "EXTERNAL TABLE",
    }
}

fn target(table: &Table) -> String {
    table.header.target.table_name().quoted()
}

fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('\\', "\\\\").replace('`', "\\`"))
}

fn list(names: &[String], each: impl Fn(String) -> String) -> String {
    names.iter().map(|name| each(identifier(name))).collect::<Vec<_>>().join(", ")
}

/// The query starts on the first line, so that the warehouse's line numbers are those of the compiled SQL.
pub fn create(table: &Table) -> String {
    create_from(table, unterminated(&table.query))
}

fn create_from(table: &Table, query: &str) -> String {
    let config = &table.bigquery;
    let mut sql = format!("CREATE OR REPLACE {} {}", keyword(kind(table)), target(table));
    let mut options = Vec::new();
    if kind(table) != TableKind::View {
        if !config.partition_by.is_empty() {
            sql += &format!(" PARTITION BY {}", config.partition_by);
            if config.partition_expiration_days != 0 {
                options.push(format!("partition_expiration_days={}", config.partition_expiration_days));
            }
            if config.require_partition_filter {
                options.push("require_partition_filter=true".to_owned());
            }
        }
        if !config.cluster_by.is_empty() {
            sql += &format!(" CLUSTER BY {}", config.cluster_by.join(", "));
        }
    }
    if let Some(connection) = config.other.get("connection").and_then(|connection| connection.as_str()) {
        let is_default = connection.eq_ignore_ascii_case("default");
        sql += &format!(" WITH CONNECTION {}", if is_default { "DEFAULT".to_owned() } else { identifier(connection) });
    }
    for (key, option) in [("fileFormat", "file_format"), ("tableFormat", "table_format"), ("storageUri", "storage_uri")]
    {
        options.extend(config.other.get(key).map(|text| format!("{option}={text}")));
    }
    options.extend(config.additional_options.iter().map(|(name, value)| format!("{name}={value}")));
    if !options.is_empty() {
        sql += &format!(" OPTIONS({})", options.join(", "));
    }
    format!("{sql} AS {query}")
}

/// Replaces an object of another kind, which is dropped only once the new query has worked.
pub fn replace(table: &Table, old: TableKind) -> String {
    let query = unterminated(&table.query);
    let drop = format!("DROP {} IF EXISTS {}", keyword(old), target(table));
    if kind(table) == TableKind::Table {
        let create = create_from(table, &format!("SELECT * FROM {STAGED}"));
        format!("CREATE TEMP TABLE {STAGED} AS {query}\n;\n{drop};\n{create};\nDROP TABLE {STAGED}")
    } else {
        format!("{};\n{drop};\n{}", no_rows(query), create(table))
    }
}

/// A query's columns, for no bytes billed.
pub fn no_rows(query: &str) -> String {
    format!("SELECT * FROM ({query}\n) AS checked LIMIT 0")
}

/// The rows that an incremental run adds.
pub fn new_rows(table: &Table) -> String {
    let query = unterminated(if table.incremental_query.is_empty() { &table.query } else { &table.incremental_query });
    match table.filter.trim() {
        "" => query.to_owned(),
        filter => format!("SELECT * FROM ({query}\n) AS subquery WHERE {filter}"),
    }
}

/// Adds the new rows to these columns of the table. Also gives a word for the log.
pub fn increment(table: &Table, columns: &[String]) -> (String, &'static str) {
    let (target, query, names) = (target(table), new_rows(table), list(columns, |name| name));
    let config = &table.bigquery;
    // A project's filters may name the two sides, which the official tool has renamed between versions.
    let renamed = !config.incremental_predicates.is_empty() || config.update_partition_filter.contains("DATAFORM_");
    let (old, new) = if renamed { ("DATAFORM_DEST", "DATAFORM_SOURCE") } else { ("T", "S") };
    let partition_filter = Some(config.update_partition_filter.trim()).filter(|filter| !filter.is_empty());
    let filters = partition_filter.map(|filter| format!("{old}.{filter}")).into_iter();
    let filters = filters.chain(config.incremental_predicates.iter().filter(|text| !text.trim().is_empty()).cloned());
    let filters: String = filters.map(|filter| format!(" AND ({filter}\n)")).collect();
    let insert =
        format!("WHEN NOT MATCHED THEN INSERT ({names}) VALUES ({})", list(columns, |name| format!("{new}.{name}")));

    if table.incremental_strategy == IncrementalStrategy::InsertOverwrite {
        let partition = &config.partition_by;
        let merge = |replaced: String| {
            format!(
                "MERGE {target} {old} USING {STAGED} {new} ON FALSE\n\
                 WHEN NOT MATCHED BY SOURCE AND {replaced}{filters} THEN DELETE\n{insert};"
            )
        };
        let listed = format!("{partition} IN UNNEST(dagdeck_partitions)");
        // An array cannot list the partition of NULLs. It gets its own branch, so that the usual one is sure to prune.
        let sql = format!(
            "CREATE TEMP TABLE {STAGED} AS {query}\n;\nBEGIN\n\
             DECLARE dagdeck_partitions DEFAULT \
             (ARRAY(SELECT DISTINCT {partition} FROM {STAGED} WHERE {partition} IS NOT NULL));\n\
             IF EXISTS (SELECT 1 FROM {STAGED} WHERE {partition} IS NULL) THEN\n{}\nELSE\n{}\nEND IF;\n\
             END;\nDROP TABLE {STAGED}",
            merge(format!("({listed} OR {partition} IS NULL)")),
            merge(listed.clone()),
        );
        (sql, "overwrote partitions of")
    } else if table.unique_key.is_empty() {
        (format!("INSERT INTO {target} ({names}) SELECT {names} FROM ({query}\n) AS insertions"), "inserted into")
    } else {
        let keys: Vec<String> = table.unique_key.iter().map(|key| format!("{old}.{key} = {new}.{key}")).collect();
        let sql = format!(
            "MERGE {target} {old} USING ({query}\n) {new}\nON {}{filters}\nWHEN MATCHED THEN UPDATE SET {}\n{insert}",
            keys.join(" AND "),
            list(columns, |name| format!("{name} = {new}.{name}")),
        );
        (sql, "merged into")
    }
}

/// One statement for all, since BigQuery allows few changes to a table in a short time.
pub fn add_columns(table: &TableName, columns: &[Column]) -> String {
    let additions =
        columns.iter().map(|column| format!("ADD COLUMN {} {}", identifier(&column.name), column.sql_type()));
    format!("ALTER TABLE {} {}", table.quoted(), additions.collect::<Vec<_>>().join(", "))
}

pub fn drop_columns(table: &TableName, names: &[String]) -> String {
    format!("ALTER TABLE {} {}", table.quoted(), list(names, |name| format!("DROP COLUMN {name}")))
}
