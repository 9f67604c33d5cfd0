//! A wrong config is refused with file, line and cause.

use super::{load, project, refusal, refuses, with_steps};
use crate::sandbox::Sandbox;

#[test]
fn all_faults_come_at_once_in_the_order_of_the_file() {
    let error = refusal(
        "timezone: Europe/Berlni\nareas:\n  a:\n    after: acount\n    steps:\n      - {id: x, run: y, retires: 2}\n      \
         - {id: x, run: [z, '${regoin}']}\n  account:\n    stpes: []\nvars: {region: eu}\n",
    );
    let faults: Vec<_> = error.lines().filter_map(|line| Some(line.split_once("dagdeck.yaml:")?.1)).collect();
    assert_eq!(
        faults,
        [
            "1:11: unknown time zone `Europe/Berlni`; did you mean `Europe/Berlin`?",
            "4:12: unknown area `acount`; did you mean `account`?",
            "6:25: unknown key `retires` in a step; did you mean `retries`?",
            "7:10: duplicate step id `x` in area `a`, first on line 6",
            "7:26: unknown variable `regoin`; did you mean `region`?",
            "9:5: unknown key `stpes` in an area; did you mean `steps`?",
        ]
    );
    assert!(error.contains("    4 |     after: acount\n      |            ^\n"), "{error}");
}

#[test]
fn a_cycle_is_shown_with_its_path() {
    let area = |name, after| format!("  {name}: {{after: {after}, external: true}}");
    refuses(&format!("areas:\n{} # <-\n{}\n{}", area("a", "c"), area("b", "a"), area("c", "b")), "a -> c -> b -> a");
    refuses(&with_steps(&["{id: x, needs: y, run: x} # <-", "{id: y, run: x}"]), "x -> y -> x");
    refuses(&with_steps(&["{id: x, needs: x, run: x} # <-"]), "x -> x");
}

#[test]
fn a_wrong_step_is_refused() {
    for (step, cause) in [
        ("{id: x}", "does nothing"),
        ("make all", "a step takes keys"),
        ("{run: x, sql: y}", "both `run` and `sql`"),
        ("{run: }", "`run` is empty"),
        ("{run: []}", "names no program"),
        ("run: ! grep -q x y", "YAML tag"),
        ("run: {a: b}", "needs quotes"),
        ("{run: x, needs: nope}", "unknown step `nope`"),
        ("{run: x, timeout: 5}", "not a duration"),
        ("{run: x, timeout: 0s}", "above zero"),
        ("{run: x, retries: -1}", "whole number"),
        ("{run: x, allow_failure: maybe}", "true or false"),
        ("{run: x, poll: 1s}", "only to a `bq_wait`"),
        ("{run: x, env: {A: [1]}}", "takes text"),
        ("{run: x, run: y}", "duplicate key `run`"),
        ("{id: ../up, run: x}", "cannot name a step"),
        ("{id: .., run: x}", "cannot name a step"),
        ("{id: a+, run: x}", "cannot name a step"),
        ("{id: on_failure, run: x}", "is kept"),
        ("check: spelling", "takes `naming`"),
        ("dataform: {tag: x}", "did you mean `tags`"),
        ("dataform: {tags: []}", "`tags` is empty"),
        ("dbt: build -s 'x", "closing quote"),
        ("sql_file: absent.sql", "cannot read"),
        ("bq_wait: raw.events_*", "wildcard"),
        ("bq_wait: orders", "[project.]dataset.table"),
        ("bq_wait: raw.t$${session_date}", "a partition is yyyymmddhh"),
        ("{bq_wait: raw.t, updated_after: soon}", "signed duration"),
        ("publish: {topic: t}", "needs a `message`"),
        ("publish: {topic: projects/live/topics/t, message: m}", "own project"),
        ("publish: {attributes: {google: x}}", "reserves"),
    ] {
        refuses(&with_steps(&["{id: first, run: x}", &format!("{step} # <-")]), cause);
    }
}

#[test]
fn a_wrong_area_is_refused() {
    for (area, cause) in [
        ("b: {}", "needs `steps`"),
        ("a: {external: true}", "duplicate key `a`, first on line 2"),
        ("A: {external: true}", "both announce the subjectArea `A`"),
        ("x/y: {external: true}", "cannot name an area"),
        ("b: {external: true, steps: {run: x}}", "takes no `steps`"),
        ("b: {external: true, schedule: daily}", "not a cron schedule"),
        ("b: {external: true, schedule: '0 0 31 2 *'}", "never fires"),
        ("b: {external: true, session: day}", "has none"),
        ("b: {external: true, announce: {covers: x}}", "sets `covers` itself"),
        ("b: {steps: {run: x}, on_failure: {run: x, needs: run}}", "takes no `needs`"),
    ] {
        refuses(&format!("areas:\n  a: {{steps: {{run: x}}}}\n  {area} # <-\n"), cause);
    }
}

#[test]
fn a_wrong_section_is_refused() {
    for (section, cause) in [
        ("enviroments: {}", "did you mean `environments`"),
        ("zzz: 1", "the nearest is"),
        ("vars: [a]", "a mapping"),
        ("dataform: {dir: absent}", "no folder"),
        ("dbt: {manifest: {path: a, command: b}}", "one source"),
        ("naming: {a: {pattern: '('}}", "not a regular expression"),
        ("naming: {a: {except: x}}", "needs a prefix"),
        ("history: {keep_runs: 0}", "whole number from 1"),
        ("secrets: [TOKEN=abc]", "names of environment variables"),
        ("name: [", "invalid YAML"),
    ] {
        let yaml = format!("areas: {{a: {{steps: {{run: x}}}}}}\n{section} # <-");
        refuses(&yaml, cause);
    }
    refuses("", "needs `areas`");
    refuses("areas: {}", "is empty");
    refuses("aeras: {a: {}}", "did you mean `areas`");
    refuses("areas: {a: {external: true}}\n---\nname: b # <-\n", "second YAML document");
}

#[test]
fn environments_may_not_reach_into_each_other() {
    let live = "bigquery: {project: p, location: EU}, pubsub: {topic: t}, dbt_target: live, protected: true";
    let config = |test: &str| {
        let steps = with_steps(&["dataform: run", "dbt: build"]);
        format!("environments:\n  live: {{{live}}}\n  {test} # <-\n{steps}")
    };
    for (test, cause) in [
        ("test: {}", "needs `dbt_target`"),
        ("test: {dbt_target: live}", "share the dbt target"),
        ("test: {dbt_target: t, pubsub: {topic: projects/p/topics/t}}", "share the Pub/Sub topic"),
        ("test: {dbt_target: t, bigquery: {project: p}}", "same datasets"),
        ("test: {dbt_target: t, bigquery: }", "needs `project`"),
        ("test: {dbt_target: t, defer_to: life}", "did you mean `live`"),
        ("test: {dbt_target: t, defer_to: test}", "test -> test"),
        ("test: {dbt_target: t, defer_to: live, bigquery: {project: q, location: US}}", "cannot read a table in EU"),
        ("test: {dbt_target: t, defer_to: l, bigquery: {project: q}} # <-\n  l: {dbt_target: l}", "embedded warehouse"),
        ("test: {dbt_target: t, schema_suffix: pr-1}", "dataset's name"),
        ("test: {dbt_target: t, bigquery: {project: q, max_bytes_billed: lots}}", "not a size"),
        ("../x: {dbt_target: t}", "environment's name"),
        ("LIVE: {dbt_target: t}", "letter case"),
    ] {
        refuses(&config(test), cause);
    }
    let neighbour = config("test: {dbt_target: t, bigquery: {project: p}, schema_suffix: t, pubsub: {topic: u}}");
    project(&neighbour);
    let publishing = format!("{}      - publish: {{topic: t, message: m}} # <-", neighbour.replace(" # <-", ""));
    refuses(&publishing, "in `test`, this would publish on the topic of `live`");
}

#[test]
fn a_join_whose_schedules_never_meet_is_refused() {
    let join = |a: &str, b: &str| {
        format!(
            "areas:\n  a: {{external: true, {a}}}\n  b: {{external: true, {b}}}\n  m: {{after: b, external: true}}\n  \
             c: {{after: [a, m], external: true}} # <-"
        )
    };
    for (a, b) in [
        ("schedule: '0 6 * * *'", "schedule: '0 7 * * *'"),
        ("schedule: '0 6 * * MON'", "schedule: '0 6 * * TUE'"),
        ("schedule: '*/2 * * * *'", "schedule: '1-59/2 * * * *'"),
        ("schedule: '0 6 * * *', session: day", "schedule: '0 6 * * *'"),
    ] {
        refuses(&join(a, b), "can never share a session time");
    }
    project(&join("schedule: '0 6 * * *', session: day", "schedule: '0 7 * * *', session: day"));
    project(&join("schedule: '15 * * * *', session: hour", "schedule: '0 7 29 2 *'"));
    project(&join("schedule: '0 6 13 * *'", "schedule: '0 6 * * FRI'"));
    project(&join("schedule: '0 6 * * *'", ""));
}

#[test]
fn a_file_that_is_not_utf8_is_named_with_the_line() {
    let sandbox = Sandbox::empty();
    sandbox.write("dagdeck.yaml", b"areas:\n  caf\xe9: {}");
    assert!(load(&sandbox).unwrap_err().contains("dagdeck.yaml: line 2 is not UTF-8"));
}

#[test]
fn text_from_the_file_cannot_steer_the_terminal() {
    assert!(!refusal("\"\\e[2J\": 1\nareas: {}").contains('\x1b'));
}
