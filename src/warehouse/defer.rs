//! An environment's warehouse, and reading tables from the one that it defers to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::bigquery::{BigQuery, Pace};
use super::embedded::Embedded;
use super::guard::{Guard, Guarded};
use super::{Fault, Result, TableInfo, TableKind, Warehouse, WarehouseError};
use crate::config::{BigQueryConfig, Environment, Project};
use crate::model::{Borrow, TableName};

pub struct Warehouses {
    /// Refuses any statement that would write to another environment.
    pub own: Arc<dyn Warehouse>,
    environment: Environment,
    guard: Arc<Guard>,
    lender: Option<(String, Lender)>,
    pace: Arc<Pace>,
    /// By credentials file.
    watchers: Mutex<HashMap<Option<PathBuf>, Arc<dyn Warehouse>>>,
}

/// How the tables of the `defer_to` environment are read.
enum Lender {
    /// Both are embedded, and the other's file is attached.
    Attached,
    /// Both are on BigQuery, which reads the other's project by name.
    Project(String),
    /// The embedded warehouse copies rows from BigQuery.
    Sampled(Box<Sampler>),
    /// BigQuery cannot read a file on this machine.
    OutOfReach,
}

struct Sampler {
    from: BigQuery,
    into: Arc<Embedded>,
    /// The copies that this process has made. Each is locked while it is being made.
    copies: Mutex<HashMap<TableName, Arc<tokio::sync::Mutex<Option<Loan>>>>>,
}

/// A table of the `defer_to` environment, made readable here.
#[derive(Clone, Debug)]
pub struct Loan {
    /// What to call it in SQL for `Warehouses::own`. It stays valid in stored views.
    pub name: TableName,
    pub borrow: Borrow,
}

impl Warehouses {
    /// Opens nothing yet. `dir` holds the files of embedded warehouses.
    pub fn new(project: &Project, environment: &Environment, dir: &Path) -> Self {
        let defers_to = |environment: &Environment| project.environments.get(environment.defer_to.as_ref()?);
        let other = defers_to(environment);
        let bigquery = |config: &BigQueryConfig| BigQuery::new(config.clone(), None);
        let theirs = other.and_then(|other| other.bigquery.as_ref());
        let (inner, lender): (Arc<dyn Warehouse>, _) = match &environment.bigquery {
            Some(config) => {
                let lender = theirs.map_or(Lender::OutOfReach, |theirs| Lender::Project(theirs.project.clone()));
                (Arc::new(bigquery(config)), lender)
            }
            None => {
                let chain = std::iter::successors(other, |other| defers_to(other)).take(project.environments.len());
                let chain = chain.take_while(|other| other.bigquery.is_none() && other.name != environment.name);
                let chain: Vec<String> = chain.map(|other| other.name.clone()).collect();
                let embedded = Arc::new(Embedded::new(dir, &environment.name, &chain));
                let sampler =
                    |theirs| Sampler { from: bigquery(theirs), into: embedded.clone(), copies: Mutex::default() };
                let lender = theirs.map_or(Lender::Attached, |theirs| Lender::Sampled(Box::new(sampler(theirs))));
                (embedded, lender)
            }
        };
        let guard = Arc::new(Guard::new(environment, project.environments.values()));
        Self {
            own: Arc::new(Guarded { guard: guard.clone(), inner }),
            environment: environment.clone(),
            guard,
            lender: other.map(|other| (other.name.clone(), lender)),
            pace: Arc::default(),
            watchers: Mutex::default(),
        }
    }

    pub fn is_embedded(&self) -> bool {
        self.environment.bigquery.is_none()
    }

    /// On BigQuery, the name with the environment's project in place of a missing one.
    pub fn full_name(&self, table: &TableName) -> TableName {
        self.environment.bigquery.as_ref().map_or_else(|| table.clone(), |config| table.in_project(&config.project))
    }

    /// Lets `own` write to the datasets of a `--schema-suffix`, in a project that environments share.
    pub fn claim_suffix(&self, suffix: Option<&str>) {
        if let Some(suffix) = suffix {
            self.guard.claim_suffix(suffix);
        }
    }

    /// The own warehouse as waits read it: all at one shared rate, with these credentials or else the environment's.
    pub fn watcher(&self, credentials: Option<&Path>) -> Arc<dyn Warehouse> {
        let Some(config) = &self.environment.bigquery else { return self.own.clone() };
        let credentials = credentials.or(config.credentials.as_deref()).map(Path::to_owned);
        let mut watchers = self.watchers.lock().unwrap_or_else(PoisonError::into_inner);
        let watcher = watchers.entry(credentials.clone()).or_insert_with(|| {
            let config = BigQueryConfig { credentials, ..config.clone() };
            let inner = Arc::new(BigQuery::new(config, Some(self.pace.clone())));
            Arc::new(Guarded { guard: self.guard.clone(), inner })
        });
        watcher.clone()
    }

    /// What `borrow` would read, changing nothing. `None` if the table is not there.
    pub async fn peek(&self, there: &TableName) -> Result<Option<Borrow>> {
        Ok(self.offer(there).await?.map(|loan| loan.borrow))
    }

    /// Makes a table of the `defer_to` environment readable, sampling it if need be. `None` if it is not there.
    pub async fn borrow(&self, there: &TableName) -> Result<Option<Loan>> {
        match (self.offer(there).await?, &self.lender) {
            (Some(offer), Some((_, Lender::Sampled(sampler)))) => {
                sampler.copy(offer, self.environment.sample_rows.unwrap_or(0)).await.map(Some)
            }
            (offer, _) => Ok(offer),
        }
    }

    /// The loan, short of copying any rows.
    async fn offer(&self, there: &TableName) -> Result<Option<Loan>> {
        let Some((environment, lender)) = &self.lender else { return Ok(None) };
        let (name, reader): (_, &dyn Warehouse) = match lender {
            Lender::Attached => (Embedded::attached_name(environment, there), &*self.own),
            Lender::Project(project) => (there.in_project(project), &*self.own),
            Lender::Sampled(sampler) => (there.clone(), &sampler.from),
            Lender::OutOfReach => {
                let why = "it is on this machine's embedded warehouse, which BigQuery cannot read";
                return Err(cannot_read(there, environment, why));
            }
        };
        if matches!(lender, Lender::Sampled(_)) && self.environment.sample_rows.is_none() {
            let why = format!(
                "it is on BigQuery, and nothing is copied to the embedded warehouse without `sample_rows`; \
                 set that for environment {}",
                self.environment.name
            );
            return Err(cannot_read(there, environment, &why));
        }
        let Some(table) = reader.describe(&name, None).await? else { return Ok(None) };
        let (name, shown, sampled_rows) = match lender {
            Lender::Sampled(_) => (table.name.clone(), table.name.clone(), self.sample_size(&table, environment)?),
            Lender::Attached => (name, there.clone(), None),
            _ => (name.clone(), name, None),
        };
        let borrow = Borrow { table: shown, environment: environment.clone(), modified: table.modified, sampled_rows };
        Ok(Some(Loan { name, borrow }))
    }

    fn sample_size(&self, table: &TableInfo, environment: &str) -> Result<Option<u64>> {
        if table.kind != TableKind::Table {
            let why = "only a table can be sampled free of charge, not a view, an external table, a wildcard or a \
                       routine; build it here instead";
            return Err(cannot_read(&table.name, environment, why));
        }
        Ok(self.environment.sample_rows.map(|wanted| wanted.min(table.rows.unwrap_or(u64::MAX))))
    }
}

impl Sampler {
    /// All readers of a table see the same rows until the table changes.
    async fn copy(&self, offer: Loan, rows: u64) -> Result<Loan> {
        let slot =
            self.copies.lock().unwrap_or_else(PoisonError::into_inner).entry(offer.name.clone()).or_default().clone();
        let mut slot = slot.lock().await;
        if let Some(loan) = slot.as_ref().filter(|loan| loan.borrow.modified == offer.borrow.modified) {
            return Ok(loan.clone());
        }
        let rows = self.from.preview(&offer.name, usize::try_from(rows).unwrap_or(usize::MAX)).await?;
        let borrow = Borrow { sampled_rows: Some(rows.rows.len() as u64), ..offer.borrow };
        let name = self.into.store_sample(&offer.name, rows).await?;
        Ok(slot.insert(Loan { name, borrow }).clone())
    }
}

fn cannot_read(table: &TableName, environment: &str, why: &str) -> WarehouseError {
    WarehouseError::new(Fault::Query, format!("cannot read {table} from environment {environment}: {why}"))
}
