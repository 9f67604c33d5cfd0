//! `actions.yaml`, which lists actions whose SQL is in `.sql` files.

use serde_json::{Map, Value, json};

use super::data;
use super::files::{Files, beside, stem};
use super::report::{Place, Report, unsupported};
use crate::model::suggest;

/// Each key of an entry, and the `type` that it stands for.
const TYPES: [(&str, &str); 7] = [
    ("table", "table"),
    ("view", "view"),
    ("incrementalTable", "incremental"),
    ("operation", "operations"),
    ("assertion", "assertion"),
    ("declaration", "declaration"),
    ("notebook", "notebook"),
];

pub struct Entry {
    pub place: Place,
    pub word: &'static str,
    pub config: Map<String, Value>,
}

/// The entries, with each `filename` still as written.
pub fn read(files: &Files, file: &str) -> Result<Vec<Result<Entry, Report>>, Report> {
    let entries = data::yaml_list(file, &files.text(file)?, "actions")?;
    Ok(entries.into_iter().map(|(line, value)| entry(Place::line(file, line), value)).collect())
}

fn entry(place: Place, value: Value) -> Result<Entry, Report> {
    let only = match value {
        Value::Object(map) if map.len() == 1 => map.into_iter().next(),
        _ => None,
    };
    let Some((key, Value::Object(config))) = only else {
        return Err(Report::new(place, "an action is one key, such as `table` or `view`, with its config below it"));
    };
    match TYPES.iter().find(|(known, _)| *known == key) {
        Some((_, word)) => Ok(Entry { place, word, config }),
        None if key == "dataPreparation" => Err(Report::new(place, unsupported("data preparations"))),
        None => {
            let hint = suggest::hint(&key, TYPES.map(|(key, _)| key));
            Err(Report::new(place, format!("`{key}` is not a kind of action{hint}")))
        }
    }
}

impl Entry {
    /// Reads the SQL or notebook, and completes the config with its file and name. A declaration has neither.
    pub fn load(&mut self, files: &Files) -> Result<Option<String>, Report> {
        if self.word == "declaration" {
            return Ok(None);
        }
        let fault = |message: String| Report::new(self.place.clone(), message);
        let written = self.config.get("filename").and_then(Value::as_str);
        let file = beside(&self.place.file, written.ok_or_else(|| fault("this action needs a `filename`".into()))?);
        let extension = if self.word == "notebook" { ".ipynb" } else { ".sql" };
        if !file.ends_with(extension) {
            return Err(fault(format!("`{file}` is not a {extension} file")).near("filename"));
        }
        let text = files.checked_text(&file).map_err(|report| match report.place.line {
            Some(_) => report,
            None => fault(format!("{file} {}", report.message)).near("filename"),
        })?;
        self.config.entry("name").or_insert_with(|| stem(&file).into());
        self.config.insert("filename".into(), file.as_str().into());
        if self.word == "notebook" { bare_notebook(&file, &text).map(Some) } else { Ok(Some(text)) }
    }
}

/// A notebook without what running it left behind.
fn bare_notebook(file: &str, text: &str) -> Result<String, Report> {
    let clear = |object: &mut Value| {
        for (key, empty) in [("metadata", json!({})), ("outputs", json!([])), ("execution_count", Value::Null)] {
            if let Some(value) = object.get_mut(key) {
                *value = empty;
            }
        }
    };
    let mut notebook = data::json(file, text)?;
    clear(&mut notebook);
    let cells = notebook.get_mut("cells").and_then(Value::as_array_mut);
    cells.ok_or_else(|| Report::new(Place::file(file), "this notebook has no `cells`"))?.iter_mut().for_each(clear);
    Ok(notebook.to_string())
}
