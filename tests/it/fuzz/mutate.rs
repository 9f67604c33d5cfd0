//! New inputs from old ones, the same for the same seed.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::targets::Target;

const MAX_BYTES: usize = 1 << 16;

/// Syntax, line ends, characters of two to four bytes, some that change length with their case, and numbers at limits.
const CHARACTERS: &str =
    "\"'`\\/${}[]()<>:;,.*?+-=#&|!@%~_ \t\n\r\0\u{1}\u{2}\u{1b}\u{85}\u{a0}\u{2028}\u{feff}éİßﬁ注😀a0";
const NUMBERS: [&str; 7] = ["0", "-1", "60", "256", "4294967296", "9223372036854775808", "1e999"];

pub struct Mutator<'a> {
    random: TestRng,
    target: &'a Target,
}

impl<'a> Mutator<'a> {
    pub fn new(seed: u64, target: &'a Target) -> Self {
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
        Self { random, target }
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.random.next_u64() % bound.max(1) as u64) as usize
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// A few characters, a word, or a line of the text; often none.
    fn span(&mut self, text: &str) -> std::ops::Range<usize> {
        let at = text.floor_char_boundary(self.below(text.len() + 1));
        let around = |is_edge: fn(char) -> bool| {
            text[..at].trim_end_matches(|c| !is_edge(c)).len()
                ..text[at..].find(is_edge).map_or(text.len(), |it| at + it)
        };
        match self.below(6) {
            0 | 1 => at..at,
            2 => at..text.ceil_char_boundary((at + self.below(8)).min(text.len())),
            3 | 4 => around(|c| !c.is_alphanumeric() && c != '_'),
            _ => around(|c| c == '\n'),
        }
    }

    fn edit(&mut self, text: &mut String) {
        let span = self.span(text);
        let put = match self.below(40) {
            0..8 => String::new(),
            8..17 => CHARACTERS.chars().nth(self.below(CHARACTERS.chars().count())).into_iter().collect(),
            17..29 => self.pick(self.target.words).to_owned(),
            29..31 => self.pick(&NUMBERS).to_owned(),
            31..37 => {
                let donor = self.pick(self.target.seeds);
                donor[self.span(donor)].to_owned()
            }
            37 => text[span.clone()].to_uppercase(),
            38 => return text.truncate(span.start),
            // Long runs find deep recursion and work that grows faster than the input.
            _ => {
                let piece = if span.is_empty() { self.pick(self.target.words) } else { &text[span.clone()] };
                piece.repeat((1 << self.below(14)).min(MAX_BYTES / piece.len()))
            }
        };
        text.replace_range(span, &put);
        text.truncate(text.floor_char_boundary(MAX_BYTES));
    }

    pub fn next(&mut self, corpus: &[String]) -> String {
        let kept = corpus.get(self.below(corpus.len() * 4 / 3 + 1)).filter(|text| text.len() < 4096);
        let mut text = kept.cloned().unwrap_or_else(|| self.pick(self.target.seeds).to_owned());
        for _ in 0..1 << self.below(3) {
            self.edit(&mut text);
        }
        text
    }
}
