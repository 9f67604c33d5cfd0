//! JSON as BigQuery reads it. In a string, members keep their order, numbers their spelling, and single quotes are
//! taken too; a value of the type `JSON` is strict and canonical.

use std::fmt::Write;

use super::numbers::scientific;

/// BigQuery's own limit.
const MAX_DEPTH: usize = 500;

#[derive(Clone, Debug)]
pub enum Json {
    Null,
    Bool(bool),
    Number(String),
    String(String),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
}

pub enum Step {
    Member(String),
    Element(usize),
}

/// The text that is still to be read. Each method gives `None` where it is not JSON.
pub struct Reader<'a>(pub &'a str);

impl Reader<'_> {
    fn takes(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_ascii_start();
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    /// Whether the array or object has another entry, and if not passes its end.
    fn more(&mut self, first: bool, end: &str) -> Option<bool> {
        if !first && !self.takes(",") {
            return self.takes(end).then_some(false);
        }
        Some(!self.takes(end))
    }

    fn string(&mut self) -> Option<String> {
        let quote = self.0.trim_ascii_start().chars().next().filter(|first| matches!(first, '"' | '\''))?;
        let (mut rest, mut value) = (&self.0.trim_ascii_start()[1..], String::new());
        loop {
            let (plain, special) = rest.split_at(rest.find([quote, '\\'])?);
            value += plain;
            if let Some(after) = special.strip_prefix(quote) {
                self.0 = after;
                return Some(value);
            }
            let pair =
                special.get(2..4).is_some_and(|start| ("d8"..="db").contains(&start.to_ascii_lowercase().as_str()));
            let length = match special[1..].chars().next()? {
                'u' => {
                    if pair {
                        12
                    } else {
                        6
                    }
                }
                other => 1 + other.len_utf8(),
            };
            let (escape, after) = special.split_at_checked(length)?;
            match serde_json::from_str::<String>(&format!("\"{escape}\"")) {
                Ok(meant) => value += &meant,
                Err(_) if escape.starts_with("\\u") => return None,
                Err(_) => value += &escape[1..],
            }
            rest = after;
        }
    }

    fn key(&mut self) -> Option<String> {
        self.string().filter(|_| self.takes(":"))
    }

    pub fn value(&mut self, depth: usize) -> Option<Json> {
        if depth > MAX_DEPTH {
            None
        } else if self.takes("[") {
            let mut elements = Vec::new();
            while self.more(elements.is_empty(), "]")? {
                elements.push(self.value(depth + 1)?);
            }
            Some(Json::Array(elements))
        } else if self.takes("{") {
            let mut members = Vec::new();
            while self.more(members.is_empty(), "}")? {
                members.push((self.key()?, self.value(depth + 1)?));
            }
            Some(Json::Object(members))
        } else if self.0.starts_with(['"', '\'']) {
            self.string().map(Json::String)
        } else {
            let end = self.0.find(|next: char| !next.is_ascii_alphanumeric() && !"+-.".contains(next));
            let (word, rest) = self.0.split_at(end.unwrap_or(self.0.len()));
            self.0 = rest;
            match word {
                "null" => Some(Json::Null),
                "true" | "false" => Some(Json::Bool(word == "true")),
                _ => serde_json::from_str::<serde::de::IgnoredAny>(word).ok().map(|_| Json::Number(word.to_owned())),
            }
        }
    }

    /// The first value at the path. What follows it is not read, so it need not be JSON.
    pub fn find(&mut self, path: &[Step], depth: usize) -> Option<Option<Json>> {
        let [step, rest @ ..] = path else { return self.value(depth).map(Some) };
        let (open, close) = if matches!(step, Step::Member(_)) { ("{", "}") } else { ("[", "]") };
        if depth > MAX_DEPTH || !self.takes(open) {
            return self.value(depth).map(|_| None);
        }
        let mut place = 0;
        while self.more(place == 0, close)? {
            let wanted = match step {
                Step::Member(name) => self.key()? == *name,
                Step::Element(at) => place == *at,
            };
            if !wanted {
                self.value(depth + 1)?;
            } else if let Some(found) = self.find(rest, depth + 1)? {
                return Some(Some(found));
            }
            place += 1;
        }
        Some(None)
    }
}

impl Json {
    /// With its members sorted, the first of each name kept, and its numbers as 64 bits hold them.
    pub fn canonical(self, exact: bool) -> Result<Self, String> {
        Ok(match self {
            Self::Number(digits) => Self::Number(number(&digits, exact)?),
            Self::Array(all) => Self::Array(all.into_iter().map(|one| one.canonical(exact)).collect::<Result<_, _>>()?),
            Self::Object(mut members) => {
                members.sort_by(|one, other| one.0.cmp(&other.0));
                members.dedup_by(|later, first| later.0 == first.0);
                let members = members.into_iter().map(|(name, value)| Ok((name, value.canonical(exact)?)));
                Self::Object(members.collect::<Result<_, String>>()?)
            }
            other => other,
        })
    }

    pub fn text(&self, pretty: bool) -> String {
        let mut text = String::new();
        self.write(&mut text, pretty.then_some(0));
        text
    }

    fn write(&self, text: &mut String, indent: Option<usize>) {
        let quoted = |value: &str| serde_json::Value::from(value).to_string();
        let (brackets, entries): (_, Vec<(Option<&String>, &Self)>) = match self {
            Self::Null => return text.push_str("null"),
            Self::Bool(value) => return text.push_str(&value.to_string()),
            Self::Number(digits) => return text.push_str(digits),
            Self::String(value) => return text.push_str(&quoted(value)),
            Self::Array(elements) => (['[', ']'], elements.iter().map(|value| (None, value)).collect()),
            Self::Object(members) => (['{', '}'], members.iter().map(|(name, value)| (Some(name), value)).collect()),
        };
        let line = |indent: Option<usize>| indent.map(|indent| format!("\n{:indent$}", "")).unwrap_or_default();
        let inner = indent.map(|indent| indent + 2);
        text.push(brackets[0]);
        for (at, (name, value)) in entries.iter().enumerate() {
            let name = name.map(|name| quoted(name) + if indent.is_some() { ": " } else { ":" });
            let _ = write!(text, "{}{}{}", if at == 0 { "" } else { "," }, line(inner), name.unwrap_or_default());
            value.write(text, inner);
        }
        *text += &line(indent.filter(|_| !entries.is_empty()));
        text.push(brackets[1]);
    }
}

fn number(digits: &str, exact: bool) -> Result<String, String> {
    if let Some(whole) = digits.parse::<i128>().ok().filter(|whole| (i64::MIN.into()..=u64::MAX.into()).contains(whole))
    {
        return Ok(whole.to_string());
    }
    let value = digits.parse::<f64>().ok().filter(|value| value.is_finite());
    let value = value.ok_or_else(|| format!("the number {digits} is too large for JSON"))?;
    let significant = |text: &str| {
        let digits = text.split(['e', 'E']).next().unwrap_or_default().replace(['-', '.'], "");
        digits.trim_matches('0').to_owned()
    };
    let shortest = significant(&format!("{value:e}"));
    if exact && shortest != significant(digits) {
        return Err(format!("the number {digits} cannot be held in JSON without a loss of precision"));
    }
    Ok(match scientific(value, shortest.len().saturating_sub(1)) {
        (_, -4..15) if value.fract() == 0.0 => format!("{value}.0"),
        (_, -4..15) => value.to_string(),
        (text, _) => text,
    })
}

/// The text of a value of the type `JSON`.
pub fn canonical(text: &str, exact: bool) -> Result<String, String> {
    serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(|error| format!("invalid JSON: {error}"))?;
    let value =
        Reader(text).value(0).ok_or_else(|| format!("invalid JSON, or nested deeper than {MAX_DEPTH} levels"))?;
    Ok(value.canonical(exact)?.text(false))
}
