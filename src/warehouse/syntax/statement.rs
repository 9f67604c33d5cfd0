//! The statements of a GoogleSQL script.

use sqlparser::ast::{Assignment, DataType, Expr, Query, TableFactor, TableWithJoins};

/// The parts of a dotted name.
pub type Path = Vec<String>;
pub type Options = Vec<(String, Expr)>;

#[derive(Debug)]
pub struct Statement {
    pub line: u64,
    pub kind: Kind,
}

/// A tree with the text that it came from, for what is stored and read again later.
#[derive(Debug)]
pub struct Sourced<T> {
    pub tree: T,
    pub text: String,
}

#[derive(Debug)]
pub enum Kind {
    Query(Box<Query>),
    Change(Box<Change>),
    Define(Box<Definition>),
    Control(Box<Control>),
}

#[derive(Debug)]
pub struct Change {
    pub table: Path,
    pub alias: Option<String>,
    pub action: ChangeAction,
}

#[derive(Debug)]
pub enum ChangeAction {
    Insert {
        columns: Vec<String>,
        source: InsertSource,
    },
    Update {
        assignments: Vec<Assignment>,
        from: Vec<TableWithJoins>,
        condition: Box<Expr>,
    },
    /// `TRUNCATE` has no condition.
    Delete(Option<Box<Expr>>),
    Merge {
        source: Box<TableFactor>,
        condition: Box<Expr>,
        clauses: Vec<MergeClause>,
    },
}

/// `None` stands for `DEFAULT`.
pub type Row = Vec<Option<Expr>>;

#[derive(Debug)]
pub enum InsertSource {
    Values(Vec<Row>),
    Query(Box<Query>),
}

#[derive(Debug)]
pub struct MergeClause {
    pub when: Matched,
    pub condition: Option<Expr>,
    pub action: MergeAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matched {
    Both,
    SourceOnly,
    TargetOnly,
}

#[derive(Debug)]
pub enum MergeAction {
    Update(Vec<Assignment>),
    Delete,
    /// `INSERT ROW` has no values.
    Insert {
        columns: Vec<String>,
        values: Option<Row>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    Table,
    View,
    MaterializedView,
    Schema,
    Function,
    TableFunction,
    Procedure,
}

/// What to do when the object is already there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    Fail,
    Replace,
    Keep,
}

#[derive(Debug)]
pub struct Definition {
    pub object: Object,
    pub name: Path,
    pub temporary: bool,
    pub action: DefinitionAction,
}

#[derive(Debug)]
pub enum DefinitionAction {
    Create { existing: Existing, options: Options, body: Box<Body> },
    Alter { if_exists: bool, alterations: Vec<Alteration> },
    Drop { if_exists: bool, cascade: bool },
}

#[derive(Debug)]
pub enum Body {
    Table {
        columns: Vec<ColumnDefinition>,
        partition: Option<Box<Expr>>,
        cluster: Vec<String>,
        source: TableSource,
    },
    View {
        columns: Vec<String>,
        query: Sourced<Box<Query>>,
    },
    /// With the text of the whole statement.
    Routine(Box<Sourced<Routine>>),
    Schema,
}

#[derive(Debug)]
pub enum TableSource {
    Empty,
    Query(Box<Query>),
    Like(Path),
    Copy(Path),
}

#[derive(Debug)]
pub struct ColumnDefinition {
    pub name: String,
    pub data_type: DataType,
    pub required: bool,
    pub default: Option<Sourced<Expr>>,
    pub options: Options,
}

#[derive(Debug)]
pub struct Routine {
    pub parameters: Vec<Parameter>,
    pub returns: Option<DataType>,
    pub body: RoutineBody,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    /// `None` is `ANY TYPE`.
    pub data_type: Option<DataType>,
    pub input: bool,
    pub output: bool,
}

#[derive(Debug)]
pub enum RoutineBody {
    Expression(Box<Expr>),
    Query(Box<Query>),
    Script(Box<Statement>),
    /// In this other language.
    Foreign(String),
}

#[derive(Debug)]
pub enum Alteration {
    AddColumn {
        column: Box<ColumnDefinition>,
        if_missing: bool,
    },
    DropColumn {
        column: String,
        if_exists: bool,
    },
    RenameColumn {
        column: String,
        to: String,
        if_exists: bool,
    },
    SetColumnType {
        column: String,
        data_type: DataType,
    },
    SetColumnOptions {
        column: String,
        options: Options,
    },
    SetDefault {
        column: String,
        default: Option<Box<Sourced<Expr>>>,
    },
    DropNotNull {
        column: String,
    },
    Rename(String),
    SetOptions(Options),
    /// BigQuery enforces no key.
    Key,
}

#[derive(Debug)]
pub enum Control {
    Declare {
        names: Vec<String>,
        data_type: Option<DataType>,
        default: Option<Expr>,
    },
    Set {
        names: Vec<String>,
        value: Expr,
    },
    /// `IF` and `CASE`.
    Choose {
        branches: Vec<(Expr, Vec<Statement>)>,
        otherwise: Vec<Statement>,
    },
    Block {
        label: Option<String>,
        body: Vec<Statement>,
        handler: Option<Vec<Statement>>,
    },
    Loop {
        label: Option<String>,
        kind: LoopKind,
        body: Vec<Statement>,
    },
    Break(Option<String>),
    Continue(Option<String>),
    Return,
    Raise(Option<Expr>),
    Assert {
        condition: Sourced<Expr>,
        message: Option<String>,
    },
    Execute {
        sql: Expr,
        into: Vec<String>,
        using: Vec<(Option<String>, Expr)>,
    },
    Call {
        name: Path,
        arguments: Vec<Expr>,
    },
    Begin,
    Commit,
    Rollback,
}

#[derive(Debug)]
pub enum LoopKind {
    Forever,
    While(Expr),
    Until(Expr),
    For(String, Box<Query>),
}

impl Statement {
    /// Whether it may change anything that outlasts its script. A table with no dataset is a temporary one.
    pub fn writes(&self) -> bool {
        let any = |statements: &[Self]| statements.iter().any(Self::writes);
        match &self.kind {
            Kind::Query(_) => false,
            Kind::Change(change) => change.table.len() > 1,
            Kind::Define(definition) => {
                !definition.temporary && (definition.name.len() > 1 || definition.object == Object::Schema)
            }
            Kind::Control(control) => match &**control {
                Control::Choose { branches, otherwise } => branches.iter().any(|(_, body)| any(body)) || any(otherwise),
                Control::Block { body, handler, .. } => any(body) || handler.as_deref().is_some_and(any),
                Control::Loop { body, .. } => any(body),
                Control::Execute { .. } | Control::Call { .. } => true,
                _ => false,
            },
        }
    }
}
