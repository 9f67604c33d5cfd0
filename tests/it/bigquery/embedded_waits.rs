//! Waits on the embedded warehouse.

use super::rig::{Rig, examples};
use crate::sandbox::{DAGDECK, Output, Sandbox};

fn rig(sql: &str) -> Rig {
    let rig = Rig::new("dev: {}", "{id: s, sql: SELECT 1}");
    rig.run(&["query", &format!("CREATE SCHEMA raw; {sql}")]).exits(0);
    rig
}

fn look(rig: &Rig, target: &str) -> Output {
    rig.run(&["wait", target, "--timeout", "0s"])
}

#[test]
fn an_empty_table_is_there_and_has_no_partitions() {
    let rig = rig("CREATE TABLE raw.orders (id INT64)");
    look(&rig, "raw.nothing").exits(1).says("the table does not exist");
    assert_eq!(look(&rig, "raw.orders").exits(0).json()["num_rows"], 0);
    rig.run(&["wait", "raw.orders$20270104"]).exits(1).says("not partitioned");
}

#[test]
fn each_kind_of_partition_is_found() {
    let time = "TIMESTAMP '2027-01-04 00:30:00+01'";
    let cases = [
        ("TIMESTAMP_TRUNC(c, HOUR)", time, "2027010323", "2027010400"),
        ("DATE(c)", time, "20270103", "20270104"),
        ("DATE_TRUNC(c, MONTH)", "DATE '2027-01-31'", "202701", "202702"),
        ("DATETIME_TRUNC(c, YEAR)", "DATETIME '2027-12-31 23:00:00'", "2027", "2028"),
        ("RANGE_BUCKET(c, GENERATE_ARRAY(0, 100, 10))", "29", "20", "30"),
    ];
    let create = |(n, (by, value, ..)): (usize, &(&str, &str, &str, &str))| {
        format!("CREATE TABLE raw.t{n} PARTITION BY {by} AS SELECT {value} AS c;")
    };
    let rig = rig(&cases.iter().enumerate().map(create).collect::<String>());
    for (n, (.., filled, empty)) in cases.iter().enumerate() {
        assert_eq!(look(&rig, &format!("raw.t{n}${filled}")).exits(0).json()["num_rows"], 1);
        look(&rig, &format!("raw.t{n}${empty}")).exits(1).says("absent or empty");
    }
}

#[test]
fn a_write_freshens_only_its_own_partition() {
    let rig = rig("CREATE TABLE raw.orders PARTITION BY day AS SELECT DATE '2027-01-03' AS day");
    let since = jiff::Timestamp::now().checked_add(jiff::SignedDuration::from_secs(1)).unwrap();
    crate::sandbox::eventually("that time has come", || jiff::Timestamp::now() > since);
    let session = format!("{since:.0}");
    let fresh =
        |target| rig.run(&["wait", target, "--timeout", "0s", "--updated-after", "PT0S", "--session", &session]);
    fresh("raw.orders").exits(1).says("the table is stale");
    rig.run(&["query", "INSERT INTO raw.orders VALUES (DATE '2027-01-04')"]).exits(0);
    fresh("raw.orders").exits(0);
    fresh("raw.orders$20270104").exits(0);
    fresh("raw.orders$20270103").exits(1).says("the partition is stale");
}

#[test]
fn the_samples_wait_is_released_from_a_second_terminal_as_the_manual_says() {
    let rig = Rig::of(Sandbox::copy_of("sample-project"));
    let commands = examples("docs/waits.md", "sh");
    let example = |word| {
        let line = commands.iter().flat_map(|block| block.lines()).find(|line| line.contains(word)).unwrap();
        let words = shell_words::split(line).unwrap();
        assert!(DAGDECK.ends_with(&words[0]));
        rig.start(&words[1..].iter().map(String::as_str).collect::<Vec<_>>())
    };
    let mut run = example("late_orders");
    run.until_it_says("raw.orders$20270501: the partition is absent or empty");
    example("INSERT").end().exits(0);
    run.end().exits(0);
    assert_eq!(rig.sandbox.query("dev", "SELECT COUNT(*) AS n FROM shop.fct_orders")[0]["n"], 1);
}
