//! The rules that one finished action must keep.

use super::draft::{Draft, Kind};
use super::report::Reports;
use crate::dataform::{IncrementalStrategy, OnSchemaChange, TableType, Target};

/// `target` is the final one.
pub fn check(draft: &Draft, target: &Target, reports: &mut Reports) {
    let mut rule = |is_broken: bool, near: &str, message: &str| {
        if is_broken {
            reports.add(draft.fault(near, message));
        }
    };
    let table = &draft.table;
    rule(draft.target().name.is_empty(), "name", "this action has no name");
    rule(
        draft.target().schema.is_empty(),
        "config",
        "this action has no dataset; give it a `schema`, or set a default one in the settings file",
    );
    if draft.kind != Kind::Declaration && draft.check.is_none() {
        let is_unfit = |c: char| matches!(c, '`' | '\\') || c.is_control();
        let unfit_message = "a name, dataset or project cannot have a backtick, a backslash or a line break";
        for part in [&target.name, &target.schema] {
            rule(part.contains('.'), part, "the name or dataset of an action cannot have a `.`");
            rule(part.contains(is_unfit), "name", unfit_message);
        }
        rule(target.database.as_ref().is_some_and(|project| project.contains(is_unfit)), "database", unfit_message);
    }
    for query in [&table.query, &table.incremental_query].map(|query| query.trim_end()) {
        if query.ends_with(';') {
            // What follows the last name that a `ref` could have put there is as it was written.
            let end = query.rsplit(['\n', '`']).next().unwrap_or(";").trim_start();
            rule(true, end, "a query cannot end with a semicolon");
        }
    }
    rule(
        draft.kind == Kind::Operation && !draft.has_output && !table.header.action_descriptor.columns.is_empty(),
        "columns",
        "an operation can describe columns only with `hasOutput: true`",
    );

    let options = &table.bigquery;
    let (is_view, is_partitioned) = (table.kind == TableType::View, !options.partition_by.is_empty());
    rule(table.materialized && !is_view, "materialized", "only a view can be `materialized`");
    for (key, is_set) in [("partitionBy", is_partitioned), ("clusterBy", !options.cluster_by.is_empty())] {
        rule(is_set && is_view && !table.materialized, key, "only a materialized view can be partitioned or clustered");
    }
    for (key, sql_name, is_set) in [
        ("partitionExpirationDays", "partition_expiration_days", options.partition_expiration_days != 0),
        ("requirePartitionFilter", "require_partition_filter", options.require_partition_filter),
    ] {
        if is_set {
            rule(!is_partitioned && !draft.is_incremental(), key, &format!("`{key}` needs `partitionBy`"));
            let is_twice = options.additional_options.contains_key(sql_name);
            rule(is_twice, sql_name, &format!("`{key}` is also set in `additionalOptions`"));
        }
    }

    let strategy = table.incremental_strategy;
    for (key, is_set) in [
        ("onSchemaChange", table.on_schema_change != OnSchemaChange::Ignore),
        ("incrementalStrategy", strategy != IncrementalStrategy::Unspecified),
    ] {
        rule(is_set && !draft.is_incremental(), key, "only an incremental table takes this key");
    }
    let needs_key = strategy == IncrementalStrategy::Merge && table.unique_key.is_empty();
    rule(needs_key, "incrementalStrategy", "the MERGE strategy needs `uniqueKey`");
    let needs_partitions = strategy == IncrementalStrategy::InsertOverwrite && !is_partitioned;
    rule(needs_partitions, "incrementalStrategy", "the INSERT_OVERWRITE strategy needs `partitionBy`");
    rule(
        !options.update_partition_filter.is_empty() && !options.incremental_predicates.is_empty(),
        "incrementalPredicates",
        "set `incrementalPredicates` or `updatePartitionFilter`, not both",
    );
}
