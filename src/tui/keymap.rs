//! Which key does what: the table's defaults under the user's own bindings.

use std::str::FromStr;

use crokey::{KeyCombination, KeyCombinationFormat};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use serde::de::{self, Deserialize, Deserializer};

use super::action::{ACTIONS, Action};
use super::settings::Parsed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(KeyCombination);

impl From<KeyEvent> for Key {
    fn from(mut event: KeyEvent) -> Self {
        // Terminals disagree on whether `?` comes with shift.
        if matches!(event.code, KeyCode::Char(c) if !c.is_ascii_alphabetic()) {
            event.modifiers.remove(KeyModifiers::SHIFT);
        }
        Self(event.into())
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // crokey ignores letter case, but `T` is not `t`.
        let mut chars = text.chars();
        if let (Some(only), None) = (chars.next(), chars.next()) {
            return Ok(KeyEvent::from(KeyCode::Char(only)).into());
        }
        let key = crokey::parse(text).ok().filter(|key| key.is_ansi_compatible());
        key.map(Self).ok_or_else(|| format!("`{text}` is not a key; write it like x, X, ctrl-x, alt-enter or f5"))
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = KeyCombinationFormat::default().with_implicit_shift().to_string(self.0);
        f.pad(match name.as_str() {
            "Left" => "←",
            "Right" => "→",
            "Up" => "↑",
            "Down" => "↓",
            "BackTab" => "Shift-Tab",
            "PageUp" => "PgUp",
            "PageDown" => "PgDn",
            "Backspace" => "Bksp",
            name => name,
        })
    }
}

/// One key, a list of keys, or none.
pub struct Keys(Vec<Key>);

impl<'de> Deserialize<'de> for Keys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Keys;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a key or a list of keys")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Keys, E> {
                text.parse().map(|key| Keys(vec![key])).map_err(E::custom)
            }

            fn visit_u64<E: de::Error>(self, digit: u64) -> Result<Keys, E> {
                self.visit_str(&digit.to_string())
            }

            fn visit_unit<E: de::Error>(self) -> Result<Keys, E> {
                Ok(Keys(Vec::new()))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Keys, A::Error> {
                let keys = std::iter::from_fn(|| list.next_element::<Parsed<Key>>().transpose());
                keys.map(|key| key.map(|key| key.0)).collect::<Result<_, _>>().map(Keys)
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}

pub struct Keymap(Vec<(Key, Action)>);

impl Default for Keymap {
    fn default() -> Self {
        let keys = ACTIONS.iter().flat_map(|about| about.keys.iter().map(|key| (key, about.action)));
        Self(keys.filter_map(|(key, action)| Some((key.parse().ok()?, action))).collect())
    }
}

impl Keymap {
    /// An action that the user names loses its default keys, and a key that the user names loses its default action.
    pub(super) fn new(own: Vec<(Action, Keys)>) -> Result<Self, String> {
        let mut map = Self(Vec::new());
        for (action, keys) in &own {
            for &key in &keys.0 {
                if let Some(other) = map.action(key).filter(|other| other != action) {
                    let (first, second) = (other.about().name, action.about().name);
                    return Err(format!("the key `{key}` is given to both `{first}` and `{second}`"));
                }
                map.0.push((key, *action));
            }
        }
        for (key, action) in Self::default().0 {
            if map.action(key).is_none() && own.iter().all(|(named, _)| *named != action) {
                map.0.push((key, action));
            }
        }
        Ok(map)
    }

    pub fn action(&self, key: Key) -> Option<Action> {
        self.0.iter().find(|(bound, _)| *bound == key).map(|(_, action)| *action)
    }

    pub fn keys(&self, action: Action) -> impl Iterator<Item = Key> + '_ {
        self.0.iter().filter(move |(_, bound)| *bound == action).map(|(key, _)| *key)
    }

    /// How to reach an action: by its first key, else by its name in the palette.
    pub fn hint(&self, action: Action) -> String {
        self.keys(action).next().map_or_else(|| format!(":{}", action.about().name), |key| key.to_string())
    }
}
