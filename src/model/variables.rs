//! Variables, and the `${name}` templates that use them.

use std::collections::BTreeMap;

use serde_json::Value;

pub type Vars = BTreeMap<String, String>;

/// What a `bq_wait` gives the steps after it.
pub const WAIT_OUTPUT: &str = "bq_wait.last_object";

/// Every name that a step can use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variables(pub Vars);

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TemplateError(pub String);

/// One `${name}` in a template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placeholder<'a> {
    /// The bytes from `$` to `}`, or to the end of the template if it is never closed.
    pub range: std::ops::Range<usize>,
    /// `None` if it is never closed.
    pub name: Option<&'a str>,
}

impl Placeholder<'_> {
    pub const UNCLOSED: &'static str = "`${` has no closing `}`";
}

pub fn placeholders(template: &str) -> impl Iterator<Item = Placeholder<'_>> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let start = done + template[done..].find("${")?;
        let name = template[start + 2..].split_once('}').map(|(name, _)| name);
        done = name.map_or(template.len(), |name| start + name.len() + 3);
        Some(Placeholder { range: start..done, name: name.map(str::trim) })
    })
}

/// For one template, and for all of a list or a map together.
const MAX_FILLED_BYTES: usize = 16 << 20;

fn check_size(bytes: usize) -> Result<(), TemplateError> {
    let limit = MAX_FILLED_BYTES >> 20;
    let past = || TemplateError(format!("with its variables filled in, the text is past the limit of {limit} MiB"));
    (bytes <= MAX_FILLED_BYTES).then_some(()).ok_or_else(past)
}

impl Variables {
    /// Replaces each `${name}` by its value, which is not read again.
    pub fn fill(&self, template: &str) -> Result<String, TemplateError> {
        self.fill_checked(template, |_, _| Ok(()))
    }

    pub fn fill_all<'a>(&self, templates: impl IntoIterator<Item = &'a String>) -> Result<Vec<String>, TemplateError> {
        let mut bytes = 0;
        let fill = |template: &String| {
            let value = self.fill(template)?;
            bytes += value.len();
            check_size(bytes).map(|()| value)
        };
        templates.into_iter().map(fill).collect()
    }

    pub fn fill_values(&self, templates: &Vars) -> Result<Vars, TemplateError> {
        Ok(templates.keys().cloned().zip(self.fill_all(templates.values())?).collect())
    }

    /// As `fill`, but a value may hold only letters, digits, `_` and `-`.
    pub fn fill_identifiers(&self, template: &str) -> Result<String, TemplateError> {
        self.fill_checked(template, |name, value| {
            let refuse = |why: &str| {
                Err(TemplateError(format!(
                    "`${{{name}}}` in SQL is for identifiers, and its value {why}; write @{name} to pass it as a value"
                )))
            };
            match value.chars().find(|&c| !c.is_alphanumeric() && c != '_' && c != '-') {
                Some(c) => refuse(&format!("holds {c:?}, where only letters, digits, `_` and `-` may stand")),
                None if value.contains("--") => refuse("holds `--`, which would start a comment"),
                None => Ok(()),
            }
        })
    }

    fn fill_checked(
        &self,
        template: &str,
        check: impl Fn(&str, &str) -> Result<(), TemplateError>,
    ) -> Result<String, TemplateError> {
        let mut filled = String::with_capacity(template.len());
        let mut done = 0;
        for Placeholder { range, name } in placeholders(template) {
            let name = name.ok_or_else(|| TemplateError(Placeholder::UNCLOSED.to_owned()))?;
            let value = self.0.get(name).ok_or_else(|| {
                if name.starts_with(WAIT_OUTPUT) && !self.0.contains_key(WAIT_OUTPUT) {
                    let why = "the wait before this step found nothing: it was unselected, marked, deferred or failed";
                    return TemplateError(format!("`{name}` has no value, since {why}"));
                }
                let hint = super::suggest::hint(name, self.0.keys());
                TemplateError(format!("unknown variable `{name}`{hint}"))
            })?;
            check(name, value)?;
            filled.push_str(&template[done..range.start]);
            filled.push_str(value);
            check_size(filled.len())?;
            done = range.end;
        }
        filled.push_str(&template[done..]);
        Ok(filled)
    }

    /// Adds a step's outputs under their dotted paths. An object or a list is also there whole, as JSON.
    pub fn add_outputs(&mut self, outputs: &serde_json::Map<String, Value>) {
        for (name, value) in outputs {
            // A later wait replaces an earlier one's fields, also those that it lacks itself.
            let prefix = format!("{name}.");
            self.0.retain(|known, _| !known.starts_with(&prefix));
            self.add_output(name.clone(), value);
        }
    }

    fn add_output(&mut self, path: String, value: &Value) {
        for (name, field) in value.as_object().into_iter().flatten() {
            self.add_output(format!("{path}.{name}"), field);
        }
        let text = match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        self.0.insert(path, text);
    }
}
