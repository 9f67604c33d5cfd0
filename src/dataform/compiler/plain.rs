//! A SQLX file with no logic in it, as JSON for `js/plain.js`. Reading that takes a fraction of the time of compiling
//! the file's JavaScript. Whatever is in doubt is left to the compiler.

use serde::de::IgnoredAny;

use super::sqlx::{Piece, Sqlx, Statement};

const CALLS: [&str; 6] = ["ref", "resolve", "self", "name", "schema", "database"];

/// `None` unless the config is a literal, and each `${…}` is one of `CALLS` on literals.
pub fn translate(name: &str, text: &str, file: &Sqlx) -> Option<String> {
    if !file.scripts.is_empty() || !file.inputs.is_empty() || !file.incremental_where.is_empty() {
        return None;
    }
    let piece = |piece: &Piece| match (piece, &text[piece.span().clone()]) {
        (Piece::Comment(_), written) if written.contains('\\') => None,
        (Piece::Text(_) | Piece::Comment(_), written) => quoted(written),
        (Piece::Placeholder(_) | Piece::RawPlaceholder(_), written) => call(&written[2..written.len() - 1]),
    };
    let statements = |all: &[Statement]| list(all.iter().map(|statement| list(statement.iter().map(piece))));
    let config = literal(file.config.clone().map_or("{}", |span| &text[span]));
    let blocks = [&file.body, &file.pre_operations, &file.post_operations].into_iter().map(|block| statements(block));
    list([quoted(name), config].into_iter().chain(blocks))
}

fn quoted(text: &str) -> Option<String> {
    serde_json::to_string(text).ok()
}

fn list(items: impl Iterator<Item = Option<String>>) -> Option<String> {
    Some(format!("[{}]", items.collect::<Option<Vec<_>>>()?.join(",")))
}

fn call(code: &str) -> Option<String> {
    let (name, arguments) = code.trim_ascii().strip_suffix(')')?.split_once('(')?;
    let name = CALLS.into_iter().find(|known| *known == name)?;
    Some(format!("[\"{name}\",{}]", literal(&format!("[{arguments}]"))?))
}

/// The JSON for a JavaScript literal that differs from it only by bare keys, single quotes and trailing commas.
fn literal(code: &str) -> Option<String> {
    // As a key, JavaScript and JSON read it differently.
    if code.contains("__proto__") {
        return None;
    }
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut json = String::with_capacity(2 * code.len());
    let mut rest = code.trim_ascii_start();
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '{' | '[' | ':' | ',' | ']' | '}' => {
                if matches!(first, ']' | '}') && json.ends_with(',') && !json.ends_with("[,") && !json.ends_with("{,") {
                    json.pop();
                }
                json.push(first);
                1
            }
            '"' | '\'' => {
                let (text, _) = rest[1..].split_once(first).filter(|(text, _)| !text.contains(['\\', '\n']))?;
                json += &quoted(text)?;
                text.len() + 2
            }
            _ if is_word(first) => {
                let (word, after) = rest.split_at(rest.find(|c| !is_word(c))?);
                let is_key = !first.is_ascii_digit() && after.trim_ascii_start().starts_with(':');
                json.extend(if is_key { ["\"", word, "\""] } else { ["", word, " "] });
                word.len()
            }
            _ => return None,
        };
        rest = rest[length..].trim_ascii_start();
    }
    serde_json::from_str::<IgnoredAny>(&json).ok().map(|_| json)
}
