//! Reading one step.

use std::time::Duration;

use super::reader::Reader;
use super::scope::{Place, Scope, Source};
use super::yaml::{self, Entry, Node};
use super::{CommandLine, DataformStep, Publish, SqlSource, Step, StepKind, Wait, keys, names};
use crate::model::{NodeId, Policy, Vars, WaitTarget, placeholders};

const WAIT_TIMEOUT: Duration = Duration::from_secs(12 * 3600);

/// The keys of the step that say what it does.
pub fn kinds(node: &Node) -> impl Iterator<Item = &Entry> {
    node.entries().iter().filter(|entry| keys::STEP_KINDS.contains(&entry.key.as_str()))
}

pub fn command_line(reader: &mut Reader, parent: &Node, key: &str) -> Option<CommandLine> {
    let node = parent.get(key)?;
    if !node.is_list() {
        return reader.text(parent, key).map(CommandLine::Shell);
    }
    if node.items().first().is_none_or(|program| program.text() == Some("")) {
        reader.fault(node.at, format!("`{key}` names no program"));
    }
    Some(CommandLine::Arguments(reader.texts(parent, key)))
}

/// Pub/Sub's limits hold on the embedded bus too, so that a project that works in dev works in prod.
pub fn attributes(reader: &mut Reader, parent: &Node, key: &str) -> Vars {
    for (index, Entry { key, at, node }) in parent.get(key).map(Node::entries).unwrap_or_default().iter().enumerate() {
        if index == 100 || key.len() > 256 || node.text().is_some_and(|value| value.len() > 1024) {
            reader.fault(*at, "a message takes 100 attributes, with names of 256 bytes and values of 1,024 at most");
        } else if key.starts_with("goog") {
            reader.fault(*at, format!("Pub/Sub reserves attribute names that start with `goog`, such as `{key}`"));
        }
    }
    reader.vars(parent, key)
}

struct StepReader<'a, 'r> {
    reader: &'a mut Reader<'r>,
    scope: &'a mut Scope,
    node: &'a Node,
    place: Place,
    vars: Vars,
}

/// `None` only after a fault.
pub fn read(reader: &mut Reader, scope: &mut Scope, node: &Node, id: NodeId, place: Place) -> Option<Step> {
    let faults = reader.faults.len();
    if !reader.fields(node, &keys::STEP) {
        return None;
    }
    let mut kinds = kinds(node);
    let kind = kinds.next();
    match (kind, kinds.next()) {
        (Some(first), Some(Entry { key, at, .. })) => {
            reader.fault(*at, format!("step `{id}` has both `{}` and `{key}`; make them two steps", first.key));
        }
        (None, _) if reader.faults.len() == faults => {
            reader.fault(node.at, format!("step `{id}` does nothing; give it one of {}", keys::STEP_KINDS.join(", ")));
        }
        _ => {}
    }
    let is_wait = node.entry("bq_wait").is_some();
    if kind.is_some() && !is_wait {
        for Entry { key, at, .. } in keys::WAIT_ONLY.iter().filter_map(|key| node.entry(key)) {
            reader.fault(*at, format!("`{key}` belongs only to a `bq_wait` step"));
        }
    }
    let mut step = StepReader { reader, scope, node, place, vars: Vars::new() };
    step.templates(node, "vars");
    step.vars = step.reader.vars(node, "vars");
    step.templates(node, "env");
    step.templates(node, "dir");
    let (env, dir) = (step.reader.vars(node, "env"), step.reader.text(node, "dir"));
    let policy = Policy {
        timeout: step.positive("timeout").or(is_wait.then_some(WAIT_TIMEOUT)),
        retries: step.reader.count(node, "retries", 0).unwrap_or(0),
        retry_delay: step.reader.duration(node, "retry_delay"),
        allow_failure: step.reader.flag(node, "allow_failure"),
    };
    let kind = step.kind(kind?, dir.as_deref())?;
    Some(Step { id, needs: Vec::new(), kind, policy, dir, env, vars: step.vars })
}

impl StepReader<'_, '_> {
    /// Checks the variables in the text, list or mapping under `key`.
    fn templates(&mut self, parent: &Node, key: &str) {
        let Some(node) = parent.get(key) else { return };
        for value in node.items().iter().chain(node.entries().iter().map(|entry| &entry.node)) {
            self.scope.template(self.reader, Source::Value(value), &self.vars, self.place);
        }
    }

    fn positive(&mut self, key: &str) -> Option<Duration> {
        let duration = self.reader.duration(self.node, key)?;
        if duration.is_zero() {
            self.reader.fault(self.node.locate(&[key]), format!("`{key}` must be above zero"));
        }
        Some(duration)
    }

    fn kind(&mut self, Entry { key, at, node: value }: &Entry, dir: Option<&str>) -> Option<StepKind> {
        let node = self.node;
        match key.as_str() {
            "dataform" => self.dataform(value).map(StepKind::Dataform),
            _ if value.is_null() => {
                self.reader.fault(*at, format!("`{key}` is empty"));
                None
            }
            "run" => {
                if value.is_list() {
                    self.templates(node, key);
                }
                command_line(self.reader, node, key).map(StepKind::Run)
            }
            "sql" => {
                self.scope.sql(self.reader, Source::Value(value), &self.vars, self.place);
                self.reader.text(node, key).map(|sql| StepKind::Sql(SqlSource::Text(sql)))
            }
            "sql_file" => self.sql_file(value, dir).map(StepKind::Sql),
            "dbt" => self.dbt(value).map(StepKind::Dbt),
            "bq_wait" => self.wait(value).map(StepKind::Wait),
            "publish" => self.publish(value).map(StepKind::Publish),
            _ => self.reader.word(node, key, &[("naming", ())]).map(|()| StepKind::CheckNaming),
        }
    }

    fn sql_file(&mut self, value: &Node, dir: Option<&str>) -> Option<SqlSource> {
        let name = self.reader.text(self.node, "sql_file")?;
        let dir = dir.unwrap_or_default();
        if name.contains("${") || dir.contains("${") {
            self.reader
                .fault(value.at, "the path of an `sql_file` takes no variables, as it is checked before the run");
            return None;
        }
        let path: std::path::PathBuf = self.reader.root.join(dir).join(&name).components().collect();
        if self.scope.checked {
            let text = yaml::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()));
            let text = self.reader.checked(value.at, text)?;
            let source = Source::File { name: &name, text: &text, named_at: value.at };
            self.scope.sql(self.reader, source, &self.vars, self.place);
        }
        Some(SqlSource::File(path))
    }

    fn dataform(&mut self, value: &Node) -> Option<DataformStep> {
        if value.is_null() || value.flag() == Some(true) {
            return Some(DataformStep::default());
        }
        if let Some(word @ ("run" | "test")) = value.text() {
            return Some(DataformStep { test: word == "test", ..DataformStep::default() });
        }
        if !self.reader.fields(value, &keys::SELECTION) {
            return None;
        }
        let mut names = |key| {
            self.templates(value, key);
            // An empty selection would otherwise widen to every action.
            if let Some(entry) = value.entry(key).filter(|entry| entry.node.items().is_empty()) {
                self.reader.fault(entry.at, format!("`{key}` is empty; leave it out to select every action"));
            }
            self.reader.texts(value, key)
        };
        Some(DataformStep {
            tags: names("tags"),
            actions: names("actions"),
            test: self.reader.flag(value, "test"),
            include_deps: self.reader.flag(value, "include_deps"),
            include_dependents: self.reader.flag(value, "include_dependents"),
            full_refresh: self.reader.flag(value, "full_refresh"),
        })
    }

    fn dbt(&mut self, value: &Node) -> Option<Vec<String>> {
        self.templates(self.node, "dbt");
        let mut arguments = if value.is_list() {
            self.reader.texts(self.node, "dbt")
        } else {
            let split = |text: &str| shell_words::split(text).map_err(|error| format!("in dbt's arguments: {error}"));
            self.reader.parsed(self.node, "dbt", split)?
        };
        if arguments.first().is_some_and(|first| first == "dbt") {
            arguments.remove(0);
        }
        if arguments.is_empty() {
            self.reader.fault(value.at, "`dbt` needs a command, such as `build`");
        }
        Some(arguments)
    }

    fn wait(&mut self, value: &Node) -> Option<Wait> {
        let node = self.node;
        self.templates(node, "bq_wait");
        let updated_after = self.reader.parsed(node, "updated_after", |text| {
            text.trim().parse().map_err(|_| format!("`{text}` is not a signed duration; write it like PT1H or -PT1H"))
        });
        let (poll, credentials) = (self.positive("poll"), self.reader.path(node, "credentials"));
        let target = self.reader.text(node, "bq_wait")?;
        // A session variable has one form whatever its value. Any other is checked when the step starts.
        if placeholders(&target).all(|it| it.name.is_some_and(|name| name.contains("session_")))
            && let Some(sample) = self.scope.sample(&target, &self.vars)
        {
            self.reader.checked(value.at, WaitTarget::parse(&sample));
        }
        Some(Wait { target, updated_after, poll, credentials })
    }

    fn publish(&mut self, value: &Node) -> Option<Publish> {
        if value.text().is_some() {
            self.templates(self.node, "publish");
            let message = self.reader.text(self.node, "publish")?;
            return Some(Publish { topic: None, message, attributes: Vars::new() });
        }
        if !self.reader.fields(value, &keys::PUBLISH) {
            return None;
        }
        keys::PUBLISH.names().for_each(|key| self.templates(value, key));
        let topic = self.reader.text(value, "topic");
        if let Some(sample) = topic.as_ref().and_then(|topic| self.scope.sample(topic, &self.vars)) {
            let at = value.locate(&["topic"]);
            self.reader.checked(at, names::topic(&sample));
            if let Some((owner, other)) =
                self.scope.exposed_topics.get(&sample).filter(|_| topic.as_ref() == Some(&sample))
            {
                let fix = "leave `topic` out for each environment's own";
                self.reader.fault(at, format!("in `{other}`, this would publish on the topic of `{owner}`; {fix}"));
            }
        }
        let message = value.get("message").and_then(|node| self.reader.scalar(node, "message")).unwrap_or_default();
        let attributes = attributes(self.reader, value, "attributes");
        if message.is_empty() && attributes.is_empty() {
            self.reader.fault(value.at, "`publish` needs a `message` or `attributes`");
        }
        Some(Publish { topic, message: message.to_owned(), attributes })
    }
}
