//! The SQLX parser on random text. `PROPTEST_CASES` makes a run longer.

use dagdeck::dataform::compiler::{script, sqlx};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// What the parser looks for, and characters of several bytes.
const TOKENS: [&str; 36] = [
    "config {",
    "config",
    "js {",
    "pre_operations {",
    "incremental_where {",
    "input \"a\" {",
    "input \"",
    "{",
    "}",
    "${",
    "$",
    "'",
    "\"",
    "'''",
    "\"\"\"",
    "`",
    "\\",
    "--",
    "---",
    "/*",
    "*/",
    "//",
    "/",
    "[",
    "]",
    "#",
    "\n",
    " ",
    "\t",
    "=",
    ",",
    "return",
    "a",
    "é",
    "図",
    "📚",
];

fn soup(tokens: Vec<&'static str>) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(tokens), 0..40).prop_map(|tokens| tokens.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_is_translated_or_refused_at_one_of_its_lines(text in soup(TOKENS.into())) {
        if let Err((line, _)) = script::translate("a", &text) {
            prop_assert!((1..=text.split('\n').count()).contains(&line));
        }
    }

    #[test]
    fn sql_with_no_block_or_separator_is_kept_whole(
        text in soup(TOKENS.into_iter().filter(|token| !token.contains(['{', '-'])).collect())
    ) {
        let file = sqlx::parse(&text).unwrap();
        let kept: String = file.body.iter().flatten().map(|piece| &text[piece.span().clone()]).collect();
        prop_assert_eq!(kept, text);
    }
}

/// Each of these would take hours if the parser went back over the text for every token.
#[test]
fn a_megabyte_of_any_one_token_is_read_in_one_pass() {
    for start in ["", "js {", "# ", "${", "pre_operations {"] {
        for token in TOKENS.into_iter().chain(["'\\", "=/[", "config ", "input \"a\" ", "js {}", "${1}\n"]) {
            let text = start.to_owned() + &token.repeat((1 << 20) / token.len());
            if let Err(error) = sqlx::parse(&text) {
                assert!(text.is_char_boundary(error.offset));
            }
        }
    }
}
