//! Reading a repository with git2, and fetching with the user's own `git`.

mod remote;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{Commit, ErrorCode, ObjectType, Oid, Repository, StatusOptions};

pub use remote::{Checkout, RemoteBranch};

use crate::model::Changed;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct GitError(String);

impl From<git2::Error> for GitError {
    fn from(error: git2::Error) -> Self {
        Self(format!("git: {}", error.message()))
    }
}

const SYMBOLIC_LINK: i32 = 0o120_000;

fn open(dir: &Path) -> Result<Repository, GitError> {
    let dir = std::path::absolute(dir).unwrap_or_else(|_| dir.to_owned());
    Repository::discover(&dir).map_err(|error| match error.code() {
        ErrorCode::NotFound => GitError(format!("{} is not in a git repository", dir.display())),
        _ => GitError(format!("cannot open the git repository at {}: {}", dir.display(), error.message())),
    })
}

fn commit<'r>(repository: &'r Repository, revision: &str) -> Option<Commit<'r>> {
    repository.revparse_single(revision).and_then(|object| object.peel_to_commit()).ok()
}

fn remotes(repository: &Repository) -> Result<Vec<String>, GitError> {
    Ok(repository.remotes()?.iter_bytes().map(|name| String::from_utf8_lossy(name).into_owned()).collect())
}

/// The commit that is checked out, or `None` outside a repository. Cheap: every run calls it.
pub fn head_commit(dir: &Path) -> Option<String> {
    open(dir).ok()?.head().ok()?.target().map(|id| id.to_string())
}

/// The path of `dir` from the top of its work tree, or `None` outside one.
pub fn prefix(dir: &Path) -> Option<PathBuf> {
    prefix_in(&open(dir).ok()?, dir)
}

fn prefix_in(repository: &Repository, dir: &Path) -> Option<PathBuf> {
    let top = repository.workdir()?.canonicalize().ok()?;
    dir.canonicalize().ok()?.strip_prefix(top).ok().map(Path::to_owned)
}

/// Fails, saying what differs, unless `dir` is a clean checkout of `branch`.
pub fn require_clean_branch(dir: &Path, branch: &str) -> Result<(), GitError> {
    let repository = open(dir)?;
    let head = repository.head().map_err(|_| GitError(format!("the checkout has no commit of branch {branch}")))?;
    if head.is_branch() {
        let current = String::from_utf8_lossy(head.shorthand_bytes());
        if current != branch {
            return Err(GitError(format!("the checkout is on branch {current}, not {branch}")));
        }
    } else {
        // Build services check out the branch's tip with a detached HEAD.
        let tracking = remotes(&repository)?.into_iter().map(|remote| format!("refs/remotes/{remote}/{branch}"));
        let mut tips = tracking.chain([format!("refs/heads/{branch}")]).filter_map(|name| commit(&repository, &name));
        if !tips.any(|tip| Some(tip.id()) == head.target()) {
            return Err(GitError(format!("the checkout is detached from branch {branch}")));
        }
    }

    // An untracked model would be built like any other, so it counts.
    let statuses = repository.statuses(Some(StatusOptions::new().include_untracked(true)))?;
    const SHOWN: usize = 3;
    let paths = statuses.iter().take(SHOWN).map(|entry| String::from_utf8_lossy(entry.path_bytes()).into_owned());
    let paths = paths.collect::<Vec<_>>().join(", ");
    let more = match statuses.len() {
        0 => return Ok(()),
        count if count > SHOWN => format!(" and {} more", count - SHOWN),
        _ => String::new(),
    };
    Err(GitError(format!("the checkout of {branch} is not clean: uncommitted changes in {paths}{more}")))
}

/// The files below `dir` as they are at `base`, with paths relative to `dir`. Only those that `keep` accepts are read.
pub fn files_at(dir: &Path, base: &Changed, keep: &dyn Fn(&Path) -> bool) -> Result<Vec<(PathBuf, Vec<u8>)>, GitError> {
    let repository = open(dir)?;
    let prefix =
        prefix_in(&repository, dir).ok_or_else(|| GitError(format!("{} is not in a work tree", dir.display())))?;
    let top = base_commit(&repository, base)?.tree()?;
    let start = match prefix.as_os_str().is_empty() {
        true => Some(top.id()),
        false => top.get_path(&prefix).ok().filter(|entry| entry.kind() == Some(ObjectType::Tree)).map(|e| e.id()),
    };

    let mut files = Vec::new();
    let mut folders: Vec<(PathBuf, Oid)> = start.map(|id| (PathBuf::new(), id)).into_iter().collect();
    while let Some((folder, id)) = folders.pop() {
        for entry in repository.find_tree(id)?.iter() {
            let name = Path::new(OsStr::from_bytes(entry.name_bytes()));
            // Callers write these paths below a folder of their own, which a name such as `..` would leave.
            if name.file_name() != Some(name.as_os_str()) {
                continue;
            }
            let path = folder.join(name);
            match entry.kind() {
                Some(ObjectType::Tree) => folders.push((path, entry.id())),
                Some(ObjectType::Blob) if keep(&path) => {
                    if let Some(id) = follow_links(&repository, &top, prefix.join(&path)) {
                        files.push((path, blob(&repository, id)?));
                    }
                }
                _ => {}
            }
        }
    }
    files.sort();
    Ok(files)
}

/// The blob that a path stands for; `None` if there is none, or a link leads out of the tree.
fn follow_links(repository: &Repository, top: &git2::Tree, mut path: PathBuf) -> Option<Oid> {
    const MOST_LINKS: usize = 8;
    for _ in 0..MOST_LINKS {
        let entry = top.get_path(&path).ok().filter(|entry| entry.kind() == Some(ObjectType::Blob))?;
        if entry.filemode() != SYMBOLIC_LINK {
            return Some(entry.id());
        }
        path.pop();
        for part in Path::new(OsStr::from_bytes(&blob(repository, entry.id()).ok()?)).components() {
            match part {
                std::path::Component::Normal(name) => path.push(name),
                std::path::Component::CurDir => {}
                std::path::Component::ParentDir if path.pop() => {}
                _ => return None,
            }
        }
    }
    None
}

fn blob(repository: &Repository, id: Oid) -> Result<Vec<u8>, GitError> {
    let missing = match repository.find_blob(id) {
        Ok(blob) => return Ok(blob.content().to_owned()),
        Err(error) => error,
    };
    // A partial clone leaves blobs on the remote, and only git itself can ask for them.
    let mut git = std::process::Command::new("git");
    git.arg("--git-dir").arg(repository.path()).args(["cat-file", "blob", &id.to_string()]);
    let output = git.env("GIT_TERMINAL_PROMPT", "0").output().ok().filter(|output| output.status.success());
    output.map(|output| output.stdout).ok_or_else(|| missing.into())
}

fn base_commit<'r>(repository: &'r Repository, base: &Changed) -> Result<Commit<'r>, GitError> {
    if let Changed::Ref(revision) = base {
        let unknown = || GitError(format!("git knows no branch, tag or commit called {revision}"));
        return commit(repository, revision).ok_or_else(unknown);
    }
    let advice = "name what to compare with: --changed=GITREF";
    let mut remotes = remotes(repository)?;
    remotes.sort_by_key(|remote| remote != "origin");
    let tracking = remotes.iter().flat_map(|remote| ["HEAD", "main", "master"].map(|name| format!("{remote}/{name}")));
    let (name, tip) = tracking
        .chain(["main", "master"].map(String::from))
        .find_map(|name| commit(repository, &name).map(|tip| (name, tip)))
        .ok_or_else(|| GitError(format!("cannot tell the repository's default branch; {advice}")))?;
    let shared = commit(repository, "HEAD").and_then(|head| repository.merge_base(head.id(), tip.id()).ok());
    let shared = shared.ok_or_else(|| GitError(format!("this clone has no commit shared with {name}; {advice}")))?;
    Ok(repository.find_commit(shared)?)
}
