//! Another tool's text with its variables marked, so that it can be split like plain text and then be written out as
//! a template or as a shell script.

use crate::model::Vars;

const OPEN: char = '\u{1}';
const CLOSE: char = '\u{2}';

/// A variable that holds `$`. Templates have no escape, so this is how one spells a literal `${`.
pub const DOLLAR: &str = "dollar";

pub fn literal(text: &str) -> String {
    text.replace([OPEN, CLOSE], "")
}

pub fn variable(name: &str) -> String {
    format!("{OPEN}{}{CLOSE}", literal(name))
}

/// Each run of plain text, with the variable that follows it.
fn pieces(marked: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    marked.split(CLOSE).map(|piece| piece.split_once(OPEN).map_or((piece, None), |(text, name)| (text, Some(name))))
}

pub fn names(marked: &str) -> impl Iterator<Item = &str> {
    pieces(marked).filter_map(|(_, name)| name)
}

pub fn is_fixed(marked: &str) -> bool {
    !marked.contains(OPEN)
}

/// With each variable replaced by what `value` gives for it, if anything.
pub fn resolve(marked: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut resolved = String::new();
    for (text, name) in pieces(marked) {
        resolved.push_str(text);
        resolved.extend(name.map(|name| value(name).unwrap_or_else(|| variable(name))));
    }
    resolved
}

pub fn template(marked: &str) -> String {
    resolve(&marked.replace("${", &format!("${{{DOLLAR}}}{{")), |name| Some(format!("${{{name}}}")))
}

/// The same characters in the same places, with each variable turned into part of an identifier.
pub fn as_identifiers(marked: &str) -> String {
    resolve(marked, |name| Some("_".repeat(name.chars().count() + 2)))
}

/// A word that the shell reads back as it is.
pub fn quoted(marked: &str) -> String {
    if is_fixed(marked) {
        shell_words::quote(marked).into_owned()
    } else {
        format!("'{}'", marked.replace('\'', r"'\''"))
    }
}

/// A script that reads each variable from its environment. Those whose names the shell cannot spell go into `env`.
pub fn script(marked: &str, env: &mut Vars) -> String {
    let mut script = String::new();
    let mut quoting = super::script::Quoting::default();
    for (text, name) in pieces(marked) {
        text.chars().for_each(|c| _ = quoting.feed(c));
        script.push_str(text);
        let Some(name) = name else { continue };
        let spelled = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if spelled != name {
            env.insert(spelled.clone(), variable(name));
        }
        if script.ends_with('$') && !quoting.in_single_quotes() && !script.ends_with("\\$") {
            script.insert(script.len() - 1, '\\');
        }
        quoting.feed('x');
        script += &if quoting.in_single_quotes() { format!("'\"${{{spelled}}}\"'") } else { format!("${{{spelled}}}") };
    }
    script
}
