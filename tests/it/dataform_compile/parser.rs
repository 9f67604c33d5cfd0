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
        if let Err((line, _)) = script::translate("a", &text, true) {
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

/// An empty `js` block changes no meaning, but makes a file go through JavaScript.
#[test]
fn a_file_with_no_logic_compiles_as_its_javascript_would() {
    let compiled =
        |text: &str| super::compile(&super::project(&[("a.sqlx", text), ("t.js", "declare({name: 't'})")])).json();
    for (text, is_plain) in [
        (
            "config { type: 'view', 'tags': [\"it's\", 'a\"b\t図',], columns: {b: 'x', '2': 'y', b: 'z'}, } ${ref('t')}",
            true,
        ),
        (
            "config { disabled: 1, hasOutput: true, schema: null } ${ self() } \"${ref({name: 't'},)}\" \\d `$` -- ${x}\n---\n",
            true,
        ),
        (
            "config { type: 'incremental' } pre_operations {${name()}\n---\n} ${resolve('d', 't')} post_operations {}",
            true,
        ),
        ("config { type: 'view' }\n\n${ref('absent')}", true),
        ("config { type: 'test', dataset: 't' }\n${ref('t')}", true),
        ("config { description: 'a\\tb' }", false),
        ("config { tags: [,] }", false),
        ("config { disabled: 1 2 }", false),
        ("config { disabled: undefined, name: 010 }", false),
        ("config { __proto__: {} }", false),
        ("${ref('t') + ref('t')}", false),
        ("${ref('t'], ['t')}", false),
        ("-- \\d", false),
    ] {
        let body = script::translate("a", text, true).ok().map(|script| script.body);
        assert_eq!(matches!(body, Some(script::Body::Plain(_))), is_plain, "{text}");
        assert_eq!(compiled(text), compiled(&format!("js {{}}{text}")), "{text}");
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
