//! The name that someone most likely meant.

/// No name that a person mistypes is longer, and the distance is quadratic in it.
const LONGEST: usize = 200;

fn distances<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> impl Iterator<Item = (usize, S)> {
    let typed = typed.to_lowercase();
    known.into_iter().filter_map(move |name| {
        let short = typed.len().max(name.as_ref().len()) <= LONGEST;
        let candidate = name.as_ref().to_lowercase();
        let extends = |long: &str, short: &str| short.len() >= 3 && long.contains(short);
        let distance = short.then(|| strsim::osa_distance(&typed, &candidate))?;
        Some((
            if extends(&typed, &candidate) || extends(&candidate, &typed) { distance.min(2) } else { distance },
            name,
        ))
    })
}

/// The known name that is nearest, however far that is.
pub fn nearest<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    distances(typed, known).min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}

/// The nearest known name, if it is near enough to be a slip.
pub fn likely<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let (distance, name) = distances(typed, known).min_by_key(|(distance, _)| *distance)?;
    (distance <= typed.chars().count().div_ceil(3)).then_some(name)
}

/// "; did you mean `name`?", or nothing.
pub fn hint<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> String {
    likely(typed, known).map(|name| format!("; did you mean `{}`?", name.as_ref())).unwrap_or_default()
}
