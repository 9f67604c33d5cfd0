//! Keeps an environment's writes out of every other environment's tables.

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError, RwLock};

use async_trait::async_trait;

use super::script::{Script, Target};
use super::{Annotations, Fault, Request, Response, Result, Rows, TableInfo, Warehouse, WarehouseError};
use crate::config::Environment;
use crate::model::TableName;

/// The words that the name of a table or a routine follows.
const BEFORE_NAME: [&str; 10] =
    ["CALL", "DELETE", "EXISTS", "FROM", "INSERT", "INTO", "MERGE", "TABLE", "UPDATE", "VIEW"];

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
    /// Its name and the values of its vars, and the own environment's, without those that the two share.
    marks: Vec<String>,
    own_marks: Vec<String>,
    /// Where nothing tells the two environments' datasets apart, they are this other one's.
    outranks: bool,
}

impl Guard {
    pub fn new<'a>(own: &Environment, all: impl IntoIterator<Item = &'a Environment>) -> Self {
        let project = own.bigquery.as_ref().map(|bigquery| bigquery.project.clone());
        let marks = |environment: &Environment| -> BTreeSet<String> {
            environment.vars.values().chain([&environment.name]).map(|mark| format!("_{mark}_")).collect()
        };
        let others = all.into_iter().filter(|other| project.is_some() && other.name != own.name).filter_map(|other| {
            Some(Other {
                name: other.name.clone(),
                project: other.bigquery.as_ref()?.project.clone(),
                suffix: other.schema_suffix.clone(),
                marks: marks(other).difference(&marks(own)).cloned().collect(),
                own_marks: marks(own).difference(&marks(other)).cloned().collect(),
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
        if !project.eq_ignore_ascii_case(own_project) {
            return there.max_by_key(|other| fit(other.suffix.as_deref()));
        }
        // Between equal suffixes, SQL tells datasets apart by variables, as in `raw_${environment}`.
        let words = format!("_{dataset}_");
        let longest = |marks: &[String]| marks.iter().filter(|mark| words.contains(*mark)).map(String::len).max();
        let claim = |other: &Other| (fit(other.suffix.as_deref()), longest(&other.marks), other.outranks);
        let suffixes = self.suffixes.read().unwrap_or_else(PoisonError::into_inner);
        let own = if suffixes.is_empty() { Some(0) } else { suffixes.iter().filter_map(|s| fit(Some(s))).max() };
        let owners =
            there.filter(|other| claim(other).0.is_some() && claim(other) > (own, longest(&other.own_marks), false));
        owners.max_by_key(|other| claim(other))
    }

    fn refuse(&self, why: String) -> WarehouseError {
        WarehouseError::new(Fault::Query, format!("refused in environment {}: {why}", self.environment))
    }

    fn check_dataset(&self, project: Option<&str>, dataset: &str, shown: &dyn std::fmt::Display) -> Result<()> {
        let Some(owner) = self.owner(project, dataset) else { return Ok(()) };
        let advice = match Some(&owner.project) == self.project.as_ref() {
            true => "the two share a project, so write only to datasets named with this one's `schema_suffix` or vars",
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
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_-.:".contains(c)).filter(|word| !word.is_empty());
        std::iter::once("").chain(words.clone()).zip(words).find_map(|(before, word)| {
            let names_project = |other: &&Other| {
                let rest = word.get(..other.project.len()).filter(|start| start.eq_ignore_ascii_case(&other.project));
                let rest = rest.and_then(|start| word.strip_prefix(start));
                other.project != own && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', ':']))
            };
            // `a.b` may as well be a column of an alias, unless its form or its place says otherwise.
            let by_dataset = || {
                let name = TableName::split(word)?;
                let owner = self.owner(name.project.as_deref(), &name.dataset)?;
                let placed = BEFORE_NAME.iter().any(|keyword| before.eq_ignore_ascii_case(keyword));
                (name.project.is_some() || owner.suffix.is_some() || placed).then_some(owner)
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
