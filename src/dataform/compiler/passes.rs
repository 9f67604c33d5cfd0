//! The two passes over a project's JavaScript: read every file, then render every action's SQL.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::mpsc;

use indexmap::IndexMap;
use rquickjs::{Ctx, Exception, Function, Module, Object, Result, Value};
use serde_json::json;

use super::convert::to_json;
use super::draft::Kind;
use super::field::Field;
use super::host::{Host, Mode};
use super::link::CORE_VERSION;
use super::report::{Place, Report, unsupported};
use super::{action_files, script};
use crate::dataform::Test;

/// How many files the reading thread hands over at a time.
const BATCH: usize = 16;

struct Passes<'a, 'js> {
    ctx: &'a Ctx<'js>,
    host: &'a Host,
    /// What `js/session.js` returns.
    api: Object<'js>,
}

/// Gives the ids of the actions that belong in the graph.
pub fn run(ctx: &Ctx<'_>, host: &Rc<Host>) -> Vec<usize> {
    let Some(api) = host.attempt(ctx, Place::default(), || start(ctx, host)) else { return Vec::new() };
    let passes = Passes { ctx, host, api };
    let unread = passes.read().map_err(|report| host.report(report));
    let Ok(Some(unread)) = unread else { return Vec::new() };
    host.session.borrow_mut().reports.excuse(unread);
    host.attempt(ctx, Place::default(), || passes.render()).unwrap_or_default()
}

fn start<'js>(ctx: &Ctx<'js>, host: &Rc<Host>) -> Result<Object<'js>> {
    let functions = host.functions(ctx)?;
    let script = |name: &str, code: &str| -> Result<Function<'js>> {
        let (module, _) = Module::declare(ctx.clone(), format!("dagdeck:{name}"), code)?.eval()?;
        module.get("default")
    };
    let settings = ctx.json_parse(json!(host.session.borrow().settings).to_string())?;
    let plain = script("plain", include_str!("js/plain.js"))?;
    let node: Object<'js> = script("node", include_str!("js/node.js"))?.call((functions.clone(), plain))?;
    let actions: Object<'js> =
        script("actions", include_str!("js/actions.js"))?.call((functions.clone(), node.clone()))?;
    script("session", include_str!("js/session.js"))?.call((functions, node, actions, settings, CORE_VERSION))
}

impl<'js> Passes<'_, 'js> {
    fn function(&self, name: &str) -> Result<Function<'js>> {
        self.api.get(name)
    }

    fn is_stopped(&self) -> bool {
        self.host.budget.passed().is_some()
    }

    fn load(&self, function: &str, file: &str) -> bool {
        let work = || self.function(function)?.call::<_, ()>((file,));
        self.host.attempt(self.ctx, Place::file(file), work).is_some()
    }

    /// Gives the definitions that could not be read, or `None` if nothing more can be learned.
    fn read(&self) -> std::result::Result<Option<Vec<String>>, Report> {
        let files = &self.host.files;
        let mut is_sound = true;
        for file in files.list("includes", 1)?.iter().filter(|file| file.ends_with(".js")) {
            is_sound &= !self.is_stopped() && self.load("include", file);
        }
        // Every file that uses a broken include would fail too, and say nothing new.
        if !is_sound || !self.load("expose", "") {
            return Ok(None);
        }
        let mut definitions = files.list("definitions", usize::MAX)?;
        let mut unread = Vec::new();
        for file in &definitions {
            if file.ends_with("/graph.yaml") {
                self.host.report(Report::new(Place::file(file), unsupported("property graphs")));
            } else if file.ends_with("/actions.yaml") && !self.read_action_file(file) {
                unread.push(file.clone());
            }
        }
        definitions.retain(|file| file.ends_with(".sqlx") || file.ends_with(".js"));
        unread.extend(self.read_definitions(&definitions));
        Ok((!self.is_stopped()).then_some(unread))
    }

    /// Runs each file in order, while another thread reads those to come. Gives the ones that failed.
    fn read_definitions(&self, definitions: &[String]) -> Vec<String> {
        let (files, may_be_plain) = (&*self.host.files, self.host.mode == Mode::Quick);
        let read = move |file: &String| {
            file.ends_with(".sqlx").then(|| (file.clone(), script::read(files, file, may_be_plain)))
        };
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(1);
            let mut batches = definitions.chunks(BATCH).map(move |batch| batch.iter().map(read).collect::<Vec<_>>());
            // With no thread to be had, each file is read when it is run.
            let reader = move || batches.try_for_each(|batch| sender.send(batch).ok());
            std::thread::Builder::new().spawn_scoped(scope, reader).ok();
            let mut ready = receiver.into_iter().flatten();
            let fails = |file: &&String| {
                self.host.read_ahead.replace(ready.next().flatten());
                !self.load("load", file)
            };
            definitions.iter().take_while(|_| !self.is_stopped()).filter(fails).cloned().collect()
        })
    }

    fn read_action_file(&self, file: &str) -> bool {
        let entries = action_files::read(&self.host.files, file).unwrap_or_else(|report| vec![Err(report)]);
        let define = |entry: std::result::Result<action_files::Entry, Report>| {
            let loaded = entry.and_then(|mut entry| Ok((entry.load(&self.host.files)?, entry)));
            let (text, entry) = loaded.map_err(|report| self.host.report(report)).ok()?;
            self.host.attempt(self.ctx, entry.place, || {
                let config = self.ctx.json_parse(json!(entry.config).to_string())?;
                self.function("listed")?.call::<_, ()>((entry.word, config, text))
            })
        };
        entries.into_iter().take_while(|_| !self.is_stopped()).map(define).filter(Option::is_none).count() == 0
    }

    /// The actions that `dataform.actions` holds now, which the project's code can change, and the unit tests.
    fn actions(&self) -> Result<IndexMap<usize, Object<'js>>> {
        let all: Vec<Object<'js>> = self.function("all")?.call(())?;
        let with_id = |action: Object<'js>| {
            let id = action.get::<_, Option<usize>>("id")?.unwrap_or(usize::MAX);
            self.host.check(self.ctx, id).map(|()| (id, action))
        };
        all.into_iter().map(with_id).collect()
    }

    fn render(&self) -> Result<Vec<usize>> {
        let ids = self.actions()?.into_keys();
        self.host.session.borrow_mut().index(ids);
        let mut rendered = HashSet::new();
        // A query can define an action of a later kind, as a table that makes its own assertions does.
        for kind in [Kind::Table, Kind::Operation, Kind::Assertion, Kind::Declaration, Kind::Test, Kind::Notebook] {
            for (id, action) in self.actions()? {
                let place = {
                    let draft = &self.host.session.borrow().drafts[id];
                    (draft.kind == kind).then(|| draft.place.clone())
                };
                if let Some(place) = place {
                    if self.is_stopped() {
                        return Ok(Vec::new());
                    }
                    self.host.attempt(self.ctx, place, || self.render_action(id, action));
                    rendered.insert(id);
                }
            }
        }
        Ok(self.actions()?.into_keys().filter(|id| rendered.contains(id)).collect())
    }

    fn render_action(&self, id: usize, action: Object<'js>) -> Result<()> {
        let parts: Value<'js> = self.function("render")?.call((action,))?;
        let parts = Field::new("query", to_json(&parts, "query", &self.host.budget)?);
        let result = self.keep(id, parts);
        result.map_err(|message| Exception::throw_message(self.ctx, &message))
    }

    fn keep(&self, id: usize, parts: Field) -> std::result::Result<(), String> {
        let session = &mut *self.host.session.borrow_mut();
        let tested = session.drafts[id].tested.as_ref().and_then(|_| session.tested(id).ok());
        let tested_target = tested.map(|table| session.final_target(&session.drafts[table]));
        let draft = &mut session.drafts[id];
        let table = &mut draft.table;
        let written =
            |part: Field| part.texts().map(|all| all.into_iter().filter(|sql| !sql.trim().is_empty()).collect());
        let mut expected = String::new();
        for part in parts.fields()? {
            match part.key.as_str() {
                "query" => table.query = part.text()?,
                "incrementalQuery" => table.incremental_query = part.text()?,
                "where" => table.filter = part.text()?,
                "preOps" => table.pre_ops = written(part)?,
                "postOps" => table.post_ops = written(part)?,
                "incrementalPreOps" => table.incremental_pre_ops = part.texts()?,
                "incrementalPostOps" => table.incremental_post_ops = part.texts()?,
                "queries" => draft.queries = part.texts()?,
                "expected" => expected = part.text()?,
                _ => drop(table.other.insert(part.key, part.value)),
            }
        }
        if tested.is_some() {
            if expected.trim().is_empty() {
                return Err("this unit test has no query for the rows that it expects".to_owned());
            }
            draft.test = Some(Box::new(Test {
                name: table.header.target.name.clone(),
                test_query: std::mem::take(&mut table.query),
                expected_output_query: expected,
                file_name: table.header.file_name.clone(),
                tags: table.header.tags.clone(),
                tested_target,
                pre_ops: std::mem::take(&mut table.pre_ops),
                ..Test::default()
            }));
        }
        Ok(())
    }
}
