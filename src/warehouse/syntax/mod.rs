//! Reading GoogleSQL: sqlparser's tree for queries and expressions, inside this module's statements and scripts.

mod control;
mod definition;
mod dialect;
mod lexer;
mod manipulation;
mod reader;
mod respell;
mod statement;

use sqlparser::ast::{Expr, Query};
use sqlparser::tokenizer::TokenWithSpan;

use reader::Reader;
pub use reader::path;
pub use statement::*;

/// Four times what BigQuery takes.
pub const MAX_BYTES: usize = 4 << 20;
/// Of parentheses, subqueries and blocks.
pub const MAX_NESTING: usize = 400;
/// Each makes the tree one level deeper, at worst.
pub const MAX_OPERATORS: usize = 200_000;

/// The tokens of any text that BigQuery may take, with whitespace and comments as `Token::Whitespace`.
pub fn tokens(sql: &str) -> Result<Vec<TokenWithSpan>, String> {
    Ok(lexer::lex(sql)?.0)
}

/// A script. The tree can be as deep as the text is long, so call this on a large stack.
pub fn parse(sql: &str) -> Result<Vec<Statement>, String> {
    Reader::read(sql, Reader::statements)
}

pub fn parse_query(sql: &str) -> Result<Box<Query>, String> {
    Reader::read(sql, |reader| reader.parser.parse_query())
}

pub fn parse_expression(sql: &str) -> Result<Expr, String> {
    Reader::read(sql, |reader| reader.parser.parse_expr())
}

/// The routine that a `CREATE` statement makes.
pub fn parse_routine(sql: &str) -> Result<Routine, String> {
    if let Kind::Define(definition) = Reader::read(sql, Reader::statement)?.kind
        && let DefinitionAction::Create { body, .. } = definition.action
        && let Body::Routine(routine) = *body
    {
        return Ok(routine.tree);
    }
    Err("the statement makes no routine".to_owned())
}
