//! sqlparser's BigQuery dialect, with GoogleSQL's reserved words, precedence and typed literals.

use std::any::TypeId;

use sqlparser::ast::{CastKind, DateTimeField, Expr, Interval, TypedString, UnaryOperator};
use sqlparser::dialect::{BigQueryDialect, Dialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

#[derive(Debug)]
pub struct GoogleSql;

/// Every other word can name a column, a table or a function.
pub fn is_reserved(keyword: Keyword) -> bool {
    use Keyword as K;
    #[rustfmt::skip]
    const RESERVED: &[Keyword] = &[
        K::ALL, K::AND, K::ANY, K::ARRAY, K::AS, K::ASC, K::AT, K::BETWEEN, K::BY, K::CASE, K::CAST, K::COLLATE,
        K::CREATE, K::CROSS, K::CUBE, K::CURRENT, K::DEFAULT, K::DESC, K::DISTINCT, K::ELSE, K::END, K::ESCAPE,
        K::EXCEPT, K::EXISTS, K::EXTRACT, K::FALSE, K::FETCH, K::FOLLOWING, K::FOR, K::FROM, K::FULL, K::GROUP,
        K::GROUPING, K::HAVING, K::IF, K::IGNORE, K::IN, K::INNER, K::INTERSECT, K::INTERVAL, K::INTO, K::IS, K::JOIN,
        K::LATERAL, K::LEFT, K::LIKE, K::LIMIT, K::MERGE, K::NATURAL, K::NOT, K::NULL, K::NULLS, K::ON, K::OR,
        K::ORDER, K::OUTER, K::OVER, K::PARTITION, K::PRECEDING, K::QUALIFY, K::RANGE, K::RECURSIVE, K::RESPECT,
        K::RIGHT, K::ROLLUP, K::ROWS, K::SELECT, K::SET, K::SOME, K::STRUCT, K::TABLESAMPLE, K::THEN, K::TO, K::TRUE,
        K::UNBOUNDED, K::UNION, K::UNNEST, K::USING, K::WHEN, K::WHERE, K::WINDOW, K::WITH,
    ];
    RESERVED.contains(&keyword)
}

macro_rules! as_bigquery {
    ($($name:ident),*) => { $(fn $name(&self) -> bool { BigQueryDialect.$name() })* };
}

impl Dialect for GoogleSql {
    fn dialect(&self) -> TypeId {
        TypeId::of::<BigQueryDialect>()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        BigQueryDialect.is_identifier_start(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        BigQueryDialect.is_identifier_part(character)
    }

    as_bigquery!(
        supports_projection_trailing_commas,
        supports_window_function_null_treatment_arg,
        supports_window_clause_named_window_reference,
        supports_select_wildcard_except,
        supports_select_wildcard_replace,
        supports_struct_literal,
        supports_select_expr_star,
        supports_from_first_select,
        supports_table_versioning,
        supports_group_by_expr,
        supports_pipe_operator
    );

    fn supports_bitwise_shift_operators(&self) -> bool {
        true
    }

    /// sqlparser takes a comma before any other word for a trailing one, so those that start an expression count too.
    fn is_column_alias(&self, keyword: &Keyword, _: &mut Parser) -> bool {
        use Keyword as K;
        let starts = [K::ARRAY, K::CASE, K::CAST, K::EXISTS, K::EXTRACT, K::GROUPING, K::IF, K::INTERVAL, K::LEFT];
        !is_reserved(*keyword)
            || starts.contains(keyword)
            || [K::COLLATE, K::FALSE, K::NOT, K::NULL, K::RANGE, K::RIGHT, K::STRUCT, K::TRUE].contains(keyword)
    }

    /// Or an error inside `CASE` would be reported as one after a column of that name.
    fn is_reserved_for_identifier(&self, keyword: Keyword) -> bool {
        is_reserved(keyword) || keyword == Keyword::SAFE_CAST
    }

    fn is_table_alias(&self, keyword: &Keyword, parser: &mut Parser) -> bool {
        let opens = parser.peek_token_ref().token == Token::LParen;
        match keyword {
            Keyword::PIVOT => !opens,
            Keyword::UNPIVOT => false,
            _ => !is_reserved(*keyword),
        }
    }

    fn is_table_factor(&self, keyword: &Keyword, _: &mut Parser) -> bool {
        !is_reserved(*keyword) || *keyword == Keyword::UNNEST
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        match &parser.peek_token_ref().token {
            Token::ShiftLeft | Token::ShiftRight => Some(Ok(self.prec_value(Precedence::Ampersand) + 1)),
            Token::Word(word) if word.keyword == Keyword::IS => Some(Ok(self.prec_value(Precedence::Like))),
            Token::Word(word) if !is_reserved(word.keyword) => Some(Ok(self.prec_unknown())),
            Token::Colon | Token::Tilde => Some(Ok(self.prec_unknown())),
            _ => None,
        }
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        if parser.consume_token(&Token::Tilde) {
            let operand = parser.parse_subexpr(self.prec_value(Precedence::MulDivModOp));
            return Some(
                operand.map(|operand| Expr::UnaryOp { op: UnaryOperator::BitwiseNot, expr: Box::new(operand) }),
            );
        }
        let Token::Word(word) = &parser.peek_token_ref().token else { return None };
        let keyword = word.keyword;
        Some(match (keyword, &parser.peek_nth_token_ref(1).token) {
            (Keyword::INTERVAL, _) => interval(parser),
            (Keyword::ARRAY, Token::Lt) => typed_array(parser),
            (Keyword::SAFE_CAST, Token::LParen) => return None,
            (
                Keyword::DATE
                | Keyword::DATETIME
                | Keyword::TIME
                | Keyword::TIMESTAMP
                | Keyword::NUMERIC
                | Keyword::DECIMAL
                | Keyword::BIGNUMERIC
                | Keyword::JSON,
                Token::SingleQuotedString(_),
            ) => typed_literal(parser),
            _ if is_reserved(keyword) => return None,
            _ if is_call(parser) => parser.parse_object_name(false).and_then(|name| parser.parse_function(name)),
            _ => parser.parse_identifier().map(Expr::Identifier),
        })
    }
}

/// Whether a dotted name and then a parenthesis come next.
fn is_call(parser: &Parser) -> bool {
    let token = |ahead| &parser.peek_nth_token_ref(ahead).token;
    let last =
        (0..8).step_by(2).find(|ahead| !matches!(token(*ahead), Token::Word(_)) || *token(ahead + 1) != Token::Period);
    last.is_some_and(|last| matches!(token(last), Token::Word(_)) && *token(last + 1) == Token::LParen)
}

fn interval(parser: &mut Parser) -> Result<Expr, ParserError> {
    parser.advance_token();
    let value = Box::new(parser.parse_expr()?);
    let leading_field = Some(DateTimeField::Custom(parser.parse_identifier()?));
    let last = parser.parse_keyword(Keyword::TO).then(|| parser.parse_identifier()).transpose()?;
    Ok(Expr::Interval(Interval {
        value,
        leading_field,
        leading_precision: None,
        last_field: last.map(DateTimeField::Custom),
        fractional_seconds_precision: None,
    }))
}

/// `ARRAY<T>[…]` becomes a `::` cast, which GoogleSQL has no other way to write.
fn typed_array(parser: &mut Parser) -> Result<Expr, ParserError> {
    // sqlparser would read the brackets as part of the type, so it is given the type's tokens alone.
    let mut tokens = Vec::new();
    while !matches!(parser.peek_token_ref().token, Token::LBracket | Token::EOF) {
        tokens.push(parser.next_token());
    }
    let mut alone = Parser::new(&GoogleSql).with_tokens_with_locations(tokens);
    let data_type = alone.parse_data_type()?;
    alone.expect_token(&Token::EOF)?;
    parser.expect_token(&Token::LBracket)?;
    let expr = Box::new(parser.parse_array_expr(true)?);
    Ok(Expr::Cast { kind: CastKind::DoubleColon, expr, data_type, format: None })
}

fn typed_literal(parser: &mut Parser) -> Result<Expr, ParserError> {
    let data_type = parser.parse_data_type()?;
    Ok(Expr::TypedString(TypedString { data_type, value: parser.parse_value()?, uses_odbc_syntax: false }))
}
