//! Folder rules for the names of models.

use std::path::Path;

#[derive(Clone, Debug, Default)]
pub struct Rules(pub Vec<Rule>);

/// A name passes if it has one of the prefixes, matches the pattern, or is an exception.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Such as `marts/finance`.
    pub folder: String,
    pub prefixes: Vec<String>,
    pub pattern: Option<regex::Regex>,
    pub except: Vec<String>,
}

/// A misnamed model. Its `Display` gives the path, what the name lacks and a suggestion.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{path}: {fault}")]
pub struct Offence {
    path: String,
    /// What the name lacks and a suggestion, without the path.
    pub fault: String,
}

impl Rules {
    /// `path` is the model's file, relative to its dbt or Dataform project.
    pub fn check(&self, path: &Path, name: &str) -> Result<(), Offence> {
        let folders = folders(path.parent().unwrap_or(path));
        let deepest = self.0.iter().filter_map(|rule| Some((rule.depth(&folders)?, rule))).max_by_key(|found| found.0);
        let Some((_, rule)) = deepest.filter(|(_, rule)| !rule.accepts(name)) else { return Ok(()) };

        let mut wants = Vec::new();
        if !rule.prefixes.is_empty() {
            wants.push(format!("lacks the prefix {}", rule.prefixes.join(" or ")));
        }
        wants.extend(rule.pattern.iter().map(|pattern| format!("does not match the pattern {pattern}")));
        let advice = self.suggest(rule, name).map(|better| format!("; rename it to {better}")).unwrap_or_default();
        let fault = format!("the name {name} {}, required in {}{advice}", wants.join(" and "), rule.folder);
        Err(Offence { path: path.display().to_string(), fault })
    }

    /// The rules that cover none of these folders.
    pub fn unused<'a>(&self, existing: impl IntoIterator<Item = &'a Path>) -> Vec<&Rule> {
        let existing: Vec<_> = existing.into_iter().map(folders).collect();
        self.0.iter().filter(|rule| existing.iter().all(|folders| rule.depth(folders).is_none())).collect()
    }

    /// A name close to this one that the rule accepts.
    fn suggest(&self, rule: &Rule, name: &str) -> Option<String> {
        let lower = name.to_lowercase();
        // A model that has moved between folders swaps its prefix; `dim-users` mends it.
        let prefixes = self.0.iter().flat_map(|rule| &rule.prefixes);
        let stems = prefixes.filter_map(|prefix| {
            let dashed = prefix.replace('_', "-");
            lower.strip_prefix(prefix.as_str()).or_else(|| lower.strip_prefix(&dashed))
        });
        let stem = stems.filter(|stem| !stem.is_empty()).min_by_key(|stem| stem.len()).unwrap_or(name);

        let pattern = rule.pattern.as_ref().map_or("", |pattern| pattern.as_str());
        let words = pattern.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1);
        let from_pattern = words.flat_map(|word| [format!("{word}_{stem}"), format!("{stem}_{word}")]);
        let from_prefixes = rule.prefixes.iter().map(|prefix| format!("{prefix}{stem}"));
        [lower.clone()].into_iter().chain(from_prefixes).chain(from_pattern).find(|better| rule.accepts(better))
    }
}

impl Rule {
    fn accepts(&self, name: &str) -> bool {
        let asks_nothing = self.prefixes.is_empty() && self.pattern.is_none();
        asks_nothing
            || self.prefixes.iter().any(|prefix| name.starts_with(prefix))
            || self.pattern.as_ref().is_some_and(|pattern| pattern.is_match(name))
            || self.except.iter().any(|exception| exception == name)
    }

    /// Where the rule's folder last ends in a path, then its length, so that the greater of two is the deeper rule.
    fn depth(&self, path: &[String]) -> Option<(usize, usize)> {
        let own = folders(Path::new(&self.folder));
        if own.is_empty() {
            return Some((0, 0));
        }
        path.windows(own.len()).rposition(|window| window == own).map(|start| (start + own.len(), own.len()))
    }
}

/// In lower case, since some file systems do not tell `Staging` from `staging`.
fn folders(path: &Path) -> Vec<String> {
    let names = path.components().filter(|part| matches!(part, std::path::Component::Normal(_)));
    names.map(|name| name.as_os_str().to_string_lossy().to_lowercase()).collect()
}
