//! How one action names another, and finding what goes by such a name.

use std::collections::HashMap;
use std::fmt;

use serde_json::Value;

use super::field::Field;
use crate::dataform::Target;

/// A target with parts left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Reference {
    pub database: Option<String>,
    pub schema: Option<String>,
    pub name: String,
}

/// A reference, and its `includeDependentAssertions` if it has one.
pub type Dependency = (Reference, Option<bool>);

const FORMS: &str = "an action is named by \"name\", by \"dataset\", \"name\", by \"project\", \"dataset\", \"name\", \
                     or by an object with `name`, `schema` and `database`";

impl Reference {
    fn from_parts(mut parts: Vec<String>) -> Result<Self, String> {
        let mut next = || parts.pop().filter(|part| !part.is_empty());
        let reference = Self { name: next().ok_or(FORMS)?, schema: next(), database: next() };
        if parts.is_empty() { Ok(reference) } else { Err(FORMS.to_owned()) }
    }

    /// Reads what `ref` was given: a name, a list of parts or an object.
    pub fn read(value: Value) -> Result<Dependency, String> {
        let field = Field::new("ref", value);
        if !field.value.is_object() {
            return Ok((Self::from_parts(field.texts().map_err(|_| FORMS)?)?, None));
        }
        let (mut parts, mut with_assertions) = ([const { String::new() }; 3], None);
        for field in field.fields()?.into_iter().filter(|field| !field.value.is_null()) {
            match field.key.as_str() {
                "database" | "project" => parts[0] = field.text()?,
                "schema" | "dataset" => parts[1] = field.text()?,
                "name" => parts[2] = field.text()?,
                "includeDependentAssertions" => with_assertions = Some(field.is_set()),
                _ => {}
            }
        }
        Ok((Self::from_parts(parts.into())?, with_assertions))
    }

    /// As `read`, for a config's `dependencies`, where a name may have its dataset and project before it, with dots.
    pub fn read_dotted(value: Value) -> Result<Dependency, String> {
        match value {
            Value::String(text) => Ok((Self::from_parts(text.split('.').map(str::to_owned).collect())?, None)),
            value => Self::read(value),
        }
    }
}

impl From<&Target> for Reference {
    fn from(target: &Target) -> Self {
        Self { database: target.database.clone(), schema: Some(target.schema.clone()), name: target.name.clone() }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.database.iter().chain(&self.schema).try_for_each(|part| write!(f, "{part}."))?;
        f.write_str(&self.name)
    }
}

/// Actions, each under every shorter form of a name.
#[derive(Default)]
pub struct Index(HashMap<Reference, Vec<usize>>);

impl Index {
    pub fn insert(&mut self, full: &Reference, action: usize) {
        for database in [None].into_iter().chain(full.database.as_ref().map(Some)) {
            for schema in [None].into_iter().chain(full.schema.as_ref().map(Some)) {
                let form = Reference { database: database.cloned(), schema: schema.cloned(), name: full.name.clone() };
                self.0.entry(form).or_default().push(action);
            }
        }
    }

    pub fn find(&self, reference: &Reference) -> &[usize] {
        self.0.get(reference).map_or(&[], Vec::as_slice)
    }
}
