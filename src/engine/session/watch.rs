//! Noticing edits to the project's files.

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use notify::{EventKind, RecursiveMode, Watcher as _};

use crate::config::Project;
use crate::journal::StateDir;

const SOURCE_ENDINGS: [&str; 8] = ["yaml", "yml", "sqlx", "sql", "js", "json", "py", "csv"];
/// Tools write to these while they run.
const OUTPUT_FOLDERS: [&str; 5] = ["node_modules", "dbt_packages", "target", "target_prod", "logs"];
/// An editor's save is several changes; they count as one when this much quiet follows.
const QUIET: Duration = Duration::from_millis(100);
const MOST_FOLDERS: usize = 5_000;

/// Watches until it is dropped.
pub(super) struct Watcher(#[expect(dead_code, reason = "kept for its drop")] notify::RecommendedWatcher);

fn is_output(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.starts_with('.') || OUTPUT_FOLDERS.contains(&name)
}

fn matters(event: &notify::Event) -> bool {
    let is_source = |path: &Path| {
        let ending = path.extension().and_then(|ending| ending.to_str()).unwrap_or_default();
        SOURCE_ENDINGS.iter().any(|known| known.eq_ignore_ascii_case(ending)) || path.is_dir()
    };
    !matches!(event.kind, EventKind::Access(_)) && event.paths.iter().any(|path| !is_output(path) && is_source(path))
}

impl Watcher {
    /// `None` where the system cannot watch files; reloading by key still works.
    pub fn new(project: &Project, state: &StateDir, changed: impl Fn() + Send + 'static) -> Option<Self> {
        let (sender, changes) = mpsc::channel();
        let handler = move |event: notify::Result<notify::Event>| {
            if event.is_ok_and(|event| matters(&event)) {
                let _ = sender.send(());
            }
        };
        let mut watcher = notify::recommended_watcher(handler).ok()?;
        let mut roots = vec![&project.root];
        roots.extend(
            [&project.dataform.dir, &project.dbt.dir].into_iter().filter(|dir| !dir.starts_with(&project.root)),
        );
        // Folder by folder, because a recursive watch would also hear every write to a log.
        let wanted = |entry: &walkdir::DirEntry| {
            entry.depth() == 0
                || (entry.file_type().is_dir() && !is_output(entry.path()) && entry.path() != state.path())
        };
        let folders = roots.into_iter().flat_map(|root| walkdir::WalkDir::new(root).into_iter().filter_entry(wanted));
        for folder in folders.flatten().take(MOST_FOLDERS) {
            let _ = watcher.watch(folder.path(), RecursiveMode::NonRecursive);
        }
        std::thread::spawn(move || {
            while changes.recv().is_ok() {
                while changes.recv_timeout(QUIET).is_ok() {}
                changed();
            }
        });
        Some(Self(watcher))
    }
}
