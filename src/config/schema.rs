//! The JSON Schema of `dagdeck.yaml`, for editors.

use serde_json::{Map, Value, json};

use super::keys::{self, Form, Key, Shape};

/// Where `dagdeck init` keeps the schema, beside the config.
pub const SCHEMA_FILE: &str = "dagdeck.schema.json";

/// The comment that makes an editor's YAML language server use that file.
pub fn editor_line() -> String {
    format!("# yaml-language-server: $schema=./{SCHEMA_FILE}")
}

pub fn schema() -> Value {
    let mut schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": super::FILE_NAME});
    let mut project = fields(&keys::PROJECT);
    project["patternProperties"] = json!({format!("^{}", keys::EXTENSION_PREFIX): {}});
    if let (Some(schema), Value::Object(project)) = (schema.as_object_mut(), project) {
        schema.extend(project);
    }
    schema
}

fn fields(shape: &Shape) -> Value {
    let described = |Key(name, value, about): &Key| {
        let mut property = form(value);
        property["description"] = json!(about);
        ((*name).to_owned(), property)
    };
    let properties: Map<_, _> = shape.keys.iter().map(described).collect();
    let mut schema = json!({"type": ["object", "null"], "properties": properties, "additionalProperties": false});
    if !shape.required.is_empty() {
        schema["type"] = json!("object");
        schema["required"] = json!(shape.required);
    }
    schema
}

fn form(value: &Form) -> Value {
    match value {
        Form::Text => json!({"type": ["string", "number", "boolean", "null"]}),
        Form::Flag => json!({"anyOf": [{"type": "boolean"}, {"enum": ["yes", "no", "on", "off"]}]}),
        Form::Count => json!({"type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9_]+$"}),
        Form::Word(words) => json!({"enum": words}),
        Form::Fields(shape) => fields(shape),
        Form::Named(value) => json!({"type": ["object", "null"], "additionalProperties": form(value)}),
        Form::List(item) => json!({"anyOf": [{"type": "array", "items": form(item)}, form(item)]}),
        Form::Either(forms) => json!({"anyOf": forms.iter().map(form).collect::<Vec<_>>()}),
    }
}
