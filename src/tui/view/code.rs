//! Highlighting SQL. Unlike a parser's tokeniser, this takes any text, with templates and mistakes in it.

use std::sync::LazyLock;

use ratatui::text::{Line, Span};
use regex::Regex;

use crate::tui::theme::{Ink, Theme};

const KEYWORDS: &str = "all and any array as asc begin between by case cast cluster commit create cross current declare \
    default delete desc distinct drop else end except exists extract false following from full function group having if \
    in inner insert intersect interval into is join left like limit matched materialized merge not null on options or \
    order outer over partition preceding qualify range recursive replace right rows select set struct table temp then \
    true truncate unbounded union unnest update using values view when where window with";

static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let string = r#"(?s:'''.*?'''|""".*?""")|'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*""#;
    Regex::new(&format!(r"--.*|#.*|(?s:/\*.*?\*/)|{string}|`[^`\n]*`|[0-9][0-9.]*|[.@]?[A-Za-z_][A-Za-z0-9_]*")).ok()
});

fn ink(token: &str) -> Ink {
    match token.as_bytes().first() {
        Some(b'-' | b'#' | b'/') => Ink::Muted,
        Some(b'\'' | b'"') => Ink::String,
        Some(b'`' | b'@') => Ink::Accent,
        Some(b'0'..=b'9') => Ink::Number,
        _ if KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(token)) => Ink::Keyword,
        _ => Ink::Text,
    }
}

pub fn lines(theme: &Theme, code: &str, is_sql: bool) -> Vec<Line<'static>> {
    let code = code.trim_matches(['\n', '\r']).replace('\t', "    ").replace(|c: char| c.is_control() && c != '\n', "");
    let mut lines = vec![Line::default()];
    let mut add = |text: &str, ink: Ink| {
        for (index, piece) in text.split('\n').enumerate() {
            lines.extend((index > 0).then(Line::default));
            if let Some(line) = lines.last_mut().filter(|_| !piece.is_empty()) {
                line.push_span(Span::styled(piece.to_owned(), theme.style(ink)));
            }
        }
    };
    let mut done = 0;
    for token in TOKEN.iter().filter(|_| is_sql).flat_map(|token| token.find_iter(&code)) {
        add(&code[done..token.start()], Ink::Text);
        add(token.as_str(), ink(token.as_str()));
        done = token.end();
    }
    add(&code[done..], Ink::Text);
    lines
}
