//! The parts of `manifest.json` that dagdeck reads.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::DbtError;

pub const MANIFEST: &str = "manifest.json";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    dbt_schema_version: Option<String>,
    pub dbt_version: Option<String>,
    pub generated_at: Option<String>,
    pub project_name: Option<String>,
}

impl Metadata {
    pub fn read(path: &Path) -> Result<Self, DbtError> {
        let bytes = std::fs::read(path).map_err(|error| DbtError::at(path, error))?;
        Self::parse(&bytes).map_err(|error| DbtError::at(path, error))
    }

    /// Reads through the whole file, so one that is cut short is refused.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let broken = |error: serde_json::Error| format!("not a valid manifest: {error}");
        let keys: HashMap<String, &RawValue> = serde_json::from_slice(bytes).map_err(broken)?;
        let metadata = keys.get("metadata").map(|raw| serde_json::from_str::<Self>(raw.get()));
        let metadata = metadata.transpose().map_err(broken)?.unwrap_or_default();
        match &metadata.dbt_schema_version {
            Some(schema) if schema.contains("/dbt/") && !schema.contains("/manifest/") => {
                Err(format!("not a manifest but {schema}"))
            }
            _ => Ok(metadata),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Model,
    Seed,
    Snapshot,
    Function,
    Test,
    UnitTest,
    /// A hook of the project: `on-run-start` or `on-run-end`.
    Operation,
    /// Sources, analyses: nothing that dbt builds.
    #[default]
    #[serde(other)]
    Other,
}

impl Resource {
    pub fn is_test(self) -> bool {
        matches!(self, Self::Test | Self::UnitTest)
    }

    /// The kinds that a subcommand builds; none for one that is not made of nodes.
    pub fn built_by(command: &str) -> &'static [Self] {
        match command {
            "build" => &[Self::Model, Self::Seed, Self::Snapshot, Self::Function, Self::Test, Self::UnitTest],
            "run" => &[Self::Model],
            "test" => &[Self::Test, Self::UnitTest],
            "seed" => &[Self::Seed],
            "snapshot" => &[Self::Snapshot],
            "clone" => &[Self::Model, Self::Seed, Self::Snapshot],
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub unique_id: String,
    pub resource_type: Resource,
    pub name: String,
    pub package_name: String,
    pub fqn: Vec<String>,
    pub original_file_path: PathBuf,
    pub database: Option<String>,
    pub schema: Option<String>,
    pub alias: Option<String>,
    pub relation_name: Option<String>,
    pub tags: Vec<String>,
    pub raw_code: Option<String>,
    pub config: serde_json::Value,
    pub checksum: serde_json::Value,
    version: serde_json::Value,
    depends_on: DependsOn,
    /// Unique in the manifest: the node's name wherever that is enough.
    #[serde(skip)]
    pub label: String,
    /// Places in `Manifest::nodes`.
    #[serde(skip)]
    pub parents: Vec<usize>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct DependsOn {
    nodes: Vec<String>,
}

impl Node {
    pub fn materialized(&self) -> &str {
        self.config["materialized"].as_str().unwrap_or_default()
    }

    pub fn is_ephemeral(&self) -> bool {
        self.materialized() == "ephemeral"
    }

    /// Whether it leaves a table or view that others read.
    pub fn is_relation(&self) -> bool {
        matches!(self.resource_type, Resource::Model | Resource::Seed | Resource::Snapshot) && !self.is_ephemeral()
    }

    /// dbt lists a file with no code, but never runs it.
    pub fn is_built_by(&self, command: &str) -> bool {
        let needs_code = !matches!(self.resource_type, Resource::Seed | Resource::UnitTest | Resource::Function);
        let is_empty = needs_code && self.raw_code.as_deref().is_some_and(|code| code.trim().is_empty());
        let is_enabled = self.config["enabled"] != false;
        let has_nothing_to_clone = command == "clone" && self.is_ephemeral();
        Resource::built_by(command).contains(&self.resource_type) && is_enabled && !is_empty && !has_nothing_to_clone
    }

    fn short_label(&self) -> String {
        match &self.version {
            serde_json::Value::Null => self.name.clone(),
            serde_json::Value::String(version) => format!("{}.v{version}", self.name),
            version => format!("{}.v{version}", self.name),
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Macro {
    pub name: String,
    pub macro_sql: String,
}

#[derive(Debug, Default)]
pub struct Manifest {
    pub metadata: Metadata,
    /// Sorted by unique id.
    pub nodes: Vec<Node>,
    pub macros: Vec<Macro>,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self, DbtError> {
        let bytes = std::fs::read(path).map_err(|error| DbtError::at(path, error))?;
        Self::parse(&bytes).map_err(|error| DbtError::at(path, format_args!("not a valid manifest: {error}")))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, serde_json::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct File {
            metadata: Metadata,
            nodes: HashMap<String, Node>,
            sources: HashMap<String, Node>,
            unit_tests: HashMap<String, Node>,
            functions: HashMap<String, Node>,
            macros: HashMap<String, Macro>,
        }
        let file: File = serde_json::from_slice(bytes)?;
        let keyed = [file.nodes, file.sources, file.unit_tests, file.functions].into_iter().flatten();
        let mut nodes: Vec<Node> = keyed.map(|(unique_id, node)| Node { unique_id, ..node }).collect();
        nodes.sort_unstable_by(|a, b| a.unique_id.cmp(&b.unique_id));

        let mut manifest = Self { metadata: file.metadata, nodes, macros: file.macros.into_values().collect() };
        for (at, label) in manifest.labels().into_iter().enumerate() {
            let parents = manifest.nodes[at].depends_on.nodes.iter().filter_map(|id| manifest.find(id));
            let mut parents: Vec<usize> = parents.collect();
            parents.sort_unstable();
            parents.dedup();
            (manifest.nodes[at].parents, manifest.nodes[at].label) = (parents, label);
        }
        Ok(manifest)
    }

    pub fn find(&self, unique_id: &str) -> Option<usize> {
        self.nodes.binary_search_by(|node| node.unique_id.as_str().cmp(unique_id)).ok()
    }

    /// Whether the node belongs to the project itself, not to an installed package.
    pub fn is_own(&self, node: &Node) -> bool {
        self.metadata.project_name.as_ref().is_none_or(|project| *project == node.package_name)
    }

    /// Where names collide, the project's own table keeps the plain one and the others go by their unique ids.
    fn labels(&self) -> Vec<String> {
        let mut order: Vec<usize> = (0..self.nodes.len()).collect();
        order.sort_by_key(|&at| (self.nodes[at].resource_type.is_test(), !self.is_own(&self.nodes[at])));
        let mut labels: Vec<String> = self.nodes.iter().map(|node| node.unique_id.clone()).collect();
        let mut taken: HashSet<String> = labels.iter().cloned().collect();
        for at in order
            .into_iter()
            .filter(|&at| !matches!(self.nodes[at].resource_type, Resource::Operation | Resource::Other))
        {
            let label = self.nodes[at].short_label();
            if taken.insert(label.clone()) {
                labels[at] = label;
            }
        }
        labels
    }

    /// The tables and views that a node's SQL names, also by way of ephemeral models.
    pub fn reads(&self, node: usize) -> Vec<usize> {
        let mut seen = HashSet::new();
        let mut pending = self.nodes[node].parents.clone();
        // A unit test takes the column types of its fixtures from its model's parents.
        if self.nodes[node].resource_type == Resource::UnitTest {
            pending = pending.iter().flat_map(|&model| self.nodes[model].parents.clone()).collect();
        }
        let mut relations = Vec::new();
        while let Some(at) = pending.pop() {
            match &self.nodes[at] {
                _ if !seen.insert(at) => {}
                parent if parent.is_ephemeral() => pending.extend(&parent.parents),
                parent if parent.is_relation() => relations.push(at),
                _ => {}
            }
        }
        relations.sort_unstable();
        relations
    }
}

/// A manifest with only these nodes, for `--defer-state`: dbt cannot defer to a node that is not in it.
pub fn only_nodes(manifest: &Path, keep: &HashSet<String>) -> Result<Vec<u8>, DbtError> {
    let bytes = std::fs::read(manifest).map_err(|error| DbtError::at(manifest, error))?;
    let filter = || -> Result<Vec<u8>, serde_json::Error> {
        let mut file: IndexMap<String, &RawValue> = serde_json::from_slice(&bytes)?;
        let mut nodes: IndexMap<String, &RawValue> = serde_json::from_str(file.get("nodes").map_or("{}", |n| n.get()))?;
        nodes.retain(|id, _| keep.contains(id.as_str()));
        let nodes = serde_json::value::to_raw_value(&nodes)?;
        file.insert("nodes".to_owned(), &nodes);
        serde_json::to_vec(&file)
    };
    filter().map_err(|error| DbtError::at(manifest, format_args!("not a valid manifest: {error}")))
}
