//! Cutting, joining and redirecting SQL text.

use dagdeck::dataform::materialise::{Redirects, script};
use dagdeck::model::TableName;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

#[test]
fn only_a_closing_semicolon_is_cut() {
    for (sql, cut) in [
        ("SELECT 'é;' ;; -- done;\n", "SELECT 'é;'"),
        ("SELECT 1 -- not;", "SELECT 1 -- not;"),
        ("SELECT '''\n;''' # no;", "SELECT '''\n;''' # no;"),
        ("SELECT 1;\r\nSELECT `a;`; /* ; */", "SELECT 1;\r\nSELECT `a;`"),
        ("SELECT 'unclosed;", "SELECT 'unclosed;"),
    ] {
        assert_eq!(script::unterminated(sql), cut);
    }
}

#[test]
fn setup_keeps_declarations_and_leaves_out_all_that_writes() {
    let parts = [
        "-- first\ndeclare a int64; SET a = 1; DELETE FROM d.t WHERE s = '; SET a = 9'".to_owned(),
        "IF a > 1 THEN SET a = 2; SET a = 3; END IF; CREATE TABLE d.u (n INT64); CREATE OR REPLACE TEMP FUNCTION f() AS (1)".to_owned(),
    ];
    assert_eq!(script::setup(&parts), ["declare a int64", "SET a = 1", "CREATE OR REPLACE TEMP FUNCTION f() AS (1)"]);
}

#[test]
fn only_the_outermost_order_by_orders_a_query() {
    for (query, ordered) in [
        ("SELECT 1 order\nby 1;", true),
        ("(SELECT 1 ORDER BY 1)", true),
        ("(SELECT 1) UNION ALL (SELECT 2) ORDER BY 1", true),
        ("(SELECT 1 ORDER BY 1) UNION ALL (SELECT 2)", false),
        ("WITH a AS (SELECT 1 ORDER BY 1) SELECT * FROM a", false),
        ("SELECT RANK() OVER (ORDER BY 1), 'ORDER BY', `order` -- ORDER BY", false),
        ("SELECT t.order FROM t", false),
    ] {
        assert_eq!(script::is_ordered(query), ordered, "{query}");
    }
}

#[test]
fn a_redirect_takes_whole_names_only() {
    let there = TableName { project: Some("prod".into()), dataset: "d".into(), table: "a".into() };
    let redirects = Redirects([("p.d.a".to_owned(), there.clone())].into());
    let (sql, named) = redirects.apply("-- a stray `\nFROM `p.d.a`, `p.d.ab`, `p.d.a` WHERE s = 'p.d.a'");
    assert_eq!(sql, "-- a stray `\nFROM `prod.d.a`, `p.d.ab`, `prod.d.a` WHERE s = 'p.d.a'");
    assert_eq!(named, [there]);
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_is_cut_only_into_pieces_of_itself(sql in "(SET |DECLARE |[;'\"`()#\\\\ é\r\n]|--|/\\*|\\*/|r'|1e|@){0,16}") {
        prop_assert!(sql.starts_with(script::unterminated(&sql)));
        prop_assert!(script::setup(std::slice::from_ref(&sql)).iter().all(|statement| sql.contains(statement)));
        prop_assert_eq!(Redirects::default().apply(&sql).0, sql);
    }
}
