//! The functions that `js/*.js` call. They are all that JavaScript can reach outside itself.
//!
//! Reading a JavaScript value or a stack can run the project's code, which can call back in here. So neither is done
//! while a cell is borrowed.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rquickjs::context::EvalOptions;
use rquickjs::function::{Opt, This};
use rquickjs::{CatchResultExt, CaughtError, Coerced, Ctx, Error, Exception, Function, Object, Result, Value};
use serde_json::{Value as Json, json};

use super::convert::to_json;
use super::draft::{Check, Kind};
use super::field::Field;
use super::files::{Files, beside, folder_of};
use super::limits::Budget;
use super::modules::{Modules, ROOT};
use super::reference::{Dependency, Reference};
use super::report::{Place, Report, unsupported};
use super::script::{Body, Script};
use super::session::Session;
use super::trace::{Tracer, stack_at};
use super::{data, script, settings};
use crate::dataform::TableType;

/// How the project's files are run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// As `Strict`, but a SQLX file with no logic has no code of its own, and so no lines in a stack.
    Quick,
    /// As the official CLI runs them.
    Strict,
    /// Many projects that the official CLI refuses only assign to undeclared names, which this allows.
    Sloppy,
}

pub struct Host {
    pub files: Arc<Files>,
    pub budget: Rc<Budget>,
    pub session: RefCell<Session>,
    pub tracer: RefCell<Tracer>,
    modules: RefCell<Modules>,
    pub mode: Mode,
    /// The SQLX file that is about to be run, as another thread has read it.
    pub read_ahead: RefCell<Option<(String, std::result::Result<Script, Report>)>>,
}

/// Makes an object of functions, each of which calls a method of the host with the context and its arguments.
macro_rules! functions {
    ($ctx:ident, $host:ident, $($name:ident($($argument:ident: $type:ty),*)),* $(,)?) => {{
        let object = Object::new($ctx.clone())?;
        $({
            let host = Rc::clone($host);
            let function = move |ctx: Ctx<'js>, $($argument: $type),*| host.$name(&ctx, $($argument),*);
            object.set(stringify!($name), Function::new($ctx.clone(), function)?)?;
        })*
        object
    }};
}

fn stack(ctx: &Ctx<'_>) -> String {
    Exception::from_message(ctx.clone(), "").ok().and_then(|error| error.stack()).unwrap_or_default()
}

fn throw(ctx: &Ctx<'_>, message: &str) -> Error {
    Exception::throw_message(ctx, message)
}

/// Throws a fault that is in a file being read, and not in the code that asked for it.
fn throw_at(ctx: &Ctx<'_>, report: &Report) -> Error {
    if report.place.line.is_none() {
        return throw(ctx, &format!("{} {}", report.place, report.message));
    }
    let thrown = Exception::from_message(ctx.clone(), &report.message).and_then(|error| {
        error.set("stack", stack_at(&report.place) + &stack(ctx))?;
        Ok(error.throw())
    });
    thrown.unwrap_or_else(|error| error)
}

impl Host {
    pub fn new(files: Arc<Files>, session: Session, budget: Rc<Budget>, mode: Mode) -> Self {
        let modules = Modules::new(files.clone()).into();
        Self {
            files,
            budget,
            session: session.into(),
            tracer: RefCell::default(),
            modules,
            mode,
            read_ahead: RefCell::default(),
        }
    }

    pub fn functions<'js>(self: &Rc<Self>, ctx: &Ctx<'js>) -> Result<Object<'js>> {
        Ok(functions!(
            ctx,
            self,
            create(word: Coerced<String>, is_scripted: bool),
            configure(id: usize, config: Value<'js>, is_chained: bool),
            describe(id: usize),
            resolve(dependent: Option<usize>, name: Value<'js>),
            own(id: usize, part: String),
            built_in(id: usize),
            tested(id: usize),
            input(wanted: Value<'js>, given: Value<'js>),
            set(key: String, value: Value<'js>),
            refuse(message: String, near: Opt<String>),
            unsupported(what: String),
            locate(from: String, name: String),
            run(file: String, module: Object<'js>, require: Function<'js>, plain: Function<'js>),
            contents(path: String),
        ))
    }

    pub fn report(&self, report: Report) {
        self.session.borrow_mut().reports.add(report);
    }

    fn report_here(&self, ctx: &Ctx<'_>, report: Report) {
        let stack = stack(ctx);
        let report = self.tracer.borrow().place(report, &stack);
        self.report(report);
    }

    /// Does work for a file or an action, and reports what it throws. `None` if it threw.
    pub fn attempt<T>(&self, ctx: &Ctx<'_>, place: Place, work: impl FnOnce() -> Result<T>) -> Option<T> {
        self.tracer.borrow_mut().current.push(place);
        let result = work().catch(ctx).map_err(|error| {
            let (message, stack) = self.read_error(ctx, error);
            let message = self.budget.passed().map_or(message, str::to_owned);
            let report = self.tracer.borrow().place(Report::new(Place::default(), message), &stack);
            self.report(report);
        });
        let place = self.tracer.borrow_mut().current.pop();
        // The project may have caught what a limit threw.
        if let Some((place, limit)) = place.zip(self.budget.known_passed())
            && !self.session.borrow().reports.mention(limit)
        {
            self.report(Report::new(place, limit));
        }
        result.ok()
    }

    fn read_error(&self, ctx: &Ctx<'_>, error: CaughtError<'_>) -> (String, String) {
        let text = |value: &Value<'_>| value.get::<Coerced<String>>().catch(ctx).map(|text| text.0).unwrap_or_default();
        match error {
            CaughtError::Error(error) => (error.to_string(), String::new()),
            CaughtError::Value(value) => (format!("JavaScript threw: {}", text(&value)), String::new()),
            CaughtError::Exception(error) => {
                let message = text(error.as_value());
                (message.strip_prefix("Error: ").unwrap_or(&message).to_owned(), error.stack().unwrap_or_default())
            }
        }
    }

    /// JavaScript can pass any number for an id.
    pub fn check(&self, ctx: &Ctx<'_>, id: usize) -> Result<()> {
        let is_action = id < self.session.borrow().drafts.len();
        if is_action { Ok(()) } else { self.unsupported(ctx, "a way to make an action by hand".to_owned()) }
    }

    fn reference(&self, ctx: &Ctx<'_>, value: Json) -> Result<Dependency> {
        Reference::read(value).map_err(|message| throw(ctx, &message))
    }

    fn create(&self, ctx: &Ctx<'_>, word: Coerced<String>, is_scripted: bool) -> Result<usize> {
        let stack = if is_scripted { stack(ctx) } else { String::new() };
        let place = self.tracer.borrow().caller(&stack);
        // A word that is no type is reported with the rest of the config.
        let (kind, table_type) = Kind::named(&word).unwrap_or((Kind::Table, TableType::Table));
        let id = self.session.borrow_mut().create(kind, table_type, place);
        self.budget.count_actions(id + 1).map_err(|message| throw(ctx, message))?;
        Ok(id)
    }

    fn configure(&self, ctx: &Ctx<'_>, id: usize, config: Value<'_>, is_chained: bool) -> Result<Vec<usize>> {
        self.check(ctx, id)?;
        let config = Field::new("config", to_json(&config, "config", &self.budget)?);
        let fields = config.fields().map_err(|message| throw(ctx, &message))?;
        let (assertions, faults) = self.session.borrow_mut().configure(id, fields);
        self.budget.count_actions(assertions.end).map_err(|message| throw(ctx, message))?;
        for (key, message) in faults {
            let report = Report::new(self.session.borrow().drafts[id].place.clone(), message).near(&key);
            if is_chained { self.report_here(ctx, report) } else { self.report(report) }
        }
        Ok(assertions.collect())
    }

    /// What an action's `proto` can give, as JSON.
    fn describe(&self, ctx: &Ctx<'_>, id: usize) -> Result<String> {
        self.check(ctx, id)?;
        let session = self.session.borrow();
        let draft = &session.drafts[id];
        let header = &draft.table.header;
        let parent = draft.check.as_ref().map(|(table, _)| &session.drafts[*table].table.header);
        let tags: Vec<_> = parent.iter().flat_map(|parent| &parent.tags).chain(&header.tags).collect();
        let mut proto = json!({
            "target": header.target,
            "canonicalTarget": header.canonical_target,
            "fileName": header.file_name,
            "tags": tags,
            "disabled": header.disabled || parent.is_some_and(|parent| parent.disabled),
        });
        match draft.kind {
            Kind::Table => proto["type"] = json!(draft.table.kind),
            Kind::Operation => proto["hasOutput"] = json!(draft.has_output),
            Kind::Assertion => proto["parentAction"] = json!(parent.map(|parent| &parent.target)),
            Kind::Test => proto = json!({"name": header.target.name, "fileName": header.file_name}),
            Kind::Declaration | Kind::Notebook => {}
        }
        Ok(proto.to_string())
    }

    /// Gives the name in SQL, or reports the fault and goes on, so that one compile finds every bad name.
    fn resolve(&self, ctx: &Ctx<'_>, dependent: Option<usize>, name: Value<'_>) -> Result<String> {
        let dependency = self.reference(ctx, to_json(&name, "ref", &self.budget)?)?;
        dependent.map(|id| self.check(ctx, id)).transpose()?;
        let mut session = self.session.borrow_mut();
        let found = session.find(&dependency.0).and_then(|id| session.sql_name(id));
        if let (Ok(_), Some(id)) = (&found, dependent) {
            session.drafts[id].depend_on(dependency);
        }
        drop(session);
        Ok(found.map_err(|report| self.report_here(ctx, report)).unwrap_or_default())
    }

    fn own(&self, ctx: &Ctx<'_>, id: usize, part: String) -> Result<String> {
        self.check(ctx, id)?;
        let session = self.session.borrow();
        let target = || session.final_target(&session.drafts[id]);
        let no_project = || Report::new(Place::default(), "`database()` needs a default project in the settings file");
        let found = match part.as_str() {
            "name" => Ok(target().name),
            "schema" => Ok(target().schema),
            "database" => target().database.ok_or_else(no_project),
            _ => session.sql_name(id),
        };
        drop(session);
        Ok(found.map_err(|report| self.report_here(ctx, report)).unwrap_or_default())
    }

    /// The query of a built-in assertion, which comes to depend on its table.
    fn built_in(&self, ctx: &Ctx<'_>, id: usize) -> Result<Option<String>> {
        self.check(ctx, id)?;
        let session = &mut *self.session.borrow_mut();
        let Some((table, check)) = &session.drafts[id].check else { return Ok(None) };
        let table = &session.drafts[*table];
        let name = format!("`{}`", session.final_target(table));
        let (Check::UniqueKey(parts) | Check::RowConditions(parts)) = check;
        self.budget.copy(parts.len().saturating_mul(name.len())).map_err(|message| throw(ctx, message))?;
        let (query, dependency) = (check.query(&name), table.target().into());
        session.drafts[id].depend_on((dependency, None));
        Ok(Some(query))
    }

    fn tested(&self, ctx: &Ctx<'_>, id: usize) -> Result<Option<usize>> {
        self.check(ctx, id)?;
        let found = self.session.borrow().tested(id);
        Ok(found.map_err(|report| self.report(report)).ok())
    }

    /// Which of a unit test's inputs stands for a table: one with the same name, else one that means the same action.
    fn input(&self, ctx: &Ctx<'_>, wanted: Value<'_>, given: Value<'_>) -> Result<Option<usize>> {
        let (wanted, _) = self.reference(ctx, to_json(&wanted, "ref", &self.budget)?)?;
        let given = Field::new("input", to_json(&given, "input", &self.budget)?).items().into_iter();
        let given = given.map(|name| Ok(self.reference(ctx, name.value)?.0)).collect::<Result<Vec<_>>>()?;
        let session = self.session.borrow();
        let is_same = |name: &Reference| matches!(session.matches(name), one @ [_] if one == session.matches(&wanted));
        Ok(given.iter().rposition(|name| *name == wanted).or_else(|| given.iter().rposition(is_same)))
    }

    /// An assignment to `dataform.projectConfig`.
    fn set(&self, ctx: &Ctx<'_>, key: String, value: Value<'_>) -> Result<()> {
        let field = Field::new(&key, to_json(&value, &key, &self.budget)?);
        let result = settings::set(&mut self.session.borrow_mut().settings, &key, field);
        result.map_err(|message| throw(ctx, &message))
    }

    /// Reports a fault of the file or action in hand, and goes on.
    fn refuse(&self, _: &Ctx<'_>, message: String, Opt(near): Opt<String>) {
        let place = self.tracer.borrow().current();
        self.report(Report { near, ..Report::new(place, message) });
    }

    /// Reports before it throws, so that code which catches the error cannot go on to a different graph.
    fn unsupported(&self, ctx: &Ctx<'_>, what: String) -> Result<()> {
        let message = unsupported(&what);
        self.report_here(ctx, Report::new(Place::default(), &message));
        Err(throw(ctx, &message))
    }

    fn locate(&self, ctx: &Ctx<'_>, from: String, name: String) -> Result<String> {
        let found = self.modules.borrow_mut().resolve(&from, &name);
        found.map_err(|message| throw(ctx, &message))
    }

    /// `getContents`: a Markdown file beside the calling definition.
    fn contents(&self, ctx: &Ctx<'_>, path: String) -> Result<String> {
        if !path.ends_with(".md") {
            return Err(throw(ctx, &format!("cannot read `{path}`: `getContents` reads only .md files")));
        }
        let stack = stack(ctx);
        let file = beside(&self.tracer.borrow().caller(&stack).file, &path);
        self.files.checked_text(&file).map_err(|report| throw_at(ctx, &report))
    }

    /// Fills in a module from its file, which `locate` or `Files::list` has given.
    fn run<'js>(
        &self,
        ctx: &Ctx<'js>,
        file: String,
        module: Object<'js>,
        require: Function<'js>,
        plain: Function<'js>,
    ) -> Result<()> {
        let fail = |report: Report| throw_at(ctx, &report);
        let text = || self.files.text(&file).map_err(fail);
        let exports: Object<'js> = module.get("exports")?;
        let parsed = |value: std::result::Result<Json, Report>| ctx.json_parse(value.map_err(fail)?.to_string());
        let mut place = Place::file(&file);
        let code = match file.rsplit('.').next().unwrap_or_default() {
            "json" => return module.set("exports", parsed(data::json(&file, &text()?))?),
            "ipynb" => return exports.set("asJson", parsed(data::json(&file, &text()?))?),
            "yaml" | "yml" => return exports.set("asJson", parsed(data::yaml(&file, &text()?))?),
            "sql" => return exports.set("query", text()?),
            "md" => return exports.set("contents", text()?),
            "sqlx" => {
                let ready = self.read_ahead.take().filter(|(name, _)| *name == file).map(|(_, script)| script);
                let script = ready.unwrap_or_else(|| script::read(&self.files, &file, self.mode == Mode::Quick));
                let Script { body, line } = script.map_err(fail)?;
                place.line = Some(line);
                match body {
                    Body::Plain(json) => return self.within(place, || plain.call((ctx.json_parse(json)?,))),
                    Body::Code(code, lines) => {
                        self.tracer.borrow_mut().lines.insert(file.clone(), lines);
                        code
                    }
                }
            }
            _ => text().map(|text| text.strip_prefix("#!").map(|rest| format!("//{rest}")).unwrap_or(text))?,
        };
        let path = format!("{ROOT}{file}");
        // A comma makes it an expression. After a parenthesis, QuickJS would first scan all of it for an arrow.
        let code = format!("0,function(exports,require,module,__filename,__dirname){{{code}\n}}");
        let mut options = EvalOptions::default();
        (options.strict, options.filename) = (self.mode != Mode::Sloppy, Some(path.clone()));
        let body: Function<'js> = ctx.eval_with_options(code, options)?;
        let arguments = (This(exports.clone()), exports, require, module, path.as_str(), folder_of(&path));
        self.within(place, || body.call(arguments))
    }

    fn within(&self, place: Place, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.tracer.borrow_mut().current.push(place);
        let result = work();
        self.tracer.borrow_mut().current.pop();
        result
    }
}
