//! File names for things that users name.

use sha2::{Digest, Sha256};

const LONGEST_READABLE_PART: usize = 120;

/// One path component of ASCII letters, digits, `-`, `_` and `.`, that can be read as `name` and belongs to it alone,
/// also on a file system that ignores case.
pub fn file_name(name: &str) -> String {
    let readable = name.chars().take(LONGEST_READABLE_PART).enumerate().map(|(at, character)| match character {
        '/' | '.' if at > 0 => '.',
        'a'..='z' | 'A'..='Z' | '0'..='9' | '-' => character,
        _ => '_',
    });
    format!("{}-{:016x}", readable.collect::<String>(), digest(name))
}

/// A number that stands for the text, the same in every release.
pub fn digest(text: &str) -> u64 {
    Sha256::digest(text).iter().take(8).fold(0, |digest, &byte| digest << 8 | u64::from(byte))
}
