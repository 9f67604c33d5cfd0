//! The step for each Digdag operator.

use serde_json::json;

use super::query;
use super::scope::{self, Scope};
use super::tasks::{Key, Workflow};
use crate::config::yaml;
use crate::migrate::draft::Step;
use crate::migrate::marked;

impl Workflow<'_> {
    /// `keys` are all of the task's, and `key` the operator among them.
    pub(super) fn operator(&mut self, key: &Key, keys: &[Key], scope: &Scope) -> Step {
        let (step, options): (_, &[&str]) = match key.name() {
            "sh>" => (self.shell(key, scope), &[]),
            "echo>" => {
                (self.argument(key, scope).map(|text| Step::new("run", json!(["echo", marked::template(&text)]))), &[])
            }
            "fail>" => {
                let script =
                    self.argument(key, scope).map(|text| format!("echo {} >&2 && false", marked::quoted(&text)));
                (script.map(|script| self.draft.shell(&key.place(), &script, &self.dir)), &[])
            }
            "bq_wait>" => (self.wait(key, scope), &["dataset", "updated_after"]),
            "bq>" => (self.query(key, scope), &query::OPTIONS),
            name => (Err(format!("`{name}` has no counterpart in dagdeck")), &[]),
        };
        let step = match step {
            Ok(step) => step,
            Err(why) => return self.draft.placeholder(&key.place(), why),
        };
        // A shell gets every parameter as an environment variable; the others know only their options.
        let is_other = |name: &str| name != key.name() && !name.starts_with(['_', '+']) && !options.contains(&name);
        for other in keys.iter().filter(|other| !options.is_empty() && is_other(other.name())) {
            self.draft.note(&other.place(), format_args!("the option `{}` is not carried over", other.name()));
        }
        step
    }

    fn argument(&mut self, key: &Key, scope: &Scope) -> Result<String, String> {
        let text = key.entry.node.text().ok_or_else(|| format!("`{}` takes text", key.name()))?;
        scope.mark(text).map(|text| self.provided(key, text))
    }

    /// Notes each variable that neither the workflow nor `--var` sets.
    fn provided(&mut self, key: &Key, text: String) -> String {
        for name in marked::names(&text).filter(|name| !scope::is_built_in(name)) {
            if !self.given.contains_key(name) && !self.shared.contains(name) {
                self.draft.leave_empty(&key.place(), name);
                self.draft.unset.insert(name.to_owned());
            }
        }
        text
    }

    fn shell(&mut self, key: &Key, scope: &Scope) -> Result<Step, String> {
        let mut script = self.argument(key, scope)?;
        // Digdag has the workflow's folder on the PATH.
        if script.split_whitespace().next().is_some_and(|word| !word.contains('/') && self.dir.join(word).is_file()) {
            script.insert_str(0, "./");
        }
        let mut step = self.draft.shell(&key.place(), &script, &self.dir);
        step.dir = self.draft.relative(&self.dir);
        for name in scope.local_names() {
            let (variable, map) = match name.strip_prefix("_env.") {
                Some(variable) => (variable, &mut step.env),
                None if name.contains('.') => continue,
                None => (name, &mut step.vars),
            };
            match scope.mark(&format!("${{{name}}}")) {
                Ok(value) => drop(map.insert(variable.to_owned(), self.provided(key, value))),
                Err(why) => self.draft.note(&key.place(), format_args!("the command is not given `{variable}`: {why}")),
            }
        }
        Ok(step)
    }

    fn wait(&mut self, key: &Key, scope: &Scope) -> Result<Step, String> {
        let option = |name| scope.option("bq_wait", name).or_else(|| scope.option("bq", name)).transpose();
        let target = query::qualified(&self.argument(key, scope)?, option("dataset")?.as_deref())?;
        let mut step = Step::new("bq_wait", marked::template(&self.provided(key, target)));
        if let Some(span) = option("updated_after")? {
            let span = self.draft.resolve(&span);
            span.parse::<jiff::Span>().map_err(|_| format!("`updated_after: {span}` is no fixed duration"))?;
            step.set("updated_after", span);
        }
        Ok(step)
    }

    fn query(&mut self, key: &Key, scope: &Scope) -> Result<Step, String> {
        let name = self.argument(key, scope)?;
        let name = self.draft.resolve(&name);
        let path = self.dir.join(&name);
        if !path.is_file() {
            return Err(format!("there is no query file `{name}`"));
        }
        let text = yaml::read(&path).map_err(|error| format!("cannot read {name}: {error}"))?.replace("\r\n", "\n");
        let sql = self.provided(key, scope.mark(&text).map_err(|why| format!("in {name}, {why}"))?);
        let mut options = query::Options::default();
        for name in query::OPTIONS {
            if let Some(value) = scope.option("bq", name).transpose()? {
                options.insert(name, self.provided(key, value));
            }
        }
        let place = key.place();
        if let Some(location) = options.get("location") {
            let location = self.draft.resolve(location);
            self.draft.settle(&place, "location", |prod| &mut prod.location, &location);
        }
        let (sql, caveat) = query::statement(&sql, &options, self.draft)?;
        caveat.into_iter().for_each(|caveat| self.draft.note(&place, caveat));
        let sql = marked::template(&sql);
        if sql == text {
            return Ok(Step::new("sql_file", self.draft.relative(&path)));
        }
        self.draft.note(&place, format_args!("the step holds a rewritten copy of {name}"));
        Ok(Step::new("sql", sql))
    }
}
