//! Keeps an environment's writes out of every other environment's tables.

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError, RwLock};

use async_trait::async_trait;

use super::script::{Script, Target};
use super::{Annotations, Fault, Request, Response, Result, Rows, TableInfo, Warehouse, WarehouseError};
use crate::config::Environment;
use crate::model::TableName;

/// Who owns which BigQuery datasets, as one environment sees it.
pub struct Guard {
    environment: String,
    /// `None` on the embedded warehouse, where no name reaches another environment.
    project: Option<String>,
    suffixes: RwLock<BTreeSet<String>>,
    others: Vec<Other>,
}

struct Other {
    name: String,
    project: String,
    suffix: Option<String>,
    /// Where nothing tells the two environments' datasets apart, they are this other one's.
    outranks: bool,
}

impl Guard {
    pub fn new<'a>(own: &Environment, all: impl IntoIterator<Item = &'a Environment>) -> Self {
        let project = own.bigquery.as_ref().map(|bigquery| bigquery.project.clone());
        let others = all.into_iter().filter(|other| project.is_some() && other.name != own.name).filter_map(|other| {
            Some(Other {
                name: other.name.clone(),
                project: other.bigquery.as_ref()?.project.clone(),
                suffix: other.schema_suffix.clone(),
                outranks: (other.protected && !own.protected) || own.defer_to.as_ref() == Some(&other.name),
            })
        });
        let others = others.collect();
        let suffixes = RwLock::new(own.schema_suffix.iter().cloned().collect());
        Self { environment: own.name.clone(), project, suffixes, others }
    }

    /// Counts the datasets with this suffix as the environment's own, unless another environment has the same one.
    pub fn claim_suffix(&self, suffix: &str) {
        let taken =
            |other: &Other| Some(&other.project) == self.project.as_ref() && other.suffix.as_deref() == Some(suffix);
        if !self.others.iter().any(taken) {
            self.suffixes.write().unwrap_or_else(PoisonError::into_inner).insert(suffix.to_owned());
        }
    }

    /// The other environment that a dataset belongs to.
    fn owner(&self, project: Option<&str>, dataset: &str) -> Option<&Other> {
        let own_project = self.project.as_deref()?;
        let project = project.unwrap_or(own_project);
        let there = self.others.iter().filter(|other| other.project.eq_ignore_ascii_case(project));
        // The longest suffix that fits decides, and having none fits every dataset.
        let fit = |suffix: Option<&str>| match suffix {
            Some(suffix) => dataset.strip_suffix(suffix)?.ends_with('_').then_some(suffix.len()),
            None => Some(0),
        };
        let best = there.max_by_key(|other| (fit(other.suffix.as_deref()), other.outranks));
        if !project.eq_ignore_ascii_case(own_project) {
            return best;
        }
        let suffixes = self.suffixes.read().unwrap_or_else(PoisonError::into_inner);
        let own = if suffixes.is_empty() { Some(0) } else { suffixes.iter().filter_map(|s| fit(Some(s))).max() };
        best.filter(|other| {
            let theirs = fit(other.suffix.as_deref());
            theirs > own || (theirs == own && theirs.is_some() && other.outranks)
        })
    }

    fn refuse(&self, why: String) -> WarehouseError {
        WarehouseError::new(Fault::Query, format!("refused in environment {}: {why}", self.environment))
    }

    fn check_dataset(&self, project: Option<&str>, dataset: &str, shown: &dyn std::fmt::Display) -> Result<()> {
        let Some(owner) = self.owner(project, dataset) else { return Ok(()) };
        let advice = match Some(&owner.project) == self.project.as_ref() {
            true => "the two share a project, so write only to datasets with this environment's own `schema_suffix`",
            false => "leave the project out of the name to write to this environment's own",
        };
        Err(self.refuse(format!("it would write to {shown}, which belongs to environment {}; {advice}", owner.name)))
    }

    fn check_table(&self, table: &TableName) -> Result<()> {
        self.check_dataset(table.project.as_deref(), &table.dataset, table)
    }

    /// Fails if the SQL would write, or might write, to a borrowed table or to another environment's dataset.
    pub fn check(&self, sql: &str, borrowed: &[TableName]) -> Result<()> {
        if borrowed.is_empty() && self.others.is_empty() {
            return Ok(());
        }
        let script = Script::read(sql);
        let full = |name: &TableName| name.in_project(self.project.as_deref().unwrap_or_default());
        let borrowed: BTreeSet<TableName> = borrowed.iter().map(full).collect();
        for target in &script.targets {
            match target {
                Target::Table(table) if borrowed.contains(&full(table)) => {
                    return Err(self.refuse(format!(
                        "it would write to {table}, a deferred table that is only read from another environment; \
                         build it here first"
                    )));
                }
                Target::Table(table) => self.check_table(table)?,
                Target::Dataset { project, dataset } => self.check_dataset(project.as_deref(), dataset, dataset)?,
            }
        }
        let Some(statement) = script.opaque else { return Ok(()) };
        let unknown = format!("dagdeck cannot tell what {statement} would write");
        if let Some(table) = borrowed.iter().find(|table| sql.contains(&table.table)) {
            return Err(self.refuse(format!("{unknown}, so it gets no deferred table; build {table} here first")));
        }
        match self.first_foreign_name(sql) {
            Some((name, owner)) => {
                Err(self.refuse(format!("{unknown}, and the script names {name} of environment {}", owner.name)))
            }
            None => Ok(()),
        }
    }

    /// Looks at all of the text, strings included, since dynamic SQL is put together from those.
    fn first_foreign_name(&self, sql: &str) -> Option<(String, &Other)> {
        let text = sql.replace('`', "");
        let own = self.project.as_deref()?;
        let mut words = text.split(|c: char| !c.is_alphanumeric() && !"_-.:".contains(c));
        words.find_map(|word| {
            let names_project = |other: &&Other| {
                let rest = word.get(..other.project.len()).filter(|start| start.eq_ignore_ascii_case(&other.project));
                let rest = rest.and_then(|start| word.strip_prefix(start));
                other.project != own && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', ':']))
            };
            // `a.b` may as well be a column of an alias, so a dataset with no suffix counts only after its project.
            let by_dataset = || {
                let name = TableName::split(word)?;
                let owner = self.owner(name.project.as_deref(), &name.dataset)?;
                (name.project.is_some() || owner.suffix.is_some()).then_some(owner)
            };
            self.others.iter().find(names_project).or_else(by_dataset).map(|owner| (word.to_owned(), owner))
        })
    }
}

/// A warehouse whose every write has passed the guard.
pub struct Guarded {
    pub guard: Arc<Guard>,
    pub inner: Arc<dyn Warehouse>,
}

#[async_trait]
impl Warehouse for Guarded {
    async fn execute(&self, request: Request) -> Result<Response> {
        self.guard.check(&request.sql, &request.borrowed)?;
        self.inner.execute(request).await
    }

    async fn describe(&self, table: &TableName, partition: Option<&str>) -> Result<Option<TableInfo>> {
        self.inner.describe(table, partition).await
    }

    async fn ensure_dataset(&self, project: Option<&str>, dataset: &str) -> Result<()> {
        self.guard.check_dataset(project, dataset, &dataset)?;
        self.inner.ensure_dataset(project, dataset).await
    }

    async fn annotate(&self, table: &TableName, annotations: &Annotations) -> Result<()> {
        self.guard.check_table(table)?;
        self.inner.annotate(table, annotations).await
    }

    async fn preview(&self, table: &TableName, rows: usize) -> Result<Rows> {
        self.inner.preview(table, rows).await
    }

    async fn estimate(&self, request: Request) -> Result<u64> {
        self.guard.check(&request.sql, &request.borrowed)?;
        self.inner.estimate(request).await
    }

    async fn probe(&self) -> Result<String> {
        self.inner.probe().await
    }
}
