//! GoogleSQL that sqlparser has no rule for: respelled as tokens that it reads the same way, or refused by name.
//!
//! Each token keeps its offset into the text.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Whitespace};

use super::dialect::is_reserved;

const BLANK: Token = Token::Whitespace(Whitespace::Space);

fn is(token: &Token, words: &[&str]) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none() && words.iter().any(|known| word.value.eq_ignore_ascii_case(known)))
}

fn is_path(first: &Token, second: &Token) -> bool {
    matches!(first, Token::Word(word) if word.quote_style.is_some() || *second == Token::Period)
}

/// The error names what has no tree here.
pub fn respell(tokens: &mut Vec<TokenWithSpan>, offsets: &mut Vec<usize>) -> Result<(), String> {
    let code: Vec<usize> = (0..tokens.len()).filter(|at| tokens[*at].token != BLANK).collect();
    let (mut literal, mut insertions) = (None, null_treatments(tokens, &code));
    for (place, &at) in code.iter().enumerate() {
        let after_dot = place > 0 && tokens[code[place - 1]].token == Token::Period;
        let ahead = |count: usize| code.get(place + count).map_or(&Token::EOF, |at| &tokens[*at].token);
        let first = ahead(0);
        let outer = usize::from(is(ahead(1), &["OUTER"]));
        let before_set =
            is(first, &["FULL", "LEFT", "INNER"]) && is(ahead(1 + outer), &["UNION", "EXCEPT", "INTERSECT"]);
        let full_by_name =
            before_set && is(first, &["FULL"]) && is(ahead(2 + outer), &["ALL"]) && is(ahead(3 + outer), &["BY"]);
        let refused = match (first, ahead(1)) {
            (_, Token::LParen) if is(ahead(2), &["MODEL", "TABLE"]) && is_path(ahead(3), ahead(4)) => {
                Some(format!("passing a table or model to {first}"))
            }
            _ if after_dot => None,
            _ if before_set && !full_by_name => Some(format!("{first} before a set operation")),
            (_, second) if is(first, &["ALL", "DISTINCT"]) && is(second, &["CORRESPONDING", "STRICT"]) && place > 0 => {
                is(&tokens[code[place - 1]].token, &["UNION", "EXCEPT", "INTERSECT"])
                    .then(|| "CORRESPONDING".to_owned())
            }
            (_, Token::LParen) if is(first, &["WITH"]) => Some("the WITH expression".to_owned()),
            (_, Token::LParen) if is(first, &["MATCH_RECOGNIZE"]) => Some("MATCH_RECOGNIZE".to_owned()),
            (_, Token::Lt) if is(first, &["RANGE"]) => Some("the type RANGE".to_owned()),
            (_, Token::LParen) if is(first, &["STRUCT"]) && *ahead(2) == Token::RParen => {
                Some("a STRUCT with no fields".to_owned())
            }
            _ => None,
        };
        if let Some(what) = refused {
            let start = tokens[at].span.start;
            return Err(format!("the embedded warehouse does not support {what} at [{}:{}]", start.line, start.column));
        }
        if is(first, &["WITH"]) && is(ahead(1), &["OFFSET"]) {
            insertions.extend(unnest(tokens, &code[..place]).into_iter().flatten());
            // sqlparser would take the `LEFT` of a join that follows for the offset's alias.
            if matches!(ahead(2), Token::Word(word) if is_reserved(word.keyword) && word.keyword != Keyword::AS) {
                insertions.extend(["AS", "offset"].map(|word| (code[place + 2], Token::make_keyword(word))));
            }
        }
        if full_by_name {
            // `UNION BY NAME` is no GoogleSQL, so it can stand for `FULL OUTER UNION ALL BY NAME`.
            [0, outer, 2 + outer].into_iter().for_each(|count| tokens[code[place + count]].token = BLANK);
        } else if is(first, &["FROM", "JOIN", "TABLE", "INTO", "VIEW"]) && !after_dot {
            code.get(place + 1).into_iter().for_each(|next| quote_path(&mut tokens[*next..]));
        }
        // Other dialects have a use for these, and GoogleSQL's queries have none.
        if let Token::Word(word) = &mut tokens[at].token
            && matches!(word.keyword, Keyword::TOP | Keyword::TABLE | Keyword::VALUES)
        {
            word.keyword = Keyword::NoKeyword;
        }
        // Strings that follow each other are one.
        match (tokens[at].token.clone(), literal) {
            (Token::SingleQuotedString(more), Some(start)) => {
                tokens[at].token = BLANK;
                let first: &mut TokenWithSpan = &mut tokens[start];
                if let Token::SingleQuotedString(text) = &mut first.token {
                    *text += &more;
                }
            }
            (token, _) => literal = matches!(token, Token::SingleQuotedString(_)).then_some(at),
        }
    }
    if !insertions.is_empty() {
        let added = insertions.into_iter().map(|(at, token)| (offsets[at], TokenWithSpan::new(token, tokens[at].span)));
        let mut all: Vec<_> = added.collect();
        all.extend(offsets.drain(..).zip(tokens.drain(..)));
        all.sort_by_key(|(offset, _)| *offset);
        (*offsets, *tokens) = all.into_iter().unzip();
    }
    Ok(())
}

/// Turns `ARRAY_AGG(F(x) IGNORE NULLS)`, where sqlparser gives the modifier to `F`, into `ARRAY_AGG(F(x)) IGNORE NULLS`.
/// The result is what is left to insert before which token.
fn null_treatments(tokens: &mut [TokenWithSpan], code: &[usize]) -> Vec<(usize, Token)> {
    let (mut open, mut insertions) = (Vec::<Option<Token>>::new(), Vec::new());
    for (place, &at) in code.iter().enumerate() {
        let ahead = |count: usize| code.get(place + count).map_or(&Token::EOF, |at| &tokens[*at].token);
        let ends_arguments = is(ahead(0), &["IGNORE", "RESPECT"])
            && is(ahead(1), &["NULLS"])
            && (*ahead(2) == Token::RParen || is(ahead(2), &["HAVING", "ORDER", "LIMIT"]));
        if tokens[at].token == Token::LParen {
            open.push(None);
        } else if tokens[at].token == Token::RParen {
            if let Some(treatment) = open.pop().flatten() {
                insertions.extend([(at, Token::RParen), (at, treatment)]);
                tokens[at].token = Token::make_keyword("NULLS");
            }
        } else if ends_arguments && let Some(treatment) = open.last_mut() {
            *treatment = Some(std::mem::replace(&mut tokens[at].token, BLANK));
            tokens[code[place + 1]].token = BLANK;
        }
    }
    insertions
}

/// What to insert before which token, so that `orders.items AS item` before `WITH OFFSET` is read as an `UNNEST`.
fn unnest(tokens: &[TokenWithSpan], before: &[usize]) -> Option<Vec<(usize, Token)>> {
    let back =
        |count: usize| before.len().checked_sub(count).map(|place| (before[place], &tokens[before[place]].token));
    let is_word = |count| matches!(back(count), Some((_, Token::Word(_))));
    let is_dot = |count| matches!(back(count), Some((_, Token::Period)));
    let last = (1..=3).find(|count| (1..=*count).all(is_word) && is_dot(count + 1))?;
    let first = (last..).step_by(2).find(|count| !is_dot(count + 1)).filter(|count| is_word(*count))?;
    let (start, (end, name)) = (back(first)?.0, back(last)?);
    let mut insertions = vec![(start, Token::make_keyword("UNNEST")), (start, Token::LParen), (end + 1, Token::RParen)];
    insertions.extend((last == 1).then(|| (end + 1, name.clone())));
    Some(insertions)
}

/// Puts backticks around a table's name such as `logs.events_*` or `acme-2b.raw.2024_orders`.
fn quote_path(tokens: &mut [TokenWithSpan]) {
    let is_word = |token: &Token| matches!(token, Token::Word(word) if word.quote_style.is_none());
    let in_path = |token: &Token| {
        is_word(token) || matches!(token, Token::Number(..) | Token::Minus | Token::Period | Token::Mul)
    };
    let length = tokens.iter().take(64).take_while(|token| in_path(&token.token)).count();
    let path = &mut tokens[..length];
    let text: String = path.iter().map(|token| token.token.to_string()).collect();
    let runs_on = path.windows(2).any(|pair| matches!(pair[0].token, Token::Number(..)) && is_word(&pair[1].token));
    if text.contains('.') && (runs_on || text.ends_with('*')) && path.first().is_some_and(|first| is_word(&first.token))
    {
        path.iter_mut().for_each(|token| token.token = BLANK);
        path[0].token = Token::make_word(&text, Some('`'));
    }
}
