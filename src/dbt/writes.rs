//! The tables that a node changes by way of `ref`. Deferring one of those would write to production.
//!
//! Jinja is read here, never run. From the target of each statement that writes, the search goes back through variables
//! and the arguments of macros to the `ref` that it came from. Order and conditions are ignored, so it errs toward a write.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::manifest::Macro;
use super::{Manifest, Node};

/// Macros that call each other more deeply count as writing to anything.
const MAX_DEPTH: usize = 64;

/// How much more than its own length is read for one text, whose expressions can hold each other and name any macro.
const MAX_REREAD_BYTES: usize = 1 << 20;

type Pattern = LazyLock<Option<Regex>>;

/// Ends where the expression of the target begins: in `{{ … }}`, or joined to a string.
static WRITE: Pattern = LazyLock::new(|| {
    let statements = [
        r"delete(?:\s+from)?|update|merge(?:\s+into)?|copy\s+into|truncate(?:\s+table)?",
        r"insert(?:\s+or\s+\w+)?(?:\s+overwrite)?(?:\s+into|\s+table)?",
        r"(?:drop|alter|create(?:\s+or\s+replace)?)(?:\s+materialized)?\s+(?:table|view)(?:\s+if(?:\s+not)?\s+exists)?",
        r"drop\s+\{\{(?u:[^}])*\}\}(?:\s+if\s+exists)?",
    ];
    let start = r#"\{\{-?|['"]\s*[~+]|(?:%s|\{\})[^'"]*['"]\s*(?:%|\.format\()"#;
    Regex::new(&format!(r"(?i-u:\b(?:{}))\s+`?(?:{start})", statements.join("|"))).ok()
});

/// Some variables, and what is put into them.
static ASSIGNMENT: Pattern = LazyLock::new(|| {
    let forms = [
        r"(?:set|for)\s+([\w\s,.]+?)\s*(?:=|\bin\b)(.*?)%\}",
        r"do\s+(\w+)\.(?:append|extend|update)(.*?)%\}",
        r"set\s+(\w+)\s*-?%\}(.*?)endset",
    ];
    Regex::new(&format!(r"(?s)\{{%-?\s*(?:{})", forms.join("|"))).ok()
});

/// A string, or a name with the bracket that makes it a call.
static TOKEN: Pattern = LazyLock::new(|| Regex::new(r#"'([^']*)'|"([^"]*)"|([A-Za-z_]\w*)\s*(\()?"#).ok());
static CALL: Pattern = LazyLock::new(|| Regex::new(r"(?-u:\b(\w+)\s*\()").ok());

/// What an expression stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Table,
    /// An argument of `ref`.
    Name,
}

/// What a piece of Jinja writes to.
#[derive(Default)]
struct Effect<'m> {
    names: HashSet<&'m str>,
    /// Some name is worked out, so it may be any.
    unknown: bool,
    /// For a macro: its parameters that lead to a write, each with its place among them.
    parameters: HashSet<(usize, &'m str, Role)>,
}

/// The bytes that may still be read for one text, which counts as writing to anything once they are used up.
struct Budget(Cell<usize>);

impl Budget {
    fn covers(&self, text: &str) -> bool {
        self.0.set(self.0.get().saturating_sub(text.len() + 1));
        self.0.get() > 0
    }
}

/// The text up to the first of `stops` that is in no string or bracket, or up to a bracket that it did not open.
fn expression<'t>(text: &'t str, stops: &str) -> &'t str {
    let (mut depth, mut quote, mut escaped) = (0, None, false);
    for (at, c) in text.char_indices() {
        match (quote, c) {
            (Some(open), _) if c == open && !escaped => quote = None,
            (Some(_), _) => {}
            (_, '\'' | '"') => quote = Some(c),
            (_, '(' | '[' | '{') => depth += 1,
            (_, ')' | ']' | '}') if depth > 0 => depth -= 1,
            _ if depth == 0 && (")]}".contains(c) || stops.contains(c)) => return &text[..at],
            _ => {}
        }
        escaped = c == '\\' && !escaped;
    }
    text
}

/// From after an opening bracket: each argument, or each parameter, split at its `=`.
fn arguments(mut text: &str) -> Vec<(&str, Option<&str>)> {
    let mut all = Vec::new();
    loop {
        let one = expression(text, ",");
        let first = expression(one, "=");
        all.push((first.trim(), one[first.len()..].strip_prefix('=')));
        match text[one.len()..].strip_prefix(',') {
            Some(rest) => text = rest,
            None => return all,
        }
    }
}

/// Each name that is called, with the text after its opening bracket.
fn calls(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let found = CALL.iter().flat_map(move |call| call.captures_iter(text));
    found.filter_map(move |call| Some((call.get(1)?.as_str(), &text[call.get(0)?.end()..])))
}

fn ref_arguments(text: &str) -> impl Iterator<Item = (&str, Role)> {
    calls(text).filter(|(name, _)| *name == "ref").map(|(_, rest)| (expression(rest, ""), Role::Name))
}

pub struct Writes<'m> {
    manifest: &'m Manifest,
    /// Under a name are also the macros that it dispatches to, such as `bigquery__NAME`, of every package.
    macros: HashMap<&'m str, Vec<&'m Macro>>,
    effects: HashMap<&'m str, Rc<Effect<'m>>>,
}

impl<'m> Writes<'m> {
    pub fn new(manifest: &'m Manifest) -> Self {
        let mut macros: HashMap<_, Vec<_>> = HashMap::new();
        for one in &manifest.macros {
            for name in one.name.split_once("__").map(|(_, name)| name).into_iter().chain([&*one.name]) {
                macros.entry(name).or_default().push(one);
            }
        }
        Self { manifest, macros, effects: HashMap::new() }
    }

    /// The names of the tables that the node's code and hooks may write to, themselves or through macros.
    pub fn of(&mut self, node: &'m Node) -> HashSet<&'m str> {
        let hooks = ["pre-hook", "post-hook"].into_iter().filter_map(|key| node.config[key].as_array()).flatten();
        let mut effect = Effect::default();
        for text in hooks.filter_map(|hook| hook["sql"].as_str()).chain(node.raw_code.as_deref()) {
            self.read(text, &[], 0, &mut effect);
        }
        let parents = node.parents.iter().map(|&parent| self.manifest.nodes[parent].name.as_str());
        effect.names.extend(parents.filter(|_| effect.unknown));
        effect.names
    }

    fn of_macro(&mut self, name: &str, depth: usize) -> Option<Rc<Effect<'m>>> {
        let (&name, macros) = self.macros.get_key_value(name)?;
        if !self.effects.contains_key(name) {
            let mut effect = Effect { unknown: depth > MAX_DEPTH, ..Effect::default() };
            // A macro that calls itself finds this one.
            self.effects.insert(name, Rc::default());
            for one in macros.clone().into_iter().filter(|_| depth <= MAX_DEPTH) {
                let head = calls(&one.macro_sql).find(|(called, _)| *called == one.name);
                let parameters = head.map(|(_, rest)| arguments(rest)).unwrap_or_default();
                self.read(&one.macro_sql, &parameters, depth + 1, &mut effect);
            }
            self.effects.insert(name, Rc::new(effect));
        }
        self.effects.get(name).cloned()
    }

    /// `parameters` are a macro's, with their defaults.
    fn read(
        &mut self,
        text: &'m str,
        parameters: &[(&'m str, Option<&'m str>)],
        depth: usize,
        effect: &mut Effect<'m>,
    ) {
        let writes = WRITE.iter().flat_map(|write| write.find_iter(text));
        let budget = Budget(Cell::new(text.len() + MAX_REREAD_BYTES));
        let targets = writes.map(|found| (expression(&text[found.end()..], "~+%"), Role::Table));
        let mut targets: Vec<_> = targets.take_while(|(target, _)| budget.covers(target)).collect();
        for (name, rest) in calls(text) {
            let Some(called) = self.of_macro(name, depth) else { continue };
            effect.names.extend(&called.names);
            effect.unknown |= called.unknown;
            if called.parameters.is_empty() || !budget.covers("") || !budget.covers(expression(rest, "")) {
                continue;
            }
            let given = arguments(rest);
            for &(place, parameter, role) in called.parameters.iter().take_while(|_| budget.covers("")) {
                let by_name = given.iter().find_map(|&(name, value)| value.filter(|_| name == parameter));
                let by_place = given.get(place).filter(|(_, value)| value.is_none()).map(|(value, _)| *value);
                targets.extend(by_name.or(by_place).map(|value| (value, role)));
            }
        }
        if !targets.is_empty() {
            self.trace(text, parameters, targets, &budget, effect);
        }
        effect.unknown |= !budget.covers("");
    }

    /// Follows expressions of `text` back to the names and parameters that they come from.
    fn trace(
        &self,
        text: &'m str,
        parameters: &[(&'m str, Option<&'m str>)],
        mut open: Vec<(&'m str, Role)>,
        budget: &Budget,
        effect: &mut Effect<'m>,
    ) {
        let mut sources: HashMap<&str, Vec<&str>> = HashMap::new();
        for assignment in ASSIGNMENT.iter().flat_map(|assignment| assignment.captures_iter(text)) {
            let mut parts = assignment.iter().skip(1).flatten().map(|part| part.as_str());
            let (variables, value) = (parts.next().unwrap_or_default(), parts.next());
            variables.split([',', '.']).for_each(|variable| sources.entry(variable.trim()).or_default().extend(value));
        }
        let mut seen = HashSet::new();
        let refs = |text| ref_arguments(text).take_while(|(names, _)| budget.covers(names));
        while let Some((value, role)) = open.pop().filter(|(value, _)| budget.covers(value)) {
            match role {
                Role::Table => open.extend(refs(value)),
                Role::Name => effect.unknown |= value.contains(['~', '+', '(', '|']),
            }
            for token in TOKEN.iter().flat_map(|token| token.captures_iter(value)) {
                let string = token.get(1).or(token.get(2)).filter(|_| role == Role::Name);
                effect.names.extend(string.map(|string| string.as_str()));
                let Some(name) = token.get(3).map(|name| name.as_str()).filter(|name| seen.insert((*name, role)))
                else {
                    continue;
                };
                open.extend(sources.get(name).into_iter().flatten().map(|&source| (source, role)));
                if let Some(place) = parameters.iter().position(|(parameter, _)| *parameter == name) {
                    effect.parameters.insert((place, name, role));
                    open.extend(parameters[place].1.map(|default| (default, role)));
                }
                // A macro may give back the table.
                let called = self.macros.get(name).filter(|_| token.get(4).is_some()).into_iter().flatten();
                for (names, role) in
                    called.take_while(|one| budget.covers(&one.macro_sql)).flat_map(|one| refs(&one.macro_sql))
                {
                    effect.unknown |= !names.trim_start().starts_with(['\'', '"']);
                    open.push((names, role));
                }
            }
        }
    }
}
