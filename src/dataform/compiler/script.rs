//! Writing a SQLX file as the JavaScript that defines its action, and keeping where each line came from.

use serde_json::json;

use super::files::{Files, stem};
use super::plain;
use super::report::{Place, Report};
use super::sqlx::{self, Piece, Span, Statement, SyntaxError};

/// What SQL can call without `ctx.` before it.
const CONTEXT: [&str; 8] = ["self", "ref", "resolve", "name", "when", "incremental", "schema", "database"];

/// Each input repeats the `js` blocks, so a file's script could otherwise grow as the square of its size.
const MAX_SCRIPT_BYTES: usize = 128 << 20;

pub struct Script {
    pub body: Body,
    /// The line of the config block.
    pub line: usize,
}

pub enum Body {
    Code(String, LineMap),
    /// JSON, for a file that needs no code of its own.
    Plain(String),
}

/// Pairs of a line of the script and the line of the file, at each place where the two stop going in step.
pub struct LineMap(Vec<(usize, usize)>);

impl LineMap {
    pub fn source_line(&self, line: usize) -> usize {
        let segment = self.0.iter().rfind(|(start, _)| *start <= line);
        segment.map_or(1, |(start, source)| source + (line - start))
    }
}

struct Writer<'a> {
    text: &'a str,
    newlines: Vec<usize>,
    code: String,
    /// The line that `code` has reached, and the line of the file that it stands for.
    line: usize,
    source_line: usize,
    lines: Vec<(usize, usize)>,
}

/// Reads and translates a file from `Files::list` or `Files::real`.
pub(super) fn read(files: &Files, file: &str, may_be_plain: bool) -> Result<Script, Report> {
    let script = translate(stem(file), &files.text(file)?, may_be_plain);
    script.map_err(|(line, message)| Report::new(Place::line(file, line), message))
}

/// The error is a line and a cause.
pub fn translate(name: &str, text: &str, may_be_plain: bool) -> Result<Script, (usize, String)> {
    let newlines = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let mut writer = Writer { text, newlines, code: String::new(), line: 1, source_line: 1, lines: Vec::new() };
    let file = sqlx::parse(text).map_err(|SyntaxError { offset, message }| (writer.line_at(offset), message))?;
    let line = file.config.as_ref().map_or(1, |config| writer.line_at(config.start));
    if may_be_plain && let Some(json) = plain::translate(name, text, &file) {
        return Ok(Script { body: Body::Plain(json), line });
    }
    (writer.source_line, writer.lines) = (line, vec![(1, line)]);

    writer.code.reserve(text.len() + 400);
    writer.code += &format!("dataform.sqlxAction({{sqlxConfig:{{name:{},type:\"operations\"", json!(name));
    if let Some(config) = &file.config {
        writer.code += ",...";
        writer.copy(config, "\n", String::push_str);
    }
    writer.code += &format!("}},sqlStatementCount:{}", file.body.len());

    let uses = |name: &str, statements: &[Statement]| {
        let is_code = |piece: &&Piece| matches!(piece, Piece::Placeholder(_) | Piece::RawPlaceholder(_));
        let placeholders = statements.iter().flatten().filter(is_code).map(Piece::span);
        placeholders.chain(&file.scripts).any(|span| text[span.clone()].contains(name))
    };
    for (key, statements, is_list) in [
        ("sqlContextable", &file.body, true),
        ("incrementalWhereContextable", &file.incremental_where, false),
        ("preOperationsContextable", &file.pre_operations, true),
        ("postOperationsContextable", &file.post_operations, true),
    ] {
        if !statements.is_empty() {
            writer.code.extend([",", key, ":ctx=>{"]);
            let evaluates = uses("eval", statements);
            for name in CONTEXT.into_iter().filter(|name| evaluates || uses(name, statements)) {
                writer.code.extend(["const ", name, "=ctx.", name, "?.bind(ctx);"]);
            }
            writer.function_body(&file.scripts, statements, is_list);
        }
    }

    writer.code += ",inputContextables:[";
    for (labels, statements) in &file.inputs {
        writer.code += &format!("{{refName:{},contextable:ctx=>{{", json!(labels));
        writer.function_body(&file.scripts, statements, false);
        writer.code += "},";
        if writer.code.len() > MAX_SCRIPT_BYTES {
            return Err((line, "its `js` blocks are too large to be run for so many inputs".to_owned()));
        }
    }
    writer.code += "]})";
    Ok(Script { body: Body::Code(writer.code, LineMap(writer.lines)), line })
}

impl Writer<'_> {
    fn line_at(&self, offset: usize) -> usize {
        1 + self.newlines.partition_point(|newline| *newline < offset)
    }

    /// Copies a span, first starting a new line with `line_break` if the span is from another line of the file.
    fn copy(&mut self, span: &Span, line_break: &str, write: fn(&mut String, &str)) {
        let (first, last) = (self.line_at(span.start), self.line_at(span.end));
        if first != self.source_line {
            self.code += line_break;
            self.line += 1;
            self.lines.push((self.line, first));
        }
        write(&mut self.code, &self.text[span.clone()]);
        self.line += last - first;
        self.source_line = last;
    }

    fn function_body(&mut self, scripts: &[Span], statements: &[Statement], is_list: bool) {
        // An inner block, so that a `js` block may reuse a name of the context.
        self.code += "{";
        for script in scripts {
            self.copy(script, "\n", String::push_str);
        }
        self.code += if is_list { ";return[" } else { ";return(" };
        for (index, statement) in statements.iter().enumerate() {
            self.code += if index == 0 { "`" } else { ",`" };
            for piece in statement {
                let write = match piece {
                    Piece::Text(_) => write_text,
                    Piece::Comment(_) => write_comment,
                    Piece::Placeholder(_) => String::push_str,
                    Piece::RawPlaceholder(_) => |code: &mut String, text: &str| *code += &text.replace('\\', "\\\\"),
                };
                // In a template, a line break after a backslash adds nothing to the text.
                self.copy(piece.span(), "\\\n", write);
            }
            self.code += "`";
        }
        self.code += if is_list { "]}}" } else { ")}}" };
    }
}

fn write_text(code: &mut String, text: &str) {
    let mut written = 0;
    for at in memchr::memchr3_iter(b'\\', b'`', b'$', text.as_bytes()) {
        code.extend([&text[written..at], "\\"]);
        written = at;
    }
    code.push_str(&text[written..]);
}

/// The official compiler lets JavaScript read a comment's backslashes, so `\d` there becomes `d`. The same is done
/// here, for the same SQL, but never where that is a syntax error or would move the end of the comment.
fn write_comment(code: &mut String, text: &str) {
    let is_line = text.starts_with("--");
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        write_text(code, before);
        let is_read = |next: char| match next {
            'u' | 'x' | '`' | '$' | '\n' | '*' | '/' | '0'..='9' => false,
            'n' | 'r' => !is_line || after[1..].trim_start().is_empty(),
            _ => true,
        };
        let escaped = after.chars().next().filter(|next| is_read(*next));
        code.extend(['\\', escaped.unwrap_or('\\')]);
        rest = &after[escaped.map_or(0, char::len_utf8)..];
    }
    write_text(code, rest);
}
