//! Splitting a SQLX file into its blocks, its SQL and the JavaScript inside them.
//!
//! It reads as the official lexer does, except where that one misreads: `config{` with no space is a block here, and a
//! lone quote in a `#` comment opens no string.

use std::ops::Range;

use super::js_scan;

/// Byte offsets into the file.
pub type Span = Range<usize>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(Span),
    Comment(Span),
    /// With its `${` and `}`.
    Placeholder(Span),
    /// A placeholder between double quotes, whose backslashes Dataform keeps as they are written.
    RawPlaceholder(Span),
}

impl Piece {
    pub fn span(&self) -> &Span {
        let (Self::Text(span) | Self::Comment(span) | Self::Placeholder(span) | Self::RawPlaceholder(span)) = self;
        span
    }
}

pub type Statement = Vec<Piece>;

#[derive(Debug, Default)]
pub struct Sqlx {
    /// With its braces.
    pub config: Option<Span>,
    /// Without their braces.
    pub scripts: Vec<Span>,
    pub body: Vec<Statement>,
    pub incremental_where: Vec<Statement>,
    pub pre_operations: Vec<Statement>,
    pub post_operations: Vec<Statement>,
    pub inputs: Vec<(Vec<String>, Vec<Statement>)>,
}

#[derive(Debug)]
pub struct SyntaxError {
    pub offset: usize,
    pub message: String,
}

const BLOCKS: [&str; 6] = ["config", "js", "incremental_where", "pre_operations", "post_operations", "input"];

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    /// Where the text that is in no piece yet begins.
    pending: usize,
    /// The end of the `#` comment that was seen last.
    hash_end: usize,
    /// Before this offset a quote opens no string. Like `unclosed_comment`, it keeps a failed search from being repeated.
    plain_quotes_end: usize,
    unclosed_comment: bool,
    scanner: js_scan::Scanner<'a>,
    file: Sqlx,
}

pub fn parse(text: &str) -> Result<Sqlx, SyntaxError> {
    let mut lexer = Lexer {
        text,
        at: 0,
        pending: 0,
        hash_end: 0,
        plain_quotes_end: 0,
        unclosed_comment: false,
        scanner: js_scan::Scanner::new(text),
        file: Sqlx::default(),
    };
    lexer.file.body = lexer.statements(None)?;
    Ok(lexer.file)
}

fn unclosed(what: &str, offset: usize) -> SyntaxError {
    SyntaxError { offset, message: format!("this `{what}` has no closing `}}`") }
}

impl Lexer<'_> {
    fn rest(&self) -> &[u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn line_end(&self) -> usize {
        memchr::memchr(b'\n', self.rest()).map_or(self.text.len(), |offset| self.at + offset)
    }

    /// Ends the pending text at `end`, and goes on from `next`.
    fn cut(&mut self, statement: &mut Statement, end: usize, next: usize) {
        if self.pending < end {
            statement.push(Piece::Text(self.pending..end));
        }
        (self.pending, self.at) = (next, next);
    }

    fn piece(&mut self, statement: &mut Statement, piece: fn(Span) -> Piece, end: usize) {
        let start = self.at;
        self.cut(statement, start, end);
        statement.push(piece(start..end));
    }

    /// Reads to the end of the file, or of the block that is given with its offset.
    fn statements(&mut self, block: Option<(&str, usize)>) -> Result<Vec<Statement>, SyntaxError> {
        let mut done = Vec::new();
        let mut statement = Statement::new();
        loop {
            match self.rest() {
                [] => match block {
                    Some((name, offset)) => return Err(unclosed(&format!("{name} {{"), offset)),
                    None => break self.cut(&mut statement, self.text.len(), self.text.len()),
                },
                [b'}', ..] if block.is_some() => break self.cut(&mut statement, self.at, self.at + 1),
                [b'-', b'-', ..] => {
                    let end = self.line_end();
                    if self.text[self.at..end].trim_end() == "---" {
                        let before = self.text[self.pending..self.at].trim_end_matches([' ', '\t']);
                        self.cut(&mut statement, self.pending + before.len(), end);
                        done.push(std::mem::take(&mut statement));
                    } else {
                        self.piece(&mut statement, Piece::Comment, end);
                    }
                }
                [b'/', b'*', after @ ..] if !self.unclosed_comment => match memchr::memmem::find(after, b"*/") {
                    Some(length) => self.piece(&mut statement, Piece::Comment, self.at + length + 4),
                    None => self.unclosed_comment = true,
                },
                [b'$', b'{', ..] => self.placeholder(&mut statement, Piece::Placeholder)?,
                [b'#', ..] if self.at >= self.hash_end => self.hash_end = self.line_end(),
                [quote @ (b'\'' | b'"'), ..] => self.string(&mut statement, *quote)?,
                [b'c' | b'j' | b'i' | b'p', ..] if block.is_none() => self.block(&mut statement)?,
                _ => self.at += 1,
            }
        }
        done.push(statement);
        Ok(done)
    }

    fn placeholder(&mut self, statement: &mut Statement, piece: fn(Span) -> Piece) -> Result<(), SyntaxError> {
        let end = self.scanner.block_end(self.at + 2).ok_or_else(|| unclosed("${", self.at))?;
        self.piece(statement, piece, end);
        Ok(())
    }

    fn string(&mut self, statement: &mut Statement, quote: u8) -> Result<(), SyntaxError> {
        let start = self.at;
        if start < self.hash_end
            && (start < self.plain_quotes_end || js_scan::string_end(self.text.as_bytes(), start).is_none())
        {
            self.plain_quotes_end = self.hash_end;
            self.at += 1;
            return Ok(());
        }
        let triple = [quote; 3];
        let delimiter = if self.rest().starts_with(&triple) { &triple[..] } else { &triple[..1] };
        self.at += delimiter.len();
        loop {
            match self.rest() {
                [] => return Ok(()),
                [b'\\', b'\\', ..] => self.at += 2,
                [b'\\', next, ..] if [*next] == delimiter => self.at += 2,
                [b'$', b'{', ..] if delimiter == b"\"" => self.placeholder(statement, Piece::RawPlaceholder)?,
                [b'$', b'{', ..] => self.placeholder(statement, Piece::Placeholder)?,
                [b'\n', after @ ..] if delimiter.len() == 1 && after.starts_with(b"config {") => {
                    let message = "this quote is not closed, so it would hide the config block below".to_owned();
                    return Err(SyntaxError { offset: start, message });
                }
                rest if rest.starts_with(delimiter) => {
                    self.at += delimiter.len();
                    return Ok(());
                }
                _ => self.at += 1,
            }
        }
    }

    /// Reads the block that starts here, or else steps over one letter.
    fn block(&mut self, statement: &mut Statement) -> Result<(), SyntaxError> {
        let start = self.at;
        let Some((name, labels, inside)) = self.block_head() else {
            self.at += 1;
            return Ok(());
        };
        self.cut(statement, start, inside);
        if let "config" | "js" = name {
            let end = self.scanner.block_end(inside).ok_or_else(|| unclosed(&format!("{name} {{"), start))?;
            (self.pending, self.at) = (end, end);
            match name {
                "config" => self.file.config = Some(inside - 1..end),
                _ => self.file.scripts.push(inside..end - 1),
            }
            return Ok(());
        }
        let statements = self.statements(Some((name, start)))?;
        match name {
            "pre_operations" => self.file.pre_operations = statements,
            "post_operations" => self.file.post_operations = statements,
            _ if statements.len() > 1 => {
                let message = format!("an `{name}` block holds one statement, so it cannot have `---`");
                return Err(SyntaxError { offset: start, message });
            }
            "input" => self.file.inputs.push((labels, statements)),
            _ => self.file.incremental_where = statements,
        }
        Ok(())
    }

    /// The name and labels of a block that starts here, and the offset after its `{`.
    fn block_head(&self) -> Option<(&'static str, Vec<String>, usize)> {
        let name = BLOCKS.into_iter().find(|name| self.rest().starts_with(name.as_bytes()))?;
        let mut rest = &self.text[self.at + name.len()..];
        let mut labels = Vec::new();
        while name == "input" && labels.len() < 3 {
            let list = if labels.is_empty() { Some(rest) } else { rest.trim_start().strip_prefix(',') };
            let Some(list) = list else { break };
            let (label, after) = list.trim_start().strip_prefix('"')?.split_once('"')?;
            labels.push(label.to_owned());
            rest = after;
        }
        let inside = rest.trim_start().strip_prefix('{')?;
        let starts_line = || {
            let before = self.text[..self.at].trim_end_matches([' ', '\t']);
            before.is_empty() || before.ends_with(['\n', '}'])
        };
        (rest.starts_with(" {") || starts_line()).then_some((name, labels, self.text.len() - inside.len()))
    }
}
