//! A bound on how much an import writes out. Variables, scripts and includes can each be used any number of times, so a
//! small file could otherwise ask for more text than there is memory.

use std::cell::Cell;
use std::rc::Rc;

use super::MigrateError;
use crate::model::Vars;

const MAX_BYTES: usize = 64 << 20;

/// What one use counts for beyond its text, so that many empty ones add up too.
const OVERHEAD: usize = 128;

/// Clones share what is left. Once that is nothing, no more is written out, and `check` ends the import.
#[derive(Clone, Default)]
pub struct Allowance(Rc<Cell<usize>>);

impl Allowance {
    /// Says whether there was enough.
    pub fn spend(&self, bytes: usize) -> bool {
        self.0.set(self.0.get().saturating_add(bytes).saturating_add(OVERHEAD));
        self.0.get() <= MAX_BYTES
    }

    pub fn spend_on(&self, vars: &Vars) -> bool {
        self.spend(0) && vars.iter().all(|(name, value)| self.spend(name.len() + value.len()))
    }

    /// A variable's value, for one more use.
    pub fn value(&self, vars: &Vars, name: &str) -> Option<String> {
        vars.get(name).filter(|value| self.spend(value.len())).cloned()
    }

    /// The marked text with the values that `vars` has.
    pub fn resolve(&self, marked: &str, vars: &Vars) -> String {
        super::marked::resolve(marked, |name| self.value(vars, name))
    }

    pub fn check(&self, place: &str) -> Result<(), MigrateError> {
        if self.0.get() <= MAX_BYTES {
            return Ok(());
        }
        let limit = MAX_BYTES >> 20;
        Err(MigrateError(format!(
            "{place}: with variables and scripts written out, the import is past the limit of {limit} MiB"
        )))
    }
}
