//! Reading the `dataform`, `dbt` and `naming` sections.

use std::path::PathBuf;

use super::reader::Reader;
use super::yaml::{Entry, Node};
use super::{Compiler, DataformConfig, DbtConfig, ManifestSource, keys, steps};
use crate::naming::{Rule, Rules};

fn folder(reader: &mut Reader, section: Option<&Node>) -> PathBuf {
    let Some((node, dir)) = section.and_then(|node| Some((node.get("dir")?, reader.path(node, "dir")?))) else {
        return reader.root.to_owned();
    };
    match dir.canonicalize() {
        Ok(real) if real.is_dir() => real,
        _ => {
            reader.fault(node.at, format!("there is no folder {}", dir.display()));
            dir
        }
    }
}

pub fn dataform(reader: &mut Reader, root: &Node) -> DataformConfig {
    let section = reader.section(root, "dataform", &keys::DATAFORM);
    let compilers = [("native", Compiler::Native), ("cli", Compiler::Cli)];
    let compiler = section.and_then(|node| reader.word(node, "compiler", &compilers));
    DataformConfig { dir: folder(reader, section), compiler: compiler.unwrap_or_default() }
}

pub fn dbt(reader: &mut Reader, root: &Node) -> DbtConfig {
    let section = reader.section(root, "dbt", &keys::DBT);
    let manifest = section.and_then(|node| reader.section(node, "manifest", &keys::MANIFEST));
    DbtConfig { dir: folder(reader, section), manifest: manifest.and_then(|node| self::manifest(reader, node)) }
}

fn manifest(reader: &mut Reader, node: &Node) -> Option<ManifestSource> {
    let has = |key: &str| node.get(key).is_some();
    let sources = [has("path"), has("command"), has("branch") || has("repo") || has("files")];
    match sources {
        [true, false, false] => reader.path(node, "path").map(ManifestSource::Path),
        [false, true, false] => steps::command_line(reader, node, "command").map(ManifestSource::Command),
        [false, false, _] => Some(ManifestSource::Branch {
            branch: reader.text(node, "branch"),
            repo: reader.path(node, "repo"),
            files: reader.texts(node, "files"),
        }),
        _ => {
            reader.fault(node.at, "a manifest has one source: `branch` with `files`, or `path`, or `command`");
            None
        }
    }
}

pub fn naming(reader: &mut Reader, root: &Node) -> Rules {
    Rules(reader.named(root, "naming").iter().map(|entry| rule(reader, entry)).collect())
}

fn rule(reader: &mut Reader, Entry { key, at, node }: &Entry) -> Rule {
    let folder = key.trim_start_matches("./").trim_matches('/').to_owned();
    let mut rule = Rule { folder, prefixes: Vec::new(), pattern: None, except: Vec::new() };
    let faults = reader.faults.len();
    if node.is_map() {
        reader.fields(node, &keys::NAMING_RULE);
        rule.prefixes = reader.texts(node, "prefix");
        rule.except = reader.texts(node, "except");
        rule.pattern = reader.parsed(node, "pattern", |text| {
            regex::Regex::new(text).map_err(|error| {
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                format!("`{text}` is not a regular expression: {cause}")
            })
        });
    } else {
        rule.prefixes = node.items().iter().filter_map(|item| reader.scalar(item, key)).map(str::to_owned).collect();
    }
    if rule.prefixes.is_empty() && rule.pattern.is_none() && reader.faults.len() == faults {
        reader.fault(*at, format!("the naming rule for `{key}` needs a prefix or a `pattern`"));
    }
    if rule.folder.is_empty() {
        reader.fault(*at, "a naming rule needs the name of a folder");
    }
    rule
}
