//! Running one action, or estimating what that would cost.

use std::collections::BTreeSet;

use super::catalog::{Definition, Ix, in_sql};
use super::{Expansion, defer::Once};
use crate::dataform::Target;
use crate::dataform::materialise::{BuildError, Builder, Redirects};
use crate::journal::logs::Log;
use crate::model::Details;
use crate::steps::{Attempt, Failure, Ledger, Report};
use crate::warehouse::{Fault, Request};

/// The datasets that are known to exist.
#[derive(Default)]
pub struct Datasets {
    each: Once<(Option<String>, String), ()>,
    all: tokio::sync::OnceCell<()>,
}

impl From<BuildError> for Failure {
    fn from(error: BuildError) -> Self {
        Self { retryable: error.fault != Fault::PartlyCommitted, reason: error.reason }
    }
}

impl Expansion {
    pub(super) async fn build(&self, ix: Ix, attempt: &Attempt) -> Result<(), Failure> {
        let definition = &self.catalog()[ix].definition;
        if definition.is_disabled() {
            attempt.log.line("disabled, so there is nothing to do");
            return Ok(());
        }
        self.admit(definition)?;
        let prepare = async {
            let redirects = self.borrow_for(ix, attempt).await?;
            self.prepare_datasets(definition).await.map(|()| redirects)
        };
        let redirects =
            attempt.stop.requested.run_until_cancelled(prepare).await.ok_or_else(|| Failure::new("stopped"))??;
        let builder = self.builder(attempt.request(String::new()), redirects.clone(), attempt.log.clone());
        let outcome = match definition {
            Definition::Table(table) => builder.table(table).await,
            Definition::Operation(operation) => builder.operation(operation).await,
            Definition::Assertion(assertion) => builder.assertion(assertion).await,
            Definition::Test(test) => builder.unit_test(test).await,
            Definition::Declaration(_) | Definition::Hosted(_) => Ok(()),
        };
        let evidence = outcome.as_ref().err().and_then(|error| error.evidence.as_deref());
        if builder.sampled() {
            attempt.log.line("this result rests on sampled rows");
        }
        evidence.inspect(|evidence| attempt.show(evidence));
        if builder.sampled() || evidence.is_some() {
            let details = Details { sampled: builder.sampled(), evidence: evidence.cloned(), ..Details::default() };
            attempt.report(Report::Details(details));
        }
        match outcome {
            Ok(()) => Ok(()),
            Err(error) => Err(self.explain(ix, error, &redirects, attempt).await.into()),
        }
    }

    pub(super) async fn cost(&self, ix: Ix, ledger: &Ledger) -> Result<u64, Failure> {
        let definition = &self.catalog()[ix].definition;
        if definition.is_disabled() {
            return Ok(0);
        }
        let borrows = self.would_borrow(&[ix], ledger).await?.into_iter();
        let redirects = borrows.map(|(_, upstream, borrow)| (self.reference(upstream), in_sql(borrow.table))).collect();
        let builder = self.builder(Request::default(), Redirects(redirects), Log::default());
        Ok(match definition {
            Definition::Table(table) => builder.estimate_table(table).await?,
            Definition::Operation(operation) => builder.estimate_operation(operation).await?,
            Definition::Assertion(assertion) => builder.estimate(&assertion.query).await?,
            Definition::Test(_) | Definition::Declaration(_) | Definition::Hosted(_) => 0,
        })
    }

    fn builder(&self, template: Request, redirects: Redirects, log: Log) -> Builder<'_> {
        Builder::new(&*self.context.services.warehouses.own, template, redirects, log, self.full_refresh)
    }

    /// Refuses what must not be built.
    fn admit(&self, definition: &Definition) -> Result<(), Failure> {
        let other = match definition {
            Definition::Table(table) => {
                let (file, name) = (&table.header.file_name, &table.header.canonical_target.name);
                self.context.services.project.naming.check(file, name).map_err(Failure::last)?;
                &table.other
            }
            Definition::Operation(operation) => &operation.other,
            Definition::Assertion(assertion) => &assertion.other,
            _ => return Ok(()),
        };
        match other.contains_key("jitCode") {
            true => Err(Failure::last("only Google's hosted Dataform can run an action that is compiled just in time")),
            false => Ok(()),
        }
    }

    /// An operation may write to any dataset of its step, as it can under the official tool.
    async fn prepare_datasets(&self, definition: &Definition) -> Result<(), Failure> {
        let all = || async {
            let definitions = self.selected.iter().map(|&ix| &self.catalog()[ix].definition);
            let headers = definitions.filter_map(Definition::header).filter(|header| !header.disabled);
            let mut seen = BTreeSet::new();
            for target in headers.map(|header| &header.target) {
                if seen.insert((&target.database, &target.schema)) {
                    self.prepare_dataset(target).await?;
                }
            }
            Ok(())
        };
        match (definition, definition.header()) {
            (Definition::Operation(_), _) => self.datasets.all.get_or_try_init(all).await.copied(),
            (_, Some(header)) => self.prepare_dataset(&header.target).await,
            (_, None) => Ok(()),
        }
    }

    async fn prepare_dataset(&self, target: &Target) -> Result<(), Failure> {
        let name = target.table_name();
        let create = self.context.services.warehouses.own.ensure_dataset(name.project.as_deref(), &name.dataset);
        Ok(self.datasets.each.get((name.project.clone(), name.dataset.clone()), create).await?)
    }
}
