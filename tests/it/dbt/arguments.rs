//! Properties of the reading and rewriting of dbt's arguments. `PROPTEST_CASES` makes the search longer.

use std::ffi::OsString;
use std::path::Path;

use dagdeck::dbt::Arguments;
use dagdeck::dbt::auto_defer::{Wishes, add_state};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const WORDS: &[&str] = &[
    "run",
    "clone",
    "retry",
    "a",
    "",
    "-",
    "--",
    "-s",
    "-xs",
    "-fx",
    "-é",
    "-sa",
    "-t",
    "--select=",
    "--exclude",
    "--vars",
    "--state",
    "--state=",
    "--state=a",
    "--defer",
    "--no-defer",
    "--favor-state",
    "--no-favor-state",
    "--defer-state",
    "state:new",
    "+state:new,a",
    "--selector",
    "--help",
];

fn words() -> impl Strategy<Value = Vec<String>> {
    let word = prop_oneof![6 => prop::sample::select(WORDS).prop_map(String::from), 1 => "-{0,2}\\PC{0,6}"];
    prop::collection::vec(word, 0..9)
}

fn wishes(arguments: &Arguments) -> Wishes {
    Wishes::of(arguments, &|_| None, Path::new("/nowhere"))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_is_read_comes_out_the_same(words in words()) {
        let arguments = Arguments::parse(&words);
        prop_assert_eq!(arguments.words(), words.iter().map(OsString::from).collect::<Vec<_>>());
        prop_assert!(arguments.without_clusters().words().len() >= words.len());
    }

    #[test]
    fn one_rewrite_is_enough_and_keeps_the_selection(mut words in words()) {
        // An option that lacks its value would take the next word, and dbt refuses the call either way.
        words.push("last".to_owned());
        let mut arguments = Arguments::parse(&words);
        let criteria: Vec<String> = arguments.criteria().map(Into::into).collect();
        if wishes(&arguments).need_manifest() {
            add_state(&mut arguments, Path::new("/out"));
            let again = Arguments::parse(arguments.words());
            prop_assert!(!wishes(&again).need_manifest(), "{again}");
            prop_assert_eq!(again.value("--state"), Some("/out"));
            prop_assert!(again.criteria().count() >= criteria.len());
        }
    }
}

#[test]
fn short_options_that_are_written_together_come_apart() {
    let arguments = Arguments::parse(["run", "-fxs", "a", "-xtprod", "--vars", "-fx"]).without_clusters();
    assert_eq!(arguments.to_string(), "dbt run -f -x -s a -x -tprod --vars -fx");
}
