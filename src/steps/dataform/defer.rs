//! Deciding which of an action's references are read from the `defer_to` environment.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::OnceCell;

use super::Expansion;
use super::catalog::{Definition, Ix, in_sql};
use super::compiles::Compiled;
use crate::config::Environment;
use crate::dataform::materialise::{Redirects, quoted_names};
use crate::dataform::{Options, Target};
use crate::model::{Borrow, Changed, Details, NodeId, Origin, RunOptions, TableName, Vars};
use crate::steps::{Attempt, Failure, Ledger, Provenance, Report};
use crate::warehouse::Loan;

/// How many tables a preview asks about at once.
const LOOKUPS: usize = 8;

/// Work that is done once for each key, however many actions ask. A failure is not kept.
pub struct Once<K, V>(Mutex<HashMap<K, Arc<OnceCell<V>>>>);

impl<K, V> Default for Once<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Once<K, V> {
    pub async fn get<E>(&self, key: K, work: impl Future<Output = Result<V, E>>) -> Result<V, E> {
        let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        cell.get_or_try_init(|| work).await.cloned()
    }
}

/// What a step has learnt of the other environment.
#[derive(Default)]
pub struct Loans {
    there: OnceCell<There>,
    /// Only finds are kept: a missing table may be built at any time.
    found_here: Once<Ix, ()>,
    made: Once<Ix, Loan>,
}

/// The project as the other environment compiles it.
struct There {
    compiled: Arc<Compiled>,
    by_file: HashMap<PathBuf, Vec<Ix>>,
}

/// Why an upstream's table may be read from the other environment.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ground {
    /// A person deferred it, so nothing else will do.
    Deferred,
    Favoured,
    IfMissing,
}

impl Expansion {
    fn other_environment(&self) -> Option<&Environment> {
        let services = &self.context.services;
        services.project.environments.get(services.environment.defer_to.as_ref()?)
    }

    /// The text that a `ref` to the action leaves between backticks.
    pub(super) fn reference(&self, ix: Ix) -> String {
        self.catalog()[ix].definition.output().map(Target::to_string).unwrap_or_default()
    }

    /// Makes the loans that an action needs, and says so.
    pub(super) async fn borrow_for(&self, reader: Ix, attempt: &Attempt) -> Result<Redirects, Failure> {
        let (mut redirects, mut details) = (Redirects::default(), Details::default());
        let Some(there) = self.other_environment() else { return Ok(redirects) };
        for (upstream, ground) in self.candidates(reader, &attempt.ledger) {
            let look = async { self.is_here(upstream).await.map_err(Some)?.then_some(()).ok_or(None) };
            if ground == Ground::IfMissing && found(self.loans.found_here.get(upstream, look).await)?.is_some() {
                continue;
            }
            let borrow = async {
                let name = self.name_there(upstream).await.map_err(Some)?.ok_or(None)?;
                self.context.services.warehouses.borrow(&name).await.map_err(|error| Some(error.into()))?.ok_or(None)
            };
            let name = &self.catalog()[upstream].name;
            match found(self.loans.made.get(upstream, borrow).await)? {
                Some(loan) => {
                    attempt.log.line(&loan.borrow.describe(jiff::Timestamp::now()));
                    redirects.0.insert(self.reference(upstream), in_sql(loan.name));
                    details.sampled |= loan.borrow.sampled_rows.is_some();
                    details.borrows.push(loan.borrow);
                }
                None if ground == Ground::Deferred => return Err(self.not_there(upstream)),
                None if ground == Ground::Favoured => {
                    attempt.log.line(&format!("{} has no {name}, so it is read from here", there.name));
                }
                None => attempt.log.line(&format!("found no {name}, here or in {}", there.name)),
            }
        }
        if !details.borrows.is_empty() {
            attempt.report(Report::Details(details));
        }
        Ok(redirects)
    }

    /// Each reader with an upstream that it would borrow. Changes nothing, and asks once about each table.
    pub(super) async fn would_borrow(&self, readers: &[Ix], ledger: &Ledger) -> Result<Vec<(Ix, Ix, Borrow)>, Failure> {
        let of_reader = |&reader: &Ix| self.candidates(reader, ledger).into_iter().map(move |found| (reader, found));
        let reads: Vec<(Ix, (Ix, Ground))> = readers.iter().flat_map(of_reader).collect();
        let upstreams: HashMap<Ix, Ground> = reads.iter().map(|(_, found)| *found).collect();
        let lookups = stream::iter(upstreams).map(|(upstream, ground)| async move {
            if ground == Ground::IfMissing && self.is_here(upstream).await? {
                return Ok((upstream, None));
            }
            match self.peek(upstream).await? {
                None if ground == Ground::Deferred => Err(self.not_there(upstream)),
                borrow => Ok((upstream, borrow)),
            }
        });
        let borrows: HashMap<Ix, Option<Borrow>> = lookups.buffer_unordered(LOOKUPS).try_collect().await?;
        let borrowed = |(reader, (upstream, _))| Some((reader, upstream, borrows.get(&upstream)?.clone()?));
        Ok(reads.into_iter().filter_map(borrowed).collect())
    }

    pub(super) async fn table_origins(&self) -> Result<Vec<(NodeId, Origin)>, Failure> {
        let Some(there) = self.other_environment() else { return Ok(Vec::new()) };
        // The other environment's definitions are known only where it is tied to a branch that this checkout has.
        let modified = match &there.branch {
            Some(branch) => self.modified(&Changed::Ref(branch.clone())).await.unwrap_or_default(),
            None => Vec::new(),
        };
        let modified = &modified;
        let tables: Vec<Ix> =
            self.selected.iter().copied().filter(|&ix| self.catalog()[ix].described_as().is_some()).collect();
        let lookups = stream::iter(tables).map(|ix| async move {
            let origin = if modified.get(ix) == Some(&true) {
                Some(Origin::Modified)
            } else if self.is_here(ix).await? {
                Some(Origin::BuiltHere)
            } else {
                self.peek(ix).await?.map(|_| Origin::Borrowed)
            };
            Ok::<_, Failure>(origin.map(|origin| (self.id(ix), origin)))
        });
        let origins: Vec<_> = lookups.buffered(LOOKUPS).try_collect().await?;
        Ok(origins.into_iter().flatten().collect())
    }

    /// The tables that an action names and that this run has not built.
    fn candidates(&self, reader: Ix, ledger: &Ledger) -> Vec<(Ix, Ground)> {
        let catalog = self.catalog();
        let entry = &catalog[reader];
        if self.other_environment().is_none() || entry.definition.is_disabled() {
            return Vec::new();
        }
        let mut named = BTreeSet::new();
        for sql in entry.definition.sql() {
            // Outside a query, a name that `resolve` gave is as likely to be one that the SQL creates.
            let only_reads = match &entry.definition {
                Definition::Table(table) => {
                    [&table.query, &table.incremental_query].iter().any(|query| std::ptr::eq(*query, sql))
                }
                other => matches!(other, Definition::Assertion(_)),
            };
            let found = quoted_names(sql).filter_map(|(name, after)| Some((catalog.with_target(name)?, after)));
            let is_call = |ix: Ix, after: &str| {
                after.starts_with('(') && matches!(catalog[ix].definition, Definition::Declaration(_))
            };
            let tables =
                found.filter(|&(ix, after)| ix != reader && !(only_reads && is_call(ix, after))).map(|(ix, _)| ix);
            named.extend(tables.filter(|ix| only_reads || entry.needs.binary_search(ix).is_ok()));
        }
        let grounds = named.into_iter().filter_map(|upstream| Some((upstream, self.ground(upstream, ledger)?)));
        grounds.filter(|&(upstream, _)| catalog[upstream].described_as().is_some()).collect()
    }

    fn ground(&self, upstream: Ix, ledger: &Ledger) -> Option<Ground> {
        let definition = &self.catalog()[upstream].definition;
        // What is declared or disabled is not built, whatever becomes of its step.
        let builds = definition.kind().is_some() && !definition.is_disabled();
        let nodes = if builds { self.compiled.nodes(&self.context, &self.folder, upstream) } else { &[] };
        let any = |wanted| nodes.iter().any(|node| ledger.provenance(node) == wanted);
        let options = &self.context.options;
        if any(Provenance::Built) {
            None
        } else if any(Provenance::Deferred) {
            Some(Ground::Deferred)
        } else if options.favor_state {
            Some(Ground::Favoured)
        } else {
            options.defer.then_some(Ground::IfMissing)
        }
    }

    pub(super) async fn is_here(&self, ix: Ix) -> Result<bool, Failure> {
        let Some(name) = self.catalog()[ix].described_as() else { return Ok(false) };
        Ok(self.context.services.warehouses.own.describe(&name, None).await?.is_some())
    }

    async fn peek(&self, ix: Ix) -> Result<Option<Borrow>, Failure> {
        match self.name_there(ix).await? {
            Some(name) => Ok(self.context.services.warehouses.peek(&name).await?),
            None => Ok(None),
        }
    }

    fn not_there(&self, ix: Ix) -> Failure {
        let there = self.other_environment().map_or("", |there| &there.name);
        let name = &self.catalog()[ix].name;
        Failure::new(format!("{name} is deferred, but {there} does not have it; build it there, or do not defer it"))
    }

    /// The other environment's name for an action's table.
    async fn name_there(&self, ix: Ix) -> Result<Option<TableName>, Failure> {
        let Some(environment) = self.other_environment() else { return Ok(None) };
        let there = self.loans.there.get_or_try_init(|| self.compile_there(environment)).await?;
        let (entry, catalog) = (&self.catalog()[ix], &there.compiled.catalog);
        // Vars can give the dataset or the table another name there; the file still tells which action it is.
        let by_file = || {
            let table =
                |definition: &Definition| definition.header().map(|header| header.canonical_target.name.clone());
            let same_kind = |&other: &Ix| catalog[other].definition.kind() == entry.definition.kind();
            let same_table = |&other: &Ix| table(&catalog[other].definition) == table(&entry.definition);
            let alike: Vec<Ix> =
                there.by_file.get(entry.definition.file())?.iter().copied().filter(same_kind).collect();
            let is_sqlx = entry.definition.file().extension().is_some_and(|extension| extension == "sqlx");
            let mut found = alike.iter().copied().filter(|other| same_table(other) || (is_sqlx && alike.len() == 1));
            found.next().filter(|_| found.next().is_none())
        };
        let twin = catalog.named(&entry.name).or_else(by_file);
        Ok(twin.and_then(|twin| catalog[twin].described_as()))
    }

    /// With that environment's own vars, suffix and project. `--var` was not given there, so it counts only if the
    /// project does not compile without it.
    async fn compile_there(&self, environment: &Environment) -> Result<There, Failure> {
        let (context, project) = (&self.context, &self.context.services.project);
        let options =
            RunOptions { environment: environment.name.clone(), vars: Vars::new(), ..(*context.options).clone() };
        let variables = project.variables(&options, context.run, Some(context.step.id.area()));
        let value =
            |name, template: &String| variables.fill(template).ok().or_else(|| context.user_vars.get(name).cloned());
        let own = context.step.vars.iter().filter_map(|(name, template)| Some((name.clone(), value(name, template)?)));
        let mut options = Options::new(project, environment, &own.collect(), None);
        let mut outcome = self.folder.compile_for(context, options.clone()).await;
        if outcome.is_err() && !context.options.vars.is_empty() {
            options.vars = context.options.vars.clone().into_iter().chain(options.vars).collect();
            outcome = self.folder.compile_for(context, options).await;
        }
        let failure =
            |error| Failure::last(format!("cannot compile the project as {} has it:\n{error}", environment.name));
        let compiled = outcome.map_err(failure)?;
        let mut by_file: HashMap<PathBuf, Vec<Ix>> = HashMap::new();
        for (ix, entry) in compiled.catalog.entries.iter().enumerate() {
            by_file.entry(entry.definition.file().to_owned()).or_default().push(ix);
        }
        Ok(There { compiled, by_file })
    }
}

/// Undoes the trick by which `Once` keeps no miss: a miss travels as an error with no failure in it.
fn found<T>(outcome: Result<T, Option<Failure>>) -> Result<Option<T>, Failure> {
    outcome.map(Some).or_else(|failure| failure.map_or(Ok(None), Err))
}
