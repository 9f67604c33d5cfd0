//! Reading `environments`, and the rules that keep each one out of the others' data and triggers.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::order::{order, spell};
use super::reader::Reader;
use super::yaml::{Entry, Node};
use super::{BigQueryConfig, DEFAULT_TOPIC, Environment, Project, PubSubConfig, StepKind, keys, names};

pub const MAX_ENVIRONMENTS: usize = 200;

pub fn local() -> IndexMap<String, Environment> {
    [("dev".to_owned(), Environment { name: "dev".to_owned(), ..Environment::default() })].into()
}

pub fn read(reader: &mut Reader, root: &Node) -> IndexMap<String, Environment> {
    let entries = reader.named(root, "environments");
    if let Some(extra) = entries.get(MAX_ENVIRONMENTS) {
        reader.fault(extra.at, format!("there are more environments than the limit of {MAX_ENVIRONMENTS}"));
    }
    if entries.is_empty() {
        return local();
    }
    entries.iter().take(MAX_ENVIRONMENTS).map(|entry| (entry.key.clone(), environment(reader, entry))).collect()
}

fn environment(reader: &mut Reader, Entry { key, at, node }: &Entry) -> Environment {
    reader.checked(*at, names::environment(key));
    reader.fields(node, &keys::ENVIRONMENT);
    // An empty `bigquery:` must not quietly mean the embedded warehouse.
    let mut section = |key, shape| node.entry(key).map(|entry| &entry.node).filter(|node| reader.fields(node, shape));
    let (bigquery, pubsub) = (section("bigquery", &keys::BIGQUERY), section("pubsub", &keys::PUBSUB));
    let bigquery = bigquery.map(|node| BigQueryConfig {
        project: reader.parsed(node, "project", names::project).unwrap_or_default(),
        location: reader.parsed(node, "location", names::location),
        credentials: reader.path(node, "credentials"),
        max_bytes_billed: reader.parsed(node, "max_bytes_billed", bytes),
    });
    Environment {
        name: key.clone(),
        vars: reader.vars(node, "vars"),
        defer_to: reader.text(node, "defer_to"),
        sample_rows: reader.count(node, "sample_rows", 1).map(u64::from),
        pubsub: pubsub.map(|node| self::pubsub(reader, node, bigquery.as_ref())),
        bigquery,
        schema_suffix: reader.parsed(node, "schema_suffix", names::schema_suffix),
        dbt_target: reader.text(node, "dbt_target"),
        protected: reader.flag(node, "protected"),
        branch: reader.text(node, "branch"),
        unusable: None,
    }
}

fn bytes(text: &str) -> Result<u64, String> {
    let size = text.replace('_', "").parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64());
    size.filter(|size| (1..=i64::MAX as u64).contains(size))
        .ok_or_else(|| format!("`{text}` is not a size above zero; write it like 500GB or 1TiB"))
}

/// The project, if it is spelled out, and the name in `projects/P/topics/T` or `T`.
pub fn split_topic(text: &str) -> (Option<&str>, &str) {
    match text.strip_prefix("projects/").and_then(|rest| rest.split_once("/topics/")) {
        Some((project, topic)) => (Some(project), topic),
        None => (None, text),
    }
}

fn pubsub(reader: &mut Reader, node: &Node, bigquery: Option<&BigQueryConfig>) -> PubSubConfig {
    let own = reader.parsed(node, "project", names::project);
    let topic = reader.parsed(node, "topic", |text| match split_topic(text) {
        (Some(project), _) if own.as_ref().is_some_and(|own| own != project) => {
            Err(format!("the topic is in project `{project}`, which is not the `project` beside it"))
        }
        (project, topic) => Ok((project.map(names::project).transpose()?, names::topic(topic)?)),
    });
    let (in_topic, topic) = topic.unwrap_or_else(|| (None, DEFAULT_TOPIC.to_owned()));
    let project = own.or(in_topic).or_else(|| Some(bigquery?.project.clone()));
    if project.is_none() && node.get("project").is_none() {
        reader.fault(node.at, "`pubsub` needs `project`, as the environment has no `bigquery` to take it from");
    }
    let credentials = reader.path(node, "credentials").or_else(|| bigquery?.credentials.clone());
    PubSubConfig { project: project.unwrap_or_default(), topic, credentials }
}

/// What the project's steps write with.
struct Writers {
    dataform: bool,
    sql: bool,
    dbt: bool,
}

pub fn check(reader: &mut Reader, root: &Node, project: &Project) {
    let any = |test: fn(&StepKind) -> bool| project.steps().any(|step| test(&step.kind));
    let writers = Writers {
        dataform: any(|kind| matches!(kind, StepKind::Dataform(_))),
        sql: any(|kind| matches!(kind, StepKind::Sql(_))),
        dbt: any(|kind| matches!(kind, StepKind::Dbt(_))),
    };
    let all = &project.environments;
    let at = |environment: &Environment, key| root.locate(&["environments", &environment.name, key]);
    for (index, this) in all.values().enumerate() {
        if writers.dbt && all.len() > 1 && this.dbt_target.is_none() {
            let why = "with several environments and a dbt step, each must say which target it writes to";
            reader.fault(at(this, "dbt_target"), format!("environment `{}` needs `dbt_target`: {why}", this.name));
        }
        if let Some((key, message)) = all.values().take(index).find_map(|other| clash(other, this, &writers)) {
            reader.fault(at(this, key), message);
        }
        if let Some(name) = &this.defer_to {
            let fault = match all.get(name) {
                Some(other) => cannot_defer(this, other),
                None => Some(format!("unknown environment `{name}`{}", reader.hint(name, all.keys()))),
            };
            fault.into_iter().for_each(|message| reader.fault(at(this, "defer_to"), message));
        }
    }
    let target = |this: &Environment| this.defer_to.iter().filter_map(|name| all.get_index_of(name)).collect();
    for cycle in order(&all.values().map(target).collect::<Vec<_>>()).cycles {
        let path = spell(&cycle, |index| &all[index].name);
        reader.fault(at(&all[cycle[0]], "defer_to"), format!("`defer_to` forms a cycle: {path}"));
    }
}

/// The key of `this` that would make it trample `other`, and why.
fn clash(other: &Environment, this: &Environment, writers: &Writers) -> Option<(&'static str, String)> {
    let both = format!("environments `{}` and `{}`", other.name, this.name);
    if other.name.to_lowercase() == this.name.to_lowercase() {
        return Some(("", format!("{both} differ only in letter case, so on some systems they would share files")));
    }
    if let (Some(a), Some(b)) = (&other.pubsub, &this.pubsub)
        && (&a.project, &a.topic) == (&b.project, &b.topic)
    {
        let why = "triggers filter on `subjectArea` alone, so one would start the other's builds";
        return Some(("pubsub", format!("{both} share the Pub/Sub topic `{}` of `{}`: {why}", a.topic, a.project)));
    }
    let same_vars = other.vars == this.vars;
    if let (Some(a), Some(b)) = (&other.bigquery, &this.bigquery)
        && (&a.project, &other.schema_suffix) == (&b.project, &this.schema_suffix)
        && (writers.dataform || (writers.sql && same_vars))
    {
        let fix = "give one another `project` or a `schema_suffix`";
        return Some(("bigquery", format!("{both} would write the same datasets of `{}`; {fix}", a.project)));
    }
    let target = this.dbt_target.as_ref().filter(|_| other.dbt_target == this.dbt_target)?;
    (writers.dbt && same_vars && other.protected != this.protected).then(|| {
        (
            "dbt_target",
            format!("{both} share the dbt target `{target}`, so the unprotected one would write to the other"),
        )
    })
}

fn cannot_defer(this: &Environment, other: &Environment) -> Option<String> {
    let why = match (this.bigquery.as_ref()?, &other.bigquery) {
        (_, None) => "BigQuery cannot read the embedded warehouse".to_owned(),
        (here, Some(there)) => {
            let (here, there) = (here.location.as_ref()?, there.location.as_ref()?);
            let differ = !here.eq_ignore_ascii_case(there);
            differ.then(|| format!("a query in location {here} cannot read a table in {there}"))?
        }
    };
    Some(format!("`{}` cannot defer to `{}`: {why}", this.name, other.name))
}

/// For each topic that one environment announces on and another could publish to: the two names.
pub fn exposed_topics(environments: &IndexMap<String, Environment>) -> HashMap<String, (String, String)> {
    let on_pubsub = || environments.values().filter_map(|this| Some((&this.name, this.pubsub.as_ref()?)));
    on_pubsub()
        .filter_map(|(owner, own)| {
            let (neighbour, _) = on_pubsub().find(|(name, other)| *name != owner && other.project == own.project)?;
            Some((own.topic.clone(), (owner.clone(), neighbour.clone())))
        })
        .collect()
}
