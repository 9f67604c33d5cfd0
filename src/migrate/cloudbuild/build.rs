//! One build as an area: its steps in their order, and its closing message as the announcement.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde_json::Value;

use super::Job;
use super::step::{Importer, Work};
use super::substitutions::Substitutions;
use crate::config::yaml::Node;
use crate::migrate::calls::Publish;
use crate::migrate::draft::{Area, Draft, Step, node_name};
use crate::migrate::{MigrateError, Settings, marked};
use crate::model::{Message, attribute};

/// The area, and the `subjectArea` that it announces.
pub fn import(draft: &mut Draft, job: &Job, settings: &Settings) -> Result<(Area, Option<String>), MigrateError> {
    let substitutions = Substitutions::read(draft, job, &settings.vars);
    let allowance = draft.allowance.clone();
    allowance.check(&job.source.at(job.build.locate(&["substitutions"])))?;
    let mut importer = Importer { workspace: job.workspace(&draft.root), draft, job, substitutions };
    importer.note_other_keys();
    let nodes = job.build.get("steps").map(Node::items).unwrap_or_default();
    let (mut area, mut subject) = (Area::default(), None);
    // A build step may become several steps or none, so each id maps to the steps that end it.
    let mut ends: HashMap<&str, Vec<String>> = HashMap::new();
    let mut unawaited: IndexSet<String> = IndexSet::new();
    for (index, node) in nodes.iter().enumerate() {
        let place = job.source.at(node.at);
        let id = node.text_of("id").map_or_else(|| format!("step-{}", index + 1), str::to_owned);
        if node_name(&id) != id {
            importer.draft.note(&place, format_args!("the id `{id}` becomes `{}`", node_name(&id)));
        }
        let mut needs: Vec<String> = match node.get("waitFor").map(Node::items).filter(|awaited| !awaited.is_empty()) {
            None => unawaited.iter().cloned().collect(),
            Some(awaited) => importer.awaited(awaited, &ends),
        };
        allowance.spend(needs.iter().map(|need: &String| size_of::<String>() + need.len()).sum());
        let mut works = importer.step(node);
        if index + 1 == nodes.len()
            && let Some(Work::Publish(message)) = works.last()
            && let Some(announced) = importer.announce(&place, message, &mut area)
        {
            subject = Some(announced);
            works.pop();
        }
        for work in works {
            let step = importer.finish(node, work);
            needs.iter().for_each(|need| _ = unawaited.swap_remove(need));
            needs = vec![area.add(&id, Step { needs, ..step })];
            unawaited.extend(needs.clone());
        }
        ends.extend(node.text_of("id").map(|id| (id, needs)));
        allowance.check(&place)?;
    }
    if area.steps.is_empty() {
        area.add("announce", Step::new("run", ["true"].as_slice()));
    }
    importer.draft.require_values(&mut area);
    Ok((area, subject))
}

impl Importer<'_> {
    fn note_other_keys(&mut self) {
        let options = self.job.build.get("options").map(Node::entries).unwrap_or_default();
        let used = ["steps", "substitutions", "options", "env", "substitutionOption", "dynamicSubstitutions"];
        for (prefix, entries) in [("", self.job.build.entries()), ("options.", options)] {
            for entry in entries.iter().filter(|entry| !used.contains(&entry.key.as_str())) {
                let advice = match entry.key.as_str() {
                    "automapSubstitutions" => continue,
                    "timeout" => ": dagdeck has a `timeout` for each step",
                    "availableSecrets" | "secrets" => ": set those variables in dagdeck's own environment",
                    _ => "",
                };
                let place = self.job.source.at(entry.at);
                self.draft.note(&place, format_args!("`{prefix}{}` is not carried over{advice}", entry.key));
            }
        }
    }

    fn awaited(&mut self, awaited: &[Node], ends: &HashMap<&str, Vec<String>>) -> Vec<String> {
        let mut needs = IndexSet::new();
        for (id, at) in awaited.iter().filter_map(|item| Some((item.text().filter(|id| *id != "-")?, item.at))) {
            match ends.get(id) {
                Some(steps) => needs.extend(steps.iter().cloned()),
                None => {
                    self.draft.note(&self.job.source.at(at), format_args!("`waitFor` names no earlier step `{id}`"))
                }
            }
        }
        needs.into_iter().collect()
    }

    /// Makes the message the area's announcement, if it names a subject.
    fn announce(&mut self, place: &str, message: &Publish, area: &mut Area) -> Option<String> {
        let subject = self.substitutions.fixed(message.attributes.get(attribute::SUBJECT_AREA)?);
        if subject.is_empty() || !marked::is_fixed(&subject) {
            return None;
        }
        self.note_publish(place, message);
        let data = self.substitutions.fixed(&message.message);
        if data != Message::SUCCESS {
            let data = marked::template(&data);
            self.draft.note(place, format_args!("the area announces `{}` instead of `{data}`", Message::SUCCESS));
        }
        self.draft.settle(place, "topic", |prod| &mut prod.topic, &self.substitutions.fixed(&message.topic));
        if let Some(project) = message.project.as_ref().map(|project| self.substitutions.fixed(project))
            && marked::is_fixed(&project)
        {
            self.draft.settle(place, "topic's project", |prod| &mut prod.topic_project, &project);
        }
        let mut attributes = serde_json::Map::new();
        for (name, value) in &message.attributes {
            let mut scratch = Step::default();
            self.substitutions.provide(self.draft, &mut scratch, place, value);
            let value = self.draft.allowance.resolve(value, &scratch.vars);
            attributes.insert(name.clone(), marked::template(&value).into());
        }
        attributes.insert(attribute::SUBJECT_AREA.to_owned(), subject.clone().into());
        if node_name(&subject.to_lowercase()).to_uppercase() == subject {
            attributes.shift_remove(attribute::SUBJECT_AREA);
        }
        if !attributes.is_empty() {
            area.keys.insert("announce".to_owned(), Value::Object(attributes));
        }
        Some(subject)
    }

    pub fn note_publish(&mut self, place: &str, message: &Publish) {
        if message.had_quotes {
            let why = "no shell took them off, so they were part of the value; check filters that expect them";
            self.draft.note(place, format_args!("attributes are now sent without their quotes ({why})"));
        }
        for option in &message.ignored {
            self.draft.note(place, format_args!("`{option}` is not carried over"));
        }
    }
}
