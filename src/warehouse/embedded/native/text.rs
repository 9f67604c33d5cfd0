//! String functions, which count code points.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use icu_normalizer::{ComposingNormalizerBorrowed as Composing, DecomposingNormalizerBorrowed as Decomposing};
use sha2::{Digest, Sha512};

use super::{Answer, Arguments, Native, answer, hex, unhex};

/// BigQuery's limit for what `REPEAT`, `LPAD` and `RPAD` make.
const MAX_BYTES: usize = 1 << 20;
const WORD_BREAKS: &str = "[](){}/|\\<>!?@\"^#$&~_,.:;*%+-";

pub const ALL: &[(&str, Native)] = &[
    ("lower", |a| answer(a.text(0).to_lowercase())),
    ("upper", |a| answer(a.text(0).to_uppercase())),
    ("initcap", initcap),
    ("trim", |a| answer(a.text(0).trim())),
    ("trim_start", |a| answer(a.text(0).trim_start())),
    ("trim_end", |a| answer(a.text(0).trim_end())),
    ("reverse", |a| answer(a.text(0).chars().rev().collect::<String>())),
    ("substring", substring),
    ("pad_start", |a| padding(a).and_then(|(text, padding)| answer(padding + text))),
    ("pad_end", |a| padding(a).and_then(|(text, padding)| answer(text.to_owned() + &padding))),
    ("repeat", |a| match length(a, 1)? {
        times if a.text(0).len().saturating_mul(times) > MAX_BYTES => Err(too_long()),
        times => answer(a.text(0).repeat(times)),
    }),
    ("translate", translate),
    ("instr", instr),
    ("character", |a| {
        answer(a.number(0).ok().and_then(char::from_u32).ok_or(format!("invalid code point {}", a.text(0)))?)
    }),
    ("code_points", |a| answer(format!("{:?}", a.text(0).chars().map(u32::from).collect::<Vec<_>>()))),
    ("normalize", normalize),
    ("casefold", |a| answer(a.text(0).chars().flat_map(folded).collect::<String>())),
    ("edit_distance", |a| answer(strsim::levenshtein(a.text(0), a.text(1)))),
    ("join", join),
    ("from_base64", from_base64),
    ("lossy_text", |a| answer(String::from_utf8_lossy(&unhex(a.text(0))))),
    ("sha512", |a| answer(hex(&Sha512::digest(unhex(a.text(0)))))),
    ("fingerprint", |a| answer(farmhash::fingerprint64(&unhex(a.text(0))).cast_signed())),
    ("groups", groups),
    ("from_position", |a| match a.number::<i64>(1)? {
        ..1 => Err("the position must be positive".to_owned()),
        1 => answer(a.text(0)),
        position => Ok(Some(after(a.text(0), position as usize - 1).to_owned()).filter(|rest| !rest.is_empty())),
    }),
    ("host", |a| Ok(host(a.text(0)).map(str::to_owned))),
];

fn too_long() -> String {
    "the result would be longer than 1 MiB".to_owned()
}

fn length(a: &Arguments, at: usize) -> Result<usize, String> {
    a.number(at).map_err(|_| "a length or count cannot be negative".to_owned())
}

fn after(text: &str, characters: usize) -> &str {
    text.char_indices().nth(characters).map_or("", |(at, _)| &text[at..])
}

fn first(text: &str, characters: usize) -> &str {
    &text[..text.len() - after(text, characters).len()]
}

fn substring(a: &Arguments) -> Answer {
    let (text, position) = (a.text(0), a.number::<i64>(1)?);
    let distance = usize::try_from(position.unsigned_abs()).unwrap_or(usize::MAX);
    let skipped = if position < 0 { text.chars().count().saturating_sub(distance) } else { distance.saturating_sub(1) };
    let rest = after(text, skipped);
    answer(if a.optional(2).is_some() { first(rest, length(a, 2)?) } else { rest })
}

fn padding<'a>(a: &Arguments<'a>) -> Result<(&'a str, String), String> {
    let (wanted, pattern) = (length(a, 1)?, a.text(2));
    if pattern.is_empty() {
        return Err("the pattern to pad with cannot be empty".to_owned());
    }
    if wanted > MAX_BYTES {
        return Err(too_long());
    }
    let text = first(a.text(0), wanted);
    Ok((text, pattern.chars().cycle().take(wanted - text.chars().count()).collect()))
}

fn initcap(a: &Arguments) -> Answer {
    let breaks = |character: char| match a.optional(1) {
        Some(given) => given.contains(character),
        None => character.is_ascii_whitespace() || character == '\x0b' || WORD_BREAKS.contains(character),
    };
    let mut starts = true;
    let each = |character: char| {
        let cased: Vec<char> =
            if starts { character.to_uppercase().collect() } else { character.to_lowercase().collect() };
        starts = breaks(character);
        match cased.as_slice() {
            [one] if !starts => *one,
            _ => character,
        }
    };
    answer(a.text(0).chars().map(each).collect::<String>())
}

fn translate(a: &Arguments) -> Answer {
    let (mut map, mut targets) = (std::collections::HashMap::new(), a.text(2).chars());
    if let Some(twice) = a.text(1).chars().find(|source| map.insert(*source, targets.next()).is_some()) {
        return Err(format!("duplicate character {twice:?} in the source characters of TRANSLATE"));
    }
    answer(
        a.text(0)
            .chars()
            .filter_map(|character| map.get(&character).copied().unwrap_or(Some(character)))
            .collect::<String>(),
    )
}

fn instr(a: &Arguments) -> Answer {
    let (text, sought, position, occurrence) = (a.text(0), a.text(1), a.number::<i64>(2)?, a.number::<i64>(3)?);
    if position == 0 || occurrence < 1 {
        return Err("the position cannot be 0, and the occurrence must be positive".to_owned());
    }
    let starts = text.char_indices().map(|(at, _)| at).chain([text.len()]).zip(1_i64..);
    let found: Vec<_> = starts.filter(|(at, _)| text[*at..].starts_with(sought)).map(|(_, place)| place).collect();
    let (skipped, count) = (usize::try_from(occurrence - 1).unwrap_or(usize::MAX), text.chars().count() as i64);
    let place = match position {
        1.. => found.into_iter().filter(|place| *place >= position).nth(skipped),
        _ => found
            .into_iter()
            .rev()
            .filter(|place| *place <= count + 1 + position + i64::from(sought.is_empty()))
            .nth(skipped),
    };
    answer(place.unwrap_or(0))
}

fn normalize(a: &Arguments) -> Answer {
    answer(match a.text(1) {
        "NFC" => Composing::new_nfc().normalize(a.text(0)),
        "NFKC" => Composing::new_nfkc().normalize(a.text(0)),
        "NFD" => Decomposing::new_nfd().normalize(a.text(0)),
        "NFKD" => Decomposing::new_nfkd().normalize(a.text(0)),
        other => return Err(format!("{other} is not a normal form")),
    })
}

/// Unicode's full case folding, which is the round trip through capitals but for Cherokee and the dotless i.
fn folded(character: char) -> Vec<char> {
    match character {
        'ı' => vec![character],
        '\u{13a0}'..='\u{13fd}' | '\u{ab70}'..='\u{abbf}' => character.to_uppercase().collect(),
        _ => character.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect(),
    }
}

fn join(a: &Arguments) -> Answer {
    let parts: Vec<Option<String>> = serde_json::from_str(a.text(0)).map_err(|error| error.to_string())?;
    answer(parts.iter().filter_map(|part| part.as_deref().or(a.optional(2))).collect::<Vec<_>>().join(a.text(1)))
}

fn from_base64(a: &Arguments) -> Answer {
    let digits: String = a.text(0).split_ascii_whitespace().collect();
    let digits = digits.trim_end_matches('=').replace('-', "+").replace('_', "/");
    answer(hex(&STANDARD_NO_PAD.decode(digits).map_err(|_| "the text is not valid base64")?))
}

/// How many capturing groups an RE2 pattern has, where BigQuery allows one at most.
fn groups(a: &Arguments) -> Answer {
    let (mut rest, mut count, mut in_class) = (a.text(0), 0, false);
    while let Some(character) = rest.chars().next() {
        rest = after(rest, 1);
        match character {
            '\\' if rest.starts_with('Q') => rest = rest.split_once("\\E").map_or("", |(_, rest)| rest),
            '\\' => rest = after(rest, 1),
            '[' if in_class && rest.starts_with(':') => rest = rest.split_once(":]").map_or(rest, |(_, rest)| rest),
            '[' if !in_class => {
                in_class = true;
                rest = rest.strip_prefix('^').unwrap_or(rest);
                rest = rest.strip_prefix(']').unwrap_or(rest);
            }
            ']' => in_class = false,
            '(' if !in_class && (!rest.starts_with('?') || rest.starts_with("?P<") || rest.starts_with("?<")) => {
                count += 1
            }
            _ => {}
        }
    }
    if count > 1 {
        Err("a pattern to extract with cannot have more than one capturing group".to_owned())
    } else {
        answer(count)
    }
}

fn host(url: &str) -> Option<&str> {
    let url = url.trim_matches(|character: char| character.is_ascii_whitespace());
    let is_scheme = |scheme: &str| {
        let rest_fits = scheme.chars().all(|character| character.is_ascii_alphanumeric() || "+.-".contains(character));
        rest_fits && scheme.starts_with(|first: char| first.is_ascii_alphabetic())
    };
    let after_scheme = url.split_once("://").filter(|(scheme, _)| is_scheme(scheme)).map(|(_, rest)| rest);
    let authority = url.strip_prefix("//").or(after_scheme).unwrap_or(url).split(['/', '?', '#']).next()?;
    let place = authority.split_once('@').map_or(authority, |(_, place)| place);
    let bracketed = place.find(']').filter(|_| place.starts_with('[')).map(|end| &place[..=end]);
    bracketed.or(place.split(':').next()).filter(|host| !host.is_empty())
}
