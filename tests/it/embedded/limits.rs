//! SQL that is too large or too deep, and text that is no SQL.

use dagdeck::warehouse::embedded::Embedded;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use super::{execute, rows};

fn nested(before: &str, inner: &str, after: &str, times: usize) -> String {
    format!("{}{inner}{}", before.repeat(times), after.repeat(times))
}

#[tokio::test]
async fn sql_past_a_limit_is_refused_by_that_limit() {
    let dir = tempfile::tempdir().unwrap();
    let dev = Embedded::new(dir.path(), "dev", &[]);
    let doubling =
        (1..40).map(|level| format!("CREATE TEMP FUNCTION f{level}(x INT64) AS (f{0}(x) + f{0}(x));", level - 1));
    let doubling = format!("CREATE TEMP FUNCTION f0(x INT64) AS (x); {} SELECT f39(1)", doubling.collect::<String>());
    for (sql, limit) in [
        (format!("SELECT '{}'", "x".repeat(4 << 20)), "4 MiB"),
        (format!("SELECT {}", nested("(", "1", ")", 100_000)), "400 levels"),
        (nested("SELECT * FROM (", "SELECT 1", ")", 401), "400 levels"),
        (nested("BEGIN ", "SELECT 1;", " END;", 50_000), "400 levels"),
        (format!("SELECT {}", nested("CASE WHEN TRUE THEN ", "1", " END", 50_000)), "400 levels"),
        (format!("SELECT {}", nested("NOT ", "TRUE", "", 100_000)), "400 levels"),
        (format!("SELECT CAST(NULL AS {})", nested("STRUCT<", "INT64", " >", 50_000)), "400 levels"),
        (format!("SELECT {}", nested("", "1", " + 1", 20_000)), "900 levels"),
        (format!("SELECT {}", nested("", "1", "+1", 200_001)), "200000"),
        (doubling, "too large"),
        (nested("", "FROM UNNEST([1])", " |> WHERE TRUE", 20_000), "400"),
        (nested("", "SELECT 1 FROM UNNEST([1])", ", UNNEST([1])", 20_000), "400"),
        (format!("CREATE TABLE d.t AS SELECT {} AS deep", nested("[STRUCT(", "1", " AS a)]", 30)), "16 levels"),
    ] {
        let error = execute(&dev, &sql).await.unwrap_err().message;
        assert!(error.contains(limit), "{}: {error:.200}", &sql[..40]);
    }
}

#[tokio::test]
async fn long_and_deep_sql_within_the_limits_runs() {
    let dir = tempfile::tempdir().unwrap();
    let dev = Embedded::new(dir.path(), "dev", &[]);
    let from = "FROM UNNEST([1]) x";
    for (sql, answer) in [
        (nested("SELECT * FROM (", "SELECT 1", ")", 300), json!(1)),
        (format!("SELECT {} {from}", nested("IF(x = 0, 0, ", "x", ")", 300)), json!(1)),
        (format!("SELECT {}", nested("(SELECT MAX(", "x", ") FROM UNNEST([1]) x)", 30)), json!(1)),
        (format!("SELECT {}", nested("(SELECT ", "x", " FROM UNNEST([1]) x)", 30)), json!(1)),
        (format!("SELECT {} {from}", nested("", "x", " + x", 499)), json!(500)),
        (format!("SELECT {} {from}", nested("(", "x", " / x * 1.0)", 40)), json!(1.0)),
        (format!("SELECT {} {from}", nested("", "x = 1", " OR x = 0", 1200)), json!(true)),
        (format!("SELECT COUNT(*) FROM ({})", nested("", "SELECT 1", " UNION ALL SELECT 1", 1099)), json!(1100)),
    ] {
        assert_eq!(rows(&dev, &sql).await, json!([[answer]]), "{}", &sql[..40]);
    }
}

#[tokio::test]
async fn any_text_stays_a_value_and_no_text_is_a_fault() {
    let dir = tempfile::tempdir().unwrap();
    let dev = Embedded::new(dir.path(), "dev", &[]);
    let texts = "(\\PC|['\"`\\\\%$.\\[\\]{}*#\\x00\n]|--|\\$1|%E|%5|dagdeck: ){0,10}";
    let mut runner = TestRunner::deterministic();
    for _ in 0..40 {
        let (text, other) = (texts, texts).boxed().new_tree(&mut runner).unwrap().current();
        let sql = "DECLARE v DEFAULT [STRUCT(@text AS t)]; SELECT @text, v[0].t, JSON_VALUE(TO_JSON_STRING(@text)), \
                   SAFE.FORMAT(@text, 1), SAFE.PARSE_TIMESTAMP(@text, @other), FORMAT_DATE(@text, '2027-01-04'), \
                   SAFE.JSON_QUERY(@text, CONCAT('$', @other)), SAFE_CAST(@text AS TIMESTAMP), SAFE.REGEXP_EXTRACT(@text, 'a')";
        let parameters = [("text".to_owned(), text.clone()), ("other".to_owned(), other)].into_iter().collect();
        let request = dagdeck::warehouse::Request { sql: sql.to_owned(), parameters, ..Default::default() };
        let row = dagdeck::warehouse::Warehouse::execute(&dev, request).await.unwrap().rows.rows.remove(0);
        assert_eq!(row[..3], [json!(text), json!(text), json!(text)]);
        if let Err(error) = execute(&dev, &format!("SELECT {text}")).await {
            assert!(!error.message.contains("fault in dagdeck"), "{text}");
        }
    }
}
