//! Which names can be ids, file names and Google Cloud resources.

const MAX_BYTES: usize = 200;

/// Selectors give these a meaning, and the first two separate folders.
const RESERVED: &str = "/\\+,*?:@[]";

pub fn is_reserved(c: char) -> bool {
    RESERVED.contains(c) || c.is_control() || (c.is_whitespace() && c != ' ')
}

/// The name of an area or a step.
pub fn node(what: &str, name: &str) -> Result<(), String> {
    let why = if name.trim().is_empty() {
        "it is empty".to_owned()
    } else if name.len() > MAX_BYTES {
        format!("it is longer than {MAX_BYTES} bytes")
    } else if let Some(c) = name.chars().find(|&c| is_reserved(c)) {
        format!("it holds {c:?}, which ids and selectors reserve")
    } else if name.starts_with(['.', '-', ' ']) || name.ends_with(' ') {
        "it starts with `.`, `-` or a space, or ends with a space".to_owned()
    } else {
        return Ok(());
    };
    Err(format!("`{name}` cannot name {what}: {why}"))
}

fn made_of(text: &str, marks: &str) -> bool {
    text.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && text.len() <= MAX_BYTES
        && text.chars().all(|c| c.is_alphanumeric() || marks.contains(c))
}

fn checked(text: &str, what: &str, marks: &str) -> Result<String, String> {
    if made_of(text, marks) {
        return Ok(text.to_owned());
    }
    let marks: Vec<_> = marks.chars().map(|mark| format!("`{mark}`")).collect();
    Err(format!("`{text}` cannot be {what}: use letters, digits and {}, and start with a letter", marks.join(" ")))
}

pub fn environment(text: &str) -> Result<String, String> {
    checked(text, "an environment's name", "_-")
}

pub fn project(text: &str) -> Result<String, String> {
    checked(text, "a Google Cloud project's id", "_-.:")
}

pub fn location(text: &str) -> Result<String, String> {
    checked(text, "a location", "-")
}

pub fn topic(text: &str) -> Result<String, String> {
    checked(text, "a topic in the environment's own project", "_-.~+%")
}

pub fn schema_suffix(text: &str) -> Result<String, String> {
    checked(text, "part of a dataset's name", "_")
}

pub fn secret(text: &str) -> Result<String, String> {
    // The text may be the secret itself, so it is not repeated.
    checked(text, "", "_").map_err(|_| "`secrets` lists the names of environment variables, not values".to_owned())
}
