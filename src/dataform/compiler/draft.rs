//! An action while its JavaScript can still change it.

use indexmap::IndexSet;

use super::reference::{Dependency, Reference};
use super::report::{Place, Report};
use crate::dataform::{Settings, Table, TableType, Target, Test};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Table,
    Operation,
    Assertion,
    Declaration,
    Notebook,
    Test,
}

/// What a built-in assertion checks in its table.
#[derive(Clone, Debug)]
pub enum Check {
    UniqueKey(Vec<String>),
    RowConditions(Vec<String>),
}

pub struct Draft {
    pub kind: Kind,
    /// Where it is defined, which for `actions.yaml` is not the file of its SQL.
    pub place: Place,
    /// A table has every field that another kind needs, but for those below. Its target has no suffix yet.
    pub table: Table,
    pub queries: Vec<String>,
    pub has_output: bool,
    pub hermetic: Option<bool>,
    /// Each as it was written, and whether its assertions are depended on too.
    pub dependencies: IndexSet<(Reference, bool)>,
    pub depends_on_assertions: bool,
    /// For a built-in assertion, with its table.
    pub check: Option<(usize, Check)>,
    /// For a unit test: the table under test, and the result.
    pub tested: Option<Reference>,
    pub test: Option<Box<Test>>,
}

impl Kind {
    /// From a config's `type`.
    pub fn named(word: &str) -> Option<(Self, TableType)> {
        let kind = match word {
            "view" => return Some((Self::Table, TableType::View)),
            "incremental" => return Some((Self::Table, TableType::Incremental)),
            "table" => Self::Table,
            "operations" => Self::Operation,
            "assertion" => Self::Assertion,
            "declaration" => Self::Declaration,
            "notebook" => Self::Notebook,
            "test" => Self::Test,
            _ => return None,
        };
        Some((kind, TableType::Table))
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Table => "a table or view",
            Self::Operation => "an operation",
            Self::Assertion => "an assertion",
            Self::Declaration => "a declaration",
            Self::Notebook => "a notebook",
            Self::Test => "a unit test",
        }
    }

    /// Where an action of this kind goes unless it says otherwise.
    pub fn default_target(self, settings: &Settings) -> Target {
        let for_assertions = settings.assertion_schema.as_ref().filter(|_| self == Self::Assertion);
        let schema = for_assertions.or(settings.default_schema.as_ref()).cloned().unwrap_or_default();
        Target { schema, name: String::new(), database: settings.default_database.clone() }
    }
}

impl Draft {
    pub fn new(kind: Kind, place: Place) -> Self {
        let mut table = Table::default();
        table.header.file_name = place.file.clone().into();
        Self {
            kind,
            place,
            table,
            queries: Vec::new(),
            has_output: false,
            hermetic: matches!(kind, Kind::Table | Kind::Operation).then_some(false),
            dependencies: IndexSet::new(),
            depends_on_assertions: false,
            check: None,
            tested: None,
            test: None,
        }
    }

    pub fn target(&self) -> &Target {
        &self.table.header.target
    }

    pub fn is_incremental(&self) -> bool {
        self.kind == Kind::Table && self.table.kind == TableType::Incremental
    }

    pub fn depend_on(&mut self, (reference, with_assertions): Dependency) {
        // An assertion's own `dependOnDependencyAssertions` is ignored, or it would depend on itself.
        let by_default = self.depends_on_assertions && self.kind != Kind::Assertion;
        self.dependencies.insert((reference, with_assertions.unwrap_or(by_default)));
    }

    /// Changes a part of both the target and the canonical target.
    pub fn retarget(&mut self, change: impl Fn(&mut Target)) {
        change(&mut self.table.header.target);
        change(&mut self.table.header.canonical_target);
    }

    /// A fault of this action, at the line that has `near`.
    pub fn fault(&self, near: &str, message: impl Into<String>) -> Report {
        Report::new(self.place.clone(), message).near(near)
    }
}

impl Check {
    pub fn query(&self, table: &str) -> String {
        match self {
            Self::UniqueKey(columns) => {
                let columns = columns.join(", ");
                format!(
                    "\nSELECT\n  *\nFROM (\n  SELECT\n    {columns},\n    COUNT(1) AS index_row_count\n  FROM {table}\n  \
                     GROUP BY {columns}\n  ) AS data\nWHERE index_row_count > 1\n"
                )
            }
            Self::RowConditions(conditions) => {
                let failing = |condition: &String| {
                    // A BigQuery string cannot hold a raw line break.
                    let text = condition.replace('\\', "\\\\").replace('\'', "\\'").replace('\n', " ");
                    format!(
                        "\nSELECT\n  '{text}' AS failing_row_condition,\n  *\nFROM {table}\nWHERE NOT ({condition})\n"
                    )
                };
                conditions.iter().map(failing).collect::<Vec<_>>().join("UNION ALL")
            }
        }
    }
}
