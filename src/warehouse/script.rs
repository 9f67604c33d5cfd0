//! What a BigQuery script would write, read from the head of each statement.
//!
//! In BigQuery the first words of a statement name all that it can change. Reading only those covers the many valid
//! scripts that `syntax::parse` rejects, which go to BigQuery all the same.

use sqlparser::tokenizer::{Token, Word};

use super::syntax;
use crate::model::TableName;

/// How deep `EXECUTE IMMEDIATE` of a literal is followed.
const MAX_DEPTH: usize = 4;

/// Words that stand between a DDL verb and the name of its object.
const OBJECT_WORDS: [&str; 12] = [
    "OR",
    "REPLACE",
    "TEMP",
    "TEMPORARY",
    "MATERIALIZED",
    "EXTERNAL",
    "SNAPSHOT",
    "AGGREGATE",
    "SEARCH",
    "VECTOR",
    "ALL",
    "ROW",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// A table, or a view, routine or model.
    Table(TableName),
    Dataset {
        project: Option<String>,
        dataset: String,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    /// What it creates, changes or drops. Temporary objects are left out.
    pub targets: Vec<Target>,
    /// The first statement whose writes cannot be known, such as `CALL`.
    pub opaque: Option<String>,
    /// It can fail after a write has taken effect.
    pub fails_in_parts: bool,
    /// It writes files outside the warehouse.
    exports: bool,
}

impl Script {
    pub fn read(sql: &str) -> Self {
        let mut script = Self::default();
        script.add(sql, 0);
        script
    }

    /// Whether it may change anything that outlasts it.
    pub fn writes(&self) -> bool {
        !self.targets.is_empty() || self.opaque.is_some() || self.exports
    }

    fn add(&mut self, sql: &str, depth: usize) {
        let tokens: Vec<Token> = match syntax::tokens(sql) {
            Ok(tokens) => tokens.into_iter().map(|spanned| spanned.token).collect(),
            Err(error) => return self.cannot_tell(&format!("text that cannot be read ({error})")),
        };
        for statement in tokens.split(|token| *token == Token::SemiColon) {
            let mut words = Words(statement);
            if words.peek().is_some() {
                self.fails_in_parts |= self.writes();
                while words.peek().is_some() && self.statement(&mut words, depth) {}
            }
        }
    }

    fn cannot_tell(&mut self, what: &str) {
        self.opaque.get_or_insert_with(|| what.to_owned());
        self.fails_in_parts = true;
    }

    /// Reads one head. Returns whether it only opened a block, so that another statement follows.
    fn statement(&mut self, words: &mut Words<'_>, depth: usize) -> bool {
        let first = words.next();
        if words.peek() == Some(&Token::Colon) {
            return words.next().is_some();
        }
        let head = first.and_then(bare).unwrap_or_default().to_ascii_uppercase();
        match head.as_str() {
            "BEGIN" => return !words.eat("TRANSACTION"),
            "ELSE" | "LOOP" | "REPEAT" => return true,
            "IF" | "ELSEIF" | "CASE" | "WHEN" | "EXCEPTION" => return words.skip_past("THEN"),
            "WHILE" | "FOR" => return words.skip_past("DO"),
            "WITH" => return words.skip_named_queries(),
            "SELECT" | "FROM" if words.skip_past("INTO") => self.table(words, &head),
            "SELECT" | "FROM" | "DECLARE" | "ASSERT" | "RAISE" | "RETURN" | "BREAK" | "LEAVE" | "CONTINUE"
            | "ITERATE" | "END" | "UNTIL" | "COMMIT" | "ROLLBACK" => {}
            "" if first == Some(&Token::LParen) => return true,
            "SET" if words.0.iter().any(is_default_dataset) => self.cannot_tell("SET @@dataset_id"),
            "SET" => {}
            "INSERT" | "UPDATE" | "DELETE" | "MERGE" | "TRUNCATE" => {
                words.eat_any(&["INTO", "FROM", "TABLE"]);
                self.table(words, &head);
            }
            "LOAD" if words.eat("DATA") => {
                while words.eat_any(&["INTO", "OVERWRITE", "TEMP", "TEMPORARY", "TABLE"]) {}
                self.table(words, "LOAD DATA");
            }
            "EXPORT" => self.exports = true,
            "GRANT" | "REVOKE" if words.skip_past("ON") => return self.definition(words, &head),
            "CREATE" | "ALTER" | "DROP" | "UNDROP" => return self.definition(words, &head),
            "EXECUTE" if words.eat("IMMEDIATE") => match words.sole_string().filter(|_| depth < MAX_DEPTH) {
                Some(sql) => self.add(sql, depth + 1),
                None => self.cannot_tell("EXECUTE IMMEDIATE"),
            },
            _ => self.cannot_tell(&first.map(Token::to_string).unwrap_or_default()),
        }
        false
    }

    /// Returns whether the body of a procedure follows.
    fn definition(&mut self, words: &mut Words<'_>, verb: &str) -> bool {
        while words.eat_any(&OBJECT_WORDS) {}
        let kind = words.next().and_then(bare).unwrap_or_default().to_ascii_uppercase();
        if kind == "TABLE" {
            words.eat("FUNCTION");
        }
        while words.eat_any(&["IF", "NOT", "EXISTS"]) {}
        match kind.as_str() {
            "TABLE" | "VIEW" | "FUNCTION" | "MODEL" | "PROCEDURE" => self.table(words, verb),
            "INDEX" | "ACCESS" if words.skip_past("ON") => self.table(words, verb),
            "SCHEMA" => {
                // `split` wants a table after the dataset.
                match words.path().and_then(|path| TableName::split(&format!("{path}."))) {
                    Some(TableName { project, dataset, .. }) => self.targets.push(Target::Dataset { project, dataset }),
                    None => self.cannot_tell(verb),
                }
            }
            _ => self.cannot_tell(&format!("{verb} {kind}")),
        }
        // Only BigQuery's own statements are sure to name a single object.
        if words.peek() == Some(&Token::Comma) {
            self.cannot_tell(verb);
        }
        kind == "PROCEDURE" && words.skip_past("BEGIN")
    }

    fn table(&mut self, words: &mut Words<'_>, verb: &str) {
        let Some(path) = words.path() else { return self.cannot_tell(verb) };
        // No default dataset is ever set, so a name of one part is temporary.
        let name = TableName::split(path.split('$').next().unwrap_or_default());
        self.targets.extend(name.filter(|name| !name.dataset.eq_ignore_ascii_case("_SESSION")).map(Target::Table));
    }
}

fn bare(token: &Token) -> Option<&str> {
    match token {
        Token::Word(Word { value, quote_style: None, .. }) => Some(value),
        _ => None,
    }
}

fn is_default_dataset(token: &Token) -> bool {
    let is = |wanted| matches!(token, Token::Placeholder(name) if name.eq_ignore_ascii_case(wanted));
    is("@@dataset_id") || is("@@dataset_project_id")
}

/// The tokens of a statement that are still to be read.
#[derive(Clone, Copy)]
struct Words<'a>(&'a [Token]);

impl<'a> Words<'a> {
    fn next(&mut self) -> Option<&'a Token> {
        loop {
            match self.0.split_off_first()? {
                Token::Whitespace(_) => {}
                token => return Some(token),
            }
        }
    }

    fn peek(mut self) -> Option<&'a Token> {
        self.next()
    }

    /// A word before a dot is the start of a name, whatever it spells.
    fn eat(&mut self, keyword: &str) -> bool {
        let mut rest = *self;
        let found = rest.next().and_then(bare).is_some_and(|word| word.eq_ignore_ascii_case(keyword))
            && !matches!(rest.0.first(), Some(Token::Period | Token::Minus));
        if found {
            *self = rest;
        }
        found
    }

    fn eat_any(&mut self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.eat(keyword))
    }

    /// Moves past the first `keyword` that is outside brackets and `CASE` expressions.
    fn skip_past(&mut self, keyword: &str) -> bool {
        let (mut depth, mut in_path) = (0usize, false);
        while let Some(token) = self.next() {
            let is = |keyword: &str| !in_path && bare(token).is_some_and(|word| word.eq_ignore_ascii_case(keyword));
            if depth == 0 && is(keyword) {
                return true;
            } else if *token == Token::LParen || is("CASE") {
                depth += 1;
            } else if *token == Token::RParen || is("END") {
                depth = depth.saturating_sub(1);
            }
            in_path = *token == Token::Period;
        }
        false
    }

    /// Moves past `name AS (…), …`, to the statement that uses them.
    fn skip_named_queries(&mut self) -> bool {
        let mut depth = 0usize;
        while let Some(token) = self.next() {
            match token {
                Token::LParen => depth += 1,
                Token::RParen => depth = depth.saturating_sub(1),
                _ => continue,
            }
            if depth == 0 && self.peek() != Some(&Token::Comma) && !self.eat("AS") {
                return true;
            }
        }
        false
    }

    /// A dotted name, unquoted. The lexer cuts `acme-2.raw.2024_orders` at dashes and digits, so pieces are joined.
    fn path(&mut self) -> Option<String> {
        let mut path = String::new();
        loop {
            let mut rest = *self;
            let touches = !matches!(self.0.first(), Some(Token::Whitespace(_)));
            let open = path.is_empty() || path.ends_with(['.', '-', ':']);
            let (piece, joins) = match rest.next() {
                Some(Token::Word(word)) => (word.value.as_str(), open || (touches && word.quote_style.is_none())),
                Some(Token::Number(digits, _)) => (digits.as_str(), touches || open),
                Some(Token::Period) => (".", true),
                Some(Token::Minus) => ("-", touches),
                Some(Token::Colon) => (":", touches),
                _ => ("", false),
            };
            if !joins {
                return Some(path).filter(|_| !open);
            }
            path.push_str(piece);
            *self = rest;
        }
    }

    /// The text of an expression that is one string literal and no more.
    fn sole_string(&mut self) -> Option<&'a str> {
        let Token::SingleQuotedString(text) = self.next()? else { return None };
        (self.peek().is_none() || self.eat_any(&["INTO", "USING"])).then_some(text)
    }
}
