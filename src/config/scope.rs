//! Checking, before anything runs, that each variable that a step names will be there.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use regex::Regex;

use super::faults::{Fault, MAX_SHOWN, Position};
use super::reader::Reader;
use super::yaml::Node;
use super::{Environment, environments};
use crate::model::{Placeholder, Variables, Vars, WAIT_OUTPUT, placeholders, session};

const WAIT_FIELDS: [&str; 8] =
    ["table", "table.project", "table.dataset", "table.table", "partition", "type", "last_modified_time", "num_rows"];
const FAILURE_VARIABLES: [&str; 2] = ["failed_node", "reason"];

/// What the project as a whole offers its steps.
pub struct Scope {
    /// A likely value for each name that some environment has.
    pub samples: Variables,
    /// The names that only some environments have, each with those that lack it.
    partial: HashMap<String, Vec<String>>,
    /// For an environment, the uses of names that it lacks.
    pub lacking: HashMap<String, Vec<Fault>>,
    pub exposed_topics: HashMap<String, (String, String)>,
    /// False when only the project's history is wanted, for which `--var` is not given.
    pub checked: bool,
}

/// Where in its area a step stands.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub after_wait: bool,
    pub handler: bool,
}

/// Text with variables in it.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Value(&'a Node),
    File { name: &'a str, text: &'a str, named_at: Position },
}

impl Source<'_> {
    fn text(&self) -> &str {
        match self {
            Self::Value(node) => node.text().unwrap_or_default(),
            Self::File { text, .. } => text,
        }
    }

    fn fault(&self, offset: usize, message: String) -> Fault {
        match self {
            Self::Value(node) => Fault::new(node.position_of(offset), message),
            Self::File { name, text, named_at } => {
                let Position { line, column } = Position::in_text(text, offset);
                Fault::new(*named_at, format!("{name}:{line}:{column}: {message}"))
            }
        }
    }
}

/// Each `@name` outside comments, strings and quoted names, with its offset.
fn parameters(sql: &str) -> impl Iterator<Item = (usize, &str)> {
    static PIECE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        // A backslash keeps the next character from closing a string, in a raw one too.
        let quoted = ["'''", "\"\"\"", "'", "\"", "`"].map(|quote| format!(r"{quote}(?:\\.?|[^\\])*?(?:{quote}|$)"));
        let comments = r"--[^\n]*|#[^\n]*|/\*.*?(?:\*/|$)";
        Regex::new(&format!(r"(?s){comments}|{}|@+[A-Za-z_][A-Za-z0-9_]*", quoted.join("|"))).ok()
    });
    let pieces = PIECE.iter().flat_map(move |piece| piece.find_iter(sql));
    pieces.filter_map(|it| Some((it.start(), it.as_str().strip_prefix('@').filter(|name| !name.starts_with('@'))?)))
}

impl Scope {
    pub fn new(vars: &Vars, environments: &IndexMap<String, Environment>, given: Option<&Vars>) -> Self {
        let mut samples = session::variables(&Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC), None);
        samples.extend([("environment".to_owned(), "dev".to_owned()), ("run_id".to_owned(), "1".to_owned())]);
        samples.extend(vars.clone());
        let mut partial = HashMap::new();
        for (name, value) in environments.values().flat_map(|environment| &environment.vars) {
            let known = samples.get_mut(name);
            if let Some(sample) = known {
                if sample.is_empty() {
                    sample.clone_from(value);
                }
            } else {
                let lacking = environments.values().filter(|environment| !environment.vars.contains_key(name));
                partial.insert(name.clone(), lacking.map(|environment| environment.name.clone()).collect());
                samples.insert(name.clone(), value.clone());
            }
        }
        for (name, value) in given.into_iter().flatten() {
            partial.remove(name);
            samples.insert(name.clone(), value.clone());
        }
        Self {
            samples: Variables(samples),
            partial,
            lacking: HashMap::new(),
            exposed_topics: environments::exposed_topics(environments),
            checked: given.is_some(),
        }
    }

    /// Checks each `${name}`. `own` are the step's `vars`, where they apply.
    pub fn template(&mut self, reader: &mut Reader, source: Source, own: &Vars, place: Place) {
        for Placeholder { range, name } in placeholders(source.text()) {
            match name {
                Some(name) => self.name(reader, source, range.start, name, own, place),
                None => reader.faults.push(source.fault(range.start, Placeholder::UNCLOSED.to_owned())),
            }
        }
    }

    /// Checks each `${name}` and each `@name`.
    pub fn sql(&mut self, reader: &mut Reader, source: Source, own: &Vars, place: Place) {
        self.template(reader, source, own, place);
        let sql = source.text();
        if !sql.contains('@') {
            return;
        }
        let mut seen = HashSet::new();
        for (offset, name) in parameters(sql) {
            if !seen.insert(name) || !reader.has_room() {
                continue;
            }
            // BigQuery ignores the letter case of a parameter.
            let spelled = own.keys().chain(self.samples.0.keys()).find(|known| known.eq_ignore_ascii_case(name));
            let name = spelled.map_or(name, String::as_str).to_owned();
            self.name(reader, source, offset, &name, own, place);
        }
    }

    fn name(&mut self, reader: &mut Reader, source: Source, offset: usize, name: &str, own: &Vars, place: Place) {
        if !self.checked || own.contains_key(name) || (place.handler && FAILURE_VARIABLES.contains(&name)) {
            return;
        }
        if self.samples.0.contains_key(name) {
            for environment in self.partial.get(name).into_iter().flatten() {
                let faults = self.lacking.entry(environment.clone()).or_default();
                if faults.len() < MAX_SHOWN {
                    let message =
                        format!("unknown variable `{name}` in environment `{environment}`: only others set it");
                    faults.push(source.fault(offset, message));
                }
            }
            return;
        }
        let field = name.strip_prefix(WAIT_OUTPUT).and_then(|rest| rest.strip_prefix('.'));
        let output = name == WAIT_OUTPUT || field.is_some_and(|field| WAIT_FIELDS.contains(&field));
        if output && place.after_wait {
            return;
        }
        if !reader.has_room() {
            return reader.fault(Position::default(), "");
        }
        let hint = if output {
            ": only a step downstream of a `bq_wait` in its area has it".to_owned()
        } else if name.starts_with("bq_wait.") {
            format!(": `{WAIT_OUTPUT}` has {}", WAIT_FIELDS.join(", "))
        } else if FAILURE_VARIABLES.contains(&name) {
            ": only `on_failure` has it".to_owned()
        } else {
            let hint = reader.hint(name, own.keys().chain(self.samples.0.keys()));
            if hint.is_empty() { format!("; set it under `vars` or with --var {name}=VALUE") } else { hint }
        };
        reader.faults.push(source.fault(offset, format!("unknown variable `{name}`{hint}")));
    }

    /// The template with likely values, if all that it names are known this early.
    pub fn sample(&self, template: &str, own: &Vars) -> Option<String> {
        /// Samples are checked as names of tables and topics, and none of those is longer.
        const LONGEST: usize = 2048;
        let names: HashSet<&str> = placeholders(template).map(|found| found.name).collect::<Option<_>>()?;
        let values = names.into_iter().map(|name| {
            let value = match own.get(name) {
                Some(value) => self.sample(value, &Vars::new())?,
                None => self.samples.0.get(name).filter(|value| self.checked && value.len() <= LONGEST)?.clone(),
            };
            (value.len() <= LONGEST).then(|| (name.to_owned(), value))
        });
        Variables(values.collect::<Option<_>>()?).fill(template).ok()
    }
}
