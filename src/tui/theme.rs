//! Colours and glyphs, read from the YAML files built in from `themes/` or from the user's own.

use std::collections::HashMap;
use std::path::Path;
use std::str::FromStr;

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};
use serde::Deserialize;
use unicode_width::UnicodeWidthChar;

use super::settings::{self, Parsed};
use crate::model::{Origin, State};

const BUILT_IN: [(&str, &str); 5] = [
    ("default", include_str!("../../themes/default.yaml")),
    ("dark", include_str!("../../themes/dark.yaml")),
    ("light", include_str!("../../themes/light.yaml")),
    ("colorblind", include_str!("../../themes/colorblind.yaml")),
    ("ascii", include_str!("../../themes/ascii.yaml")),
];
const MAX_EXTENDS: usize = 8;

/// What a colour is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ink {
    Background,
    Text,
    Muted,
    Faint,
    Accent,
    Selection,
    Upstream,
    Downstream,
    Protected,
    Highlight,
    Keyword,
    String,
    Number,
    Pending,
    Held,
    Waiting,
    Running,
    Succeeded,
    Failed,
    Skipped,
    Deferred,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Glyph {
    Idle,
    Pending,
    Held,
    Waiting,
    Running,
    Succeeded,
    Failed,
    Skipped,
    Deferred,
    Cancelled,
    BuiltHere,
    Borrowed,
    Modified,
}

pub fn of_state(state: Option<State>) -> (Glyph, Ink) {
    match state {
        None => (Glyph::Idle, Ink::Muted),
        Some(State::Pending) => (Glyph::Pending, Ink::Pending),
        Some(State::Held) => (Glyph::Held, Ink::Held),
        Some(State::Waiting) => (Glyph::Waiting, Ink::Waiting),
        Some(State::Running) => (Glyph::Running, Ink::Running),
        Some(State::Succeeded) => (Glyph::Succeeded, Ink::Succeeded),
        Some(State::Failed) => (Glyph::Failed, Ink::Failed),
        Some(State::Skipped) => (Glyph::Skipped, Ink::Skipped),
        Some(State::Deferred) => (Glyph::Deferred, Ink::Deferred),
        Some(State::Cancelled) => (Glyph::Cancelled, Ink::Cancelled),
    }
}

pub fn of_origin(origin: Origin) -> (Glyph, Ink) {
    match origin {
        Origin::BuiltHere => (Glyph::BuiltHere, Ink::Muted),
        Origin::Borrowed => (Glyph::Borrowed, Ink::Deferred),
        Origin::Modified => (Glyph::Modified, Ink::Highlight),
    }
}

/// How many colours the terminal may be sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    None,
    Indexed,
    True,
}

/// One or more characters, each one cell wide. Several are the frames of an animation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Narrow(Vec<char>);

impl FromStr for Narrow {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.is_empty() || text.chars().any(|c| c.width() != Some(1)) {
            return Err(format!("{text:?} must be characters that are each one cell wide"));
        }
        Ok(Self(text.chars().collect()))
    }
}

struct Paint(Color);

impl FromStr for Paint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong =
            |_| format!("`{text}` is not a colour; write a name such as red, 0 to 255, or \"#rrggbb\" in quotes");
        text.parse().map(Self).map_err(wrong)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    extends: Option<String>,
    colors: HashMap<Ink, Parsed<Paint>>,
    glyphs: HashMap<Glyph, Parsed<Narrow>>,
    replace: HashMap<Parsed<Narrow>, Parsed<Narrow>>,
}

#[derive(Clone, Debug, Default)]
pub struct Theme {
    pub name: String,
    colors: [Color; Ink::Cancelled as usize + 1],
    glyphs: [Vec<char>; Glyph::Modified as usize + 1],
    replace: HashMap<char, char>,
}

impl Theme {
    /// `folder` has the user's themes, which go before built-in ones of the same name.
    pub fn load(name: &str, folder: Option<&Path>) -> Result<Self, String> {
        let mut files: Vec<File> = Vec::new();
        let mut read_own: Vec<String> = Vec::new();
        let mut next = Some(name.to_owned());
        while let Some(name) = next {
            if files.len() == MAX_EXTENDS {
                return Err(format!("theme `{name}`: `extends` goes more than {MAX_EXTENDS} deep"));
            }
            // A user's `dark` may extend the built-in `dark`.
            let own = folder.filter(|_| !read_own.contains(&name)).map(|folder| folder.join(format!("{name}.yaml")));
            let file: File = match own.map(|path| settings::read(&path)).transpose()?.flatten() {
                Some(file) => file,
                None => Self::built_in(&name, folder)?,
            };
            next = file.extends.clone();
            read_own.push(name);
            files.push(file);
        }
        files.push(Self::built_in("default", folder)?);
        let mut theme = Self { name: name.to_owned(), ..Self::default() };
        for file in files.into_iter().rev() {
            file.colors.into_iter().for_each(|(ink, paint)| theme.colors[ink as usize] = paint.0.0);
            file.glyphs.into_iter().for_each(|(glyph, frames)| theme.glyphs[glyph as usize] = frames.0.0);
            for (from, to) in file.replace {
                theme.replace.extend(from.0.0.into_iter().zip(to.0.0.into_iter().cycle()));
            }
        }
        Ok(theme)
    }

    fn built_in(name: &str, folder: Option<&Path>) -> Result<File, String> {
        let unknown = || format!("there is no theme `{name}`; there are {}", Self::names(folder).join(", "));
        let (_, text) = BUILT_IN.iter().find(|(known, _)| *known == name).ok_or_else(unknown)?;
        serde_yaml::from_str(text).map_err(|error| format!("theme `{name}`: {error}"))
    }

    pub fn names(folder: Option<&Path>) -> Vec<String> {
        let entries = folder.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
        let mut own: Vec<String> =
            entries.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".yaml")?.to_owned())).collect();
        own.retain(|name| BUILT_IN.iter().all(|(known, _)| known != name));
        own.sort();
        BUILT_IN.iter().map(|(name, _)| (*name).to_owned()).chain(own).collect()
    }

    pub fn color(&self, ink: Ink) -> Color {
        self.colors[ink as usize]
    }

    pub fn style(&self, ink: Ink) -> Style {
        Style::new().fg(self.color(ink))
    }

    /// Reversed and not painted, so that it stands out without colour too.
    pub fn badge(&self, ink: Ink) -> Style {
        self.style(ink).reversed().bold()
    }

    pub fn glyph(&self, glyph: Glyph, frame: usize) -> char {
        let frames = &self.glyphs[glyph as usize];
        frames.get(frame % frames.len().max(1)).copied().unwrap_or(' ')
    }

    /// The last pass over a frame: the theme's own background and characters, in the colours that the terminal has.
    pub fn finish(&self, buffer: &mut Buffer, depth: Depth) {
        let fit =
            |color: Color, default: Ink| match (if color == Color::Reset { self.color(default) } else { color }, depth)
            {
                (_, Depth::None) => Color::Reset,
                (Color::Rgb(red, green, blue), Depth::Indexed) => nearest_indexed([red, green, blue]),
                (color, _) => color,
            };
        for cell in &mut buffer.content {
            (cell.fg, cell.bg) = (fit(cell.fg, Ink::Text), fit(cell.bg, Ink::Background));
            if !self.replace.is_empty()
                && let Some(&plain) = cell.symbol().chars().next().and_then(|c| self.replace.get(&c))
            {
                cell.set_char(plain);
            }
        }
    }
}

/// In xterm's 256 colours: a cube of six levels from 16, and 24 greys from 232.
fn nearest_indexed(rgb: [u8; 3]) -> Color {
    let levels = rgb.map(|value| if value < 115 { u8::from(value >= 48) } else { (value - 35) / 40 });
    let cube = levels.map(|level| if level == 0 { 0 } else { 55 + 40 * level });
    let grey = (rgb.iter().map(|value| value / 3).sum::<u8>().saturating_sub(3) / 10).min(23);
    let distance = |to: [u8; 3]| rgb.iter().zip(to).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>();
    if distance([8 + 10 * grey; 3]) < distance(cube) {
        return Color::Indexed(232 + grey);
    }
    Color::Indexed(16 + 36 * levels[0] + 6 * levels[1] + levels[2])
}
