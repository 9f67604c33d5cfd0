//! The `dataform` step.

mod build;
mod catalog;
mod changed;
mod check;
mod compiles;
mod defer;
mod explain;
mod selection;
mod specs;

use std::sync::Arc;

use async_trait::async_trait;

pub use check::check;
pub use compiles::Shared;

use super::{Actions, Attempt, Context, Failure, Ledger};
use crate::config::DataformStep;
use crate::model::{Borrow, Changed, NodeId, NodeSpec, Origin};
use crate::warehouse::Request;
use catalog::{Catalog, Definition, Ix};
use compiles::{Compiled, Folder};

/// One compile of a step. What it learns of the warehouse lasts until the step is compiled again.
struct Expansion {
    context: Context,
    folder: Folder,
    compiled: Arc<Compiled>,
    /// The actions that can run, in the catalog's order.
    selected: Vec<Ix>,
    full_refresh: bool,
    datasets: build::Datasets,
    loans: defer::Loans,
}

pub async fn expand(
    context: Context,
    step: DataformStep,
    attempt: Option<&Attempt>,
) -> Result<Arc<dyn Actions>, Failure> {
    let (log, stop) = super::log_and_stop(attempt);
    let services = context.services.clone();
    // DuckDB takes about as long to start as a project does to compile. The first action would report a fault in it.
    let start_warehouse = async {
        if attempt.is_some() && services.warehouses.is_embedded() {
            let _ = services.warehouses.own.execute(Request { sql: "SELECT 1".to_owned(), ..Request::default() }).await;
        }
    };
    let both = futures::future::join(start_warehouse, Expansion::new(context, &step));
    let ((), expansion) = stop.requested.run_until_cancelled(both).await.ok_or_else(|| Failure::new("stopped"))?;
    let mut expansion = expansion.inspect_err(|failure| log.line(&failure.reason))?;
    let catalog = &expansion.compiled.catalog;
    expansion.selected.retain(|&ix| {
        if let Definition::Hosted(_) = catalog[ix].definition {
            log.line(&format!("{} is left out: only Google's hosted Dataform can run it", catalog[ix].name));
        }
        catalog[ix].definition.kind().is_some()
    });
    let runnable = catalog.entries.iter().filter(|entry| entry.definition.kind().is_some()).count();
    log.line(&format!("compiled; this step has {} of {runnable} actions", expansion.selected.len()));
    Ok(Arc::new(expansion))
}

impl Expansion {
    async fn new(context: Context, step: &DataformStep) -> Result<Self, Failure> {
        let project = &context.services.project;
        let folder = Folder::of(project, &context.step, &context.variables)?;
        let compiled = folder.compile_for(&context, compiles::options(&context)).await.map_err(Failure::last)?;
        Ok(Self {
            selected: compiled.selected(project, step, &context.variables)?,
            full_refresh: step.full_refresh || context.options.full_refresh,
            datasets: Default::default(),
            loans: Default::default(),
            context,
            folder,
            compiled,
        })
    }

    fn catalog(&self) -> &Catalog {
        &self.compiled.catalog
    }

    fn id(&self, ix: Ix) -> NodeId {
        self.context.step.id.child(&self.catalog()[ix].name)
    }

    fn find(&self, node: &NodeId) -> Result<Ix, Failure> {
        self.catalog().named(node.name()).ok_or_else(|| Failure::last(format!("the project no longer has {node}")))
    }
}

#[async_trait]
impl Actions for Expansion {
    fn specs(&self) -> Vec<NodeSpec> {
        let order = selection::order(self.catalog(), &self.selected);
        self.selected.iter().zip(order).map(|(&ix, needs)| self.spec(ix, &needs)).collect()
    }

    async fn run(&self, attempt: &Attempt) -> Result<(), Failure> {
        self.build(self.find(&attempt.node)?, attempt).await.inspect_err(|failure| attempt.log.line(&failure.reason))
    }

    async fn borrows(&self, nodes: &[NodeId], ledger: &Ledger) -> Result<Vec<(NodeId, Borrow)>, Failure> {
        let actions = nodes.iter().map(|node| self.find(node)).collect::<Result<Vec<_>, _>>()?;
        let borrows = self.would_borrow(&actions, ledger).await?;
        Ok(borrows.into_iter().map(|(reader, _, borrow)| (self.id(reader), borrow)).collect())
    }

    async fn estimate(&self, node: &NodeId, ledger: &Ledger) -> Result<u64, Failure> {
        self.cost(self.find(node)?, ledger).await
    }

    async fn changed(&self, base: &Changed) -> Result<Vec<NodeId>, Failure> {
        let mut changed = self.modified(base).await?;
        self.catalog().spread(&mut changed, |entry| &entry.dependents);
        let is_changed = |&ix: &Ix| changed[ix] || self.catalog()[ix].subject.is_some_and(|subject| changed[subject]);
        Ok(self.selected.iter().copied().filter(is_changed).map(|ix| self.id(ix)).collect())
    }

    async fn origins(&self) -> Result<Vec<(NodeId, Origin)>, Failure> {
        self.table_origins().await
    }
}
