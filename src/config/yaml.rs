//! YAML as a tree that knows where each value stands, with aliases and merge keys resolved, within fixed limits.
//!
//! Scalars stay text, so a number or a date keeps its spelling.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::path::Path;
use std::rc::Rc;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Tag};

use super::faults::{Fault, Position};

pub const MAX_BYTES: usize = 16 << 20;
pub const MAX_DEPTH: usize = 64;
/// With every alias written out.
pub const MAX_VALUES: usize = 2_000_000;
/// With every alias written out.
pub const MAX_TEXT: usize = 64 << 20;

#[derive(Clone, Debug)]
pub struct Node {
    pub at: Position,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    Text(String, ScalarStyle),
    List(Rc<Vec<Node>>),
    Map(Rc<Vec<Entry>>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub at: Position,
    pub node: Node,
}

pub struct Document {
    pub root: Node,
    /// The documents after the first.
    pub further: Vec<Node>,
    /// Faults that leave the tree usable, such as a repeated key.
    pub faults: Vec<Fault>,
    /// Tags other than YAML's own. A tagged empty scalar reads as its tag.
    pub tags: Vec<(Position, String)>,
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(&self.value, Value::Text(text, ScalarStyle::Plain) if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text, _) => Some(text),
            _ => None,
        }
    }

    pub fn flag(&self) -> Option<bool> {
        let text = self.text()?;
        let among = |words: [&str; 3]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
        among(["true", "yes", "on"]).then_some(true).or(among(["false", "no", "off"]).then_some(false))
    }

    /// A list's items. One value is a list of one, and null is a list of none.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ if self.is_null() => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// Empty for anything but a mapping.
    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.key == key)
    }

    /// The value of a key, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.node).filter(|node| !node.is_null())
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    /// Where the last key of the path that exists stands.
    pub fn locate(&self, path: &[&str]) -> Position {
        let Some((entry, rest)) = path.split_first().and_then(|(key, rest)| Some((self.entry(key)?, rest))) else {
            return self.at;
        };
        let deeper = rest.first().is_some_and(|key| entry.node.entry(key).is_some());
        if deeper { entry.node.locate(rest) } else { entry.at }
    }

    /// Where a byte of the text stands, as nearly as its style lets one tell.
    pub fn position_of(&self, offset: usize) -> Position {
        match &self.value {
            // A block's own position is that of its `|`.
            Value::Text(text, ScalarStyle::Literal) => {
                Position { line: self.at.line + Position::in_text(text, offset).line, column: 0 }
            }
            _ => self.at,
        }
    }
}

/// A text file of at most `MAX_BYTES`, without its byte order mark.
pub fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20)));
    }
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = memchr::memchr_iter(b'\n', valid).count() + 1;
        io::Error::other(format!("line {line} is not UTF-8; save the file as UTF-8"))
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

pub fn parse(text: &str) -> Result<Document, Fault> {
    let mut builder = Builder {
        parser: Parser::new_from_str(text),
        anchors: HashMap::new(),
        size: Size::default(),
        faults: Vec::new(),
        tags: Vec::new(),
    };
    let mut root = Node { at: Position { line: 1, column: 1 }, value: Value::Text(String::new(), ScalarStyle::Plain) };
    let mut further = Vec::new();
    loop {
        match builder.event().map_err(|fault| with_quoting_hint(fault, text))? {
            (Event::StreamEnd, _) => return Ok(Document { root, further, faults: builder.faults, tags: builder.tags }),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, at) => {
                let (node, _) = builder.node(event, at, 0).map_err(|fault| with_quoting_hint(fault, text))?;
                if root.is_null() {
                    root = node;
                } else if !node.is_null() {
                    further.push(node);
                }
            }
        }
    }
}

fn with_quoting_hint(mut fault: Fault, text: &str) -> Fault {
    fault.at.line = fault.at.line.min(text.lines().count().max(1) as u32);
    let line = text.lines().nth(fault.at.line.saturating_sub(1) as usize).unwrap_or_default();
    if fault.message.starts_with("invalid YAML") && (line.contains("${") || line.contains("* *")) {
        fault.message.push_str("; put the value in quotes");
    }
    fault
}

#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    text: usize,
}

struct Anchor {
    node: Node,
    size: Size,
    height: usize,
}

struct Builder<'a> {
    parser: Parser<'a, saphyr_parser::StrInput<'a>>,
    anchors: HashMap<usize, Anchor>,
    size: Size,
    faults: Vec<Fault>,
    tags: Vec<(Position, String)>,
}

fn position(marker: &Marker) -> Position {
    Position { line: marker.line() as u32, column: marker.col() as u32 + 1 }
}

impl<'a> Builder<'a> {
    fn event(&mut self) -> Result<(Event<'a>, Position), Fault> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, position(&span.start))),
            Some(Err(error)) if error.info().contains("recursion limit") => Err(too_deep(position(error.marker()))),
            Some(Err(error)) => Err(Fault::new(position(error.marker()), format!("invalid YAML: {}", error.info()))),
            None => Ok((Event::StreamEnd, Position::default())),
        }
    }

    fn grow(&mut self, at: Position, size: Size) -> Result<(), Fault> {
        self.size = Size { values: self.size.values + size.values, text: self.size.text + size.text };
        if self.size.values > MAX_VALUES || self.size.text > MAX_TEXT {
            let limit = format!("{MAX_VALUES} values or {} MiB of text", MAX_TEXT >> 20);
            return Err(Fault::new(at, format!("with its aliases expanded, the file is past the limit of {limit}")));
        }
        Ok(())
    }

    /// The node that begins with `event`, and how many levels of nesting it holds.
    fn node(&mut self, event: Event<'a>, at: Position, depth: usize) -> Result<(Node, usize), Fault> {
        if depth > MAX_DEPTH {
            return Err(too_deep(at));
        }
        let before = self.size;
        let (value, height, anchor) = match event {
            Event::Alias(id) => {
                let anchor =
                    self.anchors.get(&id).ok_or_else(|| Fault::new(at, "an alias stands inside its own anchor"))?;
                let (node, size, height) = (anchor.node.clone(), anchor.size, anchor.height);
                self.grow(at, size)?;
                return if depth + height > MAX_DEPTH { Err(too_deep(at)) } else { Ok((node, height)) };
            }
            Event::Scalar(text, style, anchor, tag) => {
                self.grow(at, Size { values: 0, text: text.len() })?;
                let value = match self.foreign(tag.as_deref(), at) {
                    Some(tag) if text.is_empty() => Value::Text(tag, style),
                    _ if tag.is_some_and(|tag| tag.suffix == "str") => {
                        Value::Text(text.into(), ScalarStyle::SingleQuoted)
                    }
                    _ => Value::Text(text.into(), style),
                };
                (value, 0, anchor)
            }
            Event::SequenceStart(anchor, tag) => {
                self.foreign(tag.as_deref(), at);
                let (items, height) = self.children(depth)?;
                (Value::List(items.into()), height, anchor)
            }
            Event::MappingStart(anchor, tag) => {
                self.foreign(tag.as_deref(), at);
                let (children, height) = self.children(depth)?;
                (Value::Map(self.entries(children).into()), height, anchor)
            }
            _ => return Err(Fault::new(at, "invalid YAML: a value is missing")),
        };
        self.grow(at, Size { values: 1, text: 0 })?;
        let node = Node { at, value };
        if anchor != 0 {
            let size = Size { values: self.size.values - before.values, text: self.size.text - before.text };
            self.anchors.insert(anchor, Anchor { node: node.clone(), size, height });
        }
        Ok((node, height))
    }

    fn foreign(&mut self, tag: Option<&Tag>, at: Position) -> Option<String> {
        let tag = tag.filter(|tag| !tag.is_yaml_core_schema())?;
        let name = format!("{}{}", tag.handle, tag.suffix);
        self.tags.push((at, name.clone()));
        Some(name)
    }

    fn children(&mut self, depth: usize) -> Result<(Vec<Node>, usize), Fault> {
        let (mut children, mut height) = (Vec::new(), 1);
        loop {
            match self.event()? {
                (Event::SequenceEnd | Event::MappingEnd, _) => return Ok((children, height)),
                (event, at) => {
                    let (child, below) = self.node(event, at, depth + 1)?;
                    height = height.max(below + 1);
                    children.push(child);
                }
            }
        }
    }

    /// Pairs keys with values. A mapping's own keys win over merged ones, and an earlier merge over a later one.
    fn entries(&mut self, children: Vec<Node>) -> Vec<Entry> {
        let mut entries = Vec::with_capacity(children.len() / 2);
        let mut merged = Vec::new();
        let mut children = children.into_iter();
        while let (Some(key), Some(node)) = (children.next(), children.next()) {
            match key.value {
                Value::Text(text, ScalarStyle::Plain) if text == "<<" => {
                    if !node.items().iter().all(Node::is_map) {
                        self.faults.push(Fault::new(key.at, "`<<` merges a mapping or a list of mappings"));
                    }
                    merged.extend(node.items().iter().flat_map(Node::entries).cloned());
                }
                Value::Text(text, _) => entries.push(Entry { key: text, at: key.at, node }),
                _ => self.faults.push(Fault::new(key.at, "a key must be text; put a value with `{` or `[` in quotes")),
            }
        }
        let own = entries.len();
        entries.append(&mut merged);
        let repeats = repeats(&entries);
        for &(index, first) in repeats.iter().filter(|(index, _)| *index < own) {
            let Entry { key, at, .. } = &entries[index];
            self.faults
                .push(Fault::new(*at, format!("duplicate key `{key}`, first on line {}", entries[first].at.line)));
        }
        if !repeats.is_empty() {
            let dropped: HashSet<usize> = repeats.into_iter().map(|(index, _)| index).collect();
            let mut indices = 0..;
            entries.retain(|_| indices.next().is_some_and(|index| !dropped.contains(&index)));
        }
        entries
    }
}

/// Each entry whose key came before, with where it did. A tag as a key (Digdag's `!include`) may repeat.
fn repeats(entries: &[Entry]) -> Vec<(usize, usize)> {
    let mut seen = HashMap::new();
    let keyed = entries.iter().enumerate().filter(|(_, entry)| !entry.key.starts_with('!'));
    keyed
        .filter_map(|(index, entry)| {
            let first = match entries.len() {
                ..16 => entries.iter().position(|other| other.key == entry.key)?,
                _ => *seen.entry(&entry.key).or_insert(index),
            };
            (first != index).then_some((index, first))
        })
        .collect()
}

fn too_deep(at: Position) -> Fault {
    Fault::new(at, format!("values are nested past the limit of {MAX_DEPTH} levels"))
}
