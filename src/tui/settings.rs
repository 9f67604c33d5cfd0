//! The user's own settings: `config.yaml` in the platform's config folder.

use std::fmt::Display;
use std::io::{ErrorKind, Read};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use indexmap::IndexMap;
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer};

use super::action::Action;
use super::keymap::{Keymap, Keys};
use super::theme::{Depth, Theme};

const MAX_FILE_BYTES: u64 = 64 * 1024;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    theme: Option<String>,
    mouse: Option<bool>,
    keys: IndexMap<Parsed<Action>, Keys>,
}

pub struct Settings {
    pub theme: Theme,
    pub keymap: Keymap,
    pub mouse: bool,
    pub depth: Depth,
    /// The folder of the user's themes.
    pub themes: Option<PathBuf>,
    /// What could not be used. The defaults stand in for it.
    pub errors: Vec<String>,
}

impl Settings {
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let folder = match variable("XDG_CONFIG_HOME") {
            Some(home) => Some(Path::new(&home).join("dagdeck")),
            None => directories::ProjectDirs::from("", "", "dagdeck").map(|dirs| dirs.config_dir().to_owned()),
        };
        let depth = match (variable("NO_COLOR"), variable("COLORTERM").as_deref()) {
            (Some(_), _) => Depth::None,
            (_, Some("truecolor" | "24bit")) => Depth::True,
            _ => Depth::Indexed,
        };
        Self::load(folder.as_deref(), variable("DAGDECK_THEME").as_deref(), depth)
    }

    /// `theme` goes before the one that the file names.
    pub fn load(folder: Option<&Path>, theme: Option<&str>, depth: Depth) -> Self {
        let mut errors = Vec::new();
        let path = folder.map(|folder| folder.join("config.yaml"));
        let file = path.as_deref().map(read::<File>).transpose().map_err(|error| errors.push(error));
        let file = file.ok().flatten().flatten().unwrap_or_default();
        let keymap = Keymap::new(file.keys.into_iter().map(|(action, keys)| (action.0, keys)).collect());
        let keymap = keymap.unwrap_or_else(|error| {
            errors.push(format!("{}: {error}", path.unwrap_or_default().display()));
            Keymap::default()
        });
        let themes = folder.map(|folder| folder.join("themes"));
        let theme = Theme::load(theme.or(file.theme.as_deref()).unwrap_or("default"), themes.as_deref());
        let theme = theme.map_err(|error| errors.push(error)).or_else(|()| Theme::load("default", None));
        Self { theme: theme.unwrap_or_default(), keymap, mouse: file.mouse.unwrap_or(true), depth, themes, errors }
    }
}

/// `None` where there is no such file.
pub(super) fn read<T: DeserializeOwned + Default>(path: &Path) -> Result<Option<T>, String> {
    let fault = |cause: &dyn Display| format!("{}: {cause}", path.display());
    let mut text = String::new();
    match std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(fault(&error)),
        Ok(size) if size as u64 > MAX_FILE_BYTES => return Err(fault(&"the file is larger than the limit of 64 KiB")),
        Ok(_) => {}
    }
    let parsed: Option<T> = serde_yaml::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| fault(&error))?;
    Ok(Some(parsed.unwrap_or_default()))
}

/// A scalar that is parsed while the YAML reader stands on it, so that an error has its line.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Parsed<T>(pub T);

impl<'de, T: FromStr<Err = String>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);

        impl<T: FromStr<Err = String>> de::Visitor<'_> for Visitor<T> {
            type Value = Parsed<T>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a single value")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                text.parse().map(Parsed).map_err(E::custom)
            }
        }

        deserializer.deserialize_str(Visitor(PhantomData))
    }
}
