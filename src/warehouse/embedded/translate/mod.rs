//! BigQuery SQL to DuckDB SQL, by allow-list.
//!
//! The walk over sqlparser's tree resolves every name and gives every expression its BigQuery type, so each function,
//! operator and cast is chosen by BigQuery's rules and never by DuckDB's. What has no checked translation is refused.

mod aggregate;
mod builtin;
mod call;
mod cast;
mod cast_format;
mod change;
mod coerce;
mod compare;
mod elements;
mod expression;
mod from;
mod information;
mod pipe;
mod pivot;
mod query;
mod relation;
mod render;
mod routine;
mod scope;
mod select;
mod source;
mod temporal;
mod typed;
mod window;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

pub use builtin::supported_functions;
pub use call::Call;
pub use change::stored;
pub use relation::Relation;
pub use routine::arguments;
pub use scope::Scope;
pub use typed::{Known, Typed};

use super::error::invalid;
use super::table::Table;
use crate::model::{TableName, Vars};
use crate::warehouse::Result;
use crate::warehouse::syntax::Routine;

/// Of expressions, subqueries, views and function calls together.
const MAX_DEPTH: usize = 900;
/// Views and functions are written out in full wherever they are used, which can multiply.
const MAX_NODES: usize = 500_000;
const MAX_TEXT: usize = 64 << 20;

/// A table, and the environment that has it.
#[derive(Clone)]
pub struct Found {
    pub table: Arc<Table>,
    /// `None` is the statement's own.
    pub environment: Option<String>,
    /// The name by which the statement reads it.
    pub sql: String,
}

impl Found {
    pub fn temporary(table: &Arc<Table>) -> Self {
        Self { table: table.clone(), environment: None, sql: format!("temp.main.{}", super::quote::name(&table.name)) }
    }

    pub fn is_temporary(&self) -> bool {
        self.sql.starts_with("temp.")
    }
}

/// In each method `home` is the environment whose view or routine has the name, where it is not the statement's own.
pub trait Catalog {
    /// The error says that there is no such table.
    fn table(&self, home: Option<&str>, name: &TableName) -> Result<Found>;
    /// The tables and views of `name`'s dataset (of all datasets, if that is empty) whose names start with its table.
    fn tables(&self, home: Option<&str>, name: &TableName) -> Result<Vec<Found>>;
}

/// What a script has defined so far. Names are in lower case.
#[derive(Default)]
pub struct Bindings {
    pub parameters: HashMap<String, Typed>,
    /// With the system variables, under their `@@` names.
    pub variables: HashMap<String, Typed>,
    pub functions: HashMap<String, Rc<Routine>>,
    pub tables: HashMap<String, Arc<Table>>,
}

impl Bindings {
    pub fn with_parameters(parameters: &Vars) -> Self {
        let parameters = parameters.iter().map(|(name, value)| (name.to_lowercase(), Typed::text(value))).collect();
        Self { parameters, ..Self::default() }
    }
}

/// The translation of one statement.
pub struct Translator<'a> {
    catalog: &'a dyn Catalog,
    bindings: &'a Bindings,
    aliases: Cell<usize>,
    depth: Cell<usize>,
    nodes: Cell<usize>,
    sampled: Cell<bool>,
    /// The views being written out, outermost first.
    views: RefCell<Vec<String>>,
}

impl<'a> Translator<'a> {
    pub fn new(catalog: &'a dyn Catalog, bindings: &'a Bindings) -> Self {
        let (aliases, depth, nodes, sampled, views) = Default::default();
        Self { catalog, bindings, aliases, depth, nodes, sampled, views }
    }

    /// Whether anything translated so far reads a sample.
    pub fn sampled(&self) -> bool {
        self.sampled.get()
    }

    /// A name that nothing else in the statement has, so that no name can capture another.
    fn alias(&self) -> String {
        self.aliases.set(self.aliases.get() + 1);
        format!("\"#{}\"", self.aliases.get())
    }

    /// Takes one step down the tree, within the limits.
    fn descend<T>(&self, step: impl FnOnce() -> Result<T>, text: fn(&T) -> &str) -> Result<T> {
        let too_large = || invalid("the query is too large once its views and functions are written out");
        if self.depth.get() >= MAX_DEPTH {
            return Err(invalid(format!(
                "the query, with its views and functions, nests deeper than the limit of {MAX_DEPTH} levels"
            )));
        }
        if self.nodes.replace(self.nodes.get() + 1) > MAX_NODES {
            return Err(too_large());
        }
        self.depth.set(self.depth.get() + 1);
        let result = step();
        self.depth.set(self.depth.get() - 1);
        result.and_then(|done| if text(&done).len() > MAX_TEXT { Err(too_large()) } else { Ok(done) })
    }
}

/// `[project.]dataset.table`. A project's name may itself have dots.
pub fn table_name(path: &[String]) -> Result<TableName> {
    match path {
        [project @ .., dataset, table] if path.iter().all(|part| !part.is_empty()) => Ok(TableName {
            project: (!project.is_empty()).then(|| project.join(".")),
            dataset: dataset.clone(),
            table: table.clone(),
        }),
        _ => Err(invalid(format!("table {0} must be qualified with a dataset, as in dataset.{0}", path.join(".")))),
    }
}
