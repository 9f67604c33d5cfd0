//! What `require` means by a name: a file of the project, or of a package installed in it.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use oxc_resolver::{FileMetadata, FileSystem, ResolveError, ResolveOptions, ResolverGeneric};

use super::data;
use super::files::{Entry, Files, folder_of};

/// Where JavaScript sees the project, so that a graph does not depend on where its files are.
pub const ROOT: &str = "/project/";

pub struct Modules {
    files: Arc<Files>,
    resolver: ResolverGeneric<Mounted>,
    found: HashMap<(String, String), String>,
}

/// The project at `ROOT`, and nothing else.
#[derive(Default)]
struct Mounted(Arc<Files>);

impl Modules {
    pub fn new(files: Arc<Files>) -> Self {
        let list = |names: &[&str]| names.iter().map(|name| (*name).to_owned()).collect();
        let options = ResolveOptions {
            extensions: list(&[".js", ".json", ".sql", ".sqlx", ".yaml", ".yml"]),
            condition_names: list(&["require", "node"]),
            builtin_modules: true,
            symlinks: false,
            node_path: false,
            ..ResolveOptions::default()
        };
        let resolver = ResolverGeneric::new_with_file_system(Mounted(files.clone()), options);
        Self { files, resolver, found: HashMap::new() }
    }

    /// The file that `from` means by `name`.
    pub fn resolve(&mut self, from: &str, name: &str) -> Result<String, String> {
        let key = (folder_of(from).to_owned(), name.to_owned());
        if let Some(file) = self.found.get(&key) {
            return Ok(file.clone());
        }
        let resolved = self.resolver.resolve(Path::new(ROOT).join(&key.0), name);
        // Dataform also takes a path from the project's root, as in `includes/dates`.
        let resolved = resolved.or_else(|error| self.resolver.resolve(ROOT, &format!("./{name}")).map_err(|_| error));
        let path = resolved.map_err(|error| self.explain(name, &error))?.into_path_buf();
        let real = Mounted::relative(&path).and_then(|path| self.files.real(path));
        let file = real.map_err(|error| format!("cannot require `{name}`: {error}"))?.to_string_lossy().into_owned();
        self.found.insert(key, file.clone());
        Ok(file)
    }

    fn explain(&self, name: &str, error: &ResolveError) -> String {
        let package = name.split('/').take(if name.starts_with('@') { 2 } else { 1 }).collect::<Vec<_>>().join("/");
        let exists = |path: &str| self.files.entry(Path::new(path)).is_some();
        let is_path = name.starts_with(['.', '/']) || exists(&package) || package == "includes";
        match error {
            ResolveError::Builtin { .. } => format!(
                "Node's `{name}` module is not available: a project's JavaScript can read only the project, \
                 and reaches no network"
            ),
            ResolveError::NotFound(_) if is_path || exists(&format!("node_modules/{package}")) => {
                format!("cannot require `{name}`: there is no such file in the project")
            }
            ResolveError::NotFound(_) => {
                let manifest = self.files.checked_text("package.json").and_then(|text| data::json("", &text));
                let is_listed = manifest.is_ok_and(|manifest| manifest["dependencies"].get(&package).is_some());
                let command = if is_listed { "npm install".to_owned() } else { format!("npm install {package}") };
                format!(
                    "the npm package `{package}` is not installed; run `{command}` in {}",
                    self.files.root().display()
                )
            }
            _ => format!("cannot require `{name}`: {error}"),
        }
    }
}

impl Mounted {
    fn relative(path: &Path) -> io::Result<&Path> {
        path.strip_prefix(ROOT).map_err(|_| io::ErrorKind::NotFound.into())
    }
}

impl FileSystem for Mounted {
    fn new() -> Self {
        Self::default()
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read_to_string(path).map(String::into_bytes)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        self.0.checked_text(&Self::relative(path)?.to_string_lossy()).map_err(|_| io::ErrorKind::NotFound.into())
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        let entry = self.0.entry(Self::relative(path)?).ok_or(io::ErrorKind::NotFound)?;
        Ok(FileMetadata::new(entry == Entry::File, entry == Entry::Folder, false))
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.metadata(path)
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        Err(ResolveError::PathNotSupported(path.to_owned()))
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }
}
