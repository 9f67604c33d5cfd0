//! `workflow_settings.yaml` and `dataform.json`.

use std::path::Path;

use serde_json::Value;

use super::data;
use super::field::Field;
use super::files::Files;
use super::report::{Place, Report, unsupported};
use crate::dataform::{Options, Settings};
use crate::model::suggest;

const YAML: &str = "workflow_settings.yaml";
const JSON: &str = "dataform.json";

/// Each key of the YAML file, and its name in `dataform.json` and in `dataform.projectConfig`.
const NAMES: [(&str, &str); 18] = [
    ("defaultProject", "defaultDatabase"),
    ("defaultDataset", "defaultSchema"),
    ("defaultLocation", "defaultLocation"),
    ("defaultAssertionDataset", "assertionSchema"),
    ("vars", "vars"),
    ("projectSuffix", "databaseSuffix"),
    ("datasetSuffix", "schemaSuffix"),
    ("namePrefix", "tablePrefix"),
    ("builtinAssertionNamePrefix", "builtinAssertionNamePrefix"),
    ("disableAssertions", "disableAssertions"),
    ("defaultReservation", "defaultReservation"),
    ("defaultIcebergConfig", "defaultIcebergConfig"),
    ("defaultNotebookRuntimeOptions", "defaultNotebookRuntimeOptions"),
    ("preserveGovernanceControls", "preserveGovernanceControls"),
    ("includeTestsInCompiledGraph", "includeTestsInCompiledGraph"),
    ("extension", "extension"),
    ("lineage", ""),
    ("dataformCoreVersion", ""),
];

pub fn not_a_project(dir: &Path) -> String {
    format!("{} is not a Dataform project: it has no {YAML} or {JSON}", dir.display())
}

pub fn read(files: &Files) -> Result<Settings, Report> {
    let has = |file| files.entry(Path::new(file)).is_some();
    let file = match (has(YAML), has(JSON)) {
        (true, false) => YAML,
        (false, true) => JSON,
        (true, true) => return Err(Report::new(Place::file(JSON), format!("remove it, since there is a {YAML}"))),
        (false, false) => return Err(Report::new(Place::default(), not_a_project(files.root()))),
    };
    let text = files.checked_text(file)?;
    let parse = if file == YAML { data::yaml_config } else { data::json };
    let Value::Object(written) = parse(file, &text)? else {
        return Err(Report::new(Place::line(file, 1), "expected a mapping of settings"));
    };

    let mut settings = Settings { warehouse: Some("bigquery".into()), ..Settings::default() };
    for (key, value) in written {
        let fault = |message: String| Report::new(Place::file(file), message).near(&key);
        let name = match NAMES.iter().find(|(known, _)| *known == key) {
            _ if file == JSON => key.as_str(),
            Some((_, "")) => continue,
            Some((_, name)) => name,
            None => {
                return Err(fault(format!(
                    "unknown setting `{key}`{}",
                    suggest::hint(&key, NAMES.map(|(key, _)| key))
                )));
            }
        };
        set(&mut settings, name, Field::new(&key, value)).map_err(fault)?;
    }
    Ok(settings)
}

/// Sets what `dataform.projectConfig` calls `name`.
pub fn set(settings: &mut Settings, name: &str, field: Field) -> Result<(), String> {
    let slot = match name {
        "defaultDatabase" => &mut settings.default_database,
        "gcloudProjectId" if settings.default_database.is_some() => return Ok(()),
        "gcloudProjectId" => &mut settings.default_database,
        "defaultSchema" => &mut settings.default_schema,
        "defaultLocation" => &mut settings.default_location,
        "assertionSchema" => &mut settings.assertion_schema,
        "databaseSuffix" => &mut settings.database_suffix,
        "schemaSuffix" => &mut settings.schema_suffix,
        "tablePrefix" => &mut settings.table_prefix,
        "vars" => {
            settings.vars = field.text_map()?;
            return Ok(());
        }
        "warehouse" => {
            return match field.text()?.as_str() {
                "bigquery" => Ok(()),
                other => Err(format!("the warehouse is `{other}`, and dagdeck runs only `bigquery` projects")),
            };
        }
        _ => {
            if field.is_set() {
                settings.other.insert(name.to_owned(), field.value);
            } else {
                settings.other.shift_remove(name);
            }
            return Ok(());
        }
    };
    *slot = Some(field.name()?).filter(|text| !text.is_empty());
    Ok(())
}

/// The settings that a native compile works with.
pub fn effective(files: &Files, options: &Options) -> Result<Settings, Report> {
    let mut settings = read(files)?;
    if let Some(key) =
        ["extension", "includeTestsInCompiledGraph"].into_iter().find(|key| settings.other.contains_key(*key))
    {
        let file = if files.entry(Path::new(YAML)).is_some() { YAML } else { JSON };
        return Err(Report::new(Place::file(file), unsupported(&format!("the setting `{key}`"))).near(key));
    }
    settings.vars.extend(options.vars.clone());
    for (slot, value) in [
        (&mut settings.schema_suffix, &options.schema_suffix),
        (&mut settings.default_database, &options.default_project),
        (&mut settings.default_location, &options.default_location),
    ] {
        if let Some(value) = value {
            *slot = Some(value.clone()).filter(|value| !value.is_empty());
        }
    }
    Ok(settings)
}
