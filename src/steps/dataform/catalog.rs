//! A compiled project as a list of named actions that know their neighbours.

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::dataform::materialise::Product;
use crate::dataform::{Assertion, Graph, Header, Operation, Table, TableType, Target, Test};
use crate::model::{NodeKind, TableName};

/// An action's place in its `Catalog`.
pub type Ix = usize;

/// Ends the name by which a warehouse describes a function.
const CALL: &str = "()";

#[derive(Clone, Serialize)]
pub enum Definition {
    Table(Box<Table>),
    Operation(Operation),
    Assertion(Assertion),
    Test(Test),
    Declaration(Header),
    /// A notebook or a data preparation.
    Hosted(Header),
}

pub struct Entry {
    /// `dataset.table` before suffixes and prefixes, so it is the same in every environment; a unit test's own name.
    pub name: String,
    pub definition: Definition,
    pub needs: Vec<Ix>,
    pub dependents: Vec<Ix>,
    /// For a unit test, the table that it tests.
    pub subject: Option<Ix>,
    pub tests: Vec<Ix>,
    fingerprint: OnceLock<String>,
    product: OnceLock<Product>,
}

pub struct Catalog {
    pub entries: Vec<Entry>,
    default_project: Option<String>,
    by_name: HashMap<String, Ix>,
    /// By the text that `ref` puts between backticks.
    by_target: HashMap<String, Ix>,
    by_tag: HashMap<String, Vec<Ix>>,
    by_alias: OnceLock<HashMap<String, Vec<Ix>>>,
}

impl Definition {
    pub fn header(&self) -> Option<&Header> {
        match self {
            Self::Table(table) => Some(&table.header),
            Self::Operation(operation) => Some(&operation.header),
            Self::Assertion(assertion) => Some(&assertion.header),
            Self::Declaration(header) | Self::Hosted(header) => Some(header),
            Self::Test(_) => None,
        }
    }

    /// `None` for what dagdeck does not run.
    pub fn kind(&self) -> Option<NodeKind> {
        match self {
            Self::Table(table) => Some(match table.kind {
                TableType::Table => NodeKind::Table,
                TableType::View => NodeKind::View,
                TableType::Incremental => NodeKind::Incremental,
            }),
            Self::Operation(_) => Some(NodeKind::Operation),
            Self::Assertion(_) => Some(NodeKind::Assertion),
            Self::Test(_) => Some(NodeKind::UnitTest),
            Self::Declaration(_) | Self::Hosted(_) => None,
        }
    }

    /// Relative to the Dataform folder.
    pub fn file(&self) -> &Path {
        match self {
            Self::Test(test) => &test.file_name,
            _ => self.header().map_or(Path::new(""), |header| &header.file_name),
        }
    }

    pub fn tags(&self) -> &[String] {
        match self {
            Self::Test(test) => &test.tags,
            _ => self.header().map_or(&[], |header| &header.tags),
        }
    }

    pub fn is_disabled(&self) -> bool {
        match self {
            Self::Test(test) => test.disabled,
            _ => self.header().is_some_and(|header| header.disabled),
        }
    }

    pub fn is_test(&self) -> bool {
        matches!(self, Self::Test(_))
    }

    /// The table or view that a `ref` to the action reads.
    pub fn output(&self) -> Option<&Target> {
        match self {
            Self::Test(_) => None,
            Self::Operation(operation) if !operation.has_output => None,
            _ => self.header().map(|header| &header.target),
        }
    }

    /// Every piece of SQL that a run may send.
    pub fn sql(&self) -> Vec<&String> {
        match self {
            Self::Table(table) => {
                let lists = [&table.pre_ops, &table.post_ops, &table.incremental_pre_ops, &table.incremental_post_ops];
                let queries = [&table.query, &table.incremental_query, &table.filter];
                queries.into_iter().chain(lists.into_iter().flatten()).collect()
            }
            Self::Operation(operation) => operation.queries.iter().collect(),
            Self::Assertion(assertion) => vec![&assertion.query],
            Self::Test(_) | Self::Declaration(_) | Self::Hosted(_) => Vec::new(),
        }
    }
}

impl Entry {
    /// A digest of all SQL and config. Moving the file does not change it.
    pub fn fingerprint(&self) -> &str {
        self.fingerprint.get_or_init(|| {
            let mut definition = self.definition.clone();
            match &mut definition {
                Definition::Table(table) => table.header.file_name.clear(),
                Definition::Operation(operation) => operation.header.file_name.clear(),
                Definition::Assertion(assertion) => assertion.header.file_name.clear(),
                Definition::Test(test) => test.file_name.clear(),
                Definition::Declaration(header) | Definition::Hosted(header) => header.file_name.clear(),
            }
            let digest = Sha256::digest(serde_json::to_vec(&definition).unwrap_or_default());
            format!("{:032x}", digest.iter().take(16).fold(0_u128, |sum, &byte| sum << 8 | u128::from(byte)))
        })
    }

    /// How a warehouse is asked about what a `ref` to it names. `None` for what cannot be lent.
    pub fn described_as(&self) -> Option<TableName> {
        let target = self.definition.output()?;
        let product = self.product.get_or_init(|| match &self.definition {
            Definition::Operation(operation) => operation.product(),
            _ if target.to_string().contains("INFORMATION_SCHEMA") => Product::Other,
            _ => Product::Table,
        });
        match product {
            Product::Table => Some(target.table_name()),
            Product::Function => Some(TableName { table: format!("{}{CALL}", target.name), ..target.table_name() }),
            Product::Other => None,
        }
    }

    /// All that a step's `actions` may call it.
    pub fn aliases(&self) -> Vec<String> {
        let targets =
            self.definition.header().into_iter().flat_map(|header| [&header.canonical_target, &header.target]);
        let forms = |target: &Target| [target.name.clone(), short_name(target), target.to_string()];
        let mut aliases: Vec<String> = targets.flat_map(forms).chain([self.name.clone()]).collect();
        aliases.sort_unstable();
        aliases.dedup();
        aliases
    }
}

/// The name in SQL of what `Entry::described_as` gave.
pub fn in_sql(name: TableName) -> TableName {
    TableName { table: name.table.trim_end_matches(CALL).to_owned(), ..name }
}

fn short_name(target: &Target) -> String {
    format!("{}.{}", target.schema, target.name)
}

impl Catalog {
    pub fn new(graph: Graph) -> Self {
        let hosted = graph.notebooks.into_iter().chain(graph.data_preparations);
        let definitions = (graph.declarations.into_iter().map(|action| Definition::Declaration(action.header)))
            .chain(graph.operations.into_iter().map(Definition::Operation))
            .chain(graph.tables.into_iter().map(|table| Definition::Table(Box::new(table))))
            .chain(graph.assertions.into_iter().map(Definition::Assertion))
            .chain(hosted.map(|action| Definition::Hosted(action.header)))
            .chain(graph.tests.into_iter().map(Definition::Test));
        let mut catalog = Self {
            entries: Vec::new(),
            default_project: graph.project_config.default_database,
            by_name: HashMap::new(),
            by_target: HashMap::new(),
            by_tag: HashMap::new(),
            by_alias: OnceLock::new(),
        };
        let definitions: Vec<Definition> = definitions.collect();
        let names = catalog.names(&definitions);
        for (name, definition) in names.into_iter().zip(definitions) {
            catalog.add(name, definition);
        }
        catalog.link();
        catalog
    }

    /// The project is part of a name only where two projects have the same dataset and table.
    fn names(&self, definitions: &[Definition]) -> Vec<String> {
        fn canonical(header: &Header) -> &Target {
            if header.canonical_target.name.is_empty() { &header.target } else { &header.canonical_target }
        }
        let mut uses: HashMap<String, usize> = HashMap::new();
        for header in definitions.iter().filter_map(Definition::header) {
            *uses.entry(short_name(canonical(header))).or_default() += 1;
        }
        let name = |definition: &Definition| match (definition, definition.header().map(canonical)) {
            (Definition::Test(test), _) => test.name.clone(),
            (_, Some(target)) if uses.get(&short_name(target)) == Some(&1) => short_name(target),
            (_, target) => target.map(|target| self.local_name(target).to_string()).unwrap_or_default(),
        };
        definitions.iter().map(name).collect()
    }

    fn add(&mut self, mut name: String, definition: Definition) {
        let ix = self.entries.len();
        if self.by_name.contains_key(&name) {
            name = format!("{name}#{ix}");
        }
        self.by_name.insert(name.clone(), ix);
        self.by_target.extend(definition.header().map(|header| (header.target.to_string(), ix)));
        for tag in definition.tags() {
            self.by_tag.entry(tag.clone()).or_default().push(ix);
        }
        let (needs, dependents, tests, fingerprint, product) = Default::default();
        self.entries.push(Entry { name, definition, needs, dependents, subject: None, tests, fingerprint, product });
    }

    fn link(&mut self) {
        for ix in 0..self.entries.len() {
            let find = |target: &Target| self.with_target(&target.to_string());
            let definition = &self.entries[ix].definition;
            let subject =
                if let Definition::Test(test) = definition { test.tested_target.as_ref().and_then(find) } else { None };
            let targets = definition.header().into_iter().flat_map(|header| &header.dependency_targets);
            let mut needs: Vec<Ix> = targets.filter_map(find).collect();
            needs.sort_unstable();
            needs.dedup();
            for &need in &needs {
                self.entries[need].dependents.push(ix);
            }
            self.entries[ix].needs = needs;
            self.entries[ix].subject = subject;
            subject.into_iter().for_each(|subject| self.entries[subject].tests.push(ix));
        }
    }

    pub fn named(&self, name: &str) -> Option<Ix> {
        self.by_name.get(name).copied()
    }

    pub fn with_target(&self, target: &str) -> Option<Ix> {
        self.by_target.get(target).copied()
    }

    pub fn tags(&self) -> &HashMap<String, Vec<Ix>> {
        &self.by_tag
    }

    pub fn aliases(&self) -> &HashMap<String, Vec<Ix>> {
        self.by_alias.get_or_init(|| {
            let mut aliases: HashMap<String, Vec<Ix>> = HashMap::new();
            for (ix, entry) in self.entries.iter().enumerate() {
                entry.aliases().into_iter().for_each(|alias| aliases.entry(alias).or_default().push(ix));
            }
            aliases
        })
    }

    /// The target's name, without its project if that is the environment's own.
    pub fn local_name(&self, target: &Target) -> TableName {
        let mut name = target.table_name();
        name.project.take_if(|project| Some(&*project) == self.default_project.as_ref());
        name
    }

    /// Marks all that `next` leads to from what is marked.
    pub fn spread(&self, marked: &mut [bool], next: impl Fn(&Entry) -> &Vec<Ix>) {
        let mut stack: Vec<Ix> = (0..marked.len()).filter(|&ix| marked[ix]).collect();
        while let Some(ix) = stack.pop() {
            let unmarked = next(&self[ix]).iter().filter(|&&found| !std::mem::replace(&mut marked[found], true));
            stack.extend(unmarked);
        }
    }
}

impl std::ops::Index<Ix> for Catalog {
    type Output = Entry;

    fn index(&self, ix: Ix) -> &Entry {
        &self.entries[ix]
    }
}
