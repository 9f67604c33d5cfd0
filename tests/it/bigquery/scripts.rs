//! What a script is found to write.

use dagdeck::warehouse::{Script, Target};
use proptest::prelude::*;

fn targets(sql: &str) -> String {
    let script = Script::read(sql);
    let names = script.targets.iter().map(|target| match target {
        Target::Table(table) => table.to_string(),
        Target::Dataset { project, dataset } => format!("{}/{dataset}", project.as_deref().unwrap_or_default()),
    });
    names.chain(script.opaque.map(|_| "?".to_owned())).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_kind_of_statement_names_what_it_writes() {
    let cases = [
        ("insert d.t values (1)", "d.t"),
        ("\u{feff}-- note\r\nDELETE /* x */ `p-1.d.t` WHERE TRUE", "p-1.d.t"),
        ("# note\nUPDATE `p`.`d`.`t` t SET a = 1 FROM x.y WHERE TRUE", "p.d.t"),
        ("MERGE INTO acme-2.raw.orders T USING x.y ON TRUE WHEN MATCHED THEN DELETE", "acme-2.raw.orders"),
        ("TRUNCATE TABLE acme-2b.raw.2024_orders", "acme-2b.raw.2024_orders"),
        ("TRUNCATE TABLE p . d . t", "p.d.t"),
        ("INSERT INTO `example.com:p.d.t$20270101` SELECT 1", "example.com:p.d.t"),
        ("CREATE OR REPLACE MATERIALIZED VIEW d.v AS SELECT * FROM x.y", "d.v"),
        ("CREATE SNAPSHOT TABLE IF NOT EXISTS d.s CLONE x.y", "d.s"),
        ("CREATE TABLE FUNCTION d.f(a INT64) AS SELECT a", "d.f"),
        ("CREATE SEARCH INDEX i ON d.t(ALL COLUMNS)", "d.t"),
        ("DROP ALL ROW ACCESS POLICIES ON d.t", "d.t"),
        ("ALTER TABLE IF EXISTS d.t ADD COLUMN a INT64, ADD COLUMN b INT64", "d.t"),
        ("DROP SCHEMA IF EXISTS `p.d` CASCADE; CREATE SCHEMA e", "p/d /e"),
        ("GRANT `roles/bigquery.dataViewer` ON TABLE d.t TO 'user:a@example.com'", "d.t"),
        ("LOAD DATA OVERWRITE d.t FROM FILES (uris = ['gs://b/f'])", "d.t"),
        ("BEGIN DELETE d.a WHERE TRUE; EXCEPTION WHEN ERROR THEN DELETE d.b WHERE TRUE; END", "d.a d.b"),
        ("IF CASE WHEN a THEN b END THEN DROP TABLE d.a; ELSE DROP TABLE d.b; END IF", "d.a d.b"),
        ("again: WHILE (SELECT TRUE) DO INSERT d.a VALUES (1); END WHILE again", "d.a"),
        ("FOR r IN (SELECT 1) DO LOOP INSERT d.a VALUES (1); END LOOP; END FOR", "d.a"),
        ("CREATE PROCEDURE d.p() BEGIN DELETE x.y WHERE TRUE; END", "d.p x.y"),
        (r#"EXECUTE IMMEDIATE "DROP TABLE d.t""#, "d.t"),
        (r"SELECT r'\\', '\'', ''';'''; DROP TABLE d.t", "d.t"),
        (r"SELECT r'a\'; b'; DROP TABLE d.t", "d.t"),
        ("SELECT 1 /* /* */; DROP TABLE d.t", "d.t"),
        ("SELECT 'DROP TABLE d.t;' -- ; DROP TABLE d.t", ""),
        ("WITH a AS (SELECT 1), b AS (SELECT 2) SELECT * FROM a, x.y", ""),
        ("(SELECT 1) UNION ALL (SELECT 2)", ""),
        ("FROM x.y |> WHERE a", ""),
        ("CREATE TEMP TABLE t AS SELECT 1; INSERT t VALUES (1); DROP TABLE _SESSION.t", ""),
        ("CREATE TEMP FUNCTION f() AS (1); DECLARE a INT64; SET a = 1; ASSERT TRUE", ""),
        ("CALL d.p()", "?"),
        ("EXECUTE IMMEDIATE 'DROP TABLE ' || name", "?"),
        ("SET @@dataset_project_id = 'p'; DROP TABLE d.t", "d.t ?"),
        ("SELECT 'never closed", "?"),
    ];
    let wrong: Vec<_> =
        cases.iter().map(|(sql, expected)| (sql, expected, targets(sql))).filter(|c| *c.1 != c.2).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn only_a_statement_after_a_write_lets_a_script_fail_in_parts() {
    let parts = |sql| Script::read(sql).fails_in_parts;
    assert!(!parts("DECLARE a INT64; SELECT 1; DELETE d.t WHERE TRUE; -- the end"));
    assert!(parts("DELETE d.t WHERE TRUE; SELECT 1"));
    assert!(parts("LOOP DELETE d.t WHERE TRUE; END LOOP"));
    assert!(parts("EXPORT DATA OPTIONS (uri = 'gs://b/*') AS SELECT 1; SELECT 1"));
    assert!(parts("CALL d.p()"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_words_hide_the_write_that_follows_them(
        words in prop::collection::vec("BEGIN|IF|THEN|CASE|WITH|AS|SELECT|CREATE|TABLE|EXECUTE|';'|`é`|a|1|[(),.:-]", 0..12),
    ) {
        let found = targets(&format!("{}; DROP TABLE p.d.t", words.join(" ")));
        prop_assert!(found.contains("p.d.t"), "{found}");
    }
}
