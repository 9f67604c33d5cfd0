//! One request's way to the warehouse: its connection, the files that it holds, and its transaction.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use duckdb::{Connection, InterruptHandle};
use tokio_util::sync::CancellationToken;

use super::contents::{Contents, Key, key};
use super::database::{Attempt, Database, Lease};
use super::error::{cancelled, invalid};
use super::lambdas::within_limit;
use super::table::Table;
use super::translate::{Catalog, Found};
use crate::model::TableName;
use crate::warehouse::{Fault, Result, WarehouseError, Watcher};

/// Starts the project of a name that is read from an attached environment, as in `@prod/acme.sales.orders`.
pub const ATTACHED: char = '@';

/// What the requests of one environment share.
pub struct Home {
    pub database: Arc<Database>,
    pub environment: String,
    pub defers_to: Vec<String>,
}

/// Stops a request from another thread.
#[derive(Default)]
pub struct Stop {
    token: CancellationToken,
    interrupt: OnceLock<Arc<InterruptHandle>>,
}

impl Stop {
    /// DuckDB misses this while no statement runs, so it is to be repeated until the request has ended.
    pub fn stop(&self) {
        self.token.cancel();
        self.interrupt.get().inspect(|handle| handle.interrupt());
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transaction {
    None,
    Open,
    /// A statement failed and all was undone, but the script has not yet said `ROLLBACK`.
    Failed,
}

pub struct Access {
    home: Arc<Home>,
    stop: Arc<Stop>,
    watcher: Option<Arc<dyn Watcher>>,
    writes: bool,
    // Declared before the leases, so that an open transaction is undone before its file is let go of.
    connection: OnceCell<Connection>,
    leases: RefCell<HashMap<String, Lease>>,
    claims: RefCell<Vec<(Arc<Contents>, Key)>>,
    pub transaction: Cell<Transaction>,
    /// The notes that become true with the next commit. `false` drops the table.
    pending: RefCell<Vec<(Arc<Table>, bool)>>,
    /// Whether anything that outlasts the request has been committed.
    pub committed: Cell<bool>,
}

impl Access {
    pub fn new(home: Arc<Home>, stop: Arc<Stop>, watcher: Option<Arc<dyn Watcher>>) -> Self {
        let (connection, leases, claims, pending, committed) = Default::default();
        let transaction = Cell::new(Transaction::None);
        Self { home, stop, watcher, writes: false, connection, leases, claims, transaction, pending, committed }
    }

    /// To be said before the first statement, since a file that is held for reading cannot be taken for writing.
    pub fn will_write(&mut self) {
        self.writes = true;
    }

    pub fn check_stop(&self) -> Result<()> {
        if self.stop.token.is_cancelled() { Err(cancelled()) } else { Ok(()) }
    }

    pub fn connection(&self) -> Result<&Connection> {
        self.check_stop()?;
        if let Some(connection) = self.connection.get() {
            return Ok(connection);
        }
        let connection = self.home.database.connect()?;
        let _ = self.stop.interrupt.set(connection.interrupt_handle());
        Ok(self.connection.get_or_init(|| connection))
    }

    pub fn run(&self, sql: &str) -> Result<()> {
        Ok(self.connection()?.execute_batch(within_limit(sql)?)?)
    }

    /// Gives `each` the rows of a query whose columns are all text.
    pub fn rows(&self, sql: &str, mut each: impl FnMut(Vec<Option<String>>) -> Result<()>) -> Result<()> {
        let mut statement = self.connection()?.prepare(within_limit(sql)?)?;
        statement.execute([])?;
        let (width, mut rows) = (statement.column_count(), statement.raw_query());
        while let Some(row) = rows.next()? {
            self.check_stop()?;
            each((0..width).map(|at| row.get(at)).collect::<duckdb::Result<_>>()?)?;
        }
        Ok(())
    }

    /// The contents of an environment's file, once no other process is in the way. `None` if there is no file.
    fn contents(&self, environment: &str) -> Result<Option<Arc<Contents>>> {
        if let Some(lease) = self.leases.borrow().get(environment) {
            return Ok(Some(lease.contents.clone()));
        }
        let (writes, mut said) = (self.writes && environment == self.home.environment, None);
        let tell = |reason: Option<String>| self.watcher.iter().for_each(|watcher| watcher.waiting(reason.clone()));
        let lease = loop {
            self.check_stop()?;
            match self.home.database.try_lease(environment, writes)? {
                Attempt::Leased(lease) => break Some(lease),
                Attempt::Missing => break None,
                Attempt::Busy(None) => std::thread::sleep(Duration::from_millis(1)),
                Attempt::Busy(reason) => {
                    if said != reason {
                        tell(reason.clone());
                        said = reason;
                    }
                    std::thread::sleep(Duration::from_millis(15));
                }
            }
        };
        if said.is_some() {
            tell(None);
        }
        Ok(lease.map(|lease| self.leases.borrow_mut().entry(environment.to_owned()).or_insert(lease).contents.clone()))
    }

    /// The environment's own file, for writing.
    pub fn own(&self) -> Result<Arc<Contents>> {
        let contents = self.contents(&self.home.environment)?.filter(|_| self.writes);
        contents.ok_or_else(|| invalid("this request may only read"))
    }

    /// The environment that has a table, if it is not this one, and the table's name there.
    fn locate(&self, home: Option<&str>, name: &TableName) -> Result<(Option<String>, TableName)> {
        let Some(attached) = name.project.as_deref().and_then(|project| project.strip_prefix(ATTACHED)) else {
            return Ok((home.map(str::to_owned), name.clone()));
        };
        let (environment, project) =
            attached.split_once('/').map_or((attached, None), |(first, rest)| (first, Some(rest)));
        if !self.home.defers_to.iter().any(|known| known == environment) {
            let own = &self.home.environment;
            return Err(invalid(format!("{name} is in environment {environment}, to which {own} does not defer")));
        }
        Ok((Some(environment.to_owned()), TableName { project: project.map(str::to_owned), ..name.clone() }))
    }

    fn found(&self, contents: &Contents, environment: Option<String>, table: Arc<Table>) -> Found {
        let sql = contents.sql(&table);
        let same = |(noted, _): &&(Arc<Table>, bool)| environment.is_none() && contents.sql(noted) == sql;
        let table = self.pending.borrow().iter().rfind(same).map_or(table, |(noted, _)| noted.clone());
        Found { table, environment, sql }
    }

    pub fn lookup(&self, home: Option<&str>, name: &TableName) -> Result<Option<Found>> {
        let (environment, name) = self.locate(home, name)?;
        let Some(contents) = self.contents(environment.as_ref().unwrap_or(&self.home.environment))? else {
            return Ok(None);
        };
        Ok(contents.find(self.connection()?, &name)?.map(|table| self.found(&contents, environment, table)))
    }

    /// Takes a name for changing, until `settle`, and gives what has it now.
    pub fn claim(&self, name: &TableName) -> Result<Option<Found>> {
        if let (Some(environment), there) = self.locate(None, name)? {
            return Err(invalid(format!(
                "{there} of environment {environment} is only read from here; build it here first"
            )));
        }
        let (contents, key) = (self.own()?, key(&name.dataset, &name.table));
        if !self.claims.borrow().iter().any(|(_, held)| *held == key) {
            let mut waited = 0;
            while !contents.claim(&key) {
                // Two that each hold one table and want the other's would wait for ever.
                if waited > 10_000 && !self.claims.borrow().is_empty() {
                    return Err(WarehouseError::new(Fault::Passing, format!("another transaction is changing {name}")));
                }
                self.check_stop()?;
                std::thread::sleep(Duration::from_millis(1));
                waited += 1;
            }
            self.claims.borrow_mut().push((contents, key));
        }
        self.lookup(None, name)
    }

    /// Stores a table's notes with the changes made to it since `BEGIN`.
    pub fn note(&self, table: Table) -> Result<()> {
        self.run(&table.comment(&self.own()?.sql(&table)))?;
        self.pending.borrow_mut().push((Arc::new(table), true));
        Ok(())
    }

    pub fn note_dropped(&self, table: Arc<Table>) {
        self.pending.borrow_mut().push((table, false));
    }

    /// Runs `work` in the script's transaction, or else in one of its own.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        match self.transaction.get() {
            Transaction::Open => work(),
            Transaction::Failed => Err(invalid("the transaction has failed, and takes only ROLLBACK")),
            Transaction::None => {
                self.run("BEGIN")?;
                let done = work().and_then(|done| self.commit().map(|()| done));
                done.inspect_err(|_| self.roll_back())
            }
        }
    }

    pub fn commit(&self) -> Result<()> {
        self.run("COMMIT")?;
        for (table, exists) in self.pending.take() {
            self.committed.set(true);
            if exists { self.own()?.put(table) } else { self.own()?.remove(&table) }
        }
        Ok(())
    }

    pub fn roll_back(&self) {
        self.pending.take();
        // It fails only where DuckDB has undone the transaction already.
        let _ = self.connection.get().map(|connection| connection.execute_batch("ROLLBACK"));
    }

    /// Frees the claimed tables, unless a transaction still has changes to them.
    pub fn settle(&self) {
        if self.transaction.get() != Transaction::Open {
            self.claims.take().iter().for_each(|(contents, key)| contents.free(key));
        }
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        self.connection.take();
        self.transaction.set(Transaction::None);
        self.settle();
    }
}

impl Catalog for Access {
    fn table(&self, home: Option<&str>, name: &TableName) -> Result<Found> {
        self.lookup(home, name)?.ok_or_else(|| {
            let (environment, name) = self.locate(home, name).unwrap_or((None, name.clone()));
            let environment = environment.as_ref().unwrap_or(&self.home.environment);
            let noun = if name.table.ends_with("()") { "routine" } else { "table" };
            invalid(format!("{noun} {name} was not found in environment {environment}"))
        })
    }

    fn tables(&self, home: Option<&str>, name: &TableName) -> Result<Vec<Found>> {
        let (environment, name) = self.locate(home, name)?;
        let Some(contents) = self.contents(environment.as_ref().unwrap_or(&self.home.environment))? else {
            return Ok(Vec::new());
        };
        let tables =
            contents.starting(self.connection()?, &name)?.into_iter().filter(|table| table.noun() != "routine");
        Ok(tables.map(|table| self.found(&contents, environment.clone(), table)).collect())
    }
}
