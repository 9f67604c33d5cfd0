//! A build's `$NAME` substitutions, as vars.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::{Captures, Regex};

use super::Job;
use super::trigger::bound_attribute;
use crate::config::yaml::Node;
use crate::migrate::allowance::Allowance;
use crate::migrate::draft::{Draft, Environment, Step};
use crate::migrate::marked;
use crate::model::{Vars, attribute};

/// Names that mean "the project that this build writes to". Dev must not inherit prod's.
const PROJECT: [&str; 2] = ["_PROJECT_ID", "PROJECT_ID"];

const LOCATION: &str = "_BQ_LOCATION";
const SUBJECT: &str = "_SUBJECT_AREA";

/// Cloud Build's own. Any other name without a leading `_` is the shell's.
const BUILT_IN: &str = "PROJECT_ID PROJECT_NUMBER BUILD_ID LOCATION TRIGGER_NAME COMMIT_SHA REVISION_ID SHORT_SHA \
    REPO_NAME REPO_FULL_NAME BRANCH_NAME TAG_NAME REF_NAME TRIGGER_BUILD_CONFIG_PATH SERVICE_ACCOUNT_EMAIL SERVICE_ACCOUNT";

pub struct Substitutions {
    /// Marked text.
    values: Vars,
    allowance: Allowance,
}

pub fn mark(text: &str) -> String {
    static USE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\$(?:\$|\{([A-Z_][A-Z0-9_]*)\}|([A-Z_][A-Z0-9_]*))").ok());
    let text = marked::literal(text);
    let replace = |found: &Captures| match found.get(1).or(found.get(2)).map(|name| name.as_str()) {
        None => "$".to_owned(),
        Some("BUILD_ID") => marked::variable("run_id"),
        Some(name) if name.starts_with('_') || BUILT_IN.split(' ').any(|known| known == name) => marked::variable(name),
        Some(_) => found[0].to_owned(),
    };
    USE.as_ref().map_or(text.clone(), |pattern| pattern.replace_all(&text, replace).into_owned())
}

impl Substitutions {
    /// The build's, under its trigger's, under those `given`.
    pub fn read(draft: &mut Draft, job: &Job, given: &Vars) -> Self {
        let layers = [Some((job.source, job.build)), job.trigger.map(|trigger| (trigger.source, trigger.node))];
        let mut values = Vars::new();
        for (source, node) in layers.into_iter().flatten() {
            for entry in node.get("substitutions").map(Node::entries).unwrap_or_default() {
                let text = entry.node.text().unwrap_or_default();
                let upstream = job.trigger.and_then(|trigger| trigger.upstream.as_deref());
                let value = match bound_attribute(text) {
                    Some(attribute::SESSION_TIME) => marked::variable("session_time"),
                    Some(attribute::ENVIRONMENT) => marked::variable("environment"),
                    Some(attribute::SUBJECT_AREA) => marked::literal(upstream.unwrap_or_default()),
                    _ if text.starts_with("$(") => {
                        let why = "steps do not see the message that started them";
                        draft.note(&source.at(entry.at), format_args!("`{}` is left empty: {why}", entry.key));
                        String::new()
                    }
                    _ => mark(text),
                };
                values.insert(entry.key.clone(), value);
            }
        }
        values.extend(given.iter().map(|(name, value)| (name.clone(), marked::literal(value))));
        let (allowance, mut written) = (draft.allowance.clone(), values.clone());
        allowance.spend_on(&written);
        written.retain(|name, _| !PROJECT.contains(&name.as_str()));
        values.values_mut().for_each(|value| *value = allowance.resolve(value, &written));

        let place =
            job.trigger.map_or_else(|| job.source.at(job.build.locate(&["substitutions"])), |it| it.place.clone());
        let mut settle = |names: &[&str], what, field: fn(&mut Environment) -> &mut Option<String>| {
            let value = names.iter().filter_map(|name| values.get(*name)).find(|value| marked::is_fixed(value));
            value
                .into_iter()
                .filter(|value| !value.is_empty())
                .for_each(|value| draft.settle(&place, what, field, value));
        };
        settle(&PROJECT, "project", |prod| &mut prod.project);
        settle(&[LOCATION], "location", |prod| &mut prod.location);
        for (name, value) in values.iter().filter(|(name, value)| marked::is_fixed(value) && *name != SUBJECT) {
            if !PROJECT.contains(&name.as_str()) {
                draft.vars.entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
        Self { values, allowance }
    }

    /// The marked text with today's values, for a place that takes no variable.
    pub fn fixed(&self, text: &str) -> String {
        self.allowance.resolve(text, &self.values)
    }

    /// Gives a value to each substitution that `text` names.
    pub fn provide<'a>(&'a self, draft: &mut Draft, step: &mut Step, place: &str, text: &'a str) {
        let names = |text| marked::names(text).collect::<IndexSet<_>>();
        for name in names(text) {
            match self.values.get(name).filter(|_| !PROJECT.contains(&name)) {
                Some(value) if !self.allowance.spend(value.len()) || draft.vars.get(name) == Some(value) => {}
                Some(value) => {
                    step.vars.insert(name.to_owned(), value.clone());
                    names(value).into_iter().for_each(|inner| self.provide_globally(draft, place, inner));
                }
                None => self.provide_globally(draft, place, name),
            }
        }
    }

    fn provide_globally(&self, draft: &mut Draft, place: &str, name: &str) {
        if !self.allowance.spend(name.len()) {
            return;
        }
        if PROJECT.contains(&name) {
            draft.project_vars.insert(name.to_owned());
            draft.dev.vars.insert(name.to_owned(), "dev".to_owned());
        } else if name == LOCATION {
            let location = draft.prod().location.clone().unwrap_or_else(|| "US".to_owned());
            let location = draft.vars.entry(name.to_owned()).or_insert(location).clone();
            draft.note(
                place,
                format_args!("no file gives `{name}` a value for this build; it is taken to be {location}"),
            );
        } else if !name.starts_with(|c: char| c.is_lowercase()) {
            draft.leave_empty(place, name);
            // Cloud Build's own are empty in a build that is started by hand, too.
            if name.starts_with('_') && name != SUBJECT {
                draft.unset.insert(name.to_owned());
            }
        }
    }
}
