//! GoogleSQL's tokens. sqlparser's tokenizer reads escapes and raw strings as other dialects do, which changes values.

use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Whitespace};

use super::MAX_BYTES;

/// The tokens, and the byte offset of each. Strings are unescaped, and a bytes literal holds hexadecimal digits.
/// `@name` and `@@name` are placeholders, and so is each `?`, with its number.
pub fn lex(sql: &str) -> Result<(Vec<TokenWithSpan>, Vec<usize>), String> {
    if sql.len() > MAX_BYTES {
        return Err(format!("the SQL is longer than the limit of {} MiB", MAX_BYTES >> 20));
    }
    let (mut tokens, mut offsets) = (Vec::<TokenWithSpan>::new(), Vec::new());
    let (mut at, mut positions) = (Location::new(1, 1), 1..);
    let mut rest = sql.strip_prefix('\u{feff}').unwrap_or(sql);
    while !rest.is_empty() {
        let after_name =
            matches!(tokens.last().map(|last| &last.token), Some(Token::Word(_) | Token::RParen | Token::RBracket));
        let (token, length) =
            next(rest, after_name).map_err(|cause| format!("syntax error: {cause} at [{}:{}]", at.line, at.column))?;
        let token = match token {
            Token::Placeholder(name) if name == "?" => {
                Token::Placeholder(format!("?{}", positions.next().unwrap_or(0)))
            }
            other => other,
        };
        let (text, after) = rest.split_at(length);
        let start = at;
        for character in text.chars() {
            at = if character == '\n' { Location::new(at.line + 1, 1) } else { Location::new(at.line, at.column + 1) };
        }
        offsets.push(sql.len() - rest.len());
        tokens.push(TokenWithSpan::new(token, Span::new(start, at)));
        rest = after;
    }
    Ok((tokens, offsets))
}

fn run(text: &str, mut accept: impl FnMut(char) -> bool) -> usize {
    text.find(|character| !accept(character)).unwrap_or(text.len())
}

fn in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn next(text: &str, after_name: bool) -> Result<(Token, usize), String> {
    let blank = |length| Ok((Token::Whitespace(Whitespace::Space), length));
    let one = |token| Ok((token, 1));
    let two = |token| Ok((token, 2));
    match text.as_bytes() {
        [b'#', ..] | [b'-', b'-', ..] => blank(run(text, |character| character != '\n' && character != '\r')),
        [b'/', b'*', ..] => blank(text[2..].find("*/").ok_or("unclosed comment")? + 4),
        [b'\'' | b'"' | b'`', ..] => quoted(text, ""),
        [b'0'..=b'9', ..] => number(text),
        [b'.', b'0'..=b'9', ..] if !after_name => number(text),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
            let (word, after) = text.split_at(run(text, in_word));
            let prefix = ["r", "b", "rb", "br"].into_iter().find(|prefix| word.eq_ignore_ascii_case(prefix));
            match prefix {
                Some(prefix) if after.starts_with(['\'', '"']) => quoted(text, prefix),
                _ => Ok((Token::make_word(word, None), word.len())),
            }
        }
        [b'@', b'`', ..] => {
            let length = text[2..].find('`').ok_or("unclosed identifier")?;
            Ok((Token::Placeholder(format!("@{}", &text[2..2 + length])), length + 3))
        }
        [b'@', second, ..] if *second == b'@' || in_word(char::from(*second)) => {
            let length = 2 + run(&text[2..], |character| in_word(character) || (*second == b'@' && character == '.'));
            Ok((Token::Placeholder(text[..length].to_owned()), length))
        }
        [b'<', b'=', ..] => two(Token::LtEq),
        [b'>', b'=', ..] => two(Token::GtEq),
        [b'<', b'>', ..] | [b'!', b'=', ..] => two(Token::Neq),
        [b'<', b'<', ..] => two(Token::ShiftLeft),
        [b'>', b'>', ..] => two(Token::ShiftRight),
        [b'|', b'|', ..] => two(Token::StringConcat),
        [b'|', b'>', ..] => two(Token::VerticalBarRightAngleBracket),
        [b'=', b'>', ..] => two(Token::RArrow),
        [b'-', b'>', ..] => two(Token::Arrow),
        [b'<', ..] => one(Token::Lt),
        [b'>', ..] => one(Token::Gt),
        [b'=', ..] => one(Token::Eq),
        [b'+', ..] => one(Token::Plus),
        [b'-', ..] => one(Token::Minus),
        [b'*', ..] => one(Token::Mul),
        [b'/', ..] => one(Token::Div),
        [b'(', ..] => one(Token::LParen),
        [b')', ..] => one(Token::RParen),
        [b'[', ..] => one(Token::LBracket),
        [b']', ..] => one(Token::RBracket),
        [b',', ..] => one(Token::Comma),
        [b'.', ..] => one(Token::Period),
        [b';', ..] => one(Token::SemiColon),
        [b':', ..] => one(Token::Colon),
        [b'&', ..] => one(Token::Ampersand),
        [b'|', ..] => one(Token::Pipe),
        [b'^', ..] => one(Token::Caret),
        [b'~', ..] => one(Token::Tilde),
        [b'?', ..] => one(Token::Placeholder("?".to_owned())),
        _ => match run(text, char::is_whitespace) {
            0 => Ok(text.chars().next().map_or((Token::EOF, 0), |other| (Token::Char(other), other.len_utf8()))),
            length => blank(length),
        },
    }
}

fn number(text: &str) -> Result<(Token, usize), String> {
    let digits = |from: usize| from + run(&text[from..], |character| character.is_ascii_digit());
    if let [b'0', b'x' | b'X', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..] = text.as_bytes() {
        let length = 2 + run(&text[2..], |character| character.is_ascii_hexdigit());
        let value = u64::from_str_radix(&text[2..length], 16).map_err(|_| "the integer is too large")?;
        return Ok((Token::Number(value.to_string(), false), length));
    }
    let mut length = digits(0);
    if text[length..].starts_with('.') {
        length = digits(length + 1);
    }
    match &text.as_bytes()[length..] {
        [b'e' | b'E', b'0'..=b'9', ..] => length = digits(length + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => length = digits(length + 2),
        _ => {}
    }
    Ok((Token::Number(text[..length].to_owned(), false), length))
}

fn quoted(text: &str, prefix: &str) -> Result<(Token, usize), String> {
    let (raw, bytes) = (prefix.contains('r'), prefix.contains('b'));
    let body = &text[prefix.len()..];
    let quote = &body[..if body.starts_with("'''") || body.starts_with("\"\"\"") { 3 } else { 1 }];
    let mut rest = &body[quote.len()..];
    let mut value = Vec::new();
    let unclosed = || format!("unclosed {}", if quote == "`" { "identifier" } else { "string" });
    while !rest.starts_with(quote) {
        let mut characters = rest.chars();
        let mut length = match characters.next() {
            Some('\n' | '\r') if quote.len() == 1 => return Err(unclosed()),
            Some(character) => character.len_utf8(),
            None => return Err(unclosed()),
        };
        if let Some(after) = rest.strip_prefix('\r') {
            length += usize::from(after.starts_with('\n'));
            value.push(b'\n');
        } else if rest.starts_with('\\') && !raw {
            length += escape(&rest[1..], bytes, &mut value).ok_or("illegal escape sequence")?;
        } else {
            if rest.starts_with('\\') {
                length += characters.next().map_or(0, char::len_utf8);
            }
            value.extend(rest[..length].bytes());
        }
        rest = &rest[length..];
    }
    let token = match bytes {
        true => Token::SingleQuotedByteStringLiteral(value.iter().map(|byte| format!("{byte:02x}")).collect()),
        false => {
            let value = String::from_utf8(value).map_err(|error| error.to_string())?;
            match quote {
                "`" if value.is_empty() || value.contains('\0') => return Err("invalid identifier".to_owned()),
                "`" => Token::make_word(&value, Some('`')),
                _ => Token::SingleQuotedString(value),
            }
        }
    };
    Ok((token, text.len() - rest.len() + quote.len()))
}

/// Appends what the text after a backslash stands for, and returns its length.
fn escape(text: &str, bytes: bool, value: &mut Vec<u8>) -> Option<usize> {
    let code = |from: usize, to: usize, radix: u32| {
        let digits = text.get(from..to).filter(|digits| digits.chars().all(|digit| digit.is_digit(radix)))?;
        Some((u32::from_str_radix(digits, radix).ok()?, to))
    };
    let (code, length) = match text.chars().next()? {
        'a' => (7, 1),
        'b' => (8, 1),
        'f' => (12, 1),
        'n' => (10, 1),
        'r' => (13, 1),
        't' => (9, 1),
        'v' => (11, 1),
        same @ ('\\' | '?' | '"' | '\'' | '`') => (u32::from(same), 1),
        '0'..='3' => code(0, 3, 8)?,
        'x' | 'X' => code(1, 3, 16)?,
        'u' if !bytes => code(1, 5, 16)?,
        'U' if !bytes => code(1, 9, 16)?,
        _ => return None,
    };
    match bytes {
        true => value.push(u8::try_from(code).ok()?),
        false => value.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes()),
    }
    Some(length)
}
