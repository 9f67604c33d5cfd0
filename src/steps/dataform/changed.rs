//! Comparing the compiled project with what it was at a git ref.

use super::{Expansion, compiles};
use crate::dataform;
use crate::git;
use crate::model::Changed;
use crate::steps::Failure;

impl Expansion {
    /// For each action of the catalog, whether it is new since `base`, or has other SQL or config.
    pub(super) async fn modified(&self, base: &Changed) -> Result<Vec<bool>, Failure> {
        let (dir, options) = (self.folder.dir.clone(), compiles::options(&self.context));
        let (compiled, base) = (self.compiled.clone(), base.clone());
        let compare = move || {
            let files = git::files_at(&dir, &base, &dataform::is_source).map_err(Failure::last)?;
            // If no project compiled then, every action has changed since.
            let old = compiled.earlier(dir, files, &options);
            let fingerprint = |name: &str| old.as_ref().and_then(|old| Some(old[old.named(name)?].fingerprint()));
            let entries = compiled.catalog.entries.iter();
            Ok(entries.map(|entry| fingerprint(&entry.name) != Some(entry.fingerprint())).collect())
        };
        tokio::task::spawn_blocking(compare).await.map_err(Failure::last)?
    }
}
