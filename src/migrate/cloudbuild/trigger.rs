//! What a trigger file says of its build: the upstream area, the topic, the branch and substitutions.

use std::sync::LazyLock;

use regex::Regex;

use crate::config::yaml::Node;
use crate::migrate::draft::Draft;
use crate::migrate::source::Source;

/// Keys that describe the trigger or where its code comes from, and change nothing about a run.
const DESCRIPTIVE: [&str; 8] =
    ["name", "id", "description", "createTime", "resourceName", "tags", "gitFileSource", "sourceToBuild"];

pub struct Trigger<'a> {
    pub source: &'a Source,
    pub node: &'a Node,
    pub place: String,
    pub name: Option<&'a str>,
    pub filename: &'a str,
    /// A build written inside the trigger.
    pub build: Option<&'a Node>,
    /// The `subjectArea` that starts it.
    pub upstream: Option<String>,
}

/// The attribute that a substitution such as `$(body.message.attributes.KEY)` is bound to.
pub fn bound_attribute(value: &str) -> Option<&str> {
    value.trim().strip_prefix("$(body.message.attributes.")?.strip_suffix(')')
}

impl<'a> Trigger<'a> {
    /// `None` if the node is no trigger.
    pub fn read(draft: &mut Draft, source: &'a Source, node: &'a Node) -> Option<Self> {
        let build = node.get("build");
        let filename = node.text_of("filename").or_else(|| node.get("gitFileSource")?.text_of("path"));
        let filename = filename.or(node.get("autodetect").or(build).map(|_| "cloudbuild.yaml"))?;
        let place = source.at(node.locate(&["filename"]));
        let mut trigger = Self { source, node, place, name: node.text_of("name"), filename, build, upstream: None };
        let disabled = node.get("disabled").and_then(Node::flag) == Some(true);
        for entry in node.entries() {
            let place = source.at(entry.at);
            match entry.key.as_str() {
                "disabled" if disabled => {
                    draft.note(&place, "the trigger is disabled, so it gives its area no `after`")
                }
                "filter" if !disabled => {
                    trigger.upstream = trigger.filter(draft, &place, entry.node.text().unwrap_or(""))
                }
                "pubsubConfig" if !disabled => {
                    let (project, topic) = crate::config::split_topic(entry.node.text_of("topic").unwrap_or_default());
                    draft.settle(&place, "topic", |prod| &mut prod.topic, topic);
                    if let Some(project) = project {
                        draft.settle(&place, "topic's project", |prod| &mut prod.topic_project, project);
                    }
                    if node.get("filter").is_none() {
                        draft.note(&place, "the trigger has no filter, so it gives its area no `after`");
                    }
                }
                "filter" | "pubsubConfig" | "disabled" | "filename" | "autodetect" | "build" | "substitutions" => {}
                key if DESCRIPTIVE.contains(&key) => {}
                key => draft.note(&place, format_args!("the trigger's `{key}` is not carried over")),
            }
        }
        let reference = node.get("sourceToBuild").and_then(|code| code.text_of("ref"));
        if let Some(branch) = reference.and_then(|reference| reference.strip_prefix("refs/heads/")) {
            draft.settle(&source.at(node.locate(&["sourceToBuild"])), "branch", |prod| &mut prod.branch, branch);
        }
        Some(trigger)
    }

    /// The one subject that the filter lets through.
    fn filter(&self, draft: &mut Draft, place: &str, filter: &str) -> Option<String> {
        let mut subject = None;
        for clause in filter.split("&&").filter(|_| !filter.contains("||")) {
            match self.subject_in(clause) {
                Some(found) if subject.is_none() => subject = Some(found),
                _ => draft.note(place, format_args!("the condition `{}` is not carried over", clause.trim())),
            }
        }
        if subject.is_none() {
            let why = "`after` waits for all of its areas, each named in full";
            draft.note(place, format_args!("the filter `{filter}` gives its area no `after`: {why}"));
        }
        subject
    }

    fn subject_in(&self, clause: &str) -> Option<String> {
        static TEST: LazyLock<Option<Regex>> = LazyLock::new(|| {
            let call = r"\.(?:matches|endsWith|startsWith|contains)\(";
            Regex::new(&format!(r#"^[\s(]*(\w+)\s*(?:==|{call})\s*r?["'](.*)["'][\s)]*$"#)).ok()
        });
        let (_, [name, pattern]) = TEST.as_ref()?.captures(clause)?.extract();
        let is_subject = match self.node.get("substitutions").and_then(|all| all.text_of(name)) {
            Some(value) => bound_attribute(value) == Some(crate::model::attribute::SUBJECT_AREA),
            None => name == "_SUBJECT_AREA",
        };
        let subject = pattern.trim_matches(['^', '$', '"', '\'', '?', '\\']);
        let is_exact = !subject.is_empty() && subject.chars().all(|c| c.is_alphanumeric() || "_-. ".contains(c));
        (is_subject && is_exact).then(|| subject.to_owned())
    }
}
