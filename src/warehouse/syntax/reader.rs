//! A cursor over one text, which reads its statements in turn.

use sqlparser::ast::{Expr, ObjectName, ObjectNamePart};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::dialect::GoogleSql;
use super::{Control, Kind, MAX_NESTING, MAX_OPERATORS, Options, Path, Sourced, Statement, lexer, respell};

pub type Parsed<T> = Result<T, ParserError>;

pub struct Reader<'a> {
    pub parser: Parser<'static>,
    sql: &'a str,
    offsets: Vec<usize>,
    depth: usize,
}

/// Backticks may hold one part of a name or several.
pub fn path(name: &ObjectName) -> Path {
    let parts = name.0.iter().filter_map(ObjectNamePart::as_ident);
    parts.flat_map(|part| part.value.split('.')).map(str::to_owned).collect()
}

fn is_operator(token: &Token) -> bool {
    use Token as T;
    match token {
        T::Word(word) => matches!(word.keyword, Keyword::AND | Keyword::OR | Keyword::IS | Keyword::IN | Keyword::LIKE),
        T::Plus | T::Minus | T::Mul | T::Div | T::StringConcat | T::Ampersand | T::Pipe | T::Caret => true,
        _ => matches!(token, T::Eq | T::Neq | T::Lt | T::LtEq | T::Gt | T::GtEq | T::ShiftLeft | T::ShiftRight),
    }
}

impl<'a> Reader<'a> {
    /// Reads the whole text with `read`.
    pub fn read<T>(sql: &'a str, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Result<T, String> {
        let too_deep = || format!("the SQL nests deeper than the limit of {MAX_NESTING} levels");
        let (mut tokens, mut offsets) = lexer::lex(sql)?;
        respell::respell(&mut tokens, &mut offsets)?;
        if tokens.iter().filter(|token| is_operator(&token.token)).count() > MAX_OPERATORS {
            return Err(format!("the SQL has more operators than the limit of {MAX_OPERATORS}"));
        }
        let mut open = 0usize;
        for token in &tokens {
            match token.token {
                Token::LParen | Token::LBracket if open >= MAX_NESTING => return Err(too_deep()),
                Token::LParen | Token::LBracket => open += 1,
                Token::RParen | Token::RBracket => open = open.saturating_sub(1),
                _ => {}
            }
        }
        let parser = Parser::new(&GoogleSql).with_recursion_limit(3 * MAX_NESTING).with_tokens_with_locations(tokens);
        let mut reader = Self { parser, sql, offsets, depth: 0 };
        let whole = read(&mut reader).and_then(|tree| match reader.at(&Token::EOF) {
            true => Ok(tree),
            false => reader.expected("the end of the statement"),
        });
        whole.map_err(|error| match error {
            ParserError::RecursionLimitExceeded => too_deep(),
            ParserError::TokenizerError(refusal) => refusal,
            ParserError::ParserError(cause) => {
                let cause = cause.replacen("Expected: ", "expected ", 1).replacen(", found: ", ", found ", 1);
                match cause.rsplit_once(" at Line: ") {
                    Some((cause, at)) => format!("syntax error: {cause} at [{}]", at.replace(", Column: ", ":")),
                    None => format!("syntax error: {}", cause.replace("found EOF", "found the end of the text")),
                }
            }
        })
    }

    /// Up to the end of the text or of the enclosing block.
    pub fn statements(&mut self) -> Parsed<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            while self.parser.consume_token(&Token::SemiColon) {}
            let closers = ["END", "ELSE", "ELSEIF", "WHEN", "EXCEPTION", "UNTIL"];
            if self.at(&Token::EOF) || closers.iter().any(|word| self.sees(word)) {
                return Ok(statements);
            }
            statements.push(self.statement()?);
            if !self.at(&Token::EOF) && !self.at(&Token::SemiColon) {
                return self.expected("the end of the statement");
            }
        }
    }

    pub fn statement(&mut self) -> Parsed<Statement> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(ParserError::RecursionLimitExceeded);
        }
        let line = self.parser.peek_token_ref().span.start.line;
        let kind = if self.at(&Token::LParen) || ["SELECT", "WITH", "FROM"].iter().any(|word| self.sees(word)) {
            Kind::Query(self.parser.parse_query()?)
        } else if let Some(change) = self.change()? {
            Kind::Change(Box::new(change))
        } else if let Some(definition) = self.definition()? {
            Kind::Define(Box::new(definition))
        } else if let Some(control) = self.control()? {
            Kind::Control(Box::new(control))
        } else if self.one_of(&["GRANT", "REVOKE"]).is_some() {
            // There is nobody to grant anything to, so it is an empty block.
            while !self.at(&Token::EOF) && !self.at(&Token::SemiColon) {
                self.parser.advance_token();
            }
            Kind::Control(Box::new(Control::Block { label: None, body: Vec::new(), handler: None }))
        } else if let Some(what) = self.one_of(&["LOAD DATA", "EXPORT DATA", "EXPORT MODEL"]) {
            return self.unsupported(what);
        } else {
            return self.expected("a statement");
        };
        self.depth -= 1;
        Ok(Statement { line, kind })
    }

    pub fn at(&self, token: &Token) -> bool {
        self.parser.peek_token_ref().token == *token
    }

    /// Whether these space-separated words come next.
    pub fn sees(&self, words: &str) -> bool {
        words.split(' ').enumerate().all(|(ahead, word)| match &self.parser.peek_nth_token_ref(ahead).token {
            Token::Word(found) => found.quote_style.is_none() && found.value.eq_ignore_ascii_case(word),
            _ => false,
        })
    }

    pub fn takes(&mut self, words: &str) -> bool {
        let seen = self.sees(words);
        if seen {
            words.split(' ').for_each(|_| self.parser.advance_token());
        }
        seen
    }

    pub fn one_of(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        choices.iter().copied().find(|words| self.takes(words))
    }

    pub fn needs(&mut self, words: &str) -> Parsed<()> {
        if self.takes(words) { Ok(()) } else { self.expected(words) }
    }

    /// What `read` gives, if these words come first.
    pub fn after<T>(&mut self, words: &str, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.takes(words).then(|| read(self)).transpose()
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        self.parser.expected_ref(what, self.parser.peek_token_ref())
    }

    /// Valid GoogleSQL that has no tree here.
    pub fn unsupported<T>(&self, what: &str) -> Parsed<T> {
        let at = self.parser.get_current_token().span.start;
        let refusal = format!("the embedded warehouse does not support {what} at [{}:{}]", at.line, at.column);
        Err(ParserError::TokenizerError(refusal))
    }

    pub fn name(&mut self) -> Parsed<String> {
        match self.parser.peek_token_ref().token {
            Token::Word(_) => Ok(self.parser.parse_identifier()?.value),
            _ => self.expected("a name"),
        }
    }

    pub fn path(&mut self) -> Parsed<Path> {
        Ok(path(&self.parser.parse_object_name(true)?))
    }

    pub fn expression(&mut self) -> Parsed<Expr> {
        self.parser.parse_expr()
    }

    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![read(self)?];
        while self.parser.consume_token(&Token::Comma) && !self.at(&Token::RParen) {
            items.push(read(self)?);
        }
        Ok(items)
    }

    pub fn parenthesised<T>(&mut self, read: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.parser.expect_token(&Token::LParen)?;
        let items = if self.at(&Token::RParen) { Vec::new() } else { self.list(read)? };
        self.parser.expect_token(&Token::RParen)?;
        Ok(items)
    }

    /// `OPTIONS (…)`, if it comes next.
    pub fn options(&mut self) -> Parsed<Options> {
        let option = |reader: &mut Self| {
            let name = reader.name()?.to_lowercase();
            reader.parser.expect_token(&Token::Eq)?;
            Ok((name, reader.expression()?))
        };
        Ok(self.after("OPTIONS", |reader| reader.parenthesised(option))?.unwrap_or_default())
    }

    pub fn offset(&self) -> usize {
        self.offsets.get(self.parser.index()).copied().unwrap_or(self.sql.len())
    }

    pub fn text_since(&self, offset: usize) -> String {
        self.sql.get(offset..self.offset()).unwrap_or_default().trim().to_owned()
    }

    pub fn sourced<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Sourced<T>> {
        let start = self.offset();
        let tree = read(self)?;
        Ok(Sourced { tree, text: self.text_since(start) })
    }
}
