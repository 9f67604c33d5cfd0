//! Cutting and joining SQL scripts by their tokens, so that SQL which no parser here knows still goes as written.

use std::ops::Range;

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Location, Token};

use crate::warehouse::syntax;

/// All but spaces and comments, each with its bytes. `None` for text that is not SQL, which the warehouse will refuse.
fn tokens(sql: &str) -> Option<Vec<(Token, Range<usize>)>> {
    let all = syntax::tokens(sql).ok()?;
    let mut characters = sql.strip_prefix('\u{feff}').unwrap_or(sql).chars();
    let mut at = Location::new(1, 1);
    let mut offset = |wanted: Location| {
        while at < wanted {
            match characters.next() {
                Some('\n') => at = Location::new(at.line + 1, 1),
                Some(_) => at.column += 1,
                None => break,
            }
        }
        sql.len() - characters.as_str().len()
    };
    let code = all.into_iter().filter(|token| !matches!(token.token, Token::Whitespace(_)));
    Some(code.map(|token| (token.token, offset(token.span.start)..offset(token.span.end))).collect())
}

fn keyword(token: &Token) -> Keyword {
    match token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    }
}

/// Whether the text holds only comments, spaces and semicolons.
pub fn is_blank(sql: &str) -> bool {
    tokens(sql).is_some_and(|tokens| tokens.iter().all(|(token, _)| *token == Token::SemiColon))
}

/// The text without the semicolons at its end. It may still end in a comment.
pub fn unterminated(sql: &str) -> &str {
    let tokens = if sql.contains(';') { tokens(sql) } else { None };
    let first = tokens.iter().flatten().rev().take_while(|(token, _)| *token == Token::SemiColon).last();
    first.and_then(|(_, bytes)| sql.get(..bytes.start)).unwrap_or(sql).trim_end()
}

/// One script of `before`, `statement` and `after`, in which the variables of each part reach the next.
pub fn around(before: &[String], statement: &str, after: &[String]) -> String {
    fn parts(parts: &[String]) -> impl Iterator<Item = &str> {
        parts.iter().filter(|part| !is_blank(part)).map(|part| unterminated(part).trim_start())
    }
    parts(before).chain([statement]).chain(parts(after)).collect::<Vec<_>>().join("\n;\n")
}

/// The statements that set up what a query may use and write nothing: variables, temporary functions and tables.
pub fn setup(parts: &[String]) -> Vec<String> {
    use Keyword::{BEGIN, CASE, CREATE, DECLARE, FOR, IF, OR, REPLACE, SET, TEMP, TEMPORARY, WHILE};
    let mut kept = Vec::new();
    // Once a block has opened, a `SET` may be one that the script would not reach.
    let mut branched = false;
    for part in parts {
        for statement in tokens(part).unwrap_or_default().split(|(token, _)| *token == Token::SemiColon) {
            let (Some((_, first)), Some((_, last))) = (statement.first(), statement.last()) else { continue };
            let opening: Vec<Keyword> = statement.iter().take(4).map(|(token, _)| keyword(token)).collect();
            let keep = match opening.as_slice() {
                [DECLARE, ..] | [CREATE, TEMP | TEMPORARY, ..] | [CREATE, OR, REPLACE, TEMP | TEMPORARY] => true,
                [SET, ..] => !branched,
                [BEGIN | CASE | FOR | IF | WHILE, ..] => {
                    branched = true;
                    false
                }
                _ => false,
            };
            kept.extend(part.get(first.start..last.end).filter(|_| keep).map(str::to_owned));
        }
    }
    kept
}

/// Whether the query promises an order of rows: it has an `ORDER BY` outside all subqueries and windows.
pub fn is_ordered(query: &str) -> bool {
    let tokens = tokens(unterminated(query)).unwrap_or_default();
    let mut depth = 0_usize;
    let mut order_depth = None;
    // An order within parentheses counts only if they are the query's last and first tokens.
    let mut outermost = usize::MAX;
    for (place, (token, _)) in tokens.iter().enumerate() {
        match token {
            Token::LParen => depth += 1,
            Token::RParen => depth = depth.saturating_sub(1),
            _ => {
                outermost = outermost.min(depth);
                if keyword(token) == Keyword::ORDER
                    && tokens.get(place + 1).is_some_and(|(next, _)| keyword(next) == Keyword::BY)
                {
                    order_depth = Some(order_depth.map_or(depth, |known: usize| known.min(depth)));
                }
            }
        }
    }
    order_depth == Some(outermost)
}

/// Whether the script has `name` as an object of this kind, as in `CREATE FUNCTION IF NOT EXISTS name`.
pub fn names(sql: &str, kind: &str, name: &str) -> bool {
    if !sql.to_ascii_uppercase().contains(kind) {
        return false;
    }
    let tokens = tokens(sql).unwrap_or_default();
    let words =
        tokens.iter().filter(|(token, _)| !matches!(keyword(token), Keyword::IF | Keyword::NOT | Keyword::EXISTS));
    let words = words.map(|(token, _)| if let Token::Word(word) = token { word.value.as_str() } else { "" });
    words.clone().zip(words.skip(1)).any(|(word, next)| next == name && word.eq_ignore_ascii_case(kind))
}
