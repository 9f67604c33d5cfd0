//! Files on another branch, and the fetch that brings the branch up to date.

use std::path::{Path, PathBuf};

use git2::{Oid, Reference, Repository};

use super::GitError;
use crate::process::Spec;

pub struct Checkout(Repository);

/// `origin/gh-pages`, taken apart.
#[derive(Clone, Debug)]
pub struct RemoteBranch {
    remote: String,
    branch: String,
}

impl RemoteBranch {
    /// The full name, which no local branch or tag can shadow.
    pub fn reference(&self) -> String {
        format!("refs/remotes/{}/{}", self.remote, self.branch)
    }
}

impl Checkout {
    /// The repository that holds `dir`.
    pub fn open(dir: &Path) -> Result<Self, GitError> {
        super::open(dir).map(Self)
    }

    /// A place for notes about this work tree, outside it.
    pub fn git_dir(&self) -> &Path {
        self.0.path()
    }

    /// Splits `REMOTE/BRANCH`. Either part may hold slashes, so the longest known remote wins.
    pub fn remote_branch(&self, name: &str) -> Result<RemoteBranch, GitError> {
        let splits = super::remotes(&self.0)?.into_iter().filter_map(|remote| {
            let branch = name.strip_prefix(&remote)?.strip_prefix('/')?.to_owned();
            Some(RemoteBranch { remote, branch })
        });
        match (splits.max_by_key(|split| split.remote.len()), name.split_once('/')) {
            (Some(split), _) if Reference::is_valid_name(&split.reference()) => Ok(split),
            (Some(_), _) => Err(GitError(format!("`{name}` is not a valid branch name"))),
            (None, Some((remote, _))) => Err(GitError(format!("the repository has no remote called {remote}"))),
            (None, None) => Err(GitError(format!("branch `{name}` names no remote; write it as REMOTE/BRANCH"))),
        }
    }

    /// The `git fetch` for one branch. Its refspec is explicit, because a single-branch clone's own would leave the
    /// branch stale, and forced, because published branches are often rewritten.
    pub fn fetch(&self, from: &RemoteBranch) -> Spec {
        let mut args = vec!["-c", "gc.auto=0", "-c", "maintenance.auto=false", "fetch", "--quiet", "--no-tags"];
        args.push("--no-recurse-submodules");
        // A depth would cut short the history of a branch that the clone already has.
        if self.0.is_shallow() && self.commit(&from.reference()).is_none() {
            args.push("--depth=1");
        }
        let refspec = format!("+refs/heads/{}:{}", from.branch, from.reference());
        args.extend(["--", &from.remote, &refspec]);
        Spec {
            program: "git".into(),
            args: args.into_iter().map(Into::into).collect(),
            dir: self.0.workdir().unwrap_or(self.0.path()).to_owned(),
            ..Spec::default()
        }
    }

    pub fn commit(&self, revision: &str) -> Option<Oid> {
        super::commit(&self.0, revision).map(|commit| commit.id())
    }

    /// The id of a file's contents at a commit. `path` starts at the top of the repository.
    pub fn file(&self, commit: Oid, path: &str) -> Option<Oid> {
        let tree = self.0.find_commit(commit).and_then(|commit| commit.tree()).ok()?;
        super::follow_links(&self.0, &tree, PathBuf::from(path.trim_start_matches("./")))
    }

    pub fn contents(&self, file: Oid) -> Result<Vec<u8>, GitError> {
        super::blob(&self.0, file)
    }
}
