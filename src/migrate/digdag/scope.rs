//! The parameters that a task sees, and Digdag's `${…}` as marked text.

use std::rc::Rc;

use indexmap::IndexMap;

use crate::migrate::allowance::Allowance;
use crate::migrate::marked;

/// Marked text, or why it cannot be carried over.
pub type Text = Result<String, String>;

#[derive(Clone)]
pub struct Parameter {
    /// As written.
    pub text: String,
    /// It is among the project's `vars`, with this same value.
    pub global: bool,
}

#[derive(Clone, Default)]
pub struct Scope {
    /// The innermost last. Nested keys are joined with dots.
    layers: Vec<Rc<IndexMap<String, Parameter>>>,
    pub timezone: String,
    pub in_error_handler: bool,
    pub allowance: Allowance,
}

fn is_session_variable(name: &str) -> bool {
    let form = ["session_", "last_session_", "next_session_"].iter().find_map(|prefix| name.strip_prefix(prefix));
    form.is_some_and(|form| ["time", "date", "date_compact", "local_time", "tz_offset", "unixtime"].contains(&form))
}

/// Whether dagdeck itself gives the variable.
pub fn is_built_in(name: &str) -> bool {
    is_session_variable(name) || name.starts_with("bq_wait.last_object") || ["run_id", "reason"].contains(&name)
}

impl Scope {
    pub fn with(&self, layer: IndexMap<String, Parameter>) -> Self {
        let mut scope = self.clone();
        scope.layers.push(layer.into());
        scope
    }

    pub fn get(&self, name: &str) -> Option<&Parameter> {
        self.layers.iter().rev().find_map(|layer| layer.get(name))
    }

    /// Each name that is not global, perhaps more than once.
    pub fn local_names(&self) -> impl Iterator<Item = &str> {
        self.allowance.spend(self.layers.iter().map(|layer| layer.len()).sum());
        self.layers.iter().flat_map(|layer| layer.iter()).filter(|(_, it)| !it.global).map(|(name, _)| name.as_str())
    }

    /// An operator's option: the task's own, else one exported under the operator's name.
    pub fn option(&self, operator: &str, key: &str) -> Option<Text> {
        let parameter = self.get(key).or_else(|| self.get(&format!("{operator}.{key}")))?;
        Some(self.mark(&parameter.text))
    }

    /// Local parameters are written out, since a step's vars cannot name each other.
    pub fn mark(&self, text: &str) -> Text {
        self.mark_within(text, 0)
    }

    fn mark_within(&self, text: &str, depth: usize) -> Text {
        if depth == 16 || !self.allowance.spend(text.len()) {
            return Err("its parameters name each other in a circle, or more than 16 deep".to_owned());
        }
        let plain = |text: &str| marked::literal(text).replace("$$", "$");
        let (mut result, mut done) = (String::new(), 0);
        for placeholder in crate::model::placeholders(text) {
            let Some(name) = placeholder.name else { break };
            result += &plain(&text[done..placeholder.range.start]);
            result += &match self.get(name) {
                Some(parameter) if !parameter.global => self.mark_within(&parameter.text, depth + 1)?,
                Some(_) => marked::variable(name),
                None => self.built_in(name)?,
            };
            done = placeholder.range.end;
        }
        Ok(result + &plain(&text[done..]))
    }

    fn built_in(&self, name: &str) -> Text {
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        match name {
            "timezone" => Ok(marked::literal(&self.timezone)),
            "session_id" | "attempt_id" => Ok(marked::variable("run_id")),
            "error.message" if self.in_error_handler => Ok(marked::variable("reason")),
            "session_uuid" | "task_name" | "project_id" => Err(format!("dagdeck has no `${{{name}}}`")),
            _ if name.starts_with("last_executed_") => Err(format!("dagdeck has no `${{{name}}}`")),
            _ if is_name || (is_built_in(name) && !name.contains(['(', ' ', '['])) => Ok(marked::variable(name)),
            _ if name.starts_with("secret:") => Err(format!("`${{{name}}}` is one of Digdag's secrets")),
            _ => Err(format!("`${{{name}}}` is JavaScript or an output that dagdeck lacks")),
        }
    }
}
