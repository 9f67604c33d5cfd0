//! Files, locks, environments, change times and samples.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use dagdeck::model::{Job, TableName};
use dagdeck::warehouse::embedded::Embedded;
use dagdeck::warehouse::{Annotations, Fault, Request, TableKind, Warehouse, Watcher};
use serde_json::{Value, json};

use super::{execute, rows};
use crate::sandbox::{Sandbox, eventually};

const ENDLESS: &str = "SELECT COUNTIF(a * b + c = -1) FROM UNNEST(GENERATE_ARRAY(1, 99999)) a, \
                       UNNEST(GENERATE_ARRAY(1, 99999)) b, UNNEST(GENERATE_ARRAY(1, 99999)) c";

fn name(path: &str) -> TableName {
    TableName::split(path).unwrap()
}

fn environments(dir: &std::path::Path) -> (Embedded, Embedded) {
    (Embedded::new(dir, "dev", &["prod".to_owned()]), Embedded::new(dir, "prod", &[]))
}

#[tokio::test]
async fn reading_creates_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let (dev, _) = environments(&dir.path().join("warehouse"));
    assert_eq!(rows(&dev, "CREATE TEMP TABLE t AS SELECT 1 AS n; SELECT n FROM t").await, json!([[1]]));
    assert!(dev.describe(&name("d.t"), None).await.unwrap().is_none());
    assert!(dev.describe(&Embedded::attached_name("prod", &name("d.t")), None).await.unwrap().is_none());
    assert!(dev.probe().await.unwrap().contains("not made yet"));
    assert_eq!(std::fs::read_dir(dir.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn dev_reads_prod_through_stored_views_and_cannot_write_it() {
    let dir = tempfile::tempdir().unwrap();
    let there = Embedded::attached_name("prod", &name("acme.d.v")).quoted();
    {
        let (dev, prod) = environments(dir.path());
        rows(&prod, "CREATE TABLE `acme.d.t` AS SELECT 'prod' AS place; CREATE VIEW `acme.d.v` AS SELECT * FROM d.t")
            .await;
        rows(&dev, &format!("CREATE TABLE d.t AS SELECT 'dev' AS place; CREATE VIEW d.over AS SELECT * FROM {there}"))
            .await;
        for write in [
            "DELETE `@prod/acme.d.t` WHERE TRUE",
            "DROP VIEW `@prod/acme.d.v`",
            "CREATE TABLE `@prod.d.new` (n INT64)",
            "ALTER TABLE `@prod.d.t` ADD COLUMN n INT64",
            "DROP SCHEMA `@prod.d` CASCADE",
            "EXECUTE IMMEDIATE CONCAT('TRUNCATE TABLE `@', 'prod.d.t`')",
        ] {
            assert!(execute(&dev, write).await.unwrap_err().message.contains("only read from here"), "{write}");
        }
        assert!(execute(&prod, "SELECT * FROM `@dev.d.t`").await.unwrap_err().message.contains("does not defer"));
    }
    assert_eq!(rows(&environments(dir.path()).0, "SELECT * FROM d.over, d.t").await, json!([["prod", "dev"]]));
}

#[tokio::test]
async fn wildcards_and_functions_are_read_from_prod_too() {
    let dir = tempfile::tempdir().unwrap();
    let (dev, prod) = environments(dir.path());
    rows(&prod, "CREATE TABLE `acme.d.events_1` AS SELECT 1 AS n; CREATE FUNCTION `acme.d.f`(n INT64) AS (n + 1)")
        .await;
    for (table, there) in [("events_*", true), ("f()", true), ("other_*", false)] {
        let table = Embedded::attached_name("prod", &name(&format!("acme.d.{table}")));
        assert_eq!(
            dev.describe(&table, None).await.unwrap().is_some_and(|info| info.modified.is_some()),
            there,
            "{table}"
        );
    }
    assert_eq!(
        rows(&dev, "SELECT `@prod/acme.d.f`(n), _TABLE_SUFFIX FROM `@prod/acme.d.events_*`").await,
        json!([[2, "1"]])
    );
}

#[tokio::test]
async fn a_failed_build_leaves_the_old_table_whole_and_a_script_says_if_part_took_effect() {
    let dir = tempfile::tempdir().unwrap();
    let (dev, _) = environments(dir.path());
    rows(&dev, "CREATE TABLE d.t AS SELECT 1 AS n").await;
    let before = dev.describe(&name("d.t"), None).await.unwrap().unwrap().modified;
    let late =
        "CREATE OR REPLACE TABLE d.t AS SELECT 1 / (x - 300000) AS other FROM UNNEST(GENERATE_ARRAY(1, 300000)) x";
    assert_eq!(execute(&dev, late).await.unwrap_err().fault, Fault::Query);
    assert_eq!(rows(&dev, "SELECT n FROM d.t").await, json!([[1]]));
    assert_eq!(dev.describe(&name("d.t"), None).await.unwrap().unwrap().modified, before);
    let undone = execute(&dev, "BEGIN TRANSACTION; INSERT d.t VALUES (2); SELECT 1 / 0; COMMIT").await;
    assert_eq!(undone.unwrap_err().fault, Fault::Query);
    assert_eq!(execute(&dev, "INSERT d.t VALUES (3); SELECT 1 / 0").await.unwrap_err().fault, Fault::PartlyCommitted);
    assert_eq!(rows(&dev, "SELECT SUM(n) FROM d.t").await, json!([[4]]));
}

#[tokio::test]
async fn each_partition_has_its_rows_and_its_own_change_time() {
    let dir = tempfile::tempdir().unwrap();
    let (dev, _) = environments(dir.path());
    for (by, value, first, later, second) in [
        ("c", "DATE '2027-01-04'", "20270104", "DATE '2027-01-05'", "20270105"),
        ("DATE(c)", "TIMESTAMP '2027-01-04 23:00:00-02'", "20270105", "NULL", "__NULL__"),
        (
            "TIMESTAMP_TRUNC(c, HOUR)",
            "TIMESTAMP '2027-01-04 06:59:59'",
            "2027010406",
            "'2027-01-04 07:00:00'",
            "2027010407",
        ),
        ("DATE_TRUNC(c, MONTH)", "DATE '2027-01-31'", "202701", "'2027-02-01'", "202702"),
        ("DATETIME_TRUNC(c, YEAR)", "DATETIME '2027-12-31'", "2027", "'1900-01-01'", "__UNPARTITIONED__"),
        ("RANGE_BUCKET(c, GENERATE_ARRAY(-5, 100, 10))", "4", "-5", "5", "5"),
    ] {
        rows(&dev, &format!("CREATE OR REPLACE TABLE d.t PARTITION BY {by} AS SELECT {value} AS c")).await;
        let seen = async |id: &str| dev.describe(&name("d.t"), Some(id)).await.unwrap().unwrap();
        let built = seen(first).await;
        assert_eq!((built.rows, seen(second).await.rows), (Some(1), Some(0)), "{by}");
        rows(&dev, &format!("INSERT d.t VALUES ({later}), ({later})")).await;
        assert_eq!(seen(first).await.modified, built.modified, "{by}");
        assert!(seen(second).await.modified > built.modified && seen(second).await.rows == Some(2), "{by}");
    }
    rows(&dev, "CREATE TABLE d.plain (n INT64); CREATE TABLE d.daily (day DATE) PARTITION BY day").await;
    assert!(dev.describe(&name("d.plain"), Some("20270104")).await.unwrap_err().message.contains("not partitioned"));
    assert!(dev.describe(&name("d.daily"), Some("202701")).await.unwrap_err().message.contains("yyyymmdd"));
}

#[tokio::test]
async fn a_description_is_kept_and_is_no_change_to_the_rows() {
    let dir = tempfile::tempdir().unwrap();
    let (dev, _) = environments(dir.path());
    rows(&dev, "CREATE VIEW d.v AS SELECT STRUCT(1 AS a) AS s").await;
    let before = dev.describe(&name("d.v"), None).await.unwrap().unwrap();
    let columns = vec![(vec!["s".to_owned(), "a".to_owned()], "it's \"a\"".to_owned())];
    dev.annotate(&name("d.v"), &Annotations { columns, ..Annotations::default() }).await.unwrap();
    let described = "SELECT description FROM d.INFORMATION_SCHEMA.COLUMN_FIELD_PATHS WHERE field_path = 's.a'";
    assert_eq!(rows(&dev, described).await, json!([["it's \"a\""]]));
    assert_eq!(dev.describe(&name("d.v"), None).await.unwrap().unwrap().modified, before.modified);
    assert_eq!((before.kind, before.columns[0].sql_type().as_str()), (TableKind::View, "STRUCT<`a` INT64>"));
}

#[tokio::test]
async fn a_sample_keeps_every_value_and_marks_all_that_is_made_of_it() {
    let dir = tempfile::tempdir().unwrap();
    let (dev, _) = environments(dir.path());
    let every = "SELECT -9223372036854775807 AS i, IEEE_DIVIDE(1, 0) AS f, NUMERIC '12345678901234567890.1' AS n, \
                 b'\\xff\\\\' AS b, JSON '{\"a\": [\"b\"]}' AS j, TIMESTAMP '2027-01-04 01:02:03.4' AS t, TIME '01:02:03' AS c, \
                 INTERVAL 90 MINUTE AS v, [STRUCT('it\\'s' AS s, [DATE '2027-01-04'] AS d, TRUE AS yes)] AS nested \
                 UNION ALL SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL";
    let given = execute(&dev, every).await.unwrap().rows;
    let sample = dev.store_sample(&name("acme.d.t"), given.clone()).await.unwrap();
    assert_eq!(dev.preview(&sample, 10).await.unwrap(), given);
    assert!(dev.describe(&name("d.t"), None).await.unwrap().is_none());
    let sample = sample.quoted();
    rows(&dev, "CREATE TABLE d.clean AS SELECT 1 AS i; CREATE TABLE d.filled (i INT64)").await;
    rows(&dev, &format!("CREATE VIEW d.v AS SELECT i FROM {sample}")).await;
    rows(&dev, "CREATE TABLE d.built AS SELECT * FROM d.v").await;
    rows(&dev, "DECLARE i DEFAULT (SELECT MAX(i) FROM d.built); INSERT d.filled VALUES (i)").await;
    for (table, sampled) in [("d.v", true), ("d.built", true), ("d.filled", true), ("d.clean", false)] {
        assert_eq!(execute(&dev, &format!("SELECT * FROM {table}")).await.unwrap().sampled, sampled, "{table}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn warehouses_of_one_process_share_a_file_and_lose_no_write() {
    let dir = tempfile::tempdir().unwrap();
    rows(&environments(dir.path()).0, "CREATE TABLE d.t AS SELECT 0 AS n").await;
    let work = async |number: usize| {
        let (dev, _) = environments(dir.path());
        rows(&dev, "SELECT n FROM d.t").await;
        rows(&dev, &format!("UPDATE d.t SET n = n + 1 WHERE TRUE; CREATE TABLE e.t{number} (n INT64)")).await;
    };
    futures::future::join_all((0..12).map(work)).await;
    let counts = "SELECT n, (SELECT COUNT(*) FROM e.INFORMATION_SCHEMA.TABLES) FROM d.t";
    assert_eq!(rows(&environments(dir.path()).0, counts).await, json!([[12, 12]]));
}

#[tokio::test]
async fn a_query_or_a_loop_stops_when_it_is_cancelled_or_out_of_time() {
    let dir = tempfile::tempdir().unwrap();
    let (dev, _) = environments(dir.path());
    rows(&dev, "CREATE TABLE d.t AS SELECT 1 AS n").await;
    let caught = format!("BEGIN {ENDLESS}; EXCEPTION WHEN ERROR THEN SELECT 1; END");
    for sql in [format!("CREATE OR REPLACE TABLE d.t AS SELECT ({ENDLESS}) AS n"), caught, "LOOP END LOOP".to_owned()] {
        let request = Request { sql, ..Request::default() };
        let deadline = Some(jiff::Timestamp::now() + Duration::from_millis(100));
        let error = dev.execute(Request { deadline, ..request.clone() }).await.unwrap_err();
        assert!(error.fault == Fault::Cancelled && error.message.contains("time-out"), "{error}");
        let cancel = request.cancel.clone();
        let (stopped, ()) = tokio::join!(dev.execute(request), async {
            tokio::time::sleep(Duration::from_millis(50)).await;
            cancel.cancel();
        });
        assert_eq!(stopped.unwrap_err().fault, Fault::Cancelled);
    }
    assert_eq!(rows(&dev, "UPDATE d.t SET n = n + 1 WHERE TRUE; SELECT n FROM d.t").await, json!([[2]]));
}

#[derive(Default)]
struct Reasons(Mutex<Vec<Option<String>>>);

#[async_trait::async_trait]
impl Watcher for Reasons {
    fn interrupted_jobs(&self) -> Vec<Job> {
        Vec::new()
    }

    async fn job(&self, _: Job) -> Result<(), String> {
        Ok(())
    }

    fn waiting(&self, reason: Option<String>) {
        self.0.lock().unwrap().push(reason);
    }
}

/// A project, and its warehouse as this process opens it.
fn shared() -> (Sandbox, Embedded) {
    let sandbox = super::project();
    let (dev, _) = environments(&sandbox.path(".dagdeck/warehouse"));
    (sandbox, dev)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_held_file_is_a_visible_wait_and_a_killed_writer_loses_nothing_that_it_committed() {
    let (sandbox, dev) = shared();
    let script = "CREATE TABLE d.t (day DATE) PARTITION BY day; INSERT d.t VALUES ('2027-01-04'); \
                  MERGE d.t USING (SELECT 1) ON FALSE WHEN NOT MATCHED THEN INSERT VALUES ('2027-01-05'); \
                  CREATE TABLE d.mark AS SELECT 'all done' AS mark; BEGIN TRANSACTION; DELETE d.t WHERE TRUE; LOOP END LOOP";
    let mut writer = sandbox.command(&["query", script]).spawn().unwrap();
    let log = || std::fs::read(sandbox.path(".dagdeck/warehouse/dev.duckdb.wal")).unwrap_or_default();
    eventually("the writer has committed", || String::from_utf8_lossy(&log()).contains("mark"));
    let reasons = Arc::new(Reasons::default());
    let request =
        Request { sql: "SELECT COUNT(*) FROM d.t".to_owned(), watcher: Some(reasons.clone()), ..Request::default() };
    let reading = tokio::spawn(async move { dev.execute(request).await });
    eventually("the reader says that it waits", || !reasons.0.lock().unwrap().is_empty());
    writer.kill().unwrap();
    writer.wait().unwrap();
    assert_eq!(Value::from(reading.await.unwrap().unwrap().rows.rows), json!([[2]]));
    let said = format!("waiting for process {} to let go of the warehouse of environment dev", writer.id());
    assert_eq!(*reasons.0.lock().unwrap(), [Some(said), None]);
    sandbox.run(&["wait", "d.t$20270105", "--timeout", "30s"]).exits(0);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_idle_or_polling_process_lets_another_write() {
    let (sandbox, dev) = shared();
    rows(&dev, "CREATE TABLE d.t AS SELECT 1 AS n").await;
    sandbox.query("dev", "INSERT d.t VALUES (2)");
    let mut writer =
        sandbox.command(&["query", "INSERT d.t VALUES (3)"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    while dev.describe(&name("d.t"), None).await.unwrap().unwrap().rows != Some(3) {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(writer.wait().unwrap().success());
}

#[test]
fn another_tool_can_read_the_file_and_what_it_writes_is_read_but_never_fresh() {
    let sandbox = super::project();
    sandbox.query(
        "dev",
        "CREATE TABLE d.t AS SELECT 6 AS n; CREATE TABLE d.u (n INT64); CREATE VIEW d.v AS SELECT n / 4 AS n FROM d.t",
    );
    let other = duckdb::Connection::open(sandbox.path(".dagdeck/warehouse/dev.duckdb")).unwrap();
    assert_eq!(other.query_row("SELECT n FROM d.v", [], |row| row.get::<_, f64>(0)).unwrap(), 1.5);
    let made = "CREATE TABLE d.theirs AS SELECT 2147483647::INTEGER AS n, 1.5::DECIMAL(4, 1) AS price, [{a: 1}] AS nested; \
                ALTER TABLE d.u RENAME n TO m; CREATE VIEW d.leak AS SELECT * FROM read_text(";
    other.execute_batch(&format!("{made}'{}')", sandbox.path("dagdeck.yaml").display())).unwrap();
    drop(other);
    assert_eq!(
        sandbox.query("dev", "SELECT n + n AS n, price, nested FROM d.theirs"),
        json!([{"n": 4294967294_i64, "price": 1.5, "nested": [{"a": 1}]}])
    );
    assert_eq!(sandbox.query("dev", "SELECT COUNT(m) AS n FROM d.u"), json!([{"n": 0}]));
    sandbox.run(&["query", "SELECT * FROM d.leak"]).exits(1).says("disabled");
    sandbox.run(&["wait", "d.theirs", "--timeout", "30s"]).exits(0);
    sandbox.run(&["wait", "d.theirs", "--updated-after", "-P999D", "--timeout", "200ms"]).exits(1);
}

#[test]
fn a_file_from_a_newer_version_is_refused() {
    let sandbox = super::project();
    sandbox.query("dev", "CREATE TABLE d.t (n INT64)");
    let newer = duckdb::Connection::open(sandbox.path(".dagdeck/warehouse/dev.duckdb")).unwrap();
    newer.execute_batch(r#"COMMENT ON TABLE d.t IS '{"dagdeck": [], "format": 2}'"#).unwrap();
    drop(newer);
    sandbox.run(&["query", "DROP TABLE d.t"]).exits(1).says("dev.duckdb: a newer version of dagdeck");
}

#[test]
fn a_damaged_file_is_named_and_left_as_it_is() {
    let sandbox = super::project();
    let (file, text) = (".dagdeck/warehouse/dev.duckdb", "not a database ".repeat(2000));
    sandbox.write(file, &text);
    sandbox.run(&["query", "CREATE TABLE d.t (n INT64)"]).exits(1).says("cannot open the warehouse").says(file);
    assert_eq!(sandbox.read(file), text);
}

#[test]
fn processes_that_make_the_file_at_once_all_keep_their_tables() {
    let sandbox = super::project();
    let create = |number| sandbox.command(&["query", &format!("CREATE TABLE d.t{number} AS SELECT 1 AS n")]);
    let all: Vec<_> = (0..6).map(|number| crate::background::Background::start(&mut create(number))).collect();
    all.into_iter().for_each(|one| _ = one.wait().exits(0));
    assert_eq!(sandbox.query("dev", "SELECT SUM(n) AS n FROM `d.t*`")[0]["n"], 6);
}

#[test]
fn what_dead_processes_left_beside_a_deleted_file_is_cleared_away() {
    let sandbox = super::project();
    let path = |name: &str| sandbox.path(".dagdeck/warehouse").join(name);
    let (dead, living) = (path(&format!("spill-{}", i32::MAX)), path(&format!("spill-{}", std::process::id())));
    for folder in [&dead, &living] {
        sandbox.write(folder.join("block"), "");
        std::fs::File::open(folder).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    sandbox.write(path("dev.duckdb.wal"), "of another database").write(path("draft"), "half");
    sandbox.run(&["query", "CREATE TABLE d.t (n INT64)"]).exits(0);
    assert_eq!([dead.exists(), living.exists(), path("draft").exists()], [false, true, false]);
}
