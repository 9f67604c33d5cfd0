//! Saying where in the project a warehouse's error comes from, and what to do about a table that is missing.

use super::Expansion;
use super::catalog::{Definition, Ix};
use crate::dataform::materialise::{BuildError, Redirects};
use crate::steps::Attempt;
use crate::warehouse::Fault;

impl Expansion {
    pub(super) async fn explain(&self, ix: Ix, error: BuildError, lent: &Redirects, attempt: &Attempt) -> BuildError {
        let is_own_fault = matches!(error.fault, Fault::Query | Fault::PartlyCommitted);
        let Some(sql) = error.sql.as_deref().filter(|_| is_own_fault) else { return error };
        let entry = &self.catalog()[ix];
        let file = entry.definition.file();
        let source = match &entry.definition {
            // The file has its conditions, but none of its lines.
            Definition::Assertion(assertion) if assertion.parent_action.is_some() => String::new(),
            _ => crate::config::yaml::read(&self.folder.dir.join(file)).unwrap_or_default(),
        };
        let reason = attempt.point_at(&error.reason, sql, &self.folder.show(file), &source);
        for &upstream in entry.needs.iter().filter(|&&upstream| !lent.0.contains_key(&self.reference(upstream))) {
            let named = self.catalog()[upstream].described_as().is_some_and(|name| error.reason.contains(&name.table));
            let here = attempt.stop.requested.run_until_cancelled(self.is_here(upstream));
            if named && matches!(here.await, Some(Ok(false))) {
                attempt.log.line(&self.advice(upstream, &entry.name));
            }
        }
        BuildError { reason, ..error }
    }

    fn advice(&self, missing: Ix, reader: &str) -> String {
        let (entry, environment) = (&self.catalog()[missing], &self.context.services.environment);
        let (name, here) = (&entry.name, &environment.name);
        let advice = match entry.definition.kind() {
            None => format!("{name} is only declared, so something else must load it into {here}"),
            Some(_) if entry.definition.is_disabled() => format!("{name} is disabled, so no run builds it"),
            Some(_) => format!("{name} has not been built in {here}; the selector +{reader} builds it first"),
        };
        match environment.defer_to {
            Some(_) => advice,
            None => format!("{advice}. With `defer_to`, it would be read from another environment"),
        }
    }
}
