//! A workflow's tree of tasks as a flat list of steps with `needs`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use indexmap::IndexMap;

use super::schedule;
use super::scope::{Parameter, Scope};
use crate::config::yaml::{Entry, Node};
use crate::migrate::MigrateError;
use crate::migrate::draft::{Area, Draft, Step, node_name};
use crate::migrate::source::Source;
use crate::model::Vars;

/// With every `!include` and `call>` written out.
const MAX_KEYS: usize = 200_000;
const MAX_DEPTH: usize = 64;
/// More go through one joining step, or two wide groups in a row would need an edge for each pair of their tasks.
const MAX_SHARED_NEEDS: usize = 20;

pub struct Workflow<'a> {
    pub draft: &'a mut Draft,
    /// From `--var`.
    pub given: &'a Vars,
    /// Where its commands run.
    pub dir: PathBuf,
    pub area: Area,
    /// Its parameters that are among the project's `vars`.
    pub shared: HashSet<String>,
    /// How many keys it has read.
    pub tasks: usize,
}

/// A key of a task, with the file that it is in.
#[derive(Clone)]
pub struct Key {
    pub source: Rc<Source>,
    pub entry: Entry,
}

impl Key {
    pub fn name(&self) -> &str {
        &self.entry.key
    }

    pub fn text(&self) -> &str {
        self.entry.node.text().unwrap_or_default()
    }

    pub fn place(&self) -> String {
        self.source.at(self.entry.at)
    }
}

/// What a task has from the tasks around it.
#[derive(Clone, Default)]
struct Inherited {
    scope: Scope,
    /// The enclosing task's name, which tells two tasks of one name apart.
    parent: String,
    retry: Option<Key>,
    depth: usize,
}

fn find<'k>(keys: &'k [Key], name: &str) -> Option<&'k Key> {
    keys.iter().find(|key| key.name() == name)
}

impl Workflow<'_> {
    pub fn import(&mut self, source: Source) -> Result<(), MigrateError> {
        let source = Rc::new(source);
        let mut keys = self.keys(&source, &source.documents[0], 0)?;
        if !keys.iter().any(|key| key.name().starts_with('+') || key.name().ends_with('>')) {
            return Err(MigrateError(format!("{}: this is no Digdag workflow: it has no `+task`", source.shown)));
        }
        let zone = find(&keys, "timezone");
        let mut scope = Scope::default();
        scope.allowance = self.draft.allowance.clone();
        scope.timezone = schedule::time_zone(zone.map_or("UTC", Key::text));
        let shared = self.draft.timezone.get_or_insert_with(|| scope.timezone.clone()).clone();
        if shared != scope.timezone {
            let place = zone.map_or_else(|| format!("{}:1", source.shown), Key::place);
            let lost = format!("the time zone {}, and with it any `schedule`,", scope.timezone);
            self.draft.note(&place, format_args!("{lost} is not carried over: a project has only one, {shared}"));
        } else if let Some(key) = find(&keys, "schedule") {
            self.schedule(key);
        }
        if let Some(export) = find(&keys, "_export") {
            let mut layer = IndexMap::new();
            self.parameters(export, "", 0, &mut layer)?;
            layer.iter_mut().for_each(|(name, parameter)| parameter.global = self.share(name, &parameter.text));
            self.shared.extend(layer.iter().filter(|(_, parameter)| parameter.global).map(|(name, _)| name.clone()));
            scope = scope.with(layer);
        }
        let inherited = Inherited { scope, ..Inherited::default() };
        if let Some(handler) = find(&keys, "_error") {
            self.handler(handler, &inherited)?;
        }
        keys.retain(|key| !["timezone", "schedule", "_export", "_error"].contains(&key.name()));
        self.task(&source.stem(), &keys, Vec::new(), inherited).map(drop)
    }

    /// Makes a workflow's parameter one of the project's vars, unless it varies or another workflow's differs.
    fn share(&mut self, name: &str, text: &str) -> bool {
        self.given.contains_key(name)
            || (!text.contains('$')
                && self.draft.vars.entry(name.to_owned()).or_insert_with(|| text.to_owned()) == text)
    }

    /// The node's keys, with those of each `!include` in its place.
    fn keys(&mut self, source: &Rc<Source>, node: &Node, depth: usize) -> Result<Vec<Key>, MigrateError> {
        self.tasks += node.entries().len() + 1;
        if depth > MAX_DEPTH || self.tasks > MAX_KEYS {
            let limits = format!("{MAX_DEPTH} levels or {MAX_KEYS} keys; does a file include or call itself?");
            return Err(MigrateError(format!("{}: the workflow is past the limit of {limits}", source.at(node.at))));
        }
        let mut keys = Vec::new();
        for entry in node.entries() {
            let key = Key { source: source.clone(), entry: entry.clone() };
            if key.name() == "!include" {
                keys.extend(self.file(&key, key.text(), depth)?);
            } else {
                keys.push(key);
            }
        }
        Ok(keys)
    }

    fn file(&mut self, key: &Key, name: &str, depth: usize) -> Result<Vec<Key>, MigrateError> {
        let source = Source::read(&key.source.folder().join(name));
        let source = Rc::new(source.map_err(|error| MigrateError(format!("{}: {error}", key.place())))?);
        self.draft.allowance.spend(source.bytes);
        self.draft.allowance.check(&key.place())?;
        self.keys(&source, &source.documents[0], depth + 1)
    }

    /// Adds the key's own keys under `prefix`, nested ones with dotted names.
    fn parameters(
        &mut self,
        key: &Key,
        prefix: &str,
        depth: usize,
        layer: &mut IndexMap<String, Parameter>,
    ) -> Result<(), MigrateError> {
        for inner in self.keys(&key.source, &key.entry.node, depth)? {
            self.parameter(&inner, prefix, depth, layer)?;
        }
        Ok(())
    }

    fn parameter(
        &mut self,
        key: &Key,
        prefix: &str,
        depth: usize,
        layer: &mut IndexMap<String, Parameter>,
    ) -> Result<(), MigrateError> {
        let name = format!("{prefix}{}", key.name());
        if key.entry.node.is_list() || ["docker", "sh.shell", "plugin", "kubernetes"].contains(&name.as_str()) {
            self.draft.note(&key.place(), format_args!("`{name}` is not carried over"));
        } else if key.entry.node.is_map() {
            self.parameters(key, &format!("{name}."), depth + 1, layer)?;
        } else {
            layer.insert(name, Parameter { text: key.text().to_owned(), global: false });
        }
        Ok(())
    }

    fn schedule(&mut self, key: &Key) {
        for Entry { key: name, at, node } in key.entry.node.entries() {
            match schedule::convert(name, node.text().unwrap_or_default()) {
                Some((cron, session)) => {
                    self.area.keys.insert("schedule".to_owned(), cron.into());
                    self.area.keys.extend(session.map(|session| ("session".to_owned(), session.into())));
                }
                // A listener never lets an area overlap itself.
                None if name == "skip_on_overtime" && node.flag() == Some(true) => {}
                None => {
                    self.draft.note(&key.source.at(*at), format_args!("the schedule's `{name}` is not carried over"))
                }
            }
        }
    }

    fn handler(&mut self, key: &Key, inherited: &Inherited) -> Result<(), MigrateError> {
        let mut inherited = inherited.clone();
        inherited.scope.in_error_handler = true;
        let keys = self.keys(&key.source, &key.entry.node, 0)?;
        let outer = std::mem::take(&mut self.area);
        self.task("_error", &keys, Vec::new(), inherited)?;
        let steps = std::mem::replace(&mut self.area, outer).steps;
        if steps.len() > 1 {
            self.draft
                .note(&key.place(), "`on_failure` is one step, so only the first task of `_error` is carried over");
        }
        self.area.keys.extend(steps.values().next().map(|step| ("on_failure".to_owned(), step.to_value())));
        Ok(())
    }

    /// Adds the task's steps after those of `needs`, and returns the steps that end it.
    fn task(
        &mut self,
        name: &str,
        keys: &[Key],
        needs: Vec<String>,
        mut inherited: Inherited,
    ) -> Result<Vec<String>, MigrateError> {
        let operator = keys.iter().find(|key| key.name().ends_with('>')).or(find(keys, "_type"));
        let (mut layer, mut children) = (IndexMap::new(), Vec::new());
        for key in keys {
            match key.name() {
                "_export" => self.parameters(key, "", inherited.depth, &mut layer)?,
                "_retry" => inherited.retry = Some(key.clone()),
                "_parallel" | "_background" => {}
                _ if operator.is_some_and(|operator| std::ptr::eq(operator, key)) => {}
                name if name.starts_with('+') => children.push(key),
                name if operator.is_some() && (name == "_env" || !name.starts_with('_')) && !name.ends_with('>') => {
                    self.parameter(key, "", inherited.depth, &mut layer)?;
                }
                name => self.draft.note(&key.place(), format_args!("`{name}` is not carried over")),
            }
        }
        let copied = [&*inherited.parent, &inherited.scope.timezone, inherited.retry.as_ref().map_or("", Key::text)];
        self.draft.allowance.spend(copied.map(str::len).iter().sum());
        inherited.scope = inherited.scope.with(layer);
        inherited.depth += 1;
        let parent = std::mem::replace(&mut inherited.parent, name.to_owned());
        let needs = match operator {
            None => needs,
            Some(key) if key.name() == "require>" && !key.text().contains("${") => self.require(key, keys, needs),
            Some(key) if key.name() == "call>" && !key.text().contains(['$', '/']) => {
                let file = format!("{}.dig", key.text().trim_end_matches(".dig"));
                let mut called = self.file(key, &file, inherited.depth)?;
                called.retain(|key| !["timezone", "schedule"].contains(&key.name()));
                self.task(name, &called, needs, inherited.clone())?
            }
            Some(key) => {
                let mut step = self.operator(key, keys, &inherited.scope);
                self.draft.allowance.check(&key.place())?;
                inherited.retry.iter().for_each(|retry| self.retry(retry, &mut step));
                let taken = self.area.steps.contains_key(&node_name(name));
                let name = if taken { format!("{parent}-{name}") } else { name.to_owned() };
                vec![self.area.add(&name, Step { needs, ..step })]
            }
        };
        if let Some(retry) = find(keys, "_retry").filter(|_| children.len() > 1) {
            self.draft.note(&retry.place(), "`_retry` now retries each failed step of the group, not the whole group");
        }
        self.children(&children, find(keys, "_parallel"), needs, &inherited)
    }

    fn children(
        &mut self,
        children: &[&Key],
        parallel: Option<&Key>,
        mut needs: Vec<String>,
        inherited: &Inherited,
    ) -> Result<Vec<String>, MigrateError> {
        let width = parallel.map_or(1, |key| {
            let limit = key.entry.node.text_of("limit").and_then(|limit| limit.parse().ok()).filter(|limit| *limit > 0);
            let width = key.entry.node.flag().map(|on| if on { usize::MAX } else { 1 }).or(limit);
            width.unwrap_or_else(|| {
                self.draft.note(&key.place(), "`_parallel` has no fixed value, so the tasks run one after another");
                1
            })
        });
        // The tasks of one wave start together, after all of the wave before.
        let (mut ends, mut in_wave) = (Vec::new(), 0);
        for child in children {
            self.draft.allowance.check(&child.place())?;
            let keys = self.keys(&child.source, &child.entry.node, inherited.depth)?;
            let in_background = find(&keys, "_background").is_some_and(|key| key.entry.node.flag() == Some(true));
            if in_wave >= width && !in_background {
                (needs, in_wave) = (std::mem::take(&mut ends), 0);
            }
            if needs.len() > MAX_SHARED_NEEDS && children.len() > 1 {
                needs = vec![self.area.add("join", Step { needs, ..Step::new("run", ["true"].as_slice()) })];
            }
            ends.extend(self.task(&child.name()[1..], &keys, needs.clone(), inherited.clone())?);
            in_wave += 1;
        }
        let ends: indexmap::IndexSet<_> = if children.is_empty() { needs } else { ends }.into_iter().collect();
        Ok(ends.into_iter().collect())
    }

    fn require(&mut self, key: &Key, keys: &[Key], needs: Vec<String>) -> Vec<String> {
        self.area.after.insert(node_name(key.text()));
        if !needs.is_empty() {
            self.draft.note(&key.place(), "`require>` becomes `after`, which holds up the whole area");
        }
        for option in keys.iter().filter(|other| other.name() != key.name() && !other.name().starts_with(['_', '+'])) {
            self.draft.note(&option.place(), format_args!("`{}` is not carried over", option.name()));
        }
        needs
    }

    fn retry(&mut self, key: &Key, step: &mut Step) {
        let node = &key.entry.node;
        let number = |text: Option<&str>| text.and_then(|text| text.parse::<u32>().ok());
        let Some(limit) = number(node.text().or(node.text_of("limit"))) else {
            return self.draft.note(&key.place(), "`_retry` has no fixed limit, and is not carried over");
        };
        let interval = number(node.text_of("interval")).unwrap_or(0);
        if interval > 0 && limit > 1 && node.text_of("interval_type") != Some("exponential") {
            self.draft.note(&key.place(), "the interval of `_retry` now doubles after each retry");
        }
        if let Some(entry) = node.entry("max_interval") {
            self.draft.note(&key.source.at(entry.at), "`max_interval` is not carried over");
        }
        step.set("retries", limit);
        step.set("retry_delay", format!("{interval}s"));
    }
}
