//! Writing names and values into DuckDB's SQL, so that text stays text.

pub fn name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn text(text: &str) -> String {
    let quoted = format!("'{}'", text.replace('\'', "''"));
    if text.contains('\0') { format!("({})", quoted.replace('\0', "' || chr(0) || '")) } else { quoted }
}

pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    joined(items, ", ")
}

pub fn joined<T: AsRef<str>>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut all = String::new();
    for (index, item) in items.into_iter().enumerate() {
        all.push_str(if index == 0 { "" } else { separator });
        all.push_str(item.as_ref());
    }
    all
}
